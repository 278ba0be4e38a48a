//! A document as one HTML file, which loads nothing.

use crate::markup::escape;
use crate::{Block, Document, Exhibit, Table};

/// The page can fetch nothing, whatever is in it.
const POLICY: &str =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

impl Document {
    /// The page. It carries 3Dmol.js, half a megabyte, only if it has a gallery.
    pub fn to_html(&self) -> String {
        let render = |block: &Block| match block {
            Block::Heading(text) => format!("<h2>{}</h2>\n", escape(text)),
            Block::Paragraph(text) => format!("<p>{}</p>\n", escape(text)),
            Block::Listing(text) => format!("<pre>{}</pre>\n", escape(text)),
            Block::Table(cells) => table(cells),
            Block::Figure(figure) => format!("<figure>{}</figure>\n", figure.to_svg()),
            Block::Gallery(cells, exhibits) => gallery(cells, exhibits),
        };
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
             <title>{title}</title>\n<style>\n{}</style>\n<main>\n<h1>{title}</h1>\n{}</main>\n\
             <script>\n{}</script>\n</html>\n",
            include_str!("../assets/page.css"),
            self.blocks.iter().map(render).collect::<String>(),
            include_str!("../assets/sort.js"),
            title = escape(&self.title),
        )
    }
}

fn table(Table { columns, rows }: &Table) -> String {
    let head: String =
        columns.iter().map(|name| format!("<th><button>{}</button></th>", escape(name))).collect();
    let row = |cells: &Vec<String>| {
        format!(
            "<tr>{}</tr>\n",
            cells.iter().map(|cell| format!("<td>{}</td>", escape(cell))).collect::<String>()
        )
    };
    let body: String = rows.iter().map(row).collect();
    format!(
        "<div class=\"table\"><table><thead><tr>{head}</tr></thead>\n<tbody>\n{body}</tbody></table></div>\n"
    )
}

fn gallery(cells: &Table, exhibits: &[Exhibit]) -> String {
    let packed: &[u8] = include_bytes!("../assets/3Dmol-min.js.gz");
    let library = std::io::read_to_string(flate2::read::GzDecoder::new(packed)).expect("the asset is whole");
    // Without `<`, nothing in the data can end its element.
    let data = serde_json::to_string(exhibits).expect("exhibits are plain data").replace('<', "\\u003c");
    format!(
        "<section id=\"gallery\">\n{}{}</section>\n<script id=\"exhibits\" type=\"application/json\">{data}</script>\n\
         <script>\n/*\n{}*/\n{library}\n</script>\n<script>\n{}</script>\n",
        table(cells),
        include_str!("../assets/viewer.html"),
        include_str!("../assets/3Dmol-LICENSE.txt"),
        include_str!("../assets/viewer.js"),
    )
}
