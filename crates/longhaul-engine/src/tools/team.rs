//! Teams: members that keep their context from task to task, and the messages between them.

use longhaul_core::event::{Addressed, Event, MAX_UNREAD, Tie, Wait};
use longhaul_core::state::AgentRef;
use longhaul_core::templates::template;
use longhaul_core::text::is_name;
use longhaul_tools::Failure;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::agents::{Tier, assign, callee, child, improvise};
use super::{CallContext, PlannedCall, ToolEntry, given, worded};

const MESSAGE_TOKENS: u64 = 4_000;
/// Always names a member's own lead.
const LEAD: &str = "lead";

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![
        ToolEntry::new("add_member", add),
        ToolEntry::new("send_message", send),
        ToolEntry::new("propose_plan", propose),
        ToolEntry::new("review_plan", review),
    ]
}

/// Add a team member and give it a first task. It works in the background, reports to you, and keeps its context for
/// your next message until you stop it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AddMember {
    /// ASCII letters, digits, _ and -.
    name: String,
    task: String,
    /// Added to its system prompt.
    #[serde(default)]
    role: String,
    /// It can only read until you approve its plan.
    #[serde(default)]
    plan_first: bool,
    /// Only these of your tools.
    tools: Option<Vec<String>>,
    /// Make it from this agent of yours instead.
    agent: Option<String>,
    model: Option<Tier>,
}

fn add(
    AddMember { name, task, role, plan_first, tools, agent: named, model }: AddMember,
    &CallContext { agent, key, .. }: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    if !is_name(&name) {
        return Err(Failure("A member's name is ASCII letters, digits, _ and -, starting with a letter.".to_owned()));
    } else if name == LEAD || name == agent.name || child(agent, &name).is_ok() {
        return Err(Failure(format!("The name {name} is taken. send_message gives a member more work.")));
    }
    let mut assignment = assign(agent, Tie::Member, task)?;
    let prompt = template("helper", &json!({"member": true, "name": name, "lead": agent.name, "role": role}));
    assignment.definition = Some(match given(named) {
        Some(_) if model.is_some() || tools.as_ref().is_some_and(|tools| !tools.is_empty()) => {
            return Err(Failure("Not done: an `agent` has its own tools and model, so leave those out.".to_owned()));
        }
        Some(named) => {
            let mut definition = agent.run.setup.system.agents[&callee(agent, named)?].clone();
            definition.prompt = format!("{}\n\n{prompt}", definition.prompt.trim_end());
            definition
        }
        None => improvise(agent, prompt, tools, model)?,
    });
    assignment.plan_first = plan_first;
    assignment.added_tools =
        ["send_message"].into_iter().chain(plan_first.then_some("propose_plan")).map(str::to_owned).collect();
    Ok(PlannedCall::record(
        vec![assignment.start(key, &name)],
        format!("{name} has joined, and is at work. You are told when it reports."),
    ))
}

/// Write to a team member, or to "lead". An idle member wakes; a busy one reads it before its next step.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SendMessage {
    to: String,
    text: String,
}

fn send(
    SendMessage { to, text }: SendMessage,
    &CallContext { agent, .. }: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    let (tree, to) = (&agent.run.tree, to.trim());
    let lead =
        agent.assignment().filter(|_| agent.is_member()).and_then(|assignment| agent.run.agent(&assignment.parent));
    let peers = || {
        lead.into_iter()
            .flat_map(|lead| tree.children(lead.key))
            .filter(|(key, peer)| *key != agent.key && peer.assignment.tie == Tie::Member)
    };
    let recipient = match (child(agent, to), lead) {
        (Ok((key, _)), _) => key,
        (_, Some(lead)) if to == LEAD || to == lead.name => lead.key,
        (Err(failure), None) => return Err(failure),
        (Err(_), Some(_)) => peers().find(|(_, peer)| peer.name == to).map(|(key, _)| key).ok_or_else(|| {
            let names = Vec::from_iter([LEAD].into_iter().chain(peers().map(|(_, peer)| peer.name.as_str())));
            Failure(format!("Nobody in your team is called {to}. You can write to: {}.", names.join(", ")))
        })?,
    };
    Ok(PlannedCall::record(tell(agent, recipient, worded("message", text, MESSAGE_TOKENS)?)?, "Sent."))
}

/// Puts `text` in the inbox of agent `key`, and wakes it.
fn tell(agent: AgentRef<'_>, key: &str, text: String) -> Result<Vec<Addressed>, Failure> {
    let recipient = agent.run.agent(key).ok_or_else(|| Failure("That agent is gone.".to_owned()))?;
    // A member that waits for an answer to its plan can have only one on the way.
    if recipient.state.unread() >= MAX_UNREAD && !agent.owes_plan() {
        return Err(Failure(format!(
            "Not sent: {} has {MAX_UNREAD} messages that it has yet to read.",
            recipient.name
        )));
    }
    let is_from_parent = recipient.assignment().is_some_and(|assignment| assignment.parent == agent.key);
    let told = Event::Told { from: agent.name.to_owned(), is_from_parent, text, ruling: None };
    let woken = (!recipient.state.is_at_work()).then(|| Event::AgentStarted {
        name: recipient.name.to_owned(),
        assignment: None,
        files: None,
    });
    Ok(std::iter::once(told).chain(woken).map(|event| (key.to_owned(), event)).collect())
}

/// Send your plan to your lead, and wait for the answer.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ProposePlan {
    plan: String,
}

fn propose(
    ProposePlan { plan }: ProposePlan,
    &CallContext { agent, .. }: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    if agent.state.has_ruling() {
        return Err(Failure("Not sent: read the answer to your last plan first.".to_owned()));
    }
    let text = format!("This is my plan. I wait for your review_plan.\n{}", worded("plan", plan, MESSAGE_TOKENS)?);
    Ok(PlannedCall::arrange(
        tell(agent, agent.assignment().map_or("", |assignment| &assignment.parent), text)?,
        Wait::Ruling,
    ))
}

/// Answer the plan that a member has proposed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReviewPlan {
    member: String,
    approve: bool,
    #[serde(default)]
    feedback: String,
}

fn review(
    ReviewPlan { member, approve, feedback }: ReviewPlan,
    &CallContext { agent, .. }: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    let (key, delegate) = child(agent, member.trim())?;
    if !delegate.state.awaits_ruling() {
        return Err(Failure(format!("{member} has no plan that waits for you. wait_agents returns when it has.")));
    }
    let text = if approve && feedback.is_empty() { feedback } else { worded("feedback", feedback, MESSAGE_TOKENS)? };
    let told = Event::Told { from: agent.name.to_owned(), is_from_parent: true, text, ruling: Some(approve) };
    Ok(PlannedCall::record(vec![(key.to_owned(), told)], "Sent."))
}
