//! What the SVG and HTML writers share.

/// Text and lines. A picture on GitHub cannot know the reader's theme, and this grey reads on both.
pub(crate) const INK: &str = "#737d8a";

/// `text` for an element or a quoted attribute. XML forbids control characters, so they become spaces.
pub(crate) fn escape(text: &str) -> String {
    let printable = text.replace(|c: char| c.is_control() && c != '\n', " ");
    printable.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// `anchor` is start, middle or end.
pub(crate) fn label([x, y]: [f64; 2], anchor: &str, text: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{}</text>"#, escape(text))
}

pub(crate) fn line([x1, y1]: [f64; 2], [x2, y2]: [f64; 2], style: &str) -> String {
    format!(r#"<path d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" {style}/>"#)
}

pub(crate) fn circle([x, y]: [f64; 2], radius: f64, style: &str) -> String {
    format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius:.1}" {style}/>"#)
}

pub(crate) fn shifted([x, y]: [f64; 2], content: &str) -> String {
    format!("<g transform=\"translate({x:.1} {y:.1})\">{content}</g>\n")
}

/// A whole picture, which `description` stands for where it cannot be seen.
pub(crate) fn picture([width, height]: [f64; 2], description: &str, content: &str) -> String {
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" role=\"img\" aria-label=\"{}\" font-size=\"12\" \
         font-family=\"system-ui, sans-serif\" fill=\"{INK}\">\n{content}</svg>\n",
        escape(description)
    )
}
