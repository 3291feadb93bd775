//! Notices a reply that has begun to repeat itself, which a model would otherwise keep up until its output limit.

/// The longest passage whose repetition is noticed, in bytes.
const MAX_PERIOD: usize = 2_000;
const MIN_REPEATS: usize = 5;
/// A reply of fewer pieces is never checked here. It arrives quickly, and can be judged whole.
const PIECES_BETWEEN_CHECKS: usize = 32;

pub(crate) struct RepetitionDetector {
    /// The end of what has arrived.
    tail: Vec<u8>,
    pieces: usize,
    /// How many bytes the repetition must cover.
    min_bytes: usize,
}

impl RepetitionDetector {
    pub(crate) fn new(min_bytes: usize) -> Self {
        Self { tail: Vec::new(), pieces: 0, min_bytes }
    }

    /// Takes the next piece, and returns whether the reply now ends in one passage over and over.
    pub(crate) fn push(&mut self, piece: &str) -> bool {
        self.tail.extend(piece.as_bytes());
        let needed = self.min_bytes.max(MIN_REPEATS * MAX_PERIOD);
        if self.tail.len() > 2 * needed {
            self.tail.drain(..self.tail.len() - needed);
        }
        self.pieces += 1;
        self.pieces.is_multiple_of(PIECES_BETWEEN_CHECKS) && (1..=MAX_PERIOD).any(|period| self.has_period(period))
    }

    /// Whether the text ends in repeats of its last `period` bytes.
    fn has_period(&self, period: usize) -> bool {
        let span = self.min_bytes.max(MIN_REPEATS * period);
        let Some(start) = self.tail.len().checked_sub(span) else { return false };
        let end = &self.tail[start..];
        // Compare from the back, where a text that does not repeat differs at once.
        end.iter().rev().zip(end[..span - period].iter().rev()).all(|(byte, earlier)| byte == earlier)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 40,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_passage_over_and_over_is_noticed_soon_and_a_numbered_one_never(passage in "[a-z 一-鿿]{1,150}") {
            let mut stuck = RepetitionDetector::new(1000);
            let noticed_at = passage.chars().cycle().take(4000).position(|letter| stuck.push(&letter.to_string()));
            prop_assert!(noticed_at.is_some_and(|at| at < 1000 + PIECES_BETWEEN_CHECKS), "{noticed_at:?}");

            let mut list = RepetitionDetector::new(1000);
            for number in 0..300 {
                let line = format!("{number}. {passage}\n");
                prop_assert!(!list.push(&line));
            }
        }
    }
}
