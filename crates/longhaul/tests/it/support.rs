//! What all the tests share: a scratch home and workspace, and the processes that run in them.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use longhaul_testkit::{Provider, Reply, call};
use rustix::process::{Pid, Signal};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const KEY: &str = "sk-test-0123456789abcdefghijklmnop";
pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_longhaul");
/// How much of the end of a process's output a failed test prints.
const MAX_OUTPUT_SHOWN: usize = 1500;
/// How long a test waits for anything. It is generous, since the machine may be busy. It is still less than the ten
/// minutes that tests use for "forever", so a run that sits through such a pause fails its test.
pub(crate) const MAX_WAIT: Duration = Duration::from_secs(300);
/// The smallest PNG.
pub(crate) const PIXEL: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\0\0\0\rIDATx\x9cc\xf8\xcf\xc0\xf0\x1f\0\x05\0\x01\xff\x89\x99=\x1d\0\0\0\0IEND\xaeB`\x82";
/// A real model on two busy cores needs longer.
const MAX_WAIT_WITH_REAL_MODEL: Duration = Duration::from_secs(900);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(3);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A scratch home and workspace, and a provider that the usual variables point to.
pub(crate) struct Trial {
    pub(crate) root: TempDir,
    pub(crate) provider: Provider,
    pub(crate) variables: Vec<(&'static str, String)>,
    /// How many have been launched, so that each gets files of its own for its output.
    processes: AtomicUsize,
}

/// A process, which is killed when this is dropped.
pub(crate) struct Running {
    child: Child,
    /// Where its output goes, with the extensions `out` and `err`.
    log: PathBuf,
}

/// The exit code and output of a process that has ended.
#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) code: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

pub(crate) fn shell(command: &str) -> Reply {
    call("shell", json!({"command": command}))
}

pub(crate) fn read(path: &str) -> Reply {
    call("read_file", json!({"paths": [path]}))
}

pub(crate) fn write(path: &str, content: &str) -> Reply {
    call("write_file", json!({"path": path, "content": content}))
}

/// The highest `N` for which `text` has `{prefix}N.`, or else 0. From this a scripted model learns how far it
/// has come.
pub(crate) fn highest_number_after(text: &str, prefix: &str) -> usize {
    let numbers = text.split(prefix).skip(1).filter_map(|rest| rest.split('.').next()?.parse::<usize>().ok());
    numbers.max().unwrap_or(0)
}

impl Trial {
    pub(crate) fn new(provider: Provider) -> Self {
        let root = TempDir::new().unwrap();
        let variables = vec![
            ("OPENAI_BASE_URL", provider.url()),
            ("OPENAI_API_KEY", KEY.to_owned()),
            ("OPENAI_MODEL", "test".to_owned()),
        ];
        let trial = Self { root, provider, variables, processes: AtomicUsize::new(0) };
        std::fs::create_dir(trial.path("")).unwrap();
        trial
    }

    pub(crate) fn in_order(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::new(Provider::in_order(replies))
    }

    pub(crate) fn without_model() -> Self {
        Self { variables: vec![], ..Self::in_order([]) }
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("工作 space").join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn configure(&self, yaml: &str) {
        self.write("../home/config.yaml", yaml);
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub(crate) fn database(&self) -> rusqlite::Connection {
        std::fs::create_dir_all(self.home()).unwrap();
        let database = rusqlite::Connection::open(self.home().join("journal.db")).unwrap();
        database.busy_timeout(MAX_WAIT).unwrap();
        database
    }

    /// `program` in the workspace, with nothing of the real environment but the path.
    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.path("")).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.root.path()).env("TMPDIR", self.root.path()).env("LONGHAUL_HOME", self.home());
        command.envs(self.variables.iter().cloned()).stdin(Stdio::null());
        command
    }

    pub(crate) fn launch(&self, command: &mut Command) -> Running {
        let number = self.processes.fetch_add(1, Ordering::Relaxed);
        let log = self.root.path().join(format!("process-{number}"));
        let file = |extension: &str| std::fs::File::create(log.with_extension(extension)).unwrap();
        let child = command.stdout(file("out")).stderr(file("err")).spawn().unwrap();
        Running { child, log }
    }

    pub(crate) fn spawn(&self, arguments: &[&str]) -> Running {
        self.launch(self.command(BINARY).args(arguments))
    }

    pub(crate) fn cli(&self, arguments: &[&str]) -> Finished {
        self.spawn(arguments).finish()
    }

    /// Starts an unattended run with these `KEY=VALUE` settings.
    pub(crate) fn start(&self, settings: &[&str]) -> Running {
        self.start_task("Do the work.", settings)
    }

    /// An unattended run of `task`, to its end.
    pub(crate) fn task(&self, task: &str, settings: &[&str]) -> Finished {
        self.start_task(task, settings).finish()
    }

    fn start_task(&self, task: &str, settings: &[&str]) -> Running {
        let mut arguments = vec!["run", task, "--json"];
        for &setting in ["approve=all", "retry.base_delay=1ms"].iter().chain(settings) {
            arguments.extend(["--set", setting]);
        }
        self.spawn(&arguments)
    }

    /// A whole run that must complete, with every request well formed.
    #[track_caller]
    pub(crate) fn run(&self, settings: &[&str]) -> Finished {
        let finished = self.start(settings).finish().ended("completed");
        assert_eq!(self.provider.refusals(), [""; 0]);
        finished
    }

    pub(crate) fn resume(&self, flags: &[&str]) -> Finished {
        self.cli(&[&["resume", "--json"], flags].concat())
    }

    /// Waits until the file `name` holds a whole line.
    pub(crate) fn wait_for_file(&self, name: &str) {
        wait_for(name, || self.read(name).ends_with('\n'));
    }

    /// Whether the process whose id a command wrote to `name` is alive.
    pub(crate) fn is_alive(&self, name: &str) -> bool {
        let id: i32 = self.read(name).trim().parse().unwrap();
        rustix::process::test_kill_process(Pid::from_raw(id).unwrap()).is_ok()
    }
}

impl Running {
    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn interrupt(&self) {
        self.signal(Signal::INT);
    }

    pub(crate) fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    pub(crate) fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// What it has written to standard error so far.
    #[cfg(feature = "system-tests")]
    pub(crate) fn remarks(&self) -> String {
        std::fs::read_to_string(self.log.with_extension("err")).unwrap()
    }

    /// What it has printed so far.
    pub(crate) fn output(&self) -> String {
        std::fs::read_to_string(self.log.with_extension("out")).unwrap()
    }

    pub(crate) fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub(crate) fn finish(mut self) -> Finished {
        wait_for("the process to end", || self.has_exited());
        let read = |extension: &str| std::fs::read_to_string(self.log.with_extension(extension)).unwrap();
        Finished { out: read("out"), err: read("err"), code: self.child.wait().unwrap().code() }
    }

    /// `kill -9`, which dropping it does.
    pub(crate) fn kill(self) {}
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Finished {
    pub(crate) fn events(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub(crate) fn of_type(&self, kind: &str) -> Vec<Value> {
        self.events().into_iter().filter(|event| event["type"] == kind).collect()
    }

    pub(crate) fn last(&self) -> Value {
        self.events().pop().unwrap_or_default()
    }

    #[track_caller]
    pub(crate) fn exited(self, code: i32) -> Self {
        let tail_start = self.out.floor_char_boundary(self.out.len().saturating_sub(MAX_OUTPUT_SHOWN));
        assert_eq!(self.code, Some(code), "{}\n{}", self.err, &self.out[tail_start..]);
        self
    }

    /// Checks the last event, and the exit code that goes with its status.
    #[track_caller]
    pub(crate) fn ended(self, status: &str) -> Self {
        let code = match status {
            "completed" => 0,
            "failed" | "interrupted" | "gave_up" => 1,
            "cancelled" => 130,
            _ => 3,
        };
        let finished = self.exited(code);
        let last = finished.last();
        assert_eq!([&last["type"], &last["status"]], ["run_finished", status], "{last}");
        finished
    }

    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        assert!(self.out.contains(words) || self.err.contains(words), "no {words:?} in:\n{}\n{}", self.out, self.err);
        self
    }
}

/// For a test in which some work has to come before a time that the product keeps, such as a deadline. `attempt` gets
/// a number of seconds, and returns whether that was enough. On a busy machine it is called again, with more.
#[track_caller]
pub(crate) fn with_enough_time(what: &str, mut attempt: impl FnMut(u64) -> bool) {
    for seconds in [1, 4, 16, 48] {
        if attempt(seconds) {
            return;
        }
    }
    panic!("no time was enough for {what}");
}

#[track_caller]
pub(crate) fn wait_for(what: &str, mut condition: impl FnMut() -> bool) {
    let has_real_model = std::thread::current().name().is_some_and(|test| test.starts_with("llama::"));
    let max_wait = if has_real_model { MAX_WAIT_WITH_REAL_MODEL } else { MAX_WAIT };
    let start = Instant::now();
    while !condition() {
        let waited = start.elapsed();
        assert!(waited < max_wait, "timed out waiting for {what}");
        // A long wait looks less often, which leaves the processor to what it waits for.
        std::thread::sleep((waited / 20).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL));
    }
}
