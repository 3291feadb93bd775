//! A page as text, from the tree that a screen reader gets. What can be clicked or typed into has a number.

use std::collections::HashMap;

use longhaul_core::text;
use serde_json::Value;

const CONTROLS: [&str; 16] = [
    "link",
    "button",
    "textbox",
    "searchbox",
    "combobox",
    "checkbox",
    "radio",
    "switch",
    "tab",
    "menuitem",
    "option",
    "slider",
    "spinbutton",
    "DisclosureTriangle",
    "Date",
    "treeitem",
];
/// Their text goes on the line that it stands in.
const INLINE: [&str; 10] = [
    "StaticText",
    "InlineTextBox",
    "strong",
    "emphasis",
    "code",
    "mark",
    "time",
    "superscript",
    "subscript",
    "LabelText",
];
const CELLS: [&str; 5] = ["cell", "columnheader", "rowheader", "gridcell", "LayoutTableCell"];
/// The properties of a control that are shown when they are true.
const STATES: [&str; 3] = ["checked", "disabled", "expanded"];
const NAME_CHARACTERS: usize = 200;
const OPTIONS_LISTED: usize = 30;

/// The nodes of an accessibility tree, by their ids.
struct Tree<'a>(HashMap<&'a str, &'a Value>);

impl<'a> Tree<'a> {
    fn new(nodes: &'a [Value]) -> Self {
        Self(nodes.iter().filter_map(|node| Some((node["nodeId"].as_str()?, node))).collect())
    }

    fn children(&self, node: &Value) -> Vec<&'a Value> {
        let ids = node["childIds"].as_array().into_iter().flatten();
        ids.filter_map(|id| self.0.get(id.as_str()?).copied()).collect()
    }
}

enum Step<'a> {
    Visit(&'a Value),
    EndLine,
}

/// The text of the tree whose root is the first of `nodes`.
pub(super) fn outline(nodes: &[Value]) -> String {
    let Some(root) = nodes.first() else { return String::new() };
    let tree = Tree::new(nodes);
    let mut page = String::new();
    // This does not recurse, since the page decides how deep the tree is.
    let mut pending = vec![Step::Visit(root)];
    while let Some(step) = pending.pop() {
        let Step::Visit(node) = step else {
            page.push('\n');
            continue;
        };
        // An ignored node is treated like any inline one, which shows only its children.
        let role = if node["ignored"] == true { "strong" } else { field(node, "role") };
        let name = field(node, "name");
        match role {
            "StaticText" | "ListMarker" => page += name,
            "image" if !name.is_empty() => page += &format!(" [image: {}] ", text::brief(name, NAME_CHARACTERS)),
            "Iframe" => page += "\n[a frame, which only a screenshot shows]\n",
            _ if CONTROLS.contains(&role) => page += &describe_control(&tree, node, role),
            _ => {
                if CELLS.contains(&role) {
                    page += " | ";
                } else if !INLINE.contains(&role) {
                    page += if role == "heading" { "\n# " } else { "\n" };
                    pending.push(Step::EndLine);
                }
                pending.extend(tree.children(node).into_iter().rev().map(Step::Visit));
            }
        }
    }

    let lines = page.lines().map(|line| text::brief(line, usize::MAX));
    let lines: Vec<String> = lines.filter(|line| !line.is_empty()).collect();
    lines.join("\n")
}

/// The text of one of a node's fields, or nothing.
fn field<'a>(node: &'a Value, name: &str) -> &'a str {
    node[name]["value"].as_str().unwrap_or_default()
}

/// A control as `[12 combobox: Size = Large, expanded / Small / Large]`.
fn describe_control(tree: &Tree<'_>, node: &Value, role: &str) -> String {
    let number = &node["backendDOMNodeId"];
    let name = text::brief(field(node, "name"), NAME_CHARACTERS);
    let mut details = String::new();

    let value = field(node, "value");
    if !value.is_empty() {
        details += &format!(" = {}", text::brief(value, NAME_CHARACTERS));
    }

    for property in node["properties"].as_array().into_iter().flatten() {
        let state = property["name"].as_str().unwrap_or_default();
        let setting = &property["value"]["value"];
        let is_on = setting.as_bool() == Some(true) || setting.as_str() == Some("true");
        if is_on && STATES.contains(&state) {
            details += &format!(", {state}");
        }
    }

    let popups = tree.children(node).into_iter().filter(|child| field(child, "role") == "MenuListPopup");
    for option in popups.flat_map(|popup| tree.children(popup)).take(OPTIONS_LISTED) {
        details += &format!(" / {}", field(option, "name"));
    }
    format!(" [{number} {role}: {name}{details}] ")
}
