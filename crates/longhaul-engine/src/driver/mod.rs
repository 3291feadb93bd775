//! Carries out what [`longhaul_core::decide::next`] decides for one agent, until that has finished or has to wait.

mod assessing;
mod calls;
mod consulting;
mod dispatcher;
mod estimate;
mod kit;
mod locating;
mod outputs;
mod policy;
mod requests;
mod retry;
mod review;
mod slips;
mod snapshots;
mod stage;
mod steering;

use std::sync::Arc;
use std::time::{Duration, Instant};

use longhaul_core::decide::{self, Action};
use longhaul_core::delegation::{Addressed, ROOT};
use longhaul_core::event::{Event, Seq, Status};
use longhaul_core::fit::{Capacity, Fit};
use longhaul_core::message::Purpose;
use longhaul_core::settings::HookPoint;
use longhaul_core::state::{Artifact, Seat};
use longhaul_store::StoreError;
use longhaul_tools::mcp::Server;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

pub(crate) use self::dispatcher::{calls_for_work, drive_here};
use self::kit::Kit;
pub(crate) use self::review::compile as compile_schema;
use self::stage::{Baton, Stage};
use crate::artifacts;

const SERVER_RETRY: Duration = Duration::from_secs(5 * 60);

struct Driver {
    stage: Baton,
    key: String,
    /// Cancelled with the turn, and when this agent alone is stopped.
    stop: CancellationToken,
    kit: Kit,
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
    async fn drive(stage: Arc<Mutex<Stage>>, key: String, stop: CancellationToken) {
        let mut stage = Baton::take(stage).await;
        let seat = stage.state().seat(&key).filter(|_| !stop.is_cancelled() && stage.broken.is_none());
        match seat.map(|seat| Kit::new(&stage, seat)) {
            None => {}
            Some(Err(error)) => drop(stage.ending.get_or_insert((Status::Paused, error.to_string()))),
            Some(Ok(kit)) => {
                let mut driver = Self { stage, key: key.clone(), stop, kit, seen: 0, overflows: 0 };
                let outcome = driver.work().await;
                stage = driver.stage;
                stage.broken = stage.broken.take().or(outcome.err());
            }
        }
        stage.active.remove(&key);
    }

    async fn work(&mut self) -> Result<(), StoreError> {
        loop {
            match self.step().await {
                Ok(()) => continue,
                Err(Halt::End(status, result)) => Box::pin(self.end(status, result)).await?,
                Err(Halt::Wait) => drop(self.stage.asleep.insert(self.key.clone(), self.seen)),
                Err(Halt::Gone | Halt::Yield) => {}
                Err(Halt::Store(error)) => return Err(error),
            }
            return Ok(());
        }
    }

    fn seat(&self) -> Seat<'_> {
        self.stage.state().seat(&self.key).expect("a driver halts as soon as its agent is gone")
    }

    async fn step(&mut self) -> Flow {
        let agent = self.seat().agent;
        if agent.window.open_call().is_none() && !agent.has_concluded() {
            self.collect_jobs().await?;
        }
        self.greet_servers().await?;
        self.stage.take_inbox(Vec::new(), Some(&self.key)).await?;
        // Only the root's prompt tells of earlier runs.
        if self.key == ROOT && self.seat().agent.window.open_call().is_none() {
            self.stage.recorder.forget_deleted_runs().await?;
        }
        if self.stop.is_cancelled() {
            return Err(cancelled());
        } else if self.stage.runtime.draining.is_cancelled() {
            return Err(Halt::Yield);
        }
        if !self.kit.suits(&self.stage, self.seat()) {
            self.kit =
                Kit::new(&self.stage, self.seat()).map_err(|error| Halt::End(Status::Paused, error.to_string()))?;
        }
        // New settings may have brought new servers.
        if self.servers_to_greet().any(|server| server.offer().is_none()) {
            return Ok(());
        }
        self.seen = self.seat().agent.stirred;
        let action = decide::next(self.seat(), &self.kit.frame, &self.capacities());
        // Only when a model is needed, so that no server is started or waited for to carry out an answered call.
        let needs_model = matches!(action, Action::Request { .. } | Action::End { status: Status::Paused, .. });
        if needs_model && self.stage.ending.is_none() && self.assess().await? {
            return Ok(());
        }
        match action {
            Action::Record(event) => Ok(self.record(event).await?),
            Action::Arrange(events) => self.arrange(events).await,
            Action::Request { .. } if self.stage.ending.is_some() => Err(Halt::Wait),
            Action::Request { .. } if self.stage.holds_up_ancestor(&self.key) => Err(Halt::Yield),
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
            self.stage.unreachable.get(&server.name).is_none_or(|since| since.elapsed() > SERVER_RETRY)
        };
        self.kit
            .remote
            .servers()
            .filter(move |server| (server.offer().is_none() || server.is_stale()) && may_try(server))
    }

    /// The run goes on without a server that does not answer.
    async fn greet_servers(&mut self) -> Flow {
        let servers = Vec::from_iter(self.servers_to_greet().cloned());
        if servers.is_empty() {
            return Ok(());
        }
        let offers = self.heed(futures_util::future::join_all(servers.iter().map(|server| server.refresh()))).await?;
        for (server, problem) in servers.iter().zip(offers).filter_map(|(server, offer)| Some((server, offer.err()?))) {
            self.stage.unreachable.insert(server.name.clone(), Instant::now());
            self.stage.tell_once(problem.0).await?;
        }
        Ok(())
    }

    async fn arrange(&mut self, events: Vec<Addressed>) -> Flow {
        let gate = events.iter().find_map(|(_, event)| {
            if let Event::Asked { question, .. } = event { Some(question.clone()) } else { None }
        });
        self.stage.arrange(events).await?;
        match gate {
            Some(question) => self.announce(&question).await,
            None => Ok(()),
        }
    }

    async fn end(&mut self, status: Status, result: String) -> Result<(), StoreError> {
        if status.is_final() || status == Status::Cancelled {
            self.stage.stop_commands(&self.key).await;
            self.collect_jobs().await?;
        }
        let (seat, result) = (self.seat(), self.kit.session.config.mask(result));
        if !status.is_final() {
            let result =
                if seat.is_root() || status != Status::Paused { result } else { format!("{}: {result}", seat.name) };
            self.stage.ending.get_or_insert((status, result));
            return Ok(());
        }
        let (mut events, files, passed) = (Vec::new(), seat.agent.changed.iter().cloned().collect(), seat.verdict());
        if status == Status::Completed
            && !seat.has_decided()
            && let Some(name) = seat.definition.artifact.clone()
            && let Some(event) = self.save_result(&name, &result).await?
        {
            events.push((self.key.clone(), event));
        }
        if self.key == ROOT {
            events.extend(self.stage.stop_below(ROOT, &[]).await?);
            self.stage.ending = Some((status, result));
        } else {
            events.push((self.key.clone(), Event::AgentFinished { status, result, files, passed }));
        }
        self.stage.arrange(events).await
    }

    /// Stores `result` as an artifact, and returns the event that says so or why not. `None` if it is there already.
    async fn save_result(&mut self, name: &str, result: &str) -> Result<Option<Event>, StoreError> {
        let crew = &self.stage.state().crew;
        if let Err(limits) = artifacts::check_room(crew, name, result.len()) {
            let text = format!("The result was not saved as {name}: {limits}. It is still whole in the journal.");
            return Ok(Some(Event::notice(text)));
        }
        let artifact = Artifact::new(name, result.as_bytes());
        if crew.blackboard.artifacts.get(name).is_some_and(|(_, latest)| *latest == artifact) {
            return Ok(None);
        }
        self.stage.recorder.journal.put_bytes(&artifact.blob, result.as_bytes().to_vec()).await?;
        Ok(Some(Event::Saved(artifact)))
    }

    /// Ends the work of any agent but the root as failed, and pauses the turn for the root.
    fn stuck(&self, problem: &str, advice: &str) -> Halt {
        let (status, result) = decide::stop(self.seat(), Status::Paused, problem, advice);
        Halt::End(status, result)
    }

    async fn record(&mut self, event: Event) -> Result<(), StoreError> {
        self.stage.recorder.record(&self.key, event).await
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
        Fit::new(self.seat(), &self.kit.frame, &self.capacities())
    }

    /// Resolves when the time budget runs out, and never if there is none.
    fn out_of_time(&self) -> impl Future<Output = Halt> + use<> {
        let limit = self.stage.session.setup.settings.budget.time;
        let left = limit.map(|limit| limit.0.saturating_sub(self.stage.recorder.elapsed()));
        async move {
            let Some((limit, left)) = limit.zip(left) else { return std::future::pending().await };
            tokio::time::sleep(left).await;
            Halt::End(Status::BudgetExhausted, decide::used_up("time", &limit.to_string()))
        }
    }

    /// Waits for `work` while other agents go on.
    async fn aside<T>(&mut self, work: impl Future<Output = T>) -> Flow<T> {
        let done = self.stage.pass(work).await;
        let is_at_work =
            self.key == ROOT || self.stage.state().crew.agent(&self.key).is_some_and(|agent| agent.is_at_work());
        let was_stopped = self.stop.is_cancelled() && !self.stage.cancel.is_cancelled();
        if is_at_work && !was_stopped && self.stage.broken.is_none() { Ok(done) } else { Err(Halt::Gone) }
    }

    /// The same, unless the turn is cancelled or runs out of time first.
    async fn heed<T>(&mut self, work: impl Future<Output = T>) -> Flow<T> {
        let (stop, out_of_time) = (self.stop.clone(), self.out_of_time());
        let race = async {
            tokio::select! {
                biased;
                done = work => Ok(done),
                halt = stop.run_until_cancelled(out_of_time) => Err(halt.unwrap_or_else(cancelled)),
            }
        };
        self.aside(race).await?
    }

    /// Runs the hooks on `input`, to which it adds whose it is.
    fn hook(&self, point: HookPoint, mut input: Value) -> impl Future<Output = Result<Value, String>> + use<> {
        (input["run"], input["agent"]) = (json!(self.stage.run()), json!(self.seat().name));
        let session = Arc::clone(&self.kit.session);
        async move { session.hook(point, input).await }
    }
}

fn cancelled() -> Halt {
    Halt::End(Status::Cancelled, CANCELLED.to_owned())
}
