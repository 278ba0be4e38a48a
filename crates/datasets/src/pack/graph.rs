//! A molecule's graph and name as a run of 16-bit words: atoms, bonds, centres, double bonds, name.

use bytemuck::{Pod, Zeroable};
use ssd_chemistry::{Atom, Bond, BondOrder, Centre, MAX_ATOMS, Molecule, Stereo, StereoBond, element};

/// A bond's order is stored as its place in this list.
const ORDERS: [BondOrder; 4] = [BondOrder::Single, BondOrder::Double, BondOrder::Triple, BondOrder::Aromatic];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Counts {
    pub atoms: u16,
    bonds: u16,
    centres: u16,
    double_bonds: u16,
    name_bytes: u64,
}

impl Counts {
    /// The size of the graph, but for padding.
    pub(super) fn bytes(self) -> u64 {
        let rows = [(self.atoms, 2), (self.bonds, 3), (self.centres, 5), (self.double_bonds, 5)];
        let words: u64 = rows.into_iter().map(|(count, words)| u64::from(count) * words).sum();
        self.name_bytes.saturating_add(2 * words)
    }
}

/// Appends a graph to `words`, or gives `None` if something in it is too numerous to count.
pub(super) fn encode(name: &str, molecule: &Molecule, words: &mut Vec<u16>) -> Option<Counts> {
    let Molecule { atoms, bonds, stereo: Stereo { centres, double_bonds, .. } } = molecule;
    for atom in atoms {
        words.extend([u16::from_le_bytes([atom.element, atom.charge.cast_unsigned()]), atom.isotope]);
    }
    for bond in bonds {
        words.extend(bond.atoms);
        words.push(ORDERS.iter().position(|&order| order == bond.order)? as u16);
    }
    for centre in centres {
        words.push(centre.atom);
        words.extend(centre.corners);
    }
    for bond in double_bonds {
        words.extend(bond.atoms);
        words.push(bond.cis.into());
    }
    words.extend(bytemuck::pod_collect_to_vec::<u8, u16>(name.as_bytes()));
    Some(Counts {
        atoms: atoms.len().try_into().ok()?,
        bonds: bonds.len().try_into().ok()?,
        centres: centres.len().try_into().ok()?,
        double_bonds: double_bonds.len().try_into().ok()?,
        name_bytes: name.len() as u64,
    })
}

/// A stored graph, read in place.
pub(crate) struct Graph<'a> {
    atoms: &'a [[u16; 2]],
    bonds: &'a [[u16; 3]],
    centres: &'a [[u16; 5]],
    double_bonds: &'a [[u16; 5]],
    pub name: &'a str,
}

impl<'a> Graph<'a> {
    /// The graph at the start of `words`, if they are long enough to hold it.
    pub(super) fn at(mut words: &'a [u16], counts: Counts) -> Option<Self> {
        fn rows<'a, const N: usize>(words: &mut &'a [u16], count: u16) -> Option<&'a [[u16; N]]> {
            Some(words.split_off(..usize::from(count) * N)?.as_chunks().0)
        }
        Some(Self {
            atoms: rows(&mut words, counts.atoms)?,
            bonds: rows(&mut words, counts.bonds)?,
            centres: rows(&mut words, counts.centres)?,
            double_bonds: rows(&mut words, counts.double_bonds)?,
            name: str::from_utf8(bytemuck::cast_slice(words).get(..counts.name_bytes.try_into().ok()?)?)
                .ok()?,
        })
    }

    /// Whether its number of atoms, its elements and every index in it are in range.
    pub(super) fn is_sound(&self) -> bool {
        let exist = |atoms: &[u16]| atoms.iter().all(|&atom| usize::from(atom) < self.atoms.len());
        (1..=MAX_ATOMS).contains(&self.atoms.len())
            && self.atoms.iter().all(|[kind, _]| (1..=element::HEAVIEST).contains(&kind.to_le_bytes()[0]))
            && self
                .bonds
                .iter()
                .all(|&[a, b, order]| a != b && exist(&[a, b]) && usize::from(order) < ORDERS.len())
            && exist(self.centres.as_flattened())
            && self.double_bonds.iter().all(|bond| exist(&bond[..4]))
    }

    pub fn molecule(&self) -> Molecule {
        let atom = |&[kind, isotope]: &[u16; 2]| {
            let [element, charge] = kind.to_le_bytes();
            Atom { element, charge: charge.cast_signed(), isotope }
        };
        let bond = |&[a, b, order]: &[u16; 3]| Bond { atoms: [a, b], order: ORDERS[usize::from(order)] };
        let centre = |&[atom, corners @ ..]: &[u16; 5]| Centre { atom, corners };
        let double_bond = |&[atoms @ .., cis]: &[u16; 5]| StereoBond { atoms, cis: cis != 0 };
        Molecule {
            atoms: self.atoms.iter().map(atom).collect(),
            bonds: self.bonds.iter().map(bond).collect(),
            stereo: Stereo {
                centres: self.centres.iter().map(centre).collect(),
                double_bonds: self.double_bonds.iter().map(double_bond).collect(),
                ..Stereo::default()
            },
        }
    }
}
