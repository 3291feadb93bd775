//! Translates InfiAgent's tool calls into Longhaul's. Hooks, rules, approvals and the journal all see the translation.

mod browser;
mod commands;
mod documents;
mod files;
mod runs;
mod web;

use longhaul_core::message::Arguments;
use longhaul_tools::{Failure, Workspace};
use serde_json::{Value, json};
use std::path::Path;

/// A call's arguments, read as loosely as models write them: a number, a boolean or a list may come as text.
pub(crate) struct LooseArguments<'a>(pub(crate) &'a Arguments);

impl LooseArguments<'_> {
    fn get(&self, name: &str) -> Value {
        self.0.get(name).cloned().unwrap_or_default()
    }

    /// `None` for blank text too.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str().filter(|text| !text.trim().is_empty())
    }

    pub(crate) fn number(&self, name: &str) -> Option<u64> {
        self.get(name).as_u64().or_else(|| self.text(name)?.parse().ok())
    }

    fn float(&self, name: &str) -> Option<f64> {
        self.get(name).as_f64().or_else(|| self.text(name)?.parse().ok())
    }

    /// Whether an option that is on by default has been turned off.
    fn is_false(&self, name: &str) -> bool {
        self.get(name) == false || self.text(name).is_some_and(|text| text.eq_ignore_ascii_case("false"))
    }

    /// Whether an option that is off by default has been turned on.
    fn is_true(&self, name: &str) -> bool {
        self.get(name) == true || self.text(name).is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    /// A list, which may also come as JSON text or as its only item.
    fn list(&self, name: &str) -> Vec<String> {
        match self.text(name) {
            Some(text) => serde_json::from_str(text).unwrap_or_else(|_| vec![text.to_owned()]),
            None => serde_json::from_value(self.get(name)).unwrap_or_default(),
        }
    }
}

/// `path`, relative to the workspace. A leading slash stands for the workspace, unless the path lies in it already.
fn relative(workspace: &Workspace, path: &str) -> String {
    let inside = Path::new(path).strip_prefix(workspace.root()).ok().and_then(|path| path.to_str());
    inside.unwrap_or(path).trim_start_matches('/').to_owned()
}

/// The name of Longhaul's tool, and its arguments. Those that are null are left out.
type Translation = Result<(&'static str, Value), Failure>;
type Translator = fn(&Call<'_>) -> Translation;

/// The call that is being translated.
struct Call<'a> {
    given: LooseArguments<'a>,
    workspace: &'a Workspace,
}

impl Call<'_> {
    fn path(&self, name: &str) -> Option<String> {
        self.given.text(name).map(|path| relative(self.workspace, path))
    }

    fn paths(&self, name: &str) -> Vec<String> {
        self.given.list(name).iter().map(|path| relative(self.workspace, path)).collect()
    }

    fn get(&self, name: &str) -> Value {
        self.given.get(name)
    }
}

fn translator(tool: &str) -> Option<Translator> {
    let tables = [
        browser::TRANSLATORS,
        commands::TRANSLATORS,
        documents::TRANSLATORS,
        files::TRANSLATORS,
        runs::TRANSLATORS,
        web::TRANSLATORS,
    ];
    tables.into_iter().flatten().find(|(name, _)| *name == tool).map(|(_, translator)| *translator)
}

/// The arguments that mean nothing here; `docs/infiagent.md` says why. They are left out of what the model is shown,
/// so that it does not rely on them.
pub(super) fn ignored_arguments(tool: &str) -> &'static [&'static str] {
    match tool {
        "human_in_loop" => &["hil_id"],
        "start_background_task" => &["direct_tools"],
        "write_experience" => &["max_tokens", "expected_revision", "expected_updated_at"],
        _ if tool.starts_with("browser_") => &["browser_id", "headless", "wait_until", "human_like", "smooth"],
        _ => &[],
    }
}

pub(crate) fn is_translated(tool: &str) -> bool {
    translator(tool).is_some()
}

/// Longhaul's tool and arguments for a call of one of a library's tools, or else of one of its agents.
pub(crate) fn translate(
    tool: &str,
    arguments: &Arguments,
    workspace: &Workspace,
) -> Result<(String, Arguments), Failure> {
    let call = Call { given: LooseArguments(arguments), workspace };
    let (tool, translated) = match translator(tool) {
        Some(translator) => translator(&call)?,
        None => (tool, json!({"task": call.get("task_input")})),
    };
    let mut arguments = translated.as_object().cloned().unwrap_or_default();
    arguments.retain(|_, value| !value.is_null());
    Ok((tool.to_owned(), arguments))
}
