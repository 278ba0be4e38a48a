//! Why a molecule could not be read or written.

use crate::{MAX_ATOMS, MAX_RINGS, MAX_SMILES_BYTES};

/// Why one molecule could not be read or written. Messages count atoms from 1, in the input's order.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error("the structure is empty: give a SMILES or at least one atom")]
    Empty,
    #[error("not a valid SMILES: {0}")]
    Smiles(String),
    #[error("not a valid MOL block: {0}")]
    MolBlock(String),
    #[error("not a valid XYZ frame: {0}")]
    Xyz(String),
    #[error("not a valid table row: {0}")]
    Row(String),
    #[error("not a valid molecule: {0}")]
    Graph(String),
    #[error("atom {atom} ({element}) exceeds its valence: remove a bond or give it a charge")]
    Valence { atom: usize, element: &'static str },
    #[error("an aromatic ring cannot be kekulised: an aromatic nitrogen may need its hydrogen, as [nH]")]
    Kekulisation,
    #[error("atom {atom} is written as aromatic but is in no aromatic ring: spell out its bonds")]
    AromaticOutsideRing { atom: usize },
    #[error(
        "wildcards, R groups, queries and polymer repeats have no single structure: give a whole molecule"
    )]
    Query,
    #[error("the {}-{} bond is dative or of another special kind: only covalent bonds are supported", .0[0], .0[1])]
    BondKind([&'static str; 2]),
    #[error(
        "this kind of axial stereo cannot be kept, unlike that of allenes and biaryls: remove the mark to leave it open"
    )]
    AxialStereo,
    #[error("atom {atom} ({element}) has non-tetrahedral stereo, which cannot be kept: remove the mark")]
    NonTetrahedralStereo { atom: usize, element: &'static str },
    #[error("the / and \\ marks at atom {atom} put both its substituents on one side: reverse one")]
    ConflictingStereo { atom: usize },
    #[error("{0} atoms is over the limit of {MAX_ATOMS}, hydrogens included")]
    TooManyAtoms(usize),
    #[error("its atoms have over four bonds each on average, which no molecule does: check its bonds")]
    Tangle,
    #[error("{0} rings is over the limit of {MAX_RINGS}")]
    TooManyRings(usize),
    #[error("it has too many smallest rings to list: each small ring along a large one doubles their number")]
    TooManyRingPaths,
    #[error("the SMILES is longer than the limit of {MAX_SMILES_BYTES} characters")]
    SmilesTooLong,
    #[error("the {what} is longer than the limit of {} MiB: check the file's format", .limit >> 20)]
    TooLong { what: &'static str, limit: usize },
    #[error("{positions} positions were given for {atoms} atoms")]
    PositionCount { positions: usize, atoms: usize },
    #[error("the coordinates of atom {atom} are not finite numbers that fit a MOL block")]
    Coordinates { atom: usize },
    #[error("all atoms are at one point, which is not a geometry")]
    Collapsed,
}
