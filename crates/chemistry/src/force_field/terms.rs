//! Bonded terms of one kind, stored and evaluated sixteen at a time.

use super::lanes::*;
use super::stiffness::Stiffness;

/// What sixteen terms over `N` atoms give. A caller pays only for the fields that it reads.
pub(super) struct Response<S: Simd, const N: usize> {
    pub energy: Lanes<S>,
    pub gradient: [Vectors<S>; N],
    /// The gradient of the term's internal coordinate.
    pub mode: [Vectors<S>; N],
    /// A positive estimate of the energy's second derivative in that coordinate.
    pub curvature: Lanes<S>,
}

/// A kind of term over `N` atoms with `P` parameters. Zero parameters must give no energy and no gradient.
pub(super) trait Term<const N: usize, const P: usize> {
    fn respond<S: Simd>(points: [Vectors<S>; N], parameters: [Lanes<S>; P]) -> Response<S, N>;
}

#[derive(Clone, Debug)]
struct Block<const N: usize, const P: usize> {
    atoms: [[u16; LANES]; N],
    parameters: [[f32; LANES]; P],
    /// The number of lanes in use.
    count: usize,
}

impl<const N: usize, const P: usize> Block<N, P> {
    fn atoms_of(&self, lane: usize) -> [u16; N] {
        std::array::from_fn(|k| self.atoms[k][lane])
    }

    #[inline(always)]
    fn respond<S: Simd, T: Term<N, P>>(&self, simd: S, points: &[Quad]) -> Response<S, N> {
        let mut gathered = [Vectors::splat(simd, [0.0; 4]); N];
        for (vectors, atoms) in gathered.iter_mut().zip(&self.atoms) {
            *vectors = Vectors::gather(simd, points, atoms);
        }
        let mut parameters = [Lanes::splat(simd, 0.0); P];
        for (lanes, values) in parameters.iter_mut().zip(&self.parameters) {
            *lanes = Lanes::from_slice(simd, values);
        }
        T::respond(gathered, parameters)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Terms<const N: usize, const P: usize> {
    blocks: Vec<Block<N, P>>,
}

impl<const N: usize, const P: usize> Terms<N, P> {
    pub fn new(terms: &[([u16; N], [f32; P])]) -> Self {
        let block_count = terms.len().div_ceil(LANES);
        // Neighbouring terms share atoms. Dealing them out keeps one sum from waiting for the last.
        let block = |first: usize| {
            let term = |lane: usize| terms.get(first + lane * block_count);
            let atom = |k: usize, lane: usize| term(lane).unwrap_or(&terms[lane % terms.len()]).0[k];
            Block {
                atoms: std::array::from_fn(|k| std::array::from_fn(|lane| atom(k, lane))),
                parameters: std::array::from_fn(|k| {
                    std::array::from_fn(|lane| term(lane).map_or(0.0, |t| t.1[k]))
                }),
                count: (terms.len() - first).div_ceil(block_count),
            }
        };
        Self { blocks: (0..block_count).map(block).collect() }
    }

    pub fn iter(&self) -> impl Iterator<Item = ([u16; N], [f32; P])> {
        self.blocks.iter().flat_map(|block| {
            (0..block.count)
                .map(|lane| (block.atoms_of(lane), std::array::from_fn(|k| block.parameters[k][lane])))
        })
    }

    /// Returns the energy, and adds to `gradient`.
    #[inline(always)]
    pub fn evaluate<S: Simd, T: Term<N, P>>(
        &self,
        simd: S,
        points: &[Quad],
        gradient: &mut [Quad],
    ) -> Lanes<S> {
        let mut energy = Lanes::splat(simd, 0.0);
        for block in &self.blocks {
            let response = block.respond::<S, T>(simd, points);
            energy += response.energy;
            for (vectors, atoms) in response.gradient.iter().zip(&block.atoms) {
                vectors.scatter_add(gradient, atoms);
            }
        }
        energy
    }

    /// Adds each term as a spring along its internal coordinate.
    #[inline(always)]
    pub fn stiffen<S: Simd, T: Term<N, P>>(&self, simd: S, points: &[Quad], stiffness: &mut Stiffness) {
        self.visit_springs::<S, T>(
            simd,
            points,
            #[inline(always)]
            |atoms, mode| stiffness.add_spring(atoms, mode),
        );
    }

    /// Like [`stiffen`](Self::stiffen), for terms whose atom pairs may be missing from the sparsity pattern.
    #[inline(always)]
    pub fn stiffen_unlisted<S: Simd, T: Term<N, P>>(
        &self,
        simd: S,
        points: &[Quad],
        stiffness: &mut Stiffness,
    ) {
        self.visit_springs::<S, T>(simd, points, |atoms, mode| stiffness.add_unlisted_spring(atoms, mode));
    }

    #[inline(always)]
    fn visit_springs<S: Simd, T: Term<N, P>>(
        &self,
        simd: S,
        points: &[Quad],
        mut visit: impl FnMut([u16; N], [Quad; N]),
    ) {
        for block in &self.blocks {
            let response = block.respond::<S, T>(simd, points);
            let mut modes = [[[0.0; 4]; LANES]; N];
            for (quads, mode) in modes.iter_mut().zip(response.mode) {
                *quads = (mode * response.curvature.sqrt()).quads();
            }
            let mode_of = |lane: usize| std::array::from_fn(|k| modes[k][lane]);
            for lane in 0..block.count {
                visit(block.atoms_of(lane), mode_of(lane));
            }
        }
    }
}
