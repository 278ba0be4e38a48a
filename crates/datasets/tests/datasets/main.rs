//! The readers, splits, downloads, the pack and calibration, through the public API.

mod calibration;
mod fetch;
mod fixtures;
mod formats;
mod geom;
mod pack;
mod real_data;
mod sdf;
mod split;
