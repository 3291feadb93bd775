//! What lies beside a sheet's cells in an XLSX or XLSB package: notes, comments, text boxes, pictures and charts.

use std::collections::{HashMap, HashSet};

use super::address::Address;
use super::sheet::Sheet;
use super::strings::unescape;
use crate::package::{Package, Relationship};
use crate::read::drawing::{by_author, description, with_description};
use crate::xml::is_true;
use crate::xml::{self, Element, Node};

pub(super) struct Attachments<'a, 'file> {
    package: &'a Package<'file>,
    /// The names of those who wrote comments, by their ids.
    people: HashMap<String, String>,
}

impl<'a, 'file> Attachments<'a, 'file> {
    /// `links` are the workbook's.
    pub(super) fn new(package: &'a Package<'file>, links: &[Relationship]) -> Self {
        let mut people = HashMap::new();
        for link in links.iter().filter(|link| link.kind == "person") {
            // Without this list, comments lack only their authors.
            let source = package.text(&link.target).unwrap_or_default();
            let Ok(tree) = xml::parse(&source) else { continue };
            for person in tree.root_element().all("person") {
                let name = person.get("displayName").unwrap_or_default();
                people.insert(person.get("id").unwrap_or_default().to_owned(), name.to_owned());
            }
        }
        Self { package, people }
    }

    /// `links` are the sheet's.
    pub(super) fn add_to(&self, sheet: &mut Sheet, links: &[Relationship]) -> Result<(), String> {
        // A thread is stored a second time as a note, for older programs, so threads come first.
        let mut threads = HashSet::new();
        for kind in ["threadedComment", "comments", "drawing", "table"] {
            for link in links.iter().filter(|link| link.kind == kind && !link.target.ends_with(".bin")) {
                let source = self.package.text(&link.target).unwrap_or_default();
                let Ok(tree) = xml::parse(&source) else {
                    sheet.aside("damaged, and not shown", &link.target);
                    continue;
                };
                let root = tree.root_element();
                match kind {
                    "threadedComment" => self.add_threads(sheet, root, &mut threads)?,
                    "comments" => add_notes(sheet, root, &threads)?,
                    "drawing" => self.add_drawing(sheet, root, &link.target)?,
                    _ => add_table(sheet, root),
                }
            }
        }

        let unread = [
            ("form controls, such as tick boxes, not shown", ["ctrlProp", "control"]),
            ("embedded files, not shown", ["oleObject", "package"]),
        ];
        for (what, kinds) in unread {
            let count = links.iter().filter(|link| kinds.contains(&link.kind.as_str())).count();
            if count > 0 {
                sheet.aside(what, &count.to_string());
            }
        }
        Ok(())
    }

    fn add_threads(&self, sheet: &mut Sheet, root: Node<'_, '_>, threads: &mut HashSet<Address>) -> Result<(), String> {
        for comment in root.all("threadedComment") {
            let Some(at) = comment.get("ref").and_then(Address::parse) else { continue };
            threads.insert(at);
            let kind = match comment.get("parentId") {
                Some(_) => "reply",
                None if is_true(comment.get("done")) => "resolved comment",
                None => "comment",
            };
            let author = comment.get("personId").and_then(|id| self.people.get(id));
            let text = comment.child("text").map(Element::inner_text).unwrap_or_default();
            sheet.mark(at, &by_author(kind, author.map(String::as_str)), &text)?;
        }
        Ok(())
    }

    fn add_drawing(&self, sheet: &mut Sheet, root: Node<'_, '_>, part: &str) -> Result<(), String> {
        let links = self.package.relationships(part)?;
        let targets: HashMap<&str, &str> = links.iter().map(|link| (link.id.as_str(), link.target.as_str())).collect();
        let mut place = String::new();
        // That of the latest shape, whose content follows it.
        let mut described = String::new();
        // What a newer program shows is stored a second time for older ones.
        let mut fallback_end = 0;
        for node in root.descendants() {
            if node.range().start < fallback_end {
                continue;
            }
            match node.local_name() {
                "Fallback" => fallback_end = node.range().end,
                "twoCellAnchor" | "oneCellAnchor" | "absoluteAnchor" => {
                    place = corner(node).map(|at| format!(" at {at}")).unwrap_or_default();
                }
                "cNvPr" => described = description(node).unwrap_or_default(),
                "txBody" if !node.inner_text().trim().is_empty() => {
                    sheet.aside(&format!("text box{place}"), &paragraphs(node));
                }
                "pic" => {
                    let names = node.child("nvPicPr").and_then(|properties| properties.child("cNvPr"));
                    sheet.aside(&format!("picture{place}"), &names.and_then(description).unwrap_or_default());
                }
                "chart" => {
                    let target = node.get("id").and_then(|id| targets.get(id));
                    let text = target.map(|target| self.chart(target)).unwrap_or_default();
                    sheet.aside(&format!("chart{place}"), &with_description(text, &described));
                }
                "relIds" => {
                    let target = node.get("dm").and_then(|id| targets.get(id));
                    let source = target.and_then(|target| self.package.text(target).ok()).unwrap_or_default();
                    let text = xml::parse(&source).map(|tree| paragraphs(tree.root_element()));
                    sheet.aside(&format!("diagram{place}"), &with_description(text.unwrap_or_default(), &described));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Its title, and the cells that it draws. Their values are in the workbook already.
    fn chart(&self, part: &str) -> String {
        let source = self.package.text(part).unwrap_or_default();
        let Ok(tree) = xml::parse(&source) else { return String::new() };
        let title = tree.root_element().child("chart").and_then(|chart| chart.child("title"));
        let mut lines = vec![title.map(paragraphs).unwrap_or_default()];
        let mut ranges = Vec::new();
        for node in tree.descendants() {
            let is_data = node.parent().and_then(|list| list.parent()).is_some_and(|role| role.local_name() != "tx");
            if node.local_name() == "f" && is_data {
                ranges.push(node.inner_text().replace('$', ""));
            }
        }
        let mut seen = HashSet::new();
        ranges.retain(|range| seen.insert(range.clone()));
        if !ranges.is_empty() {
            lines.push(format!("of {}", ranges.join(", ")));
        }
        lines.join("\n")
    }
}

fn add_notes(sheet: &mut Sheet, root: Node<'_, '_>, threads: &HashSet<Address>) -> Result<(), String> {
    let authors: Vec<String> =
        root.all("authors").flat_map(|list| list.all("author")).map(Element::inner_text).collect();
    for note in root.all("commentList").flat_map(|list| list.all("comment")) {
        let Some((at, _)) = note.get("ref").and_then(Address::parse_range) else { continue };
        if threads.contains(&at) {
            continue;
        }
        let author = note.get("authorId").and_then(|id| authors.get(id.parse::<usize>().ok()?));
        let author = author.map_or("", String::as_str);
        let text =
            unescape(note.descendants().filter(|node| node.local_name() == "t").map(Element::inner_text).collect());
        // Excel starts a note with its author's name.
        let words = text.strip_prefix(format!("{author}:").as_str()).unwrap_or(&text);
        sheet.mark(at, &by_author("note", Some(author)), words)?;
    }
    Ok(())
}

/// Formulas call a table by its name, and it has a filter of its own.
fn add_table(sheet: &mut Sheet, table: Node<'_, '_>) {
    let range = table.get("ref").unwrap_or_default();
    sheet.aside(&format!("table {}", table.get("displayName").unwrap_or_default()), range);
    if table.child("autoFilter").is_some_and(|filter| filter.child("filterColumn").is_some())
        && let Some((first, last)) = Address::parse_range(range)
    {
        sheet.filtered_rows.add(first.row, last.row);
    }
}

fn corner(anchor: Node<'_, '_>) -> Option<Address> {
    let from = anchor.child("from")?;
    let number = |name: &str| from.child(name)?.inner_text().trim().parse::<u32>().ok();
    Some(Address { row: number("row")?, column: number("col")? })
}

fn paragraphs(body: Node<'_, '_>) -> String {
    let mut text = String::new();
    for node in body.descendants() {
        match node.local_name() {
            "p" | "br" => text.push('\n'),
            "t" | "v" => text.push_str(node.text().unwrap_or_default()),
            _ => {}
        }
    }
    text
}
