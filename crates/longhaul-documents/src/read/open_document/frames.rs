//! Reads OpenDocument's frames, shapes, embedded objects and the fields of forms.

use super::Reader;
use crate::package::part_beside;
use crate::read::drawing::{SHAPES_LEFT_OUT, bracketed, one_line, with_description};
use crate::xml::{self, Element, Node};

const SHAPES: [&str; 10] =
    ["custom-shape", "rect", "ellipse", "circle", "line", "connector", "polygon", "polyline", "path", "caption"];

impl Reader<'_> {
    /// `None` if `node` is nothing that is drawn.
    pub(super) fn drawing(&mut self, node: Node<'_, '_>) -> Option<String> {
        let text = match node.local_name() {
            "frame" => self.frame(node),
            "control" => self.field(node).unwrap_or_default(),
            "g" => self.blocks(node),
            name if SHAPES.contains(&name) => {
                let text = self.blocks(node);
                if text.is_empty() && description(node).is_empty() {
                    self.remarks.insert(SHAPES_LEFT_OUT);
                }
                text
            }
            _ => return None,
        };
        // Its words must not run into those of the paragraph that it is anchored in.
        let is_anchored = node.parent().is_some_and(|parent| matches!(parent.local_name(), "p" | "h" | "span" | "a"));
        let is_bare = !text.is_empty() && !text.starts_with('[');
        let text = if is_anchored && is_bare { bracketed("text box", &text) } else { text };
        // A template describes its boxes for text, which says nothing about the slide.
        let is_text_placeholder = node.get("class").is_some() && node.child("text-box").is_some();
        Some(if is_text_placeholder { text } else { with_description(text, &description(node)) })
    }

    /// A frame's children are alternatives, of which the first is the best.
    fn frame(&mut self, frame: Node<'_, '_>) -> String {
        let description = description(frame);
        let Some(content) = frame.first_element_child() else { return String::new() };
        match content.local_name() {
            "text-box" => {
                let text = self.blocks(content);
                let is_title = frame.get("class") == Some("title") && !text.is_empty();
                if is_title { format!("# {}", one_line(&text)) } else { text }
            }
            "table" => self.table(content),
            "image" => {
                let caption = self.blocks(content);
                format!("{} {caption}", bracketed("picture", &description)).trim_end().to_owned()
            }
            "plugin" => bracketed("video or sound", &description),
            _ => self.object(content).unwrap_or_else(|| bracketed("embedded object, not read", &description)),
        }
    }

    /// A chart as its data, or an equation as it was typed.
    fn object(&mut self, object: Node<'_, '_>) -> Option<String> {
        let name = part_beside("", &format!("{}/content.xml", object.get("href")?));
        if !self.objects_read.insert(name.clone()) {
            return Some("[the same object as before]".to_owned());
        }
        let source = self.package.text(&name).ok()?;
        let tree = xml::parse(&source).ok()?;
        let find = |name: &str| tree.descendants().find(|node| node.local_name() == name);
        if tree.root_element().local_name() == "math" {
            return Some(bracketed("equation", &one_line(&find("annotation")?.inner_text())));
        }
        let chart = find("chart")?.child("chart")?;
        let title = chart.child("title").map(|title| self.blocks(title)).unwrap_or_default();
        let data = self.table(chart.child("table")?);
        Some(bracketed("chart", format!("{title}\n{data}").trim()))
    }

    fn field(&mut self, control: Node<'_, '_>) -> Option<String> {
        let field = self.referenced.remove(control.get("control")?)?;
        let label = field.get("label").unwrap_or_default();
        let state = field.get("current-state").or_else(|| field.get("current-selected"));
        let value = match field.local_name() {
            "fixed-text" => return Some(label.to_owned()),
            "checkbox" | "radio" if matches!(state, Some("checked" | "true")) => format!("☒ {label}"),
            "checkbox" | "radio" => format!("☐ {label}"),
            "listbox" => {
                let chosen = field.all("option").filter(|option| option.get("current-selected") == Some("true"));
                let labels: Vec<&str> = chosen.filter_map(|option| option.get("label")).collect();
                labels.join(", ")
            }
            _ => field.get("current-value").unwrap_or(label).to_owned(),
        };
        Some(bracketed(format!("field {}", field.get("name").unwrap_or_default()).trim(), &one_line(&value)))
    }
}

/// What the author wrote for those who cannot see the shape.
fn description(shape: Node<'_, '_>) -> String {
    let found = shape.child("desc").or_else(|| shape.child("title"));
    one_line(&found.map(|node| node.inner_text()).unwrap_or_default())
}
