//! Folds of a journal that are for people, and play no part in driving a run.

mod bill;
mod outline;
mod tally;
mod trace;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::bill::Bill;
pub use self::outline::{Outline, Point, Worker};
pub use self::tally::{Counts, Figures, Grouping, Row, Tally};
pub use self::trace::{Span, Trace};
use crate::event::Record;

/// The store keeps each view with the position that it has reached, so that a record is folded in only once.
pub trait View: Default + Serialize + DeserializeOwned + Send + Sync + 'static {
    const NAME: &str;
    /// Raise it when the fold or its types change.
    const VERSION: u32;

    fn apply(&mut self, record: &Record);
}
