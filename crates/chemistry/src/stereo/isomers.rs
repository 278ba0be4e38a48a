//! Says which stereoisomer a conformer is, when the molecule leaves that open.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use ssd_geometry::Point;

use super::bridges::opposite_bridgeheads;
use crate::symmetry::stereo_isomorphism;
use crate::{Error, Molecule, Stereo};

/// One stereoisomer of a molecule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Isomer {
    /// Its canonical isomeric SMILES, which is a CXSMILES if it has a hindered axis.
    pub smiles: String,
    /// The molecule's open sites that choose among isomers, as this isomer has them. The bridgeheads of a
    /// cage can only invert together, and are left out if that changes nothing, as in adamantane.
    pub open: Stereo,
    /// The specified sites and those of `open`.
    pub stereo: Stereo,
}

/// Names the isomers of one molecule's conformers, working each out only once.
///
/// ```
/// use ssd_chemistry::{Isomers, Molecule};
///
/// let mut isomers = Isomers::new(&Molecule::from_smiles("FC=CF")?);
/// let [f, h] = [[-1.0, 1.0, 0.0], [-1.0, -1.0, 0.0]];
/// let cis = [f, [0.0; 3], [1.3, 0.0, 0.0], [2.3, 1.0, 0.0], h, [2.3, -1.0, 0.0]];
/// let isomer = isomers.of(&cis)?;
/// assert_eq!((isomer.smiles.as_str(), isomer.open.len()), (r"F/C=C\F", 1));
/// # Ok::<(), ssd_chemistry::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Isomers {
    molecule: Molecule,
    open: Stereo,
    /// The sets of bridgeheads that can only invert together, where none is specified.
    cages: Vec<Vec<u16>>,
    known: HashMap<Stereo, Isomer>,
}

impl Isomers {
    /// Finds the open sites.
    pub fn new(molecule: &Molecule) -> Self {
        let open = molecule.open_sites();
        let neighbours = molecule.neighbours();
        let is_open = |atom: &u16| open.centres.iter().any(|centre| centre.atom == *atom);
        let mut cages: Vec<Vec<u16>> = Vec::new();
        for centre in &open.centres {
            let mut cage = opposite_bridgeheads(&neighbours, centre.atom);
            if !cage.is_empty() {
                cage.push(centre.atom);
                let joined: Vec<_> =
                    cages.extract_if(.., |other| other.iter().any(|a| cage.contains(a))).collect();
                cage.extend(joined.concat());
                cage.sort_unstable();
                cage.dedup();
                cages.push(cage);
            }
        }
        cages.retain(|cage| !molecule.stereo.centres.iter().any(|centre| cage.contains(&centre.atom)));
        cages.iter_mut().for_each(|cage| cage.retain(is_open));
        Self { molecule: molecule.clone(), open, cages, known: HashMap::new() }
    }

    /// The isomer that `positions` show. Specified sites are taken as specified, so check those first.
    pub fn of(&mut self, positions: &[Point]) -> Result<&Isomer, Error> {
        if positions.len() != self.molecule.atoms.len() {
            return Err(Error::PositionCount {
                positions: positions.len(),
                atoms: self.molecule.atoms.len(),
            });
        }
        match self.known.entry(self.open.read_from(positions)) {
            Entry::Occupied(entry) => Ok(entry.into_mut()),
            Entry::Vacant(entry) => {
                let isomer = describe(&self.molecule, &self.cages, entry.key().clone())?;
                Ok(entry.insert(isomer))
            }
        }
    }
}

fn describe(molecule: &Molecule, cages: &[Vec<u16>], mut open: Stereo) -> Result<Isomer, Error> {
    let mut isomer = molecule.clone();
    isomer.stereo.extend(&open);
    let mut stereo = isomer.stereo.clone();
    let is_idle = |atoms: &[u16]| {
        let mut inverted = isomer.clone();
        for centre in inverted.stereo.centres.iter_mut().filter(|centre| atoms.contains(&centre.atom)) {
            *centre = centre.invert();
        }
        stereo_isomorphism(&isomer, &inverted).is_some()
    };
    let idle: Vec<u16> = cages.iter().filter(|cage| is_idle(cage)).flatten().copied().collect();
    if !idle.is_empty() {
        // A bridge atom such as C2 of adamantan-2-ol was only a site by way of the bridgeheads.
        open.centres.retain(|centre| !idle.contains(&centre.atom) && !is_idle(&[centre.atom]));
        stereo.centres = [&molecule.stereo.centres[..], &open.centres].concat();
    }
    isomer.set_stereo(stereo);
    Ok(Isomer { smiles: isomer.to_smiles()?, open, stereo: isomer.stereo })
}
