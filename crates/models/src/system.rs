//! A backbone under a process.

use crate::{Environment, Error, ExplicitAtoms, Graph, Guess, Identity, Network, NetworkConfig, Prediction};
use burn::tensor::Device;
use burn::tensor::activation::softmax;
use ssd_chemistry::Molecule;
use ssd_dynamics::{ConfigError, Diffusion, Kind, Process, State};
use ssd_kernels::{Matrix, Packing};

/// A backbone under a process: all that training and sampling need besides the weights.
pub struct System {
    /// The backbone.
    pub network: Box<dyn Network>,
    /// The SSD path, and whether the coordinates follow it.
    pub process: Process,
    /// What the coordinates follow otherwise. EDM's channels always do.
    pub diffusion: Diffusion,
    /// The atomic numbers of the training data.
    pub elements: Vec<u8>,
    /// How it comes by elements and bonds.
    pub identity: Identity,
    /// Whether it moves one part of a molecule at a time.
    pub subgraphs: bool,
    /// Whether hydrogens on carbon are left out of the network's input.
    pub united_atoms: bool,
    /// Whether diffusion trains it on the lengths of edges, as GeoDiff's does.
    pub(crate) on_edges: bool,
}

impl System {
    /// Builds the network of `config` for `device`.
    pub fn new(
        config: &NetworkConfig,
        process: Process,
        diffusion: Diffusion,
        elements: &[u8],
        device: &Device,
    ) -> Result<Self, ConfigError> {
        let subgraphs = matches!(config, NetworkConfig::Subgdiff(_));
        Ok(Self {
            network: config.build(elements, process.config().kind == Kind::Ssd, device)?,
            process,
            diffusion,
            elements: elements.into(),
            identity: config.identity(),
            subgraphs,
            united_atoms: false,
            on_edges: subgraphs || matches!(config, NetworkConfig::Geodiff(_)),
        })
    }

    /// The network's input for `molecule` in `environment`, and the atoms that it covers.
    pub fn featurise(
        &self,
        molecule: &Molecule,
        environment: Environment,
    ) -> Result<(Graph, ExplicitAtoms), Error> {
        let explicit = ExplicitAtoms::new(molecule, self.united_atoms);
        Ok((self.network.describe(molecule)?.restrict(&explicit, environment), explicit))
    }

    /// Whether the coordinates follow an SSD path, rather than the diffusion.
    pub fn follows_path(&self) -> bool {
        self.process.config().kind == Kind::Ssd
    }

    /// Whether the network has a global branch that [`Input::local_only`](crate::Input::local_only) leaves out.
    pub fn has_global_branch(&self) -> bool {
        self.on_edges
    }

    /// What a flow's `prediction` at `state` makes of the clean molecule. Other systems make no guess.
    pub fn guess(&self, state: &State, prediction: &Prediction, packing: &Packing) -> Option<Guess> {
        let (bonds, elements) = (prediction.bonds.clone()?, prediction.atoms.clone()?);
        let displacement = prediction.displacement.clone();
        let way: Matrix = match self.follows_path() {
            true => self.process.velocity(state, displacement, packing) * state.t.clone(),
            // An estimate of the structure would blow up at the noisiest levels.
            false => displacement * state.t.clone(),
        };
        Some(Guess { x: state.x.clone() + way, elements: softmax(elements, 1), bonds: softmax(bonds, 1) })
    }
}
