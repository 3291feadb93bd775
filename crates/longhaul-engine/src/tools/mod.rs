//! Every tool that an agent can be given: the built-in ones, and those here, which act on the run itself.

mod agents;
mod blackboard;
mod board;
mod conduct;
mod documents;
mod mcp;
mod media;
mod program;
mod recall;
mod schedules;
mod skills;
mod team;

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};

use longhaul_core::delegation::{Addressed, Wait};
use longhaul_core::event::Recovery;
use longhaul_core::message::{Arguments, ToolSpec};
use longhaul_core::state::Seat;
use longhaul_core::system::{Toolset, is_mcp};
use longhaul_store::StoreError;
use longhaul_tools::{Access, Context, Failure, Outcome, arguments};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc;

pub(crate) use self::agents::{TASK_TOKENS, tally};
pub(crate) use self::board::task_event;
pub(crate) use self::documents::Inquiry;
pub(crate) use self::mcp::Remote;
use crate::Runtime;
use crate::session::{Cast, Session};

/// What a call may look at while it is planned.
pub(crate) struct Occasion<'a> {
    pub(crate) runtime: &'a Runtime,
    pub(crate) session: &'a Arc<Session>,
    pub(crate) run: &'a str,
    pub(crate) seat: Seat<'a>,
    pub(crate) tool: &'a str,
    pub(crate) toolset: &'a Toolset,
    pub(crate) remote: &'a Remote,
    pub(crate) cast: &'a Cast,
    /// The tokens that a request to the reading model may have.
    pub(crate) reading_room: u64,
    /// For the agent's own folder, which is an error if that is a worktree that has gone.
    pub(crate) context: Result<Context<'a>, Failure>,
    /// Names the call within its run.
    pub(crate) key: &'a str,
    /// The tokens that the result should keep within.
    pub(crate) room: u64,
}

/// A planned call. Its work does nothing until it is awaited.
pub(crate) struct Move {
    pub(crate) access: Access,
    pub(crate) recovery: Recovery,
    pub(crate) work: Pin<Box<dyn Future<Output = Result<Done, Failure>> + Send>>,
    /// The requests that its work wants made.
    pub(crate) inquiries: Option<mpsc::Receiver<Inquiry>>,
}

#[derive(Default)]
pub(crate) struct Done {
    pub(crate) outcome: Outcome,
    /// Recorded with the call's start if it awaits, and else with its result, so that they happen exactly once.
    pub(crate) events: Vec<Addressed>,
    /// The content of an artifact that `events` save.
    pub(crate) content: Option<Vec<u8>>,
    pub(crate) viewing: Viewing,
}

/// What is wanted of the model that describes a result's pictures.
#[derive(Default)]
pub(crate) struct Viewing {
    pub(crate) question: String,
    /// The file that gets its words. The call has been approved as a change of that file.
    pub(crate) save_as: Option<String>,
}

impl From<Outcome> for Done {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, ..Self::default() }
    }
}

impl Move {
    pub(crate) fn new(
        access: Access,
        recovery: Recovery,
        work: impl Future<Output = Result<Done, Failure>> + Send + 'static,
    ) -> Self {
        Self { access, recovery, work: Box::pin(work), inquiries: None }
    }

    pub(crate) fn read(work: impl Future<Output = Result<Outcome, Failure>> + Send + 'static) -> Self {
        Self::new(Access::Read, Recovery::Repeat, async { work.await.map(Done::from) })
    }

    /// A call that only adds `events` to the journal, and then waits.
    fn arrange(events: Vec<Addressed>, wait: Wait) -> Self {
        Self::new(Access::Read, Recovery::Await { wait }, async { Ok(Done { events, ..Done::default() }) })
    }

    /// The same, with nothing to wait for.
    fn record(events: Vec<Addressed>, result: impl Into<String>) -> Self {
        Self::arrange(events, Wait::Nothing { result: result.into() })
    }
}

type Planner = dyn Fn(Arguments, &Occasion<'_>) -> Result<Move, Failure> + Send + Sync;

pub(crate) struct Tool {
    pub(crate) spec: ToolSpec,
    planner: Box<Planner>,
}

impl Tool {
    fn new<A: DeserializeOwned + JsonSchema + 'static>(
        name: &str,
        plan: fn(A, &Occasion<'_>) -> Result<Move, Failure>,
    ) -> Self {
        let planner = move |given: Arguments, occasion: &Occasion<'_>| plan(arguments::parse(given)?, occasion);
        Self { spec: arguments::spec::<A>(name), planner: Box::new(planner) }
    }

    fn built_in(tool: longhaul_tools::BuiltinTool) -> Self {
        let spec = tool.spec().clone();
        let planner = move |given: Arguments, occasion: &Occasion<'_>| {
            let plan = tool.plan(given, occasion.context.as_ref().map_err(Clone::clone)?)?;
            Ok(Move::new(plan.access, plan.recovery, async { plan.work.await.map(Done::from) }))
        };
        Self { spec, planner: Box::new(planner) }
    }

    /// The tool of this name, or the one that calls any of the program's tools, any MCP tool, or any agent.
    pub(crate) fn named(session: &Session, name: &str) -> &'static Self {
        static CALL: LazyLock<Tool> = LazyLock::new(agents::call_tool);
        static ALL: LazyLock<BTreeMap<String, Tool>> = LazyLock::new(|| {
            let built_in = longhaul_tools::built_in().into_iter().map(Tool::built_in).collect();
            let all = [
                built_in,
                agents::tools(),
                blackboard::tools(),
                board::tools(),
                conduct::tools(),
                documents::tools(),
                mcp::tools(),
                media::tools(),
                skills::tools(),
                recall::tools(),
                schedules::tools(),
                team::tools(),
            ];
            all.into_iter().flatten().map(|tool: Tool| (tool.spec.name.clone(), tool)).collect()
        });
        static REMOTE: LazyLock<Tool> = LazyLock::new(|| Tool::for_any(mcp::call));
        static OWN: LazyLock<Tool> = LazyLock::new(|| Tool::for_any(program::call));
        match ALL.get(name) {
            Some(tool) => tool,
            None if session.config.extensions.tools.contains_key(name) => &OWN,
            None if is_mcp(name) => &REMOTE,
            None => &CALL,
        }
    }

    /// One that stands for many, each of which has its own schema.
    fn for_any(plan: fn(Arguments, &Occasion<'_>) -> Result<Move, Failure>) -> Self {
        Self {
            spec: ToolSpec { name: String::new(), description: String::new(), parameters: Default::default() },
            planner: Box::new(plan),
        }
    }

    pub(crate) fn own_spec<'a>(session: &'a Session, remote: &'a Remote, name: &str) -> &'a ToolSpec {
        let of_program = session.config.extensions.tools.get(name).map(|tool| &tool.spec);
        of_program.or(remote.tool(name).map(|(_, tool)| &tool.spec)).unwrap_or(&Self::named(session, name).spec)
    }

    /// How the tool `name` is shown to an agent.
    pub(crate) fn spec_for(session: &Session, remote: &Remote, name: &str) -> ToolSpec {
        if let Some(foreign) = session.setup.system.foreign_tool(name) {
            return foreign.clone();
        }
        let mut spec = Self::own_spec(session, remote, name).clone();
        if let servers @ [_, ..] = &remote.offering(name)[..] {
            spec.parameters["properties"]["server"]["enum"] = servers.into();
        }
        if let Some(agent) = session.setup.system.agents.get(name) {
            (spec.name, spec.description) =
                (name.to_owned(), format!("{} {}", agent.description, spec.description).trim().to_owned());
        }
        spec
    }

    pub(crate) fn plan(&self, arguments: Arguments, occasion: &Occasion<'_>) -> Result<Move, Failure> {
        (self.planner)(arguments, occasion)
    }
}

/// A schema that cannot be compiled is left to the tool to enforce.
fn check_fit(arguments: &Arguments, spec: &ToolSpec) -> Result<(), Failure> {
    let Ok((schemas, index)) = crate::driver::compile_schema(&spec.parameters) else { return Ok(()) };
    schemas.validate(&arguments.clone().into(), index).map_err(|error| {
        let causes =
            longhaul_core::text::brief(format!("{error:#}").split_once('\n').map_or("", |(_, causes)| causes), 600);
        Failure(format!("Not run: the arguments do not fit the tool's schema: {causes}"))
    })
}

fn failure(error: StoreError) -> Failure {
    Failure(error.to_string())
}

/// Models send an empty string for an argument that they mean to leave out.
fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

/// `text`, if it is neither empty nor over `most` tokens.
pub(crate) fn worded(what: &str, text: String, most: u64) -> Result<String, Failure> {
    match longhaul_core::text::tokens(text.trim()) {
        0 => Err(Failure(format!("The {what} is empty."))),
        tokens if tokens > most => {
            Err(Failure(format!("The {what} is over {most} tokens. Put the detail in a file, and name the file.")))
        }
        _ => Ok(text),
    }
}
