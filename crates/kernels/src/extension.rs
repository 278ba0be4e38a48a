//! The one bridge from a fused operation to burn's dispatch and autodiff.

use crate::Matrix;
use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::{
    BalancedCheckpointing, CheckpointStrategy, NoCheckpointing,
};
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, DispatchKindConversion, DispatchTensor, Flex};
use burn::tensor::{DType, GradientCheckpointingStrategy};
use std::fmt::Debug;

/// The backend of every GPU. A build without one has only the CPU.
#[cfg(feature = "gpu")]
pub(crate) type Gpu = burn_cubecl::CubeBackend;
#[cfg(not(feature = "gpu"))]
pub(crate) type Gpu = Flex;

/// A backend that we have kernels for.
pub(crate) trait Native: Backend {
    /// The tensor in row-major order with no gaps, as every kernel expects it.
    fn dense(tensor: FloatTensor<Self>) -> FloatTensor<Self>;
}

/// An operation of `N` matrices on one backend.
pub(crate) trait Op<B: Backend, const N: usize>: Debug + Send + 'static {
    /// The result, and what [`Op::backward`] will need. That may be left out unless `training`.
    fn forward(&self, inputs: [FloatTensor<B>; N], training: bool) -> (FloatTensor<B>, Vec<FloatTensor<B>>);

    /// The gradient of each input. One that is not `wanted` may be left out.
    fn backward(
        &self,
        saved: &[FloatTensor<B>],
        gradient: FloatTensor<B>,
        wanted: [bool; N],
    ) -> [Option<FloatTensor<B>>; N];
}

/// Runs `op` on the device of its inputs, and records it if any of them is under autodiff.
pub(crate) fn apply<O: Op<Flex, N> + Op<Gpu, N>, const N: usize>(op: O, inputs: [Matrix; N]) -> Matrix {
    assert!(inputs.iter().all(|input| input.dtype() == DType::F32), "kernels take f32 tensors");
    if on_cpu(&inputs[0].device()) {
        apply_on::<Flex, O, N>(op, inputs)
    } else {
        apply_on::<Gpu, O, N>(op, inputs)
    }
}

pub(crate) fn on_cpu(device: &burn::tensor::Device) -> bool {
    !cfg!(feature = "gpu") || device.clone().without_autodiff() == burn::tensor::Device::flex()
}

pub(crate) fn apply_on<B: Native, O: Op<B, N>, const N: usize>(op: O, inputs: [Matrix; N]) -> Matrix
where
    DispatchTensor: DispatchKindConversion<B>
        + DispatchKindConversion<Autodiff<B, NoCheckpointing>>
        + DispatchKindConversion<Autodiff<B, BalancedCheckpointing>>,
{
    match inputs.iter().find_map(Matrix::gradient_checkpointing_strategy) {
        None => Matrix::from_primitive::<B>(op.forward(inputs.map(primitive::<B>), false).0),
        Some(GradientCheckpointingStrategy::Disabled) => record::<B, NoCheckpointing, O, N>(op, inputs),
        Some(strategy) => {
            let inputs = inputs.map(|input| input.autodiff().with_gradient_checkpointing_strategy(strategy));
            record::<B, BalancedCheckpointing, O, N>(op, inputs)
        }
    }
}

/// The backend's own dense tensor, outside autodiff.
pub(crate) fn primitive<B: Native>(matrix: Matrix) -> FloatTensor<B>
where
    DispatchTensor: DispatchKindConversion<B>,
{
    B::dense(matrix.without_autodiff().try_into_primitive::<B>().expect("operands are on one device"))
}

fn record<B: Native, C: CheckpointStrategy, O: Op<B, N>, const N: usize>(op: O, inputs: [Matrix; N]) -> Matrix
where
    DispatchTensor: DispatchKindConversion<Autodiff<B, C>>,
{
    let inputs = inputs.map(|input| {
        input.autodiff().try_into_primitive::<Autodiff<B, C>>().expect("operands are on one device")
    });
    let training = inputs.iter().any(|input| input.is_tracked());
    let nodes = inputs.each_ref().map(|input| input.node());
    let (output, saved) = op.forward(inputs.map(|input| B::dense(input.into_primitive())), training);
    let output = match Backward::<B, N>::prepare::<C>(Recorded(op), nodes).compute_bound().stateful() {
        OpsKind::Tracked(step) => step.finish(saved, output),
        OpsKind::UnTracked(step) => step.finish(output),
    };
    Matrix::from_primitive::<Autodiff<B, C>>(output)
}

#[derive(Debug)]
struct Recorded<O>(O);

impl<B: Native, O: Op<B, N>, const N: usize> Backward<B, N> for Recorded<O> {
    type State = Vec<FloatTensor<B>>;

    fn backward(self, step: Ops<Self::State, N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let gradient = B::dense(gradients.consume::<B>(&step.node));
        let results = self.0.backward(&step.state, gradient, step.parents.each_ref().map(Option::is_some));
        for (parent, result) in step.parents.into_iter().zip(results) {
            if let (Some(parent), Some(result)) = (parent, result) {
                gradients.register::<B>(parent.id, result);
            }
        }
    }
}

/// `saved` as the array that `forward` stored.
pub(crate) fn unpack<T, const N: usize>(saved: &[T]) -> &[T; N] {
    saved.try_into().unwrap_or_else(|_| panic!("forward saves {N} tensors"))
}
