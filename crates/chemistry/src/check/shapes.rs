//! The shapes of groups: planar rings and double bonds, cumulenes and coordination polyhedra.

use ssd_geometry::{Point, dihedral, distance};

use super::Flaw;
use crate::cumulene::find_cumulenes;
use crate::element::{CARBON, HYDROGEN};
use crate::stereo::gather;
use crate::vsepr::{Shell, dot};
use crate::{BondOrder, Molecule, Neighbours};

/// How far an atom may be from the plane of its aromatic ring or C=C bond, in Å. The limit of PoseBusters.
const MAX_PLANE_DISTANCE: f32 = 0.25;
/// How far some atom of a saturated six-membered ring must be from its plane, in Å. The limit of PoseBusters.
const MIN_PUCKER: f32 = 0.05;
/// How far the ends of a cumulene may twist from 0° or 90°, in degrees.
const MAX_CUMULENE_TWIST: f32 = 30.0;
/// Ligands are trans if their angle has a lower cosine than this: 145°.
const TRANS_COSINE: f32 = -0.819;

#[derive(Clone, Debug, Default)]
pub(super) struct Shapes {
    /// The atoms of each planar group.
    planar: Vec<Vec<u16>>,
    puckered: Vec<Vec<u16>>,
    /// A dihedral across each cumulene, and whether it is 90° at rest.
    cumulenes: Vec<([u16; 4], bool)>,
    /// A centre, its ligands, and the least number of trans pairs among them.
    polyhedra: Vec<(u16, Vec<u16>, usize)>,
}

impl Shapes {
    /// `rings` is the size of the smallest ring through each atom.
    pub fn new(molecule: &Molecule, neighbours: &Neighbours, rings: &[u8]) -> Self {
        let get_element = |atom: u16| molecule.atoms[usize::from(atom)].element;
        let get_degree = |atom: u16| neighbours[atom.into()].len();
        let get_ring = |atom: u16| rings[usize::from(atom)];
        let is_aromatic = |a, b| neighbours.order(a, b) == Some(BondOrder::Aromatic) && get_degree(b) < 4;
        let is_saturated =
            |_, b| get_ring(b) == 6 && neighbours.orders(b.into()).iter().all(|&o| o == BondOrder::Single);
        let mut shapes = Self::default();
        for atom in 0..molecule.atoms.len() as u16 {
            if get_ring(atom) > 0 {
                collect_rings(neighbours, &mut vec![atom], &is_aromatic, &mut shapes.planar);
                collect_rings(neighbours, &mut vec![atom], &is_saturated, &mut shapes.puckered);
            }
            let shell = Shell::new(&molecule.atoms[usize::from(atom)], neighbours.orders(atom.into()));
            if let Some(vertices) = shell.and_then(|shell| shell.polyhedron()) {
                let trans_count = count_trans_pairs(vertices);
                shapes.polyhedra.push((atom, neighbours[atom.into()].to_vec(), trans_count));
            }
        }
        shapes.puckered.retain(|ring| ring.iter().filter(|&&atom| get_element(atom) == CARBON).count() >= 4);
        for bond in molecule.bonds.iter().filter(|bond| bond.order == BondOrder::Double) {
            let [b, c] = bond.atoms;
            let substituents: Vec<u16> = neighbours.except(b, c).chain(neighbours.except(c, b)).collect();
            // Rings and four heavy substituents twist the double bonds of real molecules further.
            if let [a, e, d, f] = substituents[..]
                && bond.atoms.iter().all(|&end| get_element(end) == CARBON && get_degree(end) == 3)
                && bond.atoms.iter().any(|&end| get_ring(end) == 0)
                && substituents.iter().any(|&atom| get_element(atom) == HYDROGEN)
            {
                shapes.planar.push(vec![a, b, e, d, c, f]);
            }
        }
        for cumulene in find_cumulenes(molecule, neighbours).iter().filter(|c| !c.is_strained(neighbours)) {
            let paths = cumulene.list_dihedrals(neighbours);
            shapes.cumulenes.extend(paths.into_iter().map(|path| (path, cumulene.is_perpendicular())));
        }
        shapes
    }

    pub fn check(&self, positions: &[Point]) -> Result<(), Flaw> {
        for &(path, is_perpendicular) in &self.cumulenes {
            let degrees = dihedral(gather(path, positions)).abs().to_degrees();
            let degrees = degrees.min(180.0 - degrees);
            if (if is_perpendicular { 90.0 - degrees } else { degrees }) > MAX_CUMULENE_TWIST {
                return Err(Flaw::Cumulene { atoms: [path[1], path[2]], degrees });
            }
        }
        for (atom, ligands, trans_count) in &self.polyhedra {
            let centre = positions[usize::from(*atom)];
            let get_direction = |&ligand: &u16| {
                let point = positions[usize::from(ligand)];
                subtract(point, centre).map(|x| x / distance(point, centre))
            };
            if count_trans_pairs(&ligands.iter().map(get_direction).collect::<Vec<_>>()) < *trans_count {
                return Err(Flaw::Polyhedron { atom: *atom });
            }
        }
        for group in &self.planar {
            let (atom, distance) = find_furthest_from_plane(group, positions);
            if distance > MAX_PLANE_DISTANCE {
                return Err(Flaw::NotPlanar { atom, distance });
            }
        }
        match self.puckered.iter().find(|ring| find_furthest_from_plane(ring, positions).1 < MIN_PUCKER) {
            Some(ring) => Err(Flaw::PlanarRing { atom: ring[0] }),
            None => Ok(()),
        }
    }
}

fn subtract(a: Point, b: Point) -> Point {
    std::array::from_fn(|k| a[k] - b[k])
}

fn count_trans_pairs(directions: &[Point]) -> usize {
    let count_earlier = |(index, &a): (usize, &Point)| {
        directions[..index].iter().filter(|&&b| dot(a, b) < TRANS_COSINE).count()
    };
    directions.iter().enumerate().map(count_earlier).sum()
}

/// Adds each ring of five or six atoms that extends `path`, has `path[0]` as its lowest index, and has only
/// bonds that `accepts`.
fn collect_rings(
    neighbours: &Neighbours,
    path: &mut Vec<u16>,
    accepts: &impl Fn(u16, u16) -> bool,
    rings: &mut Vec<Vec<u16>>,
) {
    let (first, last) = (path[0], path[path.len() - 1]);
    for &next in neighbours[last.into()].iter().filter(|&&next| next >= first && accepts(last, next)) {
        if next == first && path.len() >= 5 && path[1] < last {
            rings.push(path.clone());
        } else if path.len() < 6 && !path.contains(&next) {
            path.push(next);
            collect_rings(neighbours, path, accepts, rings);
            path.pop();
        }
    }
}

/// The atom of `group` that is furthest from the least-squares plane, and its distance.
fn find_furthest_from_plane(group: &[u16], positions: &[Point]) -> (u16, f32) {
    let get_point = |&atom: &u16| positions[usize::from(atom)];
    let centre: Point = std::array::from_fn(|k| {
        group.iter().map(|atom| get_point(atom)[k]).sum::<f32>() / group.len() as f32
    });
    let mut scatter = [[0.0f32; 3]; 3];
    for offset in group.iter().map(|atom| subtract(get_point(atom), centre)) {
        for (row, x) in scatter.iter_mut().zip(offset) {
            *row = std::array::from_fn(|k| row[k] + x * offset[k]);
        }
    }
    // The normal is the dominant eigenvector of the adjugate, which power iteration finds in a few steps.
    let adjugate: [Point; 3] = std::array::from_fn(|row| {
        let [a, b] = [scatter[(row + 1) % 3], scatter[(row + 2) % 3]];
        std::array::from_fn(|k| a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3])
    });
    let largest = (0..3).max_by(|&i, &j| adjugate[i][i].total_cmp(&adjugate[j][j])).unwrap_or(0);
    let mut normal = adjugate[largest];
    for _ in 0..3 {
        normal = adjugate.map(|row| dot(row, normal));
        let length = distance(normal, [0.0; 3]).max(f32::MIN_POSITIVE);
        normal = normal.map(|x| x / length);
    }
    let distances = group.iter().map(|atom| (*atom, dot(subtract(get_point(atom), centre), normal).abs()));
    distances.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}
