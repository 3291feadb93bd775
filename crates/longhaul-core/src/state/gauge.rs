//! How a model's count of tokens compares with the estimate.

use serde::{Deserialize, Serialize};

/// A report of fewer tokens than this for each estimated one means that the server has cut the prompt.
const MIN_RATIO: f64 = 0.45;
const MAX_RATIO: f64 = 4.0;
/// A ratio is rounded to three decimals.
const ROUNDING: f64 = 1000.0;

/// What is known of how a model counts.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Gauge {
    /// Its window, if an overflow showed that to be smaller than configured.
    pub window: Option<u64>,
    /// Its tokens for each estimated one.
    pub ratio: f64,
}

impl Default for Gauge {
    fn default() -> Self {
        Self { window: None, ratio: 1.0 }
    }
}

impl Gauge {
    /// The ratio that a report shows, or `None` if it is so low that the server must have cut the prompt.
    pub fn ratio_of(reported: u64, estimated: u64) -> Option<f64> {
        let ratio = reported as f64 / estimated.max(1) as f64;
        if ratio < MIN_RATIO {
            return None;
        }
        Some((ratio.min(MAX_RATIO) * ROUNDING).round() / ROUNDING)
    }
}
