//! The `shell` tool, which runs a command, and the `job` tool, which attends to one in the background.

mod closed;
mod job;

use std::path::{Path, PathBuf};
use std::time::Duration;

use longhaul_core::event::{Effect, Need, Recovery};
use longhaul_core::settings::Span;
use longhaul_core::text;
use schemars::JsonSchema;
use serde::Deserialize;

use self::closed::ClosedPaths;
use crate::exec::jobs::Jobs;
use crate::exec::own_keys::KeyWatch;
use crate::exec::safety::SAFETY;
use crate::exec::sandbox::Rights;
use crate::outcome::blocking;
use crate::reading::resolve;
use crate::{Access, BuiltinTool, Context, Failure, Outcome, Plan, Sandbox};

/// Under what Linux takes in one argument.
const MAX_COMMAND_BYTES: usize = 100_000;
/// How much of the end of a command's output is searched for the reason why it failed.
const TOKENS_SEARCHED_FOR_CAUSE: u64 = 2000;

pub(crate) fn tools() -> Vec<BuiltinTool> {
    vec![BuiltinTool::new("shell", shell), BuiltinTool::new("job", job::job)]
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
const UNCOMMITTED: &str = "has uncommitted lines that may be keys, so commands and commits get git's version of it. If the \
                           task needs the real one, give that path as `reads`.";
const NOT_REPLACED: &str = "it has uncommitted lines that may be the user's keys, so it is read-only. Git may have changed \
                            other files already; see `git status`, and put those back by name. Then give that path as \
                            `reads`, and stash, retry and unstash in one command. Do not discard those lines.";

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
    let mut readable = context.skill_dirs.to_vec();
    readable.extend(closed::outer_paths_in(command, context.workspace));

    let timeout = Some(deadline.as_secs_f64());
    let call = ShellCall { command: command.to_owned(), timeout, background: false, needs: None, reads: None };
    let plan = shell(call, &Context { skill_dirs: &readable, ..*context });
    async { plan?.work.await }
}

/// A `timeout` argument, which is in seconds.
fn timeout_or(timeout: Option<f64>, default: Duration) -> Result<Duration, Failure> {
    let seconds = match timeout {
        Some(seconds) if seconds > 0.0 => seconds,
        // Small models fill in every argument, with 0 or -1 where they have no wish.
        _ => return Ok(default),
    };
    match Duration::try_from_secs_f64(seconds) {
        Ok(duration) if !duration.is_zero() && Span(duration) <= Span::LONGEST => Ok(duration),
        _ => Err(Failure("`timeout` is out of range. Give it in seconds, or leave it out.".to_owned())),
    }
}

fn shell(call: ShellCall, context: &Context<'_>) -> Result<Plan, Failure> {
    let ShellCall { command, timeout, background, needs, reads } = call;
    if command.trim().is_empty() || command.len() > MAX_COMMAND_BYTES || command.contains('\0') {
        return Err(Failure(format!(
            "A command is from 1 to {MAX_COMMAND_BYTES} bytes of text. Put a longer script in a file."
        )));
    }
    let jobs = context.jobs.clone();
    let sandbox = context.sandbox;
    let deadline = timeout_or(timeout, jobs.default_deadline(background))?;
    let mut launch = jobs.shell_launch(&command, context.workspace.root(), deadline);
    let need = need_beyond_sandbox(needs, sandbox)?;
    let is_confined = is_confined(need, context);

    let scan = jobs.scan(context.workspace);
    jobs.mask_from_now_on(&scan.secrets);

    let mut hints = Hints { command: command.clone(), sandbox: None };
    let mut opened = None;
    let mut exposed = Vec::new();
    let mut key_watch = None;
    if is_confined {
        let withheld = sandbox.withheld(&scan);
        let closed = ClosedPaths::new(context, &withheld);
        opened = reads.and_then(|path| closed.openable(&path));
        let rights = rights(need, opened.clone(), context)?;
        exposed = sandbox.exposed(&rights, &scan, &withheld);
        // A command that reads a closed file may copy the user's keys, and the user goes on editing while a job runs.
        if opened.is_none() && !background && !rights.read_only && !sandbox.is_sealed() {
            key_watch = KeyWatch::new(&command, context.workspace, &scan, &withheld);
        }

        if need != Some(Need::Network) && !sandbox.has_network() {
            launch = launch.map(|launch| jobs.without_logins(launch));
        }
        launch = launch.and_then(|launch| {
            sandbox
                .confine(launch, rights, &scan, withheld, jobs.folder())
                .map_err(|problem| Failure(format!("Not run: the sandbox failed: {problem}")))
        });
        let blocked = if sandbox.is_sealed() { SEALED } else { BLOCKED };
        hints.sandbox = Some(SandboxHints { closed, opened: opened.clone(), blocked });
    }

    // A command that an earlier process started can be collected even if it could not be started now.
    let id = context.key.to_string();
    if !context.recovering {
        if let Err(failure) = &launch {
            return Err(failure.clone());
        }
        jobs.allow(&id)?;
    }

    let access = Access::Command { command: command.clone(), need, reads: opened, exposed };
    let cancel = context.cancel.clone();
    // The same steps start a command and recover it: starting does nothing to a job that has been started.
    let work = async move {
        if let Some(watch) = &key_watch {
            // If this or its end fails, the command's keys are covered like the user's.
            let _ = watch.begin(&jobs, &id);
        }
        let mut tether = jobs.start(&id, launch).await?;
        if background {
            let started = Outcome::text(format!("Started job {id}."));
            return Ok(started.with([Effect::JobStarted { job: id, command }]));
        }
        if cancel.run_until_cancelled(jobs.wait(&id, &mut tether)).await.is_none() {
            jobs.stop(&id).await;
        }

        if let Some(watch) = key_watch {
            let jobs = jobs.clone();
            let id = id.clone();
            let _ = blocking(move || Ok(watch.finish(&jobs, &id))).await;
        }

        let mut outcome = jobs.report(&id).await;
        if let Some(hint) = hints.hint_for(&outcome, &jobs) {
            outcome.text.insert_str(0, &format!("{hint}\n"));
        }
        Ok(outcome)
    };
    Ok(Plan { access, recovery: Recovery::Collect, work: Box::pin(work) })
}

/// What the call asks for, unless commands have that anyway.
fn need_beyond_sandbox(needs: Option<Needs>, sandbox: &Sandbox) -> Result<Option<Need>, Failure> {
    let Some(needs) = needs else { return Ok(None) };
    if sandbox.mechanism().is_err() {
        return Ok(None);
    }
    let need = match needs {
        Needs::Network if sandbox.has_network() => return Ok(None),
        Needs::Network => Need::Network,
        Needs::NoSandbox => Need::NoSandbox,
    };
    if sandbox.is_sealed() {
        return Err(Failure(
            "Not run: this sandbox is sealed, so no command gets the network or leaves it.".to_owned(),
        ));
    }
    Ok(Some(need))
}

fn is_confined(need: Option<Need>, context: &Context<'_>) -> bool {
    if need == Some(Need::NoSandbox) {
        return false;
    }
    let sandbox = context.sandbox;
    // A command that was allowed in a sandbox is never recovered without one.
    let is_required = sandbox.is_sealed() || (context.recovering && sandbox.is_wanted());
    sandbox.mechanism().is_ok() || is_required
}

/// The rights of a confined command. `opened` is the closed path that it asks to read.
fn rights(need: Option<Need>, opened: Option<PathBuf>, context: &Context<'_>) -> Result<Rights, Failure> {
    if need.is_some() && opened.is_some() {
        // One question would then stand for two rights, of which `always` could remember only one.
        return Err(Failure(
            "Not run: a call cannot have both `reads` and `needs`. Ask for `reads` first; the user can allow it for \
             good."
                .to_owned(),
        ));
    }
    let mut reads = context.skill_dirs.to_vec();
    reads.extend(opened);
    // A link that has taken a path's place would lead the mount elsewhere.
    let frozen = context.uncovered.iter().filter(|path| resolve(path).as_ref() == Some(path)).cloned().collect();
    Ok(Rights { network: need.is_some(), read_only: context.only_reads && need.is_none(), reads, frozen })
}

/// Tells the model why a command failed, where the command's own output would mislead it.
struct Hints {
    command: String,
    /// `None` if the command is not confined.
    sandbox: Option<SandboxHints>,
}

struct SandboxHints {
    closed: ClosedPaths,
    /// The closed path that this command may read.
    opened: Option<PathBuf>,
    /// What to say if the sandbox seems to have blocked it.
    blocked: &'static str,
}

impl Hints {
    fn hint_for(&self, outcome: &Outcome, jobs: &Jobs) -> Option<String> {
        let end = text::tail(&outcome.text, TOKENS_SEARCHED_FOR_CAUSE).to_lowercase();
        // That is the shell's own exit code for a file that it cannot execute, so the sandbox is not to blame.
        if end.ends_with("[exit 126]") && end.contains("permission denied") {
            return Some(NOT_EXECUTABLE.to_owned());
        }

        let sandbox = self.sandbox.as_ref()?;
        let uncommitted = sandbox.closed.uncommitted(sandbox.opened.as_deref());
        // `git checkout` succeeds although it could not replace the file.
        if end.contains("unable to unlink")
            && let Some(path) = uncommitted.iter().find(|path| is_named_in(&end, path))
        {
            return Some(format!("[Git could not replace {}: {NOT_REPLACED}]", path.display()));
        }
        if let Some(path) = sandbox.closed.met_by(&self.command, outcome, sandbox.opened.as_deref()) {
            let path = path.display();
            return Some(format!("[{path} is closed to commands. If the task needs it, give that path as `reads`.]"));
        }
        if outcome.is_error && SAFETY.blocked.iter().any(|sign| end.contains(sign)) {
            return Some(sandbox.blocked.to_owned());
        }
        let may_matter = outcome.is_error || self.command.contains("commit");
        let path = uncommitted.iter().find(|path| jobs.announce(path) || may_matter)?;
        Some(format!("[{} {UNCOMMITTED}]", path.display()))
    }
}

/// `text` is in lower case.
fn is_named_in(text: &str, path: &Path) -> bool {
    path.file_name().is_some_and(|name| text.contains(&name.to_string_lossy().to_lowercase()))
}
