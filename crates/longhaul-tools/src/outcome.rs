//! What comes of a piece of work: text for the model, or a failure that says what to do instead.

use longhaul_core::event::Effect;

/// A tool's whole result. The caller redacts and bounds it.
#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub text: String,
    pub is_error: bool,
    pub pictures: Vec<Picture>,
    pub effects: Vec<Effect>,
    /// The most of it that belongs in a prompt, in tokens, if that is less than the usual.
    pub room: Option<u64>,
}

impl Outcome {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn with(mut self, effects: impl IntoIterator<Item = Effect>) -> Self {
        self.effects.extend(effects);
        self
    }
}

#[derive(Debug, PartialEq)]
pub struct Picture {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

/// Why a call did nothing, worded so that the model can do better.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Failure(pub String);

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self { text: failure.0, is_error: true, ..Self::default() }
    }
}

/// Runs `work` where it may block. A tool that panics fails; the run goes on.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.unwrap_or_else(|error| Err(Failure(format!("The tool broke, and the outcome is unknown: {error}"))))
}
