//! Adds to a canonical SMILES the stereo marks that the toolkit cannot write: amines, allenes and hindered axes.

use super::{Tokens, list_substituents};
use crate::cumulene::find_cumulenes;
use crate::symmetry::{isomorphism, stereo_isomorphism};
use crate::toolkit::read_smiles_marks;
use crate::{BondOrder, Centre, Error, Molecule, Stereo, element};

/// With up to this many marks, every equivalent spelling is tried, so that a meso isomer has only one.
const MAX_CANONICAL_MARKS: usize = 6;

/// Where a site's mark goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    /// `@` or `@@` on a centre, or on the middle atom of an allene.
    Tag { atom: u16 },
    /// `wU` or `wD` on a bond from one end of a hindered axis.
    Wedge { atom: u16, bond: usize },
}

/// `plain` is the SMILES of `base`, which is `molecule` without some of its sites.
pub(crate) fn add_missing_marks(
    molecule: &Molecule,
    mut base: Molecule,
    plain: &str,
) -> Result<String, Error> {
    let unwritable = || Error::Graph("SMILES cannot express its stereochemistry".into());
    let (parsed, tokens) = (Molecule::from_smiles(plain)?, Tokens::new(plain));
    base.set_stereo(base.stereo.clone());
    let map =
        stereo_isomorphism(&base, &parsed).or_else(|| isomorphism(&base, &parsed)).ok_or_else(unwritable)?;
    let mut expected =
        Molecule { stereo: Stereo { groups: Vec::new(), ..molecule.stereo.clone() }, ..parsed.clone() };
    expected.stereo.renumber_atoms(|atom| {
        *atom = map[usize::from(*atom)];
        true
    });
    let mut missing = expected.stereo.clone();
    missing.retain_by(&parsed.stereo, false);

    let neighbours = parsed.neighbours();
    let cumulenes = find_cumulenes(&parsed, &neighbours);
    let mut sites: Vec<(Mark, Stereo)> = Vec::new();
    for &centre in &missing.centres {
        sites.push((Mark::Tag { atom: centre.atom }, Stereo { centres: vec![centre], ..Stereo::default() }));
    }
    missing.axes.sort_unstable_by_key(|axis| axis.ends());
    for &axis in &missing.axes {
        let [b, c] = axis.ends();
        let mark = if let Some(allene) = cumulenes.iter().find(|cumulene| cumulene.ends() == [b, c]) {
            Mark::Tag { atom: allene.chain[allene.chain.len() / 2] }
        } else {
            let is_used = |bond| {
                sites.iter().any(|site| matches!(site.0, Mark::Wedge { bond: used, .. } if used == bond))
            };
            let carriers = [(b, c), (c, b)]
                .into_iter()
                .flat_map(|(end, far)| list_substituents(&neighbours, end, far).map(move |next| (end, next)));
            // A wedge marks every single bond at its atom, so one that is aromatic or in a ring is best.
            let ranked = carriers.filter_map(|(atom, next)| {
                let order = neighbours.order(atom, next).filter(|&order| order != BondOrder::Double)?;
                let bond =
                    tokens.bonds.iter().position(|&ends| ends == [atom, next] || ends == [next, atom])?;
                let is_ambiguous = order == BondOrder::Single
                    && list_substituents(&neighbours, atom, next).any(|other| {
                        ![b, c].contains(&other) && neighbours.order(atom, other) == Some(BondOrder::Single)
                    });
                (!is_used(bond)).then_some((is_ambiguous, Mark::Wedge { atom, bond }))
            });
            ranked.min().ok_or_else(unwritable)?.1
        };
        sites.push((mark, Stereo { axes: vec![axis], ..Stereo::default() }));
    }
    sites.sort_by_key(|site| site.0);
    let marks: Vec<Mark> = sites.iter().map(|site| site.0).collect();
    let spell = |inverted: &[bool]| write_marks(plain, &tokens, &parsed, &marks, inverted);

    // Reading the first spelling back shows which marks to invert.
    let trial = read_smiles_marks(&spell(&vec![false; marks.len()]))?.1;
    let inverted: Vec<bool> = sites.iter().map(|(_, site)| !agrees_with(site, &trial)).collect();
    if marks.len() <= MAX_CANONICAL_MARKS {
        let spellings =
            (0..1 << marks.len()).map(|bits| (0..marks.len()).map(|k| bits >> k & 1 == 1).collect());
        for other in spellings.take_while(|other: &Vec<bool>| *other != inverted) {
            let smiles = spell(&other);
            if Molecule::from_smiles(&smiles)
                .is_ok_and(|isomer| stereo_isomorphism(&expected, &isomer).is_some())
            {
                return Ok(smiles);
            }
        }
    }
    Ok(spell(&inverted))
}

/// Whether `stereo` has the one centre or axis of `site` in the same configuration.
fn agrees_with(site: &Stereo, stereo: &Stereo) -> bool {
    site.centres.iter().all(|c| stereo.centres.contains(&Centre::new(c.atom, c.corners, true)))
        && site.axes.iter().all(|axis| {
            stereo.axes.iter().filter(|other| other.ends() == axis.ends()).any(|other| {
                let changes = axis.atoms.iter().filter(|atom| !other.atoms.contains(atom)).count();
                (axis.is_positive == other.is_positive) == (changes % 2 == 0)
            })
        })
}

/// `marks` must be sorted.
fn write_marks(plain: &str, tokens: &Tokens, parsed: &Molecule, marks: &[Mark], inverted: &[bool]) -> String {
    let neighbours = parsed.neighbours();
    let (mut smiles, mut copied, mut wedges) = (String::new(), 0, [Vec::new(), Vec::new()]);
    for (&mark, &is_inverted) in marks.iter().zip(inverted) {
        match mark {
            Mark::Wedge { atom, bond } => wedges[usize::from(is_inverted)].push(format!("{atom}.{bond}")),
            Mark::Tag { atom } => {
                let (token, atom_index) = (&tokens.atoms[usize::from(atom)], usize::from(atom));
                let text = &plain[token.span.clone()];
                let symbol = element::symbol(parsed.atoms[atom_index].element);
                let tagged = format!("{symbol}{}", if is_inverted { "@@" } else { "@" });
                smiles += &plain[copied..token.span.start];
                smiles += &match neighbours[atom_index].len() - token.neighbours.len() {
                    _ if text.starts_with('[') => text.replacen(symbol, &tagged, 1),
                    0 => format!("[{tagged}]"),
                    _ => format!("[{tagged}H]"),
                };
                copied = token.span.end;
            }
        }
    }
    smiles += &plain[copied..];
    let fields = ["wU", "wD"].iter().zip(wedges).filter(|(_, bonds)| !bonds.is_empty());
    let fields: Vec<String> = fields.map(|(name, bonds)| format!("{name}:{}", bonds.join(","))).collect();
    if fields.is_empty() { smiles } else { format!("{smiles} |{}|", fields.join(",")) }
}
