//! The process that owns one command. It is this same binary, started with [`SUPERVISOR_ARGUMENT`].
//!
//! It reads a [`Launch`] as one line of standard input. It writes a byte to standard output when the command has
//! started and another when it has ended; those only wake the runtime, which may be long gone.

use std::fs::File;
use std::io::{self, BufRead, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::files::{Ending, JobFiles, Status};
use super::output::Capture;
use super::platform::{self, Tree};
use crate::exec::sandbox::guard::Guard;

pub const SUPERVISOR_ARGUMENT: &str = "__supervise";
const TICK: Duration = Duration::from_millis(50);
const PATROL: Duration = Duration::from_secs(1);
/// How long a process has to clean up before it is killed.
const GRACE: Duration = Duration::from_secs(1);
/// How long output may take to arrive after the shell has exited, while other processes keep the pipe open.
const DRAIN: Duration = Duration::from_millis(200);
/// Set aside when the job is claimed, so that its status can be written on a disk that has filled up since.
const STATUS_BYTES: usize = 1024;

/// A program to run under a supervisor.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// On top of the supervisor's own.
    pub variables: Vec<(String, String)>,
    pub folder: PathBuf,
    pub deadline: Duration,
    /// End it when the runtime ends, instead of outliving it.
    pub tethered: bool,
    /// Paths whose changes are undone when it ends.
    pub watched: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub(super) jobs_folder: PathBuf,
    pub(super) id: String,
    pub(super) launch: Launch,
}

pub(crate) enum News {
    ShellExited(Ending),
    /// Every process of the tree has ended.
    #[cfg_attr(windows, allow(dead_code))]
    TreeEnded,
    OutputClosed,
}

/// The supervisor's `main`. An error means that the command was not started.
pub fn supervise() -> io::Result<()> {
    let told_to_end = Arc::default();
    platform::detach(&told_to_end);
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let Order { jobs_folder, id, launch } = serde_json::from_str(&line)?;
    let files = JobFiles::new(&jobs_folder, &id);

    let lock = File::options().write(true).open(&files.lock)?;
    lock.lock()?;
    // A runtime that died may have sent a supervisor for the same job.
    if files.status.exists() || !files.go.exists() {
        return Ok(());
    }
    let capture = Arc::new(Mutex::new(Capture::new(File::create(&files.output)?)));
    let mut status_file = claim(&files.status, &jobs_folder)?;
    let undone = patrol(Guard::new(&launch.watched));
    let mut report = |ending: Ending, left_running: bool| {
        let lost_bytes = capture.lock().close();
        let status = json_line(&Status { ending, left_running, lost_bytes, undone: undone() });
        // If even this fails, the runtime finds the job lost, which is the truth as far as it can know.
        let _ = status_file.rewind().and_then(|()| status_file.write_all(&status));
        wake_runtime();
    };
    match Watch::start(&launch, &files.go, &capture, told_to_end) {
        Ok(mut watch) => {
            wake_runtime();
            let ending = watch.until_shell_ends();
            let left_running = !watch.is_over();
            report(ending, left_running);
            // What the shell left behind keeps the command's deadline.
            if watch.until(Watch::is_over).is_err() {
                watch.end_tree();
            }
            if left_running {
                undone();
            }
        }
        Err(error) => {
            report(Ending::NotStarted { problem: longhaul_core::text::brief(&error.to_string(), 200) }, false)
        }
    }
    Ok(())
}

/// Enforces `guard` now and then, since a job may run for days. The function does so once more, and returns how
/// many files have had to be put back.
fn patrol(guard: Guard) -> impl Fn() -> usize {
    let shared = Arc::new(Mutex::new((guard, 0)));
    let enforce = move || {
        let (guard, undone) = &mut *shared.lock();
        *undone += guard.enforce();
        *undone
    };
    let in_background = enforce.clone();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(PATROL);
            in_background();
        }
    });
    enforce
}

fn claim(path: &Path, folder: &Path) -> io::Result<File> {
    let mut file = File::create_new(path)?;
    let kept = file.write_all(&[b' '; STATUS_BYTES]).and_then(|()| platform::sync_new_file(&file, folder));
    kept.map(|()| file).inspect_err(|_| drop(std::fs::remove_file(path)))
}

pub(super) fn json_line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).unwrap_or_default();
    line.push(b'\n');
    line
}

fn wake_runtime() {
    let _ = io::stdout().write_all(b"\n");
}

struct Watch<'a> {
    tree: Tree,
    news: Receiver<News>,
    /// Keeps the channel open, so that waiting on it always waits.
    _sender: Sender<News>,
    go: &'a Path,
    started: Instant,
    deadline: Duration,
    shell: Option<Ending>,
    tree_ended: bool,
    output_ended: bool,
    told_to_end: Arc<AtomicBool>,
}

impl<'a> Watch<'a> {
    fn start(
        launch: &Launch,
        go: &'a Path,
        capture: &Arc<Mutex<Capture>>,
        told_to_end: Arc<AtomicBool>,
    ) -> io::Result<Self> {
        let (sender, news) = mpsc::channel();
        let (mut reader, writer) = io::pipe()?;
        let mut command = Command::new(&launch.program);
        command.args(&launch.arguments).envs(launch.variables.iter().cloned()).current_dir(&launch.folder);
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let tree = Tree::spawn(command, sender.clone())?;

        let (capture, output_sender) = (Arc::clone(capture), sender.clone());
        std::thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(size @ 1..) = reader.read(&mut buffer) {
                capture.lock().take(&buffer[..size]);
            }
            output_sender.send(News::OutputClosed)
        });
        if launch.tethered {
            let told_to_end = Arc::clone(&told_to_end);
            std::thread::spawn(move || {
                let _ = io::copy(&mut io::stdin(), &mut io::sink());
                told_to_end.store(true, Ordering::Relaxed);
            });
        }
        Ok(Self {
            tree,
            news,
            _sender: sender,
            go,
            started: Instant::now(),
            deadline: launch.deadline,
            shell: None,
            tree_ended: false,
            output_ended: false,
            told_to_end,
        })
    }

    fn is_over(&self) -> bool {
        self.shell.is_some() && self.output_ended && (self.tree_ended || !platform::SEES_TREE_END)
    }

    fn until_shell_ends(&mut self) -> Ending {
        if let Err(cut_short) = self.until(|watch| watch.shell.is_some()) {
            self.end_tree();
            return cut_short;
        }
        self.within(DRAIN, Self::is_over);
        if self.tree_ended {
            self.within(GRACE, Self::is_over);
        }
        self.shell.clone().unwrap_or(Ending::Stopped)
    }

    /// Waits for `condition`, unless the deadline or a request to stop comes first.
    fn until(&mut self, condition: impl Fn(&Self) -> bool + Copy) -> Result<(), Ending> {
        while !self.within(TICK.min(self.deadline.saturating_sub(self.started.elapsed())), condition) {
            if self.started.elapsed() >= self.deadline {
                return Err(Ending::TimedOut { after_ms: self.deadline.as_millis() as u64 });
            } else if self.told_to_end.load(Ordering::Relaxed) || !self.go.exists() {
                return Err(Ending::Stopped);
            }
        }
        Ok(())
    }

    fn within(&mut self, time: Duration, condition: impl Fn(&Self) -> bool) -> bool {
        let end = Instant::now() + time;
        while !condition(self) {
            match self.news.recv_timeout(end.saturating_duration_since(Instant::now())) {
                Ok(News::ShellExited(ending)) => self.shell = Some(ending),
                Ok(News::TreeEnded) => self.tree_ended = true,
                Ok(News::OutputClosed) => self.output_ended = true,

                Err(_) => return false,
            }
        }
        true
    }

    /// Asks, then insists; and again, for processes that were forked meanwhile.
    fn end_tree(&mut self) {
        const ROUNDS: u32 = 40;
        for round in 0..ROUNDS {
            // With the tree gone, its id may be someone else's.
            if !self.tree_ended {
                self.tree.end(round > 0);
            }
            if self.within(if round == 0 { GRACE } else { TICK }, Self::is_over) {
                return;
            }
        }
    }
}
