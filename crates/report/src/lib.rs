//! Results as pictures: SVG plots, bootstrap intervals, and one self-contained HTML page with a 3D viewer.
//!
//! ```
//! use ssd_report::{Block, Document, Figure, Mark, Observations, Plot, Series};
//!
//! let scores = Observations::of([0.21, 0.18, 0.25, 0.19].map(Some));
//! let mark = Mark { x: 100.0, y: scores.mean().unwrap(), interval: scores.interval() };
//! let series = vec![Series { name: "shell".into(), marks: vec![mark] }];
//! let plots = vec![Plot::Lines { title: "MAT-R".into(), x_label: "steps".into(), series }];
//! let blocks = vec![Block::Figure(Figure { name: "steps".into(), plots })];
//! assert!(Document { title: "A <study>".into(), blocks }.to_html().contains("<h1>A &lt;study&gt;</h1>"));
//! ```

mod axis;
mod document;
mod exhibit;
pub mod findings;
mod gallery;
mod log;
mod markup;
mod page;
mod plot;
mod statistics;
mod trajectory;

pub use document::{Block, Document, Table};
pub use exhibit::Exhibit;
pub use gallery::{Compared, conformer_blocks, ensemble_gallery, whole_blocks};
pub use log::TrainingLog;
pub use plot::{Figure, Mark, Plot, Row, Series};
pub use statistics::{Interval, Observations, mean, standard_deviation, student_interval};
pub use trajectory::trajectory_svg;
