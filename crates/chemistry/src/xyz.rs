//! XYZ files: frames of an atom count, a comment, and a line for each atom.
//! [`structures::open`](crate::structures::open) reads them.
//!
//! ```
//! let mut file = Vec::new();
//! let helium = ssd_chemistry::Atom { element: 2, charge: 0, isotope: 0 };
//! ssd_chemistry::xyz::append(&mut file, "one\natom", &[helium], &[[0.0, 1.5, -2.0]]);
//! assert_eq!(file, b"1\none atom\nHe     0.0000     1.5000    -2.0000\n");
//! ```

use std::io::{self, Read};

use ssd_geometry::Point;

use crate::lines::{Lines, check_length};
use crate::sdf::MAX_RECORD_BYTES;
use crate::{Atom, Error, Rejected, Structure, element};

/// Appends one frame. Control characters in the comment become spaces.
///
/// # Panics
/// If there is not one position for each atom.
pub fn append(out: &mut Vec<u8>, comment: &str, atoms: &[Atom], positions: &[Point]) {
    assert_eq!(atoms.len(), positions.len(), "each atom needs one position");
    out.extend(format!("{}\n{}\n", atoms.len(), comment.replace(char::is_control, " ")).bytes());
    for (atom, [x, y, z]) in atoms.iter().zip(positions) {
        out.extend(format!("{:<2} {x:10.4} {y:10.4} {z:10.4}\n", element::symbol(atom.element)).bytes());
    }
}

fn atom_count(line: &str) -> Option<usize> {
    line.trim().parse().ok()
}

/// An atomic number, or a symbol in any letter case that may be numbered, as in `C12`.
fn element_of(word: &str) -> Option<u8> {
    if let Ok(number) = word.parse() {
        return element::number(element::symbol(number));
    }
    let mut symbol = word.trim_end_matches(|c: char| c.is_ascii_digit()).to_ascii_lowercase();
    symbol.get_mut(..1)?.make_ascii_uppercase();
    element::number(&symbol)
}

fn atom_row(line: &str) -> Result<(Atom, Point), Error> {
    check_length(line.as_bytes())?;
    let [name, x, y, z] = line.split_whitespace().take(4).collect::<Vec<_>>()[..] else {
        return Err(Error::Xyz("this line should be an element, x, y and z, between spaces or tabs".into()));
    };
    let unread = |word: &str, what| Error::Xyz(format!("`{word:.20}` is not {what}"));
    let element = element_of(name).ok_or_else(|| unread(name, "an element's symbol or atomic number"))?;
    // QM9's own files have Mathematica's exponents.
    let number =
        |word: &str| word.replace("*^", "e").parse().map_err(|_| unread(word, "a number such as -1.25"));
    Ok((Atom { element, charge: 0, isotope: 0 }, [number(x)?, number(y)?, number(z)?]))
}

/// A stream of frames. Each runs to the next line that is a lone count, so a bad one costs no other.
pub(crate) struct Frames<R> {
    lines: Lines<R>,
    number: usize,
    /// The lines taken for the current entry.
    text: String,
}

/// An error, and its line.
type Fault = (Error, usize);

impl<R: Read> Frames<R> {
    pub(crate) fn new(lines: Lines<R>) -> Self {
        Self { lines, number: 0, text: String::new() }
    }

    pub(crate) fn read(&mut self) -> io::Result<Option<Result<Structure, Rejected>>> {
        self.text.clear();
        // Text between frames is passed over, unless it holds atoms or is all there is.
        let (mut first_line, mut has_atoms) = (None, false);
        while let Some(row) = self.take_row()? {
            first_line.get_or_insert(self.lines.number);
            has_atoms |= atom_row(&row).is_ok();
        }
        let count = self.peek()?.as_deref().and_then(atom_count);
        let frame = match (first_line, count) {
            (Some(line), _) if has_atoms || count.is_none() && self.number == 0 => {
                Err((Error::Xyz("a frame should start with its atom count, alone on a line".into()), line))
            }
            (_, Some(count)) => self.frame(count)?,
            (_, None) => return Ok(None),
        };
        self.number += 1;
        if frame.is_err() {
            while self.take_row()?.is_some() {}
        }
        let rejected =
            |(error, line)| Rejected { error, number: self.number, line, text: self.text.clone().into() };
        Ok(Some(frame.map_err(rejected)))
    }

    fn frame(&mut self, count: usize) -> io::Result<Result<Structure, Fault>> {
        self.text.clear();
        self.take()?;
        let start = self.lines.number;
        let comment = self.take()?.unwrap_or_default();
        if let Err(error) = crate::toolkit::check_size(count).and(check_length(comment.as_bytes())) {
            return Ok(Err((error, start)));
        }
        let miscounted = |found: &str| {
            let reason = format!("the count is {count}, but {found} atoms follow the comment line");
            Ok(Err((Error::Xyz(reason), start)))
        };
        let mut structure = Structure { title: comment.trim().into(), ..Structure::default() };
        for found in 0..count {
            match self.take_row()?.as_deref().map(atom_row) {
                Some(Ok((atom, position))) => {
                    structure.molecule.atoms.push(atom);
                    structure.positions.push(position);
                }
                Some(Err(error)) => return Ok(Err((error, self.lines.number))),
                None => return miscounted(&format!("only {found}")),
            }
        }
        if self.peek()?.is_some_and(|line| atom_row(&line).is_ok()) {
            return miscounted("more");
        }
        Ok(Ok(structure))
    }

    /// The next line that is not blank, which is left to be taken.
    fn peek(&mut self) -> io::Result<Option<String>> {
        loop {
            match self.lines.peek(0)? {
                Some(line) if line.trim().is_empty() => self.lines.take()?,
                other => return Ok(other),
            };
        }
    }

    /// Takes the next line that is not blank, unless it starts a frame.
    fn take_row(&mut self) -> io::Result<Option<String>> {
        if self.peek()?.is_some_and(|line| atom_count(&line).is_none()) { self.take() } else { Ok(None) }
    }

    fn take(&mut self) -> io::Result<Option<String>> {
        let line = self.lines.take()?;
        if let Some(line) = line.as_deref().filter(|_| self.text.len() < MAX_RECORD_BYTES) {
            self.text.extend([line, "\n"]);
        }
        Ok(line)
    }
}
