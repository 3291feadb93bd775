//! A private view of the files, and a private network that a run's commands share.

use std::collections::HashMap;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, setns, unshare};
use nix::sys::statvfs::{FsFlags, statvfs};
use rustix::net::{AddressFamily, SendFlags, SocketType};
use rustix::process::{getegid, geteuid};

use super::Result;
use crate::exec::sandbox::{Policy, Sight};

const NOTHING: Option<&str> = None;

pub(super) fn enter(policy: &Policy) -> Result<()> {
    let folder = std::env::current_dir()?;
    // Held until the command starts, so that two which start together end up in one network.
    let turn = File::open(&policy.meeting_place).and_then(|place| place.lock().map(|()| place));
    if policy.network || !join_network(&policy.meeting_place) {
        become_owner()?;
        if !policy.network {
            unshare(CloneFlags::CLONE_NEWNET)?;
            raise_loopback()?;
        }
    }
    if turn.is_ok() && !policy.network {
        // Named for the supervisor, whose descendants are then known to be in this network. On a full disk the
        // command runs all the same.
        let _ = std::fs::write(
            policy.meeting_place.join(format!("{}.net", std::os::unix::process::parent_id())),
            network_of("self")?.to_string(),
        );
    }
    unshare(CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWIPC)?;
    arrange_mounts(policy)?;
    // The old working folder is on the mount underneath.
    Ok(std::env::set_current_dir(folder)?)
}

/// Gains the right to make namespaces. Root has it, and would lose the use of other users' files in a namespace.
fn become_owner() -> Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    if user == 0 && unshare(CloneFlags::CLONE_NEWNS).is_ok() {
        return Ok(());
    }
    unshare(CloneFlags::CLONE_NEWUSER)?;
    std::fs::write("/proc/self/setgroups", "deny")?;
    std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    Ok(std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?)
}

fn network_of(process: &str) -> std::io::Result<u64> {
    Ok(std::fs::metadata(format!("/proc/{process}/ns/net"))?.ino())
}

/// Joins the network of another command of this run, if one is still running: that is how a dev server is reached.
fn join_network(meeting_place: &Path) -> bool {
    let notes = std::fs::read_dir(meeting_place).into_iter().flatten().flatten().map(|entry| entry.path());
    let join = |note: &PathBuf| {
        let (supervisor, network) =
            (note.file_stem()?.to_str()?, std::fs::read_to_string(note).ok()?.parse::<u64>().ok()?);
        let mut children =
            crate::exec::commands::descendants(supervisor.parse().ok()?).into_iter().map(|(child, _)| child);
        let member = children.find(|child| network_of(&child.to_string()).is_ok_and(|its| its == network))?;
        let open = |kind: &str| File::open(format!("/proc/{member}/ns/{kind}")).ok();
        let (user, network) = (open("user")?, open("net")?);
        // Refused, and not needed, when it is this process's own.
        let _ = setns(user, CloneFlags::CLONE_NEWUSER);
        setns(network, CloneFlags::CLONE_NEWNET).ok()
    };
    notes.filter(|note| note.extension().is_some_and(|extension| extension == "net")).any(|note| join(&note).is_some())
}

/// Sends the netlink message that sets interface 1 up.
fn raise_loopback() -> Result<()> {
    let (length, index, up) = (32_u32.to_ne_bytes(), 1_u32.to_ne_bytes(), (libc::IFF_UP as u32).to_ne_bytes());
    let header =
        [&length[..], &libc::RTM_NEWLINK.to_ne_bytes(), &(libc::NLM_F_REQUEST as u16).to_ne_bytes(), &[0; 8]].concat();
    let socket = rustix::net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    rustix::net::send(&socket, &[&header[..], &[0; 4], &index, &up, &up].concat(), SendFlags::empty())?;
    Ok(())
}

fn bind(from: &Path, to: &Path) -> nix::Result<()> {
    mount(Some(from), to, NOTHING, MsFlags::MS_BIND | MsFlags::MS_REC, NOTHING)
}

/// Once its folder is covered, a path can be reached only through a handle.
fn handle(path: &Path) -> std::io::Result<File> {
    File::options().read(true).custom_flags(libc::O_PATH).open(path)
}

fn bind_handle(from: &File, to: &Path) -> nix::Result<()> {
    bind(Path::new(&format!("/proc/self/fd/{}", from.as_raw_fd())), to)
}

fn cover_file(path: &Path) -> nix::Result<()> {
    bind(Path::new("/dev/null"), path)?;
    read_only(path, MsFlags::MS_NODEV)
}

/// Lays an empty folder over each closed one, and shows the open parts in it. Returns those folders.
fn limit_sight(sight: &Sight) -> Result<Vec<&Path>> {
    let handles = Vec::from_iter(sight.steps.iter().map(|step| handle(&step.path)));
    let mut covers = Vec::new();
    for (step, handle) in sight.steps.iter().zip(handles) {
        // It has gone since the policy was made, or the user cannot reach it either.
        let Ok(handle) = handle else { continue };
        let is_folder = handle.metadata()?.is_dir();
        if step.is_open {
            if is_folder {
                std::fs::create_dir_all(&step.path)?;
            } else {
                make_parent(&step.path)?;
                File::create_new(&step.path)?;
            }
            bind_handle(&handle, &step.path)?;
        } else if is_folder {
            mount(Some("tmpfs"), &step.path, Some("tmpfs"), MsFlags::MS_NOSUID, Some("mode=755"))?;
            covers.push(step.path.as_path());
        } else {
            cover_file(&step.path)?;
        }
    }
    for (link, target) in &sight.links {
        make_parent(link)?;
        std::os::unix::fs::symlink(target, link)?;
    }
    Ok(covers)
}

fn make_parent(path: &Path) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)
}

fn arrange_mounts(policy: &Policy) -> Result<()> {
    mount(NOTHING, "/", NOTHING, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NOTHING)?;
    let stand_ins = HashMap::<_, _>::from_iter(policy.stand_ins.iter().map(|(path, copy)| (path, handle(copy))));
    for cover in limit_sight(&policy.sight)? {
        read_only(cover, MsFlags::empty())?;
    }
    policy.writable.iter().chain(&policy.pinned).try_for_each(|path| bind(path, path))?;
    // Landlock does not cover modes, owners and times; a read-only mount does.
    for line in String::from_utf8_lossy(&std::fs::read("/proc/self/mountinfo")?).lines() {
        let point = PathBuf::from(line.split(' ').nth(4).unwrap_or("/").replace("\\040", " "));
        if !policy.writable.iter().any(|folder| point.starts_with(folder)) {
            // A mount that cannot be reached cannot be changed either.
            read_only(&point, MsFlags::empty())
                .or_else(|error| if point.parent().is_some() { Ok(()) } else { Err(error) })?;
        }
    }
    for path in &policy.guarded {
        bind(path, path)?;
        read_only(path, MsFlags::empty())?;
    }
    for path in policy.hidden.iter().filter(|path| path.exists()) {
        if path.is_dir() {
            mount(Some("tmpfs"), path, Some("tmpfs"), MsFlags::MS_RDONLY, Some("mode=0"))?;
        } else if let Some(Ok(copy)) = stand_ins.get(path) {
            bind_handle(copy, path)?;
            read_only(path, MsFlags::empty())?;
        } else {
            cover_file(path)?;
        }
    }
    // Terminals of its own, so that it can make some and cannot reach the user's.
    mount(Some("devpts"), "/dev/pts", Some("devpts"), MsFlags::MS_NOSUID, Some("newinstance,ptmxmode=0666"))?;
    let _ = bind(Path::new("/dev/pts/ptmx"), Path::new("/dev/ptmx"));
    if !policy.writable.iter().any(|folder| folder.starts_with("/dev/shm")) {
        let _ = mount(Some("tmpfs"), "/dev/shm", Some("tmpfs"), MsFlags::MS_NOSUID, NOTHING);
    }
    Ok(())
}

/// The kernel refuses a remount that would drop one of these flags.
fn read_only(point: &Path, more: MsFlags) -> nix::Result<()> {
    let locked = statvfs(point)?.flags() & (FsFlags::ST_NOSUID | FsFlags::ST_NODEV | FsFlags::ST_NOEXEC);
    let flags =
        MsFlags::MS_BIND | MsFlags::MS_REMOUNT | MsFlags::MS_RDONLY | MsFlags::from_bits_truncate(locked.bits());
    mount(NOTHING, point, NOTHING, flags | more, NOTHING)
}
