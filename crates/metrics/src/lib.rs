//! Symmetry-aware RMSD and COV/MAT for conformer ensembles, and scores for whole molecules and repairs.
//!
//! ```
//! use ssd_chemistry::{Ensemble, Molecule};
//! use ssd_metrics::{Protocol, best_rmsd, evaluate};
//!
//! let molecule = Molecule::from_smiles("N#N")?;
//! let with_bond = |length| vec![[0.0, 0.0, 0.0], [length, 0.0, 0.0]];
//! assert!((best_rmsd(&molecule, &with_bond(1.1), &with_bond(3.1)) - 1.0).abs() < 1e-6);
//!
//! let references = [Ensemble { name: "nitrogen".into(), molecule, conformers: vec![with_bond(1.1)] }];
//! let samples = [vec![with_bond(1.1), with_bond(3.1)]];
//! let protocol = Protocol::Geomol;
//! let evaluation = evaluate(&references, &samples, protocol, protocol.default_threshold(&references));
//! assert_eq!((evaluation.cov_r.mean, evaluation.cov_p.mean), (100.0, 50.0));
//! println!("{evaluation}");
//! # Ok::<(), ssd_chemistry::Error>(())
//! ```

mod branch_and_bound;
mod breakdown;
mod coverage;
mod distributions;
mod known;
mod matching;
mod protocol;
mod repair;
mod rmsd;
mod screen;
mod stability;
mod table;
mod trajectory;
mod whole;

pub use breakdown::{Breakdown, Class};
pub use coverage::{Evaluation, MoleculeResult, Notice, Problem, Scores, Summary, evaluate};
pub use known::KnownMolecules;
pub use matching::{MatchReport, Unmatched, evaluate_generated, match_generated};
pub use protocol::{Listed, Protocol, Reference, UnknownProtocol, is_scored, samples_wanted};
pub use repair::{RepairError, RepairEvaluation, evaluate_repair};
pub use rmsd::{BestRmsd, best_rmsd};
pub use screen::Nearest;
pub use stability::{Stability, UnknownStability};
pub use trajectory::Trajectory;
pub use whole::{Verdict, WholeEvaluation, evaluate_whole};
