//! The model and the molecules that both sides work on. All follow from the data and fixed seeds.

use crate::rows::{LIST_MOLECULES, Preset, Row, Set, Work};
use crate::{Options, benchmarks};
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use ssd_chemistry::{Ensemble, Molecule};
use ssd_datasets::Dataset;
use ssd_dynamics::gaussian_points;
use ssd_geometry::Point;
use ssd_kernels::{Compute, Precision};
use ssd_metrics::{is_scored, samples_wanted};
use ssd_models::{Batch, Example, Lesson, LossWeights, System};
use ssd_sampling::{Description, Environment, MODEL_FILE, Model, Sampler, SamplerConfig, seeded_rng};
use ssd_training::{Config, DataConfig, Mixture};
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use tempfile::TempDir;

pub const SEED: u64 = 0;

#[derive(Clone, Serialize, Deserialize)]
pub struct Inputs {
    data: PathBuf,
    /// For the files of this run.
    pub folder: PathBuf,
    #[serde(skip)]
    _keeps_folder: Option<Arc<TempDir>>,
}

/// Where the peer's compiled kernels stay between runs.
pub fn cache() -> anyhow::Result<PathBuf> {
    let program = std::env::current_exe()?;
    let folder = program.ancestors().nth(2).context("the program is not in a target folder")?.join("bench");
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// `count` of `indices`, evenly spaced.
fn spread(indices: &[usize], count: usize) -> anyhow::Result<impl Iterator<Item = usize> + use<>> {
    let found = indices.len();
    ensure!(found >= count, "only {found} molecules are usable, and {count} are needed");
    Ok((0..count).map(|place| indices[(2 * place + 1) * found / (2 * count)]).collect::<Vec<_>>().into_iter())
}

/// The default settings, at the constant rate that the peer's optimiser has.
pub fn training_config() -> Config {
    let mut config = Config::default();
    (config.optimiser.warmup, config.run.steps) = (1, u64::from(u32::MAX));
    config
}

/// Where expected results are computed.
pub fn exact() -> Compute {
    Compute::cpu(Precision::F32)
}

/// The `examples` of so many `steps` of training, in one batch.
pub fn packed(system: &System, examples: &[Example], steps: usize) -> Batch {
    let lesson =
        Lesson::new(examples, LossWeights { coordinates: steps as f32, ..LossWeights::default() }, false);
    system.batch(&examples.iter().collect::<Vec<_>>(), &lesson, &exact())
}

/// An untrained model of `preset` for the data of `calibration`, with noise on its weights so that none is zero.
fn model_of(preset: Preset, calibration: Description) -> anyhow::Result<Model> {
    let Config { network, process, diffusion, sampler, .. } = preset.config();
    // GeoDiff would otherwise skip its global branch on most steps.
    let sampler = SamplerConfig { global_below: 1e30, ..sampler };
    let mut model =
        Model::untrained(Description { network, process, diffusion, sampler, ..calibration }, SEED)?;
    let mut rng = seeded_rng(&[SEED]);
    for (slot, values) in model.description.layout()?.slots().iter().zip(&mut model.weights) {
        let sigma = 0.2 * slot.scale / (slot.shape[0].max(16) as f32).sqrt();
        let noise = gaussian_points(&mut rng, values.len().div_ceil(3), sigma);
        values.iter_mut().zip(noise.as_flattened()).for_each(|(value, noise)| *value += noise);
    }
    Ok(model)
}

impl Inputs {
    pub fn prepare(options: &Options, rows: &[Row]) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir_in(cache()?)?;
        let inputs = Self {
            data: options.data.clone().unwrap_or_else(|| benchmarks().join("../../shared/data")),
            folder: folder.path().into(),
            _keeps_folder: Some(Arc::new(folder)),
        };

        for set in Set::ALL {
            let any = |wanted: fn(Work) -> bool| rows.iter().any(|row| row.set == set && wanted(row.work));
            if any(|work| matches!(work, Work::Sample { .. } | Work::Train { .. } | Work::List)) {
                ssd_datasets::prepare(&[inputs.archive(set, "train")?], inputs.pack(set))?;
            }
            if any(|work| matches!(work, Work::Rmsd | Work::Read { .. })) {
                let mut archive =
                    flate2::read::MultiGzDecoder::new(File::open(inputs.archive(set, "test")?)?);
                std::io::copy(&mut archive, &mut File::create(inputs.test_archive(set))?)?;
            }
        }
        for &row in rows {
            if inputs.model(row).exists() {
                continue;
            }
            let mut model = match row.preset {
                Some(preset) => model_of(preset, inputs.mixture(row)?.calibrate()?)?,
                None => Model::load(
                    options.model.clone().unwrap_or_else(|| benchmarks().join("flagship.safetensors")),
                )?,
            };
            model.description.sampler.steps = SamplerConfig::default().steps;
            std::fs::create_dir(inputs.model_folder(row))?;
            model.save(inputs.model(row))?;
        }
        Ok(inputs)
    }

    /// For the row's model, and the results that its peer must reproduce. A preset has a model for each set.
    pub fn model_folder(&self, row: Row) -> PathBuf {
        let set = row.preset.map(|_| format!(" on {}", row.set.name())).unwrap_or_default();
        self.folder.join(format!("{}{set}", row.model()))
    }

    /// The row's model. It has the flagship's default number of steps, whatever its own.
    pub fn model(&self, row: Row) -> PathBuf {
        self.model_folder(row).join(MODEL_FILE)
    }

    fn archive(&self, set: Set, split: &str) -> anyhow::Result<PathBuf> {
        let path = self.data.join(format!("geom/{}-{split}.tar.gz", set.name()));
        ensure!(
            path.is_file(),
            "{} is missing: name a folder of GEOM archives with `--data`",
            path.display()
        );
        Ok(path)
    }

    fn pack(&self, set: Set) -> PathBuf {
        self.folder.join(format!("{}.ssdpack", set.name()))
    }

    /// It is not compressed, so that reading it times the pickles and not zlib.
    pub fn test_archive(&self, set: Set) -> PathBuf {
        self.folder.join(format!("{}.tar", set.name()))
    }

    pub fn mixture(&self, row: Row) -> anyhow::Result<Mixture> {
        let data = DataConfig { train: vec![self.pack(row.set)], ..DataConfig::default() };
        Ok(Mixture::open(&Config { data, ..row.preset.map(Preset::config).unwrap_or_default() })?)
    }

    /// Writes the SMILES of molecules of typical sizes, spread evenly over the set. Returns the file.
    pub fn smiles_list(&self, set: Set) -> anyhow::Result<PathBuf> {
        let data = Dataset::open(self.pack(set))?;
        let typical = (0..data.len()).filter(|&index| set.typical_sizes().contains(&data.atom_count(index)));
        let line = |index| Ok(data.molecule(index).to_smiles()? + "\n");
        let lines = spread(&typical.collect::<Vec<_>>(), LIST_MOLECULES)?.map(line);
        let path = self.folder.join(format!("{}.smi", set.name()));
        std::fs::write(&path, lines.collect::<anyhow::Result<String>>()?)?;
        Ok(path)
    }

    /// `count` distinct molecules that the `model` takes, spread evenly over the set.
    ///
    /// For a model of whole molecules, they stand in for those that it invents, and have the same sizes.
    pub fn molecules(&self, set: Set, count: usize, model: &Model) -> anyhow::Result<Vec<Molecule>> {
        let (data, mut model) = (Dataset::open(self.pack(set))?, model.clone());
        model.description.sampler.steps = 1;
        let sampler = Sampler::new(&model, &exact())?;
        if model.description.makes_molecules() {
            let sizes = sampler.invent(0..count, None, SEED, |structure, _| structure.positions.len())?;
            let of_size = |size| (0..data.len()).find(|&index| data.atom_count(index) == size);
            let found = sizes.into_iter().map(|size| Some(data.molecule(of_size(size)?)));
            return found.collect::<Option<_>>().context("the model invents a size that its data lacks");
        }
        let usable: Vec<_> =
            (0..data.len()).filter(|&i| sampler.supports(&data.molecule(i)).is_ok()).collect();
        Ok(spread(&usable, count)?.map(|index| data.molecule(index)).collect())
    }

    /// The molecules of the test archive that are scored.
    pub fn references(&self, set: Set) -> anyhow::Result<Vec<Ensemble>> {
        let data = Dataset::open(self.test_archive(set))?;
        Ok((0..data.len()).map(|index| data.ensemble(index)).filter(is_scored).collect())
    }
}

/// An example of each molecule, at times spread evenly. Its conformer is a random cloud.
pub fn clouds(system: &System, molecules: &[Molecule]) -> anyhow::Result<Vec<Example>> {
    let mut rng = seeded_rng(&[SEED]);
    let draw = |(index, molecule): (usize, &Molecule)| {
        let (cloud, quantile) = (
            gaussian_points(&mut rng, molecule.atoms.len(), 1.5),
            (index as f32 + 0.5) / molecules.len() as f32,
        );
        Ok(system.draw(
            &mut rng,
            quantile,
            Default::default(),
            (molecule.clone(), &cloud),
            Environment::Vacuum,
        )?)
    };
    molecules.iter().enumerate().map(draw).collect()
}

/// Stand-ins for a generator's samples: the references with noise, about as far from them as ETKDG's are.
pub fn samples(set: Set, references: &[Ensemble]) -> Vec<Vec<Vec<Point>>> {
    let sigma = if set == Set::Qm9 { 0.17 } else { 0.33 };
    let mut rng = seeded_rng(&[SEED]);
    let mut disturb = |conformer: &Vec<Point>| {
        let noise = gaussian_points(&mut rng, conformer.len(), sigma);
        conformer
            .iter()
            .zip(noise)
            .map(|(point, noise)| [0, 1, 2].map(|axis| point[axis] + noise[axis]))
            .collect()
    };
    let of = |each: &Ensemble| {
        each.conformers.iter().cycle().take(samples_wanted(each)).map(&mut disturb).collect()
    };
    references.iter().map(of).collect()
}
