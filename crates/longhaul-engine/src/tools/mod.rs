//! Every tool that an agent can be given: the built-in ones, and those here, which act on the run itself.

mod agents;
mod blackboard;
mod board;
mod decisions;
mod documents;
mod infiagent;
mod mcp;
mod media;
mod program;
mod recall;
mod registry;
mod schedules;
mod skills;
mod team;

use std::pin::Pin;
use std::sync::Arc;

use longhaul_core::event::{Addressed, Recovery, Wait};
use longhaul_core::message::{Arguments, ToolSpec};
use longhaul_core::state::AgentRef;
use longhaul_store::StoreError;
use longhaul_tools::{Access, Context, Failure, Outcome};
use tokio::sync::mpsc;

pub(crate) use self::agents::{TASK_TOKENS, tally};
pub(crate) use self::board::task_event;
pub(crate) use self::documents::ModelRequest;
pub(crate) use self::registry::{Lookup, ToolEntry, ToolRegistry};
use crate::run::context::{AgentModels, RunContext};
use crate::run::control::RunControl;
use crate::services::Services;

/// What a call may look at while it is planned.
pub(crate) struct CallContext<'a> {
    pub(crate) services: &'a Services,
    pub(crate) control: &'a Arc<dyn RunControl>,
    pub(crate) run_context: &'a Arc<RunContext>,
    pub(crate) run: &'a str,
    pub(crate) agent: AgentRef<'a>,
    pub(crate) tool: &'a str,
    pub(crate) tools: &'a ToolRegistry,
    pub(crate) models: &'a AgentModels,
    /// The tokens that a request to the reading model may have.
    pub(crate) reading_room: u64,
    /// For the agent's own folder, which is an error if that is a worktree that has gone.
    pub(crate) builtin: Result<Context<'a>, Failure>,
    /// Names the call within its run.
    pub(crate) key: &'a str,
    /// The tokens that the result should keep within.
    pub(crate) room: u64,
}

/// A planned call. Its work does nothing until it is awaited.
pub(crate) struct PlannedCall {
    pub(crate) access: Access,
    pub(crate) recovery: Recovery,
    pub(crate) work: Pin<Box<dyn Future<Output = Result<CallResult, Failure>> + Send>>,
    /// The requests that its work wants made.
    pub(crate) requests: Option<mpsc::Receiver<ModelRequest>>,
}

#[derive(Default)]
pub(crate) struct CallResult {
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

impl From<Outcome> for CallResult {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, ..Self::default() }
    }
}

impl PlannedCall {
    pub(crate) fn new(
        access: Access,
        recovery: Recovery,
        work: impl Future<Output = Result<CallResult, Failure>> + Send + 'static,
    ) -> Self {
        Self { access, recovery, work: Box::pin(work), requests: None }
    }

    pub(crate) fn read(work: impl Future<Output = Result<Outcome, Failure>> + Send + 'static) -> Self {
        Self::new(Access::Read, Recovery::Repeat, async { work.await.map(CallResult::from) })
    }

    /// A call that only adds `events` to the journal, and then waits.
    fn arrange(events: Vec<Addressed>, wait: Wait) -> Self {
        Self::new(Access::Read, Recovery::Await { wait }, async { Ok(CallResult { events, ..CallResult::default() }) })
    }

    /// The same, with nothing to wait for.
    fn record(events: Vec<Addressed>, result: impl Into<String>) -> Self {
        Self::arrange(events, Wait::Nothing { result: result.into() })
    }
}

/// A schema that cannot be compiled is left to the tool to enforce.
fn check_fit(arguments: &Arguments, spec: &ToolSpec) -> Result<(), Failure> {
    let Ok((schemas, index)) = crate::schema::compile(&spec.parameters) else { return Ok(()) };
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
