//! What stops an agent before it is done: budgets, its own limits, and being stuck.

use std::time::Duration;

use serde_json::json;

use crate::event::Status;
use crate::prompt::Fit;
use crate::settings::{Budget, CostLimit};
use crate::state::{AgentRef, Circling, RunState};
use crate::templates::template;
use crate::text;
use crate::usage::Usage;

/// How many replies in a row may be empty or unusable.
const MAX_BAD_STEPS: u32 = 4;
/// How often an agent that owes a decision may fail to give a valid one.
const MAX_INDECISIONS: u32 = 3;

/// A limit that has been reached.
struct ReachedLimit {
    /// Its key under `budget` in the settings.
    key: &'static str,
    /// Its size, as people are told it.
    size: String,
}

/// The status and the result with which `agent` ends, if it may make no further request.
pub(super) fn reason_to_stop(agent: AgentRef<'_>, fit: &Fit) -> Option<(Status, String)> {
    if let Some(ending) = over_budget(agent.run, 0) {
        return Some(ending);
    }
    if let Some(limit) = reached_own_limit(agent) {
        let problem = format!("{} has used up its own limit of {}.", agent.name, limit.size);
        let advice = "Raise it in the system's file, and resume with --system.";
        return Some(stop(agent, Status::BudgetExhausted, &problem, advice));
    }
    let (problem, advice) = obstacle(agent).or_else(|| fit.lack_of_room())?;
    Some(stop(agent, Status::Paused, &problem, advice))
}

/// The probability for this step's draw, if the agent is past its own estimate and has not drawn yet.
pub(super) fn chance_of_giving_up(agent: AgentRef<'_>) -> Option<f64> {
    let give_up = &agent.run.setup.settings.give_up;
    let stop_signals = &agent.state.stop_signals;
    let steps = agent.state.steps;

    let is_overdue = stop_signals.expected_by.is_some_and(|expected| steps > expected);
    if !give_up.is_on() || !is_overdue {
        return None;
    }
    match stop_signals.last_draw {
        None => Some(give_up.next(None)),
        Some((drawn_at, probability)) if drawn_at < steps => Some(give_up.next(Some(probability))),
        Some(_) => None,
    }
}

/// How an agent ends that cannot go on. The root stops with `status`, for the user to follow `advice`. Any other agent
/// has failed, and its parent decides what follows.
pub fn stop(agent: AgentRef<'_>, status: Status, problem: &str, advice: &str) -> (Status, String) {
    if agent.is_root() {
        (status, format!("{problem} {advice}"))
    } else {
        (Status::Failed, partial_work(agent, problem))
    }
}

/// `reason`, and whatever shows how far the agent had come.
pub fn partial_work(agent: AgentRef<'_>, reason: &str) -> String {
    let state = agent.state;
    let last_text = state.window.steps().rev().map(|step| step.reply.text.trim()).find(|text| !text.is_empty());
    let values =
        json!({"reason": reason, "checkpoint": state.last_checkpoint(), "said": last_text, "todos": state.todos});
    template("partial", &values)
}

/// How the whole turn stops and why, if it may make no further request. `in_flight` requests are not in `run` yet.
pub fn over_budget(run: &RunState, in_flight: u64) -> Option<(Status, String)> {
    let turn = &run.turn;
    let usage = Usage { requests: turn.usage.requests + in_flight, ..turn.usage };

    if let Some(limit) = reached_limit(usage, turn.elapsed_ms, &run.setup.settings.budget) {
        if limit.key == "cost" && usage.cost.is_none() {
            let reason = "The cost budget cannot hold: this turn has used a model whose price is unknown. Resume with \
                          --set budget.cost= and another kind of budget.";
            return Some((Status::BudgetExhausted, reason.to_owned()));
        }
        return Some((Status::BudgetExhausted, budget_used_up_message(limit.key, &limit.size)));
    }
    if run.is_at_default_limit() {
        return Some((Status::Paused, turn.spending.explain_pause()));
    }
    None
}

/// Tells the user that the budget under `key` is spent, and how to raise it.
pub fn budget_used_up_message(key: &str, limit: &str) -> String {
    format!("The budget of {limit} is used up. Raise it to go on: longhaul resume --set budget.{key}=…")
}

fn reached_own_limit(agent: AgentRef<'_>) -> Option<ReachedLimit> {
    let limits = &agent.definition.limits;
    let cost = limits.cost.map(CostLimit::Dollars);
    let budget = Budget { requests: limits.requests, tokens: limits.tokens, cost, time: None };
    reached_limit(agent.state.usage, 0, &budget)
}

fn reached_limit(usage: Usage, elapsed_ms: u64, budget: &Budget) -> Option<ReachedLimit> {
    if let Some(limit) = budget.requests
        && usage.requests >= limit.get()
    {
        return Some(ReachedLimit { key: "requests", size: text::count(limit.get(), "request") });
    }
    if let Some(limit) = budget.tokens
        && usage.tokens() >= limit.get()
    {
        return Some(ReachedLimit { key: "tokens", size: text::count(limit.get(), "token") });
    }
    if let Some(limit) = budget.time
        && Duration::from_millis(elapsed_ms) >= limit.0
    {
        return Some(ReachedLimit { key: "time", size: limit.to_string() });
    }
    // A cost that is unknown may be over any limit.
    if let Some(limit) = budget.most_dollars()
        && usage.cost.is_none_or(|cost| cost >= limit.get())
    {
        return Some(ReachedLimit { key: "cost", size: format!("${}", limit.get()) });
    }
    None
}

/// Why the agent cannot go on, and what the user can do about it.
fn obstacle(agent: AgentRef<'_>) -> Option<(String, &'static str)> {
    let state = agent.state;
    if agent.is_undefined() {
        let problem = format!("The system no longer has an agent named {}.", agent.name);
        return Some((problem, "Choose another with --agent."));
    }
    if state.window.said.is_empty() {
        let problem = "No message from the user is left in the prompt.";
        return Some((problem.to_owned(), "Send one to go on."));
    }
    if state.stop_signals.circling() == Circling::Certainly {
        let problem = "The agent is stuck in a loop: it keeps doing the same, with the same result.";
        return Some((problem.to_owned(), "Tell it what to try with `longhaul send`."));
    }
    if state.unusable_replies >= MAX_BAD_STEPS {
        let problem = format!("The model's last {MAX_BAD_STEPS} replies were empty or could not be used.");
        let advice = "If they ran into the output limit, raise model.max_output; or choose another model. Then resume.";
        return Some((problem, advice));
    }
    if state.invalid_decisions >= MAX_INDECISIONS && !agent.is_root() {
        return Some((format!("It gave no valid decision in {MAX_INDECISIONS} attempts."), ""));
    }
    None
}
