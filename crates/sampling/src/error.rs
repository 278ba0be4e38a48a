//! What can go wrong with a model, and with one molecule.

use ssd_chemistry::Flaw;
use std::path::PathBuf;

/// Why a model cannot be read, written or built.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error("{}: {reason}", path.display())]
    Io { path: PathBuf, reason: std::io::Error },
    #[error("{} is not a whole ssd {kind}: {reason}", path.display())]
    Damaged { path: PathBuf, kind: &'static str, reason: String },
    #[error("{} has format version {found}, and this ssd reads up to {known}: upgrade ssd", path.display())]
    Newer { path: PathBuf, found: u32, known: u32 },
    #[error(
        "this model makes conformers of given molecules: use it with `ssd generate`, or train `ssd-flow`"
    )]
    MakesConformers,
    #[error("a molecule of {0} atoms was asked for, and the networks take 1 to {most}", most = ssd_models::MAX_ATOMS)]
    Size(usize),
    #[error("repair needs a model on the linear SSD path, such as the built-in one or an `ssd-flow` run")]
    NoPath,
    #[error(
        "the model has no training data labelled `{0}`: leave out the environment, or use the built-in model"
    )]
    Environment(ssd_models::Environment),
    #[error(transparent)]
    Config(#[from] ssd_dynamics::ConfigError),
    #[error(transparent)]
    Device(#[from] ssd_kernels::DeviceError),
}

/// Why a molecule got no conformers, or was not repaired.
#[derive(Clone, Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Refusal {
    #[error(transparent)]
    Unsupported(#[from] ssd_models::Error),
    #[error("the model has never seen {element}; it knows {known}")]
    Element { element: &'static str, known: String },
    #[error("it has {0} fragments")]
    Fragments(usize),
    #[error("the model makes whole molecules: use it with `ssd sample` or `ssd refine`")]
    MakesMolecules,
    #[error("it has no bonds, which this model needs: give it as SDF, or use an `ssd-flow` model")]
    NoBonds,
    #[error("its bonds are not those of a valid molecule")]
    Invalid,
    #[error("its coordinates are not finite, or too large to work with")]
    NotFinite,
    #[error("atom {} is short of bonds: add the missing hydrogens", .0 + 1)]
    LacksHydrogens(usize),
    #[error(
        "no valid bonds were found that join its atoms: check that it is one molecule, with every hydrogen"
    )]
    NoGraph,
    #[error("it could not be repaired: {0}; `ssd generate` makes a new conformer")]
    Unrepaired(Flaw),
    #[error(
        "only {sound} of {tries} tries were sound, the last failing because {flaw}; {}",
        if flaw.is_stereo() { "check that its stereochemistry is possible" } else { "it may be unlike the model's training molecules" }
    )]
    Unsound { sound: usize, tries: usize, flaw: Flaw },
    #[error(transparent)]
    Chemistry(#[from] ssd_chemistry::Error),
    #[error(transparent)]
    Device(#[from] ssd_kernels::DeviceError),
}
