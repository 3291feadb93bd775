//! Reads a Word table into a grid.

use super::blocks::marks_within;
use super::styles::shading;
use super::{Place, Reader};
use crate::read::drawing::{Grid, Marks, alternative, find, number, value};
use crate::xml::{Element, Node};

impl Reader<'_, '_> {
    pub(super) fn table(&mut self, table: Node<'_, '_>, marks: &Marks, place: Place) -> String {
        let mut grid = Grid::default();
        for row in members(table, "tr") {
            let row_marks = member_marks(row, "trPr", marks);
            grid.start_row(number(value(row, &["trPr", "gridBefore"])).unwrap_or(0));
            for cell in members(row, "tc") {
                let text = self.blocks(cell, &member_marks(cell, "tcPr", &row_marks), Place::Cell).join("\n");
                let span: usize = number(value(cell, &["tcPr", "gridSpan"])).unwrap_or(1);
                let merge = find(cell, &["tcPr", "vMerge"]);
                if text.is_empty() && merge.is_some_and(|merge| merge.get("val") != Some("restart")) {
                    grid.push_continuation(span);
                } else {
                    grid.push_filled(&text, span, shading(cell, "tcPr"));
                }
            }
        }
        if place == Place::Cell { grid.nested_text() } else { grid.text() }
    }
}

/// The rows of a table or the cells of a row, also those within content controls and other wrappers.
fn members<'a, 'input>(parent: Node<'a, 'input>, name: &str) -> Vec<Node<'a, 'input>> {
    let mut members = Vec::new();
    let mut pending = vec![parent];
    while let Some(node) = pending.pop() {
        if node.local_name() == name {
            members.push(node);
        } else if node.local_name() == "AlternateContent" {
            pending.extend(alternative(node));
        } else {
            pending.extend(node.children().rev());
        }
    }
    members
}

/// The marks for all text in a row or a cell. Its child `properties` says whether it was inserted or deleted.
fn member_marks(member: Node<'_, '_>, properties: &'static str, outer: &Marks) -> Marks {
    let mut marks = outer.clone();
    if let Some(control) = member.ancestors().nth(2)
        && control.local_name() == "sdt"
    {
        marks = marks_within(control, &marks);
    }
    for property in member.all(properties).flat_map(|list| list.children()) {
        marks = marks_within(property, &marks);
    }
    marks
}
