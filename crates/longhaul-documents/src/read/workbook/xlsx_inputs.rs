//! Puts an XLSX sheet's rules for input, such as its drop-down lists, into words.

use longhaul_core::text;

use super::sheet::Sheet;
use super::stream::Tag;
use super::strings::unescape;
use super::xlsx_rules::in_words;

const MAX_RULES: usize = 20;
const MAX_RULE_CHARACTERS: usize = 300;

#[derive(Default)]
pub(super) struct InputRules {
    count: usize,
    current: Rule,
}

#[derive(Default)]
struct Rule {
    range: String,
    /// Such as `whole between`. It is empty if any value will do.
    kind: String,
    formulas: Vec<String>,
    /// What the user is told on choosing the cell.
    prompt: String,
}

impl InputRules {
    pub(super) fn open_rule(&mut self, tag: &Tag<'_>) {
        let name = tag.text("type");
        let kind = match name.as_str() {
            "" | "none" => String::new(),
            "list" | "custom" => name,
            _ => in_words(&format!("{name} {}", tag.get("operator").as_deref().unwrap_or("between"))),
        };
        self.current = Rule { range: tag.text("sqref"), kind, formulas: Vec::new(), prompt: tag.text("prompt") };
    }

    /// `text` is what the element holds.
    pub(super) fn close(&mut self, name: &str, text: &str, sheet: &mut Sheet) {
        match name {
            "formula1" => self.current.formulas.push(text.to_owned()),
            // LibreOffice writes a second formula where there is no use for one.
            "formula2" if self.current.kind.ends_with("between") => self.current.formulas.push(text.to_owned()),
            "sqref" => self.current.range = text.to_owned(),
            "dataValidation" => self.close_rule(sheet),
            _ => {}
        }
    }

    fn close_rule(&mut self, sheet: &mut Sheet) {
        let rule = std::mem::take(&mut self.current);
        let mut parts = Vec::new();
        if !rule.kind.is_empty() {
            parts.push(format!("{} {}", rule.kind, rule.formulas.join(" and ")));
        }
        if !rule.prompt.is_empty() {
            parts.push(format!("prompt: {}", unescape(rule.prompt)));
        }
        if parts.is_empty() {
            return;
        }

        self.count += 1;
        if self.count <= MAX_RULES {
            let label = format!("input rule {}", text::brief(&rule.range, MAX_RULE_CHARACTERS));
            sheet.aside(&label, &text::brief(&parts.join("; "), MAX_RULE_CHARACTERS));
        } else if self.count == MAX_RULES + 1 {
            sheet.aside("more input rules, not shown", "");
        }
    }
}
