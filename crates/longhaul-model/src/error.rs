//! Errors, classed by what the caller should do next.

use std::time::Duration;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum ModelError {
    /// Try again, no sooner than `retry_after`.
    #[error("{message}")]
    Transient { message: String, retry_after: Option<Duration> },
    /// A cap on use that lifts by itself, but not soon.
    #[error("{message}")]
    UsageLimit { message: String, retry_after: Option<Duration> },
    /// Make the prompt smaller. `limit` and `counted` are the provider's figures, where it gave them.
    #[error("{message}")]
    Overflow { message: String, limit: Option<u64>, counted: Option<u64> },
    /// The server refused something that the next request will do differently: try again at once.
    #[error("{0}")]
    Adapted(String),
    /// The provider objects to the prompt's content, and will again.
    #[error("{0}")]
    Moderated(String),
    /// The provider has halted the agent for what it was doing. Neither a retry nor another model may carry on
    /// until a person has reviewed the work.
    #[error("{0}")]
    SafetyStop(String),
    /// A person must act: the key, the account, the address or the model is wrong.
    #[error("{0}")]
    NeedsOperator(String),
    /// The request was refused for a reason that is not recognised.
    #[error("{0}")]
    Rejected(String),
    /// The script is invalid or has run out.
    #[error("{0}")]
    Script(String),
}

impl ModelError {
    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self::Transient { message: message.into(), retry_after: None }
    }
}
