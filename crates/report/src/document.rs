//! What a report says, apart from its format, and its Markdown form.

use crate::{Exhibit, Figure};

/// A report. Every string in it is plain text, and stays so in any format.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Document {
    pub title: String,
    pub blocks: Vec<Block>,
}

/// A part of a [`Document`].
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Block {
    Heading(String),
    Paragraph(String),
    /// Preformatted text.
    Listing(String),
    Table(Table),
    Figure(Figure),
    /// A table beside a 3D viewer, with an exhibit for each row. A document has one at most.
    Gallery(Table, Vec<Exhibit>),
}

/// Cells of text. On a page, a column sorts by the numbers that its cells begin with.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// A table under these headings.
    pub fn new(columns: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self { columns: columns.iter().map(|&name| name.into()).collect(), rows: rows.into_iter().collect() }
    }

    fn to_markdown(&self) -> String {
        let line = |cells: &Vec<String>| {
            cells.iter().map(|cell| format!("| {} ", escape(cell))).collect::<String>() + "|\n"
        };
        let rule = "|---".repeat(self.columns.len()) + "|\n";
        [line(&self.columns), rule].into_iter().chain(self.rows.iter().map(line)).collect()
    }
}

fn escape(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    let marks = ["\\", "|", "<", "*", "`", "]("];
    marks.iter().fold(words.join(" "), |text, mark| text.replace(mark, &format!("\\{mark}")))
}

impl Document {
    /// The figures, which the Markdown form expects beside it as `NAME.svg`.
    pub fn figures(&self) -> impl Iterator<Item = &Figure> {
        self.blocks
            .iter()
            .filter_map(|block| if let Block::Figure(figure) = block { Some(figure) } else { None })
    }

    /// GitHub's Markdown. A gallery leaves only its table.
    pub fn to_markdown(&self) -> String {
        let render = |block: &Block| match block {
            Block::Heading(text) => format!("\n## {}\n", escape(text)),
            Block::Paragraph(text) => format!("\n{}\n", escape(text)),
            Block::Listing(text) => {
                text.lines().map(|line| format!("\n    {line}")).collect::<String>() + "\n"
            }
            Block::Table(table) | Block::Gallery(table, _) => format!("\n{}", table.to_markdown()),
            Block::Figure(Figure { name, .. }) => format!("\n![{name}]({name}.svg)\n"),
        };
        format!("# {}\n{}", escape(&self.title), self.blocks.iter().map(render).collect::<String>())
    }
}
