//! Linux and macOS. A command is a process group; on Linux, processes that leave the group are found as well.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::Sender;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::exec::commands::Shell;
use crate::exec::commands::files::Ending;
use crate::exec::commands::supervisor::News;

pub(crate) const SEES_TREE_END: bool = true;
pub(crate) const UTF8_LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };

pub(crate) fn default_shell() -> Result<PathBuf, String> {
    Ok(which::which("bash").unwrap_or_else(|_| "/bin/sh".into()))
}

/// The arguments and variables that make `shell` run `command`.
pub(crate) fn shell_arguments(_: &Shell, command: &str) -> (Vec<String>, Vec<(String, String)>) {
    (vec!["-c".to_owned(), command.to_owned()], Vec::new())
}

pub(crate) fn own_program() -> io::Result<PathBuf> {
    // The link still works after an upgrade has replaced the file.
    let link = Path::new("/proc/self/exe");
    if link.exists() { Ok(link.to_owned()) } else { std::env::current_exe() }
}

pub(crate) fn prepare_supervisor(command: &mut Command) {
    command.arg0("longhaul");
}

/// Leaves the terminal, so that neither its closing nor a Ctrl+C reaches the supervisor, and no command can open it.
/// A signal that asks the supervisor to end sets `told_to_end`, so that it can take its command along.
pub(crate) fn detach(told_to_end: &Arc<AtomicBool>) {
    for signal in [SIGTERM, SIGHUP, SIGINT] {
        let _ = signal_hook::flag::register(signal, Arc::clone(told_to_end));
    }
    let _ = process::setsid();
    // Orphans then become the supervisor's children, and stay within its reach.
    #[cfg(target_os = "linux")]
    let _ = process::set_child_subreaper(Some(process::getpid()));
}

pub(crate) fn sync_new_file(_: &File, folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

pub(crate) struct Tree {
    group: Pid,
}

impl Tree {
    pub(crate) fn spawn(mut command: Command, news: Sender<News>) -> io::Result<Self> {
        let shell = Pid::from_child(&command.process_group(0).spawn()?);
        std::thread::spawn(move || {
            loop {
                match process::wait(WaitOptions::empty()) {
                    Ok(Some((pid, status))) if pid == shell => {
                        let signalled = Ending::Signalled { signal: status.terminating_signal().unwrap_or(0) };
                        news.send(News::ShellExited(
                            status.exit_status().map_or(signalled, |code| Ending::Exited { code }),
                        ))?;
                    }
                    Ok(_) | Err(Errno::INTR) => {}
                    Err(_) => break,
                }
            }
            // On macOS, orphans are not the supervisor's children.
            while process::test_kill_process_group(shell).is_ok() {
                std::thread::sleep(Duration::from_millis(50));
            }
            news.send(News::TreeEnded)
        });
        Ok(Self { group: shell })
    }

    pub(crate) fn end(&mut self, by_force: bool) {
        let signal = if by_force { Signal::KILL } else { Signal::TERM };
        let all = descendants(process::getpid().as_raw_nonzero().get()).into_iter();
        let strays = all
            .filter(|(_, group)| Pid::from_raw(*group) != Some(self.group))
            .filter_map(|(pid, _)| Pid::from_raw(pid));
        let _ = process::kill_process_group(self.group, signal);
        for pid in strays {
            let _ = process::kill_process(pid, signal);
        }
    }
}

/// The descendants of process `ancestor`, each with its group, where `/proc` can tell.
pub(crate) fn descendants(ancestor: i32) -> Vec<(i32, i32)> {
    let read = |entry: std::fs::DirEntry| {
        let pid: i32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // After the name, which may hold anything: the state, the parent and the group.
        let fields = std::str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
        let mut numbers = fields.split_whitespace().skip(1).map(str::parse::<i32>);
        Some((pid, numbers.next()?.ok()?, numbers.next()?.ok()?))
    };
    let all: Vec<(i32, i32, i32)> =
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect();
    let (mut found, mut parents) = (Vec::new(), vec![ancestor]);
    while let Some(parent) = parents.pop() {
        for (pid, _, its_group) in all.iter().filter(|(_, its_parent, _)| *its_parent == parent) {
            parents.push(*pid);
            found.push((*pid, *its_group));
        }
    }
    found
}

/// Puts a short-lived helper in a group of its own, which [`end_group`] ends.
pub(crate) fn isolate(command: &mut Command) {
    command.process_group(0);
}

pub(crate) fn end_group(leader: u32) {
    let _ = Pid::from_raw(leader as i32).map(|group| process::kill_process_group(group, Signal::KILL));
}

/// Linux holds this process to it; macOS does not.
pub(crate) fn limit_memory(bytes: u64) {
    let _ = process::setrlimit(process::Resource::Data, process::Rlimit { current: Some(bytes), maximum: Some(bytes) });
}
