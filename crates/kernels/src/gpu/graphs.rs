//! The recorded graphs of a [`Replayer`](crate::Replayer).

use super::thread::*;
use super::{Buffer, device_integers, launch_flat};
use crate::extension::{Gpu, primitive};
use crate::replay::Function;
use crate::{Bundle, Integers, Matrix, Part};
use burn::tensor::{Device, Graph, capture};
use burn_cubecl::ops::numeric::empty_device_contiguous_dtype;
use cubecl::prelude::*;
use std::collections::HashMap;
use std::thread::ThreadId;

/// Recording costs four runs, so a shape must have come this often before.
const CALLS_BEFORE_RECORDING: usize = 3;
/// Each graph pins its working memory. Further shapes run launch by launch.
const MOST_GRAPHS: usize = 8;

/// A graph belongs to the stream of the thread that recorded it, and to the arguments' shapes and counts.
type Key = (ThreadId, Vec<usize>);

pub(crate) struct Graphs<I, O> {
    device: Device,
    calls: HashMap<Key, usize>,
    recordings: HashMap<Key, Recording<I, O>>,
}

struct Recording<I, O> {
    /// The tensors that the graph reads its arguments from.
    inputs: I,
    graph: Graph<O, Box<dyn FnMut() -> O + Send + Sync>>,
}

/// Serves `f32` and `i32` alike.
#[cube(launch)]
fn copy_words(from: &[u32], to: &mut [u32], rows: usize, count: usize) {
    let at = own_value(rows, count);
    to[at] = from[at];
}

fn copy(from: &Buffer, to: &Buffer) {
    launch_flat!(copy_words, from.meta.num_elements(), [from, to]);
}

/// The same values in a buffer of their own.
fn duplicate(from: &Buffer) -> Buffer {
    let to = empty_device_contiguous_dtype(
        from.client.clone(),
        from.device.clone(),
        from.meta.shape().clone(),
        from.dtype,
    );
    copy(from, &to);
    to
}

fn buffers(bundle: &mut impl Bundle) -> Vec<Buffer> {
    let mut buffers = Vec::new();
    bundle.visit(&mut |part| match part {
        Part::Matrix(matrix) => buffers.push(primitive::<Gpu>(matrix.clone())),
        Part::Integers(integers) => buffers.push(device_integers(integers)),
        Part::Count(_) => {}
    });
    buffers
}

/// The same values in buffers of their own.
fn detached<T: Bundle>(mut bundle: T) -> T {
    bundle.visit(&mut |part| match part {
        Part::Matrix(matrix) => {
            *matrix = Matrix::from_primitive::<Gpu>(duplicate(&primitive::<Gpu>(matrix.clone())));
        }
        Part::Integers(integers) => {
            *integers = Integers::from_primitive::<Gpu>(duplicate(&device_integers(integers)));
        }
        Part::Count(_) => {}
    });
    bundle
}

impl<I: Bundle, O: Bundle> Recording<I, O> {
    fn new(device: &Device, function: Function<I, O>, arguments: I) -> Self {
        let inputs = detached(arguments);
        let own = inputs.clone();
        Self { inputs, graph: capture(device, Box::new(move || function(&own))) }
    }

    fn replay(&mut self, mut arguments: I) -> O {
        buffers(&mut arguments).iter().zip(buffers(&mut self.inputs)).for_each(|(from, to)| copy(from, &to));
        // SAFETY: the graph's closure owns every tensor that it touches, and the key ties it to this thread's stream.
        let output = unsafe { self.graph.replay() }.clone();
        // The next replay overwrites the graph's own output.
        detached(output)
    }
}

impl<I: Bundle, O: Bundle> Graphs<I, O> {
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), calls: HashMap::new(), recordings: HashMap::new() }
    }

    pub fn call(&mut self, function: &Function<I, O>, mut arguments: I) -> O {
        let mut key: Key = (std::thread::current().id(), Vec::new());
        arguments.visit(&mut |part| match part {
            Part::Matrix(matrix) => key.1.extend(matrix.dims()),
            Part::Integers(integers) => key.1.extend(integers.dims()),
            Part::Count(count) => key.1.push(count),
        });
        if !self.recordings.contains_key(&key) {
            let calls = self.calls.entry(key.clone()).or_default();
            *calls += 1;
            if *calls > CALLS_BEFORE_RECORDING && self.recordings.len() < MOST_GRAPHS {
                let recording = Recording::new(&self.device, function.clone(), arguments.clone());
                self.recordings.insert(key.clone(), recording);
            }
        }
        match self.recordings.get_mut(&key) {
            Some(recording) => recording.replay(arguments),
            None => function(&arguments),
        }
    }

    pub fn forget(&mut self) {
        *self = Self::new(&self.device);
    }

    pub fn recorded(&self) -> usize {
        self.recordings.values().filter(|recording| recording.graph.is_hardware()).count()
    }
}
