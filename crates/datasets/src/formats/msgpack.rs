//! GEOM's crude msgpack files: a stream of maps from SMILES to conformers, which have no bonds.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{Fault, MAX_MOLECULE_BYTES};
use crate::Error;
use crate::clean::{Cloud, Clouds};
use crate::pipeline::Job;

/// A record is four deep.
const MAX_DEPTH: usize = 16;

#[derive(Deserialize)]
struct Record {
    conformers: Vec<Conformer>,
}

#[derive(Deserialize)]
struct Conformer {
    /// The atomic number, then the position.
    xyz: Vec<[f32; 4]>,
    boltzmannweight: f32,
}

/// Whether a file starts with a map whose first key is text.
pub(crate) fn starts(head: &[u8]) -> bool {
    matches!(head, [0x81..=0x8f, key, ..] | [0xde, _, _, key, ..] | [0xdf, 0, _, _, _, key, ..]
        if matches!(key, 0xa1..=0xbf | 0xd9 | 0xda))
}

/// One job for each molecule. A fault in the stream's structure ends it, since nothing marks the next record.
pub(crate) fn jobs(input: impl Read, path: PathBuf) -> impl Iterator<Item = crate::Result<Job<'static>>> {
    let mut stream = Stream { input: BufReader::with_capacity(1 << 16, input), left_in_map: 0 };
    (1..).map_while(move |number| {
        let entry = stream.next_entry().map_err(|fault| Error::unusable(&path, fault)).transpose()?;
        Some(entry.map(|(key, value)| {
            Job::new((path.display().to_string(), Some(number)), value.len(), move |place, report| {
                clouds(&key, &value)?.clean(place, report)
            })
        }))
    })
}

/// A key and its value, not yet decoded.
type Entry = (Vec<u8>, Vec<u8>);

struct Stream<R> {
    input: BufReader<R>,
    left_in_map: u32,
}

impl<R: Read> Stream<R> {
    fn next_entry(&mut self) -> Result<Option<Entry>, Fault> {
        while self.left_in_map == 0 {
            if self.input.fill_buf()?.is_empty() {
                return Ok(None);
            }
            self.left_in_map =
                rmp::decode::read_map_len(&mut self.input).map_err(|error| fault(error.into()))?;
        }
        self.left_in_map -= 1;
        let key = self.next_value()?;
        if let [0x90..=0x9f | 0xdc | 0xdd, ..] = self.input.fill_buf()? {
            return Err(Fault::Malformed("GEOM's featurized files have no coordinates; give the crude one"));
        }
        Ok(Some((key, self.next_value()?)))
    }

    fn next_value(&mut self) -> Result<Vec<u8>, Fault> {
        let mut recorder =
            Recorder { input: (&mut self.input).take(MAX_MOLECULE_BYTES as u64), bytes: Vec::new() };
        match decode::<IgnoredAny>(&mut recorder) {
            Ok(_) => Ok(recorder.bytes),
            Err(_) if recorder.input.limit() == 0 => {
                Err(Fault::TooLarge(MAX_MOLECULE_BYTES, "bytes in a record"))
            }
            Err(fault) => Err(fault),
        }
    }
}

/// Keeps a copy of what is read.
struct Recorder<R> {
    input: R,
    bytes: Vec<u8>,
}

impl<R: Read> Read for Recorder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.bytes.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
}

fn decode<T: DeserializeOwned>(input: impl Read) -> Result<T, Fault> {
    let mut decoder = rmp_serde::Deserializer::new(input);
    decoder.set_max_depth(MAX_DEPTH);
    T::deserialize(&mut decoder).map_err(fault)
}

fn fault(error: rmp_serde::decode::Error) -> Fault {
    use rmp_serde::decode::Error::{DepthLimitExceeded, InvalidDataRead, InvalidMarkerRead};
    match error {
        InvalidMarkerRead(cause) | InvalidDataRead(cause) => cause.into(),
        DepthLimitExceeded => Fault::TooLarge(MAX_DEPTH, "levels of nesting"),
        error => Fault::Syntax(format!("it is not in GEOM's msgpack layout: {error}")),
    }
}

fn clouds(key: &[u8], value: &[u8]) -> Result<Clouds, Fault> {
    let (smiles, Record { conformers }): (String, _) = (decode(key)?, decode(value)?);
    if conformers.is_empty() {
        return Err(Fault::Malformed("it has no `conformers`"));
    }
    let cloud = |Conformer { xyz, boltzmannweight }| {
        let (elements, positions) =
            xyz.iter().map(|&[element, position @ ..]| (element as u8, position)).unzip();
        Cloud { elements, positions, weight: boltzmannweight }
    };
    Ok(Clouds { name: smiles.clone(), smiles, clouds: conformers.into_iter().map(cloud).collect() })
}
