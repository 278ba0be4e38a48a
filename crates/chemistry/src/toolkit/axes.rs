//! The marks of hindered single bonds and allenes.

use cosmolkit as ck;

use super::write::build;
use super::{ends, graph_error};
use crate::cumulene::Cumulene;
use crate::stereo::{Tokens, list_substituents};
use crate::{Axis, Error, Neighbours};

/// Whether the toolkit found a wedged single bond's dihedral positive, between the lowest-numbered substituents.
fn get_atropisomer_sign(bond: &ck::Bond) -> Option<bool> {
    match bond.stereo() {
        ck::BondStereo::AtropCw => Some(true),
        ck::BondStereo::AtropCcw => Some(false),
        _ => None,
    }
}

/// A copy without the marks of hindered bonds, which the toolkit cannot sanitise. `None` if there are none.
pub(super) fn remove_atropisomer_marks(raw: &ck::Molecule) -> Result<Option<ck::Molecule>, Error> {
    if raw.topology().bonds.iter().all(|bond| get_atropisomer_sign(bond).is_none()) {
        return Ok(None);
    }
    let mut topology = raw.topology().clone();
    topology.stereo_groups.clear();
    for bond in topology.bonds.iter_mut().filter(|bond| get_atropisomer_sign(bond).is_some()) {
        bond.set_stereo(ck::BondStereo::None).map_err(graph_error)?;
    }
    build(topology).map(Some)
}

/// The single bonds that wedges make axes.
pub(super) fn read_wedged_axes(raw: &ck::TopologyBlock, neighbours: &Neighbours) -> Result<Vec<Axis>, Error> {
    let read_axis = |[b, c]: [u16; 2], is_positive: bool| {
        let find_reference = |end: u16, far: u16| {
            neighbours
                .except(end, far)
                .min()
                .filter(|_| neighbours[end.into()].len() == 3)
                .ok_or(Error::AxialStereo)
        };
        Ok(Axis::new([find_reference(b, c)?, b, c, find_reference(c, b)?], is_positive))
    };
    raw.bonds.iter().filter_map(|bond| Some(read_axis(ends(bond), get_atropisomer_sign(bond)?))).collect()
}

/// The axis that `@` or `@@` on the middle atom of `allene` specifies, if it has such a tag.
///
/// The four substituents count as those of a tetrahedral centre, in the order in which `smiles` writes them.
pub(super) fn read_tagged_allene(smiles: &str, allene: &Cumulene, neighbours: &Neighbours) -> Option<Axis> {
    let tokens = Tokens::new(smiles);
    let middle = tokens.atoms.get(usize::from(allene.chain[allene.chain.len() / 2]))?;
    let (_, tag) = smiles[middle.span.clone()].split_once('@')?;
    let is_anticlockwise = !tag.starts_with('@') && !tag.starts_with("AL2");
    let [b, c] = allene.ends();
    let [a, d] =
        [(b, c), (c, b)].map(|(end, far)| tokens.find_first(end, list_substituents(neighbours, end, far)));
    Some(restate_axis([a?, b, c, d?], is_anticlockwise, neighbours))
}

/// The same axis in terms of its lowest-numbered substituents.
fn restate_axis([a, b, c, d]: [u16; 4], is_positive: bool, neighbours: &Neighbours) -> Axis {
    let [first, last] = [(a, b, c), (d, c, b)]
        .map(|(own, end, far)| list_substituents(neighbours, end, far).fold(own, u16::min));
    Axis::new([first, b, c, last], is_positive ^ (first != a) ^ (last != d))
}
