//! Running one function again and again on a GPU without paying for each launch.

use crate::{Compute, Integers, Matrix};
use std::sync::Arc;

/// One piece of a [`Bundle`].
#[allow(missing_docs)]
pub enum Part<'a> {
    Matrix(&'a mut Matrix),
    Integers(&'a mut Integers),
    /// A value on the host that decides what work is launched.
    Count(usize),
}

/// Tensors that go into or come out of a [`Replayer`]'s function. [`bundle!`](crate::bundle) makes a struct one.
pub trait Bundle: Clone + Send + Sync + 'static {
    /// Shows every part to `visitor`, always in the same order.
    fn visit(&mut self, visitor: &mut dyn FnMut(Part));
}

/// Implements [`Bundle`] for a struct, given all of its fields.
#[macro_export]
macro_rules! bundle {
    ($name:ident { $($field:ident),* $(,)? }) => {
        impl $crate::Bundle for $name {
            fn visit(&mut self, visitor: &mut dyn FnMut($crate::Part)) {
                let Self { $($field),* } = self;
                $($crate::Bundle::visit($field, visitor);)*
            }
        }
    };
}

impl Bundle for Matrix {
    fn visit(&mut self, visitor: &mut dyn FnMut(Part)) {
        visitor(Part::Matrix(self));
    }
}

impl Bundle for Integers {
    fn visit(&mut self, visitor: &mut dyn FnMut(Part)) {
        visitor(Part::Integers(self));
    }
}

impl Bundle for usize {
    fn visit(&mut self, visitor: &mut dyn FnMut(Part)) {
        visitor(Part::Count(*self));
    }
}

impl Bundle for bool {
    fn visit(&mut self, visitor: &mut dyn FnMut(Part)) {
        visitor(Part::Count(usize::from(*self)));
    }
}

impl<T: Bundle> Bundle for Option<T> {
    fn visit(&mut self, visitor: &mut dyn FnMut(Part)) {
        self.is_some().visit(visitor);
        self.iter_mut().for_each(|inner| inner.visit(visitor));
    }
}

impl<T: Bundle> Bundle for Vec<T> {
    fn visit(&mut self, visitor: &mut dyn FnMut(Part)) {
        self.len().visit(visitor);
        self.iter_mut().for_each(|item| item.visit(visitor));
    }
}

impl<A: Bundle, B: Bundle> Bundle for (A, B) {
    fn visit(&mut self, visitor: &mut dyn FnMut(Part)) {
        self.0.visit(visitor);
        self.1.visit(visitor);
    }
}

pub(crate) type Function<I, O> = Arc<dyn Fn(&I) -> O + Send + Sync>;

/// A function of tensors that a GPU records, for shapes that keep recurring, and then replays as one graph.
///
/// The function must launch the same work for the same shapes and counts, and must copy nothing to or from
/// the host. On the CPU it is simply called, from any number of threads.
pub struct Replayer<I, O> {
    function: Function<I, O>,
    #[cfg(feature = "gpu")]
    graphs: Option<std::sync::Mutex<crate::gpu::Graphs<I, O>>>,
}

impl<I: Bundle, O: Bundle> Replayer<I, O> {
    /// Wraps `function`, whose tensors are on the device of `compute`.
    pub fn new(_compute: &Compute, function: impl Fn(&I) -> O + Send + Sync + 'static) -> Self {
        Self {
            function: Arc::new(function),
            #[cfg(feature = "gpu")]
            graphs: (!_compute.is_cpu()).then(|| crate::gpu::Graphs::new(&_compute.device).into()),
        }
    }

    /// The function's result for `arguments`.
    pub fn call(&self, arguments: &I) -> O {
        #[cfg(feature = "gpu")]
        if let Some(graphs) = &self.graphs {
            return graphs.lock().expect("no earlier call panicked").call(&self.function, arguments.clone());
        }
        (self.function)(arguments)
    }

    /// Drops the recorded graphs, and with them the memory that they pin.
    pub fn forget(&self) {
        #[cfg(feature = "gpu")]
        if let Some(graphs) = &self.graphs {
            graphs.lock().expect("no earlier call panicked").forget();
        }
    }

    /// How many shapes are being replayed as graphs.
    pub fn recorded_graphs(&self) -> usize {
        #[cfg(feature = "gpu")]
        if let Some(graphs) = &self.graphs {
            return graphs.lock().expect("no earlier call panicked").recorded();
        }
        0
    }
}
