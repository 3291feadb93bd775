//! The ids of a schedule's runs.
//!
//! Each follows from the first run's id and its own number. So a schedule knows every run that it has started, however
//! many, without keeping a list.

use serde::{Deserialize, Serialize};

/// A run's id is twelve hexadecimal digits.
const ID_BITS: u32 = 48;

/// This is a storage format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Series {
    first: u64,
    count: u64,
}

/// Reverses the bits, so that runs differ in the first digits of their ids, which are those that people type.
/// Doing it twice gives the number back.
fn mirrored(number: u64) -> u64 {
    number.reverse_bits() >> (u64::BITS - ID_BITS)
}

impl Series {
    /// The series whose one run so far is `first`.
    pub(crate) fn starting_with(first: &str) -> Option<Self> {
        Some(Self { first: u64::from_str_radix(first, 16).ok()?, count: 1 })
    }

    /// Adds a run, and returns its id.
    pub(crate) fn add(&mut self) -> String {
        let id = self.first ^ mirrored(self.count);
        self.count += 1;
        format!("{id:012x}")
    }

    pub(crate) fn contains(&self, run: &str) -> bool {
        u64::from_str_radix(run, 16).is_ok_and(|id| mirrored(id ^ self.first) < self.count)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Series;

    #[test]
    fn a_series_knows_its_own_runs_and_no_others() {
        let mut series = Series::starting_with("00a830cd0403").unwrap();
        let ids: BTreeSet<String> = (0..5000).map(|_| series.add()).collect();
        assert_eq!(ids.len(), 5000);
        assert!(ids.iter().all(|id| id.len() == 12 && series.contains(id)));
        assert!(series.contains("00a830cd0403"));
        assert!(!series.contains("00a830cd0404"));
        assert!(!series.contains(&series.clone().add()));
    }
}
