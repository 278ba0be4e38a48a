//! The molecular graph that every other crate works on. Hydrogens are always explicit atoms.

use ssd_geometry::Point;

/// One atom of a [`Molecule`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atom {
    /// Atomic number.
    pub element: u8,
    /// Formal charge.
    pub charge: i8,
    /// Mass number, or 0 for the natural mixture.
    pub isotope: u16,
}

/// The order of a bond. Aromaticity follows RDKit's default model, however the input was spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum BondOrder {
    Single,
    Double,
    Triple,
    Aromatic,
}

/// A bond between two atoms, given by their indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bond {
    /// The two ends.
    pub atoms: [u16; 2],
    /// Single, double, triple or aromatic.
    pub order: BondOrder,
}

/// A tetrahedral centre of known handedness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Centre {
    /// The central atom.
    pub atom: u16,
    /// Atoms a, b, c, d, ordered so that (b−a)·((c−a)×(d−a)) is positive in this isomer.
    /// A centre with three neighbours is one of its own corners.
    pub corners: [u16; 4],
}

/// A double bond of known configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StereoBond {
    /// The path a–b=c–d.
    pub atoms: [u16; 4],
    /// Whether a and d lie on the same side.
    pub cis: bool,
}

/// A hindered single bond or an allene of known handedness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    /// Atoms a, b, c, d: b and c are the ends of the axis, a is bonded to b, and d to c.
    pub atoms: [u16; 4],
    /// Whether the dihedral a–b–c–d is positive.
    pub is_positive: bool,
}

/// Sites of known relative configuration that invert as a whole: a racemic or "or" group.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StereoGroup {
    /// Its centres, as drawn.
    pub centres: Vec<Centre>,
    /// Its axes, as drawn.
    pub axes: Vec<Axis>,
}

/// The specified stereochemistry of a molecule. What is not listed is open.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stereo {
    /// Tetrahedral centres.
    pub centres: Vec<Centre>,
    /// Double bonds.
    pub double_bonds: Vec<StereoBond>,
    /// Hindered single bonds and allenes.
    pub axes: Vec<Axis>,
    /// Enhanced stereo groups. Their sites are not in the lists above, and count as open everywhere except in
    /// [`IsomerEnumerator`](crate::IsomerEnumerator).
    pub groups: Vec<StereoGroup>,
}

/// A molecular graph with explicit hydrogens.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Molecule {
    /// The atoms, in the input's order.
    pub atoms: Vec<Atom>,
    /// The bonds, each listed once.
    pub bonds: Vec<Bond>,
    /// Which stereoisomer it is.
    pub stereo: Stereo,
}

/// One molecule with some of its geometries.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ensemble {
    /// The title of an SDF record, or GEOM's SMILES.
    pub name: String,
    /// The graph, with the stereochemistry of the first conformer. Later ones may be other stereoisomers.
    pub molecule: Molecule,
    /// One position for each atom, in each conformer.
    pub conformers: Vec<Vec<Point>>,
}
