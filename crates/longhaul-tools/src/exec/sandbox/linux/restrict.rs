//! What every Linux mechanism ends with: no privileges, Landlock for files, and seccomp for sockets.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};
use longhaul_core::settings::Mechanism;
use rustix::thread::{self, CapabilitySet, CapabilitySets};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::Result;
use crate::exec::sandbox::{Policy, Sight};

/// The first to cover connections to Unix sockets. An older kernel enforces what it knows.
const WANTED: ABI = ABI::V9;
const DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/shm"];

/// Root keeps only what working on other users' files takes. Nothing can be regained.
pub(super) fn drop_privileges() -> Result<()> {
    thread::set_no_new_privs(true)?;
    let for_files = CapabilitySet::CHOWN | CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER;
    let kept = if rustix::process::geteuid().is_root() {
        thread::capabilities(None)?.permitted & for_files
    } else {
        CapabilitySet::empty()
    };
    Ok(thread::set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() },
    )?)
}

pub(super) fn landlock(policy: &Policy) -> Result<()> {
    let is_alone = policy.mechanism == Mechanism::Landlock;
    // The other mechanisms have covered what is closed with mounts.
    let closed = Vec::from_iter(policy.sight.closed().cloned());
    let listable = if is_alone { in_sight(&policy.sight, &closed) } else { vec!["/".into()] };
    let readable =
        if is_alone { in_sight(&policy.sight, &[&closed[..], &policy.hidden].concat()) } else { vec!["/".into()] };
    // Programs make terminals of their own; under Landlock alone, the user's are in the same folder.
    let terminals = ["/dev/ptmx", "/dev/pts"].into_iter().filter(|_| !is_alone);
    let status = Ruleset::default()
        .handle_access(AccessFs::from_all(WANTED))?
        .scope(Scope::from_all(WANTED))?
        .create()?
        .add_rules(path_beneath_rules(listable.iter().filter(|path| path.is_dir()), AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(WANTED)))?
        .add_rules(path_beneath_rules(DEVICES.into_iter().chain(terminals), AccessFs::from_all(WANTED)))?
        .add_rules(path_beneath_rules(&policy.writable, AccessFs::from_all(WANTED)))?
        .restrict_self()?;
    let needed = match policy.mechanism {
        // Before its third version, Landlock lets any file be truncated.
        Mechanism::Landlock => has(AccessFs::Truncate),
        // It is what keeps a command out of the other processes' `/proc` folders.
        Mechanism::Namespaces => status.ruleset != RulesetStatus::NotEnforced,
        Mechanism::Bubblewrap | Mechanism::Seatbelt => true,
    };
    if needed { Ok(()) } else { Err("this kernel's Landlock is missing or too old".into()) }
}

fn has(right: AccessFs) -> bool {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(right).is_ok()
}

/// All that `sight` opens, without what is `left_out` within it.
fn in_sight(sight: &Sight, left_out: &[PathBuf]) -> Vec<PathBuf> {
    let mut paths = all_but(Path::new("/"), left_out);
    for step in sight.steps.iter().filter(|step| step.is_open && !left_out.contains(&step.path)) {
        if left_out.iter().any(|path| path.starts_with(&step.path)) {
            paths.extend(all_but(&step.path, left_out));
        } else {
            paths.push(step.path.clone());
        }
    }
    paths
}

/// Landlock can only allow, so leaving something out means naming all that lies beside it and beside its parents.
fn all_but(folder: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let paths =
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink())).map(|entry| entry.path());
    let expand = |path: PathBuf| {
        if hidden.iter().any(|hidden| hidden.starts_with(&path)) { all_but(&path, hidden) } else { vec![path] }
    };
    paths.filter(|path| !hidden.contains(path)).flat_map(expand).collect()
}

pub(super) fn seccomp(policy: &Policy) -> Result<()> {
    let mut families = vec![libc::AF_NETLINK];
    // Without the network, these reach only the private one, if there is one.
    if policy.network || policy.mechanism != Mechanism::Landlock {
        families.extend([libc::AF_INET, libc::AF_INET6]);
    }
    // A socket such as Docker's would be a way out.
    families.extend(has(AccessFs::ResolveUnix).then_some(libc::AF_UNIX));
    let is_not = |family: i32| SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64);
    let other_family = SeccompRule::new(families.into_iter().map(is_not).collect::<std::result::Result<_, _>>()?)?;
    // io_uring can open sockets unseen, and the kernel's keyring holds keys.
    let mut refused = BTreeMap::from([
        (libc::SYS_socket, vec![other_family]),
        (libc::SYS_io_uring_setup, vec![]),
        (libc::SYS_keyctl, vec![]),
    ]);
    if cfg!(target_arch = "x86_64") {
        const X32: i64 = 0x4000_0000;
        refused.extend(Vec::from_iter(refused.keys().map(|call| (call | X32, vec![]))));
    }
    let filter = SeccompFilter::new(
        refused,
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
