//! Stereochemistry: where it can occur, and what coordinates say about it.

mod bridges;
mod candidates;
mod enumerate;
mod isomers;
mod marks;
mod sites;
mod slashes;
mod tokens;

use ssd_geometry::{Point, dihedral, signed_volume};

pub(crate) use candidates::list_substituents;
pub use enumerate::IsomerEnumerator;
pub use isomers::{Isomer, Isomers};
pub(crate) use marks::add_missing_marks;
pub(crate) use slashes::slashes;
pub(crate) use tokens::Tokens;

use crate::{Axis, Centre, Molecule, Stereo, StereoBond, StereoGroup};

/// An axis within 20° of planar has no handedness.
pub(crate) const MIN_AXIS_SINE: f32 = 0.342;

/// The positions of four atoms.
pub(crate) fn gather(atoms: [u16; 4], positions: &[Point]) -> [Point; 4] {
    atoms.map(|atom| positions[usize::from(atom)])
}

/// Whether sorting the values takes an even number of swaps.
pub(crate) fn is_even<T: Ord>(values: [T; 4]) -> bool {
    (0..4).flat_map(|i| (0..i).map(move |j| (j, i))).filter(|&(j, i)| values[j] > values[i]).count() % 2 == 0
}

impl Centre {
    /// A centre whose `corners` span a positive or a negative volume. Equal centres compare equal.
    pub(crate) fn new(atom: u16, mut corners: [u16; 4], positive: bool) -> Self {
        let sorted_is_positive = is_even(corners) == positive;
        corners.sort_unstable();
        if !sorted_is_positive {
            corners.swap(2, 3);
        }
        Self { atom, corners }
    }

    /// The other configuration.
    pub(crate) fn invert(self) -> Self {
        Self::new(self.atom, self.corners, false)
    }

    pub(crate) fn holds_in(&self, positions: &[Point]) -> bool {
        signed_volume(gather(self.corners, positions)) > 0.0
    }
}

impl StereoBond {
    /// The two doubly bonded atoms, the lower index first.
    pub fn ends(&self) -> [u16; 2] {
        let [_, b, c, _] = self.atoms;
        [b.min(c), b.max(c)]
    }

    pub(crate) fn is_cis_in(&self, positions: &[Point]) -> bool {
        dihedral(gather(self.atoms, positions)).abs() < std::f32::consts::FRAC_PI_2
    }
}

impl Axis {
    /// Restates the dihedral `atoms` with the lower end first. Equal axes compare equal if they name the same
    /// substituents.
    pub(crate) fn new(atoms @ [a, b, c, d]: [u16; 4], is_positive: bool) -> Self {
        Self { atoms: if b < c { atoms } else { [d, c, b, a] }, is_positive }
    }

    /// The two ends of the axis, the lower index first.
    pub fn ends(&self) -> [u16; 2] {
        self.to_bond().ends()
    }

    /// Naming the other substituent at one end reverses the sign, as it turns cis into trans. So graph
    /// algorithms treat an axis as a double bond.
    pub(crate) fn to_bond(self) -> StereoBond {
        StereoBond { atoms: self.atoms, cis: self.is_positive }
    }

    /// The volume of the four atoms has the sign of their dihedral. So geometry treats an axis as a centre.
    pub(crate) fn to_centre(self) -> Centre {
        Centre::new(self.atoms[1], self.atoms, self.is_positive)
    }

    /// The sine of the dihedral: 1 for a perpendicular axis of this hand, and negative for the other hand.
    pub(crate) fn measure_twist(&self, positions: &[Point]) -> f32 {
        let sine = dihedral(gather(self.atoms, positions)).sin();
        if self.is_positive { sine } else { -sine }
    }

    pub(crate) fn holds_in(&self, positions: &[Point]) -> bool {
        self.to_centre().holds_in(positions)
    }
}

impl Stereo {
    /// The number of centres, double bonds and axes, apart from those in groups.
    pub fn len(&self) -> usize {
        self.centres.len() + self.double_bonds.len() + self.axes.len()
    }

    /// Whether there are no sites, apart from those in groups.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The same sites, each with the configuration it has in `positions`.
    pub fn read_from(&self, positions: &[Point]) -> Stereo {
        let centre = |c: &Centre| Centre::new(c.atom, c.corners, c.holds_in(positions));
        let bond = |b: &StereoBond| StereoBond { atoms: b.atoms, cis: b.is_cis_in(positions) };
        let axis = |a: &Axis| Axis { is_positive: a.is_positive == a.holds_in(positions), ..*a };
        let group = |g: &StereoGroup| StereoGroup {
            centres: g.centres.iter().map(centre).collect(),
            axes: g.axes.iter().map(axis).collect(),
        };
        Stereo {
            centres: self.centres.iter().map(centre).collect(),
            double_bonds: self.double_bonds.iter().map(bond).collect(),
            axes: self.axes.iter().map(axis).collect(),
            groups: self.groups.iter().map(group).collect(),
        }
    }

    /// Whether every site outside the groups has its configuration in `positions`, however narrowly.
    pub fn matches(&self, positions: &[Point]) -> bool {
        self.centres.iter().all(|centre| centre.holds_in(positions))
            && self.double_bonds.iter().all(|bond| bond.is_cis_in(positions) == bond.cis)
            && self.axes.iter().all(|axis| axis.holds_in(positions))
    }

    /// Specifies the centres, double bonds and axes of `other` too. They must be open in `self`.
    pub fn extend(&mut self, other: &Stereo) {
        self.centres.extend(&other.centres);
        self.double_bonds.extend(&other.double_bonds);
        self.axes.extend(&other.axes);
        self.retain_in_groups(other, false);
    }

    /// Passes each atom index to `renumber`, and drops the sites for which it returns false.
    pub(crate) fn renumber_atoms(&mut self, renumber: impl Fn(&mut u16) -> bool) {
        let renumber_centre = |c: &mut Centre| renumber(&mut c.atom) && c.corners.iter_mut().all(&renumber);
        let renumber_axis = |axis: &mut Axis| axis.atoms.iter_mut().all(&renumber);
        self.centres.retain_mut(renumber_centre);
        self.double_bonds.retain_mut(|bond| bond.atoms.iter_mut().all(&renumber));
        self.axes.retain_mut(renumber_axis);
        self.groups.retain_mut(|group| {
            group.centres.retain_mut(renumber_centre);
            group.axes.retain_mut(renumber_axis);
            *group != StereoGroup::default()
        });
    }

    /// Makes a group from the centres and axes at each list of atoms in `members`.
    pub(crate) fn form_groups(&mut self, members: &[Vec<u16>]) {
        for atoms in members {
            let has_end = |axis: &mut Axis| axis.ends().iter().any(|end| atoms.contains(end));
            let group = StereoGroup {
                centres: self.centres.extract_if(.., |centre| atoms.contains(&centre.atom)).collect(),
                axes: self.axes.extract_if(.., has_end).collect(),
            };
            self.groups.extend((group != StereoGroup::default()).then_some(group));
        }
    }

    /// The same stereochemistry with each group specified as it is drawn.
    fn flatten_groups(&self) -> Stereo {
        let mut flat = self.clone();
        for group in std::mem::take(&mut flat.groups) {
            flat.centres.extend(group.centres);
            flat.axes.extend(group.axes);
        }
        flat
    }

    fn has_centre(&self, centre: &Centre) -> bool {
        self.centres.iter().any(|other| other.atom == centre.atom)
    }

    fn has_axis(&self, axis: &Axis) -> bool {
        self.axes.iter().any(|other| other.ends() == axis.ends())
    }

    /// Keeps the sites that `other` has (or lacks), whatever their configuration there.
    fn retain_by(&mut self, other: &Stereo, present: bool) {
        self.centres.retain(|centre| other.has_centre(centre) == present);
        self.double_bonds.retain(|a| other.double_bonds.iter().any(|b| a.ends() == b.ends()) == present);
        self.axes.retain(|axis| other.has_axis(axis) == present);
        self.retain_in_groups(other, present);
    }

    fn retain_in_groups(&mut self, other: &Stereo, present: bool) {
        self.groups.retain_mut(|group| {
            group.centres.retain(|centre| other.has_centre(centre) == present);
            group.axes.retain(|axis| other.has_axis(axis) == present);
            *group != StereoGroup::default()
        });
    }
}

impl Molecule {
    /// Every site that is stereogenic in some isomer of this graph, each in an arbitrary configuration.
    /// Includes ring cis/trans centres, sulfoxides, phosphines, imines, allenes and hindered biaryls, and only
    /// those amines that cannot invert.
    pub fn stereo_sites(&self) -> Stereo {
        sites::stereogenic(self, &Stereo::default())
    }

    /// The sites that this molecule leaves unspecified, each in an arbitrary configuration.
    pub fn open_sites(&self) -> Stereo {
        let mut open = sites::stereogenic(self, &self.stereo);
        open.retain_by(&self.stereo, false);
        open
    }

    /// Replaces the stereochemistry with that of `positions`, one for each atom.
    pub fn perceive_stereo(&mut self, positions: &[Point]) {
        self.set_stereo(
            candidates::find_candidates(self, &self.neighbours(), &Stereo::default()).read_from(positions),
        );
    }

    /// Replaces the stereochemistry, leaving out the sites that make no difference in that isomer.
    pub(crate) fn set_stereo(&mut self, mut stereo: Stereo) {
        if stereo != Stereo::default() {
            stereo.retain_by(&sites::stereogenic(self, &stereo), true);
        }
        self.stereo = stereo;
    }
}
