//! A table's first rows under each possible separator, and the kinds of their cells.

use std::collections::HashMap;
use std::io;

use super::rows::peek_row;
use super::{Stream, is_comment, smiles};
use crate::Error;
use crate::lines::Lines;

pub(super) const SEPARATORS: [u8; 4] = *b",\t;|";

/// One of the first rows, under one separator.
pub(super) struct HeadRow {
    /// The index of its first line, from 0.
    pub(super) offset: usize,
    pub(super) line_count: usize,
    pub(super) cells: Vec<String>,
    pub(super) is_comment: bool,
}

impl HeadRow {
    pub(super) fn count_filled_cells(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    pub(super) fn get_cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell)
    }
}

/// The first rows under one separator, without the blank ones.
pub(super) struct Head {
    pub(super) separator: u8,
    pub(super) rows: Vec<HeadRow>,
}

impl Head {
    /// The heads under those `separators` that account for the most lines inside quoted cells.
    pub(super) fn read_all(
        lines: &mut Lines<Stream>,
        head_lines: &[String],
        separators: impl Iterator<Item = u8>,
    ) -> io::Result<Vec<Self>> {
        let mut heads: Vec<_> =
            separators.map(|separator| Self::read(lines, head_lines, separator)).collect::<Result<_, _>>()?;
        let count_inner_lines = |head: &Self| head.rows.iter().map(|row| row.line_count - 1).sum::<usize>();
        let max_count = heads.iter().map(count_inner_lines).max().unwrap_or(0);
        heads.retain(|head| count_inner_lines(head) == max_count);
        Ok(heads)
    }

    fn read(lines: &mut Lines<Stream>, head_lines: &[String], separator: u8) -> io::Result<Self> {
        let (mut rows, mut offset) = (Vec::new(), 0);
        while let Some(line) = head_lines.get(offset)
            && let Some(row) = peek_row(lines, offset, separator)?
        {
            // `#1,CCO` is a row with a numbered identifier, and `sep=;` is a directive to spreadsheets.
            let line = line.trim();
            let is_numbered = line.get(1..).is_some_and(|rest| rest.starts_with(char::is_numeric));
            let is_comment = is_comment(line) && !is_numbered || line.len() <= 5 && line.starts_with("sep=");
            let cells = row.cells.unwrap_or_else(|_| vec![line.to_owned()]);
            rows.push(HeadRow { offset, line_count: row.line_count, cells, is_comment });
            offset += row.line_count;
        }
        rows.retain(|row| row.count_filled_cells() > 0);
        Ok(Self { separator, rows })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CellKind {
    Text,
    /// It has the syntax of a SMILES, but is not a supported molecule.
    InvalidMolecule,
    /// A SMILES followed by other words.
    NamedMolecule,
    Molecule,
}

/// Parses each distinct cell once.
#[derive(Default)]
pub(super) struct Classifier(HashMap<String, CellKind>);

impl Classifier {
    pub(super) fn classify(&mut self, cell: &str) -> CellKind {
        if !cell.trim_start().starts_with(|c| "BCNOPSFIbcnops[*\"".contains(c)) {
            return CellKind::Text;
        }
        *self.0.entry(cell.to_owned()).or_insert_with(|| match smiles::parse(cell) {
            Ok(_) if smiles::split_name(cell).is_ok_and(|(_, name)| name.is_empty()) => CellKind::Molecule,
            Ok(_) => CellKind::NamedMolecule,
            Err(Error::Smiles(_) | Error::Empty) => CellKind::Text,
            Err(_) => CellKind::InvalidMolecule,
        })
    }

    pub(super) fn is_readable(&mut self, cell: &str) -> bool {
        matches!(self.classify(cell), CellKind::Molecule | CellKind::NamedMolecule)
    }

    pub(super) fn has_molecule(&mut self, row: &HeadRow) -> bool {
        !row.is_comment && row.cells.iter().any(|cell| self.classify(cell) == CellKind::Molecule)
    }
}
