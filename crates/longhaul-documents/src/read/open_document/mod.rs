//! Reads OpenDocument texts, presentations and drawings, with the same marks as Word files and decks get.

mod blocks;
mod frames;
mod inline;
mod styles;
mod tables;

use std::collections::{BTreeSet, HashMap, HashSet};

use self::styles::{Counters, Styles};
use super::drawing::{Marks, bracketed, one_line};
use super::{ENCRYPTED, damaged, office};
use crate::package::Package;
use crate::xml::{self, Element, Node};
use crate::{Document, Part};

const MAX_DEPTH: usize = 64;
const MANIFEST: &str = "META-INF/manifest.xml";
const STYLES: &str = "styles.xml";
/// How much text the repeated rows and cells of a file may add.
const MAX_REPEATED_BYTES: usize = 4 << 20;

struct Reader<'a> {
    package: &'a Package<'a>,
    styles: Styles,
    /// Tracked changes and the fields of forms, by their ids.
    referenced: HashMap<&'a str, Node<'a, 'a>>,
    /// The tracked change that has started and not ended.
    change: Option<String>,
    /// By the name of the list style.
    counters: HashMap<String, Counters>,
    objects_read: HashSet<String>,
    repeated_bytes: usize,
    depth: usize,
    remarks: BTreeSet<&'static str>,
}

pub(super) fn read(bytes: &[u8]) -> Result<Document, String> {
    let package = Package::open(bytes)?;
    if package.has(MANIFEST) && package.text(MANIFEST)?.contains("encryption-data") {
        return Err(ENCRYPTED.to_owned());
    }
    let content_source = package.text("content.xml")?;
    let styles_source = if package.has(STYLES) { package.text(STYLES)? } else { "<none/>".to_owned() };
    let content = xml::parse(&content_source)?;
    let common = xml::parse(&styles_source)?;
    let body = content.root_element().child("body").and_then(|body| body.first_element_child());
    let body = body.ok_or_else(|| damaged("it has no body"))?;

    let mut reader = Reader::new(&package, body);
    reader.styles.add(common.root_element());
    reader.styles.add(content.root_element());
    let mut master_texts = BTreeSet::new();
    let parts = match body.local_name() {
        "presentation" | "drawing" => {
            master_texts = reader.master_texts(body, common.root_element());
            reader.slides(body)
        }
        _ => reader.sections(body, common.root_element()),
    };
    let mut remarks: Vec<String> = reader.remarks.into_iter().map(str::to_owned).collect();
    remarks.extend(office::layout_remark(master_texts));
    Ok(Document { parts, remarks })
}

impl<'a> Reader<'a> {
    fn new(package: &'a Package<'a>, body: Node<'a, 'a>) -> Self {
        let referenced = body.descendants().filter_map(|node| Some((node.get("id")?, node))).collect();
        Self {
            package,
            styles: Styles::default(),
            referenced,
            change: None,
            counters: HashMap::new(),
            objects_read: HashSet::new(),
            repeated_bytes: 0,
            depth: 0,
            remarks: BTreeSet::new(),
        }
    }

    fn sections(&mut self, body: Node<'_, '_>, common: Node<'_, '_>) -> Vec<Part> {
        let mut blocks = vec![self.blocks(body)];
        let mut margins = BTreeSet::new();
        let pages = common.all("master-styles").flat_map(|styles| styles.all("master-page"));
        for margin in pages.flat_map(|page| page.children()) {
            let label = margin.local_name().split('-').next().unwrap_or_default();
            if matches!(label, "header" | "footer") && margin.get("display") != Some("false") {
                let text = one_line(&self.blocks(margin));
                if !text.is_empty() {
                    margins.insert(bracketed(label, &text));
                }
            }
        }
        blocks.extend(margins);
        office::sections(&blocks.join("\n\n"))
    }

    /// What the master pages in use show on their slides. A placeholder's text is only a prompt.
    fn master_texts(&mut self, body: Node<'_, '_>, common: Node<'_, '_>) -> BTreeSet<String> {
        let used: HashSet<&str> = body.all("page").filter_map(|page| page.get("master-page-name")).collect();
        let masters = common.all("master-styles").flat_map(|styles| styles.all("master-page"));
        let masters = masters.filter(|master| master.get("name").is_some_and(|name| used.contains(name)));
        let mut texts = BTreeSet::new();
        for shape in masters.flat_map(|master| master.children()) {
            if shape.local_name() == "notes" || !matches!(shape.get("class"), None | Some("header" | "footer")) {
                continue;
            }
            for paragraph in shape.descendants().filter(|node| matches!(node.local_name(), "p" | "h")) {
                // A slide's number is stored there as <number>.
                let text = self.paragraph(paragraph).replace("<number>", "");
                if text.contains(char::is_alphanumeric) {
                    texts.insert(one_line(&text));
                }
            }
        }
        texts
    }

    fn slides(&mut self, body: Node<'_, '_>) -> Vec<Part> {
        let mut parts = Vec::new();
        for (index, page) in body.all("page").enumerate() {
            let is_hidden = self.styles.marks(page, &Marks::default()).is_hidden;
            let mut text = self.blocks(page);
            for label in ["header", "footer"] {
                let Some(name) = page.get(&format!("use-{label}-name")) else { continue };
                let element = format!("{label}-decl");
                let found = body.children().find(|node| node.local_name() == element && node.get("name") == Some(name));
                let words = one_line(&found.map(|node| node.inner_text()).unwrap_or_default());
                if !words.is_empty() {
                    text.push_str(&format!("\n\n{}", bracketed(label, &words)));
                }
            }
            let notes = page.child("notes").map(|notes| self.blocks(notes)).unwrap_or_default();
            if !notes.is_empty() {
                text.push_str(&format!("\n\n{}", bracketed("notes", &notes)));
            }
            parts.push(Part { label: office::slide_label(index + 1, is_hidden), text, ..Part::default() });
        }
        parts
    }

    /// Runs `read` one level further down, unless that is too deep.
    fn deeper<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth == MAX_DEPTH {
            self.remarks.insert("Text that is nested too deep is left out.");
            return T::default();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}
