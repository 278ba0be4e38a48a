//! Agreement with RDKit's `GetBestRMS`, as recorded by `benchmarks/oracles/best_rms.py`.

use ssd_chemistry::{Record, sdf};
use ssd_metrics::BestRmsd;

const TOLERANCE: f32 = 1e-4;

fn recorded_rmsds(record: &Record) -> Vec<f32> {
    let (_, list) = record.fields.iter().find(|(name, _)| name == "best_rms").expect("a best_rms field");
    list.split_whitespace().map(|rmsd| rmsd.parse().unwrap()).collect()
}

/// Returns the number of pairs of different conformers checked.
fn check(file: &[u8]) -> usize {
    let records: Vec<Record> = sdf::split(file).map(|raw| raw.unwrap().parse().unwrap()).collect();
    let (mut pairs, mut worst) = (0, 0f32);
    for run in records.chunk_by(|_, next| recorded_rmsds(next).len() > 1) {
        let rmsd = BestRmsd::new(&run[0].molecule);
        let conformers: Vec<_> = run.iter().map(|record| record.positions.clone().unwrap()).collect();
        for (i, record) in run.iter().enumerate() {
            let screened = rmsd.nearest(&conformers[i..=i], &conformers[..=i]).to_reference;
            for (j, expected) in recorded_rmsds(record).into_iter().enumerate() {
                for found in [rmsd.between(&conformers[i], &conformers[j]), screened[j]] {
                    let error = (found - expected).abs();
                    assert!(
                        error < TOLERANCE,
                        "{}, {i} on {j}: {found}, but RDKit has {expected}",
                        record.title
                    );
                    worst = worst.max(error);
                }
            }
            pairs += i;
        }
    }
    println!("{pairs} pairs, largest difference {worst:e} Å");
    pairs
}

#[test]
fn qm9_fixture_agrees_with_rdkit() {
    assert_eq!(check(include_bytes!("../data/qm9-best-rms.sdf")), 36);
}

#[test]
#[ignore = "needs ../shared"]
fn shared_geom_pairs_agree_with_rdkit() {
    let path = std::env::var_os("SSD_RMSD_ORACLE").expect(
        "set SSD_RMSD_ORACLE to the output of benchmarks/oracles/best_rms.py; see docs/evaluation.md",
    );
    assert!(check(&std::fs::read(path).unwrap()) >= 1000);
}
