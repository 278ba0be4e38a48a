//! Infers a table's separator and columns from its first rows.

use std::collections::{BTreeMap, BTreeSet};

use super::columns::{SmilesRank, find_title_columns, rank_smiles_name};
use super::head::{CellKind, Classifier, Head, HeadRow, SEPARATORS};
use super::header::{find_best_rank, find_header};
use super::rows::SPACE;
use super::table::Table;
use super::{InputError, Stream, smiles};
use crate::lines::Lines;

/// The table that `head_lines`, the first of `lines`, begin. Gives `None` for a list with the SMILES first,
/// unless `is_table` is set.
pub(super) fn infer_table(
    file_name: &str,
    lines: &mut Lines<Stream>,
    head_lines: &[String],
    is_table: bool,
) -> Result<Option<Table>, InputError> {
    let separators = SEPARATORS.into_iter().chain((!is_table).then_some(SPACE));
    let heads = Head::read_all(lines, head_lines, separators)
        .map_err(|cause| InputError::Io { name: file_name.into(), cause })?;
    let classifier = &mut Classifier::default();
    if let Some((head, index)) = find_header(&heads, classifier, is_table) {
        return build_table_with_header(file_name, lines, head, index).map(Some);
    }
    let first_lines = heads[0].rows.iter().map(|row| &head_lines[row.offset]);
    let list_molecules: BTreeSet<_> =
        first_lines.filter(|line| !is_table && classifier.is_readable(line)).collect();
    match find_smiles_column(&heads, classifier, is_table) {
        Some((head, column, count)) if count > 2 * list_molecules.len() => {
            Ok(Some(build_table_without_header(head, column, classifier)))
        }
        _ if is_table && heads[0].rows.iter().any(|row| !row.is_comment) => {
            Err(InputError::NoSmilesColumn(file_name.into()))
        }
        _ => Ok(None),
    }
}

fn build_table_with_header(
    file_name: &str,
    lines: &Lines<Stream>,
    head: &Head,
    index: usize,
) -> Result<Table, InputError> {
    let HeadRow { offset, line_count, cells: names, .. } = &head.rows[index];
    let (rank, smiles_column) = find_best_rank(names);
    let columns: Vec<_> = names.iter().filter(|name| rank_smiles_name(name) == rank).cloned().collect();
    if columns.len() > 1 {
        return Err(InputError::SeveralSmilesColumns { name: file_name.into(), columns });
    }
    let header_lines = (*offset..offset + line_count).flat_map(|offset| [lines.get_peeked(offset), b"\n"]);
    let skipped_count = head.rows[..index].iter().filter(|row| !row.is_comment).count();
    let notice = (skipped_count > 0 || rank == SmilesRank::Partial).then(|| {
        let (line, name) = (offset + 1, &names[smiles_column]);
        let skipped = if skipped_count > 0 { "; the lines above it are skipped" } else { "" };
        format!("line {line} is the header, and {name:?} is the SMILES column{skipped}")
    });
    Ok(Table {
        header: header_lines.collect::<Vec<_>>().concat(),
        notice,
        preamble_line_count: offset + line_count,
        separator: head.separator,
        title_columns: find_title_columns(names).into_iter().filter(|&c| c != smiles_column).collect(),
        names: names.clone(),
        smiles_column,
    })
}

/// The head and the column with the most distinct molecules, and their count. The column must have over
/// twice as many as any other, since values such as `N` and `CO` are SMILES too.
fn find_smiles_column<'a>(
    heads: &'a [Head],
    classifier: &mut Classifier,
    is_table: bool,
) -> Option<(&'a Head, usize, usize)> {
    let mut best = None;
    for head in heads {
        let mut molecules: BTreeMap<usize, BTreeSet<&str>> = BTreeMap::new();
        for row in head.rows.iter().filter(|row| !row.is_comment) {
            // `|` also encloses a CXSMILES extension, which must stay with its SMILES.
            if head.separator == b'|' && row.cells.iter().any(|cell| smiles::is_extension(cell)) {
                continue;
            }
            // In a list, a first word such as `C(C` is a mistyped SMILES and not an identifier.
            if head.separator == SPACE && row.cells[0].contains(['(', '[', '=', '@']) {
                continue;
            }
            for (column, cell) in row.cells.iter().enumerate() {
                let kind = classifier.classify(cell);
                let is_single_column = is_table && !cell.contains(SEPARATORS.map(char::from));
                if kind == CellKind::Molecule
                    || kind == CellKind::NamedMolecule && is_single_column && row.cells.len() == 1
                {
                    molecules.entry(column).or_default().insert(cell);
                }
            }
        }
        let mut counts: Vec<_> = molecules.iter().map(|(&column, cells)| (cells.len(), column)).collect();
        counts.sort_unstable();
        let Some((count, column)) = counts.pop() else { continue };
        let is_unambiguous = counts.last().is_none_or(|&(second, _)| count > 2 * second);
        if is_unambiguous && best.is_none_or(|(_, _, best_count)| count > best_count) {
            best = Some((head, column, count));
        }
    }
    best
}

fn build_table_without_header(head: &Head, smiles_column: usize, classifier: &mut Classifier) -> Table {
    let mut rows = head.rows.iter().filter(|row| !row.is_comment);
    let preamble_line_count = rows.clone().next().map_or(0, |row| row.offset);
    let first_valid = rows.find(|row| classifier.is_readable(row.get_cell(smiles_column)));
    let column_count = first_valid.map_or(smiles_column + 1, |row| row.cells.len());
    Table {
        header: Vec::new(),
        notice: None,
        preamble_line_count,
        separator: head.separator,
        names: (1..=column_count).map(|number| format!("column {number}")).collect(),
        smiles_column,
        title_columns: (0..column_count).find(|&column| column != smiles_column).into_iter().collect(),
    }
}
