//! Training the torsion density: first its network, then the contact potential of each environment.

use crate::contacts::fit_contacts;
use crate::optimiser::Moments;
use crate::replica::Replica;
use crate::{Config, Error, Mixture, Stop};
use rayon::prelude::*;
use serde_json::{Value, json};
use ssd_chemistry::Molecule;
use ssd_geometry::Point;
use ssd_kernels::{Compute, DeviceError, Precision, try_values};
use ssd_models::torsions::{
    TorsionBond, TorsionDensity, TorsionExample, TorsionGraph, TorsionNetwork, TorsionProfile,
};
use ssd_models::{Environment, Weights};
use ssd_sampling::seeded_rng;

/// The number of validations in one training.
const VALIDATION_COUNT: u64 = 5;
/// Separates the random streams of this stage from those of the coordinate network.
const STREAM: u64 = u64::MAX;

/// A torsion network with fixed weights, on the CPU.
pub(crate) struct Predictor<'a> {
    network: &'a TorsionNetwork,
    weights: Weights,
    compute: Compute,
}

impl<'a> Predictor<'a> {
    fn new(network: &'a TorsionNetwork, values: &[Vec<f32>]) -> Self {
        let compute = Compute::cpu(Precision::F32);
        Self { network, weights: Weights::upload(network.layout(), values, &compute), compute }
    }

    /// The profile of each acyclic bond that moves heavy atoms. It is empty if the network cannot take `molecule`.
    pub fn predict_profiles(
        &self,
        (molecule, positions): (&Molecule, &[Point]),
        environment: Environment,
    ) -> Result<Vec<(TorsionBond, TorsionProfile)>, DeviceError> {
        let Ok(graph) = TorsionGraph::new(molecule, environment) else { return Ok(Vec::new()) };
        let coefficients = self.network.predict(&self.weights, &graph, &self.compute)?;
        let bonds = graph.bonds.into_iter().zip(coefficients);
        Ok((bonds.filter(|(bond, _)| !bond.is_cyclic && !bond.moves_only_hydrogens))
            .map(|(bond, coefficients)| (bond.clone(), TorsionProfile::new(&bond, &coefficients, positions)))
            .collect())
    }

    /// The mean loss of such a bond, in the first conformer of each validation molecule.
    fn validate(&self, mixture: &Mixture, config: &Config) -> Result<f32, DeviceError> {
        let environment = config.data.get_validation_environment().unwrap_or(Environment::Vacuum);
        let profiles = (mixture.references(config.run.validation_samples).into_par_iter())
            .map(|each| self.predict_profiles((&each.molecule, &each.conformers[0]), environment))
            .collect::<Result<Vec<_>, _>>()?
            .concat();
        Ok(profiles.iter().map(|(_, profile)| profile.compute_loss()).sum::<f32>() / profiles.len() as f32)
    }
}

/// The examples of `step`, smallest first.
fn draw_examples(
    mixture: &Mixture,
    network: &TorsionNetwork,
    config: &Config,
    step: u64,
) -> Vec<TorsionExample> {
    let draw = |slot: usize| {
        let mut rng = seeded_rng(&[STREAM, config.run.seed, step, slot as u64]);
        let (mut molecule, positions, environment) = mixture.draw_conformer(&mut rng);
        molecule.stereo = molecule.stereo.read_from(positions);
        TorsionExample::new(&molecule, positions, environment).expect("only usable molecules are listed")
    };
    let mut examples: Vec<_> = (0..config.run.batch).into_par_iter().map(draw).collect();
    examples.sort_by_key(|example| network.compute_cost(example));
    examples
}

/// The density of `config.torsions`, or `None` if `stop` interrupts its training. `log` gets each validation.
pub(crate) fn train_torsions(
    mixture: &Mixture,
    config: &Config,
    compute: &Compute,
    stop: &impl Stop,
    mut log: impl FnMut(Value) -> Result<(), Error>,
) -> Result<Option<TorsionDensity>, Error> {
    let (settings, mut config) = (&config.torsions, config.clone());
    (config.run.steps, config.run.batch) = (settings.steps, settings.batch);
    (config.optimiser.rate, config.optimiser.weight_decay) = (settings.rate, settings.weight_decay);
    let size = settings.get_network_size();
    let network = TorsionNetwork::new(&size).map_err(Error::setting)?;
    let mut weights = network.layout().initial_values(config.run.seed);
    let mut replica = Replica::new(network, &Moments::from_weights(weights.clone()), compute);
    let network = std::sync::Arc::clone(&replica.objective);
    tracing::info!("training the torsion density's {} parameters", network.layout().parameter_count());
    let mut examples = draw_examples(mixture, &network, &config, 0);
    for done in 1..=settings.steps {
        if stop() {
            return Ok(None);
        }
        let bond_count: usize = examples.iter().map(TorsionExample::count_observed_bonds).sum();
        let current = std::mem::take(&mut examples);
        let report = rayon::in_place_scope(|scope| {
            scope.spawn(|_| examples = draw_examples(mixture, &network, &config, done));
            let gradient =
                replica.gradient(&current.iter().collect::<Vec<_>>(), &(1.0 / bond_count.max(1) as f32));
            replica.update(gradient, &config, done - 1)
        });
        if done.is_multiple_of(settings.steps.div_ceil(VALIDATION_COUNT)) || done == settings.steps {
            let loss = try_values(report)?[0];
            weights = replica.download(|moments| &moments.average)?;
            if !weights.iter().flatten().all(|value| value.is_finite()) {
                return Err(Error::setting(format!(
                    "the torsion density diverged by step {done}: lower torsions.rate"
                )));
            }
            let validation_loss = Predictor::new(&network, &weights).validate(mixture, &config)?;
            tracing::info!(
                "torsion step {done}: loss {loss:.3}; validation loss of a rotatable bond {validation_loss:.4}"
            );
            log(json!({ "step": done, "loss": loss, "validation_loss": validation_loss }))?;
        }
    }
    let predictor = Predictor::new(&network, &weights);
    let contacts = [Environment::Bound, Environment::Vacuum]
        .into_iter()
        .map(|environment| fit_contacts(mixture, &predictor, &config, environment, stop))
        .collect::<Result<_, _>>()?;
    Ok((!stop()).then_some(TorsionDensity { network: size, weights, contacts }))
}
