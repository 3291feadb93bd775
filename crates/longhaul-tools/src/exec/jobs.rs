//! The runtime's side of supervised commands: starting, waiting, stopping and collecting.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use longhaul_core::event::Effect;
use longhaul_core::secrets::Secrets;
use longhaul_core::settings::{self, Span};
use longhaul_core::text;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::environment::blanked_logins;
use super::files::{Ending, JobFiles, State, Status};
use super::supervisor::{Order, json_line};
use super::{Launch, SUPERVISOR_ARGUMENT, Shell, platform};
use crate::exec::sandbox::STAND_INS;
use crate::reading::mask_key_shapes;
use crate::tool::blocking;
use crate::{Failure, Outcome};

/// How often to look at a job whose supervisor was started by another process.
const POLL: Duration = Duration::from_millis(50);
/// Longer than a supervisor takes to end a tree that resists.
const STOP_PATIENCE: Duration = Duration::from_secs(10);

/// One run's commands.
#[derive(Clone)]
pub struct Jobs(Arc<Inner>);

struct Inner {
    folder: PathBuf,
    environment: Vec<(OsString, OsString)>,
    settings: settings::Shell,
    shell: Result<Shell, String>,
    /// The keys in the project's files. A sandbox cannot cover every such file, and there may be no sandbox.
    concealed: Mutex<Secrets>,
}

/// The line to a supervisor that this process started. A tethered command ends when it is dropped.
pub struct Tether(Child);

impl Jobs {
    /// Jobs whose files are in `folder`, and whose whole environment is `environment`.
    pub fn new(folder: PathBuf, environment: Vec<(OsString, OsString)>, settings: settings::Shell) -> Self {
        let shell = Shell::find(settings.path.as_deref());
        Self(Arc::new(Inner { folder, environment, settings, shell, concealed: Mutex::default() }))
    }

    /// Masks `secrets` in all output from now on.
    pub(super) fn conceal(&self, secrets: &[String]) {
        let mut concealed = self.0.concealed.lock();
        *concealed = concealed.with(secrets.iter().map(String::as_str));
    }

    fn mask(&self, mut outcome: Outcome) -> Outcome {
        outcome.text = mask_key_shapes(&self.0.concealed.lock().mask(outcome.text));
        outcome
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.0.folder
    }

    /// Runs one of the user's own short commands with `input`, outside the sandbox and without a supervisor.
    pub async fn converse(
        &self,
        command: &str,
        folder: &Path,
        input: String,
        limit: Duration,
    ) -> Result<std::process::Output, String> {
        /// Ends the command's group unless it has been waited for.
        struct Reaper(Option<u32>);
        impl Drop for Reaper {
            fn drop(&mut self) {
                self.0.into_iter().for_each(platform::end_group);
            }
        }
        let launch = self.shell_launch(command, folder, limit).map_err(|failure| failure.0)?;
        let mut command = Command::new(launch.program);
        command
            .args(launch.arguments)
            .env_clear()
            .envs(self.0.environment.iter().cloned())
            .envs(launch.variables)
            .current_dir(folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        platform::isolate(command.as_std_mut());
        let mut child = command.spawn().map_err(|error| error.to_string())?;
        let (mut reaper, pipe) = (Reaper(child.id()), child.stdin.take());
        // It need not read its input.
        let feed = async move { pipe?.write_all(input.as_bytes()).await.ok() };
        let outcome = tokio::time::timeout(limit, async { tokio::join!(feed, child.wait_with_output()).1 }).await;
        let output = outcome.map_err(|_| format!("it took over {}", Span(limit)))?;
        reaper.0 = None;
        output.map_err(|error| error.to_string())
    }

    fn files(&self, id: &str) -> JobFiles {
        JobFiles::new(&self.0.folder, id)
    }

    pub fn default_deadline(&self, background: bool) -> Duration {
        if background { self.0.settings.background_timeout.0 } else { self.0.settings.timeout.0 }
    }

    pub(super) fn shell_launch(&self, command: &str, folder: &Path, deadline: Duration) -> Result<Launch, Failure> {
        let shell = self.0.shell.clone().map_err(Failure)?;
        let (arguments, variables) = platform::shell_arguments(&shell, command);
        Ok(Launch {
            program: shell.path,
            arguments,
            variables,
            folder: folder.to_owned(),
            deadline,
            tethered: false,
            watched: Vec::new(),
        })
    }

    /// `launch`, for a command that has no network, and so no use for the password of a proxy or a package index.
    pub(super) fn without_logins(&self, mut launch: Launch) -> Launch {
        launch.variables.extend(blanked_logins(&self.0.environment, &self.0.settings.pass_env));
        launch
    }

    /// Marks job `id` as one that may start. Without this mark, a job with no status is taken as lost.
    pub fn allow(&self, id: &str) -> Result<(), Failure> {
        let files = self.files(id);
        let touch = |path: &Path| File::options().create(true).append(true).open(path).map(drop);
        let made =
            std::fs::create_dir_all(&self.0.folder).and_then(|()| touch(&files.lock)).and_then(|()| touch(&files.go));
        made.map_err(|error| Failure(format!("Not run: cannot write to {}: {error}", self.0.folder.display())))
    }

    /// Takes back the mark of every job that has not started. Where a run can move between machines, such a job may
    /// have been run on another since it was marked here.
    pub fn withdraw_unstarted(&self) {
        let unstarted =
            self.ids().into_iter().map(|id| self.files(&id)).filter(|files| files.state() == State::Unstarted);
        unstarted.for_each(|files| drop(std::fs::remove_file(files.go)));
    }

    /// Starts job `id`, unless it has been started before, by whatever process.
    pub async fn start(&self, id: &str, launch: Result<Launch, Failure>) -> Result<Option<Tether>, Failure> {
        let files = self.files(id);
        if files.state() != State::Unstarted {
            return Ok(None);
        }
        let order = Order { jobs_folder: self.0.folder.clone(), id: id.to_owned(), launch: launch? };
        let not_run =
            |problem: &dyn std::fmt::Display| Failure(format!("Not run: its supervisor could not start: {problem}"));
        let mut tether = self.spawn_supervisor(&order).await.map_err(|error| not_run(&error))?;
        while files.state() == State::Unstarted {
            if !tether.listen().await && files.state() == State::Unstarted {
                let complaint = tether.0.wait_with_output().await.map(|output| output.stderr).unwrap_or_default();
                return Err(not_run(&text::decode(&complaint).0.trim()));
            }
        }
        Ok(Some(tether))
    }

    async fn spawn_supervisor(&self, order: &Order) -> io::Result<Tether> {
        let mut command = Command::new(platform::own_program()?);
        command
            .arg(SUPERVISOR_ARGUMENT)
            .env_clear()
            .envs(self.0.environment.iter().cloned())
            .current_dir(&self.0.folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        platform::prepare_supervisor(command.as_std_mut());
        let mut child = command.spawn()?;
        if let Some(input) = &mut child.stdin {
            input.write_all(&json_line(order)).await?;
        }
        Ok(Tether(child))
    }

    pub fn has_ended(&self, id: &str) -> bool {
        self.files(id).state() != State::Running
    }

    pub(crate) async fn wait(&self, id: &str, tether: &mut Option<Tether>) {
        while !self.has_ended(id) {
            match tether {
                Some(live) => drop(if live.listen().await { None } else { tether.take() }),
                None => tokio::time::sleep(POLL).await,
            }
        }
    }

    /// Ends job `id` with all its processes, and waits for that.
    pub async fn stop(&self, id: &str) {
        let files = self.files(id);
        // Removing a file works on a full disk, and from any process.
        let _ = std::fs::remove_file(&files.go);
        let gone = async {
            while files.is_supervised() {
                tokio::time::sleep(POLL / 5).await;
            }
        };
        let _ = tokio::time::timeout(STOP_PATIENCE, gone).await;
    }

    /// Ends every job, and whatever finished commands left running. Their output can still be collected.
    pub async fn stop_all(&self) {
        self.stop_each(&self.ids()).await;
    }

    pub async fn stop_each(&self, ids: &[String]) {
        ids.iter().for_each(|id| drop(std::fs::remove_file(self.files(id).go)));
        for id in ids {
            self.stop(id).await;
        }
    }

    /// Removes the files of jobs that are over and not `needed`. Call it only when the journal is on the disk:
    /// until then, those files are the proof that a command has run.
    pub fn sweep(&self, needed: impl Fn(&str) -> bool) {
        let unneeded = self.ids().into_iter().filter(|id| !needed(id)).map(|id| self.files(&id));
        unneeded.filter(|files| !files.is_supervised()).for_each(|files| files.remove());
        // A sandbox notes its network under its supervisor's process id.
        for note in std::fs::read_dir(&self.0.folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let is_stale =
                || self.ids().is_empty() || !Path::new("/proc").join(note.file_stem().unwrap_or_default()).exists();
            if note.extension().is_some_and(|extension| extension == "net") && is_stale() {
                let _ = std::fs::remove_file(&note);
            }
        }
        if self.ids().is_empty() {
            let _ = std::fs::remove_dir_all(self.0.folder.join(STAND_INS));
        }
        let _ = std::fs::remove_dir(&self.0.folder);
    }

    pub fn ids(&self) -> Vec<String> {
        let names = std::fs::read_dir(&self.0.folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        names.filter_map(|name| Some(name.to_str()?.strip_suffix(".lock")?.to_owned())).collect()
    }

    /// When each job ended, or now for one that still runs. One that was lost track of is left out.
    pub fn ends(&self) -> BTreeMap<String, Timestamp> {
        let mut ends = BTreeMap::new();
        for id in self.ids() {
            let files = self.files(&id);
            let end = match files.state() {
                State::Ended(_) => files.ended_at(),
                State::Running => Some(Timestamp::now()),
                State::Unstarted | State::Lost => None,
            };
            ends.extend(end.map(|end| (id, end)));
        }
        ends
    }

    /// A background job's whole output, if it has ended.
    pub async fn collect(&self, id: &str) -> Option<Outcome> {
        if !self.has_ended(id) {
            return None;
        }
        let mut outcome = self.report(id).await.with([Effect::JobEnded { job: id.to_owned() }]);
        outcome.text.insert_str(0, &format!("Job {id} has ended.\n"));
        Some(outcome)
    }

    /// All that a job has printed, and how it ended.
    pub async fn report(&self, id: &str) -> Outcome {
        let files = self.files(id);
        let read =
            move || {
                let mut effects = Vec::new();
                let (closing, is_error) = match files.state() {
                State::Ended(status) => {
                    let left_running = status.left_running;
                    effects.extend(files.ended_at().map(|at| Effect::CommandEnded { at, left_running }));
                    (describe(&status), status.ending != Ending::Exited { code: 0 })
                }
                State::Unstarted => ("[not run]".to_owned(), true),
                State::Running | State::Lost => {
                    ("[The outcome is unknown: the command was lost track of, and may have run in whole or in part. \
                      Check before you run it again.]".to_owned(), true)
                }
            };
                let mut text = text::decode(&std::fs::read(&files.output).unwrap_or_default()).0.into_owned();
                text.extend([if text.is_empty() || text.ends_with('\n') { "" } else { "\n" }, &closing]);
                Ok(Outcome { text, is_error, effects, ..Outcome::default() })
            };
        self.mask(blocking(read).await.unwrap_or_else(Outcome::from))
    }

    /// The end of a running job's output.
    pub(super) fn peek(&self, id: &str, room: u64) -> Outcome {
        let (mut end, most) = (Vec::new(), room * 2);
        let skipped = File::open(self.files(id).output).and_then(|mut file| {
            let skipped = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
            file.take(most).read_to_end(&mut end).map(|_| skipped)
        });
        // Starting at a line never starts inside a character, or inside a secret that would then go unmasked.
        let line_start = end.iter().position(|byte| matches!(byte, b'\n' | b'\r')).map_or(end.len(), |at| at + 1);
        let shown = if skipped.unwrap_or(0) > 0 { &end[line_start..] } else { &end };
        self.mask(Outcome::text(format!(
            "{}\n[job {id} is still running; this is its latest output]",
            text::decode(shown).0.trim_end()
        )))
    }
}

impl Tether {
    /// Waits for word from the supervisor, or a moment. False once it has exited.
    async fn listen(&mut self) -> bool {
        let Some(output) = &mut self.0.stdout else { return false };
        !matches!(tokio::time::timeout(POLL * 10, output.read_u8()).await, Ok(Err(_)))
    }
}

fn describe(status: &Status) -> String {
    let mut closing = match &status.ending {
        Ending::Exited { code } => format!("exit {code}"),
        Ending::Signalled { signal } => format!("killed by signal {signal}"),
        Ending::TimedOut { after_ms } => {
            format!(
                "stopped at its deadline of {}; for long work, raise `timeout` or use `background`",
                Span(Duration::from_millis(*after_ms))
            )
        }
        Ending::Stopped => "stopped on request before it had finished".to_owned(),
        Ending::NotStarted { problem } => format!("not run: {problem}"),
    };
    if status.lost_bytes > 0 {
        closing.push_str(&format!("; {} bytes of output were not kept", status.lost_bytes));
    }
    if status.undone > 0 {
        closing
            .push_str("; its changes to git's hooks, to git settings that run programs, or to .longhaul were undone");
    }
    if status.left_running {
        closing.push_str("; it left processes running, which end at its deadline or with your turn");
    }
    format!("[{closing}]")
}
