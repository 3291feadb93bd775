//! When a run was changing files, and by what means, as its journal tells.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::{SignedDuration, Timestamp};
use longhaul_core::event::{Effect, Event, FileChange, Output, Record, Recovery, Seq, Status};
use longhaul_store::{Scope, SnapshotId, Store, StoreError};

use super::Author;

/// A file tool or a rewind that was never seen to finish has changed nothing later than this after its start.
const LONGEST_EDIT: SignedDuration = SignedDuration::from_secs(60);

pub(crate) type Scopes = BTreeMap<SnapshotId, Scope>;
/// When commands ended, by their jobs' ids, where the journal does not say.
pub(crate) type Ends = BTreeMap<String, Timestamp>;

#[derive(Clone)]
pub(crate) enum Activity {
    /// `is_done` if a snapshot has seen just what it made.
    FileTool {
        changes: Vec<FileChange>,
        is_done: bool,
    },
    Rewind,
    /// Or any other call that does not name its paths.
    Command,
}

/// The time for which one call, job or rewind could change files.
#[derive(Clone)]
pub(crate) struct Stretch {
    pub(crate) seq: Seq,
    pub(crate) started: Timestamp,
    /// The snapshot from just before it.
    pub(crate) from: SnapshotId,
    /// The paths that it could change.
    pub(crate) scope: Scope,
    pub(crate) activity: Activity,
    /// Whose a change is that falls in this stretch.
    pub(crate) author: Author,
    /// The first snapshot that has seen all that it did, if the journal names one.
    pub(crate) to: Option<SnapshotId>,
    /// When it ended, if `to` may have been taken long after that.
    pub(crate) ended: Option<Timestamp>,
    /// If it began before the event that was asked for: the last snapshot before that event, and the event's time.
    pub(crate) cut: Option<(SnapshotId, Timestamp)>,
    closed_by: Option<Seq>,
}

impl Stretch {
    /// Its changes are those that the snapshots after this one have found.
    pub(crate) fn base(&self) -> SnapshotId {
        self.cut.map_or(self.from, |(snapshot, _)| snapshot.max(self.from))
    }
}

pub(crate) struct Timeline {
    /// In the order in which they began.
    pub(crate) stretches: Vec<Stretch>,
    /// The first call that may have changed files, and has no snapshot.
    pub(crate) unsaved: Option<Seq>,
    /// Every snapshot that the whole journal names.
    pub(crate) snapshots: BTreeSet<SnapshotId>,
}

impl Timeline {
    /// What run `id` did from event `from` on.
    pub(crate) async fn read(
        store: &Store,
        id: &str,
        from: Seq,
        scopes: &Scopes,
        ends: &Ends,
    ) -> Result<Self, StoreError> {
        let mut reader = Reader::new(scopes);
        let mut cut = None;
        let mut unsaved = None;
        let mut after = 0;
        while let page @ [.., last] = store.read(id, after).await?.as_slice() {
            after = last.seq;
            for record in page {
                if record.seq == from {
                    cut = Some((reader.snapshots.last().copied().unwrap_or_default(), record.time));
                }
                if record.seq >= from && unsaved.is_none() && lacks_snapshot(&record.event) {
                    unsaved = Some(record.seq);
                }
                reader.apply(record);
            }
        }
        for running in std::mem::take(&mut reader.running) {
            reader.end_unseen(&running, ends);
        }
        let mut stretches = reader.stretches;
        stretches.retain_mut(|stretch| {
            if stretch.seq >= from {
                return true;
            }
            stretch.cut = cut;
            let runs_on = stretch.closed_by.is_none_or(|seq| seq > from);
            cut.is_some() && runs_on && matches!(stretch.activity, Activity::Command)
        });
        Ok(Self { stretches, unsaved, snapshots: reader.snapshots })
    }

    /// What has to be looked at to see all that the stretches did.
    pub(crate) fn scope(&self) -> Scope {
        let mut all = Vec::new();
        for stretch in &self.stretches {
            let Scope::Paths(paths) = &stretch.scope else { return Scope::Whole };
            all.extend(paths.iter().cloned());
        }
        Scope::of(all)
    }
}

fn lacks_snapshot(event: &Event) -> bool {
    let Event::ToolStarted { tool, recovery, snapshot: None, only_reads, .. } = event else { return false };
    matches!(recovery, Recovery::Verify { .. }) || (tool == "shell" && !only_reads)
}

/// A stretch that has not ended. With neither a call nor a job, it is of processes that a command left behind.
struct Running {
    stretch: usize,
    agent: String,
    call: Option<String>,
    job: Option<String>,
    /// Whether the run has stopped or crashed since it began.
    is_interrupted: bool,
}

struct Reader<'a> {
    scopes: &'a Scopes,
    stretches: Vec<Stretch>,
    snapshots: BTreeSet<SnapshotId>,
    running: Vec<Running>,
    /// The stretches that have ended, and wait for a snapshot of the whole workspace.
    unseen: Vec<usize>,
    /// The stretch of a rewind whose end is the next event.
    rewinding: Option<usize>,
    /// By agent: the event of its latest reply, and the ids of the calls in it.
    replies: HashMap<String, (Seq, Vec<String>)>,
}

impl<'a> Reader<'a> {
    fn new(scopes: &'a Scopes) -> Self {
        Self {
            scopes,
            stretches: Vec::new(),
            snapshots: BTreeSet::new(),
            running: Vec::new(),
            unseen: Vec::new(),
            rewinding: None,
            replies: HashMap::new(),
        }
    }

    fn apply(&mut self, record: &Record) {
        let agent = record.agent.as_deref().unwrap_or_default();
        let rewinding = self.rewinding.take();
        match &record.event {
            Event::Replied { reply, .. } => {
                let calls = reply.calls.iter().map(|call| call.id.clone()).collect();
                self.replies.insert(agent.to_owned(), (record.seq, calls));
            }
            Event::ToolStarted { call, recovery, snapshot: Some(snapshot), .. } => {
                self.note_snapshot(*snapshot);
                self.start_call(record, agent, call, recovery, *snapshot);
            }
            Event::ToolFinished { call, output, .. } => {
                self.finish_call(record, agent, call, output);
                self.finish_jobs(record, output);
            }
            Event::JobEnded { output } => self.finish_jobs(record, output),
            Event::AgentFinished { .. } => {
                self.stop(record, |running| {
                    running.agent == agent && (running.call.is_some() || running.job.is_some())
                });
                self.replies.remove(agent);
            }
            Event::Resumed => self.running.iter_mut().for_each(|running| running.is_interrupted = true),
            Event::TurnEnded(ending) => {
                if ending.status.is_final() || ending.status == Status::Cancelled {
                    self.stop(record, |_| true);
                }
                let Some(snapshot) = ending.snapshot else { return };
                self.note_snapshot(snapshot);
                if let Some(index) = rewinding {
                    self.stretches[index].to = Some(snapshot);
                    self.stretches[index].ended = None;
                }
            }
            Event::Rewound { saved, commands_ended, .. } => self.start_rewind(record, *saved, commands_ended),
            _ => {}
        }
    }

    fn note_snapshot(&mut self, id: SnapshotId) {
        self.snapshots.insert(id);
        if !matches!(self.scopes.get(&id), Some(Scope::Paths(_))) {
            self.note_all_seen(id);
        }
    }

    fn note_all_seen(&mut self, id: SnapshotId) {
        for index in self.unseen.drain(..) {
            self.stretches[index].to.get_or_insert(id);
        }
    }

    fn start(&mut self, record: &Record, from: SnapshotId, scope: Scope, activity: Activity) -> usize {
        let ended = match activity {
            Activity::Command => None,
            Activity::FileTool { .. } | Activity::Rewind => record.time.checked_add(LONGEST_EDIT).ok(),
        };
        self.stretches.push(Stretch {
            seq: record.seq,
            started: record.time,
            from,
            scope,
            activity,
            author: Author::Run,
            to: None,
            ended,
            cut: None,
            closed_by: None,
        });
        self.stretches.len() - 1
    }

    fn start_call(&mut self, record: &Record, agent: &str, call: &str, recovery: &Recovery, from: SnapshotId) {
        let stretch = match recovery {
            Recovery::Verify { changes } => {
                // The snapshot knows better, since the tool's paths may be from a task's worktree.
                let scope = match self.scopes.get(&from) {
                    Some(scope @ Scope::Paths(_)) => scope.clone(),
                    _ => Scope::of(changes.iter().map(|change| change.path.clone())),
                };
                self.start(record, from, scope, Activity::FileTool { changes: changes.clone(), is_done: false })
            }
            _ => self.start(record, from, Scope::Whole, Activity::Command),
        };
        // A command's job is named after its place in the reply.
        let job = self.replies.get(agent).and_then(|(seq, calls)| {
            let index = calls.iter().position(|id| id == call)?;
            Some(format!("{seq}-{index}"))
        });
        let call = Some(call.to_owned());
        self.running.push(Running { stretch, agent: agent.to_owned(), call, job, is_interrupted: false });
    }

    fn finish_call(&mut self, record: &Record, agent: &str, call: &str, output: &Output) {
        let is_this = |running: &Running| running.agent == agent && running.call.as_deref() == Some(call);
        let Some(position) = self.running.iter().position(is_this) else { return };
        let mut running = self.running.remove(position);
        let report = Report::of(output);
        let stretch = &mut self.stretches[running.stretch];
        if let Some(job) = report.started_job {
            // The user works on while a job runs, as they may for hours beside a server.
            stretch.author = Author::ProbablyOthers;
            running.call = None;
            running.job = Some(job);
            return self.running.push(running);
        }
        let from = stretch.from;
        match report.snapshot {
            Some(snapshot) if !running.is_interrupted => {
                stretch.to = Some(snapshot);
                stretch.ended = None;
                stretch.closed_by = Some(record.seq);
                if let Activity::FileTool { is_done, .. } = &mut stretch.activity {
                    *is_done = !output.is_error;
                }
            }
            _ => {
                if !output.is_error {
                    // A file tool may have done its work only now, after a crash.
                    stretch.ended = None;
                }
                self.close(&running, record, report.ended);
            }
        }
        if let Some(snapshot) = report.snapshot {
            self.note_snapshot(snapshot);
        }
        if report.left_running {
            let stretch = self.start(record, report.snapshot.unwrap_or(from), Scope::Whole, Activity::Command);
            self.stretches[stretch].author = Author::ProbablyOthers;
            self.running.push(Running { stretch, call: None, job: None, ..running });
        }
    }

    fn finish_jobs(&mut self, record: &Record, output: &Output) {
        let report = Report::of(output);
        let Some(job) = &report.ended_job else { return };
        let is_this = |running: &Running| running.call.is_none() && running.job.as_ref() == Some(job);
        let Some(position) = self.running.iter().position(is_this) else { return };
        if report.left_running {
            self.running[position].job = None;
            return;
        }
        let running = self.running.remove(position);
        self.close(&running, record, report.ended);
        if !output.is_error {
            // It was a piece of work with an end, and no server.
            self.stretches[running.stretch].author = Author::ProbablyRun;
        }
    }

    fn stop(&mut self, record: &Record, is_stopped: impl Fn(&Running) -> bool) {
        for running in std::mem::take(&mut self.running) {
            if is_stopped(&running) {
                self.close(&running, record, None);
            } else {
                self.running.push(running);
            }
        }
    }

    /// Ends a stretch that no snapshot has followed at once. `ended` is what its supervisor saw.
    fn close(&mut self, running: &Running, record: &Record, ended: Option<Timestamp>) {
        let stretch = &mut self.stretches[running.stretch];
        if running.is_interrupted && ended.is_none() && matches!(stretch.activity, Activity::Command) {
            stretch.author = Author::ProbablyOthers;
        }
        let ended = ended.unwrap_or(record.time);
        stretch.ended = Some(stretch.ended.map_or(ended, |latest| latest.min(ended)));
        stretch.closed_by = Some(record.seq);
        self.unseen.push(running.stretch);
    }

    /// For a stretch whose end the journal has not recorded.
    fn end_unseen(&mut self, running: &Running, ends: &Ends) {
        let stretch = &mut self.stretches[running.stretch];
        if matches!(stretch.activity, Activity::Command) {
            stretch.ended = running.job.as_ref().and_then(|job| ends.get(job)).copied();
            if stretch.ended.is_none() {
                stretch.author = Author::ProbablyOthers;
            }
        }
    }

    fn start_rewind(&mut self, record: &Record, saved: Option<SnapshotId>, ends: &Ends) {
        for running in std::mem::take(&mut self.running) {
            self.end_unseen(&running, ends);
            let ended = self.stretches[running.stretch].ended;
            self.close(&running, record, ended);
        }
        let Some(saved) = saved else { return };
        // Before it saved the paths that it would change, the rewind looked at all that the run had changed.
        self.snapshots.insert(saved);
        self.note_all_seen(saved);
        let scope = self.scopes.get(&saved).cloned().unwrap_or(Scope::Whole);
        let index = self.start(record, saved, scope, Activity::Rewind);
        self.rewinding = Some(index);
        self.unseen.push(index);
    }
}

/// What a call's result says of snapshots and commands.
#[derive(Default)]
struct Report {
    snapshot: Option<SnapshotId>,
    ended: Option<Timestamp>,
    left_running: bool,
    started_job: Option<String>,
    ended_job: Option<String>,
}

impl Report {
    fn of(output: &Output) -> Self {
        let mut report = Self::default();
        for effect in &output.effects {
            match effect {
                Effect::Snapshotted { id } => report.snapshot = Some(*id),
                Effect::CommandEnded { at, left_running } => {
                    report.ended = Some(*at);
                    report.left_running = *left_running;
                }
                Effect::JobStarted { job, .. } => report.started_job = Some(job.clone()),
                Effect::JobEnded { job } => report.ended_job = Some(job.clone()),
                _ => {}
            }
        }
        report
    }
}
