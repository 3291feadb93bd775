//! Carries out what [`longhaul_core::decide::next`] decides for one agent, until that has finished or has to wait.
//!
//! Start with `dispatcher.rs`, which gives a [`Driver`] to each agent that has work. [`Driver::step`], in this file, is
//! the agent's loop. From there, `requests.rs` asks a model and `calls.rs` runs a tool call.

// A turn, and all of its agents.
mod dispatcher;
mod orphans;
mod scheduling;
mod shared;
mod steering;
mod stopping;
mod turn_end;
mod warnings;

// One agent.
mod finishing;
mod hooks;
mod mcp;
mod resources;
mod review;
mod waits;

// A request to a model.
mod assessing;
mod attachments;
mod attempt;
mod checkpoint;
mod estimate;
mod locating;
mod requests;
mod retry;
mod tool_requests;

// A tool call.
mod approval;
mod aside;
mod calls;
mod corrections;
mod folder_rules;
mod outputs;
mod planning;
mod policy;
mod recovery;
mod snapshots;

use std::sync::Arc;

use longhaul_core::decide::{self, Action};
use longhaul_core::event::{Addressed, Event, Seq, Status};
use longhaul_core::ids::AgentKey;
use longhaul_core::message::Purpose;
use longhaul_core::prompt::Fit;
use longhaul_core::settings::Capacity;
use longhaul_core::state::AgentRef;
use longhaul_store::StoreError;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

pub(crate) use self::dispatcher::drive_here;
use self::resources::AgentResources;
use self::shared::{RunGuard, SharedRun};
pub(crate) use self::turn_end::inbox_has_work;

/// The result of a turn that the user has cancelled.
pub(crate) const CANCELLED: &str = "Cancelled. `longhaul resume` carries on from here.";

/// Runs one agent. It holds the run's lock, except while it waits (see `waits.rs`).
struct Driver {
    shared: RunGuard,
    key: AgentKey,
    /// Cancelled with the turn, and when this agent alone is stopped.
    stop: CancellationToken,
    resources: AgentResources,
    /// The agent's `woken_at` at its latest decision. If it has to wait, only a later event wakes it.
    last_wake: Seq,
    /// How many prompts have been refused as too long since the last reply.
    overflows: u32,
}

/// Why an agent's loop stops.
enum Halt {
    /// A final status ends this agent's work, and any other stops the turn.
    End(Status, String),
    /// It has to wait for another agent, or for a person.
    Wait,
    /// It could go on, but gives up its slot: to an agent above it, or because its worker is to let go of the run.
    Yield,
    /// The agent was stopped while its driver waited without the lock.
    Gone,
    /// The journal cannot be written, so nothing more may happen.
    Store(StoreError),
}

impl Halt {
    fn cancelled() -> Self {
        Self::End(Status::Cancelled, CANCELLED.to_owned())
    }
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

/// The result of any part of a step. An `Err` leaves the agent's loop.
type Flow<T = ()> = Result<T, Halt>;

impl Driver {
    /// The task that the dispatcher spawns for agent `key`.
    async fn drive(shared: Arc<Mutex<SharedRun>>, key: AgentKey, stop: CancellationToken) {
        let mut shared = RunGuard::lock(shared).await;

        // The agent may have been stopped while this task waited for the lock.
        let may_start = !stop.is_cancelled() && shared.store_error.is_none();
        if may_start && let Some(agent) = shared.state().agent(&key) {
            match AgentResources::new(&shared, agent) {
                Ok(resources) => {
                    let mut driver = Self { shared, key: key.clone(), stop, resources, last_wake: 0, overflows: 0 };
                    let outcome = driver.step_until_halted().await;
                    shared = driver.shared;
                    if let Err(error) = outcome {
                        shared.store_error.get_or_insert(error);
                    }
                }
                Err(error) => shared.request_ending(Status::Paused, error.to_string()),
            }
        }

        shared.active.remove(&key);
    }

    async fn step_until_halted(&mut self) -> Result<(), StoreError> {
        let halt = loop {
            if let Err(halt) = self.step().await {
                break halt;
            }
        };
        match halt {
            Halt::End(status, result) => Box::pin(self.end(status, result)).await,
            Halt::Wait => {
                self.shared.waiting.insert(self.key.clone(), self.last_wake);
                Ok(())
            }
            Halt::Gone | Halt::Yield => Ok(()),
            Halt::Store(error) => Err(error),
        }
    }

    /// Takes in what has happened outside, decides on one action, and performs it.
    async fn step(&mut self) -> Flow {
        self.catch_up().await?;
        if self.stop.is_cancelled() {
            return Err(Halt::cancelled());
        }
        if self.shared.services.draining.is_cancelled() {
            return Err(Halt::Yield);
        }

        self.refresh_resources()?;
        // New settings may have brought new MCP servers. The next step asks them for their tools.
        if self.has_new_mcp_servers() {
            return Ok(());
        }

        self.last_wake = self.agent().state.woken_at;
        let action = decide::next(self.agent(), &self.resources.prefix, &self.capacities());

        // The model is assessed only when it is needed, so that no server is started just to run an approved call.
        let needs_model =
            matches!(action, Action::Request { .. } | Action::Attach(_) | Action::End { status: Status::Paused, .. });
        if needs_model && self.shared.ending.is_none() {
            let is_outdated = self.assess().await?;
            if is_outdated {
                return Ok(());
            }
        }

        // The large futures are boxed, so that a live run holds the memory of only the one that it is in.
        match action {
            Action::Record(event) => Ok(self.record(event).await?),
            Action::RecordAll(events) => self.arrange(events).await,
            Action::Request { .. } | Action::Attach(_) if self.shared.ending.is_some() => Err(Halt::Wait),
            Action::Request { .. } if self.shared.blocks_ancestor(&self.key) => Err(Halt::Yield),
            Action::Request { purpose, prompt, insist } => Box::pin(self.request(purpose, prompt, insist)).await,
            Action::Call(call) => Box::pin(self.call(*call)).await,
            Action::Attach(paths) => Box::pin(self.attach(paths)).await,
            Action::Review { key, result } => Box::pin(self.review(&key, &result)).await,
            Action::Audit { key, assignment } => Box::pin(self.start_audit(&key, *assignment)).await,
            Action::Draw(p) => Ok(self.record(Event::Drew { p, draw: fastrand::f64() }).await?),
            Action::Wait => Err(Halt::Wait),
            Action::End { status, result } => Err(Halt::End(status, result)),
        }
    }

    /// Takes in the background jobs that have ended, the MCP servers' tools, and the inbox.
    async fn catch_up(&mut self) -> Flow {
        if !self.has_open_call() && !self.agent().state.has_concluded() {
            self.catch_up_with_jobs().await?;
        }
        self.refresh_mcp_servers().await?;
        self.shared.take_inbox(Vec::new(), Some(&self.key)).await?;

        // Only the root's prompt tells of earlier runs.
        if self.key.is_root() && !self.has_open_call() {
            self.shared.recorder.forget_deleted_runs().await?;
        }
        Ok(())
    }

    fn refresh_resources(&mut self) -> Flow {
        if self.resources.is_current(&self.shared, self.agent()) {
            return Ok(());
        }
        let resources = AgentResources::new(&self.shared, self.agent());
        self.resources = resources.map_err(|error| Halt::End(Status::Paused, error.to_string()))?;
        Ok(())
    }

    /// Records events that concern other agents too. One of them may be a question to the user.
    async fn arrange(&mut self, events: Vec<Addressed>) -> Flow {
        let questions = aside::questions_in(&events);
        self.shared.record_together(events).await?;
        for question in &questions {
            self.notify_of_question(question).await?;
        }
        Ok(())
    }

    fn agent(&self) -> AgentRef<'_> {
        self.shared.state().agent(&self.key).expect("a driver halts as soon as its agent is gone")
    }

    fn has_open_call(&self) -> bool {
        self.agent().state.window.open_call().is_some()
    }

    async fn record(&mut self, event: Event) -> Result<(), StoreError> {
        self.shared.recorder.record(&self.key, event).await
    }

    /// Tells the user something. The model does not see it.
    async fn notice(&mut self, text: String) -> Result<(), StoreError> {
        self.record(Event::notice(text)).await
    }

    /// The sizes of the models that may be shown the next prompt.
    fn capacities(&self) -> Vec<Capacity> {
        let models = [Purpose::Act, Purpose::Checkpoint].into_iter().filter_map(|purpose| self.model_for(purpose));
        models.map(|model| self.capacity(model)).collect()
    }

    /// How the models' window is shared out for this agent.
    fn fit(&self) -> Fit<'_> {
        Fit::new(self.agent(), &self.resources.prefix, &self.capacities())
    }
}
