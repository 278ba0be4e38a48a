//! How near atoms that are not bonded may come. For heavy atoms, the limits follow PoseBusters: 70% of the
//! lower bounds of RDKit's distance geometry.

use crate::element::{CARBON, HYDROGEN, NITROGEN};
use crate::graph::Search;
use crate::{BondOrder, Molecule, Neighbours};

/// The least distance in Å between heavy atoms three and four bonds apart across an ester or a secondary amide.
/// RDKit's bounds take those as trans, and only a crowded cis conformer comes nearer.
const ACYL_LIMITS: [f32; 2] = [2.65, 3.0];

/// The least squared distance from each atom to each earlier one.
pub(super) fn list_contact_limits(molecule: &Molecule, neighbours: &Neighbours) -> Vec<f32> {
    let atom_count = molecule.atoms.len();
    let paths = molecule.graph_distances();
    let mut limits = Vec::with_capacity(atom_count * atom_count / 2);
    for (i, a) in molecule.atoms.iter().enumerate() {
        let earlier = molecule.atoms[..i].iter().zip(&paths[i * atom_count..]);
        limits.extend(earlier.map(|(b, &bonds)| closest_contact(a.element, b.element, bonds).powi(2)));
    }
    let is_heavy = |atom: &u16| molecule.atoms[usize::from(*atom)].element != HYDROGEN;
    for [a, b, c, d] in list_acyl_paths(molecule, neighbours) {
        let mut raise_limit = |x: u16, y: u16, bonds: u8| {
            let [i, j] = [x.max(y), x.min(y)].map(usize::from);
            if paths[i * atom_count + j] == bonds {
                let limit = &mut limits[i * (i - 1) / 2 + j];
                *limit = limit.max(ACYL_LIMITS[usize::from(bonds) - 3].powi(2));
            }
        };
        raise_limit(a, d, 3);
        neighbours.except(a, b).filter(is_heavy).for_each(|outer| raise_limit(outer, d, 4));
        neighbours.except(d, c).filter(is_heavy).for_each(|outer| raise_limit(a, outer, 4));
    }
    limits
}

/// The heavy-atom paths a–X–C(=O)–d, where X is O or NH and its bond to the carbonyl is in no ring.
fn list_acyl_paths(molecule: &Molecule, neighbours: &Neighbours) -> Vec<[u16; 4]> {
    let get_element = |atom: u16| molecule.atoms[usize::from(atom)].element;
    let mut search = Search::new(neighbours);
    let mut paths = Vec::new();
    for [b, c] in molecule.bonds.iter().flat_map(|bond| [bond.atoms, [bond.atoms[1], bond.atoms[0]]]) {
        let is_oxo =
            |atom: u16| get_element(atom) == 8 && neighbours.order(c, atom) == Some(BondOrder::Double);
        let is_donor = matches!((get_element(b), neighbours[b.into()].len()), (NITROGEN, 3) | (8, 2));
        if !is_donor || get_element(c) != CARBON || !neighbours.except(c, b).any(is_oxo) {
            continue;
        }
        let mut near = neighbours.except(b, c).filter(|&atom| get_element(atom) != HYDROGEN);
        let far = neighbours.except(c, b).find(|&atom| get_element(atom) != HYDROGEN && !is_oxo(atom));
        if let (Some(a), None, Some(d)) = (near.next(), near.next(), far)
            && search.ring_through([b, c]).is_none()
        {
            paths.push([a, b, c, d]);
        }
    }
    paths
}

/// RDKit's van der Waals radius of a non-metal, in Å.
fn get_van_der_waals_radius(element: u8) -> Option<f32> {
    match element {
        9 => Some(1.5),
        8 => Some(1.55),
        NITROGEN => Some(1.6),
        CARBON => Some(1.7),
        5 | 16 | 17 => Some(1.8),
        34 | 35 => Some(1.9),
        15 => Some(1.95),
        14 | 53 => Some(2.1),
        _ => None,
    }
}

/// How near two atoms may come, in ångström, when the shortest path between them has `bonds` bonds.
fn closest_contact(a: u8, b: u8, bonds: u8) -> f32 {
    match (a.min(b), a.max(b)) {
        _ if bonds <= 2 => 0.0,
        (HYDROGEN, HYDROGEN) => 1.4,
        // Short hydrogen bonds to N, O and F
        (HYDROGEN, 7..=9) => 1.15,
        (HYDROGEN, _) => 1.7,
        _ if bonds == 3 => 2.05,
        _ if bonds == 4 => 2.25,
        _ => {
            let sum =
                get_van_der_waals_radius(a).zip(get_van_der_waals_radius(b)).map_or(0.0, |(x, y)| x + y);
            (0.7 * sum * if bonds == 5 { 0.85 } else { 1.0 }).max(2.25)
        }
    }
}
