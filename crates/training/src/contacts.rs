//! Fitting the contact potential of one environment by pseudo-likelihood, with the torsion network fixed.

use crate::blocks::Block;
use crate::optimiser::Moments;
use crate::torsions::Predictor;
use crate::{Config, Error, Mixture, OptimiserConfig, Stop};
use rayon::prelude::*;
use ssd_kernels::{Compute, DeviceError, Matrix, Precision, matrix, try_values};
use ssd_models::Environment;
use ssd_models::torsions::{CONTACT_PARAMETERS, add_contact_gradient};
use ssd_sampling::seeded_rng;

const BATCH_SIZE: usize = 64;
const LEARNING_RATE: f64 = 0.02;
/// Separates the random streams of this stage from those of the networks.
const STREAM: u64 = u64::MAX - 1;

/// The potential's parameters. They are zero if `mixture` has no data in `environment`.
pub(crate) fn fit_contacts(
    mixture: &Mixture,
    predictor: &Predictor,
    config: &Config,
    environment: Environment,
    stop: &impl Stop,
) -> Result<Vec<f32>, Error> {
    let mut config = config.clone();
    config.run.steps = config.torsions.contact_samples.div_ceil(BATCH_SIZE) as u64;
    config.optimiser =
        OptimiserConfig { rate: LEARNING_RATE, warmup: 10, decay_share: 0.8, ..OptimiserConfig::default() };
    let compute = Compute::cpu(Precision::F32);
    let block = Block { slots: vec![0], hidden: None, scale: 1.0, size: CONTACT_PARAMETERS };
    let zeros = Matrix::zeros([1, CONTACT_PARAMETERS], &compute.device);
    let mut moments =
        Moments { weights: zeros.clone(), average: zeros.clone(), first: zeros.clone(), second: zeros };
    for step in (0..config.run.steps).take_while(|_| mixture.has_environment(environment) && !stop()) {
        let parameters = try_values(moments.weights.clone())?;
        let compute_gradient = |slot: usize| -> Result<Vec<f32>, DeviceError> {
            let mut rng = seeded_rng(&[STREAM, config.run.seed, step, slot as u64]);
            let mut draws = std::iter::repeat_with(|| mixture.draw_conformer(&mut rng));
            let (molecule, positions, _) = draws.find(|draw| draw.2 == environment).expect("draws never end");
            let (conformer, mut gradient) = ((&molecule, positions), vec![0.0; CONTACT_PARAMETERS]);
            add_contact_gradient(
                &parameters,
                conformer,
                &predictor.predict_profiles(conformer, environment)?,
                &mut gradient,
            );
            Ok(gradient)
        };
        let gradients =
            (0..BATCH_SIZE).into_par_iter().map(compute_gradient).collect::<Result<Vec<_>, _>>()?;
        let gradient = matrix(gradients.concat(), CONTACT_PARAMETERS, &compute.device).sum_dim(0);
        moments.update(gradient, &block, &config, step, Precision::F32);
    }
    Ok(try_values(moments.average)?)
}
