//! Linux. This same binary, started with [`CONFINE_ARGUMENT`], confines itself and then becomes the command.

mod namespaces;
mod restrict;

use std::convert::Infallible;
use std::error::Error;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use longhaul_core::settings::Mechanism;

use super::{CONFINE_ARGUMENT, Policy, View};
use crate::reading::Layer;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The program and arguments that go before a command.
pub(super) fn wrapper(policy: &Policy) -> std::result::Result<(PathBuf, Vec<String>), String> {
    let confine = [CONFINE_ARGUMENT.to_owned(), serde_json::to_string(policy).map_err(|error| error.to_string())?];
    if policy.mechanism != Mechanism::Bubblewrap {
        return Ok(("/proc/self/exe".into(), confine.into()));
    }
    let bubblewrap = which::which("bwrap").map_err(|_| "bwrap is not installed")?;
    let own = std::env::current_exe().map_err(|error| error.to_string())?;
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let mut arguments = Vec::new();
    let shown = |path: &PathBuf| ["--ro-bind-try".to_owned(), text(path), text(path)];
    if let Some(View { shared, covered, own: member_s }) = &policy.view {
        arguments.extend(shared.iter().flat_map(shown));
        arguments.extend(covered.iter().flat_map(|path| ["--tmpfs".to_owned(), text(path)]));
        arguments.extend(member_s.iter().chain([&own]).flat_map(shown));
    } else {
        arguments.extend(shown(&"/".into()));
    }
    arguments.extend(
        ["--dev", "/dev", "--proc", "/proc", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"].map(String::from),
    );
    arguments.extend((!policy.network).then(|| "--unshare-net".to_owned()));
    let bind = |how: &str, path: &Path| [how.to_owned(), text(path), text(path)];
    let is_writable = |path: &Path| policy.writable.iter().any(|folder| path.starts_with(folder));
    // Each of these mounts shows the real folder again, so a shallow one must come before those within it.
    let mut mounts =
        Vec::from_iter(policy.writable.iter().chain(&policy.pinned).map(|path| (path, bind("--bind", path).to_vec())));
    for Layer { path, is_open } in &policy.sight.steps {
        let mount = match is_open {
            true if is_writable(path) => bind("--bind", path).to_vec(),
            true => bind("--ro-bind", path).to_vec(),
            false if path.is_dir() => vec!["--tmpfs".to_owned(), text(path)],
            false => vec!["--ro-bind".to_owned(), "/dev/null".to_owned(), text(path)],
        };
        mounts.push((path, mount));
    }
    mounts.sort_by_key(|(path, _)| *path);
    arguments.extend(mounts.into_iter().flat_map(|(_, mount)| mount));
    for (link, target) in &policy.sight.links {
        arguments.extend(["--symlink".to_owned(), text(target), text(link)]);
    }
    for folder in policy.sight.closed().filter(|path| path.is_dir()) {
        arguments.extend(["--remount-ro".to_owned(), text(folder)]);
    }
    arguments.extend(policy.guarded.iter().flat_map(|path| bind("--ro-bind", path)));
    for path in &policy.hidden {
        let cover = if path.is_dir() {
            vec!["--tmpfs".to_owned(), text(path), "--remount-ro".to_owned()]
        } else {
            vec!["--ro-bind".to_owned(), policy.stand_ins.get(path).map_or("/dev/null".to_owned(), |copy| text(copy))]
        };
        arguments.extend(cover.into_iter().chain([text(path)]));
    }
    arguments.extend(policy.view.iter().flat_map(|_| ["--remount-ro", "/"].map(String::from)));
    arguments.extend(["--".to_owned(), text(&own)].into_iter().chain(confine));
    Ok((bubblewrap, arguments))
}

/// The `main` of the confining process. It returns only if the command was not run.
pub fn confine() -> Result<Infallible> {
    let mut arguments = std::env::args().skip(2);
    let policy: Policy = serde_json::from_str(&arguments.next().unwrap_or_default())?;
    let program = arguments.next().ok_or("there is no command")?;
    if policy.mechanism == Mechanism::Namespaces {
        namespaces::enter(&policy)?;
    }
    restrict::drop_privileges()?;
    restrict::landlock(&policy)?;
    restrict::seccomp(&policy)?;
    Err(Command::new(program).args(arguments).exec().into())
}
