//! What the runtime tells an agent between steps, when its work seems to have stalled.

use serde_json::json;

use crate::event::{Event, Reminder};
use crate::state::{AgentState, Circling};
use crate::templates::template;

const STALE_TODOS_AFTER_STEPS: u64 = 10;

/// The reminder that the agent should get before its next step, if any.
pub(super) fn due(state: &AgentState) -> Option<Event> {
    let open_todos = state.open_todos();
    let steps_unchanged = state.steps - state.todos_at;
    if !open_todos.is_empty() && steps_unchanged >= STALE_TODOS_AFTER_STEPS {
        let text = template("stale_todos", &json!({"open": open_todos, "steps": steps_unchanged}));
        return Some(Event::Reminded { about: Reminder::StaleTodos, text });
    }

    if state.stop_signals.circling() == Circling::Perhaps && !state.stop_signals.was_warned_of_loop {
        let text = template("circling", &json!({}));
        return Some(Event::Reminded { about: Reminder::Circling, text });
    }
    None
}
