//! Carries out what [`longhaul_core::decide::next`] decides for one agent, until that has finished or has to wait.

mod assessing;
mod calls;
mod consulting;
mod dispatcher;
mod estimate;
mod locating;
mod orphans;
mod outputs;
mod policy;
mod requests;
mod resources;
mod retry;
mod review;
mod shared;
mod slips;
mod snapshots;
mod steering;

use std::sync::Arc;
use std::time::{Duration, Instant};

use longhaul_core::decide::{self, Action};
use longhaul_core::event::{Addressed, Artifact, Event, Seq, Status};
use longhaul_core::ids::ROOT;
use longhaul_core::message::Purpose;
use longhaul_core::prompt::Fit;
use longhaul_core::settings::{Capacity, HookPoint};
use longhaul_core::state::AgentRef;
use longhaul_store::StoreError;
use longhaul_tools::mcp::Server;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

pub(crate) use self::dispatcher::{calls_for_work, drive_here};
use self::resources::AgentResources;
use self::shared::{RunGuard, SharedRun};
use crate::history::artifacts;

const SERVER_RETRY: Duration = Duration::from_secs(5 * 60);

struct Driver {
    shared: RunGuard,
    key: String,
    /// Cancelled with the turn, and when this agent alone is stopped.
    stop: CancellationToken,
    resources: AgentResources,
    /// The last stir that went into a decision.
    seen: Seq,
    /// Overflows since the last reply.
    overflows: u32,
}

/// Why the loop stops.
enum Halt {
    /// A final status ends this agent's work, and any other stops the turn.
    End(Status, String),
    /// For another agent, or for a person.
    Wait,
    /// It could go on, but gives its place up: to an agent above it, or because its worker is to let go of the run.
    Yield,
    /// The agent was stopped while it had passed the baton on.
    Gone,
    /// The journal cannot be written, so nothing more may happen.
    Store(StoreError),
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

type Flow<T = ()> = Result<T, Halt>;

pub(crate) const CANCELLED: &str = "Cancelled. `longhaul resume` carries on from here.";

impl Driver {
    async fn drive(shared: Arc<Mutex<SharedRun>>, key: String, stop: CancellationToken) {
        let mut shared = RunGuard::take(shared).await;
        let agent = shared.state().agent(&key).filter(|_| !stop.is_cancelled() && shared.broken.is_none());
        match agent.map(|agent| AgentResources::new(&shared, agent)) {
            None => {}
            Some(Err(error)) => drop(shared.ending.get_or_insert((Status::Paused, error.to_string()))),
            Some(Ok(resources)) => {
                let mut driver = Self { shared, key: key.clone(), stop, resources, seen: 0, overflows: 0 };
                let outcome = driver.work().await;
                shared = driver.shared;
                shared.broken = shared.broken.take().or(outcome.err());
            }
        }
        shared.active.remove(&key);
    }

    async fn work(&mut self) -> Result<(), StoreError> {
        loop {
            match self.step().await {
                Ok(()) => continue,
                Err(Halt::End(status, result)) => Box::pin(self.end(status, result)).await?,
                Err(Halt::Wait) => drop(self.shared.asleep.insert(self.key.clone(), self.seen)),
                Err(Halt::Gone | Halt::Yield) => {}
                Err(Halt::Store(error)) => return Err(error),
            }
            return Ok(());
        }
    }

    fn agent(&self) -> AgentRef<'_> {
        self.shared.state().agent(&self.key).expect("a driver halts as soon as its agent is gone")
    }

    async fn step(&mut self) -> Flow {
        let agent = self.agent().state;
        if agent.window.open_call().is_none() && !agent.has_concluded() {
            self.collect_jobs().await?;
        }
        self.greet_servers().await?;
        self.shared.take_inbox(Vec::new(), Some(&self.key)).await?;
        // Only the root's prompt tells of earlier runs.
        if self.key == ROOT && self.agent().state.window.open_call().is_none() {
            self.shared.recorder.forget_deleted_runs().await?;
        }
        if self.stop.is_cancelled() {
            return Err(cancelled());
        } else if self.shared.services.draining.is_cancelled() {
            return Err(Halt::Yield);
        }
        if !self.resources.suits(&self.shared, self.agent()) {
            self.resources = AgentResources::new(&self.shared, self.agent())
                .map_err(|error| Halt::End(Status::Paused, error.to_string()))?;
        }
        // New settings may have brought new servers.
        if self.servers_to_greet().any(|server| server.offer().is_none()) {
            return Ok(());
        }
        self.seen = self.agent().state.woken_at;
        let action = decide::next(self.agent(), &self.resources.prefix, &self.capacities());
        // Only when a model is needed, so that no server is started or waited for to carry out an answered call.
        let needs_model = matches!(action, Action::Request { .. } | Action::End { status: Status::Paused, .. });
        if needs_model && self.shared.ending.is_none() && self.assess().await? {
            return Ok(());
        }
        match action {
            Action::Record(event) => Ok(self.record(event).await?),
            Action::Arrange(events) => self.arrange(events).await,
            Action::Request { .. } if self.shared.ending.is_some() => Err(Halt::Wait),
            Action::Request { .. } if self.shared.holds_up_ancestor(&self.key) => Err(Halt::Yield),
            Action::Request { purpose, prompt, insist } => Box::pin(self.request(purpose, prompt, insist)).await,
            Action::Call(call) => Box::pin(self.call(*call)).await,
            Action::Review { key, result } => Box::pin(self.review(&key, &result)).await,
            Action::Draw(p) => Ok(self.record(Event::Drew { p, draw: fastrand::f64() }).await?),
            Action::Wait => Err(Halt::Wait),
            Action::End { status, result } => Err(Halt::End(status, result)),
        }
    }

    /// Those of the agent's MCP servers whose tools are not known, or have changed.
    fn servers_to_greet(&self) -> impl Iterator<Item = &Arc<Server>> {
        let may_try = |server: &Server| {
            self.shared.unreachable.get(&server.name).is_none_or(|since| since.elapsed() > SERVER_RETRY)
        };
        self.resources
            .tools
            .servers()
            .filter(move |server| (server.offer().is_none() || server.is_stale()) && may_try(server))
    }

    /// The run goes on without a server that does not answer.
    async fn greet_servers(&mut self) -> Flow {
        let servers = Vec::from_iter(self.servers_to_greet().cloned());
        if servers.is_empty() {
            return Ok(());
        }
        let offers =
            self.wait_or_cancel(futures_util::future::join_all(servers.iter().map(|server| server.refresh()))).await?;
        for (server, problem) in servers.iter().zip(offers).filter_map(|(server, offer)| Some((server, offer.err()?))) {
            self.shared.unreachable.insert(server.name.clone(), Instant::now());
            self.shared.tell_once(problem.0).await?;
        }
        Ok(())
    }

    async fn arrange(&mut self, events: Vec<Addressed>) -> Flow {
        let gate = events.iter().find_map(|(_, event)| {
            if let Event::Asked { question, .. } = event { Some(question.clone()) } else { None }
        });
        self.shared.arrange(events).await?;
        match gate {
            Some(question) => self.announce(&question).await,
            None => Ok(()),
        }
    }

    async fn end(&mut self, status: Status, result: String) -> Result<(), StoreError> {
        if status.is_final() || status == Status::Cancelled {
            self.shared.stop_commands(&self.key).await;
            self.collect_jobs().await?;
        }
        let (agent, result) = (self.agent(), self.resources.run_context.config.mask(result));
        if !status.is_final() {
            let result =
                if agent.is_root() || status != Status::Paused { result } else { format!("{}: {result}", agent.name) };
            self.shared.ending.get_or_insert((status, result));
            return Ok(());
        }
        let (mut events, files, passed) = (Vec::new(), agent.state.changed.iter().cloned().collect(), agent.verdict());
        if status == Status::Completed
            && !agent.has_decided()
            && let Some(name) = agent.definition.artifact.clone()
            && let Some(event) = self.save_result(&name, &result).await?
        {
            events.push((self.key.clone(), event));
        }
        if self.key == ROOT {
            events.extend(self.shared.stop_below(ROOT, &[]).await?);
            self.shared.ending = Some((status, result));
        } else {
            events.push((self.key.clone(), Event::AgentFinished { status, result, files, passed }));
        }
        self.shared.arrange(events).await
    }

    /// Stores `result` as an artifact, and returns the event that says so or why not. `None` if it is there already.
    async fn save_result(&mut self, name: &str, result: &str) -> Result<Option<Event>, StoreError> {
        let tree = &self.shared.state().tree;
        if let Err(limits) = artifacts::check_room(tree, name, result.len()) {
            let text = format!("The result was not saved as {name}: {limits}. It is still whole in the journal.");
            return Ok(Some(Event::notice(text)));
        }
        let artifact = Artifact::new(name, result.as_bytes());
        if tree.blackboard.artifacts.get(name).is_some_and(|(_, latest)| *latest == artifact) {
            return Ok(None);
        }
        self.shared.recorder.journal.put_bytes(&artifact.blob, result.as_bytes().to_vec()).await?;
        Ok(Some(Event::Saved(artifact)))
    }

    /// Ends the work of any agent but the root as failed, and pauses the turn for the root.
    fn stuck(&self, problem: &str, advice: &str) -> Halt {
        let (status, result) = decide::stop(self.agent(), Status::Paused, problem, advice);
        Halt::End(status, result)
    }

    async fn record(&mut self, event: Event) -> Result<(), StoreError> {
        self.shared.recorder.record(&self.key, event).await
    }

    async fn notice(&mut self, text: String) -> Result<(), StoreError> {
        self.record(Event::notice(text)).await
    }

    /// The sizes of the models that may be shown the next prompt.
    fn capacities(&self) -> Vec<Capacity> {
        let models = [Purpose::Act, Purpose::Checkpoint].into_iter().filter_map(|purpose| self.model_for(purpose));
        models.map(|model| self.capacity(model)).collect()
    }

    fn fit(&self) -> Fit<'_> {
        Fit::new(self.agent(), &self.resources.prefix, &self.capacities())
    }

    /// Resolves when the time budget runs out, and never if there is none.
    fn out_of_time(&self) -> impl Future<Output = Halt> + use<> {
        let limit = self.shared.run_context.setup.settings.budget.time;
        let left = limit.map(|limit| limit.0.saturating_sub(self.shared.recorder.elapsed()));
        async move {
            let Some((limit, left)) = limit.zip(left) else { return std::future::pending().await };
            tokio::time::sleep(left).await;
            Halt::End(Status::BudgetExhausted, decide::used_up("time", &limit.to_string()))
        }
    }

    /// Waits for `work` while other agents go on.
    async fn wait_unlocked<T>(&mut self, work: impl Future<Output = T>) -> Flow<T> {
        let done = self.shared.unlocked(work).await;
        let is_at_work =
            self.key == ROOT || self.shared.state().tree.agent(&self.key).is_some_and(|agent| agent.is_at_work());
        let was_stopped = self.stop.is_cancelled() && !self.shared.cancel.is_cancelled();
        if is_at_work && !was_stopped && self.shared.broken.is_none() { Ok(done) } else { Err(Halt::Gone) }
    }

    /// The same, unless the turn is cancelled or runs out of time first.
    async fn wait_or_cancel<T>(&mut self, work: impl Future<Output = T>) -> Flow<T> {
        let (stop, out_of_time) = (self.stop.clone(), self.out_of_time());
        let race = async {
            tokio::select! {
                biased;
                done = work => Ok(done),
                halt = stop.run_until_cancelled(out_of_time) => Err(halt.unwrap_or_else(cancelled)),
            }
        };
        self.wait_unlocked(race).await?
    }

    /// Runs the hooks on `input`, to which it adds whose it is.
    fn hook(&self, point: HookPoint, mut input: Value) -> impl Future<Output = Result<Value, String>> + use<> {
        (input["run"], input["agent"]) = (json!(self.shared.run()), json!(self.agent().name));
        let run_context = Arc::clone(&self.resources.run_context);
        async move { run_context.hook(point, input).await }
    }
}

fn cancelled() -> Halt {
    Halt::End(Status::Cancelled, CANCELLED.to_owned())
}
