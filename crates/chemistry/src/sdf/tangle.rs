//! Keeps a tangle of bonds from the toolkit, whose reader can search its rings for minutes.
//! A generator's collapsed sample has such bonds, and must still be read and counted.

use std::collections::HashMap;

use crate::toolkit::check_rings;
use crate::{Bond, BondOrder, Error};

/// Holds a block's key to the limits on rings. Every bond that it counts must be legible, so that none is missed.
pub(super) fn check_bonds(key: &str, atoms: usize) -> Result<(), Error> {
    let number = |word: &str| word.trim().parse::<usize>().ok();
    let is_v3000 = key.lines().nth(1).is_some_and(|line| line.starts_with("M  V30"));
    let mut lines = key.lines();
    let (count, labels): (_, Vec<_>) = if is_v3000 {
        // The counts follow the version and `BEGIN CTAB`.
        let count = lines.nth(2).and_then(|line| line.split_whitespace().nth(4));
        let ends = |line: &str| match line.split_whitespace().take(6).collect::<Vec<_>>()[..] {
            [_, _, _, kind, a, b] => number(kind).and(Some([number(a)?, number(b)?])),
            _ => None,
        };
        (count, lines.filter_map(ends).collect())
    } else {
        let count = lines.next().and_then(|line| line.get(3..6));
        let ends = |line: &str| Some([number(line.get(..3)?)?, number(line.get(3..6)?)?]);
        (count, lines.skip(atoms).take(count.and_then(number).unwrap_or(0)).filter_map(ends).collect())
    };
    if count.and_then(number).is_none_or(|count| count > labels.len()) {
        return Err(Error::MolBlock("a bond is missing, or does not give the numbers of two atoms".into()));
    }
    // V3000 may number its atoms in any way.
    let mut indices = HashMap::with_capacity(atoms);
    let mut index = |label| {
        let next = indices.len();
        *indices.entry(label).or_insert(next)
    };
    let bonds: Vec<_> = labels.into_iter().map(|ends| ends.map(&mut index)).collect();
    check_rings(atoms.max(indices.len()), bonds.into_iter())
}

/// The table without its bonds, and those bonds, if it is well formed.
pub(super) fn detach_bonds(table: &str, atoms: usize) -> Option<(String, Vec<Bond>)> {
    let mut lines: Vec<&str> = table.lines().collect();
    let find = |text: &str| lines.iter().position(|line| line.starts_with(text));
    let (counts_at, counts, rows, is_v3000) = match find("M  V30 BEGIN BOND") {
        Some(start) => {
            let counts = format!("M  V30 COUNTS {atoms} 0 0 0 0");
            (find("M  V30 COUNTS")?, counts, start + 1..find("M  V30 END BOND")?, true)
        }
        None => {
            let bonds: usize = lines.first()?.get(3..6)?.trim().parse().ok()?;
            (0, format!("{atoms:3}  0{}", &lines[0][6..]), atoms + 1..atoms + 1 + bonds, false)
        }
    };
    let read = |line: &&str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, kind, a, b, ..] if is_v3000 => bond([a, b, kind], atoms),
        _ => bond([line.get(..3)?, line.get(3..6)?, line.get(6..9)?], atoms),
    };
    let bonds = lines.get(rows.clone())?.iter().map(read).collect::<Option<_>>()?;
    lines[counts_at] = &counts;
    lines.drain(if is_v3000 { rows.start - 1..rows.end + 1 } else { rows });
    Some((lines.join("\n"), bonds))
}

fn bond(words: [&str; 3], atoms: usize) -> Option<Bond> {
    use BondOrder::{Aromatic, Double, Single, Triple};
    let [a, b, kind] = words.map(|word| word.trim().parse::<u16>().ok()?.checked_sub(1));
    let ends = [a?, b?];
    let order = *[Single, Double, Triple, Aromatic].get(usize::from(kind?))?;
    ends.iter().all(|&end| usize::from(end) < atoms).then_some(Bond { atoms: ends, order })
}
