//! Who changed which file: the run, or somebody else.
//!
//! Snapshots are taken only before a change and at a stop, so the journal has to say what lies between two of them.
//! A file tool names its paths; a command owns whatever changed before it ended.

use std::collections::BTreeSet;
use std::path::Path;

use jiff::Timestamp;
use longhaul_core::event::{Effect, Event, Record, Recovery, Seq};
use longhaul_store::{SnapshotId, Snapshots, Store, StoreError};

/// What a run did from one snapshot until the next.
enum Activity {
    Nothing,
    Paths(Vec<String>),
    Command {
        ended: Option<Timestamp>,
    },
    /// Its commands were running unwatched: in the background, or while no process drove it.
    Unknown,
}

pub(crate) struct Stretch {
    pub(crate) seq: Seq,
    pub(crate) from: SnapshotId,
    pub(crate) to: SnapshotId,
    activity: Activity,
}

/// A path can be in both, and is when it cannot be told whose the change was.
#[derive(Default)]
pub(crate) struct Authors {
    pub(crate) run: BTreeSet<String>,
    pub(crate) others: BTreeSet<String>,
}

impl Stretch {
    pub(crate) fn is_idle(&self) -> bool {
        matches!(self.activity, Activity::Nothing)
    }
}

/// The stretches from run `id`'s first change at or after event `from`, up to the snapshot `now`.
pub(crate) async fn stretches(store: &Store, id: &str, from: Seq, now: SnapshotId) -> Result<Vec<Stretch>, StoreError> {
    let (mut stretches, mut after) = (Vec::<Stretch>::new(), 0);
    // Each with the label of its agent. Several agents can have a command running at once.
    let (mut jobs, mut commands) = (BTreeSet::<(String, String)>::new(), BTreeSet::<String>::new());
    while let page @ [.., last] = store.read(id, after).await?.as_slice() {
        after = last.seq;
        for record in page {
            let (agent, had_commands) =
                (record.agent.clone().unwrap_or_default(), !commands.is_empty() || !jobs.is_empty());
            for effect in record.event.output().iter().flat_map(|output| &output.effects) {
                match effect {
                    Effect::JobStarted { job, .. } => jobs.insert((agent.clone(), job.clone())),
                    Effect::JobEnded { job } => jobs.remove(&(agent.clone(), job.clone())),
                    _ => false,
                };
            }
            match record.event {
                Event::ToolStarted { recovery: Recovery::Collect | Recovery::Report, snapshot: Some(_), .. } => {
                    commands.extend([agent])
                }
                Event::ToolFinished { .. } => commands.retain(|own| *own != agent),
                Event::AgentFinished { .. } => {
                    commands.retain(|own| *own != agent);
                    jobs.retain(|(own, _)| *own != agent);
                }
                Event::TurnEnded(ref ending) if ending.status.is_final() => commands.clear(),
                _ => {}
            }
            if let Some(last) = stretches.last_mut() {
                match (&last.activity, &record.event) {
                    _ if !jobs.is_empty() => last.activity = Activity::Unknown,
                    (Activity::Command { ended: None }, Event::Resumed) => last.activity = Activity::Unknown,
                    (Activity::Command { ended: None }, _) if had_commands && commands.is_empty() => {
                        last.activity = Activity::Command { ended: Some(record.time) }
                    }
                    _ => {}
                }
            }
            if matches!(record.event, Event::Rewound { .. }) {
                (jobs, commands) = Default::default();
            }
            let begins = |(_, activity): &(SnapshotId, Activity)| {
                !stretches.is_empty() || !matches!(activity, Activity::Nothing)
            };
            if let Some((snapshot, activity)) = opening(record).filter(|_| record.seq >= from).filter(begins) {
                stretches.last_mut().into_iter().for_each(|last| last.to = snapshot);
                let activity = match activity {
                    _ if !jobs.is_empty() => Activity::Unknown,
                    Activity::Paths(_) if !commands.is_empty() => Activity::Command { ended: None },
                    activity => activity,
                };
                stretches.push(Stretch { seq: record.seq, from: snapshot, to: now, activity });
            }
        }
    }
    if let Some(last @ Stretch { activity: Activity::Command { ended: None }, .. }) = stretches.last_mut() {
        last.activity = Activity::Unknown;
    }
    Ok(stretches)
}

fn opening(record: &Record) -> Option<(SnapshotId, Activity)> {
    match &record.event {
        Event::ToolStarted { snapshot, recovery: Recovery::Verify { changes }, .. } => {
            Some(((*snapshot)?, Activity::Paths(changes.iter().map(|change| change.path.clone()).collect())))
        }
        Event::ToolStarted { snapshot, .. } | Event::Rewound { saved: snapshot, .. } => {
            Some(((*snapshot)?, Activity::Command { ended: None }))
        }
        Event::TurnEnded(ending) => Some((ending.snapshot?, Activity::Nothing)),
        _ => None,
    }
}

pub(crate) fn authors(snapshots: &Snapshots, stretches: &[Stretch]) -> Result<Authors, StoreError> {
    let mut authors = Authors::default();
    for stretch in stretches {
        for (path, changed_at) in snapshots.changed(stretch.from, stretch.to)? {
            let is_related =
                |named: &String| Path::new(named).starts_with(&path) || Path::new(&path).starts_with(named);
            let by_run = match &stretch.activity {
                Activity::Nothing => Some(false),
                Activity::Paths(paths) => Some(paths.iter().any(is_related)),
                // A deletion leaves no time behind; bringing a file back does no harm.
                Activity::Command { ended } => {
                    Some(ended.zip(changed_at).is_none_or(|(ended, at)| at.as_millisecond() <= ended.as_millisecond()))
                }
                Activity::Unknown => None,
            };
            authors.others.extend((by_run != Some(true)).then(|| path.clone()));
            authors.run.extend((by_run != Some(false)).then_some(path));
        }
    }
    Ok(authors)
}
