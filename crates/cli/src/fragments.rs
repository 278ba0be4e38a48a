//! `--largest-fragment`.

use ssd_chemistry::Molecule;
use std::collections::BTreeMap;

/// Reduces a salt or a mixture to its main fragment. Returns a message that names the others, if there are any.
pub fn keep_main_fragment(molecule: &mut Molecule) -> Option<String> {
    let (main, dropped) = molecule.split_main_fragment();
    if dropped.is_empty() {
        return None;
    }
    let format_fragment = |fragment: &Molecule| {
        fragment.to_smiles().unwrap_or_else(|_| format!("a fragment of {} atoms", fragment.atoms.len()))
    };
    let mut counts = BTreeMap::new();
    dropped.iter().for_each(|fragment| *counts.entry(format_fragment(fragment)).or_insert(0) += 1);
    let format_count = |(smiles, count)| if count == 1 { smiles } else { format!("{count} × {smiles}") };
    let names: Vec<_> = counts.into_iter().map(format_count).collect();
    *molecule = main;
    Some(format!("kept {}; dropped {}", format_fragment(molecule), names.join(", ")))
}
