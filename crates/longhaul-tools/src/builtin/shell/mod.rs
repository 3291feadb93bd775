//! `shell` and `job`.
//!
//! No command is a child of the runtime. Each belongs to a small supervising process, which owns its process tree,
//! deadline, output and exit status, and shares them through files: see [`files`].

mod closed;
mod environment;
mod files;
mod jobs;
mod output;
pub(crate) mod platform;
mod supervisor;

use std::time::Duration;

use longhaul_core::event::{Effect, Need, Recovery};
use longhaul_core::settings::Span;
use schemars::JsonSchema;
use serde::Deserialize;

use self::closed::Closed;
pub use self::environment::{Shell, command_environment};
pub use self::jobs::{Jobs, Tether};
#[cfg(target_os = "linux")]
pub(crate) use self::platform::descendants;
pub use self::supervisor::{Launch, SUPERVISOR_ARGUMENT, supervise};
use crate::exec::sandbox::{Rights, SAFETY};
use crate::reading::resolve;
use crate::{Access, BuiltinTool, Context, Failure, Outcome, Plan};

/// Under what Linux takes in one argument.
const MOST_COMMAND_BYTES: usize = 100_000;
const DEFAULT_WAIT: Duration = Duration::from_secs(600);

pub(crate) fn tools() -> Vec<BuiltinTool> {
    vec![BuiltinTool::new("shell", shell), BuiltinTool::new("job", job)]
}

/// Run a command in the workspace, in a fresh shell with no terminal and no input.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ShellCall {
    command: String,
    /// Seconds until it is stopped.
    timeout: Option<f64>,
    /// Return at once with a job id, for servers and long work. You are told when it ends.
    #[serde(default)]
    background: bool,
    /// Only after the sandbox has blocked it; the user is asked.
    needs: Option<Needs>,
    /// A closed file or folder that it must read; the user is asked.
    reads: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Needs {
    Network,
    NoSandbox,
}

const NOT_EXECUTABLE: &str = "[The file is not executable. Run it through its interpreter, or use chmod +x first.]";
const SEALED: &str = "[The sandbox may have blocked this: commands write only to the workspace and $TMPDIR, and only the \
                      server's admin can give them the network.]";
const BLOCKED: &str = "[The sandbox may have blocked this: commands write only to the workspace and $TMPDIR, and have no \
                       network. If the task needs more, run it again with `needs`; a server that it must reach needs the \
                       same. End a job with the job tool, not with kill.]";

/// The plan of a command that another tool has put together.
pub(crate) fn plan(command: String, context: &Context<'_>) -> Result<Plan, Failure> {
    shell(ShellCall { command, timeout: None, background: false, needs: None, reads: None }, context)
}

/// Runs the user's own check of a result, in the sandbox like the code that it tests.
pub fn check(
    command: &str,
    deadline: Duration,
    context: &Context<'_>,
) -> impl Future<Output = Result<Outcome, Failure>> + use<> {
    // The user wrote it, so it may read the paths that it names.
    let mut shelves = context.shelves.to_vec();
    shelves.extend(closed::outer_paths_in(command, context.workspace));
    let timeout = Some(deadline.as_secs_f64());
    let call = ShellCall { command: command.to_owned(), timeout, background: false, needs: None, reads: None };
    let plan = shell(call, &Context { shelves: &shelves, ..*context });
    async { plan?.work.await }
}

fn seconds(timeout: Option<f64>, default: Duration) -> Result<Duration, Failure> {
    // Small models fill in every argument, with 0 or -1 where they have no wish.
    let Some(timeout) = timeout.filter(|timeout| *timeout > 0.0) else { return Ok(default) };
    let duration = Duration::try_from_secs_f64(timeout)
        .ok()
        .filter(|duration| !duration.is_zero() && Span(*duration) <= Span::LONGEST);
    duration.ok_or_else(|| Failure("`timeout` is out of range. Give it in seconds, or leave it out.".to_owned()))
}

fn shell(
    ShellCall { command, timeout, background, needs, reads }: ShellCall,
    context: &Context<'_>,
) -> Result<Plan, Failure> {
    if command.trim().is_empty() || command.len() > MOST_COMMAND_BYTES || command.contains('\0') {
        return Err(Failure(format!(
            "A command is from 1 to {MOST_COMMAND_BYTES} bytes of text. Put a longer script in a file."
        )));
    }
    let (jobs, id, cancel) = (context.jobs.clone(), context.key.to_owned(), context.cancel.clone());
    let launch =
        jobs.shell_launch(&command, context.workspace.root(), seconds(timeout, jobs.default_deadline(background))?);
    let sandbox = context.sandbox;
    let need = match needs.filter(|_| sandbox.mechanism().is_ok()) {
        Some(Needs::Network) if !sandbox.has_network() => Some(Need::Network),
        Some(Needs::NoSandbox) => Some(Need::NoSandbox),
        _ => None,
    };
    if sandbox.is_sealed() && need.is_some() {
        return Err(Failure(
            "Not run: this sandbox is sealed, so no command gets the network or leaves it.".to_owned(),
        ));
    }
    // A command that was allowed in a sandbox is never recovered without one.
    let is_required = sandbox.is_sealed() || (context.recovering && sandbox.is_wanted());
    let is_confined = need != Some(Need::NoSandbox) && (sandbox.mechanism().is_ok() || is_required);
    let private = context.workspace.private();
    jobs.conceal(&private.secrets);
    let closed = is_confined.then(|| Closed::new(context, &private));
    let reads = closed.as_ref().zip(reads).and_then(|(closed, path)| closed.path(&path));
    if need.is_some() && reads.is_some() {
        // One question would then stand for two rights, of which `always` could remember only one.
        return Err(Failure("Not run: a call cannot have both `reads` and `needs`. Ask for `reads` first; the user can allow it for good.".to_owned()));
    }
    let rights = Rights {
        network: need.is_some(),
        read_only: context.only_reads && need.is_none(),
        reads: context.shelves.iter().chain(&reads).cloned().collect(),
        // A link that has taken a path's place would lead the mount elsewhere.
        frozen: context.uncovered.iter().filter(|path| resolve(path).as_ref() == Some(path)).cloned().collect(),
    };
    let confine = |launch: Launch| {
        sandbox
            .confine(launch, rights, &private, jobs.folder())
            .map_err(|problem| Failure(format!("Not run: the sandbox failed: {problem}")))
    };
    let is_offline = is_confined && need != Some(Need::Network) && !sandbox.has_network();
    let launch = if is_offline { launch.map(|launch| jobs.without_logins(launch)) } else { launch };
    let launch = if is_confined { launch.and_then(confine) } else { launch };
    if !context.recovering {
        launch.as_ref().map_err(Clone::clone)?;
        jobs.allow(&id)?;
    }
    let hint = if sandbox.is_sealed() { SEALED } else { BLOCKED };
    let access = Access::Command { command: command.clone(), need, reads: reads.clone() };
    // The same steps start a command and recover it: starting does nothing to a job that has been started.
    let work = async move {
        let mut link = jobs.start(&id, launch).await?;
        if background {
            let started = Outcome::text(format!("Started job {id}."));
            return Ok(started.with([Effect::JobStarted { job: id, command }]));
        }
        if cancel.run_until_cancelled(jobs.wait(&id, &mut link)).await.is_none() {
            jobs.stop(&id).await;
        }
        let mut outcome = jobs.report(&id).await;
        let end = longhaul_core::text::tail(&outcome.text, 2000).to_lowercase();
        // That is the shell's own exit code for a file that it cannot execute, so the sandbox is not to blame.
        if end.ends_with("[exit 126]") && end.contains("permission denied") {
            outcome.text.insert_str(0, &format!("{NOT_EXECUTABLE}\n"));
        } else if let Some(path) = closed.and_then(|closed| closed.met_by(&command, &outcome, reads.as_deref())) {
            let hint = format!(
                "[{} is closed to commands. If the task needs it, give that path as `reads`.]\n",
                path.display()
            );
            outcome.text.insert_str(0, &hint);
        } else if is_confined && outcome.is_error && SAFETY.blocked.iter().any(|sign| end.contains(sign)) {
            outcome.text.insert_str(0, &format!("{hint}\n"));
        }
        Ok(outcome)
    };
    Ok(Plan { access, recovery: Recovery::Collect, work: Box::pin(work) })
}

/// Wait for a background job, peek at its output, or stop it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct JobCall {
    id: String,
    action: Action,
    /// Seconds to wait.
    timeout: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Wait,
    Peek,
    Stop,
    // For translated calls, and not worth a place in every prompt.
    #[schemars(skip)]
    List,
}

fn job(JobCall { id, action, timeout }: JobCall, context: &Context<'_>) -> Result<Plan, Failure> {
    if matches!(action, Action::List) {
        let line = |(id, command): (&String, &String)| format!("{id}: {}\n", longhaul_core::text::brief(command, 300));
        let lines = String::from_iter(context.live_jobs.iter().map(line));
        return Ok(Plan::done(Outcome::text(if lines.is_empty() { "No job is running.".to_owned() } else { lines })));
    } else if !context.live_jobs.contains_key(&id) {
        let live: Vec<&str> = context.live_jobs.keys().map(String::as_str).collect();
        return Err(Failure(format!(
            "No job {id} is running; if it ended, its output is above. Running: [{}]",
            live.join(", ")
        )));
    }
    let (jobs, patience, room) = (context.jobs.clone(), seconds(timeout, DEFAULT_WAIT)?, context.room);
    Ok(Plan::read(async move {
        match action {
            Action::Wait => drop(tokio::time::timeout(patience, jobs.wait(&id, &mut None)).await),
            Action::Stop => jobs.stop(&id).await,
            Action::Peek | Action::List => {}
        }
        Ok(match jobs.collect(&id).await {
            Some(ended) => ended,
            None => jobs.peek(&id, room),
        })
    }))
}

/// `word` as one word of a POSIX shell's command.
pub fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r#"'"'"'"#))
}
