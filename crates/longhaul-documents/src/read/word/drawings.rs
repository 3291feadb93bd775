//! Reads what is drawn in a Word file: text boxes, pictures, charts and embedded objects.

use super::runs::Paragraph;
use super::{Place, Reader};
use crate::read::drawing::{
    Bullets, Line, Marks, SHAPES_LEFT_OUT, alternative, bracketed, description, object, paragraphs, with_description,
};
use crate::xml::{Element, Node};

const EMBEDDED_OBJECTS: [&str; 4] = ["OLEObject", "objectEmbed", "objectLink", "control"];

impl Reader<'_, '_> {
    pub(super) fn drawing(&mut self, drawing: Node<'_, '_>, marks: &Marks, paragraph: &mut Paragraph) {
        // The picture of an embedded object only stands in for it.
        let embedded = drawing.children().find(|node| EMBEDDED_OBJECTS.contains(&node.local_name()));
        let mut pending = vec![embedded.unwrap_or(drawing)];
        let mut latest_description = String::new();
        let mut is_empty = true;
        while let Some(node) = pending.pop() {
            if matches!(node.local_name(), "docPr" | "cNvPr" | "shape")
                && let Some(text) = description(node)
            {
                latest_description = text;
            }
            if let Some(text) = object(node, &latest_description, &mut self.source) {
                let text = with_description(text, &latest_description);
                latest_description.clear();
                is_empty = false;
                add_object(&text, marks, paragraph);
                continue;
            }
            let text = match node.local_name() {
                "txbxContent" => self.blocks(node, marks, Place::Aside).join("\n"),
                "txBody" => paragraphs(node, &Bullets::default(), &self.source),
                "AlternateContent" => {
                    pending.extend(alternative(node));
                    continue;
                }
                // It only defines a kind of shape.
                "shapetype" => continue,
                _ => {
                    pending.extend(node.children().rev());
                    continue;
                }
            };
            if !text.is_empty() {
                is_empty = false;
                paragraph.anchored.push(bracketed("text box", &text));
            }
        }

        if !latest_description.is_empty() {
            paragraph.line.push(&bracketed("drawing", &latest_description), marks);
        } else if is_empty {
            self.source.remark(SHAPES_LEFT_OUT);
        }
    }
}

fn add_object(text: &str, marks: &Marks, paragraph: &mut Paragraph) {
    if !text.contains('\n') {
        paragraph.line.push(text, marks);
        return;
    }
    let mut line = Line::default();
    line.push(text, marks);
    paragraph.anchored.push(line.text());
}
