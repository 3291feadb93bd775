//! The headers and footers that a sheet is printed with.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::sheet::Sheet;
use crate::xml::{Element, Node};

/// The codes in Excel's headers that choose a font or a place, or stand for a page number or the like.
static CODES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(&"[^"]*"|&K[0-9A-Fa-f+-]{6}|&[0-9]+|&[A-Za-z])+"#).expect("a valid pattern"));

/// Adds a header or a footer of one of Excel's formats.
pub(super) fn add_margin(sheet: &mut Sheet, coded: &str) {
    let pieces: Vec<_> = coded.split("&&").map(|piece| CODES.replace_all(piece, " ")).collect();
    let words = pieces.join("&");
    if tells_something(&words) {
        sheet.aside("printed on each page", &words);
    }
}

/// The lines of all headers and footers in an ODS file's `styles`.
pub(super) fn open_document_margins(styles: Node<'_, '_>) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    let pages = styles.all("master-styles").flat_map(|list| list.all("master-page"));
    for margin in pages.flat_map(|page| page.children()).filter(|margin| margin.get("display") != Some("false")) {
        for paragraph in margin.descendants().filter(|node| node.local_name() == "p") {
            let mut line = String::new();
            // Text in other elements stands in for a page number, a date or the like.
            for node in paragraph.descendants().filter(Node::is_text) {
                if node.parent().is_some_and(|parent| matches!(parent.local_name(), "p" | "span")) {
                    line.push_str(node.text().unwrap_or_default());
                }
            }
            if tells_something(&line) {
                lines.insert(line.trim().to_owned());
            }
        }
    }
    lines
}

/// Page numbers alone tell nothing.
fn tells_something(words: &str) -> bool {
    words.replace("Page", "").replace(" of ", "").contains(char::is_alphanumeric)
}
