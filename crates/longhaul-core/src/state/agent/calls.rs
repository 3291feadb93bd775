//! How the events of a tool call change an agent's state: the question, the answer, the start and the result.

use serde_json::json;

use super::{AgentState, FolderRules, InboxMessage, LoadedSkill, Sender};
use crate::event::{Answer, Effect, Output, Question, Recovery, Seq, Status};
use crate::message::Arguments;
use crate::state::in_view::FilesInResult;
use crate::state::window::{Asked, ShownResult};
use crate::state::working_set::StepId;
use crate::templates::template;
use crate::text;

/// How much of a command or a diff is kept to remind the agent of it.
const MAX_PREVIEW_CHARACTERS: usize = 120;

impl AgentState {
    pub(super) fn apply_question(&mut self, seq: Seq, call: &str, question: &Question) {
        let Some(progress) = self.window.progress_mut(call) else { return };
        progress.asked = Some(Asked::new(seq, question, progress.asked.as_ref()));
        progress.answer = None;
    }

    /// An answer in words is kept as a message from the user, so that it outlasts the step that asked for it.
    pub(super) fn apply_answer(&mut self, seq: Seq, call: &str, answer: &Answer) {
        let Some(progress) = self.window.progress_mut(call) else { return };
        progress.answer = Some(answer.clone());

        let Some(asked) = &progress.asked else { return };
        self.setbacks.observe_answer(&asked.question, answer);
        let values = match (&asked.question, answer) {
            (Question::Ask { text: question }, Answer::Text { text }) => json!({"question": question, "text": text}),
            (Question::Approval { tool, preview, .. }, Answer::No { reason }) if !reason.is_empty() => {
                let question = format!("Allow {tool}? {}", text::brief(preview, MAX_PREVIEW_CHARACTERS));
                json!({"question": question, "text": format!("No: {reason}")})
            }
            _ => return,
        };
        self.window.keep_user_message(seq, template("answered", &values), false);
    }

    pub(super) fn apply_question_aside(&mut self, seq: Seq, call_id: &str, question: &Question) {
        let allows_call = matches!(question, Question::Approval { .. }) && question.host().is_none();
        let call = if allows_call { self.window.call(call_id) } else { None };
        self.aside.ask(seq, call_id, question, call);
    }

    /// The agent may be in the middle of a request, so the answer reaches it through its inbox.
    pub(super) fn apply_late_answer(&mut self, seq: Seq, asked_at: Seq, answer: &Answer) {
        let Some(question) = self.aside.answer(asked_at, answer) else { return };
        self.setbacks.observe_answer(&question, answer);
        self.goal.give_new_chance();

        let shown = text::brief(question.text(), MAX_PREVIEW_CHARACTERS);
        let values = json!({"number": asked_at, "question": shown, "host": question.host(), "answer": answer});
        self.receive(seq, InboxMessage { text: template("late_answer", &values), from: Sender::Parent });
    }

    pub(super) fn apply_call_start(&mut self, call: &str, recovery: &Recovery, arguments: &Arguments) {
        let Some(progress) = self.window.progress_mut(call) else { return };
        progress.started = Some(recovery.clone());
        progress.arguments = Some(arguments.clone());
    }

    pub(super) fn apply_call_result(&mut self, seq: Seq, call: &str, tool: &str, output: &Output) {
        self.forget_reports_for(call);
        self.consulted.clear();
        if output.is_error && tool.starts_with("submit_") {
            self.invalid_decisions += 1;
        }
        let command = self.window.arguments_of(call).and_then(|arguments| arguments.get("command")?.as_str());
        if let Some(command) = command {
            self.setbacks.observe_command(seq, Some(call), command, output);
        }
        let has_run = self.window.arguments_of(call).is_some();
        if has_run && let Some(call) = self.window.call(call) {
            self.aside.remove_meant_by(call);
        }
        self.observe_ended_job(seq, output);
        self.store_result(seq, call, output);

        self.stop_signals.rereads.observe(output);
        if self.window.open_call().is_none()
            && let Some(step) = self.window.last_step()
        {
            self.stop_signals.observe_step(step);
        }

        self.apply_effects(output);
        if self.has_concluded_as(Status::Completed) && self.window.last_step_needs_reading() {
            self.conclusion = None;
        }
    }

    /// This must come before the effects of `output`, which forget the job's command.
    pub(super) fn observe_ended_job(&mut self, seq: Seq, output: &Output) {
        for effect in &output.effects {
            if let Effect::JobEnded { job } = effect
                && let Some(command) = self.jobs.get(job)
            {
                self.setbacks.observe_command(seq, None, command, output);
            }
        }
    }

    /// Drops the reports of the agents that `call` started, since its result now tells of them.
    fn forget_reports_for(&mut self, call: &str) {
        let Some(key) = self.window.key_of(call) else { return };
        self.reports.retain(|child, _| child.split('/').next() != Some(key.as_str()));
    }

    fn store_result(&mut self, seq: Seq, call: &str, output: &Output) {
        let Some(progress) = self.window.progress_mut(call) else { return };
        // What a call waited for is not needed any more, and may hold thousands of items.
        if matches!(progress.started, Some(Recovery::Await { .. })) {
            progress.started = None;
        }
        progress.arguments = None;
        progress.files = FilesInResult::of(output);
        progress.result = Some(ShownResult {
            seq,
            text: output.text.clone(),
            is_error: output.is_error,
            images: output.images.clone(),
        });
    }

    pub(super) fn apply_effects(&mut self, output: &Output) {
        self.apply_effects_at(self.last_step_seq(), output);
    }

    /// `shown_at` is the window's entry that holds `output`.
    pub(super) fn apply_effects_at(&mut self, shown_at: Seq, output: &Output) {
        let step = StepId { number: self.steps, seq: shown_at };
        for effect in &output.effects {
            self.working_set.observe(effect, step);
            self.apply_effect(shown_at, effect);
        }
    }

    fn apply_effect(&mut self, shown_at: Seq, effect: &Effect) {
        match effect {
            Effect::Read { .. } => self.seen.observe(effect),
            Effect::Changed { path, .. } => {
                self.seen.observe(effect);
                self.note_change(path);
            }
            Effect::CommandChanged { paths } => {
                for path in paths {
                    self.note_change(path);
                }
            }
            Effect::Todos { items } => {
                self.todos = items.clone();
                self.todos_at = self.steps;
            }
            Effect::JobStarted { job, command } => {
                self.jobs.insert(job.clone(), text::brief(command, MAX_PREVIEW_CHARACTERS));
            }
            Effect::JobEnded { job } => {
                self.jobs.remove(job);
            }
            Effect::Loaded { group } => {
                self.loaded.entry(group.clone()).or_insert(shown_at);
            }
            Effect::SkillLoaded { name, folder, text } => {
                let skill = LoadedSkill { folder: folder.clone(), text: text.clone(), step: shown_at };
                self.skills.insert(name.clone(), skill);
            }
            Effect::RulesFound { file, text } => {
                self.folder_rules.insert(file.clone(), FolderRules { text: text.clone(), step: shown_at });
            }
            Effect::SkillUnloaded { name } => {
                self.skills.shift_remove(name);
            }
            Effect::TookNews { count } => self.remove_news(*count),
            Effect::Claimed { claim } => self.claim = *claim,
            Effect::Decided { decision } => self.decision = Some(decision.clone()),
            Effect::Concluded { status, result } => self.conclusion = Some((*status, result.clone())),
            Effect::Edited { .. }
            | Effect::Parsed { .. }
            | Effect::CommandEnded { .. }
            | Effect::Connected(_)
            | Effect::Snapshotted { .. } => {}
        }
    }

    fn last_step_seq(&self) -> Seq {
        self.window.last_step().map_or(0, |step| step.seq)
    }
}
