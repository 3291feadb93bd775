//! Reads PowerPoint's XML formats, with a part for each slide.

mod comments;
mod layout;
mod order;
mod shapes;

use std::collections::{BTreeSet, HashMap};

use self::layout::Layout;
use super::damaged;
use super::drawing::{Source, bracketed, find, is_true};
use super::office::{layout_remark, slide_label};
use crate::package::Package;
use crate::xml::{self, Element};
use crate::{Document, Part};

struct Reader<'p, 'b> {
    source: Source<'p, 'b>,
    /// The layouts and masters that have been read, by their parts.
    layouts: HashMap<String, Layout>,
    /// What those show on every slide that uses them.
    layout_texts: BTreeSet<String>,
    /// The names of those who wrote comments, by their ids.
    authors: HashMap<String, String>,
}

pub(super) fn read(bytes: &[u8]) -> Result<Document, String> {
    let package = Package::open(bytes)?;
    let main = package.main_part()?;
    let content = package.text(&main)?;
    let tree = xml::parse(&content)?;
    let root = tree.root_element();
    if root.local_name() != "presentation" {
        return Err(damaged("it is no presentation"));
    }

    let mut source = Source::new(&package);
    source.enter(&main);
    let slides = root.all("sldIdLst").flat_map(|list| list.all("sldId"));
    let slides: Vec<Option<String>> = slides.map(|slide| source.target(slide, "id")).collect();
    let authors = comments::authors(&mut source);
    let mut reader = Reader { source, layouts: HashMap::new(), layout_texts: BTreeSet::new(), authors };

    let mut parts = Vec::new();
    for (index, name) in slides.into_iter().enumerate() {
        let slide = name.and_then(|name| reader.slide(&name, index + 1));
        parts.push(slide.unwrap_or_else(|| notice(index + 1, "[not read: the slide is damaged]")));
    }

    let mut remarks = reader.source.into_remarks();
    remarks.extend(layout_remark(reader.layout_texts));
    Ok(Document { parts, remarks })
}

/// Stands in for a slide, so that those after it keep their numbers.
fn notice(number: usize, text: &str) -> Part {
    Part { label: slide_label(number, false), text: text.to_owned(), ..Part::default() }
}

impl Reader<'_, '_> {
    fn slide(&mut self, part: &str, number: usize) -> Option<Part> {
        if !self.source.is_first_use(part) {
            return Some(notice(number, "[the same as an earlier slide]"));
        }
        let content = self.source.text(part)?;
        let tree = self.source.parse(part, &content)?;
        let root = tree.root_element();

        self.source.enter(part);
        let layout_part = self.source.parts("slideLayout").pop_first().unwrap_or_default();
        self.load_layout(&layout_part, true);
        self.source.enter(part);
        let unknown = Layout::default();
        let layout = self.layouts.get(&layout_part).unwrap_or(&unknown);

        let mut blocks = shapes::read(find(root, &["cSld", "spTree"])?, layout, &mut self.source);
        if find(root, &["cSld", "bg", "bgPr", "blipFill"]).is_some() {
            blocks.push("[background picture]".to_owned());
        }
        if find(root, &["cSld", "controls"]).is_some_and(|controls| controls.has_children()) {
            blocks.push("[ActiveX controls, not read]".to_owned());
        }
        let comment_parts = self.source.parts("comments");
        if let Some(notes_part) = self.source.parts("notesSlide").pop_first() {
            blocks.extend(self.notes(&notes_part));
        }
        for comment_part in comment_parts {
            blocks.extend(comments::read(&comment_part, &self.authors, &mut self.source).unwrap_or_default());
        }

        let is_hidden = root.get("show").is_some() && !is_true(root.get("show"));
        Some(Part { label: slide_label(number, is_hidden), text: blocks.join("\n\n"), ..Part::default() })
    }

    fn notes(&mut self, part: &str) -> Option<String> {
        if !self.source.is_first_use(part) {
            return Some("[notes: the same as on an earlier slide]".to_owned());
        }
        let content = self.source.text(part)?;
        let tree = self.source.parse(part, &content)?;
        self.source.enter(part);
        let page = find(tree.root_element(), &["cSld", "spTree"])?;
        let text = shapes::read(page, &Layout::default(), &mut self.source).join("\n");
        if text.is_empty() { None } else { Some(bracketed("notes", &text)) }
    }

    /// Reads a layout, which `has_master`, or a master, unless that has been done. It leaves other links in hand.
    fn load_layout(&mut self, part: &str, has_master: bool) {
        if part.is_empty() || self.layouts.contains_key(part) {
            return;
        }
        self.layouts.insert(part.to_owned(), Layout::default());
        let mut master_part = String::new();
        if has_master {
            self.source.enter(part);
            master_part = self.source.parts("slideMaster").pop_first().unwrap_or_default();
            self.load_layout(&master_part, false);
        }

        let content = self.source.text(part).unwrap_or_default();
        let Some(tree) = self.source.parse(part, &content) else { return };
        self.source.enter(part);
        self.layout_texts.extend(layout::fixed_texts(tree.root_element(), &self.source));
        let layout = Layout::of(tree.root_element(), self.layouts.get(&master_part));
        self.layouts.insert(part.to_owned(), layout);
    }
}
