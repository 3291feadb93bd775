//! A list to choose from with the arrow keys, and finding its items by a few letters.

use console::{Alignment, measure_text_width, pad_str, style};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher};

use crate::view::one_line;

/// A longer label does not push the details of the other items aside.
const MAX_ALIGNED_WIDTH: usize = 44;

#[derive(Clone)]
pub(super) struct Item {
    pub(super) label: String,
    pub(super) detail: String,
    /// What choosing it gives.
    pub(super) value: String,
}

impl Item {
    pub(super) fn new(label: impl Into<String>, detail: impl Into<String>, value: impl Into<String>) -> Self {
        Self { label: label.into(), detail: detail.into(), value: value.into() }
    }
}

#[derive(Default)]
pub(super) struct Menu {
    items: Vec<Item>,
    selected: usize,
}

impl Menu {
    pub(super) fn new(items: Vec<Item>) -> Self {
        Self { items, selected: 0 }
    }

    pub(super) fn items(&self) -> &[Item] {
        &self.items
    }

    pub(super) fn selected(&self) -> Option<&Item> {
        self.items.get(self.selected)
    }

    /// Moves the selection, and returns whether `key` is one that does so.
    pub(super) fn steer(&mut self, key: KeyEvent) -> bool {
        let count = self.items.len().max(1);
        self.selected = match (key.code, key.modifiers) {
            (KeyCode::Up, _) | (KeyCode::Char('p'), KeyModifiers::CONTROL) => (self.selected + count - 1) % count,
            (KeyCode::Down, _) | (KeyCode::Char('n'), KeyModifiers::CONTROL) => (self.selected + 1) % count,
            _ => return false,
        };
        true
    }

    /// At most `height` rows, among them the selected one.
    pub(super) fn rows(&self, height: usize) -> Vec<String> {
        let is_cut = self.items.len() > height && height > 1;
        let shown = if is_cut { height - 1 } else { height.max(1) };
        let first = (self.selected + 1).saturating_sub(shown);
        let visible = &self.items[first..self.items.len().min(first + shown)];

        let labels: Vec<String> = visible.iter().map(|item| one_line(&item.label)).collect();
        let width = labels.iter().map(|label| measure_text_width(label)).max().unwrap_or(0).min(MAX_ALIGNED_WIDTH);
        let mut rows = Vec::new();
        for (offset, item) in visible.iter().enumerate() {
            let label =
                pad_str(&labels[offset], if item.detail.is_empty() { 0 } else { width + 2 }, Alignment::Left, None);
            let gap = if item.detail.is_empty() || label.ends_with(' ') { "" } else { "  " };
            let detail = style(one_line(&item.detail)).dim();
            if first + offset == self.selected {
                rows.push(format!("{}{gap}{detail}", style(format!("> {label}")).cyan().bold()));
            } else {
                rows.push(format!("  {label}{gap}{detail}"));
            }
        }
        if is_cut {
            rows.push(style(format!("  {} of {}", self.selected + 1, self.items.len())).dim().to_string());
        }
        rows
    }
}

/// The candidates that hold the letters of `query` in order, the best first. Equal ones keep their order.
pub(super) fn matching<T: AsRef<str>>(query: &str, candidates: impl IntoIterator<Item = T>) -> Vec<T> {
    let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
    pattern.match_list(candidates, &mut matcher).into_iter().map(|(candidate, _)| candidate).collect()
}

impl AsRef<str> for Item {
    fn as_ref(&self) -> &str {
        &self.label
    }
}
