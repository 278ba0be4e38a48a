//! Bonds from distances, by the table of EDM (Hoogeboom et al., ICML 2022).

use std::sync::LazyLock;

use ssd_geometry::Point;

use crate::sdf::as_written;
use crate::{Atom, Bond, BondOrder, element};

/// For each order, the margin that a bond may exceed its typical length by, and those lengths. All are in pm.
#[rustfmt::skip]
const LENGTHS: [(BondOrder, u16, &[Row]); 3] = [
    (BondOrder::Single, 10, &[
        ("H", &[("H", 74), ("B", 119), ("C", 109), ("N", 101), ("O", 96), ("F", 92), ("Si", 148), ("P", 144),
                ("S", 134), ("Cl", 127), ("As", 152), ("Br", 141), ("I", 161)]),
        ("B", &[("Cl", 175)]),
        ("C", &[("C", 154), ("N", 147), ("O", 143), ("F", 135), ("Si", 185), ("P", 184), ("S", 182),
                ("Cl", 177), ("Br", 194), ("I", 214)]),
        ("N", &[("N", 145), ("O", 140), ("F", 136), ("P", 177), ("S", 168), ("Cl", 175), ("Br", 214),
                ("I", 222)]),
        ("O", &[("O", 148), ("F", 142), ("Si", 163), ("P", 163), ("S", 151), ("Cl", 164), ("Br", 172),
                ("I", 194)]),
        ("F", &[("F", 142), ("Si", 160), ("P", 156), ("S", 158), ("Cl", 166), ("Br", 178), ("I", 187)]),
        ("Si", &[("Si", 233), ("S", 200), ("Cl", 202), ("Br", 215), ("I", 243)]),
        ("P", &[("P", 221), ("S", 210), ("Cl", 203), ("Br", 222)]),
        ("S", &[("S", 204), ("Cl", 207), ("Br", 225), ("I", 234)]),
        ("Cl", &[("Cl", 199), ("Br", 214)]),
        ("Br", &[("Br", 228)]),
        ("I", &[("I", 266)]),
    ]),
    (BondOrder::Double, 5, &[
        ("C", &[("C", 134), ("N", 129), ("O", 120), ("S", 160)]),
        ("N", &[("N", 125), ("O", 121)]),
        ("O", &[("O", 121), ("P", 150)]),
        ("P", &[("S", 186)]),
    ]),
    (BondOrder::Triple, 3, &[("C", &[("C", 120), ("N", 116), ("O", 113)]), ("N", &[("N", 110)])]),
];

type Row = (&'static str, &'static [(&'static str, u16)]);

/// One more than iodine's atomic number.
const ELEMENTS: usize = 54;

/// For two atomic numbers, the distance in pm below which they have each order. 0 is never.
static LIMITS: LazyLock<[[[u16; 3]; ELEMENTS]; ELEMENTS]> = LazyLock::new(|| {
    let mut limits = [[[0; 3]; ELEMENTS]; ELEMENTS];
    for (order, margin, rows) in LENGTHS {
        for &(first, partners) in rows {
            for &(second, length) in partners {
                let [a, b] = [first, second].map(|symbol| element::number(symbol).map_or(0, usize::from));
                limits[a][b][order as usize] = length + margin;
                limits[b][a][order as usize] = length + margin;
            }
        }
    }
    limits
});

/// Coordinates are rounded as in a file, so that saving a structure cannot move a pair across a limit.
pub(crate) fn infer(atoms: &[Atom], positions: &[Point]) -> Vec<Bond> {
    let listed: Vec<_> = (0..=u16::MAX)
        .zip(atoms.iter().zip(positions))
        .map(|(index, (atom, position))| (index, usize::from(atom.element), position.map(as_written)))
        .filter(|&(_, element, _)| element < ELEMENTS)
        .collect();
    let mut bonds = Vec::new();
    for (done, &(second, b, q)) in listed.iter().enumerate() {
        for &(first, a, p) in &listed[..done] {
            let squared: f64 = p.iter().zip(q).map(|(p, q)| (p - q).powi(2)).sum();
            let within = |&(_, limit): &(_, u16)| squared < (100.0 * f64::from(limit)).powi(2);
            if let Some(((order, ..), _)) = LENGTHS.iter().zip(LIMITS[a][b]).take_while(within).last() {
                bonds.push(Bond { atoms: [first, second], order: *order });
            }
        }
    }
    bonds
}
