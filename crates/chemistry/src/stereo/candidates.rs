//! The centres, double bonds and axes that are configurationally stable, whatever the molecule's symmetry.

use super::bridges::opposite_bridgeheads;
use crate::cumulene::find_cumulenes;
use crate::element::{CARBON, HYDROGEN, NITROGEN};
use crate::graph::Search;
use crate::{Atom, Axis, BondOrder, Centre, Molecule, Neighbours, Stereo, StereoBond};

/// The least total size of the four ortho substituents that stops a biaryl from rotating. A methyl group is 1.
const MIN_HINDRANCE: f32 = 2.55;

/// Smaller rings hold a double bond cis.
const SMALLEST_TRANS_RING: u16 = 8;

/// Whether an atom keeps its handedness at room temperature.
fn is_stable_centre(atom: Atom, orders: &[BondOrder]) -> bool {
    let doubles = orders.iter().filter(|&&order| order == BondOrder::Double).count();
    !orders.contains(&BondOrder::Aromatic)
        && match (orders.len(), atom.element) {
            // B, C, N, Si, P, S, Ge, As, Se, Sn, Te
            (4, 5..=7 | 14..=16 | 32..=34 | 50 | 52) => true,
            // Phosphines and arsines
            (3, 15 | 33) => doubles == 0,
            // Sulfoxides, sulfonium ions and their selenium analogues
            (3, 16 | 34) => matches!((doubles, atom.charge), (1, 0) | (0, 1)),
            _ => false,
        }
}

/// The sites that the local bonding allows, in order of their atoms. Some count only if `known` has them.
pub(super) fn find_candidates(molecule: &Molecule, neighbours: &Neighbours, known: &Stereo) -> Stereo {
    let marked = known.flatten_groups();
    let stable = |atom: usize| is_stable_centre(molecule.atoms[atom], neighbours.orders(atom));
    // Settles CH2, CF3, NO2 and the like without any colouring.
    let has_twins = |atom: usize| {
        let leaf = |&next: &u16| {
            let next = usize::from(next);
            (neighbours[next].len() == 1).then(|| (molecule.atoms[next], neighbours.orders(next)))
        };
        let leaves = || neighbours[atom].iter().filter_map(leaf);
        leaves().enumerate().any(|(index, first)| leaves().skip(index + 1).any(|second| first == second))
    };
    let is_centre = |atom: usize| match stable(atom) {
        true => !has_twins(atom) && !has_equivalent_terminals(molecule, neighbours, atom as u16),
        false => {
            molecule.atoms[atom].element == NITROGEN && {
                let is_marked = marked.centres.iter().any(|centre| usize::from(centre.atom) == atom);
                is_stable_amine(molecule, neighbours, atom as u16, is_marked)
            }
        }
    };
    let mut found = Stereo { axes: find_axes(molecule, neighbours, &marked), ..Stereo::default() };
    for atom in (0..molecule.atoms.len()).filter(|&atom| is_centre(atom)) {
        found.centres.push(Centre::new(atom as u16, neighbours.corners(atom as u16), true));
    }
    let is_bent_end = |atom: u16| {
        let atom = usize::from(atom);
        neighbours[atom].len() <= 3 && !neighbours.is_cumulated(atom) && !stable(atom) && !has_twins(atom)
    };
    let mut search = Search::new(neighbours);
    for bond in molecule.bonds.iter().filter(|bond| bond.order == BondOrder::Double) {
        let [b, c] = [bond.atoms[0].min(bond.atoms[1]), bond.atoms[0].max(bond.atoms[1])];
        if let (Some(a), Some(d)) = (neighbours.except(b, c).min(), neighbours.except(c, b).min())
            && is_bent_end(b)
            && is_bent_end(c)
            && search.ring_through([b, c]).is_none_or(|size| size >= SMALLEST_TRANS_RING)
        {
            found.double_bonds.push(StereoBond { atoms: [a, b, c, d], cis: true });
        }
    }
    found.double_bonds.sort_unstable_by_key(StereoBond::ends);
    found
}

/// The substituents at `end` of a double bond or an axis whose other end is `far`.
pub(crate) fn list_substituents(neighbours: &Neighbours, end: u16, far: u16) -> impl Iterator<Item = u16> {
    let is_allene = neighbours.order(end, far).is_none();
    neighbours
        .except(end, far)
        .filter(move |&next| !is_allene || neighbours.order(end, next) != Some(BondOrder::Double))
}

fn is_unsaturated(neighbours: &Neighbours, atom: u16) -> bool {
    neighbours.orders(atom.into()).iter().any(|&order| order != BondOrder::Single)
}

/// Whether a P, S or heavier atom has two terminal oxygens or sulfurs that resonance or the move of a proton
/// makes equivalent, as in a phosphate diester.
fn has_equivalent_terminals(molecule: &Molecule, neighbours: &Neighbours, atom: u16) -> bool {
    let get_atom = |atom: u16| molecule.atoms[usize::from(atom)];
    let get_terminal = |&next: &u16| {
        let is_terminal = neighbours.except(next, atom).all(|outer| get_atom(outer).element == HYDROGEN);
        let Atom { element, isotope, .. } = get_atom(next);
        (is_terminal && matches!(element, 8 | 16 | 34)).then_some((element, isotope))
    };
    let terminals = || neighbours[atom.into()].iter().filter_map(get_terminal);
    get_atom(atom).element > 10
        && terminals()
            .enumerate()
            .any(|(index, first)| terminals().skip(index + 1).any(|other| other == first))
}

/// Whether `atom` is an amine nitrogen that keeps its handedness.
///
/// A plain aziridine inverts within seconds, and a bridgehead opposite a carbon only repeats that carbon's
/// configuration. Those count only if `is_marked`.
fn is_stable_amine(molecule: &Molecule, neighbours: &Neighbours, atom: u16, is_marked: bool) -> bool {
    let get_element = |atom: u16| molecule.atoms[usize::from(atom)].element;
    let &[a, b, c] = &neighbours[atom.into()] else { return false };
    if get_element(atom) != NITROGEN || is_unsaturated(neighbours, atom) {
        return false;
    }
    let is_in_three_ring = [(a, b), (b, c), (a, c)].iter().any(|&(x, y)| neighbours.order(x, y).is_some());
    if is_in_three_ring && ![a, b, c].iter().any(|&next| is_unsaturated(neighbours, next)) {
        let has_heteroatom = [a, b, c].iter().any(|&next| matches!(get_element(next), 7..=9 | 17 | 35));
        if is_marked || has_heteroatom {
            return true;
        }
    }
    [a, b, c].iter().all(|&next| neighbours[next.into()].len() > 1) && {
        let opposite = opposite_bridgeheads(neighbours, atom);
        !opposite.is_empty() && (is_marked || opposite.iter().all(|&other| get_element(other) == NITROGEN))
    }
}

/// Whether the ortho substituents of two planar rings stop the single bond between them from rotating.
fn is_hindered(molecule: &Molecule, neighbours: &Neighbours, search: &mut Search, [b, c]: [u16; 2]) -> bool {
    let get_element = |atom: u16| molecule.atoms[usize::from(atom)].element;
    let get_size = |atom: u16| match get_element(atom) {
        HYDROGEN => 0.0f32,
        9 => 0.5,
        8 => 0.7,
        _ => 1.0,
    };
    let is_planar = |(end, far): (u16, u16)| {
        is_unsaturated(neighbours, end)
            || (get_element(end) == NITROGEN
                && neighbours.except(end, far).any(|a| is_unsaturated(neighbours, a)))
    };
    let sides = [(b, c), (c, b)];
    // One neighbour of an ortho atom continues the ring, so the smaller one is its substituent.
    let sizes = sides.map(|(end, far)| {
        let substituted = neighbours.except(end, far).filter(|&ortho| neighbours[ortho.into()].len() > 2);
        substituted.map(|ortho| neighbours.except(ortho, end).map(get_size).fold(1.0, f32::min)).sum::<f32>()
    });
    if sizes[0] + sizes[1] < MIN_HINDRANCE || !sides.into_iter().all(is_planar) {
        return false;
    }
    // The substituents of a smaller ring point further away from the axis.
    let scales = sides.map(|(end, far)| {
        match neighbours.except(end, far).next().and_then(|ortho| search.ring_through([end, ortho])) {
            Some(5) => 0.8,
            Some(6 | 7) => 1.0,
            _ => 0.0,
        }
    });
    scales[0] * sizes[0] + scales[1] * sizes[1] >= MIN_HINDRANCE
}

/// The allenes, and the single bonds that are hindered or are axes of `marked`.
fn find_axes(molecule: &Molecule, neighbours: &Neighbours, marked: &Stereo) -> Vec<Axis> {
    let is_trigonal = |&atom: &u16| neighbours[atom.into()].len() == 3;
    let mut search = Search::new(neighbours);
    let mut ends = Vec::new();
    for bond in
        molecule.bonds.iter().filter(|b| b.order == BondOrder::Single && b.atoms.iter().all(is_trigonal))
    {
        let pair = [bond.atoms[0].min(bond.atoms[1]), bond.atoms[0].max(bond.atoms[1])];
        let is_marked = marked.axes.iter().any(|axis| axis.ends() == pair);
        if (is_marked || is_hindered(molecule, neighbours, &mut search, pair))
            && search.ring_through(pair).is_none_or(|size| size >= SMALLEST_TRANS_RING)
        {
            ends.push(pair);
        }
    }
    let is_carbon = |&atom: &u16| molecule.atoms[usize::from(atom)].element == CARBON;
    let allenes = find_cumulenes(molecule, neighbours).into_iter().filter(|c| c.is_perpendicular());
    ends.extend(
        allenes.map(|c| c.ends()).filter(|pair| pair.iter().all(|end| is_trigonal(end) && is_carbon(end))),
    );
    ends.sort_unstable();
    let make_axis = |[b, c]: [u16; 2]| {
        let [a, d] = [list_substituents(neighbours, b, c).min()?, list_substituents(neighbours, c, b).min()?];
        Some(Axis::new([a, b, c, d], true))
    };
    ends.into_iter().filter_map(make_axis).collect()
}
