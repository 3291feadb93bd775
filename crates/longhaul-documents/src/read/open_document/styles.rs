//! The styles of an OpenDocument file, as far as they change what its text means.

use std::collections::{HashMap, HashSet};

use crate::read::colour::Colour;
use crate::read::drawing::{Marks, Script, numeral};
use crate::xml::{Element, Node};

/// The name under which the numbering of headings is kept. No style can have it.
pub(super) const OUTLINE: &str = " outline";
pub(super) const LEVELS: usize = 10;
const MAX_ANCESTORS: usize = 16;
const MAX_AFFIX_CHARACTERS: usize = 40;

/// The latest number on each level of a list.
pub(super) type Counters = [Option<usize>; LEVELS];

#[derive(Default)]
struct Style {
    parent: String,
    list_style: Option<String>,
    is_hidden: Option<bool>,
    is_struck: Option<bool>,
    script: Option<Script>,
    highlight: Option<Colour>,
    colour: Option<Colour>,
    /// That of a cell.
    fill: Option<Colour>,
}

struct Level {
    /// Word's name for it.
    format: &'static str,
    prefix: String,
    suffix: String,
    start: usize,
    levels_shown: usize,
}

#[derive(Default)]
pub(super) struct Styles {
    by_name: HashMap<String, Style>,
    /// The numbered levels of each list style, counted from 0.
    lists: HashMap<String, HashMap<usize, Level>>,
    /// The levels of each list style that show neither a number nor a bullet.
    unmarked: HashMap<String, HashSet<usize>>,
}

pub(super) fn count(node: Node<'_, '_>, attribute: &str) -> Option<usize> {
    node.get(attribute)?.parse::<u32>().ok().map(|number| number as usize)
}

impl Styles {
    pub(super) fn add(&mut self, root: Node<'_, '_>) {
        for node in root.children().flat_map(|section| section.children()) {
            let name = node.get("name").unwrap_or_default().to_owned();
            match node.local_name() {
                "style" => drop(self.by_name.insert(name, style(node))),
                "list-style" => {
                    let unmarked = node.children().filter(|level| level.get("num-format") == Some(""));
                    self.unmarked.insert(name.clone(), unmarked.filter_map(level_depth).collect());
                    self.lists.insert(name, node.children().filter_map(level).collect());
                }
                "outline-style" => {
                    self.lists.insert(OUTLINE.to_owned(), node.children().filter_map(level).collect());
                }
                _ => {}
            }
        }
    }

    /// The style of `node`, and then those that it is based on.
    fn chain(&self, node: Node<'_, '_>) -> Vec<&Style> {
        let own = node.get("style-name").and_then(|name| self.by_name.get(name));
        std::iter::successors(own, |style| self.by_name.get(&style.parent)).take(MAX_ANCESTORS).collect()
    }

    pub(super) fn marks(&self, node: Node<'_, '_>, outer: &Marks) -> Marks {
        let chain = self.chain(node);
        Marks {
            is_hidden: chain.iter().find_map(|style| style.is_hidden).unwrap_or(outer.is_hidden),
            is_struck: chain.iter().find_map(|style| style.is_struck).unwrap_or(outer.is_struck),
            script: chain.iter().find_map(|style| style.script).unwrap_or(outer.script),
            highlight: chain.iter().find_map(|style| style.highlight).map_or(outer.highlight, Colour::as_background),
            // A colour that a whole family of styles has sets no words apart.
            is_red: chain.first().and_then(|style| style.colour).map_or(outer.is_red, Colour::is_red),
            ..outer.clone()
        }
    }

    pub(super) fn fill(&self, cell: Node<'_, '_>) -> Option<Colour> {
        self.chain(cell).into_iter().find_map(|style| style.fill)
    }

    /// The list style that a paragraph's own style names. An empty one turns its numbering off.
    pub(super) fn list_style(&self, paragraph: Node<'_, '_>) -> Option<&str> {
        self.chain(paragraph).into_iter().find_map(|style| style.list_style.as_deref())
    }

    pub(super) fn is_unmarked(&self, style: &str, depth: usize) -> bool {
        self.unmarked.get(style).is_some_and(|depths| depths.contains(&depth))
    }

    /// Counts an item on level `depth`, and gives its number as shown. A bullet has none.
    pub(super) fn next_number(
        &self,
        style: &str,
        depth: usize,
        counters: &mut Counters,
        restart: Option<usize>,
    ) -> Option<String> {
        counters[depth + 1..].fill(None);
        let levels = self.lists.get(style)?;
        let level = levels.get(&depth)?;
        counters[depth] = Some(restart.unwrap_or(counters[depth].map_or(level.start, |last| last + 1)));

        let first = (depth + 1).saturating_sub(level.levels_shown);
        let mut numbers = Vec::new();
        for (index, counter) in counters.iter_mut().enumerate().take(depth + 1).skip(first) {
            if let Some(shown) = levels.get(&index) {
                // A level that was skipped has used up its first number.
                let number = *counter.get_or_insert(shown.start);
                numbers.push(numeral(number, shown.format).unwrap_or_else(|| number.to_string()));
            }
        }
        Some(format!("{}{}{}", level.prefix, numbers.join("."), level.suffix))
    }
}

fn style(node: Node<'_, '_>) -> Style {
    let font = |name: &str| node.child("text-properties").and_then(|properties| properties.get(name));
    let visibility = node.child("drawing-page-properties").and_then(|properties| properties.get("visibility"));
    let cell_fill = node.child("table-cell-properties").and_then(|properties| properties.get("background-color"));
    let shape = node.child("graphic-properties").filter(|properties| properties.get("fill") == Some("solid"));
    Style {
        highlight: font("background-color").map(|digits| Colour::parse(digits).unwrap_or(Colour::WHITE)),
        colour: font("color").and_then(Colour::parse),
        fill: cell_fill.or_else(|| shape?.get("fill-color")).and_then(Colour::parse),
        parent: node.get("parent-style-name").unwrap_or_default().to_owned(),
        list_style: node.get("list-style-name").map(str::to_owned),
        is_hidden: font("display").or(visibility).map(|value| matches!(value, "none" | "hidden")),
        is_struck: font("text-line-through-style").map(|value| value != "none"),
        script: font("text-position").map(script),
    }
}

fn script(position: &str) -> Script {
    match position.split(' ').next().unwrap_or_default() {
        "" | "0" | "0%" => Script::Normal,
        shift if shift == "sub" || shift.starts_with('-') => Script::Lowered,
        _ => Script::Raised,
    }
}

fn level(node: Node<'_, '_>) -> Option<(usize, Level)> {
    let format = match node.get("num-format")?.chars().next()? {
        'a' => "lowerLetter",
        'A' => "upperLetter",
        'i' => "lowerRoman",
        'I' => "upperRoman",
        '一' => "chineseCountingThousand",
        '壹' => "chineseLegalSimplified",
        '甲' => "ideographTraditional",
        '①' => "decimalEnclosedCircle",
        _ => "decimal",
    };
    let affix =
        |name: &str| -> String { node.get(name).unwrap_or_default().chars().take(MAX_AFFIX_CHARACTERS).collect() };
    let level = Level {
        format,
        prefix: affix("num-prefix"),
        suffix: affix("num-suffix"),
        start: count(node, "start-value").unwrap_or(1),
        levels_shown: count(node, "display-levels").unwrap_or(1).max(1),
    };
    Some((level_depth(node)?, level))
}

/// Counted from 0.
fn level_depth(level: Node<'_, '_>) -> Option<usize> {
    count(level, "level")?.checked_sub(1)
}
