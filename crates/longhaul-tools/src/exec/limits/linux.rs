//! Measures processes and memory on Linux, from `/proc` and the cgroup files.

use std::path::Path;

use super::{Memory, Sample};
use crate::exec::platform;

const KILOBYTE: u64 = 1024;

/// Where one version of cgroups keeps its figures on memory.
struct CgroupFiles {
    root: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The lines of `memory.stat` that count what the kernel can drop.
    caches: &'static [&'static str],
}

const CGROUP_V1: CgroupFiles = CgroupFiles {
    root: "/sys/fs/cgroup/memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    caches: &["total_active_file", "total_inactive_file"],
};

const CGROUP_V2: CgroupFiles = CgroupFiles {
    root: "/sys/fs/cgroup",
    limit: "memory.max",
    usage: "memory.current",
    caches: &["active_file", "inactive_file", "slab_reclaimable"],
};

pub(super) fn sample_processes_and_memory() -> Sample {
    let tree = platform::descendants(std::process::id() as i32);
    let mut sample = Sample { processes: tree.len(), memory: memory(), ..Sample::default() };
    // What a process wrote is added to its parent's count when it ends, and the supervisor is the last parent of all.
    sample.bytes_written = bytes_written(Path::new("/proc/self"));
    for process in tree {
        let folder = Path::new("/proc").join(process.id.to_string());
        sample.memory_held += memory_held(&folder);
        sample.bytes_written += bytes_written(&folder);
    }
    sample
}

/// Mapped files are left out, since the system can drop them.
fn memory_held(process: &Path) -> u64 {
    let status = read(&process.join("status"));
    let kilobytes: u64 = ["RssAnon:", "RssShmem:", "VmSwap:"].iter().filter_map(|name| field(&status, name)).sum();
    kilobytes * KILOBYTE
}

fn bytes_written(process: &Path) -> u64 {
    let counts = read(&process.join("io"));
    // The first count misses mapped files, and the second misses file systems that have no device.
    let through_calls = field(&counts, "wchar:").unwrap_or(0);
    let to_devices = field(&counts, "write_bytes:").unwrap_or(0);
    through_calls.max(to_devices)
}

fn memory() -> Vec<Memory> {
    let figures = read(Path::new("/proc/meminfo"));
    let bytes = |name: &str| field(&figures, name).map(|kilobytes| kilobytes * KILOBYTE);
    let Some(total) = bytes("MemTotal:") else { return Vec::new() };
    let Some(available) = bytes("MemAvailable:") else { return Vec::new() };
    let free_swap = bytes("SwapFree:").unwrap_or(0);

    let mut memory = vec![Memory { total, free: available + free_swap }];
    // Each line is `id:controllers:path`, and version 2 names no controllers.
    for line in read(Path::new("/proc/self/cgroup")).lines() {
        let parts: Vec<&str> = line.splitn(3, ':').collect();
        let (files, path) = match parts[..] {
            [_, "", path] => (&CGROUP_V2, path),
            [_, controllers, path] if controllers.split(',').any(|name| name == "memory") => (&CGROUP_V1, path),
            _ => continue,
        };
        // The limit may be on any cgroup above this one. In a container, only the root may exist.
        for cgroup in Path::new(path.trim_start_matches('/')).ancestors() {
            let folder = Path::new(files.root).join(cgroup);
            memory.extend(cgroup_memory(&folder, files, total, free_swap));
        }
    }
    memory
}

/// `None` unless the cgroup has a limit below the machine's memory.
fn cgroup_memory(folder: &Path, files: &CgroupFiles, machine_total: u64, machine_free_swap: u64) -> Option<Memory> {
    let number = |name: &str| read(&folder.join(name)).trim().parse::<u64>().ok();
    let total = number(files.limit)?;
    if total >= machine_total {
        return None;
    }

    let statistics = read(&folder.join("memory.stat"));
    let cached: u64 = files.caches.iter().filter_map(|name| field(&statistics, name)).sum();
    let used = number(files.usage)?.saturating_sub(cached);

    let mut free_swap = machine_free_swap;
    if let Some(swap_limit) = number("memory.swap.max") {
        let swap_used = number("memory.swap.current").unwrap_or(0);
        free_swap = free_swap.min(swap_limit.saturating_sub(swap_used));
    }
    Some(Memory { total, free: total.saturating_sub(used) + free_swap })
}

/// Empty if the file cannot be read, as when its process has just ended.
fn read(path: &Path) -> String {
    let bytes = std::fs::read(path).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The number on the line whose first word is `name`.
fn field(text: &str, name: &str) -> Option<u64> {
    let line = text.lines().find(|line| line.split_whitespace().next() == Some(name))?;
    line.split_whitespace().nth(1)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cgroup_s_cached_files_and_its_share_of_swap_count_as_free() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        let measure = || cgroup_memory(folder.path(), &CGROUP_V2, 8000, 500);
        write("memory.current", "950\n");
        write("memory.stat", "anon 650\ninactive_file 150\nactive_file 100\nslab_reclaimable 50\n");

        write("memory.max", "max\n");
        assert_eq!(measure(), None);

        write("memory.max", "1000\n");
        write("memory.swap.max", "max\n");
        assert_eq!(measure(), Some(Memory { total: 1000, free: 850 }));

        write("memory.swap.max", "0\n");
        assert_eq!(measure(), Some(Memory { total: 1000, free: 350 }));
    }
}
