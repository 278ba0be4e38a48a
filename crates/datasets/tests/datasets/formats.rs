//! Files that the real Python libraries wrote, against the SDF records that they were made from.

use ssd_chemistry::symmetry::isomorphism;
use ssd_chemistry::{BondOrder, Ensemble, Molecule};
use ssd_datasets::formats::{rdkit_molecule, split_indices, summary, test_table, uncharacterised};
use ssd_datasets::{Dataset, Error, Reacted, Split};
use ssd_geometry::Point;

use crate::fixtures::*;

const RDKIT_VERSIONS: [&str; 8] =
    ["11.0.0", "12.1.0", "13.0.0", "13.0.2", "15.0.0", "16.1.0", "16.2.0", "16.4.0"];

fn sample() -> Vec<Ensemble> {
    ensembles(&Dataset::sample(Split::Val).unwrap())
}

fn rdkit_binaries(version: &str) -> Vec<Vec<u8>> {
    let mut rest = &read_fixture(&format!("rdkit/{version}.bin"))[..];
    let next = || {
        let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().unwrap());
        Some(rest.split_off(..length as usize).unwrap().to_vec())
    };
    std::iter::from_fn(next).collect()
}

#[track_caller]
fn assert_shifted(found: &[Point], original: &Ensemble, by: f32) {
    assert_eq!(found.len(), original.conformers[0].len());
    for (found, &[x, y, z]) in found.iter().zip(&original.conformers[0]) {
        assert!(ssd_geometry::distance(*found, [x + by, y, z]) < 1e-5, "{found:?} in {}", original.name);
    }
}

/// The same graph on the same atom order, whatever the order of the bonds.
#[track_caller]
fn assert_same_graph(found: &Molecule, expected: &Molecule) {
    let bonds = |molecule: &Molecule| {
        let ends = |[a, b]: [u16; 2]| [a.min(b), a.max(b)];
        let mut bonds: Vec<_> = molecule.bonds.iter().map(|bond| (ends(bond.atoms), bond.order)).collect();
        bonds.sort();
        bonds
    };
    assert_eq!((&found.atoms, bonds(found)), (&expected.atoms, bonds(expected)));
}

#[test]
fn every_version_of_rdkit_binary_is_read() {
    let sample = sample();
    for version in RDKIT_VERSIONS {
        let read =
            |binary: &Vec<u8>| rdkit_molecule(binary).unwrap_or_else(|fault| panic!("{version}: {fault}"));
        let mut found: Vec<_> = rdkit_binaries(version).iter().map(read).collect();
        assert_eq!(std::mem::take(&mut found[1].molecule.atoms[3].isotope), 14);
        for (found, expected) in found[..4].iter().zip(&sample) {
            assert_same_graph(&found.molecule, &expected.molecule);
            assert_shifted(&found.conformers[0], expected, 0.0);
        }
        assert_shifted(&found[2].conformers[1], &sample[2], 1.0);
        let (wide, parts) = (&found[4], &sample[..16]);
        assert!(wide.molecule.atoms.len() > 255);
        assert_eq!(wide.molecule.fragment_count(), parts.len());
        assert_eq!(
            wide.conformers[0],
            parts.iter().flat_map(|part| part.conformers[0].clone()).collect::<Vec<_>>()
        );
    }
}

#[test]
fn geodiff_conformers_are_grouped_by_smiles() {
    let sample = sample();
    for name in ["geodiff-pyg1.pkl", "geodiff-pyg2.pkl"] {
        let data = Dataset::open(fixture(name)).unwrap();
        assert_eq!((data.len(), data.report().rejected), (3, 0), "{name}");
        assert_eq!([0, 1, 2].map(|index| data.weights(index)), [&[0.75, 0.25][..], &[1.0], &[0.5, 0.5]]);
        for (found, expected) in ensembles(&data).iter().zip(&sample) {
            assert_same_graph(&found.molecule, &expected.molecule);
            (0..).zip(&found.conformers).for_each(|(k, found)| assert_shifted(found, expected, k as f32));
        }
        let compressed = Dataset::from_bytes(name, gzip(&read_fixture(name))).unwrap();
        assert_eq!(ensembles(&compressed), ensembles(&data));
    }
}

#[test]
fn a_long_list_is_read_in_batches_that_share_their_keys() {
    let data = Dataset::from_bytes("list", data_list(&vec!["CO".into(); 2500])).unwrap();
    assert_eq!((data.len(), data.conformer_count(0), data.report().rejected), (1, 2500, 0));
}

#[test]
fn geomol_references_follow_their_table() {
    let sample = sample();
    for name in ["test_mols.pkl", "test_smiles.csv"] {
        let data = Dataset::open(fixture(name)).unwrap();
        let counts = |index| (data.conformer_count(index), data.listed_conformer_count(index));
        assert_eq!([0, 1, 2].map(counts), [(1, 2), (1, 1), (2, 2)]);
        for (found, expected) in ensembles(&data).iter().rev().zip(&sample) {
            assert!(isomorphism(&Molecule::from_smiles(&found.name).unwrap(), &expected.molecule).is_some());
            assert_shifted(&found.conformers[0], expected, 0.0);
        }
    }
    // Without the table, nothing corrects the second molecule's SMILES.
    let scratch = Scratch::new();
    let alone = Dataset::open(scratch.write("test_mols.pkl", read_fixture("test_mols.pkl"))).unwrap();
    assert_eq!((alone.len(), alone.report().reacted_molecules), (2, 1));

    let table = String::from_utf8(read_fixture("test_smiles.csv")).unwrap();
    let untidy = table
        .replace(",2,", ",2E+00,")
        .replace(',', ";")
        .replace('\n', "\r\n")
        .replace("n_conformers", "N Conformers");
    let data =
        Dataset::open(scratch.write("LIST.CSV", format!("\u{feff}{untidy}\r\nCN;1;CN\r\nCC;x;CC"))).unwrap();
    assert_eq!((data.len(), data.report().rejected), (3, 2));
    let absurd = scratch.write("absurd.csv", table.replacen(",2,", ",4000000000,", 1));
    assert!(Dataset::open(absurd).unwrap().report().to_string().contains("from 1 to 100000"));
    let other = Dataset::open(scratch.write("other.csv", "smiles,name\nCCO,ethanol\n"));
    assert!(other.unwrap_err().to_string().contains("no coordinates"));
}

#[test]
fn the_corrected_table_is_used_when_it_exists() {
    let (scratch, corrected) = (Scratch::new(), String::from_utf8(read_fixture("test_smiles.csv")).unwrap());
    let uncorrected: Vec<_> = corrected.lines().map(|line| line.rsplit_once(',').unwrap().0).collect();
    let paths = [
        scratch.write("test_mols.pkl", read_fixture("test_mols.pkl")),
        scratch.write("test_smiles.csv", uncorrected.join("\n")),
        scratch.0.path().to_owned(),
    ];
    let count_molecules = || paths.each_ref().map(|path| Dataset::open(path).unwrap().len());
    assert_eq!(count_molecules(), [2, 2, 2]);
    scratch.write("test_smiles_corrected.csv", &corrected);
    assert_eq!(count_molecules(), [3, 3, 3]);
    let subset = scratch.write("subset.csv", [uncorrected[0], uncorrected[2]].join("\n"));
    assert_eq!(Dataset::open(subset).unwrap().name(0), "Cc1cnn(CC=O)n1");
}

#[test]
fn split_indices_come_from_arrays_and_lists() {
    assert_eq!(split_indices(&read_fixture("split.npy")).unwrap(), [vec![4, 0, 2], vec![5], vec![3, 1]]);
    assert!(Dataset::open(fixture("split.npy")).unwrap_err().to_string().contains("ssd data split geomol"));
}

#[test]
fn msgpack_conformers_get_the_bonds_of_their_smiles() {
    let (scratch, bytes) = (Scratch::new(), read_fixture("crude.msgpack"));
    let archive = gzip(&tar(&[("qm9_crude.msgpack", bytes.clone()), ("README", vec![b'x'; 2 << 20])]));
    for path in [fixture("crude.msgpack"), scratch.write("crude.tar.gz", archive)] {
        let data = Dataset::open(&path).unwrap();
        assert_eq!((data.len(), data.report().reacted_conformers), (3, 3));
        for (index, original) in sample().into_iter().take(3).enumerate() {
            let Ensemble { molecule, mut conformers, .. } = original;
            let expected = Conformer { molecule, positions: conformers.remove(0), weight: 0.3 }.reversed();
            assert_same_graph(&data.molecule(index), &expected.molecule);
            assert_eq!(
                (data.conformer(index, 0), data.weights(index)),
                (&expected.positions[..], &[0.3, 0.2][..])
            );
        }
        assert_eq!(Dataset::open_with(&path, Reacted::Keep).unwrap().weights(0), [0.3, 0.2, 0.5]);
    }
    let cut = Dataset::from_bytes("cut", bytes[..bytes.len() - 3].to_vec());
    assert!(matches!(cut, Err(Error::Truncated { .. })), "{cut:?}");
    let with_bad_record = Dataset::from_bytes("more", [&b"\x81\xa2CO\x80"[..], &bytes].concat()).unwrap();
    assert_eq!((with_bad_record.len(), with_bad_record.report().rejected), (3, 1));
}

#[test]
fn qm9_xyz_files_give_the_molecules_of_the_sdf_sample() {
    let (data, sample) = (Dataset::open(fixture("qm9.xyz.tar.bz2")).unwrap(), sample());
    assert_eq!(data.len(), sample.len());
    for (found, expected) in ensembles(&data).iter().zip(&sample) {
        assert_eq!(
            (&found.name, found.molecule.to_smiles()),
            (&expected.name, expected.molecule.to_smiles())
        );
        assert_shifted(&found.conformers[0], expected, 0.0);
    }
    let text = String::from_utf8(read_fixture("qm9.xyz")).unwrap();
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [text.replace('\n', "\r\n\r\n").replace('\t', "  ").into_bytes(), utf16] {
        assert_eq!(Dataset::from_bytes("one", saved).unwrap().ensemble(0), data.ensemble(0));
    }
    assert!(
        Dataset::from_bytes("two", text.repeat(2))
            .unwrap_err()
            .to_string()
            .contains("one molecule in a file")
    );
}

/// A flat ring of CH groups, with its bonds alternately as long as these.
fn ring_xyz(smiles: &str, size: usize, [first, second]: [f32; 2]) -> String {
    let (mut text, mut at) = (format!("{}\ngdb 1\n", 2 * size), [0.0, 0.0]);
    let turn = std::f32::consts::TAU / size as f32;
    for k in 0..size {
        let (heading, length) = (k as f32 * turn, if k % 2 == 0 { first } else { second });
        let (out_y, out_x) = (heading - turn / 2.0 - std::f32::consts::FRAC_PI_2).sin_cos();
        text += &format!("C {} {} 0\nH {} {} 0\n", at[0], at[1], at[0] + 1.08 * out_x, at[1] + 1.08 * out_y);
        at = [at[0] + length * heading.cos(), at[1] + length * heading.sin()];
    }
    text + &format!("0.\n{smiles}\nInChI\n")
}

#[test]
fn double_bonds_go_where_the_geometry_has_them() {
    for lengths in [[1.34, 1.47], [1.47, 1.34]] {
        let data = Dataset::from_bytes("ring", ring_xyz("C1=CC=CC=CC=C1", 8, lengths)).unwrap();
        let double = data.molecule(0).bonds.into_iter().filter(|bond| bond.order == BondOrder::Double);
        let ends = double.map(|bond| bond.atoms.map(|atom| data.conformer(0, 0)[usize::from(atom)]));
        assert_eq!(ends.filter(|&[a, b]| ssd_geometry::distance(a, b) < 1.4).count(), 4);
    }
}

#[test]
fn a_geometry_that_is_not_its_smiles_has_reacted() {
    // Another isomer, another formula, a ring that has broken, and one that has collapsed.
    for (smiles, lengths) in [
        ("C=C1C=CC=C1", [1.4; 2]),
        ("c1ccncc1", [1.4; 2]),
        ("c1ccccc1", [1.2, 2.5]),
        ("c1ccccc1", [0.5, 1.4]),
    ] {
        let message = Dataset::from_bytes("ring", ring_xyz(smiles, 6, lengths)).unwrap_err().to_string();
        assert!(message.contains("1 reacted conformer"), "{smiles}: {message}");
    }
}

#[test]
fn the_relaxed_smiles_stands_in_unless_it_lacks_double_bonds() {
    let open = |smiles| Dataset::from_bytes("ring", ring_xyz(smiles, 6, [1.4; 2]));
    let benzene = open("C=C1C=CC=C1\tC1=CC=CC=C1").unwrap();
    assert_eq!(benzene.molecule(0).to_smiles().unwrap(), "c1ccccc1");
    assert_eq!(benzene.report().reacted_conformers, 0);
    assert!(open("C=C1C=CC=C1\t[CH]1[CH]C=CC=C1").unwrap_err().to_string().contains("1 reacted conformer"));
}

#[test]
fn absurd_input_gets_an_error_that_names_the_cause() {
    let mut long_name = tar::Header::new_gnu();
    long_name.set_entry_type(tar::EntryType::GNULongName);
    long_name.set_size(1 << 32);
    long_name.set_cksum();
    // A list that refers to one molecule of 1 MiB again and again.
    let start = b"\x80\x03}X\x01\0\0\0C](crdkit.Chem.rdchem\nMol\nB\0\0\x10\0";
    let repeated = [&start[..], &vec![0; 1 << 20], b"\x85Rq\0", &b"h\0".repeat(200), b"es."].concat();
    for (bytes, cause) in [
        (b"\x80\x03cbuiltins\nlen\n]\x85R.".to_vec(), "builtins.len"),
        (b"\x80\x04\x8c\x05torch\x8c\x04load\x93.".to_vec(), "torch.load"),
        (b"\x80\x03]K\x01a.".to_vec(), "other than the `Data`"),
        (b"\x80\x03K\x01.".to_vec(), "not one of GEOM"),
        ([&b"\x80\x03"[..], &vec![b'('; 1 << 23]].concat(), "pickle opcodes"),
        (repeated, "bytes of conformers"),
        (b"\xdf\x00\xff\xff\xff\xa1C".to_vec(), "cut short"),
        (b"\x81\xa1C\x81\xa1x\xdb\xff\xff\xff\xff".to_vec(), "cut short"),
        (b"\x81\xa1C\x81\xaaconformers\xdd\xff\xff\xff\xff".to_vec(), "cut short"),
        ([&b"\x81\xa1C\x81\xa1x"[..], &[0x91; 200_000]].concat(), "nesting"),
        (b"\x81\xa1C\x91\x80".to_vec(), "featurized"),
        (b"4000000000\ngdb 1\n".to_vec(), "limit of 2000 atoms"),
        (b"2\ngdb 1\nH 0 0 0\n".to_vec(), "ends too early"),
        (b"1\ngdb 1\nC 0 nan 0\n0.\n[C]\nInChI".to_vec(), "not finite"),
        ([long_name.as_bytes(), &vec![b'a'; 2 << 20][..]].concat(), "header is longer"),
    ] {
        let message = Dataset::from_bytes("input", bytes).unwrap_err().to_string();
        assert!(message.contains(cause), "{cause}: {message}");
    }
}

/// Damaged and cut copies, of which `parse` must accept some and refuse some, and never panic.
fn mutate(name: &str, bytes: &[u8], parse: impl Fn(Vec<u8>) -> bool) {
    let cut = (0..bytes.len()).step_by(bytes.len() / 200 + 1).map(|length| bytes[..length].to_vec());
    let (accepted, refused): (Vec<bool>, Vec<bool>) =
        damaged(bytes, 600).chain(cut).map(parse).partition(|&ok| ok);
    assert!(!accepted.is_empty() && !refused.is_empty(), "{name}");
}

#[test]
fn damage_never_panics_a_parser() {
    for name in ["geodiff-pyg1.pkl", "geodiff-pyg2.pkl", "test_mols.pkl", "crude.msgpack", "qm9.xyz"] {
        mutate(name, &read_fixture(name), |bytes| {
            Dataset::from_bytes(name, bytes).is_ok_and(|data| ensembles(&data).len() == data.len())
        });
    }
    for version in RDKIT_VERSIONS {
        for binary in rdkit_binaries(version) {
            mutate(version, &binary, |bytes| rdkit_molecule(&bytes).is_ok());
        }
    }
    mutate("archive", &tar(&dirty_files()), |bytes| Dataset::from_bytes("archive", bytes).is_ok());
    mutate("indices", &read_fixture("split.npy"), |bytes| split_indices(&bytes).is_ok());
    mutate("table", &read_fixture("test_smiles.csv"), |bytes| test_table(&bytes).is_ok());
    mutate("summary", br#"{"CO": {"uniqueconfs": 3, "pickle_path": "qm9/CO.pickle"}}"#, |bytes| {
        summary(&bytes).is_ok()
    });
    mutate("list", b"# Index\n 58 C\n 61 N\n", |bytes| uncharacterised(&bytes) == [58, 61].into());
}
