//! SMILES and MOL blocks to molecules. Stereo marks are read as written, before the toolkit prunes them.

use cosmolkit as ck;

use super::axes::{read_tagged_allene, read_wedged_axes, remove_atropisomer_marks};
use super::{MAX_SMILES_BYTES, ends, guarded, import, sanitize, written_graph};
use crate::cumulene::{Cumulene, find_cumulenes};
use crate::element;
use crate::{Axis, BondOrder, Centre, Error, Molecule, Neighbours, Stereo, StereoBond};

impl Molecule {
    /// Reads a SMILES or CXSMILES. Written atoms keep their order, and the other hydrogens follow them.
    ///
    /// The sites of each racemic (`&`) or "or" (`o`) group go to [`Stereo::groups`].
    pub fn from_smiles(smiles: &str) -> Result<Molecule, Error> {
        guarded(|| {
            let (mut molecule, stereo) = read_smiles_marks(smiles)?;
            molecule.set_stereo(stereo);
            Ok(molecule)
        })
    }
}

/// The stereo-free graph of a SMILES, and every site that it marks, stereogenic or not.
pub(crate) fn read_smiles_marks(smiles: &str) -> Result<(Molecule, Stereo), Error> {
    let smiles = smiles.trim();
    if smiles.len() > MAX_SMILES_BYTES {
        return Err(Error::SmilesTooLong);
    }
    let structure = smiles.split_whitespace().next().unwrap_or_default();
    if let Some(odd) = structure.chars().find(|c| !c.is_ascii_graphic()) {
        return Err(Error::Smiles(format!("it holds the character {odd:?}")));
    }
    guarded(|| {
        let params = ck::SmilesParseParams {
            sanitize: false,
            remove_hs: false,
            parse_name: false,
            ..Default::default()
        };
        let raw = ck::Molecule::from_smiles_with_params(smiles, &params).map_err(syntax_error)?;
        let (molecule, marks) = Marks::read(&raw)?;
        let mut axes = read_wedged_axes(marks.raw, &marks.neighbours)?;
        for cumulene in &marks.cumulenes {
            let is_tagged =
                |&atom: &u16| marks.raw.atoms[usize::from(atom)].chiral_tag() != ck::ChiralTag::Unspecified;
            let is_slashed = |&end: &u16| marks.bonds_at(end).any(|bond| side_of(bond, end).is_some());
            if cumulene.chain.iter().any(is_tagged) {
                let is_trigonal = |&end: &u16| marks.neighbours[end.into()].len() == 3;
                let is_allene = cumulene.is_perpendicular() && cumulene.ends().iter().all(is_trigonal);
                let axis = read_tagged_allene(structure, cumulene, &marks.neighbours);
                axes.push(axis.filter(|_| is_allene).ok_or(Error::AxialStereo)?);
            } else if cumulene.ends().iter().all(is_slashed) || !marks.list_wedges(cumulene).is_empty() {
                return Err(Error::AxialStereo);
            }
        }
        axes.sort_unstable_by_key(Axis::ends);
        let double_bonds = marks.slashed_double_bonds(&molecule)?;
        let stereo = Stereo { centres: marks.tagged_centres(), double_bonds, axes, groups: Vec::new() };
        let mut stereo = marks.without_open(stereo);
        stereo.form_groups(&marks.list_groups());
        Ok((molecule, stereo))
    })
}

fn syntax_error(error: ck::SmilesError) -> Error {
    let message = match error {
        ck::SmilesError::Parse(cause) => cause.to_string(),
        other => other.to_string(),
    };
    if message.to_lowercase().contains("atrop") {
        return Error::AxialStereo;
    }
    Error::Smiles(message.replace("invalid SMILES syntax at byte", "at offset"))
}

/// What a MOL block says, apart from its coordinates.
pub(crate) struct MolBlock {
    /// The graph, without stereo.
    pub(crate) molecule: Molecule,
    /// The sites that coordinates decide in 3D.
    pub(crate) sites: Stereo,
    /// For a drawing: the wedged centres and single bonds, and the double bonds that are neither crossed nor wavy.
    pub(crate) drawn: Stereo,
    /// For a block without coordinates: the centres given by atom parities.
    pub(crate) parities: Vec<Centre>,
    /// For a drawing: the wedged substituents of allenes, each with whether it is above the page.
    pub(crate) allene_wedges: Vec<(u16, bool)>,
    /// The atoms of each racemic or "or" group.
    pub(crate) groups: Vec<Vec<u16>>,
}

fn parse_mol_block(text: &str) -> Result<ck::Molecule, Error> {
    let params = ck::SdfReadParams { sanitize: false, remove_hs: false, ..Default::default() };
    // The toolkit cuts lines at byte columns. Only labels, which we do not keep, can hold other characters.
    let text = text.replace(|c: char| !c.is_ascii(), "?");
    ck::Molecule::from_mol_with_params(&text, &params).map_err(|error| match error {
        ck::SdfError::QueryRecord => Error::Query,
        ck::SdfError::Read(cause) => Error::MolBlock(cause.to_string()),
        other => Error::MolBlock(other.to_string()),
    })
}

/// The atoms and bonds of a MOL block, unchecked and without stereo.
pub(crate) fn read_written_graph(text: &str) -> Result<Molecule, Error> {
    guarded(|| written_graph(&parse_mol_block(text)?))
}

pub(crate) fn read_mol_block(text: &str) -> Result<MolBlock, Error> {
    guarded(|| {
        let raw = parse_mol_block(text)?;
        let (molecule, marks) = Marks::read(&raw)?;
        let mut sites = molecule.stereo_sites();
        let axes = read_wedged_axes(marks.raw, &marks.neighbours)?;
        sites.axes.retain(|site| axes.iter().all(|axis| axis.ends() != site.ends()));
        sites.axes.extend(&axes);
        sites.axes.sort_unstable_by_key(Axis::ends);
        let double_bonds = sites.double_bonds.clone();
        let drawn = Stereo { centres: marks.tagged_centres(), double_bonds, axes, groups: Vec::new() };
        let drawn = marks.without_open(drawn);
        let allene_wedges = marks.cumulenes.iter().flat_map(|cumulene| marks.list_wedges(cumulene)).collect();
        let parities = sites.centres.iter().filter_map(|site| marks.parity_centre(site)).collect();
        Ok(MolBlock { molecule, sites, drawn, parities, allene_wedges, groups: marks.list_groups() })
    })
}

/// The stereo marks of a molecule as it was parsed.
struct Marks<'a> {
    raw: &'a ck::TopologyBlock,
    neighbours: Neighbours,
    cumulenes: Vec<Cumulene>,
}

/// For a wedge or a dash, whether it is a wedge.
fn get_wedge_direction(bond: &ck::Bond) -> Option<bool> {
    let directions =
        [(true, ck::BondDirection::BeginWedge, 1, 1), (false, ck::BondDirection::BeginDash, 6, 3)];
    directions.into_iter().find_map(|(is_wedge, direction, v2000_code, v3000_code)| {
        let is_match = bond.direction() == direction
            || has_code(bond, "_MolFileBondStereo", v2000_code)
            || has_code(bond, "_MolFileBondCfg", v3000_code);
        is_match.then_some(is_wedge)
    })
}

fn is_wavy(bond: &ck::Bond) -> bool {
    bond.order() == ck::BondOrder::Single
        && (bond.direction() == ck::BondDirection::Unknown
            || has_code(bond, "_MolFileBondStereo", 4)
            || has_code(bond, "_MolFileBondCfg", 2))
}

fn has_code(bond: &ck::Bond, key: &str, code: i32) -> bool {
    match bond.prop(key) {
        Some(ck::PropertyValue::Int(value)) => *value == code,
        Some(ck::PropertyValue::UInt(value)) => *value == code as u32,
        Some(ck::PropertyValue::String(text)) => text.as_bytes() == code.to_string().as_bytes(),
        _ => false,
    }
}

impl<'a> Marks<'a> {
    /// Gives the stereo-free graph too, and refuses what a [`Molecule`] cannot hold.
    fn read(raw: &'a ck::Molecule) -> Result<(Molecule, Self), Error> {
        let repeats =
            |group: &ck::SubstanceGroup| *group.kind() == ck::SubstanceGroupKind::StructuralRepeatUnit;
        if raw.topology().substance_groups.iter().any(repeats) {
            return Err(Error::Query);
        }
        let molecule = import(&sanitize(remove_atropisomer_marks(raw)?.as_ref().unwrap_or(raw))?)?;
        let neighbours = molecule.neighbours();
        let mut cumulenes = find_cumulenes(&molecule, &neighbours);
        cumulenes
            .retain(|cumulene| molecule.atoms[usize::from(cumulene.chain[1])].element == element::CARBON);
        let marks = Self { raw: raw.topology(), neighbours, cumulenes };
        for (index, atom) in marks.raw.atoms.iter().enumerate() {
            use ck::ChiralTag::{Octahedral, SquarePlanar, TrigonalBipyramidal};
            // With coordinates the toolkit derives these tags itself, so they are not the author's.
            if matches!(atom.chiral_tag(), SquarePlanar | TrigonalBipyramidal | Octahedral)
                && raw.conformers_3d().is_empty()
            {
                let element = element::symbol(atom.atomic_number());
                return Err(Error::NonTetrahedralStereo { atom: index + 1, element });
            }
        }
        Ok((molecule, marks))
    }

    fn bonds_at(&self, atom: u16) -> impl Iterator<Item = &ck::Bond> {
        self.raw.bonds.iter().filter(move |bond| ends(bond).contains(&atom))
    }

    /// The atoms that wedges from the ends of `cumulene` point to, each with whether it is above the page.
    fn list_wedges(&self, cumulene: &Cumulene) -> Vec<(u16, bool)> {
        let wedges = self.raw.bonds.iter().filter(|bond| cumulene.ends().contains(&ends(bond)[0]));
        wedges.filter_map(|bond| Some((ends(bond)[1], get_wedge_direction(bond)?))).collect()
    }

    /// A tag refers to the order of the atom's bonds, with a hydrogen and then a lone pair last.
    fn tagged_centres(&self) -> Vec<Centre> {
        let centre = |(index, atom): (usize, &ck::Atom)| {
            let clockwise = match atom.chiral_tag() {
                ck::ChiralTag::TetrahedralCw => true,
                ck::ChiralTag::TetrahedralCcw => false,
                _ => return None,
            };
            Some(Centre::new(index as u16, self.neighbours.corners(index as u16), clockwise))
        };
        self.raw.atoms.iter().enumerate().filter_map(centre).collect()
    }

    /// Parity 1 means clockwise in order of atom number, seen from opposite the hydrogen or the last atom.
    fn parity_centre(&self, site: &Centre) -> Option<Centre> {
        let parity = self.raw.atoms[usize::from(site.atom)].mol_parity().filter(|p| matches!(p, 1 | 2))?;
        let mut corners = site.corners;
        corners.sort_unstable_by_key(|&corner| {
            let is_heavy = self.raw.atoms.get(usize::from(corner)).is_some_and(|a| a.atomic_number() > 1);
            (corner == site.atom, !is_heavy, corner)
        });
        Some(Centre::new(site.atom, corners, parity == 1))
    }

    /// The double bonds set by `/` and `\`, or by the `c:` and `t:` of CXSMILES.
    fn slashed_double_bonds(&self, molecule: &Molecule) -> Result<Vec<StereoBond>, Error> {
        let mut found = Vec::new();
        for (bond, raw) in molecule.bonds.iter().zip(&self.raw.bonds) {
            let [b, c] = bond.atoms;
            let reference = |end, far| self.neighbours.except(end, far).min();
            let (BondOrder::Double, Some(a), Some(d)) = (bond.order, reference(b, c), reference(c, b)) else {
                continue;
            };
            let sides = |end: u16, reference: u16| -> Vec<bool> {
                let side = |bond| Some(side_of(bond, end)? == ends(bond).contains(&reference));
                self.bonds_at(end).filter_map(side).collect()
            };
            let cis = match (raw.stereo(), raw.stereo_atoms(), &sides(b, a)[..], &sides(c, d)[..]) {
                (kind @ (ck::BondStereo::Cis | ck::BondStereo::Trans), Some([x, y]), ..) => {
                    (kind == ck::BondStereo::Cis)
                        ^ (x.index() != usize::from(a))
                        ^ (y.index() != usize::from(d))
                }
                (_, _, [], _) | (_, _, _, []) => continue,
                (_, _, [x, y], _) if x != y => {
                    return Err(Error::ConflictingStereo { atom: usize::from(b) + 1 });
                }
                (_, _, _, [x, y]) if x != y => {
                    return Err(Error::ConflictingStereo { atom: usize::from(c) + 1 });
                }
                (_, _, [x, ..], [y, ..]) => x == y,
            };
            found.push(StereoBond { atoms: if b < c { [a, b, c, d] } else { [d, c, b, a] }, cis });
        }
        found.sort_unstable_by_key(StereoBond::ends);
        Ok(found)
    }

    /// The atoms of each racemic or "or" group. The middle of an allene brings its ends along.
    fn list_groups(&self) -> Vec<Vec<u16>> {
        let list_atoms = |group: &ck::StereoGroup| {
            let mut atoms: Vec<u16> = group.atoms().iter().map(|atom| atom.index() as u16).collect();
            atoms.extend(
                group.bonds().iter().filter_map(|bond| self.raw.bonds.get(bond.index())).flat_map(ends),
            );
            for cumulene in &self.cumulenes {
                if cumulene.chain.iter().any(|atom| atoms.contains(atom)) {
                    atoms.extend(cumulene.ends());
                }
            }
            atoms
        };
        self.raw
            .stereo_groups
            .iter()
            .filter(|g| g.kind() != ck::StereoGroupKind::Absolute)
            .map(list_atoms)
            .collect()
    }

    /// Drops the sites that a wavy bond or a crossed bond declares unknown.
    fn without_open(&self, mut stereo: Stereo) -> Stereo {
        let wavy = |atom: u16| self.bonds_at(atom).any(|bond| ends(bond)[0] == atom && is_wavy(bond));
        let crossed = |atom: u16| {
            self.bonds_at(atom).any(|bond| {
                bond.stereo() == ck::BondStereo::Any || bond.direction() == ck::BondDirection::EitherDouble
            })
        };
        stereo.centres.retain(|centre| !wavy(centre.atom));
        stereo.axes.retain(|axis| !axis.ends().into_iter().any(wavy));
        stereo.double_bonds.retain(|bond| !bond.ends().into_iter().any(|end| wavy(end) || crossed(end)));
        stereo
    }
}

/// For a bond with a slash, whether its other atom lies above `atom`.
fn side_of(bond: &ck::Bond, atom: u16) -> Option<bool> {
    let rises = match bond.direction() {
        ck::BondDirection::EndUpRight => true,
        ck::BondDirection::EndDownRight => false,
        _ => return None,
    };
    Some(rises == (ends(bond)[0] == atom))
}
