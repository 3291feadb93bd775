//! `bibliography`.

use std::collections::BTreeSet;

use longhaul_core::page::{Span, page};
use longhaul_core::text;
use longhaul_documents::bibliography::{self, Entry};
use schemars::JsonSchema;
use serde::Deserialize;

use super::pdf::with_inputs;
use crate::builtin::files::update;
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
    let (workspace, refuse) = (context.workspace, |problem: String| Failure(format!("Not done: {path}: {problem}.")));
    let is_new = action == Action::Add && !workspace.has(&path)?;
    let source = if is_new { String::new() } else { workspace.read_text(&path)? };
    let known = bibliography::entries(&source).map_err(refuse)?;
    match action {
        Action::Add => update(context, &path, |source| bibliography::add(source, &entries).map_err(refuse)),
        Action::Delete if keys.is_empty() => Err(refuse("give the `keys` to delete".to_owned())),
        Action::Delete => update(context, &path, |source| bibliography::delete(source, &keys).map_err(refuse)),
        Action::Check => check(&known, &texts, context).map(Plan::done),
        Action::List => {
            let lines = String::from_iter(known.iter().map(|entry| format!("{}: {}\n", entry.key, entry.summary)));
            Ok(Plan::done(Outcome::text(page(&lines, Span { offset, ..Span::default() }, context.room / 2))))
        }
    }
}

fn check(known: &[Entry], texts: &[String], context: &Context<'_>) -> Result<Outcome, Failure> {
    if texts.is_empty() {
        return Err(Failure("Give the `texts` to check.".to_owned()));
    }
    let (mut cited, mut keys, mut faults) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    faults.extend(
        known
            .iter()
            .filter(|entry| !keys.insert(entry.key.as_str()))
            .map(|entry| format!("Two entries have the key {}.", entry.key)),
    );
    for path in texts {
        for key in
            bibliography::citations(&with_inputs(context.workspace, path)?, path.to_lowercase().ends_with(".tex"))
        {
            if !keys.contains(key.as_str()) {
                let hint =
                    text::nearest(&key, keys.iter().copied()).map(|nearest| format!(" The nearest is {nearest}."));
                faults.push(format!("{path} cites {key}, which has no entry.{}", hint.unwrap_or_default()));
            }
            cited.insert(key);
        }
    }
    let is_error = !faults.is_empty();
    faults.extend(
        (!is_error).then(|| format!("{}, and each has an entry.", text::count(cited.len() as u64, "work") + " cited")),
    );
    let unused = Vec::from_iter(keys.into_iter().filter(|key| !cited.contains(*key)));
    faults.extend((!unused.is_empty()).then(|| format!("Never cited: {}.", unused.join(", "))));
    Ok(Outcome { text: faults.join("\n"), is_error, ..Outcome::default() })
}
