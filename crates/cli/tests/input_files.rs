//! Every input is written or reported, in bounded memory.

mod program;

use program::Scratch;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use ssd_chemistry::input;

const VALID: [&str; 4] = ["CCO", "CN", "C=O", "FCF"];
const INVALID: [&str; 12] = [
    "C(C",
    "c1ccnc1",
    "*C",
    "C.C",
    "[Xe]",
    "INVALID_SMILES",
    "no_smiles_found",
    "see_smiles_file",
    "smiles?!x",
    "#N/A",
    "NaN",
    "\u{b5}",
];

/// A random file: its name and text, and for each record its title, its text and its SMILES if that is valid.
struct Case {
    name: &'static str,
    text: String,
    records: Vec<(String, String, Option<&'static str>)>,
}

fn build_case(rng: &mut Pcg64, molblocks: &[String]) -> Case {
    let layouts = [
        ("in.smi", "SMILES Name", "$smiles $id"),
        ("in.smi", "id\tsmiles", "$id\t$smiles"),
        ("in.csv", "id,canonical_smiles,note", "$id,$smiles,$note"),
        ("in.csv", "Smiles;Name;Note", "$smiles;$id;$note"),
        ("in.txt", "ID\tSMILES\tNote", "$id\t$smiles\t$note"),
        ("in.sdf", "", ""),
    ];
    let &(name, header, template) = layouts.choose(rng).unwrap();
    let mut text = String::new();
    for (line, probability) in [("# exported with SMILES", 0.3), (header, 0.5)] {
        if name != "in.sdf" && rng.random_bool(probability) {
            text += &format!("{line}\n");
        }
    }
    let record_count = rng.random_range(2..16);
    let always_valid_index = rng.random_range(0..record_count);
    let mut records = Vec::new();
    for index in 0..record_count {
        let (title, choice) = (format!("m{index}"), rng.random_range(0..VALID.len()));
        let valid_smiles = (index == always_valid_index || rng.random_bool(0.5)).then_some(VALID[choice]);
        let record = if name == "in.sdf" {
            let &(from, to) =
                [("M  END\n", ""), (" C  ", " Zz "), ("V2000\n", "V2000\nx\n")].choose(rng).unwrap();
            let block = format!("{title}\n{}", molblocks[choice]);
            if valid_smiles.is_some() { block } else { block.replacen(from, to, 1) }
        } else {
            let note =
                ["", "from smiles", "\"a,;\tb\"", "\"first\nCCCC\nsmiles\nlast\""].choose(rng).unwrap();
            let smiles = valid_smiles.unwrap_or(INVALID.choose(rng).unwrap());
            template.replace("$id", &title).replace("$note", note).replace("$smiles", smiles) + "\n"
        };
        text += &record;
        text += if name != "in.sdf" && rng.random_bool(0.2) { "\n" } else { "" };
        records.push((title, record, valid_smiles));
    }
    Case { name, text: if rng.random_bool(0.3) { text.replace('\n', "\r\n") } else { text }, records }
}

#[test]
fn each_record_is_written_or_reported() {
    let scratch = Scratch::new();
    let build_molblock = |smiles| {
        let record = scratch.ssd(&format!("generate {smiles} -n 1")).exits(0).stdout;
        record.split_once('\n').unwrap().1.to_owned()
    };
    let molblocks = VALID.map(build_molblock);
    for seed in 0..150 {
        let Case { name, text, records } = build_case(&mut Pcg64::seed_from_u64(seed), &molblocks);
        scratch.write(name, &text);
        let ran = scratch.ssd(&format!("generate {name} -n 1 --candidates 1 -o out.sdf --failed failed"));
        let context = format!("seed {seed}:\n{text}\n{}", ran.stderr);
        let written = input::open_file(&scratch.path("out.sdf")).expect(&context).map(|entry| {
            let record = entry.unwrap().unwrap();
            (record.title, record.molecule.to_smiles().unwrap())
        });
        let expected =
            records.iter().filter_map(|(title, _, smiles)| Some((title.clone(), (*smiles)?.to_owned())));
        assert_eq!(written.collect::<Vec<_>>(), expected.collect::<Vec<_>>(), "{context}");

        let failed: Vec<_> =
            records.iter().filter(|record| record.2.is_none()).map(|record| &record.1[..]).collect();
        assert!(scratch.read("failed").ends_with(&failed.concat()), "{context}");
        assert!(ran.says(&format!("; {} failed", failed.len())), "{context}");
        assert_eq!(ran.status, i32::from(!failed.is_empty()), "{context}");
    }
}

#[test]
fn dropped_fragments_are_named() {
    let ran = Scratch::new().ssd("generate NC1CCC1.OC(=O)C(F)(F)F.O.O --largest-fragment -n 1").exits(0);
    assert!(ran.says("kept NC1CCC1; dropped 2 × O, O=C(O)C(F)(F)F"), "{}", ran.stderr);
    assert!(ran.stdout.ends_with("\nNC1CCC1\n\n$$$$\n"), "{}", ran.stdout);
}

/// Runs a command with 1 GB of data memory.
#[cfg(target_os = "linux")]
fn run_in_one_gigabyte(scratch: &Scratch, line: &str) -> program::Ran {
    scratch.run_with_limits("ulimit -d 1000000", &format!("{line} --threads 2 --device cpu"))
}

#[cfg(target_os = "linux")]
#[test]
fn a_cycloparaphenylene_fits_in_one_gigabyte() {
    let scratch = Scratch::new();
    scratch.write("in.smi", format!("c12ccc(cc1){}c1ccc2cc1 hoop\nCCO ethanol\n", "c1ccc(cc1)".repeat(12)));
    let ran = run_in_one_gigabyte(&scratch, "generate in.smi -n 1 --candidates 1");
    assert!(ran.says("wrote 2 conformers of 2 molecules"), "{}", ran.stderr);
}

#[cfg(target_os = "linux")]
#[test]
fn large_records_are_queued_in_one_gigabyte() {
    use flate2::{Compression, write::GzEncoder};
    use std::io::Write;
    let scratch = Scratch::new();
    let field = format!("> <image>\n{}\n$$$$\n", format!("{}\n", "x".repeat(999)).repeat(4000));
    let record = scratch.ssd("generate O -n 1").exits(0).stdout.replace("$$$$\n", &field);
    let mut member = GzEncoder::new(Vec::new(), Compression::fast());
    member.write_all(record.as_bytes()).unwrap();
    scratch.write("in.sdf.gz", member.finish().unwrap().repeat(300));
    let ran = run_in_one_gigabyte(&scratch, "generate in.sdf.gz -n 1 -o /dev/null").exits(0);
    assert!(ran.says("wrote 300 conformers"), "{}", ran.stderr);
}

#[cfg(target_os = "linux")]
#[test]
fn a_wide_table_fits_in_one_gigabyte() {
    let scratch = Scratch::new();
    let names: String = (0..20_000).map(|column| format!(",x{column}")).collect();
    scratch.write("in.csv", format!("smiles{names}\nCCO{}\n", ",0".repeat(20_000)));
    let ran = run_in_one_gigabyte(&scratch, "generate in.csv -n 1").exits(0);
    assert_eq!(ran.stdout.matches("<x").count(), 20_000);
}
