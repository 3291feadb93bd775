//! Where the chat's run stands: its figures, its to-dos, and who is doing what.

use std::time::{Duration, Instant};

use indexmap::IndexMap;
use longhaul_core::event::{Status as RunStatus, Todo};
use longhaul_core::public::{Event, Kind, Role};
use longhaul_core::usage::Usage;
use longhaul_engine::Runtime;
use longhaul_engine::admin::{CommandOutput, Standing};

use crate::view::summarize_arguments;

/// Most commands are over sooner, and need no watching.
const WATCH_AFTER: Duration = Duration::from_millis(200);
const COMMAND_TOOLS: [&str; 2] = ["shell", "job"];

/// What one agent is doing.
#[derive(Default)]
pub(super) struct Worker {
    pub(super) name: String,
    pub(super) task: String,
    pub(super) doing: String,
    /// The call's most telling arguments, while it runs.
    pub(super) detail: String,
    pub(super) todos: Vec<Todo>,
    command: Option<Command>,
}

enum Command {
    Started(Instant),
    Watched(CommandOutput),
}

impl Worker {
    fn turn_to(&mut self, doing: impl Into<String>) {
        self.doing = doing.into();
        self.detail.clear();
        self.command = None;
    }

    fn observe(&mut self, event: &Event) {
        match &event.kind {
            Kind::AgentStarted { task, .. } => {
                self.task = task.clone().unwrap_or_default();
                self.turn_to("working");
            }
            Kind::Delta { reasoning: true, .. } => self.turn_to("thinking"),
            Kind::Delta { .. } => self.turn_to("writing"),
            Kind::Question { aside: false, .. } => self.turn_to("waiting for you"),
            Kind::ToolStarted { tool, arguments, .. } => {
                self.turn_to(format!("running {tool}"));
                self.detail = summarize_arguments(arguments);
                if COMMAND_TOOLS.contains(&tool.as_str()) {
                    self.command = Some(Command::Started(Instant::now()));
                }
            }
            Kind::ToolFinished { todos, .. } => {
                self.turn_to("working");
                if let Some(todos) = todos {
                    self.todos.clone_from(todos);
                }
            }
            _ => {}
        }
    }
}

#[derive(Default)]
pub(super) struct Status {
    /// `None` while the settings give no run, as for lack of a key.
    pub(super) standing: Option<Standing>,
    pub(super) steps: u64,
    pub(super) usage: Usage,
    pub(super) prompt_tokens: u64,
    pub(super) root: Worker,
    /// The agents below the root that are at work, by their instance.
    pub(super) agents: IndexMap<String, Worker>,
    /// Since when the run has been at work without the user.
    pub(super) working_since: Option<Instant>,
}

impl Status {
    pub(super) fn of_run(steps: u64, usage: Usage) -> Self {
        Self { steps, usage, ..Self::default() }
    }

    pub(super) fn set_standing(&mut self, standing: Standing) {
        self.prompt_tokens = standing.prompt_tokens;
        self.root.todos.clone_from(&standing.todos);
        self.standing = Some(standing);
    }

    pub(super) fn skills(&self) -> impl Iterator<Item = (&String, &String)> {
        self.standing.iter().flat_map(|standing| &standing.skills)
    }

    pub(super) fn begin_turn(&mut self) {
        self.working_since = Some(Instant::now());
        self.root.turn_to("working");
        // A command may have outlived the process that started it.
        self.root.command = Some(Command::Started(Instant::now()));
    }

    pub(super) fn observe(&mut self, event: &Event) {
        // A message that comes just after a turn's end sets the same drive to work again.
        self.working_since.get_or_insert_with(Instant::now);
        self.usage += event.usage().unwrap_or_default();
        if let Kind::Message { role: Role::Assistant, usage, .. } = &event.kind {
            self.steps += 1;
            if event.instance.is_none() {
                self.prompt_tokens = usage.unwrap_or_default().input_tokens;
            }
        }

        match (&event.kind, &event.instance) {
            (Kind::RunFinished(ending), _) if ending.status != RunStatus::Waiting => self.agents.clear(),
            (_, None) => self.root.observe(event),
            (Kind::AgentFinished { .. }, Some(instance)) => {
                self.agents.shift_remove(instance);
            }
            // An agent that has no work can still be sent a message, or be shut down.
            (Kind::Message { .. } | Kind::Notice { .. } | Kind::TaskUpdate { .. }, Some(_)) => {}
            (_, Some(instance)) => {
                let worker = self.agents.entry(instance.clone()).or_default();
                worker.name = event.agent.clone().unwrap_or_default();
                worker.observe(event);
            }
        }
    }

    /// The output of the root's command, or else of the first other agent's, once it has run for a moment.
    pub(super) async fn command_output(&mut self, runtime: &Runtime, run: &str) -> Option<CommandOutput> {
        let others = self.agents.iter_mut().map(|(instance, worker)| (instance.as_str(), worker));
        let mut workers = std::iter::once(("", &mut self.root)).chain(others);
        let (instance, worker) = workers.find(|(_, worker)| worker.command.is_some())?;
        if let Some(Command::Started(at)) = &worker.command
            && at.elapsed() >= WATCH_AFTER
        {
            // The command's result tells of any trouble.
            let output = CommandOutput::of_agent(runtime, run, instance).await.ok().flatten();
            worker.command = output.map(Command::Watched);
        }
        match &worker.command {
            Some(Command::Watched(output)) => Some(output.clone()),
            _ => None,
        }
    }
}
