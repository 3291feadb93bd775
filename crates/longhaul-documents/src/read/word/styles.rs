//! What a Word file's styles say about headings, lists and the look of text.

use std::collections::HashMap;

use crate::read::colour::Colour;
use crate::read::drawing::{LEVELS, Marks, Script, Source, find, is_set, is_true, number, value};
use crate::xml::{Element, Node};

/// How many styles are followed from one to the one that it is based on.
const MAX_ANCESTORS: usize = 32;
/// The colours that Word highlights with.
const HIGHLIGHTS: [(&str, u32); 15] = [
    ("yellow", 0xFFFF00),
    ("green", 0x00FF00),
    ("cyan", 0x00FFFF),
    ("magenta", 0xFF00FF),
    ("blue", 0x0000FF),
    ("red", 0xFF0000),
    ("darkYellow", 0x808000),
    ("darkGreen", 0x008000),
    ("darkCyan", 0x008080),
    ("darkMagenta", 0x800080),
    ("darkBlue", 0x000080),
    ("darkRed", 0x800000),
    ("darkGray", 0x808080),
    ("lightGray", 0xD3D3D3),
    ("black", 0x000000),
];

/// Each setting is absent where it is inherited.
#[derive(Clone, Default)]
pub(super) struct Style {
    /// From 0. [`LEVELS`] stands for body text.
    outline_level: Option<usize>,
    pub(super) list: Option<String>,
    pub(super) list_level: Option<usize>,
    /// The id of the style that names the list.
    pub(super) list_style: Option<String>,
    pub(super) font: Option<String>,
    is_bold: Option<bool>,
    is_italic: Option<bool>,
    is_hidden: Option<bool>,
    is_struck: Option<bool>,
    script: Option<Script>,
    highlight: Option<Colour>,
    shading: Option<Colour>,
    colour: Option<Colour>,
}

impl Style {
    /// What a style, a paragraph or a run sets itself.
    fn of(node: Node<'_, '_>) -> Self {
        let fonts = find(node, &["rPr", "rFonts"]);
        Self {
            outline_level: number(value(node, &["pPr", "outlineLvl"])),
            list: value(node, &["pPr", "numPr", "numId"]).map(str::to_owned),
            list_level: number(value(node, &["pPr", "numPr", "ilvl"])),
            list_style: None,
            font: fonts.and_then(|fonts| fonts.get("ascii").or(fonts.get("hAnsi"))).map(str::to_owned),
            is_bold: is_set(node, &["rPr", "b"]),
            is_italic: is_set(node, &["rPr", "i"]),
            is_hidden: is_set(node, &["rPr", "vanish"]),
            is_struck: is_set(node, &["rPr", "strike"]).max(is_set(node, &["rPr", "dstrike"])),
            highlight: value(node, &["rPr", "highlight"]).map(highlight),
            shading: shading(node, "rPr"),
            colour: value(node, &["rPr", "color"]).map(|digits| Colour::parse(digits).unwrap_or(Colour::BLACK)),
            script: value(node, &["rPr", "vertAlign"]).map(|position| match position {
                "superscript" => Script::Raised,
                "subscript" => Script::Lowered,
                _ => Script::Normal,
            }),
        }
    }

    fn over(self, base: &Self) -> Self {
        Self {
            outline_level: self.outline_level.or(base.outline_level),
            list: self.list.or_else(|| base.list.clone()),
            list_level: self.list_level.or(base.list_level),
            list_style: self.list_style.or_else(|| base.list_style.clone()),
            font: self.font.or_else(|| base.font.clone()),
            is_bold: self.is_bold.or(base.is_bold),
            is_italic: self.is_italic.or(base.is_italic),
            is_hidden: self.is_hidden.or(base.is_hidden),
            is_struck: self.is_struck.or(base.is_struck),
            script: self.script.or(base.script),
            highlight: self.highlight.or(base.highlight),
            shading: self.shading.or(base.shading),
            colour: self.colour.or(base.colour),
        }
    }

    /// From 1.
    pub(super) fn heading_level(&self) -> Option<usize> {
        match self.outline_level {
            Some(level) if level < LEVELS => Some(level + 1),
            _ => None,
        }
    }

    /// The marks of text in this style, within text that has the marks `outer`.
    pub(super) fn marks(&self, outer: &Marks) -> Marks {
        Marks {
            is_bold: self.is_bold.unwrap_or(false),
            is_italic: self.is_italic.unwrap_or(false),
            is_hidden: outer.is_hidden || self.is_hidden.unwrap_or(false),
            is_struck: self.is_struck.unwrap_or(false),
            script: self.script.unwrap_or_default(),
            highlight: self.highlight.and_then(Colour::as_background).or(self.shading.and_then(Colour::as_signal)),
            is_red: self.colour.is_some_and(Colour::is_red),
            ..outer.clone()
        }
    }
}

#[derive(Default)]
pub(super) struct Styles {
    /// With all that they inherit.
    by_id: HashMap<String, Style>,
    default_paragraph: String,
}

impl Styles {
    pub(super) fn load(source: &mut Source<'_, '_>) -> Self {
        let Some(part) = source.parts("styles").pop_first() else { return Self::default() };
        let content = source.text(&part).unwrap_or_default();
        let Some(tree) = source.parse(&part, &content) else { return Self::default() };

        let mut styles = Self::default();
        let mut own_settings = HashMap::new();
        let mut bases: HashMap<&str, &str> = HashMap::new();
        for node in tree.root_element().all("style") {
            let id = node.get("styleId").unwrap_or_default();
            let mut style = Style::of(node);
            // An id is in the author's language, but the name of a built-in style is always English.
            style.outline_level = style.outline_level.or(level_by_name(value(node, &["name"]).unwrap_or(id)));
            if style.list.is_some() {
                style.list_style = Some(id.to_owned());
            }
            if node.get("type") == Some("paragraph") && is_true(node.get("default")) {
                styles.default_paragraph = id.to_owned();
            }
            own_settings.insert(id, style);
            bases.extend(value(node, &["basedOn"]).map(|base| (id, base)));
        }

        for id in own_settings.keys() {
            let mut style = Style::default();
            let ancestors = std::iter::successors(Some(*id), |id| bases.get(id).copied()).take(MAX_ANCESTORS);
            for ancestor in ancestors.filter_map(|id| own_settings.get(id)) {
                style = style.over(ancestor);
            }
            styles.by_id.insert((*id).to_owned(), style);
        }
        styles
    }

    pub(super) fn get(&self, id: &str) -> Option<&Style> {
        self.by_id.get(id)
    }

    pub(super) fn of_paragraph(&self, paragraph: Node<'_, '_>) -> Style {
        let id = value(paragraph, &["pPr", "pStyle"]).unwrap_or(&self.default_paragraph);
        let undefined = Style { outline_level: level_by_name(id), ..Style::default() };
        let style = Style::of(paragraph).over(self.get(id).unwrap_or(&undefined));
        // Emphasis that a whole style has sets no words apart.
        Style { is_bold: None, is_italic: None, shading: None, colour: None, ..style }
    }

    pub(super) fn of_run(&self, run: Node<'_, '_>, paragraph: &Style) -> Style {
        let mut style = Style::of(run);
        if let Some(named) = value(run, &["rPr", "rStyle"]).and_then(|id| self.get(id)) {
            style = style.over(named);
        }
        style.over(paragraph)
    }
}

/// `none` is as good as white.
fn highlight(name: &str) -> Colour {
    HIGHLIGHTS.iter().find(|(known, _)| *known == name).map_or(Colour::WHITE, |(_, number)| Colour::of(*number))
}

/// The colour behind a run or a cell, which its child `properties` gives.
pub(super) fn shading(node: Node<'_, '_>, properties: &str) -> Option<Colour> {
    Colour::parse(find(node, &[properties, "shd"])?.get("fill")?)
}

fn level_by_name(name: &str) -> Option<usize> {
    let name = name.to_lowercase();
    if name == "title" {
        return Some(0);
    }
    number::<usize>(name.strip_prefix("heading"))?.checked_sub(1)
}
