//! Measures processes and memory on macOS and Windows. A process whose parent has ended is not found there.

use std::collections::HashMap;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::{Memory, Sample};

pub(super) fn sample_processes_and_memory() -> Sample {
    let mut system = System::new();
    system.refresh_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing());
    let tree = descendants(&system);
    let figures = ProcessRefreshKind::nothing().with_memory().with_disk_usage();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&tree), true, figures);

    let memory = Memory { total: system.total_memory(), free: system.available_memory() + system.free_swap() };
    let mut sample = Sample { processes: tree.len(), memory: vec![memory], ..Sample::default() };
    for process in tree.iter().filter_map(|id| system.process(*id)) {
        sample.memory_held += process.memory();
        sample.bytes_written += process.disk_usage().total_written_bytes;
    }
    sample
}

fn descendants(system: &System) -> Vec<Pid> {
    let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
    for (id, process) in system.processes() {
        // Windows reuses ids, so a process may name a parent that is younger than itself.
        if let Some(parent) = process.parent().and_then(|parent| system.process(parent))
            && parent.start_time() <= process.start_time()
        {
            children.entry(parent.pid()).or_default().push(*id);
        }
    }

    let mut found = Vec::new();
    let mut parents = vec![Pid::from_u32(std::process::id())];
    while let Some(parent) = parents.pop() {
        for child in children.remove(&parent).unwrap_or_default() {
            parents.push(child);
            found.push(child);
        }
    }
    found
}
