//! Windows. A command is a Job Object, and runs in Git Bash.

use std::fs::File;
use std::io;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::Sender;
use std::time::Duration;

use parking_lot::Mutex;
use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};

use crate::exec::commands::Shell;
use crate::exec::commands::files::Ending;
use crate::exec::commands::supervisor::News;

/// A command counts as over when its output is closed.
pub(crate) const SEES_TREE_END: bool = false;
pub(crate) const UTF8_LOCALE: &str = "C.UTF-8";

/// The `bash` on the path is usually WSL's, which sees other files; Git's is found from `git` itself.
pub(crate) fn default_shell() -> Result<PathBuf, String> {
    let git = which::which("git").unwrap_or_default();
    let usual = [("ProgramFiles", "Git"), ("LocalAppData", r"Programs\Git")];
    let usual =
        usual.into_iter().filter_map(|(variable, folder)| Some(Path::new(&std::env::var_os(variable)?).join(folder)));
    let homes = git.ancestors().skip(2).take(2).map(Path::to_owned).chain(usual);
    homes.map(|home| home.join(r"bin\bash.exe")).find(|bash| bash.is_file()).ok_or_else(|| {
        "Commands need Git Bash. Install it with `winget install Git.Git`, or set shell.path.".to_owned()
    })
}

/// The arguments and variables that make `shell` run `command`.
pub(crate) fn shell_arguments(shell: &Shell, command: &str) -> (Vec<String>, Vec<(String, String)>) {
    if matches!(shell.name().as_str(), "pwsh" | "powershell") {
        return (["-NoProfile", "-NonInteractive", "-Command", command].map(String::from).into(), Vec::new());
    }
    // Git Bash splits its command line by other rules than Windows quotes it with, but a variable arrives intact.
    let arguments = ["-c", r#"eval "$LONGHAUL_COMMAND""#].map(String::from).into();
    let variables = [("LONGHAUL_COMMAND", command), ("MSYS2_ENV_CONV_EXCL", "LONGHAUL_COMMAND")];
    (arguments, variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into())
}

pub(crate) fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// A hidden console of its own, so that neither the user's closing nor a Ctrl+C reaches the supervisor.
pub(crate) fn prepare_supervisor(command: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
}

pub(crate) fn detach(_told_to_end: &Arc<AtomicBool>) {}

pub(crate) fn sync_new_file(file: &File, _: &Path) -> io::Result<()> {
    file.sync_all()
}

pub(crate) struct Tree {
    job: Arc<Mutex<Box<dyn ChildWrapper>>>,
}

impl Tree {
    pub(crate) fn spawn(command: Command, news: Sender<News>) -> io::Result<Self> {
        let job = Arc::new(Mutex::new(CommandWrap::from(command).wrap(JobObject).spawn()?));
        let watched = Arc::clone(&job);
        std::thread::spawn(move || {
            loop {
                // The inner child is the shell alone.
                let status = watched.lock().inner_mut().try_wait();
                match status {
                    Ok(None) => std::thread::sleep(Duration::from_millis(5)),
                    ended => {
                        let code = ended.ok().flatten().and_then(|status| status.code()).unwrap_or(-1);
                        return news.send(News::ShellExited(Ending::Exited { code }));
                    }
                }
            }
        });
        Ok(Self { job })
    }

    pub(crate) fn end(&mut self, _by_force: bool) {
        let _ = self.job.lock().start_kill();
    }
}

impl Drop for Tree {
    /// Nothing may outlive the supervisor, which is all that keeps its deadline.
    fn drop(&mut self) {
        self.end(true);
    }
}

/// A short-lived helper is ended by its handle alone.
pub(crate) fn isolate(_: &mut Command) {}

pub(crate) fn end_group(_: u32) {}

/// A process cannot limit itself here, so only its time is limited.
pub(crate) fn limit_memory(_: u64) {}
