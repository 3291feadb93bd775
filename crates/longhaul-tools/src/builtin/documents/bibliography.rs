//! `bibliography`, which maintains a BibTeX file and checks citations against it.

use std::collections::BTreeSet;

use longhaul_core::text;
use longhaul_core::text::page::{Span, page};
use longhaul_documents::bibliography::{self, Entry};
use schemars::JsonSchema;
use serde::Deserialize;

use super::latex::with_inputs;
use crate::builtin::files::plan_update;
use crate::{Context, Failure, Outcome, Plan};

/// List, add or delete the entries of a BibTeX file, or check that every citation in some texts has one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Bibliography {
    /// The .bib file.
    path: String,
    action: Action,
    /// To add: whole BibTeX entries, taken from a source and never from memory.
    #[serde(default)]
    entries: String,
    /// To delete.
    #[serde(default)]
    keys: Vec<String>,
    /// To check: .tex or .md files.
    #[serde(default)]
    texts: Vec<String>,
    /// To list: the first entry.
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    Add,
    Delete,
    Check,
}

pub(super) fn bibliography(
    Bibliography { path, action, entries, keys, texts, offset }: Bibliography,
    context: &Context<'_>,
) -> Result<Plan, Failure> {
    let workspace = context.workspace;
    let refuse = |problem: String| Failure(format!("Not done: {path}: {problem}."));
    let is_new = action == Action::Add && !workspace.has(&path)?;
    let source = if is_new { String::new() } else { workspace.read_text(&path)? };
    let known = bibliography::entries(&source).map_err(refuse)?;
    match action {
        Action::Add => plan_update(context, &path, |source| bibliography::add(source, &entries).map_err(refuse)),
        Action::Delete if keys.is_empty() => Err(refuse("give the `keys` to delete".to_owned())),
        Action::Delete => plan_update(context, &path, |source| bibliography::delete(source, &keys).map_err(refuse)),
        Action::Check => check(&known, &texts, context).map(Plan::done),
        Action::List => {
            let lines: String = known.iter().map(|entry| format!("{}: {}\n", entry.key, entry.summary)).collect();
            let shown = page(&lines, Span { offset, ..Span::default() }, context.room / 2);
            Ok(Plan::done(Outcome::text(shown)))
        }
    }
}

fn check(known: &[Entry], texts: &[String], context: &Context<'_>) -> Result<Outcome, Failure> {
    if texts.is_empty() {
        return Err(Failure("Give the `texts` to check.".to_owned()));
    }

    let mut report = Vec::new();
    let mut keys = BTreeSet::new();
    for entry in known {
        let is_new = keys.insert(entry.key.as_str());
        if !is_new {
            report.push(format!("Two entries have the key {}.", entry.key));
        }
    }

    let mut cited = BTreeSet::new();
    for path in texts {
        let source = with_inputs(context.workspace, path)?;
        let is_latex = path.to_lowercase().ends_with(".tex");
        for key in bibliography::citations(&source, is_latex) {
            if !keys.contains(key.as_str()) {
                let mut line = format!("{path} cites {key}, which has no entry.");
                if let Some(nearest) = text::nearest(&key, keys.iter().copied()) {
                    line.push_str(&format!(" The nearest is {nearest}."));
                }
                report.push(line);
            }
            cited.insert(key);
        }
    }

    let is_error = !report.is_empty();
    if !is_error {
        report.push(format!("{} cited, and each has an entry.", text::count(cited.len() as u64, "work")));
    }
    let unused: Vec<&str> = keys.into_iter().filter(|key| !cited.contains(*key)).collect();
    if !unused.is_empty() {
        report.push(format!("Never cited: {}.", unused.join(", ")));
    }
    Ok(Outcome { text: report.join("\n"), is_error, ..Outcome::default() })
}
