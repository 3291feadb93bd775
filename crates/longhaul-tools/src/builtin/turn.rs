//! The tools with which an agent manages its own turn: `todo`, `ask_user` and `finish`.

use longhaul_core::event::{Effect, Status, Todo};
use longhaul_core::text;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Access, BuiltinTool, Context, Failure, Outcome, Plan};

const MAX_TODOS: usize = 50;
const TODO_CHARACTERS: usize = 200;

pub(crate) fn tools() -> Vec<BuiltinTool> {
    vec![BuiltinTool::new("todo", todo), BuiltinTool::new("ask_user", ask_user), BuiltinTool::new("finish", finish)]
}

/// Replace your to-do list, which outlasts checkpoints.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Todos {
    items: Vec<Item>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Item {
    text: String,
    #[serde(default)]
    done: bool,
}

fn todo(Todos { items }: Todos, _: &Context<'_>) -> Result<Plan, Failure> {
    if items.len() > MAX_TODOS {
        return Err(Failure(format!("At most {MAX_TODOS} to-dos. Group them, or keep the long list in a file.")));
    }
    let items: Vec<Todo> =
        items.iter().map(|item| Todo::new(text::brief(&item.text, TODO_CHARACTERS), item.done)).collect();
    let done = items.iter().filter(|item| item.done).count();
    let summary = format!("{done} of {} done.", items.len());
    Ok(Plan::done(Outcome::text(summary).with([Effect::Todos { items }])))
}

/// Ask the user a question. The run waits, perhaps for hours.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AskUser {
    question: String,
}

fn ask_user(AskUser { question }: AskUser, _: &Context<'_>) -> Result<Plan, Failure> {
    if question.trim().is_empty() {
        return Err(Failure("The question is empty.".to_owned()));
    }
    Ok(Plan { access: Access::Ask(question), ..Plan::done(Outcome::default()) })
}

/// End your turn: `completed`; `failed` if the task cannot be done; `paused` if someone else must act first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Finish {
    status: Ending,
    /// Your answer, or the reason.
    result: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Ending {
    Completed,
    Failed,
    Paused,
}

fn finish(Finish { status, result }: Finish, _: &Context<'_>) -> Result<Plan, Failure> {
    let (status, text) = match status {
        Ending::Completed => (Status::Completed, "Noted. If another call in this reply failed, your turn goes on."),
        Ending::Failed => (Status::Failed, "Noted."),
        Ending::Paused => (Status::Paused, "The run was paused, and the user has now resumed it."),
    };
    Ok(Plan::done(Outcome::text(text).with([Effect::Concluded { status, result }])))
}
