//! How each event changes an agent's state. The match has no wildcard, so a new kind of event must be given an arm.

use serde_json::json;

use super::{AgentState, InboxMessage, Sender};
use crate::event::{Answer, Event, Flaw, Point, Recovery, Reminder, Seq, Spend, Status};
use crate::message::{Purpose, Reply};
use crate::reply::stamped;
use crate::state::stop_signals::StopSignals;
use crate::state::{Gauge, MAX_UNUSABLE_SUMMARIES, SeenFiles};
use crate::templates::template;
use crate::text;

/// The steps that an agent is taken to need if it gives no usable estimate.
const DEFAULT_ESTIMATE: u64 = 30;
const MAX_TEAM_RESULT_TOKENS: u64 = 2_000;

impl AgentState {
    pub fn apply(&mut self, seq: Seq, event: &Event) {
        if let Some(spend) = event.spend() {
            self.apply_spend(spend);
        }
        if may_give_work(event) {
            self.woken_at = seq;
        }
        self.evidence.apply(event);
        if let Some(words) = event.user_words() {
            self.note_attachments(words);
        }

        match event {
            Event::AgentStarted { files: Some(files), .. } => self.files_at_start = Some(files.clone()),
            Event::Said { text, sent } => self.apply_user_message(seq, stamped(text, sent)),
            Event::Attached { output } => self.apply_attached(seq, output),
            Event::Told { from, text, ruling: Some(approved), .. } => self.apply_plan_review(from, text, *approved),
            Event::Told { from, is_from_parent, text, ruling: None } => {
                let sender = if *is_from_parent { Sender::Parent } else { Sender::Other };
                self.receive(seq, InboxMessage { text: format!("[Message from {from}]\n{text}"), from: sender });
            }
            Event::Heard { .. } => self.read_inbox(seq),
            Event::Concluded { status, result } => self.apply_team_result(seq, *status, result),
            Event::Replied { reply, .. } => self.apply_reply(seq, reply),
            Event::Discarded { purpose, flaw, .. } => self.apply_discarded_reply(seq, *purpose, *flaw),
            Event::Consulted { answer: Some((prompt_hash, reply)), .. } => {
                self.consulted.insert(prompt_hash.clone(), reply.clone());
            }
            Event::Asked { call, question, is_aside: false } => self.apply_question(seq, call, question),
            Event::Asked { call, question, is_aside: true } => self.apply_question_aside(seq, call, question),
            Event::Answered { call, answer, aside: None } => self.apply_answer(seq, call, answer),
            Event::Answered { answer, aside: Some(asked_at), .. } => self.apply_late_answer(seq, *asked_at, answer),
            Event::PlanApproved { text } => {
                self.plan_approved = true;
                self.window.keep_user_message(seq, template("approved_plan", &json!({"text": text})), false);
            }
            Event::ToolStarted { call, recovery, arguments, only_reads, .. } => {
                self.apply_call_start(call, recovery, arguments);
                if *only_reads {
                    self.setbacks.observe_reading_call(call);
                }
            }
            Event::ToolFinished { call, tool, output, .. } => self.apply_call_result(seq, call, tool, output),
            Event::JobEnded { output } => {
                self.window.add_note(seq, output.text.clone());
                self.observe_ended_job(seq, output);
                self.apply_effects(output);
            }
            Event::Reminded { about, text } => self.apply_reminder(seq, *about, text),
            Event::Planned { text, .. } => {
                self.planned = true;
                self.unusable_summaries = 0;
                self.window.add_note(seq, template("planned", &json!({"text": text})));
            }
            Event::Reviewed { objection: None, .. } => self.reviewed = true,
            Event::Reviewed { objection: Some(objection), .. } => {
                self.times_turned_down += 1;
                self.apply_objection(seq, &objection.text);
            }
            Event::Audited { goal, result, points } => self.apply_audit(seq, goal, *result, points),
            Event::Estimated { steps, .. } => self.apply_estimate(*steps),
            Event::Drew { p, draw } => {
                self.stop_signals.last_draw = Some((self.steps, *p));
                self.stop_signals.giving_up = draw < p;
            }
            Event::Reported { text, .. } => self.conclusion = Some((Status::GaveUp, text.clone())),
            Event::Rewound { .. } => self.apply_rewind(seq),
            Event::Checkpointed(checkpoint) => self.apply_checkpoint(seq, checkpoint),
            Event::Trimmed { room } => self.window.trim(*room),
            Event::Withdrawn { from } => self.apply_withdrawal(seq, *from),
            Event::Overflowed { model, window, ratio } => {
                self.gauges.insert(model.clone(), Gauge { window: Some(*window), ratio: *ratio });
            }
            Event::Reconfigured { .. } => self.gauges.clear(),
            Event::TurnEnded(ending) => self.apply_turn_end(ending.status),
            Event::Unreadable => self.apply_damaged_record(seq),
            Event::RunStarted { .. }
            | Event::Resumed
            | Event::CheckStarted { .. }
            | Event::AgentStarted { files: None, .. }
            | Event::Consulted { answer: None, .. }
            | Event::Assessed { .. }
            | Event::FellBack { .. }
            | Event::Notice { .. }
            | Event::Dismissed
            | Event::Posted { .. }
            | Event::Saved(_)
            | Event::TaskUpdated { .. }
            | Event::AgentFinished { .. } => {}
        }
    }

    fn apply_spend(&mut self, spend: &Spend) {
        self.usage += spend.usage;
        if let Some(ratio) = spend.ratio {
            self.gauges.entry(spend.model.clone()).or_default().ratio = ratio;
        }
    }

    fn apply_user_message(&mut self, seq: Seq, text: String) {
        let opens_turn = !self.at_work;
        if opens_turn {
            self.begin_work(seq);
            self.plan_approved = false;
            self.aside.stop_awaiting();
        }
        self.aside.pass_over();
        self.goal.give_new_chance();
        self.conclusion = None;
        self.stop_signals = StopSignals::default();
        self.window.add_user_message(seq, text, opens_turn);
    }

    fn apply_plan_review(&mut self, lead: &str, comment: &str, approved: bool) {
        let verdict =
            if approved { "approved your plan. Carry it out" } else { "turned your plan down. Propose another" };
        let answer = format!("{lead} has {verdict}. {comment}");
        self.plan_approved = approved;
        self.ruling = Some(answer.trim_end().to_owned());
    }

    fn apply_team_result(&mut self, seq: Seq, status: Status, result: &str) {
        self.conclusion = Some((status, result.to_owned()));
        self.concluded_by_topology = true;
        self.reviewed = false;
        self.reports.clear();

        // The user may go on to talk to one agent, which then needs to know the result.
        let clipped = text::clip(result, MAX_TEAM_RESULT_TOKENS, &seq.to_string());
        self.window.add_note(seq, format!("The team's result ({}):\n{clipped}", status.name()));
    }

    fn apply_reply(&mut self, seq: Seq, reply: &Reply) {
        self.steps += 1;
        self.attachments.clear();
        self.unusable_replies = 0;
        self.calls_as_text = 0;
        self.decision = None;
        self.ruling = None;

        // A reply without a call is the agent's answer.
        self.conclusion = if reply.calls.is_empty() { Some((Status::Completed, reply.text.clone())) } else { None };
        self.concluded_by_topology = false;
        self.reviewed = false;
        self.setbacks.begin_step();
        self.window.add_step(seq, reply.clone());
    }

    fn apply_discarded_reply(&mut self, seq: Seq, purpose: Purpose, flaw: Flaw) {
        // A reply that broke off is not the model's fault.
        if flaw == Flaw::Broken {
            return;
        }

        let was_last_attempt = self.unusable_summaries + 1 >= MAX_UNUSABLE_SUMMARIES;
        match purpose {
            Purpose::Act => {
                self.unusable_replies += 1;
                if flaw == Flaw::CallAsText {
                    self.calls_as_text += 1;
                }
                self.window.add_note(seq, template("discarded", &json!({"flaw": flaw})));
            }
            // Work goes on without a plan. The count starts again, so that a checkpoint gets its own attempts.
            Purpose::Plan if was_last_attempt => {
                self.planned = true;
                self.unusable_summaries = 0;
            }
            Purpose::Estimate if was_last_attempt => self.apply_estimate(DEFAULT_ESTIMATE),
            _ => self.unusable_summaries += 1,
        }
    }

    fn apply_estimate(&mut self, more_steps: u64) {
        self.stop_signals.expected_by = Some(self.steps.saturating_add(more_steps));
        self.unusable_summaries = 0;
    }

    fn apply_reminder(&mut self, seq: Seq, about: Reminder, text: &str) {
        match about {
            Reminder::Circling => self.stop_signals.was_warned_of_loop = true,
            Reminder::StaleTodos => self.todos_at = self.steps,
            Reminder::Unsupported => self.conclusion = None,
            Reminder::Undecided => {
                self.invalid_decisions += 1;
                self.conclusion = None;
            }
            Reminder::Unfinished => {
                self.told_of_unfinished = true;
                self.conclusion = None;
            }
        }
        self.window.add_note(seq, text.to_owned());
    }

    /// An agent that is stuck keeps its conclusion, so that the turn then ends.
    fn apply_audit(&mut self, seq: Seq, goal: &str, result: Seq, points: &[Point]) {
        self.goal.observe(goal, result, points);
        let unmet = self.goal.unmet();
        if !unmet.is_empty() && !self.goal.is_stuck() {
            let objection = template("goal_unmet", &json!({"unmet": unmet}));
            self.apply_objection(seq, &objection);
        }
    }

    fn apply_objection(&mut self, seq: Seq, objection: &str) {
        self.last_objection = Some(objection.to_owned());
        self.conclusion = None;

        // All objections count as the same for finding a loop: their texts hold timings, and so always differ.
        self.stop_signals.observe("objection");
        self.window.add_note(seq, template("objection", &json!({"objection": objection})));
    }

    /// The state is already as it was at the rewind's target. This drops what no longer holds of the world outside.
    fn apply_rewind(&mut self, seq: Seq) {
        // The rewind has stopped all commands, and may have changed any file.
        self.jobs.clear();
        self.seen = SeenFiles::default();
        self.aside.drop_approvals();
        if !self.concluded_by_topology {
            self.conclusion = None;
        }

        for progress in self.window.last_calls_mut() {
            // An approval was given for files that may be different now.
            if progress.answer == Some(Answer::Yes) {
                progress.answer = None;
            }
            match progress.started {
                // What a call waits for is in the state, so it has been rewound along with the call.
                None | Some(Recovery::Await { .. }) => {}
                Some(_) => progress.started = Some(Recovery::Report),
            }
        }

        if self.at_work {
            self.window.add_note(seq, template("rewound", &json!({})));
        }
    }

    fn apply_withdrawal(&mut self, seq: Seq, from: Seq) {
        let had_acted = self.window.steps().any(|step| step.seq >= from && !step.calls.is_empty());

        self.conclusion = None;
        self.attachments.clear();
        self.window.withdraw(from);
        self.working_set.withdraw(from);
        self.setbacks.withdraw(from);
        self.aside.withdraw(from);
        self.skills.retain(|_, skill| skill.step < from);
        self.folder_rules.retain(|_, rules| rules.step < from);
        if had_acted {
            self.window.add_note(seq, template("withdrawn", &json!({})));
        }
    }

    fn apply_turn_end(&mut self, status: Status) {
        self.unusable_replies = 0;
        self.unusable_summaries = 0;

        if status.is_final() {
            self.at_work = false;
            self.conclusion = None;
            self.reports.clear();
            self.claim = None;
            // The root of a topology takes no step, and so has not read them.
            self.attachments.clear();
            self.aside.drop_approvals();
        } else if status == Status::Paused {
            if self.has_concluded_as(Status::Paused) {
                self.conclusion = None;
            }
            self.stop_signals.forget_steps();
            // The user may be about to give the server a larger window.
            for gauge in self.gauges.values_mut() {
                gauge.window = None;
            }
        }
    }

    /// The record may have said that a call was started, so no open call can be taken as not started.
    fn apply_damaged_record(&mut self, seq: Seq) {
        for progress in self.window.last_calls_mut() {
            if progress.started.is_none() {
                progress.started = Some(Recovery::Report);
            }
        }
        self.window.add_note(seq, template("damaged", &json!({})));
    }
}

/// Whether `event` may give something to do to an agent that was waiting.
fn may_give_work(event: &Event) -> bool {
    matches!(event, Event::Said { .. } | Event::Answered { .. } | Event::TaskUpdated { .. } | Event::Told { .. })
}
