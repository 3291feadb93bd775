//! The types that every built-in tool works with: the context of a call, its plan, and its outcome or failure.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::pin::Pin;

use longhaul_core::event::{Effect, Need, Recovery};
use longhaul_core::ids::CallKey;
use longhaul_core::message::{Arguments, ToolSpec};
use longhaul_core::settings::Web;
use longhaul_core::state::SeenFiles;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{Browser, Jobs, Sandbox, Workspace, arguments};

/// The tools that read through [`Context::readable`].
const READING_TOOLS: [&str; 5] = ["read_file", "list_files", "grep", "read_document", "ask_document"];

/// What a call may look at while it is planned.
pub struct Context<'a> {
    pub workspace: &'a Workspace,
    pub jobs: &'a Jobs,
    pub sandbox: &'a Sandbox,
    pub web: &'a Web,
    /// The hosts that can be read without a question.
    pub allowed_hosts: &'a [String],
    pub browser: &'a Browser,
    /// Folders outside the workspace that may be read: those of loaded skills.
    pub skill_dirs: &'a [PathBuf],
    /// A closed path that this call reads. The caller runs it only if the user allows that.
    pub opened: Option<&'a Path>,
    /// Paths that no snapshot could restore, which a command must therefore not change.
    pub uncovered: &'a [PathBuf],
    /// Whether a command is expected to only read, which the sandbox must then enforce.
    pub only_reads: bool,
    /// What the agent knows of the files that it has read or written.
    pub seen: &'a SeenFiles,
    /// The agent's background jobs.
    pub live_jobs: &'a BTreeMap<String, String>,
    /// Names this call within its run, the same in every process.
    pub key: &'a CallKey,
    /// Whether an earlier process already started this call.
    pub recovering: bool,
    /// The tokens that the result should keep within.
    pub room: u64,
    /// Whether the agent's model is a small one.
    pub small_prompt: bool,
    pub cancel: &'a CancellationToken,
}

impl Context<'_> {
    /// The workspace through which `path` is read.
    pub fn readable(&self, path: &str) -> Workspace {
        self.open_skill_dir(path).or_else(|| self.open_outside(path)).unwrap_or_else(|| self.workspace.clone())
    }

    /// The folder of a loaded skill, if that lies outside the workspace and holds `path`.
    fn open_skill_dir(&self, path: &str) -> Option<Workspace> {
        let holds_path = |dir: &&PathBuf| Path::new(path).starts_with(dir) && !dir.starts_with(self.workspace.root());
        let dir = self.skill_dirs.iter().find(holds_path)?;
        let opened = self.workspace.beside(dir).ok()?;
        // A command may have replaced the folder with a link.
        if opened.root() != dir {
            return None;
        }
        Some(opened)
    }

    /// Another folder outside the workspace through which `path` may be read.
    fn open_outside(&self, path: &str) -> Option<Workspace> {
        // A server's member must not read the server's files.
        if self.sandbox.is_sealed() {
            return None;
        }
        self.workspace.visit(path, |target| self.opened == Some(target))
    }

    /// The first path that a call of a reading tool names and that only the user can open.
    pub fn closed_path_in(&self, tool: &str, arguments: &Arguments) -> Option<PathBuf> {
        if !READING_TOOLS.contains(&tool) || self.sandbox.is_sealed() {
            return None;
        }
        let listed = arguments.get("paths").and_then(Value::as_array).into_iter().flatten();
        let paths = listed.chain(arguments.get("path")).filter_map(Value::as_str);
        let mut closed = paths.filter_map(|path| self.workspace.closed_path(path));
        closed.find(|path| !self.skill_dirs.iter().any(|shelf| path.starts_with(shelf)))
    }
}

/// What a call does outside the workspace.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Reads,
    /// It reads, and writes what it got to a file.
    Saves,
    /// It may change something there.
    Acts,
}

/// What a call needs to be allowed.
pub enum Access {
    /// It changes nothing outside the run.
    Read,
    /// It changes files. The function renders the diff, for when a person is asked.
    Edit(Box<dyn FnOnce() -> String + Send>),
    Command {
        command: String,
        need: Option<Need>,
        /// A closed path that it is to read.
        reads: Option<PathBuf>,
    },
    /// It reads a path that is closed.
    ReadClosed(PathBuf),
    /// It changes Longhaul's own records of the workspace, and no file.
    Bookkeeping,
    /// It has an effect that outlasts the run and its budget, as this describes.
    Commitment(String),
    /// It reaches `subject`, a host or an MCP server's tool, which the settings may have allowed already.
    Outside { subject: String, preview: String, reach: Reach, is_allowed: bool },
    /// It is a question to the user, whose answer is the result.
    Ask(String),
}

pub struct Plan {
    pub access: Access,
    pub recovery: Recovery,
    /// Does nothing until it is awaited.
    pub work: Pin<Box<dyn Future<Output = Result<Outcome, Failure>> + Send>>,
}

impl Plan {
    /// A call without side effects.
    pub fn read(work: impl Future<Output = Result<Outcome, Failure>> + Send + 'static) -> Self {
        Self { access: Access::Read, recovery: Recovery::Repeat, work: Box::pin(work) }
    }

    /// A call whose result is known already.
    pub(crate) fn done(outcome: Outcome) -> Self {
        Self::read(async { Ok(outcome) })
    }
}

/// Runs `work` where it may block. A tool that panics fails; the run goes on.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.unwrap_or_else(|error| Err(Failure(format!("The tool broke, and the outcome is unknown: {error}"))))
}

/// A tool's whole result. The caller redacts and bounds it.
#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub text: String,
    pub is_error: bool,
    pub pictures: Vec<Picture>,
    pub effects: Vec<Effect>,
    /// The most of it that belongs in a prompt, in tokens, if that is less than the usual.
    pub room: Option<u64>,
}

impl Outcome {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn with(mut self, effects: impl IntoIterator<Item = Effect>) -> Self {
        self.effects.extend(effects);
        self
    }
}

#[derive(Debug, PartialEq)]
pub struct Picture {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

/// Why a call did nothing, worded so that the model can do better.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Failure(pub String);

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self { text: failure.0, is_error: true, ..Self::default() }
    }
}

type Planner = dyn Fn(Arguments, &Context<'_>) -> Result<Plan, Failure> + Send + Sync;

pub struct BuiltinTool {
    spec: ToolSpec,
    planner: Box<Planner>,
}

impl BuiltinTool {
    /// A tool whose schema is `A`'s, and whose description is `A`'s doc comment.
    pub fn new<A: DeserializeOwned + JsonSchema>(
        name: &str,
        plan: impl Fn(A, &Context<'_>) -> Result<Plan, Failure> + Send + Sync + 'static,
    ) -> Self {
        let planner = move |given: Arguments, context: &Context<'_>| plan(arguments::parse(given)?, context);
        Self { spec: arguments::spec::<A>(name), planner: Box::new(planner) }
    }

    pub fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    pub fn plan(&self, arguments: Arguments, context: &Context<'_>) -> Result<Plan, Failure> {
        (self.planner)(arguments, context)
    }
}
