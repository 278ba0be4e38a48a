//! Parameters gathered into the blocks that the optimiser updates whole.

use ssd_kernels::{Compute, DeviceError, Matrix, matrix, try_values};
use ssd_models::Layout;

/// Parameters that lie end to end in one `[1, size]` tensor.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub slots: Vec<usize>,
    /// The common shape, if they are hidden matrices.
    pub hidden: Option<[usize; 2]>,
    /// Their common factor on the learning rate.
    pub scale: f32,
    pub size: usize,
}

/// A division of a layout into blocks.
#[derive(Clone, Debug)]
pub(crate) struct Blocks {
    pub blocks: Vec<Block>,
    /// Each slot's block, its offset there, and its shape.
    places: Vec<(usize, usize, [usize; 2])>,
}

impl Blocks {
    /// A GPU wants few launches, so it stacks all hidden matrices of one shape. The CPU's cores share small blocks.
    pub fn new(layout: &Layout, compute: &Compute) -> Self {
        let room = if compute.is_cpu() { 1 << 15 } else { usize::MAX };
        let (mut blocks, mut places) = (Vec::<Block>::new(), Vec::new());
        for (index, slot) in layout.slots().iter().enumerate() {
            let hidden = slot.is_hidden.then_some(slot.shape);
            let open = blocks.iter().position(|block| {
                (block.hidden, block.scale) == (hidden, slot.scale) && block.size + slot.size() <= room
            });
            let number = open.unwrap_or_else(|| {
                blocks.push(Block { slots: Vec::new(), hidden, scale: slot.scale, size: 0 });
                blocks.len() - 1
            });
            places.push((number, blocks[number].size, slot.shape));
            blocks[number].slots.push(index);
            blocks[number].size += slot.size();
        }
        Self { blocks, places }
    }

    /// A tensor for each block, from the values of each slot.
    pub fn upload(&self, slots: &[Vec<f32>], compute: &Compute) -> Vec<Matrix> {
        let join = |block: &Block| block.slots.iter().flat_map(|&slot| &slots[slot]).copied().collect();
        self.blocks.iter().map(|block| matrix(join(block), block.size, &compute.device)).collect()
    }

    /// Undoes [`upload`](Self::upload).
    pub fn download(&self, blocks: Vec<Matrix>) -> Result<Vec<Vec<f32>>, DeviceError> {
        let blocks: Vec<_> = blocks.into_iter().map(try_values).collect::<Result<_, _>>()?;
        let slots = self.places.iter();
        Ok(slots
            .map(|&(block, at, [rows, columns])| blocks[block][at..at + rows * columns].to_vec())
            .collect())
    }

    /// Each slot's part of its block's tensor.
    pub fn split(&self, blocks: &[Matrix]) -> Vec<Matrix> {
        let part = |&(block, at, shape): &(usize, usize, [usize; 2])| {
            blocks[block].clone().narrow(1, at, shape[0] * shape[1]).reshape(shape)
        };
        self.places.iter().map(part).collect()
    }
}

impl Block {
    /// Its own of the `slots`' tensors, as one row.
    pub fn join(&self, slots: &[Matrix]) -> Matrix {
        Matrix::cat(self.slots.iter().map(|&slot| slots[slot].clone().reshape([1, -1])).collect(), 1)
    }
}
