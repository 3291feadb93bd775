//! Notices a command that is about to take the machine down.
//!
//! No fixed amount of memory or disk suits every build. So a command may use all that there is, and is stopped only
//! when one of them is about to run out and the command is the cause.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
use self::linux::sample_processes_and_memory;
#[cfg(not(target_os = "linux"))]
use self::portable::sample_processes_and_memory;

/// Most commands have ended before the first sample.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// How many samples should still be taken before a resource that is shrinking runs out.
const SAMPLES_BEFORE_EMPTY: f64 = 4.0;
/// A command that has used less than this did not fill the disk: the disk was full already.
const MIN_DISK_BYTES_USED: u64 = 16 << 20;
/// A command is filling a disk only if less than this share of the space that was free at its start is left.
const DISK_LEFT_PERCENT: u64 = 10;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Limits {
    processes: usize,
    /// Memory is about to run out when less than this share of it is free.
    memory_free_percent: u64,
    /// The command is the cause if it holds more than this share.
    memory_held_percent: u64,
    /// A disk is about to run out when it has less room than this.
    disk_free_bytes: u64,
}

/// The limit at which a command was stopped, with the amount that was measured.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Exceeded {
    Processes { count: usize },
    Memory { held_bytes: u64 },
    Disk { free_bytes: u64 },
}

/// One measurement of a command's process tree, and of what the machine has left.
#[derive(Clone, Default)]
struct Sample {
    processes: usize,
    memory_held: u64,
    /// Since the command started.
    bytes_written: u64,
    /// The machine's memory, and that of each cgroup around the command that has a limit.
    memory: Vec<Memory>,
    /// The free bytes on the disk of each watched folder, if they could be measured.
    disks: Vec<Option<u64>>,
}

/// In bytes.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Memory {
    /// Without swap.
    total: u64,
    /// With free swap, and with the caches that the system can drop.
    free: u64,
}

impl Limits {
    pub(super) const DEFAULT: Self =
        Self { processes: 4000, memory_free_percent: 5, memory_held_percent: 50, disk_free_bytes: 256 << 20 };

    fn exceeded(&self, start: &Sample, previous: &Sample, now: &Sample) -> Option<Exceeded> {
        if now.processes > self.processes {
            return Some(Exceeded::Processes { count: now.processes });
        }
        if now.memory.iter().any(|memory| self.exhausts(memory, now.memory_held)) {
            return Some(Exceeded::Memory { held_bytes: now.memory_held });
        }
        (0..now.disks.len()).find_map(|disk| self.exceeded_on_disk(disk, start, previous, now))
    }

    fn exhausts(&self, memory: &Memory, held: u64) -> bool {
        let is_running_out = memory.free < percent_of(memory.total, self.memory_free_percent);
        let holds_most = held > percent_of(memory.total, self.memory_held_percent);
        is_running_out && holds_most
    }

    fn exceeded_on_disk(&self, disk: usize, start: &Sample, previous: &Sample, now: &Sample) -> Option<Exceeded> {
        let free_at_start = start.disks[disk]?;
        let free_before = previous.disks[disk]?;
        let free = now.disks[disk]?;
        let used = free_at_start.saturating_sub(free);

        let is_running_out = free < self.disk_free_bytes && free < percent_of(free_at_start, DISK_LEFT_PERCENT);
        // Another program may be the one that fills the disk.
        let is_the_cause = used >= MIN_DISK_BYTES_USED && now.bytes_written >= used / 2;
        let is_still_writing = free < free_before && now.bytes_written > previous.bytes_written;
        if is_running_out && is_the_cause && is_still_writing {
            return Some(Exceeded::Disk { free_bytes: free });
        }
        None
    }
}

fn percent_of(amount: u64, percent: u64) -> u64 {
    (amount / 100).saturating_mul(percent)
}

/// How long to wait for the next sample, if the last two were `pause` apart. A fast disk fills within a second, so
/// samples come closer together as a resource nears its end.
fn next_pause(previous: &Sample, now: &Sample, pause: Duration) -> Duration {
    let memory = previous.memory.iter().zip(&now.memory).map(|(before, after)| (before.free, after.free));
    let disks = previous.disks.iter().zip(&now.disks).filter_map(|(before, after)| before.zip(*after));

    // It grows back slowly, since programs write in bursts.
    let mut factor: f64 = 2.0;
    for (free_before, free) in memory.chain(disks) {
        if free < free_before {
            let pauses_left = free as f64 / (free_before - free) as f64;
            factor = factor.min(pauses_left / SAMPLES_BEFORE_EMPTY);
        }
    }
    pause.mul_f64(factor).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}

/// Samples the descendants of this process.
pub(super) struct Monitor {
    limits: Limits,
    folders: Vec<PathBuf>,
    start: Sample,
}

impl Monitor {
    /// Notes how much room the disks of `folders` have, so call it before the command starts.
    pub(super) fn new(limits: Limits, folders: Vec<PathBuf>) -> Self {
        let start = Sample { disks: free_space(&folders), ..Sample::default() };
        Self { limits, folders, start }
    }

    /// Blocks until a limit is exceeded, which may be never.
    pub(super) fn wait(&self) -> Exceeded {
        let mut previous = self.start.clone();
        let mut pause = LONGEST_PAUSE;
        loop {
            std::thread::sleep(pause);
            let now = Sample { disks: free_space(&self.folders), ..sample_processes_and_memory() };
            if let Some(exceeded) = self.limits.exceeded(&self.start, &previous, &now) {
                return exceeded;
            }
            pause = next_pause(&previous, &now, pause);
            previous = now;
        }
    }
}

fn free_space(folders: &[PathBuf]) -> Vec<Option<u64>> {
    folders.iter().map(|folder| fs4::available_space(folder).ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MB: u64 = 1 << 20;
    const GB: u64 = 1 << 30;

    fn judge(now: &Sample) -> Option<Exceeded> {
        Limits::DEFAULT.exceeded(&Sample::default(), &Sample::default(), now)
    }

    fn holding(memory_held: u64, memory: &[Memory]) -> Sample {
        Sample { memory_held, memory: memory.to_vec(), ..Sample::default() }
    }

    fn disk(free: u64, bytes_written: u64) -> Sample {
        Sample { disks: vec![Some(free)], bytes_written, ..Sample::default() }
    }

    fn judge_disk(free_at_start: u64, previous: Sample, now: Sample) -> Option<Exceeded> {
        Limits::DEFAULT.exceeded(&disk(free_at_start, 0), &previous, &now)
    }

    #[test]
    fn thousands_of_processes_are_too_many() {
        assert_eq!(judge(&Sample { processes: 1500, ..Sample::default() }), None);
        assert_eq!(judge(&Sample { processes: 4001, ..Sample::default() }), Some(Exceeded::Processes { count: 4001 }));
    }

    #[test]
    fn a_command_may_hold_most_memory_until_that_runs_out() {
        assert_eq!(judge(&holding(14 * GB, &[Memory { total: 16 * GB, free: GB }])), None);
        assert_eq!(
            judge(&holding(15 * GB, &[Memory { total: 16 * GB, free: 500 * MB }])),
            Some(Exceeded::Memory { held_bytes: 15 * GB })
        );
    }

    #[test]
    fn a_command_is_not_blamed_for_memory_that_others_hold() {
        assert_eq!(judge(&holding(3 * GB, &[Memory { total: 16 * GB, free: 100 * MB }])), None);
    }

    #[test]
    fn the_limit_of_a_cgroup_counts_like_that_of_the_machine() {
        let machine = Memory { total: 64 * GB, free: 50 * GB };
        let cgroup = Memory { total: 2 * GB, free: 20 * MB };
        assert_eq!(judge(&holding(1900 * MB, &[machine, cgroup])), Some(Exceeded::Memory { held_bytes: 1900 * MB }));
    }

    #[test]
    fn a_command_that_fills_the_disk_is_stopped_before_the_end() {
        assert_eq!(judge_disk(50 * GB, disk(2 * GB, 48 * GB), disk(GB, 49 * GB)), None);
        assert_eq!(
            judge_disk(50 * GB, disk(GB, 49 * GB), disk(200 * MB, 50 * GB)),
            Some(Exceeded::Disk { free_bytes: 200 * MB })
        );
    }

    #[test]
    fn a_disk_that_was_nearly_full_stops_nothing() {
        assert_eq!(judge_disk(200 * MB, disk(150 * MB, 50 * MB), disk(50 * MB, 150 * MB)), None);
        assert_eq!(judge_disk(MB, disk(MB, 0), disk(0, MB)), None);
    }

    #[test]
    fn a_command_is_not_blamed_for_what_others_write() {
        assert_eq!(judge_disk(50 * GB, disk(GB, 20 * MB), disk(10 * MB, 21 * MB)), None);
    }

    #[test]
    fn a_command_that_has_stopped_writing_goes_on() {
        assert_eq!(judge_disk(50 * GB, disk(300 * MB, 49 * GB), disk(100 * MB, 49 * GB)), None);
    }

    #[test]
    fn a_disk_that_cannot_be_measured_stops_nothing() {
        let unmeasured = Sample { disks: vec![None], bytes_written: 50 * GB, ..Sample::default() };
        assert_eq!(judge_disk(50 * GB, disk(GB, 49 * GB), unmeasured), None);
    }

    #[test]
    fn samples_come_closer_together_as_a_resource_nears_its_end() {
        assert_eq!(next_pause(&disk(50 * GB, 0), &disk(49 * GB, 0), LONGEST_PAUSE), LONGEST_PAUSE);
        assert_eq!(next_pause(&disk(3 * GB, 0), &disk(2 * GB, 0), LONGEST_PAUSE), LONGEST_PAUSE / 2);
        assert_eq!(next_pause(&disk(3 * GB, 0), &disk(300 * MB, 0), LONGEST_PAUSE), SHORTEST_PAUSE);
        assert_eq!(next_pause(&disk(GB, 0), &disk(GB, 0), LONGEST_PAUSE / 4), LONGEST_PAUSE / 2);
    }
}
