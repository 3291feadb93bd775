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
const NAME_CHARACTERS: usize = 200;
const OPTIONS_LISTED: usize = 30;

pub(super) fn outline(nodes: &[Value]) -> String {
    let by_id: HashMap<&str, &Value> = nodes.iter().filter_map(|node| Some((node["nodeId"].as_str()?, node))).collect();
    let children = |node: &Value| {
        Vec::from_iter(
            node["childIds"].as_array().into_iter().flatten().filter_map(|id| by_id.get(id.as_str()?).copied()),
        )
    };
    let of = |node: &'_ Value, field: &str| node[field]["value"].as_str().unwrap_or_default().to_owned();
    // A stack of its own, since a page decides how deep it is. `None` ends a line.
    let (mut page, mut pending) = (String::new(), Vec::from_iter(nodes.first().map(Some)));
    while let Some(next) = pending.pop() {
        let Some(node) = next else {
            page.push('\n');
            continue;
        };
        let (role, name) =
            (if node["ignored"] == true { "strong".to_owned() } else { of(node, "role") }, of(node, "name"));
        match role.as_str() {
            "StaticText" | "ListMarker" => page += &name,
            "image" if !name.is_empty() => page += &format!(" [image: {}] ", text::brief(&name, NAME_CHARACTERS)),
            "Iframe" => page += "\n[a frame, which only a screenshot shows]\n",
            role if CONTROLS.contains(&role) => {
                let value = Some(of(node, "value"))
                    .filter(|value| !value.is_empty())
                    .map(|value| format!(" = {}", text::brief(&value, NAME_CHARACTERS)));
                let is_on = |property: &&Value| {
                    ["checked", "disabled", "expanded"].iter().any(|name| property["name"] == *name)
                        && [Value::from(true), "true".into()].contains(&property["value"]["value"])
                };
                let states = node["properties"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter(is_on)
                    .filter_map(|property| Some(format!(", {}", property["name"].as_str()?)));
                let options =
                    children(node).into_iter().filter(|child| of(child, "role") == "MenuListPopup").flat_map(children);
                let options = options.take(OPTIONS_LISTED).map(|option| format!(" / {}", of(option, "name")));
                let (number, name) = (&node["backendDOMNodeId"], text::brief(&name, NAME_CHARACTERS));
                page += &format!(
                    " [{number} {role}: {name}{}{}] ",
                    value.unwrap_or_default(),
                    String::from_iter(states.chain(options))
                );
            }
            role => {
                let is_cell = ["cell", "columnheader", "rowheader", "gridcell", "LayoutTableCell"].contains(&role);
                let is_block = !is_cell && !INLINE.contains(&role);
                page += if is_cell {
                    " | "
                } else if role == "heading" {
                    "\n# "
                } else if is_block {
                    "\n"
                } else {
                    ""
                };
                pending.extend(is_block.then_some(None).into_iter().chain(children(node).into_iter().rev().map(Some)));
            }
        }
    }
    Vec::from_iter(page.lines().map(|line| text::brief(line, usize::MAX)).filter(|line| !line.is_empty())).join("\n")
}
