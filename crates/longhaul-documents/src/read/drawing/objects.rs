//! Reads charts and SmartArt, and says where there is a picture or another object that has no text to give.

use super::chart_text;
use super::diagram::outline;
use super::line::{bracketed, one_line};
use super::markup::find;
use super::source::Source;
use crate::xml::{Element, Node};

pub(crate) const SHAPES_LEFT_OUT: &str = "Shapes without text, such as lines and arrows, are left out.";

/// What the author wrote for those who cannot see the object that has these `properties`.
pub(crate) fn description(properties: Node<'_, '_>) -> Option<String> {
    let texts = ["descr", "alt", "title"].into_iter().filter_map(|name| properties.get(name));
    texts.map(one_line).find(|text| !text.is_empty())
}

/// An object's `text`, and after it the object's description, unless the text has that already.
pub(crate) fn with_description(text: String, description: &str) -> String {
    if text.contains(description) {
        return text;
    }
    let gap = if text.contains('\n') { "\n" } else { " " };
    format!("{text}{gap}{}", bracketed("description", description)).trim_start().to_owned()
}

/// The text for `node`, if it is an object. `outer_description` is that of the frame around it.
pub(crate) fn object(node: Node<'_, '_>, outer_description: &str, source: &mut Source<'_, '_>) -> Option<String> {
    let text = match node.local_name() {
        "pic" => picture(node, outer_description, source),
        // Some programs give every shape one, which names no picture.
        "imagedata" if ["id", "href", "pict", "relid", "src"].into_iter().all(|name| node.get(name).is_none()) => {
            return None;
        }
        "imagedata" | "blipFill" => bracketed("picture", outer_description),
        "chart" => chart(node, source),
        "relIds" => bracketed("SmartArt", &diagram(node, source).unwrap_or_else(|| "not read".to_owned())),
        "oleObj" | "OLEObject" | "objectEmbed" | "objectLink" => {
            let program = node.get("progId").or(node.get("ProgID")).or(node.get("name"));
            bracketed("embedded object, not read", program.unwrap_or_default())
        }
        "control" => bracketed("ActiveX control, not read", node.get("name").unwrap_or_default()),
        "contentPart" => "[handwriting, not read]".to_owned(),
        "textpath" => bracketed("WordArt", &one_line(node.get("string")?)),
        _ => return None,
    };
    Some(text)
}

fn picture(node: Node<'_, '_>, outer_description: &str, source: &Source<'_, '_>) -> String {
    for (element, label) in [("videoFile", "video"), ("audioFile", "sound"), ("wavAudioFile", "sound")] {
        if let Some(media) = find(node, &["nvPicPr", "nvPr", element]) {
            return bracketed(label, &source.target(media, "link").unwrap_or_default());
        }
    }
    let own = find(node, &["nvPicPr", "cNvPr"]).and_then(description).unwrap_or_default();
    bracketed("picture", if outer_description.is_empty() { own.as_str() } else { outer_description })
}

fn chart(node: Node<'_, '_>, source: &mut Source<'_, '_>) -> String {
    let Some(part) = source.target(node, "id") else {
        return "[chart, not read: its data is missing]".to_owned();
    };
    if !source.is_first_use(&part) {
        return "[chart: the same as an earlier one]".to_owned();
    }
    chart_text(source.package, &part).unwrap_or_else(|problem| format!("[chart, not read: it {problem}]"))
}

fn diagram(node: Node<'_, '_>, source: &mut Source<'_, '_>) -> Option<String> {
    let part = source.target(node, "dm")?;
    if !source.is_first_use(&part) {
        return Some("the same as an earlier one".to_owned());
    }
    let content = source.text(&part)?;
    let tree = source.parse(&part, &content)?;
    Some(outline(tree.root_element()))
}
