//! QM9's original files: an extended XYZ file for each molecule, and the list of the uncharacterised ones.

use std::collections::BTreeSet;

use ssd_chemistry::{Bond, BondOrder, MAX_ATOMS, Molecule, element};
use ssd_geometry::Point;

use super::{Fault, text};
use crate::ReadReport;
use crate::clean::{Cleaned, Cloud, Clouds};

/// A molecule's name is this and its number in QM9.
pub(crate) const NAME_PREFIX: &str = "qm9_";
/// The second line starts with this and the number.
const TAG: &str = "gdb";

fn filled_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty())
}

/// The atom count and the molecule's number.
fn header<'a>(lines: &mut impl Iterator<Item = &'a str>) -> Option<(usize, u32)> {
    let count = lines.next()?.parse().ok()?;
    let mut words = lines.next()?.split_whitespace();
    words.next().filter(|word| word.eq_ignore_ascii_case(TAG))?;
    Some((count, words.next()?.parse().ok()?))
}

pub(crate) fn starts(head: &[u8]) -> bool {
    header(&mut filled_lines(&text(head))).is_some()
}

pub(crate) fn clean(bytes: &[u8], place: &str, report: &mut ReadReport) -> Cleaned {
    let text = text(bytes);
    let lines = &mut filled_lines(&text);
    let (count, number) = header(lines).ok_or(Fault::Malformed(
        "it does not start as QM9's files do, and other XYZ files name no bonds; convert it to SDF",
    ))?;
    if count > MAX_ATOMS {
        return Err(Fault::TooLarge(MAX_ATOMS, "atoms"));
    }
    let atoms = (1..=count).map(|index| {
        atom(lines.next().ok_or(Fault::Truncated)?)
            .ok_or_else(|| Fault::Syntax(format!("atom {index} is not an element and three coordinates")))
    });
    let (elements, positions) = atoms.collect::<Result<_, _>>()?;
    let [Some(_frequencies), Some(smiles), Some(_inchis), rest] = [(); 4].map(|()| lines.next()) else {
        return Err(Fault::Truncated);
    };
    if rest.is_some() {
        return Err(Fault::Malformed("it goes on after its InChI line; QM9 has one molecule in a file"));
    }
    let cloud = Cloud { elements, positions, weight: 1.0 };
    let clean_as = |smiles: &str, report: &mut ReadReport| {
        Clouds { name: format!("{NAME_PREFIX}{number}"), smiles: smiles.into(), clouds: vec![cloud.clone()] }
            .clean(place, report)
    };
    // The first SMILES is the molecule that was meant, and the second is what the geometry relaxed to, as when
    // a zwitterion's proton moves. The second was guessed from coordinates, and can lack double bonds.
    let mut spellings = smiles.split_whitespace();
    let (meant, relaxed) = (spellings.next().unwrap_or_default(), spellings.next().unwrap_or_default());
    let mut drops = ReadReport::default();
    match clean_as(meant, &mut drops)? {
        None if bond_order_sum(relaxed).is_some_and(|sum| Some(sum) == bond_order_sum(meant)) => {
            clean_as(relaxed, report)
        }
        record => {
            report.absorb(drops);
            Ok(record)
        }
    }
}

fn bond_order_sum(smiles: &str) -> Option<usize> {
    let bonds = Molecule::from_smiles(smiles).ok()?.kekule_bonds().ok()?;
    let order = |bond: &Bond| match bond.order {
        BondOrder::Triple => 3,
        BondOrder::Double => 2,
        _ => 1,
    };
    Some(bonds.iter().map(order).sum())
}

fn atom(line: &str) -> Option<(u8, Point)> {
    let mut words = line.split_whitespace();
    let element = element::number(words.next()?)?;
    // Some files have Mathematica's exponents, such as 2.1997*^-6.
    let mut number = || words.next()?.replace("*^", "e").parse().ok();
    Some((element, [number()?, number()?, number()?]))
}

/// Reads QM9's `uncharacterized.txt`: the numbers of the molecules whose geometry is not that of their SMILES.
pub fn uncharacterised(bytes: &[u8]) -> BTreeSet<u32> {
    let is_separator = |c: char| c.is_whitespace() || matches!(c, ',' | ';');
    filled_lines(&text(bytes)).filter_map(|line| line.split(is_separator).next()?.parse().ok()).collect()
}
