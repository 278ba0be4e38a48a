//! A sample's path from the prior to its structure, as a strip of frames.

use crate::exhibit::{is_finite, spaced};
use crate::markup::{INK, circle, label, line, picture, shifted};
use nalgebra::{Matrix3, Vector3};
use ssd_chemistry::{Atom, Bond, element};
use ssd_geometry::Point;

const PANELS: usize = 5;
const WIDTH: f64 = 880.0;
/// Pixels to the ångström, at most.
const LARGEST_SCALE: f64 = 32.0;
/// Around a frame's atoms, in ångström.
const PADDING: f64 = 0.7;
/// A bond appears once its length is within this share of its last.
const BOND_TOLERANCE: f64 = 0.3;

type Vector = Vector3<f64>;

fn colour(element: u8) -> &'static str {
    match element {
        1 => "#e6e9ed",
        6 => "#69727d",
        7 => "#3f7fe8",
        8 => "#e5484d",
        9 | 17 => "#3fb950",
        15 => "#f0883e",
        16 => "#e3b341",
        _ => "#b07ad9",
    }
}

/// The proper rotation that lays `points` flat on the page, with their longest axis across it.
fn flattest_view(points: &[Vector]) -> Matrix3<f64> {
    let eigen = points.iter().map(|point| point * point.transpose()).sum::<Matrix3<f64>>().symmetric_eigen();
    let mut order = [0, 1, 2];
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    let [across, up] = [order[0], order[1]].map(|axis| eigen.eigenvectors.column(axis).into_owned());
    Matrix3::from_columns(&[across, up, across.cross(&up)]).transpose()
}

/// Five of the centred `frames` in one view and at one scale. A start on a shell has the shell drawn behind it.
/// `None` if there are no frames, or a coordinate is not finite.
///
/// # Panics
/// If a frame does not have one point for each atom.
pub fn trajectory_svg(name: &str, atoms: &[Atom], bonds: &[Bond], frames: &[Vec<Point>]) -> Option<String> {
    let widen = |frame: &Vec<Point>| -> Vec<Vector> {
        frame.iter().map(|point| point.map(f64::from).into()).collect()
    };
    let view = flattest_view(&widen(frames.last().filter(|_| frames.iter().all(|frame| is_finite(frame)))?));
    let shown: Vec<(usize, Vec<Vector>)> = spaced(frames.len(), PANELS)
        .map(|step| (step, widen(&frames[step]).iter().map(|point| view * point).collect()))
        .collect();
    let (first, last) = (&shown[0].1, &shown[shown.len() - 1].1);
    let radii: Vec<f64> = first.iter().map(Vector::norm).collect();
    let radius = crate::mean(&radii)?;
    // Centring moves the atoms a little off their shell. A Gaussian's radii spread by 42%.
    let shell =
        crate::standard_deviation(&radii).is_some_and(|spread| spread < 0.25 * radius).then_some(radius);
    let reach = |frame: &[Vector], axis: usize| {
        frame.iter().map(|point| point[axis].abs()).fold(radius, f64::max) + PADDING
    };
    let scale = LARGEST_SCALE.min(WIDTH / shown.iter().map(|(_, frame)| 2.0 * reach(frame, 0)).sum::<f64>());
    let half_height = (shown.iter().map(|(_, frame)| reach(frame, 1)).fold(0.0, f64::max) * scale).ceil();

    let (mut content, mut left) = (String::new(), 0.0);
    for (panel, (step, frame)) in shown.iter().enumerate() {
        let at = |point: &Vector| [point.x * scale, -point.y * scale];
        let mut layers: Vec<(f64, String)> = Vec::new();
        for [a, b] in bonds.iter().map(|bond| bond.atoms.map(usize::from)) {
            let strain = (frame[a] - frame[b]).norm() / (last[a] - last[b]).norm() - 1.0;
            if panel > 0 && strain.abs() < BOND_TOLERANCE {
                let style = format!(r##"stroke="#8b949e" stroke-width="{:.1}""##, 0.2 * scale);
                layers.push((frame[a].z.min(frame[b].z) - 1e-3, line(at(&frame[a]), at(&frame[b]), &style)));
            }
        }
        for (atom, point) in atoms.iter().zip(frame) {
            let size = (0.16 + 0.3 * f64::from(element::covalent_radius(atom.element))) * scale;
            let style = format!(r##"fill="{}" stroke="#8b949e" stroke-width=".8""##, colour(atom.element));
            layers.push((point.z, circle(at(point), size, &style)));
        }
        layers.sort_by(|a, b| a.0.total_cmp(&b.0));
        let fade = 1.0 - panel as f64 / (shown.len() - 1).max(1) as f64;
        let style = format!(
            r##"fill="#2b8cd1" fill-opacity=".12" stroke="{INK}" stroke-dasharray="3 3" opacity="{fade:.2}""##
        );
        let mut drawing = shell.map(|radius| circle([0.0; 2], radius * scale, &style)).unwrap_or_default();
        drawing.extend(layers.into_iter().map(|layer| layer.1));
        drawing += &label([0.0, half_height + 14.0], "middle", &format!("step {step}"));
        let half_width = reach(frame, 0) * scale;
        content += &shifted([left + half_width, half_height], &drawing);
        left += 2.0 * half_width;
    }
    let size = [left.round(), 2.0 * half_height + 20.0];
    Some(picture(size, &format!("{name}, from the prior to its structure"), &content))
}
