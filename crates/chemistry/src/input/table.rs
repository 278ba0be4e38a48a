//! The entries of a table with a SMILES column.

use std::io;

use super::rows::{Continuation, classify_continuation, peek_row, split_cells};
use super::{Entry, HEAD_CONTENT_LINES, Parsed, Stream, is_comment, smiles};
use crate::Error;
use crate::lines::Lines;
use crate::sdf::MAX_RECORD_BYTES;

pub(super) struct Table {
    /// The header's bytes with their line end, or nothing.
    pub(super) header: Vec<u8>,
    pub(super) notice: Option<String>,
    /// The number of lines before the first data row.
    pub(super) preamble_line_count: usize,
    pub(super) separator: u8,
    pub(super) names: Vec<String>,
    pub(super) smiles_column: usize,
    /// The first of these that is not empty is a row's title.
    pub(super) title_columns: Vec<usize>,
}

impl Table {
    pub(super) fn next_entry(&self, lines: &mut Lines<Stream>) -> io::Result<Option<Entry>> {
        while lines.number < self.preamble_line_count && lines.take()?.is_some() {}
        while let Some(mut row) = peek_row(lines, 0, self.separator)? {
            let (line, mut text) = (lines.number + 1, Vec::new());
            for _ in 0..row.line_count {
                lines.take_into(&mut text)?;
                text.push(b'\n');
            }
            if row.is_truncated && !self.has_valid_row_ahead(lines)? {
                self.skip_quoted_cell(lines)?;
                row.cells = Err(Error::TooLong { what: "row", limit: MAX_RECORD_BYTES });
            }
            // Joining files repeats the header.
            if row
                .cells
                .as_ref()
                .is_ok_and(|cells| cells.iter().all(String::is_empty) || *cells == self.names)
            {
                continue;
            }
            let may_be_comment = row.line_count == 1 && self.may_be_comment(&text);
            let parsed = row.cells.and_then(|cells| self.parse(cells));
            if parsed.is_ok() || !may_be_comment {
                return Ok(Some(Entry { line, text, parsed }));
            }
        }
        Ok(None)
    }

    /// Whether a line is a comment unless it is a valid row. `#7,C(C` is an invalid row, and `# 7,C(C` is not.
    fn may_be_comment(&self, text: &[u8]) -> bool {
        let line = String::from_utf8_lossy(text);
        let is_identifier = self.smiles_column > 0
            && line.contains(char::from(self.separator))
            && !line.trim_start().trim_start_matches('#').starts_with(' ');
        is_comment(&line) && !is_identifier
    }

    /// Distinguishes the rows after a stray quote from the lines of an oversized cell.
    fn has_valid_row_ahead(&self, lines: &mut Lines<Stream>) -> io::Result<bool> {
        for offset in 0..HEAD_CONTENT_LINES {
            let cells = lines.peek(offset)?.and_then(|line| split_cells(&line, self.separator));
            if cells.is_some_and(|cells| cells.len() == self.names.len() && self.parse(cells).is_ok()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Consumes the remaining lines of a row that is inside a quoted cell.
    fn skip_quoted_cell(&self, lines: &mut Lines<Stream>) -> io::Result<()> {
        while let Some(line) = lines.peek(0)? {
            let continuation = classify_continuation(&line, self.separator);
            if continuation != Continuation::Invalid {
                lines.take()?;
            }
            if matches!(continuation, Continuation::Invalid | Continuation::EndsRow) {
                break;
            }
        }
        Ok(())
    }

    fn parse(&self, mut row: Vec<String>) -> Result<Parsed, Error> {
        let columns = self.names.len();
        if row.iter().skip(columns).any(|cell| !cell.is_empty()) {
            let (cells, separator) = (row.len(), char::from(self.separator));
            let remedy = format!("put quotes round a cell that holds {separator:?}");
            return Err(Error::Row(format!("it has {cells} cells for {columns} columns; {remedy}")));
        }
        row.resize(columns, String::new());
        let mut parsed = smiles::parse(&row[self.smiles_column])?;
        if let Some(title) =
            self.title_columns.iter().map(|&column| &row[column]).find(|title| !title.is_empty())
        {
            parsed.title = title.clone();
        }
        let name = |(index, name): (usize, &String)| match &name[..] {
            "" => format!("column {}", index + 1),
            _ => name.clone(),
        };
        let named = self
            .names
            .iter()
            .enumerate()
            .zip(row)
            .filter(|((_, name), cell)| !name.is_empty() || !cell.is_empty());
        parsed.fields = named.map(|(column, cell)| (name(column), cell)).collect();
        Ok(parsed)
    }
}
