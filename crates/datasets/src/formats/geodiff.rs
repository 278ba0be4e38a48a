//! The pickles of ConfGF and GeoDiff: a list of PyTorch Geometric `Data`, one for each conformer or molecule.

use std::collections::HashMap;

use super::Fault;
use super::pickle::{Pickle, Value};
use super::pickled::{Allowance, entry};
use crate::clean::{Listing, Pickled};

/// Conformers by SMILES, in order of first appearance.
#[derive(Default)]
pub(super) struct Groups<'a> {
    pub listings: Vec<Listing<'a>>,
    numbers: HashMap<&'a [u8], usize>,
}

impl<'a> Groups<'a> {
    pub fn add(
        &mut self,
        pickle: &Pickle<'a>,
        item: Value<'a>,
        allowance: &mut Allowance,
    ) -> Result<(), Fault> {
        let attributes = attributes(pickle, item).ok_or(Fault::Malformed(
            "it is a list of something other than the `Data` objects of ConfGF and GeoDiff",
        ))?;
        let field = |key| pickle.get(attributes, key).filter(|&value| value != Value::Ignored);
        // What is wrong with one object is left for cleaning to report, so that it spares the others.
        let floats = |value| if let Value::Floats(bytes) = value { bytes } else { &[] };
        let smiles = if let Some(Value::Text(smiles)) = field("smiles") { smiles } else { &[] };
        let conformer = Pickled {
            weight: field("boltzmannweight")
                .map(|value| floats(value).try_into().map_or(f32::NAN, f32::from_le_bytes)),
            positions: field("pos_ref").or_else(|| field("pos")).map(floats),
            ..entry(field("rdmol"))
        };
        allowance.spend(smiles.len() + conformer.size())?;
        let number = *self.numbers.entry(smiles).or_insert(self.listings.len());
        if number == self.listings.len() {
            self.listings.push(allowance.listing(smiles, [])?);
        }
        self.listings[number].entries.push(conformer);
        Ok(())
    }
}

/// The dictionary of a `Data`'s attributes. From PyTorch Geometric 2 on, it lies one object deeper.
fn attributes<'a>(pickle: &Pickle<'a>, data: Value<'a>) -> Option<Value<'a>> {
    let (_, state) = pickle.object(data)?;
    match pickle.get(state, "_store") {
        Some(store) => pickle.get(pickle.object(store)?.1, "_mapping"),
        None => Some(state),
    }
}
