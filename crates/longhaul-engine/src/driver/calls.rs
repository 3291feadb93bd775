//! The one road of every tool call: check, approve, record, run, redact and bound, record.

use std::path::PathBuf;
use std::sync::Arc;

use longhaul_core::decide::OpenCall;
use longhaul_core::decide::waiting::{self, Progress};
use longhaul_core::event::{Answer, Effect, Event, Need, Question, Recovery, Status, Wait};
use longhaul_core::message::{Arguments, REFLECTION, ToolCall};
use longhaul_core::settings::{Cadence, HookPoint};
use longhaul_core::text;
use longhaul_tools::{Access, Context, Failure, Outcome, Reach, RuleMatch, Verdict, verify};
use serde_json::json;
use tokio::sync::mpsc::Receiver;

use super::dispatcher::how_to_answer;
use super::policy::{Policy, Ruling};
use super::{Driver, Flow, Halt};
use crate::tools::{self, CallContext, CallResult, Lookup, ModelRequest, PlannedCall, ToolEntry};

/// A diff past this many tokens is cut, and says so. A command is always shorter.
const PREVIEW_TOKENS: u64 = 200_000;
const UNKNOWN: &str = "The run was interrupted during this call, and the outcome is unknown: it may have been done in \
                       whole, in part or not at all. Check before you try again.";

fn refused(text: String) -> CallResult {
    Outcome::from(Failure(text)).into()
}

impl Driver {
    pub(super) async fn call(&mut self, mut open: OpenCall) -> Flow {
        self.resolve_alias(&mut open);
        self.make_path_relative(&mut open);
        let workspace = self.resources.workdir().map(|(workspace, _)| workspace);
        let tool = self.resources.tools.look_up(&mut open.call, workspace);
        let done = match (&open.progress.started, &open.progress.answer) {
            (None, _) if let Lookup::Unusable(Failure(problem)) = &tool => Some(refused(problem.clone())),
            (Some(Recovery::Verify { .. }), _) if matches!(tool, Lookup::Unusable(_)) => {
                Some(refused(UNKNOWN.to_owned()))
            }
            (Some(recovery), _) => Some(self.recover(&open, &tool, recovery).await?),
            (None, Some(Answer::Text { text })) => Some(Outcome::text(text).into()),
            (None, Some(Answer::No { reason })) => {
                Some(refused(format!("Not done: the user said no. {reason}").trim_end().to_owned()))
            }
            (None, Some(Answer::Yes) | None) => self.begin(&open, &tool).await?,
        };
        let Some(CallResult { outcome, events, viewing, .. }) = done else { return Ok(()) };
        let mut outcome = self.describe_pictures(outcome, viewing).await?;
        self.show_result_to_hooks(&open, &mut outcome).await?;
        outcome.effects.extend(
            self.resources
                .tools
                .toolset
                .group_of(&open.call.name)
                .map(|group| Effect::Loaded { group: group.to_owned() }),
        );
        let output = self.bound(outcome, open.room).await?;
        let ToolCall { id: call, name: tool, arguments, .. } = open.call;
        let arguments = self.agent().state.window.arguments_of(&call).is_none().then_some(arguments);
        let finished = (self.key.clone(), Event::ToolFinished { call, tool, output, arguments });
        Ok(self.shared.recorder.record_all(std::iter::once(finished).chain(events).collect(), None).await?)
    }

    async fn show_result_to_hooks(&mut self, open: &OpenCall, outcome: &mut Outcome) -> Flow {
        let (run_context, window) = (&self.resources.run_context, &self.agent().state.window);
        let Some(arguments) =
            window.arguments_of(&open.call.id).filter(|_| run_context.has_hooks(HookPoint::PostToolUse))
        else {
            return Ok(());
        };
        let output = run_context.config.secrets.mask(std::mem::take(&mut outcome.text));
        let input = json!({"tool": open.call.name, "arguments": arguments, "ok": !outcome.is_error, "output": output});
        match self.wait_unlocked(self.hook(HookPoint::PostToolUse, input)).await? {
            Ok(output) => outcome.text = output.as_str().unwrap_or_default().to_owned(),
            Err(reason) => {
                (outcome.text, outcome.is_error) =
                    (format!("The call ran, but its result is withheld. {reason}"), true);
                outcome.pictures.clear();
            }
        }
        Ok(())
    }

    /// `None` if the call has begun to wait for other agents.
    async fn begin(&mut self, open: &OpenCall, tool: &Lookup) -> Flow<Option<CallResult>> {
        let entry = match self.entry_for(open, tool) {
            Ok(entry) => entry,
            Err(Failure(problem)) => return Ok(Some(refused(problem))),
        };
        let mut arguments = entry.tidy(open.call.arguments.clone());
        // Before the rules and the approval, which must see what will really run.
        if self.resources.run_context.has_hooks(HookPoint::PreToolUse) {
            let input = json!({"tool": open.call.name, "arguments": arguments});
            match self.wait_or_cancel(self.hook(HookPoint::PreToolUse, input)).await? {
                Ok(rewritten) => arguments = rewritten.as_object().cloned().unwrap_or_default(),
                Err(reason) => return Ok(Some(refused(format!("Not done. {reason}")))),
            }
        }
        let (PlannedCall { access, recovery, mut work, requests }, only_reads) =
            match self.plan(open, entry, &arguments, &[]) {
                Ok(planned) => planned,
                Err(Failure(problem)) => return Ok(Some(refused(problem))),
            };
        let changes_files = match access {
            Access::Edit(_) => true,
            Access::Outside { reach, .. } => reach != Reach::Reads,
            Access::Command { need, .. } => !only_reads || need.is_some(),
            Access::Read | Access::ReadClosed(_) | Access::Ask(_) | Access::Bookkeeping | Access::Commitment(_) => {
                false
            }
        };
        let is_command = matches!(access, Access::Command { .. });
        let is_inert = match &access {
            Access::Read => !matches!(recovery, Recovery::Await { .. }),
            Access::Command { command, .. } => self.policy().standing(command) == RuleMatch::ReadOnly,
            Access::ReadClosed(_) | Access::Ask(_) | Access::Edit(_) | Access::Outside { .. } => !changes_files,
            Access::Bookkeeping | Access::Commitment(_) => false,
        };
        let (ruling, remark) = self.policy().rule(&access);
        if let Some(remark) = remark {
            self.shared.tell_once_about(Some(longhaul_core::event::About::NoSandbox), remark).await?;
        }
        let ruling = self.rule_on_cover(ruling, &recovery, changes_files).await?;
        let runs_unasked = matches!(ruling, Ruling::Allow);
        match ruling {
            Ruling::Allow => {}
            Ruling::Refuse(reason) => return Ok(Some(refused(format!("Not done: {reason}.")))),
            Ruling::Ask => self.require_approval(open, access, &arguments, &recovery).await?,
        }
        let scope = self.snapshot_scope(&recovery);
        let taken = if changes_files { self.snapshot_before(scope.clone()).await? } else { None };
        let frozen = if is_command && runs_unasked { self.frozen(taken.as_ref()) } else { Vec::new() };
        if !frozen.is_empty() {
            work = match self.plan(open, entry, &arguments, &frozen) {
                Ok((planned, _)) => planned.work,
                Err(Failure(problem)) => return Ok(Some(refused(problem))),
            };
        }
        let snapshot = taken.map(|taken| taken.id);
        let (call, tool) = (open.call.id.clone(), open.call.name.clone());
        let started =
            Event::ToolStarted { call, tool, arguments, recovery: recovery.clone(), snapshot, only_reads: is_inert };
        if let Recovery::Await { .. } = recovery {
            return self.begin_waiting(started, work.await).await;
        }
        let jobs = (recovery != Recovery::Repeat).then(|| self.shared.jobs.ids());
        self.record(started).await?;
        jobs.into_iter().for_each(|jobs| self.shared.sweep_jobs(&jobs));
        let mut done = self.perform(&recovery, work, requests).await?;
        self.explain_frozen(&frozen, &mut done.outcome);
        if let Some(before) = snapshot
            && let Some(after) = self.snapshot_after(scope, &mut done.outcome).await?
            && is_command
            && self.resources.style.small_prompt
        {
            self.report_changes(before, after, &mut done.outcome).await?;
        }
        Ok(Some(done))
    }

    /// Such a call does nothing but add events, so recording them with its start makes it happen exactly once.
    async fn begin_waiting(
        &mut self,
        started: Event,
        prepared: Result<CallResult, Failure>,
    ) -> Flow<Option<CallResult>> {
        let CallResult { events, content, .. } = match prepared {
            Ok(done) => done,
            Err(Failure(problem)) => return Ok(Some(refused(problem))),
        };
        if let (Some(content), [(_, Event::Saved(artifact))]) = (content, &events[..]) {
            self.shared.recorder.journal.put_bytes(&artifact.blob, content).await?;
        }
        self.shared.arrange(std::iter::once((self.key.clone(), started)).chain(events).collect()).await?;
        Ok(None)
    }

    fn policy(&self) -> Policy<'_> {
        Policy::new(&self.resources, self.agent())
    }

    /// The entry that was found for a call, if the call is well formed.
    fn entry_for<'a>(&self, open: &OpenCall, tool: &'a Lookup) -> Result<&'a ToolEntry, Failure> {
        let OpenCall { call, explained, progress, .. } = open;
        let agent = self.agent();
        if let Some(problem) = &call.malformed {
            return Err(Failure(format!(
                "Not run: the arguments are not valid JSON ({problem}). Send the call again."
            )));
        }
        let is_reflected = *explained || call.arguments.contains_key(REFLECTION) || progress.started.is_some();
        if agent.cadence() == Cadence::React && !is_reflected {
            return Err(Failure(format!("Not run: every call needs a `{REFLECTION}`.")));
        }
        match tool {
            Lookup::Found(entry) => return Ok(entry),
            Lookup::Unusable(failure) => return Err(failure.clone()),
            Lookup::Unknown => {}
        }
        let names: Vec<&str> = self.resources.tools.toolset.loaded.iter().map(String::as_str).collect();
        let names = names.join(", ");
        let depth = if agent.may_delegate() { "" } else { " You are at the deepest level, so do the work yourself." };
        Err(Failure(format!("There is no tool named {}. Your tools are: {names}.{depth}", call.name)))
    }

    /// Has the tool say what it would do. The flag is set for a command that is held to reading.
    fn plan(
        &self,
        open: &OpenCall,
        entry: &ToolEntry,
        arguments: &Arguments,
        uncovered: &[PathBuf],
    ) -> Result<(PlannedCall, bool), Failure> {
        let (policy, command) = (self.policy(), arguments.get("command").and_then(|command| command.as_str()));
        let only_reads = command.is_some_and(|command| {
            policy.standing(command) == RuleMatch::ReadOnly && policy.missing_sandbox().is_none()
        });
        let context = self.context(&open.key, open.progress.started.is_some(), open.room);
        let opened = context.as_ref().ok().and_then(|context| context.closed_path_in(&open.call.name, arguments));
        let call = CallContext {
            services: &self.shared.services,
            run_context: &self.resources.run_context,
            run: self.shared.run(),
            agent: self.agent(),
            tool: &open.call.name,
            tools: &self.resources.tools,
            control: &self.shared.control,
            models: &self.resources.models,
            reading_room: self.reading_room(),
            builtin: context.map(|context| Context { only_reads, opened: opened.as_deref(), uncovered, ..context }),
            key: &open.key,
            room: open.room,
        };
        let own =
            arguments.iter().filter(|(name, _)| *name != REFLECTION).map(|(name, value)| (name.clone(), value.clone()));
        let mut planned = entry.plan(own.collect(), &call)?;
        if let Some(path) = opened {
            if !matches!(planned.access, Access::Read) {
                return Err(Failure(format!("{} is outside the workspace.", path.display())));
            }
            planned.access = Access::ReadClosed(path);
        }
        Ok((planned, only_reads))
    }

    pub(super) fn context<'a>(&'a self, key: &'a str, recovering: bool, room: u64) -> Result<Context<'a>, Failure> {
        let ((workspace, sandbox), agent) = (self.resources.workdir()?, self.agent().state);
        let (jobs, cancel, seen, live_jobs) = (&self.shared.jobs, &self.stop, &agent.seen, &agent.jobs);
        let (web, browser, skill_dirs) =
            (&self.resources.run_context.config.settings.web, &self.resources.browser, &self.resources.skill_dirs[..]);
        Ok(Context {
            workspace,
            jobs,
            sandbox,
            web,
            allowed_hosts: &self.resources.run_context.allowed_hosts,
            browser,
            skill_dirs,
            opened: None,
            uncovered: &[],
            only_reads: false,
            small_prompt: self.resources.style.small_prompt,
            seen,
            live_jobs,
            key,
            recovering,
            room,
            cancel,
        })
    }

    /// Passes if the user has said yes to exactly this. Otherwise it asks, and the agent waits without a driver.
    async fn require_approval(
        &mut self,
        open: &OpenCall,
        access: Access,
        arguments: &Arguments,
        recovery: &Recovery,
    ) -> Flow {
        // A file change's recovery holds the hashes of its files, so a yes lapses when one of them changes.
        let binding =
            blake3::hash(json!([open.call.name, arguments, recovery]).to_string().as_bytes()).to_hex().to_string();
        let approval = |preview: String, need: Option<Need>, subject: Option<String>| {
            let mut shown = text::head(&preview, PREVIEW_TOKENS).to_owned();
            if shown.len() < preview.len() {
                shown.push_str(&format!("\n[… and {} bytes more, which are not shown]", preview.len() - shown.len()));
            }
            Question::Approval {
                tool: open.call.name.clone(),
                preview: self.resources.run_context.config.mask(shown),
                binding,
                need,
                subject,
            }
        };
        let question = match access {
            Access::Ask(text) => Question::Ask { text },
            Access::Edit(diff) => approval(diff(), None, None),
            Access::Command { command, need, reads: None } => approval(command, need, None),
            Access::Command { command, reads: Some(path), .. } => {
                let path = path.to_string_lossy();
                approval(format!("# May read {path}\n{command}"), Some(Need::Read), Some(path.into_owned()))
            }
            Access::ReadClosed(path) => {
                let path = path.to_string_lossy().into_owned();
                approval(path.clone(), Some(Need::Read), Some(path))
            }
            Access::Commitment(what) => approval(what, None, None),
            Access::Outside { subject, preview, .. } => approval(preview, Some(Need::Outside), Some(subject)),
            Access::Read | Access::Bookkeeping => return Ok(()),
        };
        let earlier = open.progress.asked.as_ref();
        if open.progress.answer == Some(Answer::Yes) {
            // A long diff may come out differently each time. Where the binding has no hashes, the preview shows a change.
            let is_same = |asked: &Question| match (asked, &question, recovery) {
                (
                    Question::Approval { binding: old, .. },
                    Question::Approval { binding: new, .. },
                    Recovery::Verify { .. },
                ) => old == new,
                _ => *asked == question,
            };
            if earlier.is_some_and(|asked| is_same(&asked.question)) {
                return Ok(());
            }
            self.notice("The files changed after the question was asked, so that approval has lapsed.".to_owned())
                .await?;
        }
        if !earlier.is_some_and(|asked| asked.question == question && asked.is_in_view(self.shared.state())) {
            self.record(Event::Asked { call: open.call.id.clone(), question: question.clone() }).await?;
            self.announce(&question).await?;
        }
        Err(Halt::Wait)
    }

    /// Tells the `Notification` hooks at once, since other agents may keep the turn going for hours.
    pub(super) async fn announce(&mut self, question: &Question) -> Flow {
        let (run_context, name) = (Arc::clone(&self.resources.run_context), self.agent().name);
        let input = json!({"run": self.shared.run(), "agent": name, "status": Status::Waiting, "text": how_to_answer(question), "question": question});
        if let Err(problem) = self.wait_unlocked(run_context.notify(input)).await? {
            self.notice(problem).await?;
        }
        Ok(())
    }

    /// Finds out what became of a call that was started earlier. Nothing with an effect is run again blindly.
    async fn recover(&mut self, open: &OpenCall, tool: &Lookup, recovery: &Recovery) -> Flow<CallResult> {
        let unknown = || Ok(refused(UNKNOWN.to_owned()));
        match recovery {
            Recovery::Repeat | Recovery::Collect => {}
            Recovery::Report => return unknown(),
            Recovery::Await { wait } => return self.end_waiting(open, wait).await.map(CallResult::from),
            Recovery::Verify { changes } => {
                match self.resources.workdir().map_or(Verdict::Unknown, |(workspace, _)| verify(workspace, changes)) {
                    Verdict::Done(outcome) => return Ok(outcome.into()),
                    Verdict::Unknown => return unknown(),
                    Verdict::NotDone => {}
                }
            }
        }
        let arguments = open.progress.arguments.as_ref().unwrap_or(&open.call.arguments);
        match self.entry_for(open, tool).and_then(|entry| self.plan(open, entry, arguments, &[])) {
            Ok((plan, only_reads)) if plan.recovery == *recovery => {
                let changes_files = matches!(plan.access, Access::Command { .. }) && !only_reads;
                let mut done = self.perform(recovery, plan.work, plan.requests).await?;
                if changes_files {
                    let scope = self.snapshot_scope(recovery);
                    self.snapshot_after(scope, &mut done.outcome).await?;
                }
                Ok(done)
            }
            Err(Failure(problem)) if *recovery != Recovery::Collect => Ok(refused(problem)),
            _ => unknown(),
        }
    }

    async fn end_waiting(&mut self, open: &OpenCall, wait: &Wait) -> Flow<Outcome> {
        match waiting::progress(self.agent(), &open.key, wait) {
            Progress::Done(output) => Ok(Outcome {
                text: output.text,
                is_error: output.is_error,
                effects: output.effects,
                ..Outcome::default()
            }),
            Progress::Tally(items) => {
                Ok(tools::tally(&self.shared.services.store, self.shared.run(), items, open.room).await?)
            }
            Progress::Pending | Progress::Start(_) => Err(Halt::Wait),
        }
    }

    pub(super) async fn perform(
        &mut self,
        recovery: &Recovery,
        work: impl Future<Output = Result<CallResult, Failure>>,
        requests: Option<Receiver<ModelRequest>>,
    ) -> Flow<CallResult> {
        let result = match recovery {
            // It is short, and no other agent may change the file between its plan and its end.
            Recovery::Verify { .. } | Recovery::Await { .. } => work.await,
            Recovery::Repeat | Recovery::Report => self.serve(work, requests).await?,
            // A command answers a cancellation itself, with what it had printed.
            Recovery::Collect => {
                let out_of_time = self.out_of_time();
                let race = async {
                    tokio::select! {
                        biased;
                        result = work => Ok(result),
                        halt = out_of_time => Err(halt),
                    }
                };
                let raced = self.wait_unlocked(race).await?;
                if raced.is_err() {
                    self.notice("The command runs on until its own deadline; `resume` collects it.".to_owned()).await?;
                }
                raced?
            }
        };
        Ok(result.unwrap_or_else(|Failure(problem)| refused(problem)))
    }
}
