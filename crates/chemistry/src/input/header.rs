//! Finds a table's header among its first rows.

use super::columns::{SmilesRank, rank_smiles_name};
use super::head::{CellKind, Classifier, Head, HeadRow, SEPARATORS};
use super::rows::SPACE;

/// The best rank among the `cells`, and the index of a cell that has it.
pub(super) fn find_best_rank(cells: &[String]) -> (SmilesRank, usize) {
    cells.iter().map(|cell| rank_smiles_name(cell)).zip(0..).max().unwrap_or((SmilesRank::None, 0))
}

/// The head with the most plausible header, and the index of that row.
pub(super) fn find_header<'a>(
    heads: &'a [Head],
    classifier: &mut Classifier,
    is_table: bool,
) -> Option<(&'a Head, usize)> {
    let mut candidates = Vec::new();
    for head in heads {
        for (index, row) in head.rows.iter().enumerate() {
            let (rank, column) = find_best_rank(&row.cells);
            let is_list =
                !is_table && (row.count_filled_cells() < 2 || head.separator == SPACE && column == 0);
            if rank > SmilesRank::None && !is_list {
                let width = if head.separator == SPACE {
                    (0, 0)
                } else {
                    (row.count_filled_cells(), row.cells.len())
                };
                candidates.push((std::cmp::Reverse((rank, width)), row.offset, head, index));
            }
        }
    }
    candidates.sort_by_key(|&(preference, offset, ..)| (preference, offset));
    let mut candidates = candidates.into_iter().map(|(_, _, head, index)| (head, index));
    candidates.find(|&(head, index)| is_header(head, index, classifier, is_table))
}

/// Whether a row that names a SMILES column is the header, and neither a data row nor a remark.
fn is_header(head: &Head, index: usize, classifier: &mut Classifier, is_table: bool) -> bool {
    let (above, row) = (&head.rows[..index], &head.rows[index]);
    let below: Vec<_> = head.rows[index + 1..].iter().filter(|row| !row.is_comment).collect();
    let (rank, column) = find_best_rank(&row.cells);
    let is_exact = rank >= SmilesRank::Exact;
    let mut rows_above = above.iter().filter(|other| !other.is_comment);
    if rows_above.any(|other| classifier.is_readable(&other.cells[0]) || has_any_molecule(other, classifier))
    {
        return false;
    }
    if row.is_comment {
        let has_same_width = below.first().is_none_or(|next| {
            next.count_filled_cells() <= row.cells.len() && row.count_filled_cells() <= next.cells.len()
        });
        let names_column = is_exact || row.count_filled_cells() > 1 && !row.cells[column].contains(' ');
        if !has_same_width || !names_column || head.separator == SPACE {
            return false;
        }
    }
    if !is_exact {
        let follows_data = above.iter().any(|other| {
            !other.is_comment && classifier.classify(other.get_cell(column)) == CellKind::InvalidMolecule
        });
        let mut neighbours = above.last().into_iter().chain(below.first().copied());
        if follows_data
            || classifier.is_readable(&row.cells[0])
            || neighbours.any(|other| share_identifier_pattern(row, other))
        {
            return false;
        }
    }
    if below.iter().any(|other| classifier.is_readable(other.get_cell(column))) {
        return true;
    }
    let is_data = classifier.has_molecule(row) || !is_table && classifier.is_readable(&row.cells[0]);
    let is_certain = is_exact && !row.is_comment && row.count_filled_cells() > 1 && head.separator != SPACE;
    !is_data && (is_certain || !below.iter().any(|other| has_any_molecule(other, classifier)))
}

/// Whether a molecule is in the row under any separator.
fn has_any_molecule(row: &HeadRow, classifier: &mut Classifier) -> bool {
    let mut parts = row.cells.iter().flat_map(|cell| cell.split(SEPARATORS.map(char::from)));
    parts.any(|part| classifier.classify(part.trim()) == CellKind::Molecule)
}

/// Whether two rows have identifiers of one series, such as `m3` and `m4`, in one column.
fn share_identifier_pattern(first: &HeadRow, second: &HeadRow) -> bool {
    let extract_prefix = |cell: &str| {
        let prefix = cell.trim_end_matches(|c: char| c.is_ascii_digit());
        (prefix.len() < cell.len() && prefix.contains(char::is_alphabetic)).then(|| prefix.to_owned())
    };
    let mut pairs = first.cells.iter().zip(&second.cells);
    pairs.any(|(a, b)| a != b && extract_prefix(a).is_some_and(|prefix| Some(prefix) == extract_prefix(b)))
}
