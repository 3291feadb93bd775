//! The artifacts that runs store: how many there may be, and reading them.

use longhaul_core::event::Event;
use longhaul_core::public::{self, publish};
use longhaul_core::state::Crew;

use crate::{Error, Result, Runtime, StoreError};

const MOST_ARTIFACTS: usize = 1_000;
const MOST_ARTIFACT_BYTES: usize = 16 << 20;

/// Gives the limits as an error, if the run has no room for an artifact of this name and size.
pub(crate) fn check_room(crew: &Crew, name: &str, bytes: usize) -> std::result::Result<(), String> {
    let saved = &crew.blackboard.artifacts;
    let is_one_too_many = saved.len() >= MOST_ARTIFACTS && !saved.contains_key(name);
    if bytes > MOST_ARTIFACT_BYTES || is_one_too_many {
        return Err(format!("a run has up to {MOST_ARTIFACTS} artifacts of up to {} MB", MOST_ARTIFACT_BYTES >> 20));
    }
    Ok(())
}

impl Runtime {
    /// The `artifact` event of the latest version of each of run `id`'s artifacts, oldest first.
    pub async fn artifacts(&self, id: &str) -> Result<Vec<public::Event>> {
        let mut events = Vec::new();
        for (seq, _) in self.store.load(id).await?.state.crew.blackboard.artifacts.values() {
            events.extend(self.store.record(id, *seq).await?.map(|record| publish(id, record)));
        }
        Ok(events)
    }

    /// The name and the content of the artifact with this id, of whatever version.
    pub async fn artifact(&self, id: &str) -> Result<(String, Vec<u8>)> {
        let missing = || Error::NotFound(format!("There is no artifact {id}. `longhaul artifacts` lists them."));
        let (run, seq) =
            id.split_once('-').and_then(|(run, seq)| Some((run, seq.parse().ok()?))).ok_or_else(missing)?;
        let run = match self.store.find(run).await {
            Err(StoreError::NoSuchRun(_) | StoreError::Ambiguous(_)) => return Err(missing()),
            found => found?.id,
        };
        match self.store.record(&run, seq).await?.map(|record| record.event) {
            Some(Event::Saved(artifact)) => Ok((artifact.name, self.store.blob(&run, &artifact.blob).await?)),
            _ => Err(missing()),
        }
    }
}
