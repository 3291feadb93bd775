//! The runtime's side of supervised commands: starting, waiting, stopping and collecting.

mod unsupervised;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::fmt::Display;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use longhaul_core::event::Effect;
use longhaul_core::secrets::Secrets;
use longhaul_core::settings;
use longhaul_core::text;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::environment::{Shell, without_logins};
use super::job_files::{JobFiles, State};
use super::launch::{Launch, Order, json_line};
use super::limits::Limits;
use super::safety::SAFETY;
use super::sandbox::{MASKED_COPIES_FOLDER, NETWORK_FILE_EXTENSION};
use super::supervisor::SUPERVISOR_ARGUMENT;
use super::{platform, report};
use crate::outcome::blocking;
use crate::reading::mask_key_shapes;
use crate::{Failure, Outcome};

/// How often to look at a job whose supervisor was started by another process.
const POLL: Duration = Duration::from_millis(50);
/// Longer than a supervisor takes to end a tree that resists.
const STOP_PATIENCE: Duration = Duration::from_secs(10);
const STOP_POLL: Duration = Duration::from_millis(10);
/// How long to wait for a supervisor's signal before looking at the job's files anyway.
const SIGNAL_PATIENCE: Duration = Duration::from_millis(500);
/// A low estimate, so that a running job's latest output fits the room that it is given.
const BYTES_PER_TOKEN: u64 = 2;
const TAIL_BYTES: u64 = 8 << 10;

/// One run's commands.
#[derive(Clone)]
pub struct Jobs(Arc<Inner>);

struct Inner {
    folder: PathBuf,
    environment: Vec<(OsString, OsString)>,
    settings: settings::Shell,
    shell: Result<Shell, String>,
    /// The keys in the project's files. A sandbox cannot cover every such file, and there may be no sandbox.
    project_keys: Mutex<Secrets>,
    /// The covered files that the model has been told of.
    announced: Mutex<HashSet<PathBuf>>,
    /// For each job, how much it had printed at the last prompt that the model was told of.
    announced_prompts: Mutex<HashMap<String, u64>>,
}

/// The connection to a supervisor that this process started. A tethered command ends when it is dropped.
pub struct Tether(Child);

impl Jobs {
    /// Jobs whose files are in `folder`, and whose whole environment is `environment`.
    pub fn new(folder: PathBuf, environment: Vec<(OsString, OsString)>, settings: settings::Shell) -> Self {
        let shell = Shell::find(settings.path.as_deref());
        Self(Arc::new(Inner {
            folder,
            environment,
            settings,
            shell,
            project_keys: Mutex::default(),
            announced: Mutex::default(),
            announced_prompts: Mutex::default(),
        }))
    }

    /// Jobs with the same environment, whose files are in another `folder`.
    pub(crate) fn in_folder(&self, folder: PathBuf) -> Self {
        Self::new(folder, self.0.environment.clone(), self.0.settings.clone())
    }

    /// The program that a command in `folder` would run by this `name`.
    pub(crate) fn find_program(&self, name: &str, folder: &Path) -> Option<PathBuf> {
        let (_, paths) = self.0.environment.iter().find(|(variable, _)| variable.eq_ignore_ascii_case("PATH"))?;
        which::which_in(name, Some(paths), folder).ok()
    }

    /// Masks `secrets` in all output from now on.
    pub(crate) fn mask_from_now_on(&self, secrets: &[String]) {
        let mut keys = self.0.project_keys.lock();
        *keys = keys.with(secrets.iter().map(String::as_str));
    }

    /// Notes that the model is told of the covered file at `path`, and returns whether that is the first time.
    pub(crate) fn announce(&self, path: &Path) -> bool {
        self.0.announced.lock().insert(path.to_owned())
    }

    /// The same for the prompt with which job `id` has printed `length` bytes.
    pub(super) fn announce_prompt(&self, id: &str, length: u64) -> bool {
        self.0.announced_prompts.lock().insert(id.to_owned(), length) != Some(length)
    }

    fn mask(&self, mut outcome: Outcome) -> Outcome {
        let without_known_keys = self.0.project_keys.lock().mask(outcome.text);
        outcome.text = mask_key_shapes(&without_known_keys);
        outcome
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.0.folder
    }

    pub(super) fn files(&self, id: &str) -> JobFiles {
        JobFiles::new(&self.0.folder, id)
    }

    pub fn default_deadline(&self, background: bool) -> Duration {
        if background { self.0.settings.background_timeout.0 } else { self.0.settings.timeout.0 }
    }

    /// Whether commands' processes outlast a turn that is not cancelled.
    pub fn keep_running(&self) -> bool {
        self.0.settings.keep_running
    }

    pub(crate) fn shell_launch(&self, command: &str, folder: &Path, deadline: Duration) -> Result<Launch, Failure> {
        let shell = self.0.shell.clone().map_err(Failure)?;
        let (arguments, variables) = platform::shell_arguments(&shell, command);
        let leftover_deadline = if self.keep_running() { Some(self.default_deadline(true)) } else { None };
        Ok(Launch {
            program: shell.path,
            arguments,
            variables,
            folder: folder.to_owned(),
            deadline,
            leftover_deadline,
            ..Launch::default()
        })
    }

    /// `launch`, without the password of a proxy or a package index.
    pub(crate) fn without_logins(&self, mut launch: Launch) -> Launch {
        launch.variables.extend(without_logins(&self.0.environment, &self.0.settings.pass_env));
        launch
    }

    /// Marks job `id` as one that may start. Without this mark, a job with no status is taken as lost.
    pub fn allow(&self, id: &str) -> Result<(), Failure> {
        self.create_files(id)
            .map_err(|error| Failure(format!("Not run: cannot write to {}: {error}", self.0.folder.display())))
    }

    fn create_files(&self, id: &str) -> io::Result<()> {
        std::fs::create_dir_all(&self.0.folder)?;
        let files = self.files(id);
        for path in [&files.lock, &files.go] {
            File::options().create(true).append(true).open(path)?;
        }
        Ok(())
    }

    /// Takes back the mark of every job that has not started. Where a run can move between machines, such a job may
    /// have been run on another since it was marked here.
    pub fn withdraw_unstarted(&self) {
        for id in self.ids() {
            let files = self.files(&id);
            if files.state() == State::Unstarted {
                let _ = std::fs::remove_file(files.go);
            }
        }
    }

    /// Starts job `id`, unless it has been started before, by whatever process.
    pub async fn start(&self, id: &str, launch: Result<Launch, Failure>) -> Result<Option<Tether>, Failure> {
        let files = self.files(id);
        if files.state() != State::Unstarted {
            return Ok(None);
        }

        let launch = launch?;
        let limits = if launch.tethered { None } else { Some(Limits::DEFAULT) };
        let order = Order { jobs_folder: self.0.folder.clone(), id: id.to_owned(), launch, limits };
        let mut tether = self.spawn_supervisor(&order).await.map_err(supervisor_failure)?;
        while files.state() == State::Unstarted {
            let is_alive = tether.listen().await;
            if !is_alive && files.state() == State::Unstarted {
                let complaint = tether.0.wait_with_output().await.map(|output| output.stderr).unwrap_or_default();
                return Err(supervisor_failure(text::decode(&complaint).0.trim()));
            }
        }
        Ok(Some(tether))
    }

    /// Starts a command of the user's own as job `id`, outside the sandbox. It ends when its tether is dropped.
    pub async fn start_for_user(&self, id: &str, command: &str, folder: &Path) -> Result<Option<Tether>, Failure> {
        let launch = self.shell_launch(command, folder, self.default_deadline(true))?;
        self.allow(id)?;
        self.start(id, Ok(Launch { tethered: true, leftover_deadline: None, ..launch })).await
    }

    async fn spawn_supervisor(&self, order: &Order) -> io::Result<Tether> {
        let mut command = Command::new(platform::own_program()?);
        command.arg(SUPERVISOR_ARGUMENT).current_dir(&self.0.folder);
        command.env_clear().envs(self.0.environment.iter().cloned());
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

    pub async fn wait(&self, id: &str, tether: &mut Option<Tether>) {
        while !self.has_ended(id) {
            let Some(supervisor) = tether.as_mut() else {
                tokio::time::sleep(POLL).await;
                continue;
            };
            let is_alive = supervisor.listen().await;
            if !is_alive {
                *tether = None;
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
                tokio::time::sleep(STOP_POLL).await;
            }
        };
        let _ = tokio::time::timeout(STOP_PATIENCE, gone).await;
    }

    /// Ends every job, and whatever finished commands left running. Their output can still be collected.
    pub async fn stop_all(&self) {
        self.stop_each(&self.ids()).await;
    }

    pub async fn stop_each(&self, ids: &[String]) {
        // All are told first, so that they end at the same time.
        for id in ids {
            let _ = std::fs::remove_file(self.files(id).go);
        }
        for id in ids {
            self.stop(id).await;
        }
    }

    /// Removes the files of jobs that are over and not `needed`. Call it only when the journal is on the disk:
    /// until then, those files are the proof that a command has run.
    pub fn sweep(&self, needed: impl Fn(&str) -> bool) {
        for id in self.ids() {
            let files = self.files(&id);
            if !needed(&id) && !files.is_supervised() && !files.has_late_hosts() {
                files.remove();
            }
        }
        self.remove_stale_network_files();
        if self.ids().is_empty() {
            let _ = std::fs::remove_dir_all(self.0.folder.join(MASKED_COPIES_FOLDER));
        }
        let _ = std::fs::remove_dir(&self.0.folder);
    }

    /// A sandbox records its network in a file that is named for its supervisor's process id.
    fn remove_stale_network_files(&self) {
        for entry in std::fs::read_dir(&self.0.folder).into_iter().flatten().flatten() {
            let path = entry.path();
            if path.extension().is_none_or(|extension| extension != NETWORK_FILE_EXTENSION) {
                continue;
            }
            let supervisor = Path::new("/proc").join(path.file_stem().unwrap_or_default());
            if self.ids().is_empty() || !supervisor.exists() {
                let _ = std::fs::remove_file(&path);
            }
        }
    }

    pub fn ids(&self) -> Vec<String> {
        let names = std::fs::read_dir(&self.0.folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        names.filter_map(|name| Some(name.to_str()?.strip_suffix(".lock")?.to_owned())).collect()
    }

    /// When each job ended, or now for one that still runs. One that was lost track of is left out.
    pub fn end_times(&self) -> BTreeMap<String, Timestamp> {
        let mut ends = BTreeMap::new();
        for id in self.ids() {
            let files = self.files(&id);
            let end = match files.state() {
                State::Ended(_) => files.ended_at(),
                State::Running => Some(Timestamp::now()),
                State::Unstarted | State::Lost => None,
            };
            if let Some(end) = end {
                ends.insert(id, end);
            }
        }
        ends
    }

    /// A background job's whole output, if it has ended.
    pub async fn collect(&self, id: &str) -> Option<Outcome> {
        if !self.has_ended(id) {
            return None;
        }
        let mut outcome = self.report(id).await.with([Effect::JobEnded { job: id.to_owned() }]);
        if self.was_confined(id) && SAFETY.seems_blocked(&outcome, "") {
            outcome.text.insert_str(0, "[The sandbox may have blocked this.]\n");
        }
        outcome.text.insert_str(0, &format!("Job {id} has ended.\n"));
        Some(outcome)
    }

    fn was_confined(&self, id: &str) -> bool {
        matches!(self.files(id).state(), State::Ended(status) if status.was_confined)
    }

    /// All that a job has printed, and how it ended.
    pub async fn report(&self, id: &str) -> Outcome {
        let files = self.files(id);
        let keep_running = self.keep_running();
        let outcome = blocking(move || Ok(report::whole_outcome(&files, keep_running))).await;
        self.mask(outcome.unwrap_or_else(Outcome::from))
    }

    /// The last lines that job `id` has printed, for a person who watches it.
    pub fn tail(&self, id: &str) -> String {
        let bytes = report::last_lines(&self.files(id).output, TAIL_BYTES).unwrap_or_default();
        self.mask(Outcome::text(text::decode(&bytes).0)).text
    }

    /// The end of a running job's output, in about `room` tokens.
    pub(crate) fn peek(&self, id: &str, room: u64) -> Outcome {
        self.latest_output(id, room, &format!("job {id} is still running; this is its latest output"))
    }

    pub(super) fn latest_output(&self, id: &str, room: u64, remark: &str) -> Outcome {
        let bytes = report::last_lines(&self.files(id).output, room * BYTES_PER_TOKEN).unwrap_or_default();
        let (output, _) = text::decode(&bytes);
        let text = format!("{}\n[{remark}]", output.trim_end());
        let mut outcome = Outcome::text(text);
        report::add_connections(&mut outcome, &self.files(id));
        self.mask(outcome)
    }

    /// The hosts of the commands whose processes went on after their results. Call it once those have been stopped.
    pub fn take_late_hosts(&self) -> Vec<String> {
        let mut hosts = Vec::new();
        for files in self.ids().iter().map(|id| self.files(id)).filter(JobFiles::has_late_hosts) {
            hosts.extend(report::connections(&files).into_iter().flat_map(|connections| connections.reached));
            let _ = std::fs::remove_file(&files.hosts);
        }
        hosts
    }
}

impl Tether {
    /// Waits for a signal from the supervisor, or for a moment. Returns false once the supervisor has exited.
    async fn listen(&mut self) -> bool {
        let Some(output) = &mut self.0.stdout else { return false };
        let signal = tokio::time::timeout(SIGNAL_PATIENCE, output.read_u8()).await;
        !matches!(signal, Ok(Err(_)))
    }
}

fn supervisor_failure(problem: impl Display) -> Failure {
    Failure(format!("Not run: its supervisor could not start: {problem}"))
}
