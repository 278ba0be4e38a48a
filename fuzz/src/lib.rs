//! What the fuzz targets share.

use std::alloc::{GlobalAlloc, Layout, System};
use std::path::PathBuf;
use std::sync::LazyLock;

use ssd_chemistry::{Molecule, symmetry::graph_key};
use ssd_datasets::{Calibration, Dataset, scaffold_key};

/// libFuzzer's `-malloc_limit_mb` sees allocations only through a sanitiser, which stable Rust lacks.
const MAX_ALLOCATION_BYTES: usize = 256 << 20;

struct Limited;

// SAFETY: it is the system's allocator, but for refusing some requests, which an allocator may.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > MAX_ALLOCATION_BYTES {
            std::ptr::null_mut()
        } else {
            unsafe { System.alloc(layout) }
        }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Limited = Limited;

/// Keeps all work on one thread, and lets the toolkit's panics unwind: only one that escapes is a fault.
pub fn start() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.location() {
        Some(place) if place.file().contains("cosmolkit") => eprintln!("the toolkit {panic}"),
        _ => abort(panic),
    }));
}

/// A file of these bytes, for the readers that take a path.
pub fn file(name: &str, bytes: &[u8]) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| tempfile::tempdir().unwrap().keep());
    let path = FOLDER.join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// Does to a molecule what the commands do first, which a reader's checks must make safe.
pub fn use_molecule(molecule: &Molecule) {
    _ = (graph_key(molecule), molecule.open_sites(), molecule.smallest_rings(), molecule.to_smiles());
}

/// Reads all of a data set, or else words its error.
pub fn use_dataset(opened: ssd_datasets::Result<Dataset>) {
    let Ok(data) = opened.map_err(|error| error.to_string()) else { return };
    _ = (data.report().to_string(), Calibration::of(&[(&data, 1.0)]));
    for index in 0..data.len() {
        let ensemble = data.ensemble(index);
        assert_eq!(data.weights(index).len(), ensemble.conformers.len());
        use_molecule(&ensemble.molecule);
        _ = scaffold_key(&ensemble.molecule);
        for positions in data.conformers(index) {
            _ = (ensemble.molecule.stereo.matches(positions), ensemble.molecule.check_geometry(positions));
        }
    }
}
