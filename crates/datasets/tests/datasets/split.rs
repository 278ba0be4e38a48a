//! The splits, against what Python, NumPy and RDKit make of the same inputs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::json;
use ssd_chemistry::Molecule;
use ssd_chemistry::symmetry::graph_key;
use ssd_datasets::shuffle::{PythonRandom, numpy_permutation};
use ssd_datasets::{Dataset, Error, Scheme, Split, prepare, scaffold_key, split};

use crate::fixtures::*;

#[derive(Deserialize)]
struct Expected {
    /// Seed, length, and a digest of the order.
    python: Vec<(u64, u32, u64)>,
    numpy: Vec<(u32, u32, u64)>,
    confgf: [BTreeSet<usize>; 3],
    edm: [BTreeSet<usize>; 3],
    scaffolds: Vec<String>,
}

fn expected() -> Expected {
    serde_json::from_slice(&read_fixture("splits.json")).unwrap()
}

fn parts(folder: &Path) -> [Dataset; 3] {
    assert_eq!(folder.read_dir().unwrap().count(), 3);
    ["train", "val", "test"].map(|part| Dataset::open(folder.join(format!("{part}.ssdpack"))).unwrap())
}

fn names(data: &Dataset) -> impl Iterator<Item = &str> {
    (0..data.len()).map(|index| data.name(index))
}

/// A different small molecule for each number, which [`number_of`] gives back.
fn numbered(number: usize) -> String {
    format!("O{}N", format!("{number:b}").replace('0', "C").replace('1', "S"))
}

fn number_of(smiles: &str) -> usize {
    usize::from_str_radix(&smiles[1..smiles.len() - 1].replace('C', "0").replace('S', "1"), 2).unwrap()
}

#[test]
fn shuffles_are_those_of_python_and_numpy() {
    let digest = |items: Vec<u32>| (1..).zip(items).map(|(rank, item)| rank * u64::from(item)).sum::<u64>();
    for (seed, count, expected) in expected().python {
        let mut items: Vec<_> = (0..count).collect();
        PythonRandom::seed(seed).shuffle(&mut items);
        assert_eq!(digest(items), expected, "{seed}, {count}");
    }
    for (seed, count, expected) in expected().numpy {
        assert_eq!(digest(numpy_permutation(seed, count)), expected, "{seed}, {count}");
    }
}

#[test]
fn the_confgf_split_is_drawn_as_python_draws_it() {
    let (scratch, mut rows) = (Scratch::new(), Vec::new());
    let size = |number: usize| 1 + 37 * number % 120;
    for number in 0..80 {
        let (smiles, stored) = (numbered(number), size(number) - usize::from(number % 7 == 0));
        let one = Conformer::new(&smiles, 1.0);
        let conformers: Vec<_> = (0..stored).map(|k| Conformer { weight: k as f64, ..one.clone() }).collect();
        let mut bytes = pickle(&smiles, &conformers);
        bytes
            .splice(bytes.len() - 2.., [&b"\x8c\x0buniqueconfsK"[..], &[size(number) as u8], b"u."].concat());
        let file = format!("drugs/{smiles}.pickle");
        scratch.write(&file, bytes);
        let row = json!({"uniqueconfs": size(number), "pickle_path": (number % 11 > 0).then_some(file)});
        rows.push(format!("{smiles:?}: {row}"));
    }
    scratch.write("summary_drugs.json", format!("{{{}}}", rows.join(",")));
    let scheme = |molecules| Scheme::Confgf { molecules, test_molecules: 8 };
    split(scratch.path("drugs/"), &scheme(40), scratch.path("out")).unwrap();
    let parts = parts(&scratch.path("out"));
    assert_eq!(
        parts.each_ref().map(|part| names(part).map(number_of).collect::<BTreeSet<_>>()),
        expected().confgf
    );
    let [train, _, test] = parts;
    let heaviest = (1..=5).map(|rank| (size(number_of(train.name(0))) - rank) as f32);
    assert_eq!(train.weights(0), heaviest.collect::<Vec<_>>());
    assert_eq!(test.conformer_count(0), size(number_of(test.name(0))));

    let too_many = split(scratch.path("drugs"), &scheme(50_000), scratch.path("more")).unwrap_err();
    assert!(too_many.to_string().contains("molecules qualify"), "{too_many}");
    assert_eq!(scratch.0.path().read_dir().unwrap().count(), 3, "no draft is left");
}

#[test]
fn geomol_indices_count_all_files_in_byte_order() {
    let scratch = Scratch::new();
    // The salt is dropped and still takes up an index. Two files are stereoisomers.
    for smiles in ["C#N", "C.O", "CC", "C[C@@H](F)Cl", "C[C@H](F)Cl", "c1ccoc1"] {
        scratch.write(&format!("qm9/{smiles}.pickle"), clean_pickle(smiles));
    }
    let scheme = Scheme::Geomol { indices: fixture("split.npy") };
    let made = split(scratch.path("qm9"), &scheme, scratch.path("out")).unwrap();
    let found = parts(&scratch.path("out")).map(|part| names(&part).collect::<Vec<_>>().join(" "));
    assert_eq!(found, ["C#N CC C[C@H](F)Cl", "c1ccoc1", "C[C@@H](F)Cl"]);
    assert_eq!(made.parts.iter().map(|part| part.also_in_training).collect::<Vec<_>>(), [0, 0, 1]);

    let again = split(scratch.path("qm9"), &scheme, scratch.path("out"));
    assert!(matches!(again, Err(Error::WouldOverwrite { .. })));
    scratch.write("qm9/CO.pickle", clean_pickle("CO"));
    let other_files = split(scratch.path("qm9"), &scheme, scratch.path("other")).unwrap_err();
    assert!(other_files.to_string().contains("has 7 pickles"), "{other_files}");
}

#[test]
fn the_edm_split_is_drawn_as_numpy_draws_it() {
    let scratch = Scratch::new();
    let scheme = |count| {
        let rows: String = (1..=count).map(|k| format!("{:>7}  C  C  0.5\r\n", 43 * k)).collect();
        Scheme::Edm {
            uncharacterised: scratch.write("list.txt", format!("List of 3054\n=====\n{rows}=====")),
        }
    };
    split(fixture("qm9.xyz.tar.bz2"), &scheme(3054), scratch.path("out")).unwrap();
    let numbers = |part: Dataset| {
        names(&part).map(|name| name["qm9_".len()..].parse().unwrap()).collect::<BTreeSet<usize>>()
    };
    assert_eq!(parts(&scratch.path("out")).map(numbers), expected().edm);
    let refusal =
        |input, count| split(fixture(input), &scheme(count), scratch.path("bad")).unwrap_err().to_string();
    assert!(refusal("qm9.xyz.tar.bz2", 3000).contains("lists 3000 molecules"));
    assert!(refusal("crude.msgpack", 3054).contains("not one of QM9's"));
}

#[test]
fn geodiff_scores_the_last_200_molecules_counted_before_cleaning() {
    let scratch = Scratch::new();
    let mut smiles: Vec<_> = (0..1000).map(numbered).collect();
    (smiles[3], smiles[900]) = ("C.O".into(), "C.N".into());
    split(scratch.write("1k.pkl", data_list(&smiles)), &Scheme::Geodiff, scratch.path("out")).unwrap();
    let test = Dataset::open(scratch.path("out/test.ssdpack")).unwrap();
    assert!(names(&test).map(number_of).eq((800..1000).filter(|&number| number != 900)));
    assert!(split(fixture("geodiff-pyg1.pkl"), &Scheme::Geodiff, scratch.path("few")).is_err());
}

#[test]
fn scaffolds_group_molecules_as_rdkit_does() {
    let (sample, mut scaffold_of) = (Dataset::sample(Split::Test).unwrap(), HashMap::new());
    for (index, scaffold) in expected().scaffolds.iter().enumerate() {
        let key = scaffold_key(&sample.molecule(index));
        let reference = Molecule::from_smiles(if scaffold.is_empty() { "C" } else { scaffold }).unwrap();
        assert_eq!(key, scaffold_key(&reference), "{scaffold}");
        assert_eq!(scaffold_of.entry(key).or_insert(scaffold.clone()), scaffold);
    }
}

#[test]
fn a_scaffold_split_keeps_every_molecule_and_shares_none() {
    // Every molecule occurs twice.
    let (scratch, input) = (Scratch::new(), fixture("qm9.xyz.tar.bz2"));
    prepare(&[&input, &input], scratch.path("twice")).unwrap();
    let mut held_out = HashSet::new();
    for seed in 0..4 {
        let out = scratch.path(&format!("out{seed}"));
        split(scratch.path("twice"), &Scheme::Scaffold { val: 0.1, test: 0.2, seed }, &out).unwrap();
        let parts = parts(&out);
        assert_eq!(parts.each_ref().map(Dataset::len), [140, 20, 40]);
        for key in [graph_key, scaffold_key] {
            let keys = |part: &Dataset| (0..part.len()).map(|index| key(&part.molecule(index))).collect();
            let [train, val, test]: [HashSet<u64>; 3] = parts.each_ref().map(keys);
            assert!(train.is_disjoint(&val) && train.is_disjoint(&test) && val.is_disjoint(&test));
        }
        held_out.insert(names(&parts[2]).collect::<String>());
    }
    assert_eq!(held_out.len(), 4);
    let one =
        split(fixture("qm9.xyz"), &Scheme::Scaffold { val: 0.1, test: 0.1, seed: 0 }, scratch.path("one"));
    assert!(one.unwrap_err().to_string().contains("would be empty"));
}
