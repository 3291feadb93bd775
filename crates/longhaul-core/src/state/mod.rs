//! A run's state: the fold over its journal. Its size does not grow with the journal's.

mod agent;
mod agent_ref;
mod aside;
mod blackboard;
pub mod briefing;
mod evidence;
mod file_tag;
mod gauge;
mod goal;
mod in_view;
mod report;
mod rereads;
mod seen;
mod setbacks;
mod spending;
mod stop_signals;
mod topology_progress;
mod tree;
mod window;
mod working_set;

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::agent::AgentState;
pub use self::agent_ref::AgentRef;
pub use self::aside::{Aside, AsideQuestion, RESUME_CALL};
pub(crate) use self::evidence::{Evidence, WorkDone};
pub(crate) use self::file_tag::file_tag;
pub use self::gauge::Gauge;
pub use self::in_view::{FileLines, LinesInView};
pub use self::report::Report;
pub use self::seen::{SeenFile, SeenFiles};
use self::spending::Spending;
pub(crate) use self::stop_signals::Circling;
pub use self::tree::terms::{PLAN_FIRST, is_term};
pub use self::tree::{AgentTree, Delegate, OpenQuestion};
pub(crate) use self::window::MAX_USER_MESSAGES_TOKENS;
pub use self::window::{CallProgress, Entry, ShownResult, Step, UserMessage, Window};
pub use self::working_set::{Places, WorkingSet};
use crate::assessment::Assessment;
use crate::event::{About, EarlierRun, Ending, Event, Point, Record, Seq, Setup, Spend, Status};
use crate::usage::Usage;

/// How often a model may fail to write a plan, an estimate, a checkpoint or a report before the run does without.
pub(crate) const MAX_UNUSABLE_SUMMARIES: u32 = 3;

/// Raise this when the fold or its types change. Saved states of another version are ignored and rebuilt.
pub const FOLD_VERSION: u32 = 9;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunState {
    /// The last record folded in.
    pub seq: Seq,
    pub time: Timestamp,
    pub workspace: PathBuf,
    pub setup: Setup,
    pub earlier_runs: Vec<EarlierRun>,
    pub turn: Turn,
    /// What all turns have used.
    pub usage: Usage,
    /// Whether files may have changed since the snapshot at the last stop.
    pub touched_files: bool,
    /// Where a process last took the run up.
    pub resumed_at: Seq,
    /// What is known of each model, by its name.
    pub assessments: BTreeMap<String, Assessment>,
    pub tree: AgentTree,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// From 1.
    pub number: u64,
    pub status: Status,
    pub result: String,
    pub usage: Usage,
    pub elapsed_ms: u64,
    /// Whether a fallback model had to stand in.
    pub degraded: bool,
    pub(crate) spending: Spending,
}

impl Turn {
    fn new(number: u64) -> Self {
        Self {
            number,
            status: Status::Running,
            result: String::new(),
            usage: Usage::default(),
            elapsed_ms: 0,
            degraded: false,
            spending: Spending::default(),
        }
    }

    pub fn ending(&self, status: Status, result: String) -> Ending {
        Ending {
            status,
            result,
            usage: self.usage,
            elapsed_ms: self.elapsed_ms,
            degraded: self.degraded,
            provider_failed: false,
            left_undone: Vec::new(),
            snapshot: None,
        }
    }
}

impl RunState {
    /// The state after a journal's first record, or `None` if that does not start a run.
    pub fn start(record: &Record) -> Option<Self> {
        let Event::RunStarted { workspace, setup, earlier_runs, .. } = &record.event else { return None };
        let mut tree = AgentTree::default();
        tree.apply(record);
        Some(Self {
            seq: record.seq,
            time: record.time,
            workspace: workspace.clone(),
            setup: (**setup).clone(),
            earlier_runs: earlier_runs.clone(),
            turn: Turn::new(1),
            usage: Usage::default(),
            touched_files: false,
            resumed_at: 0,
            assessments: BTreeMap::new(),
            tree,
        })
    }

    pub fn assessment(&self, model: &str) -> Assessment {
        self.assessments.get(model).copied().unwrap_or_default()
    }

    /// Whether the turn has spent what it may without the user, who has set no limit of their own.
    pub fn is_at_default_limit(&self) -> bool {
        self.setup.settings.budget.cost.is_none() && self.turn.spending.has_reached_limit()
    }

    /// Whether no agent may change anything, since the user has asked for a plan and has not approved one.
    pub fn awaits_plan(&self) -> bool {
        self.setup.settings.plan && !self.tree.root.has_approved_plan()
    }

    /// The points into which the latest audit has split the goal. They are none before the first.
    pub fn audited_points(&self) -> &[Point] {
        self.tree.root.goal.points(self.setup.settings.goal.as_deref().unwrap_or_default())
    }

    /// Folds in the next record. Before an [`Event::Rewound`], the caller must put `tree` back as it was, since only
    /// the journal knows how that is.
    pub fn apply(&mut self, record: &Record) {
        self.count_elapsed_time(record);
        self.seq = record.seq;
        self.time = record.time;
        if let Some(spend) = record.event.spend() {
            self.count_spend(spend);
        }

        match &record.event {
            Event::Said { .. } if self.turn.status.is_final() => self.turn = Turn::new(self.turn.number + 1),
            Event::Reconfigured { setup, .. } => self.setup = (**setup).clone(),
            Event::Resumed => self.resume(record.seq),
            Event::Assessed { model, assessment, .. } => {
                self.assessments.insert(model.clone(), *assessment);
            }
            Event::FellBack { .. } => self.turn.degraded = true,
            Event::ToolStarted { snapshot: Some(_), .. } | Event::CheckStarted { snapshot: Some(_), .. } => {
                self.touched_files = true
            }
            Event::TurnEnded(ending) => {
                self.turn.status = ending.status;
                self.turn.result = ending.result.clone();
                if ending.snapshot.is_some() {
                    self.touched_files = false;
                }
            }
            _ => {}
        }
        self.tree.apply(record);
    }

    /// Adds the time since the last record to the turn's, unless nothing was driving the turn meanwhile.
    fn count_elapsed_time(&mut self, record: &Record) {
        let follows_idleness = matches!(
            record.event,
            Event::Resumed
                | Event::Rewound { .. }
                | Event::Notice { about: Some(About::Placed | About::ClockJumped), .. }
        );
        if self.turn.status == Status::Running && !follows_idleness {
            // A clock that was set back gives no time back.
            let passed = record.time.as_millisecond() - self.time.as_millisecond();
            self.turn.elapsed_ms += u64::try_from(passed).unwrap_or(0);
        }
    }

    fn count_spend(&mut self, spend: &Spend) {
        self.usage += spend.usage;
        self.turn.usage += spend.usage;
        let is_on_this_machine = self.assessment(&spend.model).report.is_on_this_machine;
        self.turn.spending.add(&spend.usage, is_on_this_machine);
    }

    fn resume(&mut self, seq: Seq) {
        // Only a person resumes a paused turn, so only that allows more spending. An interrupted turn may be taken up
        // with nobody there.
        if self.turn.status == Status::Paused && self.is_at_default_limit() {
            self.turn.spending = Spending::default();
        }
        self.turn.status = Status::Running;
        self.turn.result.clear();
        self.resumed_at = seq;
    }
}
