//! MMFF's empirical rules: for terms that its tables lack, and for pairs of van der Waals types.
//! Where RDKit departs from Halgren's papers, these follow RDKit.

use super::tables::{AtomType, BADGER, BOND_REFERENCES, ELEMENTS};
use crate::BondOrder;
use crate::element::{CARBON, HYDROGEN, NITROGEN};

pub(super) fn ordered(a: u8, b: u8) -> [u8; 2] {
    [a.min(b), a.max(b)]
}

/// The force constant and rest length of a bond.
pub(super) fn bond(a: &AtomType, b: &AtomType) -> Option<[f64; 2]> {
    let [radius_a, pull_a] = ELEMENTS.get(&[a.element])?;
    let [radius_b, pull_b] = ELEMENTS.get(&[b.element])?;
    let elements = ordered(a.element, b.element);
    let shrinkage = if elements[0] == HYDROGEN { 0.050 } else { 0.085 };
    let length = radius_a + radius_b - shrinkage * (pull_a - pull_b).abs().powf(1.4);
    if let Some([reference, constant]) = BOND_REFERENCES.get(&elements) {
        return Some([constant * (reference / length).powi(6), length]);
    }
    let period = |atom: &AtomType| atom.row() + u8::from(atom.element != HYDROGEN);
    let [offset, scale] = BADGER.get(&ordered(period(a), period(b)))?;
    Some([10f64.powf((offset - length) / scale), length])
}

/// The rest angle at `apex` in degrees. `ring` is 3 or 4 for an angle inside such a ring.
pub(super) fn rest_angle(apex: &AtomType, ring: Option<u8>) -> f64 {
    match (ring, apex.coordination) {
        (Some(3), _) => 60.0,
        (Some(_), _) => 90.0,
        (_, 4) => 109.45,
        (_, 2) if apex.element == 8 => 105.0,
        (_, 2) if apex.is_linear => 180.0,
        (_, 3) if apex.valence == 3 && apex.multiple_bond == 0 => match apex.element {
            NITROGEN => 107.0,
            _ => 92.0,
        },
        _ => 120.0,
    }
}

/// The force constant of an angle whose bonds have the rest lengths `a` and `b`.
pub(super) fn angle_constant(elements: [u8; 3], [a, b]: [f64; 2], degrees: f64, ring: Option<u8>) -> f64 {
    let [(first, _), (_, apex), (last, _)] = elements.map(|element| match element {
        1 => (1.395, 0.0),
        6 => (2.494, 1.016),
        7 => (2.711, 1.113),
        8 => (3.045, 1.337),
        9 => (2.847, 0.0),
        14 => (2.350, 0.811),
        15 => (2.350, 1.068),
        16 => (2.980, 1.249),
        17 => (2.909, 1.078),
        35 => (3.017, 0.0),
        53 => (3.086, 0.0),
        _ => (0.0, 0.0),
    });
    let softening = ring.map_or(1.0, |size| if size == 3 { 0.05 } else { 0.85 });
    let imbalance = ((a - b) / (a + b)).powi(2);
    1.75 * softening * first * apex * last
        / ((a + b) * degrees.to_radians().powi(2) * (2.0 * imbalance).exp())
}

/// V1, V2 and V3 of a torsion about the bond j–k.
pub(super) fn torsion(j: &AtomType, k: &AtomType, order: BondOrder) -> [f64; 3] {
    let [of_j, of_k] = [j, k].map(|atom| match atom.element {
        6 => [2.0, 2.12, 0.0],
        7 => [2.0, 1.5, 0.0],
        8 => [2.0, 0.2, 2.0],
        14 => [1.25, 1.22, 0.0],
        15 => [1.25, 2.40, 0.0],
        16 => [1.25, 0.49, 8.0],
        _ => [0.0f64; 3],
    });
    let [u, v, w] = [0, 1, 2].map(|column| (of_j[column] * of_k[column]).sqrt());
    let twofold = |pi_order: f64| [0.0, 6.0 * pi_order * u, 0.0];
    let threefold = [0.0, 0.0, v / f64::from((j.coordination.max(2) - 1) * (k.coordination.max(2) - 1))];
    let either = |test: fn(&AtomType, &AtomType) -> bool| test(j, k) || test(k, j);
    let donor = [(j, k), (k, j)].into_iter().find(|(a, b)| a.has_pi_lone_pair && b.multiple_bond != 0);
    if j.is_linear || k.is_linear {
        [0.0; 3]
    } else if order == BondOrder::Aromatic && !either(|a, _| !a.is_aromatic && !matches!(a.number, 76 | 80)) {
        let share = if either(|a, b| a.valence == 3 && b.valence == 4) { 0.5 } else { 1.0 };
        twofold(share * if either(|a, _| a.has_pi_lone_pair) { 0.3 } else { 0.5 })
    } else if order == BondOrder::Double {
        twofold(if j.multiple_bond == 2 && k.multiple_bond == 2 { 1.0 } else { 0.4 })
    } else if either(|a, _| a.coordination == 4) {
        let is_unsaturated = either(|a, _| {
            matches!(
                (a.coordination, a.valence, a.multiple_bond),
                (3, 4 | 34, _) | (2, 3, _) | (2 | 3, _, 1..)
            )
        });
        if is_unsaturated { [0.0; 3] } else { threefold }
    } else if let Some((donor, _)) = donor {
        match () {
            _ if j.has_pi_lone_pair && k.has_pi_lone_pair => [0.0; 3],
            _ if donor.multiple_bond == 1 => twofold(0.5),
            _ if j.row() == 2 && k.row() == 2 => twofold(0.3),
            _ => twofold(0.15),
        }
    } else if order == BondOrder::Single && j.multiple_bond != 0 && k.multiple_bond != 0 {
        let is_strong = either(|a, _| a.multiple_bond == 1) && either(|a, _| a.element != CARBON);
        twofold(if is_strong { 0.4 } else { 0.15 })
    } else if w > 0.0 {
        [0.0, -w, 0.0]
    } else {
        threefold
    }
}

/// The distance and depth of the van der Waals minimum.
pub(super) fn van_der_waals(a: &AtomType, b: &AtomType) -> [f64; 2] {
    let [(radius_a, weight_a, root_a, role_a), (radius_b, weight_b, root_b, role_b)] = [a, b].map(|atom| {
        let [polarisability, electrons, size, depth, role] = atom.van_der_waals;
        (size * polarisability.powf(0.25), depth * polarisability, (polarisability / electrons).sqrt(), role)
    });
    let imbalance = ((radius_a - radius_b) / (radius_a + radius_b)).powi(2);
    let has_donor = role_a > 0.0 || role_b > 0.0;
    let widening = if has_donor { 0.0 } else { 0.2 * (1.0 - (-12.0 * imbalance).exp()) };
    let distance = 0.5 * (radius_a + radius_b) * (1.0 + widening);
    let depth = 181.16 * weight_a * weight_b / ((root_a + root_b) * distance.powi(6));
    let is_hydrogen_bond = role_a * role_b < 0.0;
    if is_hydrogen_bond { [0.8 * distance, 0.5 * depth] } else { [distance, depth] }
}
