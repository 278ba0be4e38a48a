//! Tells the layouts of pickled conformers apart, and reads GEOM's own.

use std::path::Path;

use super::geodiff::Groups;
use super::pickle::{Pickle, Value};
use super::{Fault, MAX_MOLECULE_BYTES, geomol};
use crate::Error;
use crate::clean::{Listing, Pickled};
use crate::pipeline::Job;

/// Whether a file starts with the PROTO opcode and a version.
pub(crate) fn starts(head: &[u8]) -> bool {
    matches!(head, [0x80, 2..=5, ..])
}

/// How many more bytes a pickle may stand for. A small one can refer to one molecule any number of times.
pub(super) struct Allowance {
    limit: usize,
    spent: usize,
}

impl Allowance {
    fn for_file(bytes: &[u8]) -> Self {
        Self { limit: MAX_MOLECULE_BYTES.max(2 * bytes.len()), spent: 0 }
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), Fault> {
        self.spent += bytes;
        if self.spent > self.limit { Err(Fault::TooLarge(self.limit, "bytes of conformers")) } else { Ok(()) }
    }

    /// A molecule, paid for as it is collected.
    pub fn listing<'a>(
        &mut self,
        smiles: &[u8],
        entries: impl IntoIterator<Item = Pickled<'a>>,
    ) -> Result<Listing<'a>, Fault> {
        self.spend(size_of::<Listing>() + smiles.len())?;
        let entries = entries.into_iter().map(|entry| self.spend(entry.size()).map(|()| entry));
        let smiles = String::from_utf8_lossy(smiles).into_owned();
        Ok(Listing { smiles, entries: entries.collect::<Result<_, _>>()?, unique: None })
    }
}

/// A conformer of no stated weight, from what should be an RDKit molecule.
pub(super) fn entry(molecule: Option<Value<'_>>) -> Pickled<'_> {
    let binary = if let Some(Value::Mol(binary)) = molecule { Some(binary) } else { None };
    Pickled { binary, weight: None, positions: None }
}

/// One file of GEOM's `rdkit_folder`.
pub(crate) fn molecule(bytes: &[u8]) -> Result<Listing<'_>, Fault> {
    geom_listing(&Pickle::parse(bytes, &mut |_, _| Ok(()))?, &mut Allowance::for_file(bytes))
}

/// The molecules of a pickle of any layout.
pub(crate) fn listings(bytes: &[u8]) -> Result<Vec<Listing<'_>>, Fault> {
    let (mut groups, allowance) = (Groups::default(), &mut Allowance::for_file(bytes));
    let pickle = Pickle::parse(bytes, &mut |pickle, item| groups.add(pickle, item, allowance))?;
    if let Value::List(_) = pickle.root {
        Ok(groups.listings)
    } else if ["smiles", "conformers"].iter().any(|key| pickle.get(pickle.root, key).is_some()) {
        Ok(vec![geom_listing(&pickle, allowance)?])
    } else {
        geomol::listings(&pickle, allowance)
    }
}

pub(crate) fn jobs<'a>(
    bytes: &'a [u8],
    path: &'a Path,
) -> crate::Result<impl ExactSizeIterator<Item = Job<'a>>> {
    let listings = listings(bytes).map_err(|fault| Error::unusable(path, fault))?;
    let several = listings.len() > 1;
    Ok(listings.into_iter().enumerate().map(move |(index, listing)| {
        let origin = (path.display().to_string(), several.then_some(index + 1));
        Job::new(origin, listing.size(), |place, report| listing.clean(place, report))
    }))
}

fn geom_listing<'a>(pickle: &Pickle<'a>, allowance: &mut Allowance) -> Result<Listing<'a>, Fault> {
    let field = |key| pickle.get(pickle.root, key);
    let Some(Value::Text(smiles)) = field("smiles") else {
        return Err(Fault::Malformed("it is not a GEOM pickle: it has no `smiles`"));
    };
    // CREMP has one RDKit molecule with all the geometries.
    if let whole @ Some(_) = field("rd_mol") {
        return allowance.listing(smiles, [entry(whole)]);
    }
    let number = |dict, key| if let Some(Value::Number(x)) = pickle.get(dict, key) { Some(x) } else { None };
    let conformers = field("conformers").and_then(|list| pickle.list(list)).unwrap_or_default();
    let entries = conformers.iter().map(|&conformer| Pickled {
        weight: Some(number(conformer, "boltzmannweight").unwrap_or(f64::NAN) as f32),
        ..entry(pickle.get(conformer, "rd_mol"))
    });
    let unique = number(pickle.root, "uniqueconfs").map(|count| count as usize);
    Ok(Listing { unique, ..allowance.listing(smiles, entries)? })
}
