//! Finds the elements that a page hides, strikes out or highlights.

use std::collections::HashMap;

use dom_query::{Document, NodeId, NodeRef};

/// Each rule takes a search of the whole page.
const MAX_RULES: usize = 200;
const YELLOWS: [&str; 4] = ["yellow", "#ff0", "#ffff00", "rgb(255,255,0)"];

#[derive(Default)]
pub(super) struct Styled<'a> {
    pub(super) hidden: Vec<NodeRef<'a>>,
    pub(super) struck: Vec<NodeRef<'a>>,
    pub(super) highlighted: Vec<NodeRef<'a>>,
}

/// What declarations say of an element, if anything.
#[derive(Clone, Copy, Default, PartialEq)]
struct Look {
    is_undisplayed: Option<bool>,
    is_invisible: Option<bool>,
    is_struck: Option<bool>,
    /// Only yellow is taken for a highlight, since pages have backgrounds of all colours.
    is_highlighted: bool,
}

impl Look {
    fn with(mut self, declarations: &str) -> Self {
        for declaration in declarations.to_lowercase().split(';') {
            let Some((property, value)) = declaration.split_once(':') else { continue };
            match property.trim() {
                "display" => self.is_undisplayed = Some(value.contains("none")),
                "visibility" => self.is_invisible = Some(value.contains("hidden") || value.contains("collapse")),
                "text-decoration" | "text-decoration-line" => self.is_struck = Some(value.contains("line-through")),
                "background" | "background-color" => {
                    self.is_highlighted = YELLOWS.contains(&value.replace(' ', "").trim());
                }
                _ => {}
            }
        }
        self
    }
}

/// Of two rules for one element the later wins, however specific they are.
pub(super) fn find_styled(page: &Document, uses_style_sheets: bool) -> Styled<'_> {
    let mut looks: HashMap<NodeId, Look> = HashMap::new();
    if uses_style_sheets {
        let sheets = page.select("style:not([media='print'])").text();
        let telling = rules(&sheets).into_iter().filter(|(_, body)| Look::default().with(body) != Look::default());
        for (selector, declarations) in telling.take(MAX_RULES) {
            let Some(found) = page.try_select(selector.trim()) else { continue };
            for node in found.nodes() {
                let look = looks.entry(node.id).or_default();
                *look = look.with(&declarations);
            }
        }
    }

    let mut styled = Styled::default();
    for node in page.select("body *").nodes() {
        let look = looks.get(&node.id).copied().unwrap_or_default().with(&node.attr_or("style", ""));
        if look.is_undisplayed.unwrap_or_else(|| node.has_attr("hidden")) || look.is_invisible == Some(true) {
            styled.hidden.push(*node);
        }
        if look.is_struck == Some(true) || ["del", "s", "strike"].iter().any(|name| node.has_name(name)) {
            styled.struck.push(*node);
        }
        if look.is_highlighted || node.has_name("mark") {
            styled.highlighted.push(*node);
        }
    }
    styled
}

/// Each selector with its declarations. Rules within others, such as those for printing, are left out.
fn rules(sheets: &str) -> Vec<(String, String)> {
    let mut pieces = sheets.split("/*");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        plain.push_str(piece.split_once("*/").map_or("", |(_, after)| after));
    }

    let mut rules = Vec::new();
    let mut selector = String::new();
    let mut declarations = String::new();
    let mut depth: usize = 0;
    for letter in plain.replace("<!--", "").replace("-->", "").chars() {
        match (letter, depth) {
            ('{', _) => depth += 1,
            ('}', 1) => {
                depth = 0;
                rules.push((std::mem::take(&mut selector), std::mem::take(&mut declarations)));
            }
            ('}', _) => depth = depth.saturating_sub(1),
            (';', 0) => selector.clear(),
            (_, 0) => selector.push(letter),
            (_, 1) => declarations.push(letter),
            _ => {}
        }
    }
    rules
}
