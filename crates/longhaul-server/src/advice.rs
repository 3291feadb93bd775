//! Puts the engine's messages into the console's terms.
//!
//! A journal is read in terminals too, and holds what earlier releases wrote. So it keeps the terminal's wording, and
//! the phrases in `data/advice.yaml` are replaced on the way out.

use std::sync::LazyLock;

use longhaul_core::event::{About, Status};
use longhaul_core::public::{Event, Kind};
use longhaul_core::yaml;
use schemars::JsonSchema;
use serde::Serialize;

static PHRASES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    yaml::parse("advice.yaml", include_str!("../data/advice.yaml")).expect("the built-in phrases are valid")
});

/// `message` without advice that takes a terminal, and without the numbers of the operating system's errors.
pub(crate) fn reword(message: &str) -> String {
    let mut message = replace(message, " (os error *)", "");
    for (phrase, replacement) in PHRASES.iter() {
        message = replace(&message, phrase, replacement);
    }
    message
}

/// Replaces each `phrase` in `text`. A `*` in the phrase stands for as little of one line as will do.
fn replace(text: &str, phrase: &str, replacement: &str) -> String {
    let Some((start, end)) = phrase.split_once('*') else { return text.replace(phrase, replacement) };
    let mut replaced = String::new();
    let mut rest = text;
    while let Some((before, from_gap)) = rest.split_once(start)
        && let Some((gap, after)) = from_gap.split_once(end)
        && !gap.contains('\n')
    {
        replaced.push_str(before);
        replaced.push_str(replacement);
        rest = after;
    }
    replaced + rest
}

/// Rewords what Longhaul itself says in `event`. The words of users, models and tools stay as they are.
pub(crate) fn reword_event(event: &mut Event) {
    let text = match &mut event.kind {
        // These quote the user's file names, the user's command, and the model's question.
        Kind::Notice { about: Some(About::Attached), .. } => return,
        Kind::Notice { text, .. } if text.starts_with("Checking: ") => return,
        Kind::RunFinished(ending) if ending.status == Status::Waiting => return,

        Kind::Notice { text, .. } | Kind::Error { text } => text,
        Kind::RunFinished(ending) if !ending.status.is_final() => &mut ending.result,
        Kind::Question { tool: Some(tool), text, .. } if *tool == "delete_schedule" => text,
        _ => return,
    };
    *text = reword(text);
}

/// Whose budget has stopped a turn, which decides who can raise it.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SpentBudget {
    /// The one in the run's options.
    Turn,
    /// An agent's own limit, in its system.
    Agent,
    /// What the admin allows a member.
    Account,
    /// The same, when it is in dollars and the model has no known price.
    AccountUnpriced,
}

impl SpentBudget {
    /// Only the wording of an ending tells, so `event` must not have been reworded.
    pub(crate) fn of(event: &Event) -> Option<Self> {
        let Kind::RunFinished(ending) = &event.kind else { return None };
        if ending.status != Status::BudgetExhausted {
            None
        } else if ending.result.contains("--set budget.") {
            Some(Self::Turn)
        } else if ending.result.contains("its own limit") {
            Some(Self::Agent)
        } else if ending.result.contains("price is unknown") {
            Some(Self::AccountUnpriced)
        } else {
            Some(Self::Account)
        }
    }
}
