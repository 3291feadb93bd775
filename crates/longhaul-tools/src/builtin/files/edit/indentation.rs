//! Converting lines from the indentation that a model wrote to the file's own.

use std::collections::BTreeMap;

/// Widths are in columns, of which a tab has this many.
const TAB: usize = 4;
/// A larger difference between two lines is alignment, and not a level.
const MAX_STEP: usize = 8;
/// Nothing real is indented further, and the bound keeps a small edit from making a huge file.
const MAX_COLUMNS: usize = 400;

pub(super) fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

pub(super) fn width(line: &str) -> usize {
    indent(line).bytes().map(|byte| if byte == b'\t' { TAB } else { 1 }).sum()
}

pub(super) fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

/// How the model's indentation corresponds to the file's.
pub(super) struct Indentation<'a> {
    /// The file's indentation for each width that the model gave.
    known: BTreeMap<usize, &'a str>,
    /// Whether the model gave one width to lines that the file indents differently.
    pub(super) is_ambiguous: bool,
    uses_tabs: bool,
    /// One level, as the model writes it and as the file does.
    given_step: usize,
    own_step: usize,
}

impl<'a> Indentation<'a> {
    /// `pairs` has lines as the model wrote them, each with the same line as it stands in `source`.
    pub(super) fn learn(source: &str, pairs: &[(&str, &'a str)], new: &[&str]) -> Self {
        let mut known: BTreeMap<usize, &'a str> = BTreeMap::new();
        let mut is_ambiguous = false;
        for &(given, own) in pairs {
            let earlier = *known.entry(width(given)).or_insert(indent(own));
            is_ambiguous |= earlier != indent(own);
        }

        let given_tabs = new.iter().any(|line| line.starts_with('\t'));
        let nearby = known.values().copied().find(|own| !own.is_empty());
        let example = nearby.or_else(|| source.lines().find(|line| width(line) > 1 && !is_blank(line)));
        let uses_tabs = example.map_or(given_tabs, |line| line.starts_with('\t'));

        let (given_step, own_step) = match known_steps(&known) {
            Some(steps) => steps,
            None if uses_tabs && !given_tabs => (first_step(new.iter().copied()), TAB),
            None if given_tabs && !uses_tabs => (TAB, first_step(source.lines())),
            // Spaces may be alignment, as under a YAML list's dash, so they are not scaled on a guess.
            None => (1, 1),
        };
        Self { known, is_ambiguous, uses_tabs, given_step, own_step }
    }

    /// `line` in the file's indentation, unless it would have to start left of the margin.
    pub(super) fn reindent(&self, line: &str) -> Option<String> {
        let below = self.known.range(..=width(line)).next_back();
        let (given, own) = below.or(self.known.first_key_value())?;
        self.reindent_beside(line, *given, own)
    }

    /// The same, measured from a line that the model gave the width `given` and the file has as `own`.
    pub(super) fn reindent_beside(&self, line: &str, given: usize, own: &str) -> Option<String> {
        if is_blank(line) {
            return Some(String::new());
        }
        let distance = (width(line).abs_diff(given) * self.own_step).div_ceil(self.given_step);
        let columns = if width(line) < given { width(own).checked_sub(distance)? } else { width(own) + distance };
        if columns > MAX_COLUMNS {
            return None;
        }
        let mut result = if distance == 0 {
            indent(own).to_owned()
        } else if self.uses_tabs {
            format!("{}{}", "\t".repeat(columns / TAB), " ".repeat(columns % TAB))
        } else {
            " ".repeat(columns)
        };
        result.push_str(&line[indent(line).len()..]);
        Some(result)
    }
}

/// The model's step and the file's, from two depths that are known in both.
fn known_steps(known: &BTreeMap<usize, &str>) -> Option<(usize, usize)> {
    let widths: Vec<(usize, usize)> = known.iter().map(|(given, own)| (*given, width(own))).collect();
    let steps = widths.windows(2).map(|pair| (pair[1].0 - pair[0].0, pair[1].1.saturating_sub(pair[0].1)));
    steps.filter(|(given, own)| *given <= MAX_STEP && (1..=MAX_STEP).contains(own)).min()
}

/// The width of one level, judged by the first line that is indented further than the one before it.
fn first_step<'a>(lines: impl Iterator<Item = &'a str>) -> usize {
    let mut previous: Option<usize> = None;
    for line in lines.filter(|line| !is_blank(line)) {
        let step = previous.map_or(0, |previous| width(line).saturating_sub(previous));
        if (2..=MAX_STEP).contains(&step) {
            return step;
        }
        previous = Some(width(line));
    }
    TAB
}
