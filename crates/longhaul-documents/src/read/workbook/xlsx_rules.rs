//! Puts the conditional formats of an XLSX sheet into words. They are not evaluated.

use super::colours::{Colours, Look};
use super::stream::Tag;
use super::styles::Styles;

/// The rules of one `conditionalFormatting` element. Its newer form gives their range only after them.
#[derive(Default)]
pub(super) struct Rules {
    range: String,
    rules: Vec<Rule>,
}

struct Rule {
    condition: String,
    /// Whether its formulas are part of the condition. Others only repeat it.
    needs_formulas: bool,
    formulas: Vec<String>,
    look: Look,
}

impl Rules {
    pub(super) fn open(&mut self, name: &str, tag: &Tag<'_>, styles: &Styles) {
        match name {
            "conditionalFormatting" => self.range = tag.text("sqref"),
            "cfRule" => self.rules.push(Rule {
                condition: condition(tag),
                needs_formulas: tag.is("type", "cellIs") || tag.is("type", "expression"),
                formulas: Vec::new(),
                look: tag.number("dxfId").map(|number| styles.conditional_look(number)).unwrap_or_default(),
            }),
            _ => {}
        }
    }

    /// `text` is what the element holds.
    pub(super) fn close(&mut self, name: &str, text: &str, colours: &mut Colours) {
        match name {
            "formula" | "f" => {
                if let Some(rule) = self.rules.last_mut()
                    && rule.needs_formulas
                {
                    rule.formulas.push(text.to_owned());
                }
            }
            "sqref" => self.range = text.to_owned(),
            "conditionalFormatting" => {
                for rule in std::mem::take(&mut self.rules) {
                    let condition = format!("{} {}", rule.condition, rule.formulas.join(" and "));
                    colours.add_rule(&self.range, condition.trim(), rule.look);
                }
            }
            _ => {}
        }
    }
}

fn condition(rule: &Tag<'_>) -> String {
    match rule.text("type").as_str() {
        "expression" => "if".to_owned(),
        "cellIs" => format!("if {}", in_words(&rule.text("operator"))),
        "timePeriod" => in_words(&rule.text("timePeriod")),
        "top10" => {
            let end = if rule.is_set("bottom") { "bottom" } else { "top" };
            let unit = if rule.is_set("percent") { "%" } else { "" };
            format!("{end} {}{unit}", rule.text("rank"))
        }
        "aboveAverage" if rule.is("aboveAverage", "0") => "below average".to_owned(),
        kind => match rule.get("text") {
            Some(text) => format!("{} \"{text}\"", in_words(kind)),
            None => in_words(kind),
        },
    }
}

/// `greaterThan` becomes `greater than`.
pub(super) fn in_words(name: &str) -> String {
    let mut words = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() {
            words.push(' ');
        }
        words.push(letter.to_ascii_lowercase());
    }
    words
}
