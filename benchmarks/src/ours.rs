//! ssd's side of each row, through the calls that the `ssd` program makes.

use crate::inputs::{self, Inputs, SEED};
use crate::process::{self, Measurement, fastest, now, peak_bytes};
use crate::rows::{LIST_CONFORMERS, LIST_MOLECULES, Row, Set, Work};
use crate::{Options, flops};
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use ssd_datasets::Dataset;
use ssd_kernels::Compute;
use ssd_metrics::{Protocol, evaluate};
use ssd_models::Identity;
use ssd_sampling::{Model, Request, Sampler};
use ssd_training::Trainer;
use std::ffi::OsStr;
use std::hint::black_box;
use std::process::Command;

/// Conformers in the first batch, which ends start-up.
const FIRST_BATCH: usize = 16;
/// A GPU compiles, records and then replays each shape.
const GPU_WARM_UPS: usize = 3;

#[derive(Serialize, Deserialize)]
pub struct Job {
    options: Options,
    inputs: Inputs,
    row: Row,
}

/// Measures `row` in a new process.
pub fn measure(options: &Options, inputs: &Inputs, row: Row) -> anyhow::Result<Measurement> {
    let job = serde_json::to_string(&Job { options: options.clone(), inputs: inputs.clone(), row })?;
    process::measure(Command::new(std::env::current_exe()?).args(["--job", &job]))
}

/// What that process does.
pub fn work(job: &Job) -> anyhow::Result<Measurement> {
    job.options.start_threads()?;
    let (batch, calls) = job.row.batches().unwrap_or_default();
    match job.row.work {
        Work::Sample { molecules, conformers } => job.sample(molecules, conformers, calls),
        Work::Train { .. } => job.train(batch, calls),
        Work::Generate => job.generate(job.row.set.smiles().as_ref(), 1, 1),
        Work::List => {
            job.generate(job.inputs.smiles_list(job.row.set)?.as_ref(), LIST_MOLECULES, LIST_CONFORMERS)
        }
        Work::Rmsd => job.rmsd(job.row.set),
        Work::Read { clean } => job.read(clean),
    }
}

impl Job {
    fn fastest(&self, pass: impl FnMut() -> anyhow::Result<()>) -> anyhow::Result<f64> {
        fastest(self.options.seconds.into(), pass)
    }

    /// Times a pass of the network, which is taken to be ready.
    fn on_device(
        &self,
        compute: &Compute,
        mut pass: impl FnMut() -> anyhow::Result<()>,
    ) -> anyhow::Result<Measurement> {
        let ready_at = Some(now());
        (0..if compute.is_cpu() { 0 } else { GPU_WARM_UPS }).try_for_each(|_| pass())?;
        Ok(Measurement {
            ready_at,
            seconds: self.fastest(pass)?,
            peak_bytes: peak_bytes(),
            device_bytes: compute.device.memory_pool_usage().map(|usage| usage.bytes_reserved),
            variant: compute.to_string(),
            ..Measurement::default()
        })
    }

    fn sample(&self, batch: usize, conformers: usize, calls: usize) -> anyhow::Result<Measurement> {
        let (compute, model) = (self.options.compute()?, Model::load(self.inputs.model(self.row))?);
        let sampler = Sampler::new(&model, &compute)?;
        let molecules = self.inputs.molecules(self.row.set, batch * calls, &model)?;
        let requests = |count| molecules.iter().map(move |molecule| Request::new(molecule, count));
        let call = |requests: &[Request]| -> anyhow::Result<()> {
            let samples = match model.description.makes_molecules() {
                true => {
                    sampler.invent(0..requests.len(), None, SEED, |structure, _| vec![structure.positions])?
                }
                false => sampler.sample(requests, SEED).into_iter().collect::<Result<_, _>>()?,
            };
            ensure!(
                samples.iter().flatten().flatten().flatten().all(|x| x.is_finite()),
                "a sample is not finite"
            );
            Ok(())
        };
        call(&requests(1).take(batch.min(FIRST_BATCH)).collect::<Vec<_>>())?;
        let requests: Vec<_> = requests(conformers).collect();
        let timed = self.on_device(&compute, || requests.chunks(batch).try_for_each(call))?;
        let examples = inputs::clouds(sampler.system(), &molecules)?;
        let flops =
            Some(flops::of_network(&model, &examples, model.description.sampler.steps)? * conformers as f64);
        Ok(Measurement { items: molecules.len() * conformers, flops, ..timed })
    }

    fn train(&self, batch: usize, steps: usize) -> anyhow::Result<Measurement> {
        let (compute, model) = (self.options.compute()?, Model::load(self.inputs.model(self.row))?);
        let (mixture, system) = (self.inputs.mixture(self.row)?, model.description.build(&compute.device)?);
        let mut trainer = Trainer::new(model.clone(), inputs::training_config(), compute.clone())?;
        let draw = |step: usize, count| mixture.batch(&system, [SEED, step as u64], count);
        trainer.step(&draw(0, FIRST_BATCH)).and_then(|()| trainer.progress())?;
        let timed = self.on_device(&compute, || {
            (0..steps).try_for_each(|step| trainer.step(&draw(step, batch)))?;
            ensure!(trainer.progress()?.loss.is_finite(), "the loss is not finite");
            Ok(compute.device.sync()?)
        })?;
        let examples: Vec<_> = (0..steps).flat_map(|step| draw(step, batch)).collect();
        let conditioned =
            examples.chunks(batch).skip(1).step_by(2).filter(|_| system.identity == Identity::Flowed);
        let guesses =
            conditioned.map(|step| flops::of_network(&model, step, 1)).sum::<anyhow::Result<f64>>()?;
        // Each product has two more for its gradients, but for those of a flow's first guess.
        let flops = Some(3.0 * flops::of_network(&model, &examples, 1)? + guesses);
        Ok(Measurement { items: steps * batch, flops, ..timed })
    }

    fn generate(&self, input: &OsStr, molecules: usize, conformers: usize) -> anyhow::Result<Measurement> {
        let Options { device, precision, .. } = &self.options;
        let mut ssd = Command::new(std::env::current_exe()?.with_file_name("ssd"));
        ssd.arg("generate").arg(input).args([
            "-n",
            &conformers.to_string(),
            "--device",
            device,
            "--precision",
            precision,
        ]);
        ssd.args(["--threads", &rayon::current_num_threads().to_string()]);
        // A list is made as a user would. The first conformer takes as many steps as its peer's.
        let model = if self.row.work == Work::List {
            self.options.model.clone()
        } else {
            Some(self.inputs.model(self.row))
        };
        ssd.args(model.iter().flat_map(|model| [OsStr::new("--model"), model.as_os_str()]));
        let mut run = || {
            let output = ssd.output().context("cannot run `ssd`, which `cargo xtask bench` builds")?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim_end());
            Ok(())
        };
        // The first run fills a GPU's cache of kernels.
        run()?;
        Ok(Measurement {
            seconds: self.fastest(run)?,
            items: molecules * conformers,
            ..Measurement::default()
        })
    }

    /// The result is the four means, then the threshold.
    fn rmsd(&self, set: Set) -> anyhow::Result<Measurement> {
        let references = self.inputs.references(set)?;
        let (samples, protocol) = (inputs::samples(set, &references), Protocol::Geomol);
        let (threshold, mut result) = (protocol.default_threshold(&references), Vec::new());
        let seconds = self.fastest(|| {
            let scores = evaluate(&references, &samples, protocol, threshold);
            result =
                vec![scores.cov_r.mean, scores.mat_r.mean, scores.cov_p.mean, scores.mat_p.mean, threshold];
            Ok(())
        })?;
        let items =
            references.iter().zip(&samples).map(|(each, own)| each.conformers.len() * own.len()).sum();
        Ok(Measurement { seconds, items, result, ..Measurement::default() })
    }

    /// The result, for a peer that cleans too, is the molecules and conformers that are left to score.
    fn read(&self, clean: bool) -> anyhow::Result<Measurement> {
        let open = || Dataset::open(self.inputs.test_archive(self.row.set));
        let seconds = self.fastest(|| Ok(black_box(open()).map(drop)?))?;
        let references = self.inputs.references(self.row.set)?;
        let items = references.iter().map(|each| each.conformers.len()).sum();
        let result = if clean { vec![references.len() as f64, items as f64] } else { Vec::new() };
        Ok(Measurement { seconds, items, result, ..Measurement::default() })
    }
}
