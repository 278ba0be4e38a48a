//! SVG plots: lines with bands, and points with intervals.

use crate::Interval;
use crate::axis::Axis;
use crate::markup::{INK, circle, label, line, picture, shifted};
use serde::{Deserialize, Serialize};

/// Okabe and Ito's colours, which stay apart under colour blindness.
const COLOURS: [&str; 6] = ["#2b8cd1", "#e08a00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"];
const GRID: &str = r##"stroke="#737d8a" stroke-opacity=".22""##;
const WIDTH: f64 = 860.0;
/// A generous mean width of a character.
const CHARACTER: f64 = 6.8;
const ROW_HEIGHT: f64 = 22.0;
/// Longer lines get no dots.
const MOST_DOTS: usize = 15;

/// A point of a line.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Mark {
    pub x: f64,
    pub y: f64,
    /// The band's extent here.
    pub interval: Option<Interval>,
}

/// A named line, by ascending x.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Series {
    pub name: String,
    pub marks: Vec<Mark>,
}

/// A named value, beside the published one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Row {
    pub name: String,
    pub value: Option<f64>,
    pub interval: Option<Interval>,
    pub paper: Option<f64>,
}

/// One panel. Its title names the quantity shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Plot {
    Lines { title: String, x_label: String, series: Vec<Series> },
    Intervals { title: String, rows: Vec<Row> },
}

/// Panels, two abreast, in one picture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    /// Its file's name, without `.svg`.
    pub name: String,
    /// Panels of rows share the labels on their left, so they should have the same rows.
    pub plots: Vec<Plot>,
}

impl Series {
    /// A line with no band.
    pub fn through(name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self {
            name: name.into(),
            marks: points.into_iter().map(|(x, y)| Mark { x, y, interval: None }).collect(),
        }
    }
}

impl Figure {
    /// The picture, with no background, in colours for a light page or a dark one.
    pub fn to_svg(&self) -> String {
        let names = self.plots.iter().flat_map(|plot| plot.rows()).map(|row| text_width(&row.name) + 12.0);
        let margin = names.fold(0.0, f64::max).min(WIDTH / 2.0);
        let width = (WIDTH - margin) / 2.0;
        let (mut content, mut top) = (String::new(), 0.0);
        for pair in self.plots.chunks(2) {
            for (index, row) in pair[0].rows().iter().enumerate() {
                content += &label([margin, top + row_height(index) + 4.0], "end", &row.name);
            }
            let mut tallest = 0.0;
            for (column, plot) in pair.iter().enumerate() {
                let (panel, height) = match plot {
                    Plot::Lines { x_label, series, .. } => lines(x_label, series, width),
                    Plot::Intervals { rows, .. } => intervals(rows, width),
                };
                let title =
                    format!(r#"<g font-weight="600">{}</g>"#, label([20.0, 16.0], "start", plot.title()));
                content += &shifted([margin + column as f64 * width, top], &(title + &panel));
                tallest = height.max(tallest);
            }
            top += tallest;
        }
        let titles: Vec<_> = self.plots.iter().map(Plot::title).collect();
        picture([WIDTH, top], &titles.join("; "), &content)
    }
}

impl Plot {
    fn title(&self) -> &str {
        let (Self::Lines { title, .. } | Self::Intervals { title, .. }) = self;
        title
    }

    fn rows(&self) -> &[Row] {
        if let Self::Intervals { rows, .. } = self { rows } else { &[] }
    }
}

fn text_width(text: &str) -> f64 {
    text.chars().count() as f64 * CHARACTER
}

fn row_height(index: usize) -> f64 {
    38.0 + index as f64 * ROW_HEIGHT
}

fn dot(at: [f64; 2], colour: &str) -> String {
    circle(at, 3.5, &format!(r#"fill="{colour}""#))
}

fn ring(at: [f64; 2]) -> String {
    circle(at, 4.0, &format!(r#"fill="none" stroke="{INK}" stroke-width="1.5""#))
}

fn x_ticks(axis: &Axis, [top, bottom]: [f64; 2]) -> String {
    let tick = |(x, text): (f64, String)| {
        line([x, top], [x, bottom], GRID) + &label([x, bottom + 15.0], "middle", &text)
    };
    axis.ticks().map(tick).collect()
}

/// A panel's content and height.
fn lines(x_label: &str, series: &[Series], width: f64) -> (String, f64) {
    let (left, right, top, bottom) = (56.0, width - 24.0, 30.0, 200.0);
    let finite = |series: &Series| -> Vec<Mark> {
        series.marks.iter().filter(|mark| mark.x.is_finite() && mark.y.is_finite()).copied().collect()
    };
    let marks = || series.iter().flat_map(finite);
    let x = Axis::fitting(marks().map(|mark| mark.x), 6.0, [left, right]);
    let heights = marks().flat_map(|mark| mark.interval.into_iter().flatten().chain([mark.y]));
    let y = Axis::fitting(heights, 5.0, [bottom, top]);
    let mut content =
        x_ticks(&x, [top, bottom]) + &label([left.midpoint(right), bottom + 31.0], "middle", x_label);
    for (height, text) in y.ticks() {
        content +=
            &(line([left, height], [right, height], GRID) + &label([left - 6.0, height + 4.0], "end", &text));
    }
    let mut key = [left, bottom + 46.0];
    for (one, colour) in series.iter().zip(COLOURS.iter().cycle()) {
        let marks = finite(one);
        let point = |at: f64, value: f64| format!("{:.1},{:.1} ", x.pixel(at), y.pixel(value));
        let edge =
            |side: usize| marks.iter().filter_map(move |mark| Some(point(mark.x, mark.interval?[side])));
        let band: String = edge(0).chain(edge(1).rev()).collect();
        if !band.is_empty() {
            content += &format!(r#"<polygon points="{band}" fill="{colour}" fill-opacity=".2"/>"#);
        }
        let path: String = marks.iter().map(|mark| point(mark.x, mark.y)).collect();
        content += &format!(r#"<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>"#);
        if marks.len() <= MOST_DOTS {
            content.extend(marks.iter().map(|mark| dot([x.pixel(mark.x), y.pixel(mark.y)], colour)));
        }
        if key[0] > left && key[0] + text_width(&one.name) > right {
            key = [left, key[1] + 16.0];
        }
        content += &(dot(key, colour) + &label([key[0] + 8.0, key[1] + 4.0], "start", &one.name));
        key[0] += text_width(&one.name) + 28.0;
    }
    (content, key[1] + 22.0)
}

/// A panel's content and height.
fn intervals(rows: &[Row], width: f64) -> (String, f64) {
    let (left, right, bottom) = (24.0, width - 24.0, row_height(rows.len()) - ROW_HEIGHT / 2.0);
    let values =
        rows.iter().flat_map(|row| row.interval.into_iter().flatten().chain(row.value).chain(row.paper));
    let x = Axis::fitting(values, 5.0, [left, right]);
    let mut content = x_ticks(&x, [26.0, bottom]);
    let bar = format!(r#"stroke="{}" stroke-width="2""#, COLOURS[0]);
    for (index, row) in rows.iter().enumerate() {
        let at = |value: f64| [x.pixel(value), row_height(index)];
        content += &line([left, row_height(index)], [right, row_height(index)], GRID);
        content.extend(row.paper.map(|value| ring(at(value))));
        content.extend(row.interval.map(|[low, high]| line(at(low), at(high), &bar)));
        content.extend(row.value.map(|value| dot(at(value), COLOURS[0])));
    }
    let key = bottom + 30.0;
    content += &(dot([left, key], COLOURS[0]) + &label([left + 8.0, key + 4.0], "start", "ours"));
    if rows.iter().any(|row| row.paper.is_some()) {
        content += &(ring([left + 60.0, key]) + &label([left + 69.0, key + 4.0], "start", "the paper's"));
    }
    (content, key + 22.0)
}
