//! Where each molecule's atoms and pairs lie in a batch.

use crate::{Integers, integers};
use burn::tensor::Device;
use bytemuck::{Pod, Zeroable};

/// What a kernel needs to know of one atom.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    /// The row of the molecule's first atom.
    pub first_atom: i32,
    /// The molecule's atom count.
    pub size: i32,
    /// The row of the molecule's first ordered pair.
    pub first_pair: i32,
    pub is_centre: i32,
    /// Counted from the molecule's first atom.
    pub corners: [i32; 4],
}

/// Integers in an [`Entry`].
pub(crate) const ENTRY: usize = size_of::<Entry>() / size_of::<i32>();

/// The next of a few even values, at most an eighth more than `count`.
pub(crate) fn round_up(count: usize) -> usize {
    count.next_multiple_of((count.next_power_of_two() / 16).max(2))
}

/// A [`Packing`] under construction on the host.
#[derive(Clone, Debug, Default)]
pub struct PackingPlan {
    entries: Vec<Entry>,
    pairs: usize,
}

impl PackingPlan {
    /// Appends a molecule of `size` atoms. Each tetrahedral centre is its atom and its four corners.
    ///
    /// # Panics
    /// If a centre names an atom outside the molecule, or the batch exceeds 2³¹ pairs.
    pub fn push(&mut self, size: usize, centres: impl IntoIterator<Item = (u16, [u16; 4])>) {
        let narrow = |count: usize| i32::try_from(count).expect("a batch has under 2^31 pairs");
        let first = self.entries.len();
        let (first_atom, first_pair) = (narrow(first), narrow(self.pairs));
        let entry = Entry { first_atom, size: narrow(size), first_pair, ..Entry::zeroed() };
        self.entries.resize(first + size, entry);
        self.pairs += size * size;
        for (atom, corners) in centres {
            assert!(corners.iter().all(|&corner| usize::from(corner) < size), "a corner is not an atom");
            self.entries[first + usize::from(atom)] =
                Entry { is_centre: 1, corners: corners.map(i32::from), ..entry };
        }
    }

    /// Sizes of dummy molecules that round the atom and pair counts up to one of a few values, so that a GPU
    /// sees the same shapes again and can replay them. Each count grows by about an eighth at most.
    pub fn filler(&self) -> Vec<usize> {
        // Single atoms leave the number of off-diagonal pairs alone, so that is settled first. It is always even.
        let off_diagonal = self.pairs - self.entries.len();
        let mut missing = round_up(off_diagonal) - off_diagonal;
        let largest = self.entries.iter().map(|entry| entry.size as usize).max().unwrap_or(0).max(2);
        let mut sizes = Vec::new();
        for size in (2..=largest).rev() {
            sizes.extend(std::iter::repeat_n(size, missing / (size * (size - 1))));
            missing %= size * (size - 1);
        }
        let atoms = self.entries.len() + sizes.iter().sum::<usize>();
        sizes.extend(std::iter::repeat_n(1, round_up(atoms) - atoms));
        sizes
    }

    /// The packing on `device`.
    pub fn upload(&self, device: &Device) -> Packing {
        let table =
            integers(bytemuck::cast_slice(&self.entries).to_vec(), &device.clone().without_autodiff());
        Packing { table, pairs: self.pairs }
    }
}

/// The layout of a batch of molecules. Shapes in this crate's docs use its three row counts:
///
/// - **A** atoms, molecule after molecule;
/// - **E** ordered pairs: for a molecule of n atoms, n² rows with (i, j) at i·n + j;
/// - **T** unordered pairs: n(n+1)/2 rows with (i, j ≤ i) at i(i+1)/2 + j.
#[derive(Clone, Debug)]
pub struct Packing {
    pub(crate) table: Integers,
    pairs: usize,
}

crate::bundle!(Packing { table, pairs });

impl Packing {
    /// Molecules of these sizes, without tetrahedral centres.
    pub fn of_sizes(sizes: impl IntoIterator<Item = usize>, device: &Device) -> Self {
        let mut plan = PackingPlan::default();
        sizes.into_iter().for_each(|size| plan.push(size, []));
        plan.upload(device)
    }

    /// The device's copy of the layout.
    pub fn table(&self) -> Integers {
        self.table.clone()
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        self.table.device()
    }

    /// A, the number of atoms.
    pub fn atoms(&self) -> usize {
        self.table.dims()[0] / ENTRY
    }

    /// E, the number of ordered pairs.
    pub fn pairs(&self) -> usize {
        self.pairs
    }

    /// T, the number of unordered pairs.
    pub fn unordered_pairs(&self) -> usize {
        (self.pairs + self.atoms()) / 2
    }
}
