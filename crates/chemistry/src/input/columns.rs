//! What the name of a column says about its content.

/// Words that make a text such as `no smiles found` or `INVALID_SMILES` a placeholder, and not a column name.
const PLACEHOLDER_WORDS: [&str; 17] = [
    "bad",
    "cannot",
    "empty",
    "error",
    "failed",
    "found",
    "invalid",
    "missing",
    "na",
    "no",
    "none",
    "nosmiles",
    "not",
    "unavailable",
    "undefined",
    "unknown",
    "without",
];

/// How certainly a name denotes the SMILES column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SmilesRank {
    None,
    /// It contains the word, as `canonical_smiles` does.
    Partial,
    Exact,
    /// The column keeps the stereochemistry.
    Isomeric,
}

/// The name in lower case, without spaces and punctuation.
fn normalize_name(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(super) fn rank_smiles_name(name: &str) -> SmilesRank {
    let is_placeholder = |word: &str| PLACEHOLDER_WORDS.iter().any(|other| other.eq_ignore_ascii_case(word));
    // A remark in brackets, as in `SMILES (no salts)`, is not part of the name.
    let mut words = name.split('(').next().unwrap_or(name).split(|c: char| !c.is_alphanumeric());
    match &normalize_name(name)[..] {
        "isomericsmiles" | "smilesisomeric" | "isosmiles" => SmilesRank::Isomeric,
        "smiles" | "smi" | "cxsmiles" => SmilesRank::Exact,
        other if other.contains("smiles") && !words.any(is_placeholder) => SmilesRank::Partial,
        _ => SmilesRank::None,
    }
}

/// The indices of the columns that may give a row its title, in order of preference.
pub(super) fn find_title_columns(names: &[String]) -> Vec<usize> {
    let rank_name = |name: &str| {
        let is_identifier = name.ends_with("id") && !name.ends_with("valid") && !name.ends_with("acid");
        let exact = ["name", "title", "id"].iter().position(|word| name == *word);
        exact.or((name.ends_with("name") || is_identifier).then_some(usize::MAX))
    };
    let indexed = names.iter().enumerate();
    let mut ranked: Vec<_> =
        indexed.filter_map(|(index, name)| Some((rank_name(&normalize_name(name))?, index))).collect();
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, index)| index).collect()
}
