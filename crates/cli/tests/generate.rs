//! `ssd generate` with the built-in model, on inputs of the kinds that trip conformer generators.

mod program;

use program::Scratch;
use ssd_chemistry::{Molecule, Record, input};
use ssd_geometry::{Point, distance, signed_volume};
use std::collections::HashSet;

fn records(scratch: &Scratch, name: &str) -> Vec<Record> {
    input::open_file(&scratch.path(name)).unwrap().map(|entry| entry.unwrap().unwrap()).collect()
}

/// The records of a run that must succeed.
fn generate(arguments: &str) -> Vec<Record> {
    let scratch = Scratch::new();
    scratch.ssd(&format!("generate {arguments} -o out.sdf")).exits(0);
    records(&scratch, "out.sdf")
}

fn canonical(smiles: &str) -> String {
    Molecule::from_smiles(smiles).unwrap().to_smiles().unwrap()
}

/// The isomer that the coordinates show.
fn isomer(record: &Record) -> String {
    record.molecule.to_smiles().unwrap()
}

fn field<'a>(record: &'a Record, name: &str) -> Option<&'a str> {
    record.fields.iter().find(|field| field.0 == name).map(|field| field.1.as_str())
}

fn positions(record: &Record) -> &[Point] {
    record.positions.as_ref().unwrap()
}

#[test]
fn every_conformer_is_the_isomer_asked_for() {
    let cases = [
        ("N[C@@H](C)C(=O)N[C@@H](C)C(=O)O", 23),
        (r"CC(C)=CCC/C(C)=C\CO", 29),
        ("C[S@@](=O)c1ccc(C)cc1", 20),
        ("C[C@]12CC[C@H](CC1=O)C2(C)C", 27),
        // Sucrose, cholic acid and erythromycin: 9, 11 and 18 centres.
        ("OC[C@H]1O[C@@](CO)(O[C@H]2O[C@H](CO)[C@@H](O)[C@H](O)[C@H]2O)[C@@H](O)[C@@H]1O", 45),
        (
            "C[C@H](CCC(=O)O)[C@H]1CC[C@H]2[C@@H]3[C@H](O)C[C@@H]4C[C@H](O)CC[C@]4(C)[C@H]3C[C@H](O)[C@]12C",
            69,
        ),
        (
            "CC[C@H]1OC(=O)[C@H](C)[C@@H](O[C@H]2C[C@@](C)(OC)[C@@H](O)[C@H](C)O2)[C@H](C)[C@@H](O[C@@H]2O[C@H](C)C[C@H](N(C)C)\
             [C@H]2O)[C@](C)(O)C[C@@H](C)C(=O)[C@H](C)[C@@H](O)[C@]1(C)O",
            118,
        ),
    ];
    for (smiles, atoms) in cases {
        let scratch = Scratch::new();
        assert!(
            !scratch.ssd(&format!("generate {smiles} -n 6 -o out.sdf")).exits(0).says("open"),
            "{smiles}"
        );
        let written = records(&scratch, "out.sdf");
        assert_eq!(written.len(), 6);
        for record in written {
            assert_eq!((isomer(&record), record.molecule.atoms.len()), (canonical(smiles), atoms));
            assert_eq!(
                (record.title.as_str(), field(&record, "ssd_isomer")),
                (smiles, Some(&*canonical(smiles)))
            );
        }
    }
}

#[test]
fn a_sulfoxide_is_pyramidal() {
    for record in generate("C[S@@](=O)c1ccc(C)cc1") {
        assert!(signed_volume([0, 1, 2, 3].map(|atom| positions(&record)[atom])).abs() > 3.0);
    }
}

#[test]
fn open_stereo_is_reported_sampled_and_labelled() {
    let scratch = Scratch::new();
    assert!(
        scratch
            .ssd("generate CC=CC(C)O -n 40 -o out.sdf")
            .exits(0)
            .says("1 centre and 1 double bond left open")
    );
    let written = records(&scratch, "out.sdf");
    assert!(written.iter().all(|record| field(record, "ssd_isomer") == Some(&isomer(record))));
    assert_eq!(written.iter().map(isomer).collect::<HashSet<_>>().len(), 4);
    let pruned = generate("CC=CC(C)O -n 40 --prune 5");
    assert_eq!((pruned.len(), pruned.iter().map(isomer).collect::<HashSet<_>>().len()), (4, 4));
}

#[test]
fn each_refusal_has_its_line_and_reason_and_the_rest_go_on() {
    let refused = [
        ("C[C@]12CC[C@@H](CC1=O)C2(C)C", "stereo"),
        ("CC(=O)[O-].[Na+]", "--largest-fragment"),
        ("C[As](C)C", "never seen As; it knows H, B, C, N, O, F, Si, P, S, Cl, Se, Br, I"),
        ("[NH3][Pt@SP1]([NH3])(Cl)Cl", "Pt"),
        ("c1ccnc1", "kekul"),
        ("CN(C)(C)(C)C", "valence"),
        ("C1CC", "ring"),
        ("", "empty"),
    ];
    let (scratch, row) = (Scratch::new(), |(smiles, _): &(&str, &str)| format!("bad,{smiles}\n"));
    let rows: String = refused.iter().map(|case| row(case) + "good,CCO\n").collect();
    scratch.write("in.csv", format!("name,smiles\n{rows}"));
    let ran = scratch.ssd("generate in.csv -n 2 -o out.sdf --failed failed.csv").exits(1);
    for (index, (smiles, reason)) in refused.iter().enumerate() {
        let message = ran.stderr.lines().find(|line| line.starts_with(&format!("line {} ", 2 * index + 2)));
        assert!(message.unwrap().to_lowercase().contains(&reason.to_lowercase()), "{smiles}: {message:?}");
    }
    assert!(ran.says("wrote 16 conformers of 8 molecules; 8 failed"));
    assert!(records(&scratch, "out.sdf").iter().all(|record| record.title == "good"));
    assert_eq!(
        scratch.read("failed.csv"),
        format!("name,smiles\n{}", refused.iter().map(row).collect::<String>())
    );
}

#[test]
fn an_energy_from_general_parameters_is_reported() {
    let ran = Scratch::new().ssd("generate OB(O)c1ccccc1 -n 1 --minimize").exits(0);
    assert!(ran.says("MMFF94 has no type") && ran.stdout.contains("ssd_energy"));
}

#[test]
fn a_specified_axis_is_kept_and_an_open_one_is_counted() {
    let scratch = Scratch::new();
    for smiles in ["Cc1cccc(F)c1-c1c(C)cccc1Cl |wU:7.7|", "CC=[C@]=CC", "C[N@]1OC1(C)C"] {
        scratch.write("in.smi", smiles);
        for environment in ["bound", "vacuum"] {
            scratch.ssd(&format!("generate in.smi --environment {environment} -o out.sdf")).exits(0);
            let isomers: Vec<_> = records(&scratch, "out.sdf").iter().map(isomer).collect();
            assert_eq!(isomers, vec![canonical(smiles); 10]);
        }
    }
    assert!(
        scratch
            .ssd("generate Oc1ccc2ccccc2c1-c1c(O)ccc2ccccc12 -n 4 -o out.sdf")
            .exits(0)
            .says("1 axis left open")
    );
    let written = records(&scratch, "out.sdf");
    assert!(written.iter().all(|record| field(record, "ssd_isomer") == Some(&isomer(record))));
    assert_eq!(written.iter().map(isomer).collect::<HashSet<_>>().len(), 2);
}

#[test]
fn a_stereo_group_inverts_as_a_whole_and_a_phosphate_has_no_centre() {
    let scratch = Scratch::new();
    for (smiles, expected) in
        [("N[C@@H]1CCCC[C@H]1O |&1:1,6|", 2), ("C[C@H]1CC[C@H](O)CC1 |&1:1,4|", 1), ("CCOP(=O)([O-])OC", 1)]
    {
        scratch.write("in.smi", smiles);
        scratch.ssd("generate in.smi -o out.sdf").exits(0);
        assert_eq!(
            records(&scratch, "out.sdf").iter().map(isomer).collect::<HashSet<_>>().len(),
            expected,
            "{smiles}"
        );
    }
}

#[test]
fn a_large_molecule_with_impossible_stereo_gets_few_samples() {
    let ran =
        Scratch::new().ssd(&format!("generate C[C@]12CC[C@@H](CC1=O)C2(C){}", "C".repeat(157))).exits(1);
    assert!(ran.says("0 of 3 tries"), "{}", ran.stderr);
}

#[test]
fn a_salt_can_be_stripped() {
    assert_eq!(isomer(&generate("CC(=O)[O-].[Na+] --largest-fragment -n 1")[0]), "CC(=O)[O-]");
}

#[test]
fn a_rigid_tautomer_stays_itself_and_prunes_to_one() {
    let written = generate("Cc1c[nH]cn1 --prune 0.1");
    assert_eq!(written.iter().map(isomer).collect::<Vec<_>>(), [canonical("Cc1c[nH]cn1")]);
}

#[test]
fn one_atom_and_a_line_are_finite() {
    let ion = Scratch::new().ssd("generate [Cl-] -n 3 --prune 0.1 --minimize --format xyz").exits(0).stdout;
    assert_eq!(ion.split_whitespace().skip(5).collect::<Vec<_>>(), ["Cl", "0.0000", "0.0000", "0.0000"]);
    assert!(ion.starts_with("1\n[Cl-] charge=-1 "));
    for record in generate("C#N") {
        let [c, n, h] = *positions(&record) else { panic!("three atoms") };
        assert!(
            (distance(h, c) + distance(c, n) - distance(h, n)).abs() < 0.01
                && (distance(c, n) - 1.16).abs() < 0.03
        );
    }
}

#[test]
fn a_list_from_windows_keeps_its_names_and_samples_a_racemate() {
    let scratch = Scratch::new();
    scratch.write("in.smi", "\u{feff}CCO grain alcohol\r\nC[C@H](O)CC |&1:1| racemic butanol\r\n");
    scratch.ssd("generate in.smi -n 12 -o out.sdf.gz").exits(0);
    let written = records(&scratch, "out.sdf.gz");
    assert!(
        written.iter().map(|record| record.title.as_str()).eq([
            ["grain alcohol"; 12],
            ["racemic butanol"; 12]
        ]
        .concat())
    );
    assert_eq!(written[12..].iter().map(isomer).collect::<HashSet<_>>().len(), 2);
}

#[test]
fn an_untidy_sdf_loses_only_its_bad_records() {
    let scratch = Scratch::new();
    let written = scratch.ssd("generate C[C@H](N)C(=O)O -n 1 --minimize").exits(0).stdout;
    // No title, and a header that says 2D.
    let block =
        written[written.find('\n').unwrap()..written.find("M  END\n").unwrap() + 7].replace("3D", "2D");
    let first_x = &block.lines().nth(4).unwrap()[..10];
    let fields = b"> <dose>\n5 \xb5g\n \n> <ssd_energy>\n1\n \n> <batch>\nA7\n \n";
    let parts: [&[u8]; 8] = [
        block.as_bytes(),
        fields,
        b"$$$$\n",
        &block.replace(" N  ", " Zz ").into_bytes(),
        b"$$$$\n",
        &block.replacen(first_x, "      -nan", 1).into_bytes(),
        b"$$$$\n",
        block.as_bytes(),
    ];
    scratch
        .write("in.sdf", parts.concat().split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]));
    let ran = scratch.ssd("generate in.sdf -n 1 -o out.sdf").exits(1);
    assert!(
        ran.says("(record 2)") && ran.says("(record 3)") && ran.says("2 molecules; 2 failed"),
        "{}",
        ran.stderr
    );
    let again = records(&scratch, "out.sdf");
    assert!(again.iter().all(|record| record.title.is_empty() && isomer(record) == "C[C@H](N)C(=O)O"));
    assert_eq!(
        ["dose", "batch", "ssd_energy"].map(|name| field(&again[0], name)),
        [Some("5 \u{fffd}g"), Some("A7"), None]
    );
}

#[test]
fn counts_that_touch_are_written_and_read_and_a_giant_is_refused() {
    let scratch = Scratch::new();
    scratch.ssd(&format!("generate {} -n 1 -o wax.sdf", "C".repeat(40))).exits(0);
    assert!(scratch.read("wax.sdf").contains("\n122121"));
    assert!(scratch.ssd("generate wax.sdf -n 1").exits(0).stdout.contains("\n122121"));
    assert!(scratch.ssd(&format!("generate {}", "C".repeat(333))).exits(1).says("1001 atoms"));
}

#[test]
fn conformers_depend_only_on_the_molecule_and_the_seed() {
    let scratch = Scratch::new();
    scratch.write("in.smi", "c1ccccc1C(C)O\nC1CC\nCCCCCNCCCC\n");
    let alone = scratch.ssd("generate CCCCCNCCCC --seed 0 --threads 1 --device cpu").exits(0).stdout;
    assert!(
        scratch.ssd("generate in.smi --seed 0 --threads 3 --device cpu").exits(1).stdout.ends_with(&alone)
    );
    assert!(alone.starts_with(&scratch.ssd("generate CCCCCNCCCC -n 3 --device cpu").exits(0).stdout));
    assert_ne!(scratch.ssd("generate CCCCCNCCCC --seed 1 --device cpu").exits(0).stdout, alone);
    assert_eq!(alone.split_terminator("$$$$\n").collect::<HashSet<_>>().len(), 10);
}

#[test]
fn minimising_ranks_by_energy_and_conformers_are_superposed() {
    let written = generate("CCCC -n 30 --minimize --prune 0.1");
    let energies: Vec<f64> =
        written.iter().map(|record| field(record, "ssd_energy").unwrap().parse().unwrap()).collect();
    // MMFF94's anti butane, and its two gauche forms.
    assert!(
        energies.len() == 3
            && energies.iter().zip([-5.076, -4.294, -4.294]).all(|(a, b)| (a - b).abs() < 0.01),
        "{energies:?}"
    );
    let [anti, gauche] = [0, 1].map(|index| &positions(&written[index])[..4]);
    let in_place = (anti.iter().zip(gauche).map(|(&a, &b)| distance(a, b).powi(2)).sum::<f32>() / 4.0).sqrt();
    assert!((in_place - ssd_geometry::superposed_rmsd(anti, gauche)).abs() < 1e-3);
}

#[test]
fn no_output_may_replace_an_input_or_the_other_output() {
    let scratch = Scratch::new();
    scratch.write("in.smi", "CCO\n");
    for outputs in ["-o ./in.smi --format sdf", "--failed in.smi", "-o out.sdf --failed ./out.sdf"] {
        assert!(scratch.ssd(&format!("generate in.smi {outputs}")).exits(2).says("named twice"));
    }
    assert_eq!(scratch.read("in.smi"), "CCO\n");
    scratch.write("empty.smi", "\n");
    assert!(scratch.ssd("generate empty.smi").exits(1).says("no molecules"));
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_whole_records() {
    let scratch = Scratch::new();
    scratch.write("in.smi", "CC(C)O\n".repeat(200_000));
    let mut command = scratch.command("generate in.smi -n 3 -o out.sdf --device cpu --threads 1");
    let mut child = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
    while !scratch.path("out.sdf.partial").metadata().is_ok_and(|file| file.len() > 0) {
        assert!(child.try_wait().unwrap().is_none(), "it ended early");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    std::fs::rename(scratch.path("out.sdf.partial"), scratch.path("out.sdf")).unwrap();
    let summary = format!("interrupted: wrote {} conformers", records(&scratch, "out.sdf").len());
    assert!(output.status.code() == Some(130) && String::from_utf8_lossy(&output.stderr).contains(&summary));
    assert!(scratch.read("out.sdf").ends_with("$$$$\n"));
}
