//! What an agent does next. This is the whole control flow of a turn; the driver only carries it out.

mod claims;
mod guidance;
pub mod waiting;

use std::time::Duration;

use serde_json::json;

use crate::decide::claims::Doubt;
use crate::decide::waiting::Progress;
use crate::event::{Addressed, Assignment, Event, MAX_AGENTS, Output, Recovery, Reminder, Status, Tie};
use crate::ids::{CHECK, JUDGE};
use crate::message::{Prompt, Purpose, ToolCall};
use crate::prompt::{self, Fit, PromptPrefix};
use crate::settings::{Budget, Cadence, Capacity, CostLimit, Count, Settings};
use crate::state::{AgentRef, CallProgress, Circling, Entry, MAX_BAD_ACCOUNTS, RunState, Step};
use crate::templates::template;
use crate::text;
use crate::usage::Usage;

const STALE_TODOS_AFTER_STEPS: u64 = 10;
const MAX_BAD_STEPS: u32 = 4;
const MAX_INDECISIONS: u32 = 3;
/// How often an answer that the journal does not bear out is sent back, before the turn has failed.
const MAX_SEND_BACKS: u32 = 2;
/// A small model writes slowly, and loses the thread of a long text.
const SMALL_ACCOUNT_WORDS: u64 = 200;
const USUAL_REVIEWS: u64 = 3;

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// Journal this. It needs nothing from outside.
    Record(Event),
    /// Journal these together. They concern other agents too.
    Arrange(Vec<Addressed>),
    /// Nothing can be done until another agent or a person has acted.
    Wait,
    /// Ask a model. `insist` forbids tool calls, at some providers at the cost of the cache.
    Request {
        purpose: Purpose,
        prompt: Prompt,
        insist: bool,
    },
    /// Take a tool call further.
    Call(Box<OpenCall>),
    /// Check the agent's result. `key` names the check within the run.
    Review {
        key: String,
        result: String,
    },
    /// Draw lots on giving up, with this probability.
    Draw(f64),
    End {
        status: Status,
        result: String,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct OpenCall {
    /// Names the call within its run, the same in every process.
    pub key: String,
    pub call: ToolCall,
    pub progress: CallProgress,
    /// Whether text came with the call.
    pub explained: bool,
    /// The tokens that its result may take.
    pub room: u64,
}

/// `models` are those that act and write checkpoints.
pub fn next(agent: AgentRef<'_>, prefix: &PromptPrefix, models: &[Capacity]) -> Action {
    let (state, own) = (agent.run, agent.state);
    let (fit, open_call) = (Fit::new(agent, prefix, models), own.window.open_call());
    if own.unread() > 0 && (open_call.is_none() || own.has_word_from_user()) {
        return Action::Record(Event::Heard { text: own.inbox_text() });
    }
    if let Some((step, index)) = open_call {
        return match guidance::refuse(agent, prefix) {
            Some(refusal) => Action::Record(refusal),
            None => continue_step(agent, &fit, step, index),
        };
    }
    if let Some((status, result)) = own.conclusion.clone() {
        let doubt = match status {
            Status::Completed => claims::doubt(agent, prefix, &result),
            Status::Failed => claims::doubt_of_failure(agent, prefix, &result),
            _ => None,
        };
        return match doubt {
            Some(doubt) => send_back(agent, &doubt, &result),
            None if status == Status::Completed => complete(agent, result),
            None => Action::End { status, result },
        };
    }
    if let Some(topology) = agent.topology().filter(|_| !own.window.said.is_empty()) {
        if let Some(objection) = own.last_objection().filter(|_| own.objections.0 >= USUAL_REVIEWS) {
            let result = format!("The team's result was turned down {USUAL_REVIEWS} times. {objection}");
            return Action::End { status: Status::Failed, result };
        }
        return Some(topology.advance(state)).filter(|events| !events.is_empty()).map_or(Action::Wait, Action::Arrange);
    }
    if let Some((status, result)) = over_budget(state, 0) {
        return Action::End { status, result };
    }
    if let Some(limit) = over_limits(agent) {
        let advice = "Raise it in the system's file, and resume with --system.";
        let (status, result) = stop(
            agent,
            Status::BudgetExhausted,
            &format!("{} has used up its own limit of {limit}.", agent.name),
            advice,
        );
        return Action::End { status, result };
    }
    if let Some((problem, advice)) = obstacle(agent).or_else(|| fit.cramped()) {
        let (status, result) = stop(agent, Status::Paused, &problem, advice);
        return Action::End { status, result };
    }
    let (open, quiet) = (own.open_todos(), own.steps - own.todos_at);
    if !open.is_empty() && quiet >= STALE_TODOS_AFTER_STEPS {
        let text = template("stale_todos", &json!({"open": open, "steps": quiet}));
        return Action::Record(Event::Reminded { about: Reminder::StaleTodos, text });
    }
    if own.restraint.circling() == Circling::Perhaps && !own.restraint.nudged {
        return Action::Record(Event::Reminded { about: Reminder::Circling, text: template("circling", &json!({})) });
    }
    let (give_up, restraint) = (&state.setup.settings.give_up, &own.restraint);
    let is_overdue = give_up.is_on() && restraint.expected_by.is_some_and(|step| own.steps > step);
    if is_overdue && restraint.last_draw.is_none_or(|(step, _)| step < own.steps) {
        return Action::Draw(give_up.next(restraint.last_draw.map(|(_, p)| p)));
    }
    request(agent, prefix, &fit)
}

/// The root stops, for the user to follow `advice`. Any other agent has failed, and its parent decides what follows.
pub fn stop(agent: AgentRef<'_>, status: Status, problem: &str, advice: &str) -> (Status, String) {
    if agent.is_root() {
        (status, format!("{problem} {advice}"))
    } else {
        (Status::Failed, partial_work(agent, problem))
    }
}

/// `reason`, and whatever shows how far the agent had come.
pub fn partial_work(agent: AgentRef<'_>, reason: &str) -> String {
    let said = agent.state.window.steps().rev().map(|step| step.reply.text.trim()).find(|text| !text.is_empty());
    template(
        "partial",
        &json!({"reason": reason, "checkpoint": agent.state.last_checkpoint(), "said": said, "todos": agent.state.todos}),
    )
}

fn send_back(agent: AgentRef<'_>, doubt: &Doubt, answer: &str) -> Action {
    if agent.state.evidence.times_sent_back < MAX_SEND_BACKS {
        return Action::Record(Event::Reminded {
            about: Reminder::Unsupported,
            text: template("unsupported", &json!(doubt)),
        });
    }
    let result = format!("The work is not done: {}. The agent's last answer was:\n{answer}", doubt.describe());
    Action::End { status: Status::Failed, result }
}

/// What stands between an agent's claim of success and its end.
fn complete(agent: AgentRef<'_>, result: String) -> Action {
    let (own, setup) = (agent.state, &agent.run.setup);
    if let Some(tool) = agent.owed_decision().filter(|_| own.decision.is_none()) {
        return Action::Record(Event::Reminded {
            about: Reminder::Undecided,
            text: template("undecided", &json!({"tool": tool})),
        });
    }
    let working = Vec::from_iter(agent.working_in_background().map(|(key, child)| format!("{} {key}", child.name)));
    let (open, claim) = (own.open_todos(), own.claim.filter(|_| !agent.is_member()));
    let is_done = open.is_empty() && own.jobs.is_empty() && working.is_empty() && claim.is_none();
    if !is_done && !own.told_of_unfinished && own.decision.is_none() && agent.topology().is_none() {
        let text = template("unfinished", &json!({"open": open, "jobs": own.jobs, "agents": working, "claim": claim}));
        return Action::Record(Event::Reminded { about: Reminder::Unfinished, text });
    }
    // The entry that the result came with tells one review from the next.
    let last = if agent.topology().is_some() {
        own.window.entries.last().map(Entry::seq)
    } else {
        own.window.steps().next_back().map(|step| step.seq)
    };
    let last = last.unwrap_or(0);
    if let Some(action) =
        agent.definition.judge.as_ref().and_then(|judge| be_judged(agent, judge, &format!("{last}{JUDGE}"), &result))
    {
        return action;
    }
    let Settings { until, hooks, .. } = &setup.settings;
    let wants_json = agent.is_root() && setup.output_schema.is_some();
    let result = if wants_json { unfenced(&result).to_owned() } else { result };
    if agent.is_root() && !own.reviewed && (wants_json || until.is_some() || !hooks.stop.is_empty()) {
        return Action::Review { key: format!("{last}{CHECK}"), result };
    }
    Action::End { status: Status::Completed, result }
}

/// `None` once `judge` has passed the result.
fn be_judged(agent: AgentRef<'_>, judge: &str, key: &str, result: &str) -> Option<Action> {
    let (tree, own) = (&agent.run.tree, agent.state);
    let Some(verdict) = tree.report(agent.key, key) else {
        if tree.delegates.contains_key(key) {
            return Some(Action::Wait);
        }
        let task = agent.assignment().map_or("What the user asked.", |assignment| &assignment.task);
        let assignment = Assignment {
            material: template(
                "handback",
                &json!({"result": format!("== {} ==\n{result}", agent.name), "files": own.changed}),
            ),
            title: format!("judging the result of {}", agent.name),
            added_tools: vec!["submit_verdict".to_owned()],
            ..agent.assign(Tie::Judge, template("judging", &json!({"name": agent.name, "task": task})))
        };
        return Some(Action::Arrange(vec![assignment.start(key, judge)]));
    };
    if verdict.passed() {
        return None;
    }
    let verdicts = own.reports.iter().filter(|(key, report)| key.ends_with(JUDGE) && !report.passed()).count() as u64;
    let objection = format!("{judge} did not pass the result: {}", verdict.result);
    if verdict.succeeded() && verdicts < agent.definition.limits.reviews.map_or(USUAL_REVIEWS, Count::get) {
        return Some(Action::Record(Event::Reviewed { objection: Some(Output::error(objection)) }));
    }
    Some(Action::End { status: Status::Failed, result: format!("{objection}\n\nThe result as it stands:\n{result}") })
}

/// Models put JSON in a code fence, however they are asked.
fn unfenced(result: &str) -> &str {
    let inside = result.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
    inside.map_or(result, |(_, json)| json).trim()
}

fn continue_step(agent: AgentRef<'_>, fit: &Fit, step: &Step, mut index: usize) -> Action {
    if let Some(Recovery::Await { wait }) = &step.calls[index].started {
        match waiting::progress(agent, &step.key(index), wait) {
            Progress::Start(events) => return Action::Arrange(events),
            Progress::Done(_) | Progress::Tally(_) => {}
            // Agents that are called one after another in one reply work at the same time.
            Progress::Pending => {
                let calls_agent = |at: &usize| {
                    let name = &step.reply.calls[*at].name;
                    name == "spawn_agent" || agent.run.setup.system.agents.contains_key(name)
                };
                let mut together = (index..step.calls.len()).take_while(calls_agent);
                let unstarted =
                    together.find(|at| step.calls[*at].started.is_none() && step.calls[*at].result.is_none());
                let Some(unstarted) = unstarted.filter(|_| agent.run.tree.delegates.len() < MAX_AGENTS) else {
                    return Action::Wait;
                };
                index = unstarted;
            }
        }
    }
    let (call, progress) = (step.reply.calls[index].clone(), step.calls[index].clone());
    let mut later = agent.state.window.entries.iter().rev().take_while(|entry| entry.seq() > step.seq);
    let overtaken = later.any(|entry| matches!(entry, Entry::Said { .. }));
    if overtaken && matches!(progress.started, None | Some(Recovery::Repeat)) && progress.answer.is_none() {
        let output = Output::error("Not run: the user sent a message first. Read it, then decide again.");
        let arguments = progress.started.is_none().then_some(call.arguments);
        return Action::Record(Event::ToolFinished { call: call.id, tool: call.name, output, arguments });
    }
    let (key, room) = (step.key(index), fit.result_room(step.calls.len()));
    Action::Call(Box::new(OpenCall { key, call, progress, explained: !step.reply.text.trim().is_empty(), room }))
}

/// Why the agent cannot go on, and what the user can do about it.
fn obstacle(agent: AgentRef<'_>) -> Option<(String, &'static str)> {
    let own = agent.state;
    Some(if agent.is_undefined() {
        (format!("The system no longer has an agent named {}.", agent.name), "Choose another with --agent.")
    } else if own.window.said.is_empty() {
        ("No message from the user is left in the prompt.".to_owned(), "Send one to go on.")
    } else if own.restraint.circling() == Circling::Certainly {
        let problem = "The agent is stuck in a loop: it keeps doing the same, with the same result.";
        (problem.to_owned(), "Tell it what to try with `longhaul send`.")
    } else if own.bad_steps >= MAX_BAD_STEPS {
        let problem = format!("The model's last {MAX_BAD_STEPS} replies were empty or could not be used.");
        (problem, "If they ran into the output limit, raise model.max_output; or choose another model. Then resume.")
    } else if own.indecisions >= MAX_INDECISIONS && !agent.is_root() {
        (format!("It gave no valid decision in {MAX_INDECISIONS} attempts."), "")
    } else {
        return None;
    })
}

fn over_limits(agent: AgentRef<'_>) -> Option<String> {
    let (limits, usage) = (&agent.definition.limits, agent.state.usage);
    let cost = limits.cost.map(CostLimit::Dollars);
    let budget = Budget { requests: limits.requests, tokens: limits.tokens, cost, time: None };
    spent(usage, 0, &budget).map(|(_, limit)| limit)
}

fn request(agent: AgentRef<'_>, prefix: &PromptPrefix, fit: &Fit) -> Action {
    let (state, own) = (agent.run, agent.state);
    let mut prompt = fit.prompt();
    let size = prompt.tokens();
    let drop_steps = || Action::Record(Event::Checkpointed(fit.checkpoint(None, Vec::new())));
    if fit.is_over(size) {
        return fit.trimming(size).map_or_else(drop_steps, |room| Action::Record(Event::Trimmed { room }));
    }
    let steps = own.window.steps_since_checkpoint;
    let purpose = if own.restraint.giving_up {
        if own.bad_accounts >= MAX_BAD_ACCOUNTS {
            let changed = Vec::from_iter(own.changed.iter().map(String::as_str)).join(", ");
            let result = format!(
                "Gave up after {} steps, and wrote no report. Files changed: {changed}\n{}",
                own.steps,
                own.last_checkpoint()
            );
            return Action::End { status: Status::GaveUp, result };
        }
        Purpose::Report
    } else if steps >= agent.checkpoint_every() || (steps > 0 && fit.is_full(size)) {
        if own.bad_accounts >= MAX_BAD_ACCOUNTS {
            return drop_steps();
        }
        Purpose::Checkpoint
    } else if agent.cadence() == Cadence::Plan && !own.planned {
        Purpose::Plan
    } else if state.setup.settings.give_up.is_on() && own.restraint.expected_by.is_none() {
        Purpose::Estimate
    } else {
        prompt.barred = guidance::barred(agent, prefix);
        return Action::Request { purpose: Purpose::Act, prompt, insist: false };
    };
    // The same prompt with one instruction more, so that the cache serves this request too.
    let words = if prefix.is_small { fit.account_words().min(SMALL_ACCOUNT_WORDS) } else { fit.account_words() };
    let values = json!({"words": words >> own.bad_accounts, "retry": own.bad_accounts > 0});
    let instruction =
        if prefix.is_small && purpose == Purpose::Checkpoint { "small_checkpoint" } else { purpose.name() };
    prompt.messages.push(prompt::note(&template(instruction, &values)));
    Action::Request { purpose, prompt, insist: own.bad_accounts > 0 }
}

/// How the whole turn stops and why, if it may make no further request. `in_flight` requests are not in `state` yet.
pub fn over_budget(state: &RunState, in_flight: u64) -> Option<(Status, String)> {
    let turn = &state.turn;
    let usage = Usage { requests: turn.usage.requests + in_flight, ..turn.usage };
    match spent(usage, turn.elapsed_ms, &state.setup.settings.budget) {
        Some(("cost", _)) if usage.cost.is_none() => {
            let reason = "The cost budget cannot hold: this turn has used a model whose price is unknown. Resume with \
                          --set budget.cost= and another kind of budget.";
            Some((Status::BudgetExhausted, reason.to_owned()))
        }
        Some((key, limit)) => Some((Status::BudgetExhausted, used_up(key, &limit))),
        None if state.is_at_default_limit() => Some((Status::Paused, turn.spending.explain_pause())),
        None => None,
    }
}

/// The key and the size of a limit that has been reached.
fn spent(usage: Usage, elapsed_ms: u64, budget: &Budget) -> Option<(&'static str, String)> {
    if let Some(limit) = budget.requests.map(Count::get).filter(|limit| usage.requests >= *limit) {
        Some(("requests", text::count(limit, "request")))
    } else if let Some(limit) = budget.tokens.map(Count::get).filter(|limit| usage.tokens() >= *limit) {
        Some(("tokens", text::count(limit, "token")))
    } else if let Some(limit) = budget.time.filter(|limit| Duration::from_millis(elapsed_ms) >= limit.0) {
        Some(("time", limit.to_string()))
    } else {
        let limit = budget.most_dollars()?.get();
        usage.cost.is_none_or(|cost| cost >= limit).then(|| ("cost", format!("${limit}")))
    }
}

pub fn used_up(key: &str, limit: &str) -> String {
    format!("The budget of {limit} is used up. Raise it to go on: longhaul resume --set budget.{key}=…")
}
