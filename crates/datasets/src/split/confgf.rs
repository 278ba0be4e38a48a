//! ConfGF's split, which GeoDiff and SubGDiff also train on.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::Splitter;
use super::shuffle::PythonRandom;
use crate::clean::Listing;
use crate::files::read_file;
use crate::formats::{self, Fault, pickled};
use crate::pipeline::{self, Job};
use crate::{Error, Result, Split, source};

const SEED: u64 = 2021;
const TRAINING_SHARE: f64 = 0.8;
const TRAINING_CONFORMERS: usize = 5;

pub(super) fn split(splitter: &mut Splitter, molecules: usize, test_molecules: usize) -> Result<()> {
    let folder =
        std::path::absolute(splitter.input).map_err(|cause| Error::reading(splitter.input, cause))?;
    let (summary, test_conformers) = match folder.file_name().filter(|_| folder.is_dir()) {
        Some(name) if name == "qm9" => ("summary_qm9.json", 50..=500),
        Some(name) if name == "drugs" => ("summary_drugs.json", 50..=100),
        _ => return splitter.refuse("unpack GEOM and give rdkit_folder/qm9 or rdkit_folder/drugs"),
    };
    let summary = folder.with_file_name(summary);
    let rows = formats::summary(&source::map(&summary)?).map_err(|fault| Error::unusable(&summary, fault))?;
    let draw = |splitter: &Splitter, sizes: RangeInclusive<usize>, taken: &HashSet<String>, count: usize| {
        let fit = rows.iter().filter(|row| row.uniqueconfs.is_some_and(|size| sizes.contains(&size)));
        let free = fit.filter(|row| !taken.contains(&row.smiles));
        let mut files: Vec<_> =
            free.filter_map(|row| Some(folder.with_file_name(row.pickle_path.as_ref()?))).collect();
        if files.len() < count {
            let found = files.len();
            return splitter.refuse(format!("only {found} molecules qualify, and {count} are to be drawn"));
        }
        let mut random = PythonRandom::seed(SEED);
        random.shuffle(&mut files);
        files.truncate(count);
        Ok((files, random))
    };

    let (files, mut random) = draw(splitter, TRAINING_CONFORMERS..=usize::MAX, &HashSet::new(), molecules)?;
    let mut order: Vec<&PathBuf> = files.iter().collect();
    random.shuffle(&mut order);
    // In ConfGF's own arithmetic, since the rounding decides where a part ends.
    let [val, unused] = [TRAINING_SHARE, TRAINING_SHARE + (1.0 - TRAINING_SHARE) / 2.0]
        .map(|share| (molecules as f64 * share) as usize);
    let taken = Mutex::new(HashSet::new());
    let choose = |listing: &mut Listing| {
        taken.lock().expect("no holder panics").insert(listing.smiles.clone());
        if listing.unique != Some(TRAINING_CONFORMERS) {
            let weight = |weight: Option<f32>| weight.filter(|weight| !weight.is_nan()).unwrap_or(-1.0);
            listing.entries.sort_by(|a, b| weight(b.weight).total_cmp(&weight(a.weight)));
        }
        listing.entries.truncate(TRAINING_CONFORMERS);
    };
    for (split, files) in [(Split::Train, &order[..val]), (Split::Val, &order[val..unused])] {
        splitter
            .write(split, |writer| pipeline::run(files.iter().map(|file| Ok(job(file, &choose))), writer))?;
    }

    let taken = taken.into_inner().expect("no holder panics");
    let (files, _) = draw(splitter, test_conformers, &taken, test_molecules)?;
    let choose = |listing: &mut Listing| listing.entries.truncate(listing.unique.unwrap_or_default());
    splitter
        .write(Split::Test, |writer| pipeline::run(files.iter().map(|file| Ok(job(file, &choose))), writer))
}

/// Cleans the conformers that `choose` leaves, which it picks before reacted ones are known, as ConfGF does.
fn job<'a>(path: &Path, choose: &'a (impl Fn(&mut Listing) + Sync)) -> Job<'a> {
    let content = read_file(path);
    Job::new(
        (path.display().to_string(), None),
        content.as_ref().map_or(0, Vec::len),
        move |place, report| {
            let bytes = content?;
            let mut listing = pickled::molecule(&bytes)?;
            if !listing.unique.is_some_and(|unique| (1..=listing.entries.len()).contains(&unique)) {
                return Err(Fault::Malformed(
                    "it has fewer conformers than it declares, so ConfGF leaves it out",
                ));
            }
            choose(&mut listing);
            listing.clean(place, report)
        },
    )
}
