//! The built-in model's scores on validation molecules. The `shared_` tests need the data sets in `../shared`.

use crate::build_generator;
use rayon::prelude::*;
use ssd_chemistry::Ensemble;
use ssd_conformers::{Environment, Options};
use ssd_datasets::{Dataset, Split};
use ssd_metrics::{BestRmsd, Nearest};

/// The mean distance from a reference to its nearest conformer, and the reverse, over every `stride`-th molecule.
fn score_set(
    set: &Dataset,
    stride: usize,
    environment: Environment,
    get_count: fn(&Ensemble) -> usize,
) -> [f32; 2] {
    let mean = |values: &[f32]| values.iter().sum::<f32>() / values.len() as f32;
    let score = |reference: Ensemble| {
        let options =
            Options { count: get_count(&reference), environment: Some(environment), ..Options::default() };
        let set = build_generator(options).generate(&[&reference.molecule]).remove(0).unwrap();
        let samples: Vec<_> = set.conformers.into_iter().map(|conformer| conformer.positions).collect();
        let Nearest { to_sample, to_reference } =
            BestRmsd::new(&reference.molecule).nearest(&reference.conformers, &samples);
        (mean(&to_sample), mean(&to_reference))
    };
    let (recall, precision): (Vec<_>, Vec<_>) =
        (0..set.len()).into_par_iter().step_by(stride).map(|index| score(set.ensemble(index))).unzip();
    [mean(&recall), mean(&precision)]
}

fn open_shared(name: &str) -> Dataset {
    Dataset::open(format!("{}/../../../shared/data/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn ten_conformers_contain_the_dft_geometry() {
    let [recall, _] = score_set(&Dataset::sample(Split::Val).unwrap(), 1, Environment::Vacuum, |_| 10);
    assert!(recall < 0.19, "{recall}");
}

#[test]
#[ignore = "needs ../shared"]
fn shared_ten_conformers_contain_the_crystal_pose() {
    let [recall, _] = score_set(&open_shared("ligands/ccd-val.sdf.gz"), 3, Environment::Bound, |_| 10);
    assert!(recall < 0.80, "{recall}");
}

#[test]
#[ignore = "needs ../shared"]
fn shared_vacuum_ensembles_match_geom() {
    let scores = score_set(&open_shared("geom/qm9-val.tar.gz"), 1, Environment::Vacuum, |each| {
        2 * each.conformers.len()
    });
    assert!(scores[0] < 0.13 && scores[1] < 0.13, "{scores:?}");
}
