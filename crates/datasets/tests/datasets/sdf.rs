use ssd_chemistry::sdf::Writer;
use ssd_datasets::{Error, SdfEnsembles, SdfItem};

use crate::fixtures::*;

fn record(title: &str, conformer: &Conformer) -> String {
    let mut text = Vec::new();
    let writer = Writer::new(&conformer.molecule).unwrap();
    writer.append(&mut text, title, &conformer.positions, [("energy", "1.5")]).unwrap();
    String::from_utf8(text).unwrap()
}

fn file(records: &[(&str, &str)]) -> String {
    let conformer =
        |(index, &(title, smiles)): (usize, _)| record(title, &Conformer::new(smiles, index as f64));
    records.iter().enumerate().map(conformer).collect()
}

const BARE_CARBONS: &str = "ethane
     test           3D

  2  1  0  0  0  0  0  0  0  0999 V2000
    0.0000    0.0000    0.0000 C   0  0
    0.0000    0.0000    1.5300 C   0  0
  1  2  1  0
M  END
$$$$
";

#[test]
fn a_molecule_is_a_run_with_one_title_and_one_graph() {
    let text =
        file(&[("a", "CCO"), ("a", "OCC"), ("a", "COC"), ("b", "COC"), ("a", "CCO"), ("", "CO"), ("", "CO")]);
    let data = Scratch::new().open(text).unwrap();
    let runs: Vec<_> = (0..data.len()).map(|index| (data.name(index), data.conformer_count(index))).collect();
    assert_eq!(runs, [("a", 2), ("a", 1), ("b", 1), ("a", 1), ("", 2)]);
}

#[test]
fn a_long_run_keeps_its_order_across_batches_and_atom_orders() {
    let numbered = |number: u16| {
        let mut conformer = Conformer::new("OC(F)Cl", number.into());
        conformer.positions[0][0] = number.into();
        record("one", &if number % 3 == 2 { conformer.reversed() } else { conformer })
    };
    let scratch = Scratch::new();
    let path = scratch.write("long.sdf", (0..700).map(numbered).collect::<String>());
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let data = one_thread.install(|| ssd_datasets::Dataset::open(path)).unwrap();
    assert!(data.conformers(0).map(|positions| positions[0][0] as u16).eq(0..700));
}

#[test]
fn bad_records_are_reported_and_do_not_split_a_run() {
    let good = file(&[("a", "CO")]);
    let text = [&good, &good.replace(" O ", " Zz"), BARE_CARBONS, &good, &file(&[("salt", "O.O")])].concat();
    let scratch = Scratch::new();
    let items =
        SdfEnsembles::open(scratch.write("a.sdf", &text)).unwrap().collect::<Result<Vec<_>, _>>().unwrap();
    let [
        SdfItem::Rejected(element),
        SdfItem::Rejected(bare),
        SdfItem::Ensemble(run),
        SdfItem::Ensemble(salt),
    ] = &items[..]
    else {
        panic!("{items:?}")
    };
    assert!(element.place.ends_with("(record 2)"), "{element}");
    assert!(bare.place.ends_with("(record 3)") && bare.reason.contains("hydrogens"), "{bare}");
    assert_eq!((run.conformers.len(), &salt.name[..]), (2, "salt"));

    let report = scratch.open(text).unwrap().report().clone();
    assert_eq!(
        (report.molecules, report.conformers, report.rejected, report.fragmented_molecules),
        (1, 2, 2, 1)
    );
}

#[test]
fn files_as_people_save_them_give_the_same_molecules() {
    let scratch = Scratch::new();
    let text = file(&[("a", "CO"), ("a", "CO"), ("b", "CN")]);
    let expected = ensembles(&scratch.open(&text).unwrap());
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let (start, end) = text.as_bytes().split_at(100);
    for saved in [
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.into_bytes(),
        text.replace('\n', " \n").into_bytes(),
        text.strip_suffix("$$$$\n").unwrap().into(),
        [gzip(start), gzip(end)].concat(),
    ] {
        assert_eq!(ensembles(&scratch.open(saved).unwrap()), expected);
    }
}

#[test]
fn a_gzip_file_cut_anywhere_is_an_error() {
    let scratch = Scratch::new();
    let whole = gzip(file(&[("a", "CCO"), ("b", "CCN"), ("c", "CCF")]).as_bytes());
    for length in 2..whole.len() {
        assert!(matches!(scratch.open(&whole[..length]), Err(Error::Truncated { .. })), "{length}");
    }
}

#[test]
fn the_stream_refuses_other_formats() {
    let scratch = Scratch::new();
    assert!(matches!(SdfEnsembles::open(scratch.write("a", clean_pickle("CO"))), Err(Error::NotSdf(_))));
}
