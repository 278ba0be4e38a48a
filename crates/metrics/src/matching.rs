//! Giving any tool's conformers to the references that they are conformers of.

use std::collections::HashMap;

use serde::Serialize;
use ssd_chemistry::symmetry::{graph_key, isomorphism, stereo_isomorphism};
use ssd_chemistry::{Ensemble, Molecule, Stereo};
use ssd_geometry::Point;

use crate::protocol::is_sound;
use crate::{Evaluation, Protocol, Reference, evaluate, samples_wanted};

/// What became of the generated conformers. Each is `used`, `surplus` or `unmatched`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct MatchReport {
    /// Conformers given to a reference.
    pub used: usize,
    /// Those of the used ones whose reference is another stereoisomer.
    pub without_stereo: usize,
    /// Conformers whose references have all the samples they want.
    pub surplus: usize,
    /// Molecules whose graph no reference has.
    pub unmatched: Vec<Unmatched>,
}

/// A generated molecule whose graph no reference has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unmatched {
    /// Its title.
    pub name: String,
    /// How many conformers it has.
    pub conformers: usize,
}

/// [`match_generated`], then [`evaluate`], with the report attached.
pub fn evaluate_generated(
    references: &[impl Reference],
    generated: impl IntoIterator<Item = Ensemble>,
    protocol: Protocol,
    threshold: f64,
) -> Evaluation {
    let (samples, report) = match_generated(references, generated);
    Evaluation { matching: Some(report), ..evaluate(references, &samples, protocol, threshold) }
}

/// For each reference, up to [`samples_wanted`] generated conformers of its graph, put in its atom order.
///
/// The conformers of a molecule need not be adjacent, nor all one stereoisomer. A reference that is alone with
/// its graph takes the first that come. Where several share a graph, each conformer goes to one that is its own
/// stereoisomer, as read from the coordinates; those left over then fill the references that are still short.
/// Titles only choose between references that are the very same stereoisomer.
pub fn match_generated(
    references: &[impl Reference],
    generated: impl IntoIterator<Item = Ensemble>,
) -> (Vec<Vec<Vec<Point>>>, MatchReport) {
    let mut families: HashMap<u64, Vec<Family<'_>>> = HashMap::new();
    for (index, reference) in references.iter().enumerate() {
        let molecule = &reference.ensemble().molecule;
        let namesakes = families.entry(graph_key(molecule)).or_default();
        if let Some((family, order)) = find_family(namesakes, molecule) {
            family.admit(index, reference, invert(&order));
        } else {
            let mut family = Family::new(molecule);
            family.admit(index, reference, (0..molecule.atoms.len()).map(|atom| atom as u16).collect());
            namesakes.push(family);
        }
    }

    let mut report = MatchReport::default();
    for ensemble in generated {
        let namesakes = families.get_mut(&graph_key(&ensemble.molecule));
        if let Some((family, order)) = namesakes.and_then(|each| find_family(each, &ensemble.molecule)) {
            report.surplus += ensemble.conformers.len();
            family.receive(&ensemble, &order);
        } else {
            report.unmatched.push(Unmatched { name: ensemble.name, conformers: ensemble.conformers.len() });
        }
    }

    let mut samples = vec![Vec::new(); references.len()];
    for mut family in families.into_values().flatten() {
        report.without_stereo += family.deal_spare();
        for member in family.members {
            report.used += member.samples.len();
            samples[member.index] = member.samples;
        }
    }
    report.surplus -= report.used;
    (samples, report)
}

/// The references that share one stereo-free graph.
struct Family<'a> {
    graph: &'a Molecule,
    /// Those that are scored.
    members: Vec<Member<'a>>,
    /// Conformers that no member of their own stereoisomer has taken, in the atom order of `graph`.
    spare: Vec<Vec<Point>>,
    sites: Stereo,
    /// For each configuration of the sites seen so far, the members that are that stereoisomer.
    members_by_isomer: HashMap<Stereo, Vec<usize>>,
}

struct Member<'a> {
    index: usize,
    reference: &'a Ensemble,
    /// For each of the reference's atoms, its index in the family's graph.
    order: Vec<u16>,
    wanted: usize,
    samples: Vec<Vec<Point>>,
}

impl Member<'_> {
    fn has_room(&self) -> bool {
        self.samples.len() < self.wanted
    }

    /// `conformer` has the atom order of the family's graph.
    fn take(&mut self, conformer: &[Point]) {
        self.samples.push(reorder(conformer, &self.order));
    }

    /// How full it is, as a number that sorts.
    fn fullness(&self) -> u64 {
        ((self.samples.len() as u64) << 32) / self.wanted as u64
    }
}

impl<'a> Family<'a> {
    fn new(graph: &'a Molecule) -> Self {
        let sites = graph.stereo_sites();
        Self { graph, members: Vec::new(), spare: Vec::new(), sites, members_by_isomer: HashMap::new() }
    }

    fn admit(&mut self, index: usize, reference: &'a impl Reference, order: Vec<u16>) {
        let (wanted, reference) = (samples_wanted(reference), reference.ensemble());
        if wanted > 0 {
            self.members.push(Member { index, reference, order, wanted, samples: Vec::new() });
        }
    }

    /// `order` gives, for each atom of the family's graph, its index in the ensemble.
    fn receive(&mut self, ensemble: &Ensemble, order: &[u16]) {
        // Ranked once, so that an ensemble stays together where two references are the same stereoisomer.
        let mut ranking: Vec<usize> = (0..self.members.len()).collect();
        ranking
            .sort_by_key(|&i| (self.members[i].reference.name != ensemble.name, self.members[i].fullness()));
        let wanted: usize = self.members.iter().map(|member| member.wanted).sum();
        for conformer in &ensemble.conformers {
            let conformer = reorder(conformer, order);
            let alike = if ranking.len() > 1 { self.members_like(&conformer) } else { None };
            let takes = |i: &&usize| {
                alike.as_ref().is_some_and(|alike| alike.contains(i)) && self.members[**i].has_room()
            };
            match ranking.iter().find(takes) {
                Some(&taker) => self.members[taker].take(&conformer),
                None if self.spare.len() < wanted => self.spare.push(conformer),
                None => {}
            }
        }
    }

    /// Fills the members from the spare conformers, emptiest first. Returns how many went to another stereoisomer.
    fn deal_spare(&mut self) -> usize {
        let mut without_stereo = 0;
        for conformer in std::mem::take(&mut self.spare) {
            let with_room = (0..self.members.len()).filter(|&i| self.members[i].has_room());
            let Some(taker) = with_room.min_by_key(|&i| self.members[i].fullness()) else { break };
            self.members[taker].take(&conformer);
            without_stereo +=
                usize::from(self.members_like(&conformer).is_some_and(|alike| !alike.contains(&taker)));
        }
        without_stereo
    }

    /// The members whose first conformer is the same stereoisomer as this one; `None` if it is too broken to tell.
    fn members_like(&mut self, conformer: &[Point]) -> Option<Vec<usize>> {
        let find = || {
            let isomer = as_shown(self.graph, conformer);
            let is_alike = |&i: &usize| {
                let Ensemble { molecule, conformers, .. } = self.members[i].reference;
                stereo_isomorphism(&as_shown(molecule, &conformers[0]), &isomer).is_some()
            };
            (0..self.members.len()).filter(is_alike).collect()
        };
        is_sound(conformer, self.graph).then(|| {
            self.members_by_isomer.entry(self.sites.read_from(conformer)).or_insert_with(find).clone()
        })
    }
}

/// The family of this graph, and for each atom of the family's graph, its index in `molecule`.
fn find_family<'f, 'a>(
    families: &'f mut [Family<'a>],
    molecule: &Molecule,
) -> Option<(&'f mut Family<'a>, Vec<u16>)> {
    families.iter_mut().find_map(|family| isomorphism(family.graph, molecule).map(|order| (family, order)))
}

/// The stereoisomer that a conformer shows.
fn as_shown(molecule: &Molecule, conformer: &[Point]) -> Molecule {
    let mut isomer = molecule.clone();
    isomer.perceive_stereo(conformer);
    isomer
}

fn invert(order: &[u16]) -> Vec<u16> {
    let mut inverse = vec![0; order.len()];
    for (atom, &image) in order.iter().enumerate() {
        inverse[usize::from(image)] = atom as u16;
    }
    inverse
}

/// A conformer with the wrong number of points stays as it is, for [`evaluate`] to report.
fn reorder(conformer: &[Point], order: &[u16]) -> Vec<Point> {
    if conformer.len() != order.len() {
        return conformer.to_vec();
    }
    order.iter().map(|&atom| conformer[usize::from(atom)]).collect()
}
