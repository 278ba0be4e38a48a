//! Writes a pack front to back, holding only its catalogue in memory.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytemuck::{bytes_of, cast_slice};
use ssd_chemistry::Ensemble;

use super::graph::{self, Graph};
use super::{Entry, Header, MAGIC, Pack, Record, Trailer, VERSION};
use crate::{Error, ReadReport, Result};

pub(crate) struct PackWriter<W> {
    output: W,
    /// Names the output in errors.
    path: PathBuf,
    written: u64,
    graphs: Vec<u16>,
    entries: Vec<Entry>,
    /// The writer counts what is stored. Readers add what they drop.
    pub report: ReadReport,
}

impl<W: Write> PackWriter<W> {
    pub fn new(output: W, path: &Path) -> Result<Self> {
        let mut writer = Self {
            output,
            path: path.to_owned(),
            written: 0,
            graphs: Vec::new(),
            entries: Vec::new(),
            report: ReadReport::default(),
        };
        writer.write(bytes_of(&Header { magic: MAGIC, version: VERSION }))?;
        Ok(writer)
    }

    /// How many molecules it holds.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn push(&mut self, record: &Record) -> Result<()> {
        let Ensemble { name, molecule, conformers } = &record.ensemble;
        let invalid = |reason| Error::InvalidEnsemble { name: name.clone(), reason };
        if conformers.is_empty() || conformers.iter().any(|positions| positions.len() != molecule.atoms.len())
        {
            return Err(invalid("it needs at least one conformer, each with a position for every atom"));
        }
        if !conformers.iter().all(|positions| positions.as_flattened().iter().all(|x| x.is_finite())) {
            return Err(invalid("a coordinate is not finite"));
        }
        let start = self.graphs.len();
        let counts = graph::encode(name, molecule, &mut self.graphs)
            .ok_or_else(|| invalid("it has more than 65,535 atoms or bonds"))?;
        if !Graph::at(&self.graphs[start..], counts).is_some_and(|graph| graph.is_sound()) {
            return Err(invalid(
                "it needs 1 to 2,000 atoms of known elements, and bonds and stereo marks that name only those",
            ));
        }

        let geometry = self.written;
        let mut checksum = crc32fast::Hasher::new();
        let rows = conformers.iter().map(|positions| positions.as_flattened());
        for numbers in [&record.weights[..]].into_iter().chain(rows) {
            checksum.update(cast_slice(numbers));
            self.write(cast_slice(numbers))?;
        }
        let count = |count: usize| u32::try_from(count).map_err(|_| invalid("it has too many conformers"));
        self.entries.push(Entry {
            geometry,
            graph: (start * size_of::<u16>()) as u64,
            geometry_checksum: checksum.finalize(),
            intact: count(record.intact)?,
            stored: count(conformers.len())?,
            listed: count(record.listed)?,
            counts,
        });
        self.report.molecules += u64::from(record.intact > 0);
        self.report.conformers += record.intact as u64;
        Ok(())
    }

    /// Takes over a molecule of another pack, once its checksum is right.
    pub fn copy(&mut self, pack: &Pack, entry: &Entry) -> Result<()> {
        pack.verify(entry)?;
        self.push(&pack.record(entry))
    }

    /// Sorts the latest molecules, one for each key. Only their entries move.
    pub fn sort_latest<K: Ord>(&mut self, keys: Vec<K>) {
        let start = self.entries.len() - keys.len();
        let mut keyed: Vec<_> = keys.into_iter().zip(self.entries.drain(start..)).collect();
        keyed.sort_by(|a, b| a.0.cmp(&b.0));
        self.entries.extend(keyed.into_iter().map(|(_, entry)| entry));
    }

    pub fn finish(mut self) -> Result<(W, ReadReport)> {
        let graph_bytes: &[u8] = cast_slice(&self.graphs);
        let entry_bytes: &[u8] = cast_slice(&self.entries);
        let report = serde_json::to_vec(&self.report).expect("a report is plain data");
        let graphs_end = self.written + graph_bytes.len() as u64;
        let entries = graphs_end.next_multiple_of(align_of::<u64>() as u64);
        let padding = vec![0; (entries - graphs_end) as usize];
        let trailer = Trailer {
            graphs: self.written,
            entries,
            report: entries + entry_bytes.len() as u64,
            magic: MAGIC,
        };

        let catalogue = [graph_bytes, &padding, entry_bytes, &report, bytes_of(&trailer)];
        let mut checksum = crc32fast::Hasher::new();
        catalogue.iter().for_each(|part| checksum.update(part));
        catalogue
            .into_iter()
            .chain([bytes_of(&checksum.finalize())])
            .try_for_each(|part| self.output.write_all(part))
            .and_then(|()| self.output.flush())
            .map_err(|cause| Error::writing(&self.path, cause))?;
        Ok((self.output, self.report))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.written += bytes.len() as u64;
        self.output.write_all(bytes).map_err(|cause| Error::writing(&self.path, cause))
    }
}

/// A growing byte buffer that is aligned as well as a mapped file needs to be.
#[derive(Default)]
pub(crate) struct AlignedBytes {
    words: Vec<u64>,
    len: usize,
}

impl Write for AlignedBytes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let end = self.len + bytes.len();
        self.words.resize(end.div_ceil(size_of::<u64>()), 0);
        bytemuck::cast_slice_mut(&mut self.words)[self.len..end].copy_from_slice(bytes);
        self.len = end;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl AsRef<[u8]> for AlignedBytes {
    fn as_ref(&self) -> &[u8] {
        &cast_slice(&self.words)[..self.len]
    }
}
