//! Writes many conformers of one molecule.

use ssd_geometry::Point;

use crate::{Bond, BondOrder, Error, Molecule, element};

/// V2000 counts have three columns.
const V2000_LIMIT: usize = 999;
/// V2000 coordinates have ten columns, of which four are decimals.
const COORDINATE_LIMIT: f32 = 9_999.0;

/// A molecule prepared for writing. Its stereochemistry is carried by the coordinates alone.
#[derive(Clone, Debug)]
pub struct Writer {
    /// The text before each atom's coordinates, and lastly the text after them all.
    pieces: Vec<String>,
    v3000: bool,
}

impl Writer {
    /// Kekulises the molecule and lays out its connection table: V2000 up to 999 atoms or bonds, else V3000.
    pub fn new(molecule: &Molecule) -> Result<Self, Error> {
        let (bonds, radicals) = molecule.kekule_form()?;
        let mut valences = vec![0; molecule.atoms.len()];
        for bond in &bonds {
            bond.atoms.iter().for_each(|&atom| valences[usize::from(atom)] += bond_type(bond));
        }
        // Readers fill a radical with hydrogens unless its valence is stated.
        let stated: Vec<_> = radicals.iter().zip(valences).map(|(radical, v)| radical.then_some(v)).collect();
        Ok(Self::lay_out(molecule, &bonds, &stated, false))
    }

    /// Keeps the bonds as they are and states no valence, so readers judge the graph as it was given.
    /// V3000 holds the `positions` that V2000 cannot.
    pub(crate) fn verbatim(molecule: &Molecule, positions: &[Point]) -> Self {
        let is_wild = !positions.as_flattened().iter().all(|&x| fits_ten_columns(x));
        Self::lay_out(molecule, &molecule.bonds, &vec![None; molecule.atoms.len()], is_wild)
    }

    fn lay_out(molecule: &Molecule, bonds: &[Bond], valences: &[Option<i32>], needs_v3000: bool) -> Self {
        let v3000 = needs_v3000 || molecule.atoms.len().max(bonds.len()) > V2000_LIMIT;
        let layout = if v3000 { layout_v3000 } else { layout_v2000 };
        let text = format!("\n  ssd               3D\n\n{}M  END\n", layout(molecule, bonds, valences));
        Self { pieces: text.split(COORDINATES).map(str::to_owned).collect(), v3000 }
    }

    /// Appends one record, or nothing on error. The title and the fields cannot break out of their places.
    pub fn append<N: AsRef<str>, V: AsRef<str>>(
        &self,
        out: &mut Vec<u8>,
        title: &str,
        positions: &[Point],
        fields: impl IntoIterator<Item = (N, V)>,
    ) -> Result<(), Error> {
        let atoms = self.pieces.len() - 1;
        if positions.len() != atoms {
            return Err(Error::PositionCount { positions: positions.len(), atoms });
        }
        if let Some(atom) = positions.iter().position(|p| !p.iter().all(|&x| fits_ten_columns(x))) {
            return Err(Error::Coordinates { atom: atom + 1 });
        }
        if atoms > 1 && positions.iter().all(|position| *position == positions[0]) {
            return Err(Error::Collapsed);
        }
        self.append_unchecked(out, title, positions, fields);
        Ok(())
    }

    pub(crate) fn append_unchecked<N: AsRef<str>, V: AsRef<str>>(
        &self,
        out: &mut Vec<u8>,
        title: &str,
        positions: &[Point],
        fields: impl IntoIterator<Item = (N, V)>,
    ) {
        push_text(out, title, super::is_counts_line(title));
        for (piece, position) in self.pieces.iter().zip(positions) {
            out.extend_from_slice(piece.as_bytes());
            for &value in position {
                if !self.v3000 {
                    out.extend_from_slice(&ten_columns(value));
                } else if fits_ten_columns(value) {
                    out.push(b' ');
                    out.extend_from_slice(ten_columns(value).trim_ascii());
                } else {
                    out.extend_from_slice(format!(" {value:e}").as_bytes());
                }
            }
        }
        out.extend_from_slice(self.pieces[positions.len()].as_bytes());
        for (name, value) in fields {
            out.extend_from_slice(b">  <");
            push_text(out, &name.as_ref().replace('<', "(").replace('>', ")"), false);
            out.extend_from_slice(b">\n");
            // A blank line would end the value.
            for line in value.as_ref().split(['\n', '\r']).filter(|line| !line.trim().is_empty()) {
                push_text(out, line, line.starts_with('>') && line.contains('<'));
                out.push(b'\n');
            }
            out.push(b'\n');
        }
        out.extend_from_slice(b"$$$$\n");
    }
}

/// Appends text on one line, behind an apostrophe if a reader would take it for part of the format.
fn push_text(out: &mut Vec<u8>, text: &str, reserved: bool) {
    let start = text.trim_start_matches(|c: char| c.is_whitespace() || c.is_control());
    if reserved || start.starts_with("$$$$") || start.starts_with("M  END") {
        out.push(b'\'');
    }
    out.extend(text.bytes().map(|byte| if byte.is_ascii_control() && byte != b'\t' { b' ' } else { byte }));
}

fn fits_ten_columns(value: f32) -> bool {
    value.abs() < COORDINATE_LIMIT
}

/// A coordinate in the 10⁻⁴ Å that files keep.
pub(crate) fn as_written(value: f32) -> f64 {
    (f64::from(value) * 1e4).round_ties_even()
}

/// The same as `{:10.4}`, several times faster.
fn ten_columns(value: f32) -> [u8; 10] {
    let scaled = as_written(value) as i32;
    let mut text = *b"     .    ";
    let mut rest = scaled.unsigned_abs();
    for column in [9, 8, 7, 6, 4, 3, 2, 1, 0] {
        if rest == 0 && column < 4 {
            text[column] = if scaled < 0 { b'-' } else { b' ' };
            break;
        }
        text[column] = b'0' + (rest % 10) as u8;
        rest /= 10;
    }
    text
}

/// Marks the place of an atom's coordinates in a layout.
const COORDINATES: char = '\0';

/// The format's number for a bond, which is its order unless it is aromatic.
fn bond_type(bond: &Bond) -> i32 {
    match bond.order {
        BondOrder::Single => 1,
        BondOrder::Double => 2,
        BondOrder::Triple => 3,
        BondOrder::Aromatic => 4,
    }
}

fn layout_v2000(molecule: &Molecule, bonds: &[Bond], valences: &[Option<i32>]) -> String {
    let mut text = format!("{:3}{:3}  0  0  1  0  0  0  0  0999 V2000\n", molecule.atoms.len(), bonds.len());
    for (atom, valence) in molecule.atoms.iter().zip(valences) {
        let valence = valence.map_or(0, |valence| if valence == 0 { 15 } else { valence });
        let symbol = element::symbol(atom.element);
        text += &format!("{COORDINATES} {symbol:3} 0  0  0  0  0{valence:3}  0  0  0  0  0  0\n");
    }
    for bond in bonds {
        text += &format!("{:3}{:3}{:3}  0\n", bond.atoms[0] + 1, bond.atoms[1] + 1, bond_type(bond));
    }
    let charges: Vec<i32> = molecule.atoms.iter().map(|atom| atom.charge.into()).collect();
    let isotopes: Vec<i32> = molecule.atoms.iter().map(|atom| atom.isotope.into()).collect();
    for (property, values) in [("CHG", charges), ("ISO", isotopes)] {
        let set = (1..).zip(values).filter(|&(_, value)| value != 0);
        let entries: Vec<String> = set.map(|(atom, value)| format!("{atom:4}{value:4}")).collect();
        for line in entries.chunks(8) {
            text += &format!("M  {property}{:3}{}\n", line.len(), line.concat());
        }
    }
    text
}

fn layout_v3000(molecule: &Molecule, bonds: &[Bond], valences: &[Option<i32>]) -> String {
    let mut text = String::from("  0  0  0  0  0  0  0  0  0  0999 V3000\nM  V30 BEGIN CTAB\n");
    text += &format!("M  V30 COUNTS {} {} 0 0 1\nM  V30 BEGIN ATOM\n", molecule.atoms.len(), bonds.len());
    for (number, (atom, valence)) in (1..).zip(molecule.atoms.iter().zip(valences)) {
        text += &format!("M  V30 {number} {}{COORDINATES} 0", element::symbol(atom.element));
        let valence = valence.map_or(0, |valence| if valence == 0 { -1 } else { valence });
        for (key, value) in [("CHG", atom.charge.into()), ("MASS", atom.isotope.into()), ("VAL", valence)] {
            if value != 0 {
                text += &format!(" {key}={value}");
            }
        }
        text.push('\n');
    }
    text += "M  V30 END ATOM\n";
    if bonds.is_empty() {
        return text + "M  V30 END CTAB\n";
    }
    text += "M  V30 BEGIN BOND\n";
    for (number, bond) in (1..).zip(bonds) {
        text += &format!("M  V30 {number} {} {} {}\n", bond_type(bond), bond.atoms[0] + 1, bond.atoms[1] + 1);
    }
    text + "M  V30 END BOND\nM  V30 END CTAB\n"
}
