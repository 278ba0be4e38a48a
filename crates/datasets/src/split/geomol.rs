//! GeoMol's split: indices into the sorted names of a GEOM folder's pickles.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{PARTS, Splitter};
use crate::files::{has_extension, pickle_job, read_file};
use crate::formats::split_indices;
use crate::{Error, Result, pipeline};

pub(super) fn split(splitter: &mut Splitter, indices: &Path) -> Result<()> {
    let parts = read_file(indices).and_then(|bytes| split_indices(&bytes));
    let parts = parts.map_err(|fault| Error::unusable(indices, fault))?;
    let mut all = parts.concat();
    all.sort_unstable();
    if !all.iter().copied().eq(0..all.len()) {
        return splitter.refuse(format!("{} does not hold each index once", indices.display()));
    }
    if !splitter.input.is_dir() {
        return splitter
            .refuse("it is not a folder; unpack GEOM and give rdkit_folder/qm9 or rdkit_folder/drugs");
    }
    let files = sorted_pickles(splitter.input).map_err(|cause| Error::reading(splitter.input, cause))?;
    // With any other list of files, the same indices would silently give another split.
    if files.len() != all.len() {
        return splitter.refuse(format!(
            "it has {} pickles, and {} was made for {}; give the whole of rdkit_folder/qm9 or rdkit_folder/drugs, \
             with the split file of the same set",
            files.len(),
            indices.display(),
            all.len()
        ));
    }
    PARTS.into_iter().zip(parts).try_for_each(|(split, part)| {
        let jobs = part.into_iter().map(|index| Ok(pickle_job(&files[index])));
        splitter.write(split, |writer| pipeline::run(jobs, writer))
    })
}

fn sorted_pickles(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|path| has_extension(path, "pickle"));
    files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(files)
}
