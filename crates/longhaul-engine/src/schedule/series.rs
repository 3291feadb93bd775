//! The ids of a schedule's runs.
//!
//! Each follows from the first run's id and its own number. So a schedule knows every run that it has started, however
//! many, without keeping a list.

use longhaul_core::ids::RunId;
use serde::{Deserialize, Serialize};

/// This is a storage format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Series {
    first: u64,
    count: u64,
}

/// Reverses the bits, so that runs differ in the first digits of their ids, which are those that people type.
/// Doing it twice gives the number back.
fn mirrored(number: u64) -> u64 {
    number.reverse_bits() >> (u64::BITS - RunId::BITS)
}

impl Series {
    /// The series whose one run so far is `first`.
    pub(crate) fn starting_with(first: &RunId) -> Option<Self> {
        Some(Self { first: first.to_number()?, count: 1 })
    }

    /// Adds a run, and returns its id.
    pub(crate) fn add(&mut self) -> RunId {
        let number = self.first ^ mirrored(self.count);
        self.count += 1;
        RunId::from_number(number)
    }

    pub(crate) fn contains(&self, run: &RunId) -> bool {
        run.to_number().is_some_and(|number| mirrored(number ^ self.first) < self.count)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use longhaul_core::ids::RunId;

    use super::Series;

    #[test]
    fn a_series_knows_its_own_runs_and_no_others() {
        let first = RunId::new("00a830cd0403");
        let mut series = Series::starting_with(&first).unwrap();
        let ids: BTreeSet<RunId> = (0..5000).map(|_| series.add()).collect();
        assert_eq!(ids.len(), 5000);
        assert!(ids.iter().all(|id| id.len() == 12 && series.contains(id)));
        assert!(series.contains(&first));
        assert!(!series.contains(&RunId::new("00a830cd0404")));
        assert!(!series.contains(&series.clone().add()));
    }
}
