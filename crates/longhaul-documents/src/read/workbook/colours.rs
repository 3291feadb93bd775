//! Says which of a sheet's cells have which colour, and by which rules others get theirs.

use std::collections::{BTreeMap, HashMap};

use longhaul_core::text;

use super::address::Address;
use crate::read::colour::Colour;

/// More ranges of one colour than this follow the rows, so that they do not push those off a reader's first page.
const RANGES_PER_LINE: usize = 30;
const MAX_RANGES: usize = 3000;
const MIN_STRIPES: usize = 5;
const MAX_RULES: usize = 20;
const MAX_RULE_CHARACTERS: usize = 300;

/// What a style does to a cell, besides formatting its number.
#[derive(Clone, Copy, Default)]
pub(super) struct Look {
    pub(super) fill: Option<Colour>,
    pub(super) text: Option<Colour>,
    pub(super) is_struck: bool,
}

impl Look {
    /// What shows of it in an empty cell.
    pub(super) fn without_text(self) -> Self {
        Self { fill: self.fill, ..Self::default() }
    }

    /// Such as `yellow` and `fill`. The colours of ordinary text are not named, and white is ordinary on a fill.
    fn colours(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let fill = self.fill.and_then(Colour::as_background);
        let text = match self.text.map(Colour::name) {
            Some("black" | "dark grey" | "dark blue") => None,
            Some("white") if fill.is_some() => None,
            other => other,
        };
        fill.map(|name| (name, "fill")).into_iter().chain(text.map(|name| (name, "text")))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Area {
    pub(super) first: Address,
    pub(super) last: Address,
}

impl Area {
    pub(super) fn name(self) -> String {
        if self.first == self.last { self.first.to_string() } else { format!("{}:{}", self.first, self.last) }
    }

    fn columns(self) -> (u32, u32) {
        (self.first.column, self.last.column)
    }

    fn is_one_row(self) -> bool {
        self.first.row == self.last.row
    }
}

#[derive(Default)]
pub(super) struct Colours {
    /// By the colour's name, and what has it.
    areas: BTreeMap<(&'static str, &'static str), Vec<Area>>,
    rules: Vec<String>,
    rules_left_out: usize,
}

/// What is said above a sheet's rows, and what after them.
#[derive(Default)]
pub(super) struct Lines {
    pub(super) above: Vec<String>,
    pub(super) below: Vec<String>,
}

impl Colours {
    pub(super) fn add_cell(&mut self, at: Address, look: Look) {
        self.add(Area { first: at, last: at }, look);
    }

    /// Neighbours in a row become one range if they are added from the left.
    pub(super) fn add(&mut self, area: Area, look: Look) {
        for colour in look.colours() {
            let areas = self.areas.entry(colour).or_default();
            if let Some(before) = areas.last_mut()
                && before.first.row == area.first.row
                && before.last.row == area.last.row
                && before.last.column.checked_add(1) == Some(area.first.column)
            {
                before.last = area.last;
            } else {
                areas.push(area);
            }
        }
    }

    /// A conditional format, which gives `look` to the cells of `range` that meet its `condition`.
    pub(super) fn add_rule(&mut self, range: &str, condition: &str, look: Look) {
        let mut effects: Vec<String> = look.colours().map(|(name, what)| format!("{name} {what}")).collect();
        if look.is_struck {
            effects.push("struck out".to_owned());
        }
        let arrow = if effects.is_empty() { "" } else { " → " };
        let words = format!("{range}: {condition}{arrow}{}", effects.join(", "));
        let rule = format!("[conditional format {}]", text::brief(&words, MAX_RULE_CHARACTERS));
        if self.rules.contains(&rule) {
            return;
        }
        if self.rules.len() < MAX_RULES {
            self.rules.push(rule);
        } else {
            self.rules_left_out += 1;
        }
    }

    /// `heading` has the filled cells of the first row. A colour that only they have is decoration.
    pub(super) fn into_lines(self, heading: Option<Area>) -> Lines {
        let mut lines = Lines::default();
        for ((name, what), areas) in self.areas {
            let areas = stacked(areas);
            if let [only] = areas[..]
                && only.is_one_row()
                && heading.is_some_and(|heading| {
                    only.first.row == heading.first.row && only.first <= heading.first && heading.last <= only.last
                })
            {
                continue;
            }
            lines.add(&format!("{name} {what}"), &areas);
        }
        lines.above.extend(self.rules);
        if self.rules_left_out > 0 {
            lines.above.push(format!("[more conditional formats, not shown: {}]", self.rules_left_out));
        }
        lines
    }
}

impl Lines {
    fn add(&mut self, colour: &str, areas: &[Area]) {
        let line = |some: &[Area]| {
            let names: Vec<String> = some.iter().map(|area| area.name()).collect();
            format!("[{colour}: {}]", names.join(", "))
        };
        if let Some(whole) = striped(areas) {
            self.above.push(format!("[{colour}: every other row of {}]", whole.name()));
        } else if areas.len() <= RANGES_PER_LINE {
            self.above.push(line(areas));
        } else {
            let listed = if areas.len() > MAX_RANGES { format!("the first {MAX_RANGES} ") } else { String::new() };
            self.above.push(format!("[{colour}: {} ranges, {listed}listed after the rows]", areas.len()));
            self.below.extend(areas[..areas.len().min(MAX_RANGES)].chunks(RANGES_PER_LINE).map(line));
        }
    }
}

/// Joins each range to the one above it, if they have the same columns.
fn stacked(mut areas: Vec<Area>) -> Vec<Area> {
    areas.sort_by_key(|area| area.first);
    let mut joined: Vec<Area> = Vec::new();
    let mut latest: HashMap<(u32, u32), usize> = HashMap::new();
    for area in areas {
        if let Some(&above) = latest.get(&area.columns())
            && joined[above].last.row.checked_add(1) == Some(area.first.row)
        {
            joined[above].last = area.last;
        } else {
            latest.insert(area.columns(), joined.len());
            joined.push(area);
        }
    }
    joined
}

/// The range that `areas` are every other row of.
fn striped(areas: &[Area]) -> Option<Area> {
    let alternate = |pair: &[Area]| {
        pair[0].columns() == pair[1].columns() && pair[0].first.row.checked_add(2) == Some(pair[1].first.row)
    };
    if areas.len() < MIN_STRIPES || !areas.iter().all(|area| area.is_one_row()) || !areas.windows(2).all(alternate) {
        return None;
    }
    Some(Area { first: areas.first()?.first, last: areas.last()?.last })
}
