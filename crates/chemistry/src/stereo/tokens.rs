//! The order in which a SMILES writes its atoms and bonds, which the marks of axes refer to.

use std::collections::HashMap;
use std::ops::Range;

/// One written atom.
pub(crate) struct AtomToken {
    /// Its bytes in the SMILES.
    pub span: Range<usize>,
    /// The written atoms bonded to it, in the order of the preceding atom, ring closures and later atoms.
    pub neighbours: Vec<u16>,
    /// Whether the first neighbour precedes it. An implicit hydrogen comes next.
    pub has_preceding: bool,
}

pub(crate) struct Tokens {
    pub atoms: Vec<AtomToken>,
    /// In the order of CXSMILES, in which a ring closure counts where it closes.
    pub bonds: Vec<[u16; 2]>,
}

impl Tokens {
    /// Splits a SMILES that the toolkit has accepted, without its CXSMILES part.
    pub fn new(smiles: &str) -> Self {
        let mut tokens = Self { atoms: Vec::new(), bonds: Vec::new() };
        let (mut previous, mut branches, mut open_rings) = (None::<u16>, Vec::new(), HashMap::new());
        let mut start = 0;
        while start < smiles.len() {
            let rest = &smiles[start..];
            let find_end = |last: char| rest.find(last).map_or(rest.len(), |index| index + 1);
            let length = match rest.as_bytes() {
                [b'[', ..] => find_end(']'),
                [b'%', b'(', ..] => find_end(')'),
                [b'%', _, _, ..] => 3,
                [b'C', b'l', ..] | [b'B', b'r', ..] => 2,
                _ => 1,
            };
            match (rest.as_bytes()[0], previous) {
                (b'(', _) => branches.push(previous),
                (b')', _) => previous = branches.pop().flatten(),
                (b'.', _) => previous = None,
                (b'%' | b'0'..=b'9', Some(atom)) => {
                    let label = rest[..length].trim_matches(['%', '(', ')']).parse::<u32>().ok();
                    let slot = tokens.atoms[usize::from(atom)].neighbours.len();
                    tokens.atoms[usize::from(atom)].neighbours.push(atom);
                    if let Some((other, other_slot)) = open_rings.remove(&label) {
                        tokens.atoms[usize::from(atom)].neighbours[slot] = other;
                        tokens.atoms[usize::from(other)].neighbours[other_slot] = atom;
                        tokens.bonds.push([other, atom]);
                    } else {
                        open_rings.insert(label, (atom, slot));
                    }
                }
                (b'[' | b'a'..=b'z' | b'A'..=b'Z', _) => {
                    let atom = tokens.atoms.len() as u16;
                    if let Some(previous) = previous {
                        tokens.atoms[usize::from(previous)].neighbours.push(atom);
                        tokens.bonds.push([previous, atom]);
                    }
                    let neighbours = previous.into_iter().collect();
                    let span = start..start + length;
                    tokens.atoms.push(AtomToken { span, neighbours, has_preceding: previous.is_some() });
                    previous = Some(atom);
                }
                _ => {}
            }
            start += length;
        }
        tokens
    }

    /// Which of two `substituents` of `atom` comes first in the SMILES. Either may be an implicit hydrogen.
    pub fn find_first(&self, atom: u16, substituents: impl Iterator<Item = u16>) -> Option<u16> {
        let token = self.atoms.get(usize::from(atom))?;
        substituents.min_by_key(|substituent| match token.neighbours.iter().position(|n| n == substituent) {
            Some(0) if token.has_preceding => 0,
            Some(position) => position + 2,
            None => 1,
        })
    }
}
