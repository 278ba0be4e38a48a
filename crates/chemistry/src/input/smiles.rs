//! Lines of a SMILES, an optional `|…|` extension and an optional name.

use std::io;

use super::columns::{SmilesRank, rank_smiles_name};
use super::{Entry, Parsed, Stream, is_comment};
use crate::lines::{Lines, check_length};
use crate::{Error, Molecule};

/// The state of reading a list.
#[derive(Default)]
pub(super) struct List {
    has_entries: bool,
    header: Option<String>,
}

impl List {
    pub(super) fn read_entry(&mut self, lines: &mut Lines<Stream>) -> io::Result<Option<Entry>> {
        let mut text = Vec::new();
        while lines.take_into(&mut text)? {
            let decoded = String::from_utf8_lossy(&text);
            let (line, length_check) = (decoded.trim_start_matches('\u{feff}').trim(), check_length(&text));
            if length_check.is_err() || !(line.is_empty() || is_comment(line) || self.accept_header(line)) {
                let parsed = length_check.and_then(|()| parse(line));
                self.has_entries = true;
                text.push(b'\n');
                return Ok(Some(Entry { line: lines.number, parsed, text }));
            }
            text.clear();
        }
        Ok(None)
    }

    /// Whether `line` is the header, or one that concatenating files left. A digit suggests an identifier.
    fn accept_header(&mut self, line: &str) -> bool {
        let (first_word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let (is_first, has_digit) =
            (!self.has_entries && self.header.is_none(), rest.contains(char::is_numeric));
        let is_header = match rank_smiles_name(first_word) {
            SmilesRank::None => return false,
            SmilesRank::Partial => is_first && !has_digit,
            SmilesRank::Exact | SmilesRank::Isomeric => is_first || !has_digit,
        };
        if is_header {
            self.header = Some(line.to_owned());
        }
        self.header.as_deref() == Some(line)
    }
}

/// Whether `text` starts like the content of a CXSMILES extension, such as `&1:1` or `wU:3.3`.
pub(super) fn is_extension(text: &str) -> bool {
    let is_key =
        |key: &str| key.len() <= 8 && key.chars().all(|c| c.is_ascii_alphanumeric() || "&^".contains(c));
    text.starts_with(['$', '(']) || text == "r" || text.split_once(':').is_some_and(|(key, _)| is_key(key))
}

/// The SMILES with its extension, and the name, which may be empty.
pub(super) fn split_name(line: &str) -> Result<(String, &str), Error> {
    // Joining files leaves byte order marks in the middle.
    let line = line.trim_start_matches('\u{feff}').trim();
    let (structure, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let structure = structure.trim_matches('"');
    let Some(rest) = rest.trim_start().strip_prefix('|') else {
        return Ok((structure.to_owned(), rest.trim()));
    };
    let unclosed = || Error::Smiles("the CXSMILES part has no closing |".into());
    let (extension, name) = rest.split_once('|').ok_or_else(unclosed)?;
    Ok((format!("{structure} |{extension}|"), name.trim()))
}

pub(super) fn parse(line: &str) -> Result<Parsed, Error> {
    let (smiles, name) = split_name(line)?;
    let molecule = Molecule::from_smiles(&smiles)?;
    Ok(Parsed { title: if name.is_empty() { smiles } else { name.into() }, molecule, fields: Vec::new() })
}
