//! Finds the parts of a record, and separates the coordinates from the rest of its connection table.

use ssd_geometry::Point;

use crate::{Error, MAX_ATOMS, element};

/// An error, and the index of the record's line that it is on.
pub(super) type Fault = (Error, usize);

/// Stands in a key for the coordinates of a V2000 atom.
const COORDINATES: char = '\0';

pub(crate) fn is_counts_line(line: &str) -> bool {
    let line = line.trim_end().as_bytes();
    let counts = line.get(..6).is_some_and(|counts| counts.iter().all(|b| b.is_ascii_digit() || *b == b' '));
    counts
        && line.len() > 30
        && [b"V2000", b"V3000"].iter().any(|v| line[line.len() - 5..].eq_ignore_ascii_case(*v))
}

/// A record's lines, sorted out.
pub(super) struct Block<'a> {
    pub(super) title: &'a str,
    pub(super) says_3d: bool,
    /// From the counts line to `M  END`.
    pub(super) table: &'a [&'a str],
    /// The lines after the table.
    pub(super) data: &'a [&'a str],
    pub(super) positions: Vec<Point>,
    /// The table without its coordinates: the same for every conformer of a molecule.
    pub(super) key: String,
    finite_only: bool,
}

fn malformed(reason: impl Into<String>, index: usize) -> Fault {
    (Error::MolBlock(reason.into()), index)
}

impl<'a> Block<'a> {
    pub(super) fn new(lines: &'a [&'a str], finite_only: bool) -> Result<Self, Fault> {
        // Editors add and drop blank lines above the counts line, and old files give it no version.
        let counts = lines.iter().position(|line| is_counts_line(line)).unwrap_or(3);
        let Some(length) = lines.iter().skip(counts).position(|line| line.starts_with("M  END")) else {
            return Err(malformed("it has no \"M  END\" line, so it is cut short or in another format", 0));
        };
        let (table, data) = lines[counts..].split_at(length + 1);
        if let Some(second) = data.iter().position(|line| line.starts_with("M  END")) {
            let reason = "a second molecule ends here: put a $$$$ line between the two";
            return Err(malformed(reason, counts + table.len() + second));
        }
        let header = &lines[..counts];
        let above = &header[..counts.saturating_sub(2)];
        let mut block = Self {
            title: above.iter().rfind(|line| !line.trim().is_empty()).or(above.last()).unwrap_or(&""),
            says_3d: counts >= 2
                && header[counts - 2].get(20..22).is_some_and(|d| d.eq_ignore_ascii_case("3D")),
            table,
            data,
            positions: Vec::new(),
            key: String::with_capacity(48 * table.len()),
            finite_only,
        };
        let read = if table[0].contains("3000") && table.get(1).is_some_and(|l| l.starts_with("M  V30")) {
            block.read_v3000()
        } else {
            block.read_v2000()
        };
        read.map(|()| block).map_err(|(error, index)| (error, counts + index))
    }

    /// The table with every atom at the origin, which the toolkit reads however wild the coordinates were.
    pub(super) fn table_at_origin(&self) -> String {
        self.key.replace(COORDINATES, &"    0.0000".repeat(3))
    }

    fn add_atom(&mut self, coordinates: [&str; 3], symbol: &str, index: usize) -> Result<(), Fault> {
        let mut position = [0.0; 3];
        for (value, text) in position.iter_mut().zip(coordinates) {
            let number = text.trim_ascii().parse().ok().filter(|x: &f32| x.is_finite() || !self.finite_only);
            *value = number.ok_or((Error::Coordinates { atom: self.positions.len() + 1 }, index))?;
        }
        self.positions.push(position);
        let is_name = symbol.len() == 2 && symbol.as_bytes()[1].is_ascii_lowercase();
        if is_name && !matches!(symbol, "Cl" | "Br") && element::number(symbol).is_none() {
            return Err(malformed(format!("{symbol} is not an element"), index));
        }
        Ok(())
    }

    fn add_to_key(&mut self, text: &str) {
        self.key.push_str(text);
        self.key.push('\n');
    }

    fn read_v2000(&mut self) -> Result<(), Fault> {
        let count =
            |columns| self.table[0].get(columns).and_then(|text: &str| text.trim().parse::<usize>().ok());
        let (Some(atoms), Some(bonds)) = (count(0..3), count(3..6)) else {
            return Err(malformed("this line should start with the atom and bond counts", 0));
        };
        if atoms + bonds + 2 > self.table.len() {
            return Err(malformed(format!("there are too few lines for {atoms} atoms and {bonds} bonds"), 0));
        }
        self.positions.reserve(atoms);
        for (index, line) in self.table.iter().enumerate() {
            if (atoms + 1..=atoms + bonds).contains(&index) && line.get(9..12) == Some("  6") {
                // Conformers of either hand are wedged on the same bond, one up and one down.
                self.key.extend([&line[..9], "  1", &line[12..], "\n"]);
            } else if !(1..=atoms).contains(&index) {
                self.add_to_key(line);
            } else if line.len() > 31 && line.is_ascii() {
                let symbol = line[31..line.len().min(34)].trim_ascii();
                self.add_atom([&line[..10], &line[10..20], &line[20..30]], symbol, index)?;
                self.key.push(COORDINATES);
                self.add_to_key(&line[30..]);
            } else {
                return Err(malformed(
                    "this line should be an atom, with x, y and z in ten columns each",
                    index,
                ));
            }
        }
        Ok(())
    }

    fn read_v3000(&mut self) -> Result<(), Fault> {
        let mut in_atoms = false;
        let mut joined = String::new();
        for (index, line) in self.table.iter().enumerate() {
            let part = line.strip_prefix("M  V30 ").unwrap_or(line).trim_end();
            joined.push_str(part.strip_suffix('-').unwrap_or(part));
            if part.ends_with('-') {
                continue;
            }
            let words: Vec<&str> = joined.split_ascii_whitespace().collect();
            match words[..] {
                [word, ref counts @ ..] if word.eq_ignore_ascii_case("COUNTS") => {
                    // The toolkit allocates whatever these promise.
                    let numbers: Vec<usize> = counts.iter().map_while(|word| word.parse().ok()).collect();
                    match numbers[..] {
                        [atoms, ..] if atoms > MAX_ATOMS => return Err((Error::TooManyAtoms(atoms), index)),
                        [_, _, ..] if numbers.iter().all(|&count| count < self.table.len()) => {}
                        _ => return Err(malformed("the counts do not fit the lines that follow", index)),
                    }
                }
                [edge, "ATOM"] => in_atoms = edge == "BEGIN",
                _ => {}
            }
            if line.starts_with("M  V30 ") {
                self.key.push_str("M  V30 ");
            }
            match words[..] {
                [id, symbol, x, y, z, ref rest @ ..] if in_atoms => {
                    self.add_atom([x, y, z], symbol, index)?;
                    self.add_to_key(&[&[id, symbol, "0 0 0"], rest].concat().join(" "));
                }
                _ => self.add_to_key(&joined),
            }
            joined.clear();
        }
        Ok(())
    }
}
