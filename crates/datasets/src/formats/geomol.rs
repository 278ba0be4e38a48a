//! GeoMol's test set: a pickle from SMILES to RDKit molecules, and a table that corrects and counts them.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::pickle::{Pickle, Value};
use super::pickled::{self, Allowance, entry};
use super::{Fault, text};
use crate::clean::Listing;
use crate::files::{has_extension, read_file};
use crate::pack::{PackWriter, Record};
use crate::pipeline::{self, Job};
use crate::{Error, source};

const MOLECULES_NAME: &str = "test_mols.pkl";
const TABLE_NAME: &str = "test_smiles.csv";
/// The table that GeoMol's scorer reads. GeoMol's own `test_smiles.csv` has no corrected SMILES.
const CORRECTED_TABLE_NAME: &str = "test_smiles_corrected.csv";
const HEADER_SEARCH_ROWS: usize = 20;
const MAX_ROWS: usize = 1_000_000;
/// Twice a row's count is sampled. The published tables' largest is 2,497.
pub(crate) const MAX_LISTED: usize = 100_000;

/// One row of GeoMol's `test_smiles.csv`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestRow {
    /// The key of the molecule in `test_mols.pkl`.
    pub smiles: String,
    /// The number of references before cleaning.
    pub conformers: usize,
    /// The molecule that the references are.
    pub corrected_smiles: String,
}

/// Reads GeoMol's `test_smiles.csv`. An inner fault concerns one row.
///
/// Its `smiles` are only keys, and need not be valid, so it cannot be read as a table of molecules.
pub fn test_table(bytes: &[u8]) -> Result<Vec<Result<TestRow, Fault>>, Fault> {
    let text = text(bytes);
    b",\t;|".iter().find_map(|&separator| rows(&text, separator)).ok_or(Fault::Malformed(
        "a table has no coordinates, and this is not GeoMol's, with the columns `smiles` and `n_conformers`",
    ))?
}

/// `None` if this separator shows no header.
fn rows(text: &str, separator: u8) -> Option<Result<Vec<Result<TestRow, Fault>>, Fault>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    // Reading valid text from memory cannot fail.
    let mut records = builder.from_reader(text.as_bytes()).into_records().flatten();
    let (header, key, count, corrected) = records.by_ref().take(HEADER_SEARCH_ROWS).find_map(|header| {
        let letters = |cell: &str| cell.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
        let column = |name| header.iter().position(|cell| letters(cell) == name);
        Some((header.clone(), column("smiles")?, column("nconformers")?, column("correctedsmiles")))
    })?;
    let filled = records.filter(|record| *record != header && record.iter().any(|cell| !cell.is_empty()));
    let rows = filled.take(MAX_ROWS + 1).map(|record| {
        let cell = |column| record.get(column).unwrap_or_default();
        // A data frame with a gap in the column writes 29 as 29.0.
        let is_count = |count: &f64| count.fract() == 0.0 && (1.0..=MAX_LISTED as f64).contains(count);
        let conformers = cell(count).parse().ok().filter(is_count).ok_or_else(|| {
            let (line, cell) = (record.position().map_or(0, csv::Position::line), cell(count));
            Fault::Syntax(format!(
                "line {line}: {cell:?} is not a count of conformers from 1 to {MAX_LISTED}"
            ))
        })? as usize;
        let corrected = corrected.map(cell).filter(|cell| !cell.is_empty()).unwrap_or(cell(key));
        Ok(TestRow { smiles: cell(key).into(), conformers, corrected_smiles: corrected.into() })
    });
    let rows: Vec<_> = rows.collect();
    Some(if rows.len() > MAX_ROWS { Err(Fault::TooLarge(MAX_ROWS, "rows")) } else { Ok(rows) })
}

/// The pickle and the table, if `path` is one of the pair.
pub(crate) fn test_set_at(path: &Path) -> Option<(PathBuf, PathBuf)> {
    let molecules = path.with_file_name(MOLECULES_NAME);
    if has_extension(path, "csv") || has_extension(path, "tsv") {
        Some((molecules, path.to_owned()))
    } else {
        let tables = [CORRECTED_TABLE_NAME, TABLE_NAME].map(|name| path.with_file_name(name));
        let table = tables.into_iter().find(|table| table.exists())?;
        (molecules == path).then_some((molecules, table))
    }
}

/// The pickle and the table, if both are directly in `directory`.
pub(crate) fn find_test_set_in(directory: &Path) -> Option<(PathBuf, PathBuf)> {
    test_set_at(&directory.join(MOLECULES_NAME)).filter(|(molecules, _)| molecules.exists())
}

/// The rows of `table`. One that it does not correct is corrected as in `test_smiles_corrected.csv`, if that exists.
fn read_corrected_rows(table: &Path) -> crate::Result<Vec<Result<TestRow, Fault>>> {
    let read_rows = |path: &Path| {
        read_file(path).and_then(|bytes| test_table(&bytes)).map_err(|fault| Error::unusable(path, fault))
    };
    let (mut rows, corrected_table) = (read_rows(table)?, table.with_file_name(CORRECTED_TABLE_NAME));
    if corrected_table != table && corrected_table.exists() {
        let corrected_rows = read_rows(&corrected_table)?.into_iter().flatten();
        let corrections: HashMap<_, _> =
            corrected_rows.map(|row| (row.smiles, row.corrected_smiles)).collect();
        for row in rows.iter_mut().flatten().filter(|row| row.corrected_smiles == row.smiles) {
            row.corrected_smiles = corrections.get(&row.smiles).unwrap_or(&row.smiles).clone();
        }
    }
    Ok(rows)
}

/// The table's molecules, in its order and under their corrected SMILES.
pub(crate) fn read_test_set(
    molecules: &Path,
    table: &Path,
    pack: &mut PackWriter<impl Write>,
) -> crate::Result<()> {
    let rows = read_corrected_rows(table)?;
    let bytes = source::map(molecules)?;
    let listings = pickled::listings(&bytes).map_err(|fault| Error::unusable(molecules, fault))?;
    let mut entries: HashMap<_, _> =
        listings.into_iter().map(|listing| (listing.smiles, listing.entries)).collect();
    let jobs = (1..).zip(rows).map(|(number, row)| {
        let found = row.and_then(|row| {
            let missing = Fault::Malformed("it is listed twice, or test_mols.pkl lacks it");
            let entries = entries.remove(&row.smiles).ok_or(missing)?;
            Ok((Listing { smiles: row.corrected_smiles, entries, unique: None }, row.conformers))
        });
        let size = found.as_ref().map_or(0, |(listing, _)| listing.size());
        Ok(Job::new((table.display().to_string(), Some(number)), size, |place, report| {
            let (listing, listed) = found?;
            match listing.clean(place, report) {
                // The published table for QM9 has two of these.
                Err(Fault::Smiles(_)) => {
                    report.invalid_smiles += 1;
                    Ok(None)
                }
                cleaned => Ok(cleaned?.map(|record| Record { listed, ..record })),
            }
        }))
    });
    pack.report.listed_by_table = true;
    pipeline::run(jobs, pack)
}

pub(super) fn listings<'a>(
    pickle: &Pickle<'a>,
    allowance: &mut Allowance,
) -> Result<Vec<Listing<'a>>, Fault> {
    const OTHER_LAYOUT: Fault =
        Fault::Malformed("it is a pickle, but not one of GEOM, ConfGF, GeoDiff or GeoMol");
    let pairs = pickle.pairs(pickle.root).ok_or(OTHER_LAYOUT)?;
    let listing = |&[key, molecules]: &[Value<'a>; 2]| {
        let Value::Text(smiles) = key else { return Err(OTHER_LAYOUT) };
        let molecules = pickle.list(molecules).unwrap_or_default();
        allowance.listing(smiles, molecules.iter().map(|&molecule| entry(Some(molecule))))
    };
    pairs.iter().map(listing).collect()
}
