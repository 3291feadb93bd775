//! What an agent does next.
//!
//! [`next`] is the whole control flow of a turn. It looks at the run's state and returns one [`Action`]. The engine's
//! driver carries that out, records what happened, and asks again. Nothing here reads a clock, a disk or a socket, so a
//! resumed run decides exactly as it would have without the interruption.

mod aside;
mod audit;
mod calls;
mod claims;
mod conclusion;
mod guidance;
mod limits;
mod model_request;
mod reminders;
pub mod waiting;

pub use self::audit::AUDITOR;
pub use self::limits::{budget_used_up_message, over_budget, partial_work, stop};
use crate::event::{Addressed, Assignment, Event, Status};
use crate::ids::{AgentKey, CallKey};
use crate::message::{Prompt, Purpose, ToolCall};
use crate::prompt::{Fit, PromptPrefix};
use crate::settings::Capacity;
use crate::state::{AgentRef, AgentState, CallProgress};
use crate::topology::Topology;

/// What the driver is to do for an agent.
#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// Record this event, which needs nothing from outside.
    Record(Event),
    /// Record these events together. Each names the agent that it concerns.
    RecordAll(Vec<Addressed>),
    /// Nothing can be done until another agent or a person has acted.
    Wait,
    /// Send a prompt to a model. `insist` forbids tool calls in the reply, which loses the cache at some providers.
    Request { purpose: Purpose, prompt: Prompt, insist: bool },
    /// Start a tool call, or go on with one that has been started.
    Call(Box<OpenCall>),
    /// Read these files, which the user has attached.
    Attach(Vec<String>),
    /// Run the user's checks on the root's result. `key` names this check within the run.
    Review { key: CallKey, result: String },
    /// Start the auditor of the goal, with what the journal shows of the work as its material.
    Audit { key: AgentKey, assignment: Box<Assignment> },
    /// Decide at random whether the agent gives up, with this probability.
    Draw(f64),
    /// End the agent's task, or for the root, the turn.
    End { status: Status, result: String },
}

/// A tool call that has no result yet.
#[derive(Debug, Clone, PartialEq)]
pub struct OpenCall {
    pub key: CallKey,
    pub call: ToolCall,
    pub progress: CallProgress,
    /// Whether the model wrote any text along with the call.
    pub explained: bool,
    /// The tokens that its result may take.
    pub room: u64,
}

/// Chooses `agent`'s next action. The first rule that applies decides.
///
/// `prefix` is the fixed start of its prompt. `models` are the sizes of the models that will be shown that prompt: the
/// one that acts, and the one that writes checkpoints.
pub fn next(agent: AgentRef<'_>, prefix: &PromptPrefix, models: &[Capacity]) -> Action {
    let fit = Fit::new(agent, prefix, models);
    let window = &agent.state.window;

    if should_read_inbox(agent.state) {
        return Action::Record(Event::Heard { text: agent.state.inbox_text() });
    }

    // Every call in the latest reply needs a result before the model is asked again.
    if let Some((step, index)) = window.open_call() {
        return calls::continue_step(agent, prefix, &fit, step, index);
    }

    // The agent has said that it is done. Its result may still be sent back.
    if let Some((status, result)) = &agent.state.conclusion {
        return conclusion::check(agent, prefix, *status, result);
    }

    // The root of a topology asks no model. Once the user has spoken, it starts other agents.
    if let Some(topology) = agent.topology()
        && !window.said.is_empty()
    {
        return advance_topology(agent, topology);
    }

    // If somebody is there to answer, going on without them would only waste a request.
    if !agent.run.setup.settings.unattended
        && agent.state.aside.awaited().any(|entry| !entry.is_passed_over)
        && let Some(wait) = aside::await_answers(agent)
    {
        return wait;
    }

    // All that follows leads to a request, so this is where budgets and limits apply.
    if let Some((status, result)) = limits::reason_to_stop(agent, &fit) {
        return Action::End { status, result };
    }
    if !agent.state.attachments.is_empty() {
        return Action::Attach(agent.state.attachments.clone());
    }
    if let Some(reminder) = reminders::due(agent.state) {
        return Action::Record(reminder);
    }
    if let Some(probability) = limits::chance_of_giving_up(agent) {
        return Action::Draw(probability);
    }
    model_request::prepare(agent, prefix, &fit)
}

/// Messages wait until the open calls have their results, unless one of them is from the user.
fn should_read_inbox(state: &AgentState) -> bool {
    state.unread() > 0 && (state.window.open_call().is_none() || state.has_message_from_user())
}

fn advance_topology(root: AgentRef<'_>, topology: &Topology) -> Action {
    if let Some(result) = conclusion::rejected_too_often(root.state) {
        return Action::End { status: Status::Failed, result };
    }
    let events = topology.advance(root.run);
    if events.is_empty() { Action::Wait } else { Action::RecordAll(events) }
}
