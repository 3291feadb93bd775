//! Allow and deny rules, applied to every command that a line would run.

mod line;

use std::collections::BTreeSet;

use self::line::{Line, Word};
use crate::exec::sandbox::SAFETY;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RuleMatch {
    /// It matches this deny rule.
    Denied(String),
    /// It cannot be told what it would run.
    Unclear,
    /// Every part is one of the built-in commands that only read.
    ReadOnly,
    /// Every part matches an allow rule.
    Allowed,
    Unlisted,
}

/// An allow rule is the first words of a command. A deny rule is a program with words that it must not be given.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    /// Whether the built-in rules apply too.
    pub built_in: bool,
}

impl Rules {
    pub fn judge(&self, command: &str) -> RuleMatch {
        let line = Line::parse(command);
        let built_in = |rules: &'static [String]| if self.built_in { rules } else { &[] };
        let mut is_unclear = line.is_unclear;
        for rule in self.deny.iter().chain(built_in(&SAFETY.deny)) {
            for words in line.commands.iter().chain(&line.wrapped).filter(|words| has_arguments_of(rule, words)) {
                match &words[0] {
                    Word::Known(name) if Some(program(name)) == rule.split_whitespace().next().map(program) => {
                        return RuleMatch::Denied(rule.clone());
                    }
                    Word::Known(_) => {}
                    Word::Computed | Word::Template(_) => is_unclear = true,
                }
            }
        }
        let all_match = |rules: &[&String]| {
            line.is_plain && line.commands.iter().all(|words| rules.iter().any(|rule| starts_with(words, rule)))
        };
        let read_only = Vec::from_iter(built_in(&SAFETY.read_only));
        // Beside a command that may write, the reading ones are not held to reading.
        let writes =
            |word: &Word| word.known().is_none_or(|word| word.starts_with("--out") || word.starts_with("--ext"));
        let may_write = line.commands.iter().filter(|words| words[0].known() == Some("git")).flatten().any(writes);
        if is_unclear {
            RuleMatch::Unclear
        } else if all_match(&read_only)
            && !self.allow.iter().any(|rule| line.commands.iter().any(|words| starts_with(words, rule)))
        {
            RuleMatch::ReadOnly
        } else if all_match(&Vec::from_iter(&self.allow))
            || (!may_write && all_match(&[Vec::from_iter(&self.allow), read_only].concat()))
        {
            RuleMatch::Allowed
        } else {
            RuleMatch::Unlisted
        }
    }

    /// Whether an allow rule of `prefix` would apply to some part of `command`.
    pub fn is_prefix_in(prefix: &str, command: &str) -> bool {
        Line::parse(command).commands.iter().any(|words| starts_with(words, prefix))
    }
}

fn starts_with(words: &[Word], rule: &str) -> bool {
    let rule: Vec<Word> = rule.split_whitespace().map(|word| Word::Known(word.to_owned())).collect();
    !rule.is_empty() && words.starts_with(&rule)
}

/// A program's name, however it is reached.
fn program(name: &str) -> String {
    name.rsplit(['/', '\\']).next().unwrap_or(name).to_lowercase().trim_end_matches(".exe").to_owned()
}

/// Whether `words` has the rule's options, in any order and grouping, and its other words, in order.
fn has_arguments_of(rule: &str, words: &[Word]) -> bool {
    let mut rule = rule.split_whitespace();
    let name = program(rule.next().unwrap_or_default());
    let given = words[1..].iter().filter_map(Word::known);
    let mut operands = given.clone();
    options(&name, rule.clone()).is_subset(&options(&name, given.take_while(|word| *word != "--")))
        && rule.filter(|word| !word.starts_with('-')).all(|wanted| operands.any(|word| word == wanted))
}

fn options<'a>(program: &str, words: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    let spelt_out = words.flat_map(|word| match (word.strip_prefix("--"), word.strip_prefix('-')) {
        (Some(long), _) => vec![long.split('=').next().unwrap_or(long).to_owned()],
        (None, short) => short.unwrap_or_default().chars().map(String::from).collect(),
    });
    // GNU programs take any start of a long option.
    let usual = |option: String| match option.as_str() {
        "" => option,
        _ if program == "rm" && (option == "R" || "recursive".starts_with(&option)) => "r".to_owned(),
        _ if option == "force" || (program == "rm" && "force".starts_with(&option)) => "f".to_owned(),
        _ => option,
    };
    spelt_out.map(usual).collect()
}
