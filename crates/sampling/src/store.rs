//! The container of models and checkpoints: safetensors, with a JSON header under the metadata key `ssd`.

use crate::{Description, Error, SeenMolecules};
use safetensors::tensor::{Dtype, SafeTensors, TensorView};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ssd_models::Layout;
use ssd_models::torsions::{CONTACT_PARAMETERS, TorsionNetwork};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::Path;

const KEY: &str = "ssd";
/// The tensor of the training molecules' keys, which a file need not have.
const MOLECULES: &str = "training_molecules";
/// The prefix of the torsion network's weights.
const TORSIONS: &str = "torsions.";
/// The contact potential of each environment.
const CONTACTS: [&str; 2] = ["contacts.bound", "contacts.vacuum"];

/// A kind of file, and the newest version of it.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Format {
    pub kind: &'static str,
    pub version: u32,
}

#[derive(Serialize, Deserialize)]
struct Header {
    kind: String,
    format_version: u32,
    /// CRC-32 of the tensors' bytes, in the order of their names. From version 2 on, the names and `content` follow.
    checksum: u32,
    content: serde_json::Value,
}

fn compute_checksum(
    version: u32,
    content: &serde_json::Value,
    mut tensors: Vec<(String, TensorView)>,
) -> u32 {
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    let mut hasher = crc32fast::Hasher::new();
    tensors.iter().for_each(|(_, view)| hasher.update(view.data()));
    if version >= 2 {
        tensors.iter().for_each(|(name, _)| hasher.update(name.as_bytes()));
        hasher.update(content.to_string().as_bytes());
    }
    hasher.finalize()
}

fn view_matrix(shape: [usize; 2], values: &[f32]) -> TensorView<'_> {
    TensorView::new(Dtype::F32, shape.into(), bytemuck::cast_slice(values)).expect("values fill their shape")
}

fn view_set<'a>(prefix: &str, layout: &Layout, set: &'a [Vec<f32>]) -> Vec<(String, TensorView<'a>)> {
    let slots = layout.slots().iter().zip(set);
    slots.map(|(slot, values)| (format!("{prefix}{}", slot.name), view_matrix(slot.shape, values))).collect()
}

/// Replaces `path` with `bytes` in one step, or leaves it as it was.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let partial = path.with_added_extension("partial");
    let write = || {
        let mut file = std::fs::File::create(&partial)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        std::fs::rename(&partial, path)
    };
    write().map_err(|reason| {
        // On a full disk, the space is worth more than the scrap.
        let _ = std::fs::remove_file(&partial);
        Error::Io { path: path.into(), reason }
    })
}

impl Format {
    /// Writes `content` and `sets` atomically, for a model of this `description`.
    ///
    /// A set is a prefix for names, and values for each slot of the model's layout.
    pub fn write(
        self,
        path: &Path,
        content: &impl Serialize,
        description: &Description,
        sets: &[(&str, &[Vec<f32>])],
    ) -> Result<(), Error> {
        let (layout, keys) = (description.layout()?, description.molecules.keys());
        let mut tensors = Vec::new();
        if !keys.is_empty() {
            let view = TensorView::new(Dtype::U32, vec![keys.len()], bytemuck::cast_slice(keys));
            tensors.push((MOLECULES.into(), view.expect("keys fill their list")));
        }
        tensors.extend(sets.iter().flat_map(|(prefix, set)| view_set(prefix, &layout, set)));
        if let Some(density) = &description.torsions {
            tensors.extend(view_set(
                TORSIONS,
                TorsionNetwork::new(&density.network)?.layout(),
                &density.weights,
            ));
            for (name, values) in CONTACTS.into_iter().zip(&density.contacts) {
                tensors.push((name.into(), view_matrix([1, CONTACT_PARAMETERS], values)));
            }
        }
        // Going through text gives each number the value that a reader will see.
        let content = serde_json::to_string(content).and_then(|text| serde_json::from_str(&text));
        let content = content.expect("headers are plain data");
        let checksum = compute_checksum(self.version, &content, tensors.clone());
        let header = Header { kind: self.kind.into(), format_version: self.version, checksum, content };
        let metadata = [(KEY.into(), serde_json::to_string(&header).expect("headers are plain data"))].into();
        write_atomically(path, &safetensors::serialize(tensors, Some(metadata)).expect("names are distinct"))
    }

    /// Reads and checks the file at `path`.
    pub fn read<T: DeserializeOwned>(self, path: &Path) -> Result<(T, Stored), Error> {
        let read = || {
            let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
            // A data set given by mistake may be larger than memory, so its start must refuse it.
            (&mut file).take(9).read_to_end(&mut bytes)?;
            if let [_, _, _, _, 0, 0, 0, 0, b'{'] = bytes[..] {
                file.read_to_end(&mut bytes)?;
            }
            Ok(bytes)
        };
        let bytes = read().map_err(|reason| Error::Io { path: path.into(), reason })?;
        self.parse(bytes.into(), path)
    }

    /// Checks the `bytes` of a file. `path` names it in messages.
    pub fn parse<T: DeserializeOwned>(
        self,
        bytes: Cow<'static, [u8]>,
        path: &Path,
    ) -> Result<(T, Stored), Error> {
        let stored = Stored { bytes, path: path.into(), kind: self.kind };
        let (_, metadata) =
            SafeTensors::read_metadata(&stored.bytes).map_err(|error| stored.damaged(error))?;
        let text = metadata.metadata().as_ref().and_then(|all| all.get(KEY));
        let text = text.ok_or_else(|| stored.damaged("it has no ssd header"))?;
        let header: Header = serde_json::from_str(text).map_err(|error| stored.damaged(error))?;
        if header.kind != self.kind {
            return Err(stored.damaged(format!("it is a {}", header.kind)));
        } else if header.format_version > self.version {
            return Err(Error::Newer {
                path: path.into(),
                found: header.format_version,
                known: self.version,
            });
        } else if header.checksum
            != compute_checksum(header.format_version, &header.content, stored.tensors()?.tensors())
        {
            return Err(stored.damaged("its checksum is wrong"));
        }
        Ok((T::deserialize(header.content).map_err(|error| stored.damaged(error))?, stored))
    }
}

/// The tensors of a file that has been read.
pub struct Stored {
    bytes: Cow<'static, [u8]>,
    path: std::path::PathBuf,
    kind: &'static str,
}

impl Stored {
    fn damaged(&self, reason: impl ToString) -> Error {
        Error::Damaged { path: self.path.clone(), kind: self.kind, reason: reason.to_string() }
    }

    fn tensors(&self) -> Result<SafeTensors<'_>, Error> {
        SafeTensors::deserialize(&self.bytes).map_err(|error| self.damaged(error))
    }

    /// Completes `description` with its training molecules and torsion density, and returns the set of each prefix.
    pub fn read_tensors<const N: usize>(
        &self,
        description: &mut Description,
        prefixes: [&str; N],
    ) -> Result<[Vec<Vec<f32>>; N], Error> {
        let mut unread: BTreeMap<_, _> = self.tensors()?.tensors().into_iter().collect();
        let keys = unread.remove(MOLECULES).map(|view| bytemuck::pod_collect_to_vec(view.data()));
        description.molecules = SeenMolecules::from_keys(keys.unwrap_or_default());
        let mut read_matrix = |name: &str, shape: [usize; 2]| match unread.remove(name) {
            Some(view) if view.dtype() == Dtype::F32 && view.shape() == shape => {
                Ok(bytemuck::pod_collect_to_vec(view.data()))
            }
            _ => Err(self.damaged(format!("{name} is not an f32 matrix of shape {shape:?}"))),
        };
        let mut read_set = |prefix: &str, layout: &Layout| -> Result<Vec<_>, _> {
            layout
                .slots()
                .iter()
                .map(|slot| read_matrix(&format!("{prefix}{}", slot.name), slot.shape))
                .collect()
        };
        let (layout, mut sets) = (description.layout()?, prefixes.map(|_| Vec::new()));
        for (set, prefix) in sets.iter_mut().zip(prefixes) {
            *set = read_set(prefix, &layout)?;
        }
        if let Some(density) = &mut description.torsions {
            density.weights = read_set(TORSIONS, TorsionNetwork::new(&density.network)?.layout())?;
            let contacts = CONTACTS.iter().map(|name| read_matrix(name, [1, CONTACT_PARAMETERS]));
            density.contacts = contacts.collect::<Result<_, _>>()?;
        }
        match unread.first_key_value() {
            Some((name, _)) => {
                Err(self.damaged(format!("its header does not account for the tensor {name}")))
            }
            None => Ok(sets),
        }
    }
}
