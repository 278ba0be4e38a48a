//! Cuts lines into the rows and cells of a table.

use std::io;

use super::Stream;
use crate::Error;
use crate::lines::{Lines, check_length};
use crate::sdf::MAX_RECORD_BYTES;

/// Separates an identifier from the rest of its line, in a list such as `m1 CCO`.
pub(super) const SPACE: u8 = b' ';
/// The memory of a buffered line, apart from its text.
const LINE_OVERHEAD_BYTES: usize = 32;

pub(super) struct Row {
    /// More than 1 if a quoted cell contains line ends.
    pub(super) line_count: usize,
    pub(super) cells: Result<Vec<String>, Error>,
    /// Whether a quoted cell was still open when the row or one of its lines exceeded its size limit.
    pub(super) is_truncated: bool,
}

/// The trimmed cells of one row, or `None` if it ends inside quotes.
pub(super) fn split_cells(row: &str, separator: u8) -> Option<Vec<String>> {
    let trim_cell = |cell: &str| cell.trim().to_owned();
    // Concatenating files leaves byte order marks in the middle.
    let row = row.trim_start_matches('\u{feff}');
    if separator == SPACE {
        return Some(row.trim().splitn(2, char::is_whitespace).map(trim_cell).collect());
    }
    if !row.contains('"') {
        return Some(row.split(char::from(separator)).map(trim_cell).collect());
    }
    // An open quote consumes the row that is appended here.
    let text = format!("{row}\nend");
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    let mut rows = builder.from_reader(text.as_bytes()).into_records();
    let first = rows.next()?.ok()?;
    rows.next().map(|_| first.iter().map(trim_cell).collect())
}

/// The effect of a line that starts inside a quoted cell.
#[derive(PartialEq)]
pub(super) enum Continuation {
    /// It has no unescaped quote.
    Inside,
    /// It closes the cell and opens another.
    Reopens,
    EndsRow,
    /// Its first quote cannot close a cell, so the opening quote was a stray one.
    Invalid,
}

pub(super) fn classify_continuation(line: &str, separator: u8) -> Continuation {
    let unescaped = line.replace("\"\"", "");
    let Some((_, after)) = unescaped.split_once('"') else { return Continuation::Inside };
    match after.trim_start_matches(' ').bytes().next() {
        Some(byte) if byte != separator => Continuation::Invalid,
        _ if split_cells(&format!("\"{line}"), separator).is_some() => Continuation::EndsRow,
        _ => Continuation::Reopens,
    }
}

/// The row that starts `offset` lines after the next line, without consuming it.
///
/// A row extends only to a valid closing quote, so a stray quote invalidates no other row.
pub(super) fn peek_row(lines: &mut Lines<Stream>, offset: usize, separator: u8) -> io::Result<Option<Row>> {
    let Some(mut text) = lines.peek(offset)? else { return Ok(None) };
    let mut length_check = check_length(lines.get_peeked(offset));
    let mut cells = split_cells(&text, separator);
    let (mut line_count, mut peeked_count, mut is_truncated) = (1, 1, false);
    while cells.is_none() && length_check.is_ok() && !is_truncated {
        let Some(line) = lines.peek(offset + peeked_count)? else { break };
        let continuation = classify_continuation(&line, separator);
        if continuation == Continuation::Invalid {
            break;
        }
        length_check = check_length(lines.get_peeked(offset + peeked_count));
        text.extend(["\n", &line]);
        peeked_count += 1;
        if continuation != Continuation::Inside {
            line_count = peeked_count;
        }
        if continuation == Continuation::EndsRow {
            cells = split_cells(&text, separator);
            break;
        }
        is_truncated =
            length_check.is_err() || text.len() + peeked_count * LINE_OVERHEAD_BYTES > MAX_RECORD_BYTES;
    }
    let cells = length_check.and_then(|()| cells.ok_or_else(|| Error::Row("a quote is never closed".into())));
    Ok(Some(Row { line_count, cells, is_truncated }))
}
