//! The minimiser's preconditioner: the Hessian of the bonded terms taken as springs, in sparse LDLᵀ form.
//!
//! Bonds are a thousand times stiffer than torsions. Dividing that out saves most of the steps, and the
//! factors of a molecular graph have a bounded number of 3×3 blocks for each atom.

use super::lanes::Quad;
use super::vector::add_scaled;

/// A 3×3 matrix, by columns.
type Block = [Quad; 3];

#[inline(always)]
fn times(block: &Block, [x, y, z, _]: Quad) -> Quad {
    std::array::from_fn(|k| block[0][k] * x + block[1][k] * y + block[2][k] * z)
}

/// The inverse of a symmetric block, or `None` if rounding has left it indefinite.
fn inverse(block: &Block) -> Option<Block> {
    let [[a, b, c, _], [_, d, e, _], [_, _, f, _]] = block.map(|column| column.map(f64::from));
    let [xx, xy, xz] = [d * f - e * e, c * e - b * f, b * e - c * d];
    let [yy, yz, zz] = [a * f - c * c, b * c - a * e, a * d - b * b];
    let determinant = a * xx + b * xy + c * xz;
    let scale = determinant.recip();
    let adjugate = [[xx, xy, xz, 0.0], [xy, yy, yz, 0.0], [xz, yz, zz, 0.0]];
    (a > 0.0 && zz > 0.0 && determinant > 0.0)
        .then(|| adjugate.map(|column| column.map(|x| (x * scale) as f32)))
}

fn diagonal(value: f32) -> Block {
    [[value, 0.0, 0.0, 0.0], [0.0, value, 0.0, 0.0], [0.0, 0.0, value, 0.0]]
}

/// Where the factors have blocks. Each column holds its own atom, then the later atoms that it touches.
#[derive(Clone, Debug)]
pub(super) struct Pattern {
    atom_count: usize,
    starts: Vec<usize>,
    rows: Vec<u16>,
    /// For each row and column, the index of its block. Past the last block if it has none.
    slots: Vec<u32>,
}

impl Pattern {
    /// Eliminates the atom with the fewest remaining partners first.
    pub fn new(count: usize, graph_distances: &[u8]) -> Self {
        let mut linked: Vec<bool> = graph_distances.iter().map(|&bonds| bonds <= 3).collect();
        let mut degrees: Vec<usize> =
            linked.chunks(count).map(|row| row.iter().filter(|&&link| link).count()).collect();
        let mut remaining: Vec<usize> = (0..count).collect();
        let (mut ranks, mut columns) = (vec![0; count], Vec::with_capacity(count));
        while let Some(next) = (0..remaining.len()).min_by_key(|&index| degrees[remaining[index]]) {
            let atom = remaining.remove(next);
            let mut column: Vec<usize> =
                remaining.iter().copied().filter(|&b| linked[atom * count + b]).collect();
            for &a in &column {
                let new = column.iter().filter(|&&b| !std::mem::replace(&mut linked[a * count + b], true));
                degrees[a] = degrees[a] + new.count() - 1;
            }
            column.push(atom);
            ranks[atom] = columns.len();
            columns.push(column);
        }
        let (mut starts, mut rows, mut slots) = (vec![0], Vec::new(), vec![u32::MAX; count * count]);
        for mut column in columns {
            column.sort_unstable_by_key(|&atom| ranks[atom]);
            for &row in &column {
                slots[row * count + column[0]] = rows.len() as u32;
                rows.push(row as u16);
            }
            starts.push(rows.len());
        }
        Self { atom_count: count, starts, rows, slots }
    }

    #[inline(always)]
    fn slot(&self, row: u16, column: u16) -> usize {
        self.slots[usize::from(row) * self.atom_count + usize::from(column)] as usize
    }
}

pub(super) struct Stiffness<'a> {
    pattern: &'a Pattern,
    blocks: Vec<Block>,
}

impl<'a> Stiffness<'a> {
    pub fn new(pattern: &'a Pattern) -> Self {
        Self { pattern, blocks: Vec::new() }
    }

    /// Starts again, with each atom tied to its place by a spring of stiffness `tether`.
    pub fn reset(&mut self, tether: f32) {
        self.blocks.clear();
        self.blocks.resize(self.pattern.rows.len(), diagonal(0.0));
        for column in self.pattern.starts.windows(2) {
            self.blocks[column[0]] = diagonal(tether);
        }
    }

    /// Adds the outer product of `mode` with itself.
    #[inline(always)]
    pub fn add_spring<const N: usize>(&mut self, atoms: [u16; N], mode: [Quad; N]) {
        for row in 0..N {
            for column in 0..N {
                let slot = self.pattern.slot(atoms[row], atoms[column]);
                if let Some(block) = self.blocks.get_mut(slot) {
                    for (sum, factor) in block.iter_mut().zip(mode[column]) {
                        *sum = add_scaled(*sum, mode[row], factor);
                    }
                }
            }
        }
    }

    /// Like [`add_spring`](Self::add_spring). If the pattern lacks a pair of `atoms`, adds only the diagonal
    /// blocks, which keeps the matrix positive definite.
    pub fn add_unlisted_spring<const N: usize>(&mut self, atoms: [u16; N], mode: [Quad; N]) {
        let has_block = |a, b| self.pattern.slot(a, b).min(self.pattern.slot(b, a)) < self.blocks.len();
        if atoms.iter().all(|&a| atoms.iter().all(|&b| has_block(a, b))) {
            self.add_spring(atoms, mode);
        } else {
            atoms.into_iter().zip(mode).for_each(|(atom, mode)| self.add_spring([atom], [mode]));
        }
    }

    /// Replaces the matrix with D⁻¹ on the diagonal and L below it.
    #[inline(always)]
    pub fn factorise(&mut self) {
        let Pattern { starts, rows, .. } = self.pattern;
        for column in starts.windows(2) {
            let (start, end) = (column[0], column[1]);
            let pivot = inverse(&self.blocks[start]).unwrap_or(diagonal(1e-6));
            self.blocks[start] = pivot;
            // From the last row up, so that the rows above are still unscaled.
            for row in (start + 1..end).rev() {
                let block = self.blocks[row];
                let lower = [times(&block, pivot[0]), times(&block, pivot[1]), times(&block, pivot[2])];
                for other in start + 1..=row {
                    let [x, y, z] = self.blocks[other];
                    let target = &mut self.blocks[self.pattern.slot(rows[row], rows[other])];
                    for k in 0..3 {
                        target[k] = add_scaled(target[k], times(&lower, [x[k], y[k], z[k], 0.0]), -1.0);
                    }
                }
                self.blocks[row] = lower;
            }
        }
    }

    /// Turns forces into the displacements that they cause.
    #[inline(always)]
    pub fn solve(&self, vector: &mut [Quad]) {
        let Pattern { starts, rows, .. } = self.pattern;
        let below = |column: &[usize]| {
            let range = column[0] + 1..column[1];
            rows[range.clone()].iter().map(|&row| usize::from(row)).zip(&self.blocks[range])
        };
        for column in starts.windows(2) {
            let atom = usize::from(rows[column[0]]);
            let own = vector[atom];
            for (row, block) in below(column) {
                vector[row] = add_scaled(vector[row], times(block, own), -1.0);
            }
            vector[atom] = times(&self.blocks[column[0]], own);
        }
        for column in starts.windows(2).rev() {
            let mut sums = [[0.0; 4]; 3];
            for (row, block) in below(column) {
                for (sum, part) in sums.iter_mut().zip(block) {
                    *sum = std::array::from_fn(|k| sum[k] + part[k] * vector[row][k]);
                }
            }
            for (own, [x, y, z, _]) in vector[usize::from(rows[column[0]])].iter_mut().zip(sums) {
                *own -= x + y + z;
            }
        }
    }
}
