//! The one error type of the engine.

use longhaul_core::yaml::YamlError;
use longhaul_store::StoreError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a run could not be started, continued or read. Each message says what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The settings or the workspace are not usable.
    #[error("{0}")]
    Setup(String),
    /// What was sent does not suit the run as it stands.
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    NotFound(String),
    /// The process that drove the run has let go of it in the middle of a turn.
    #[error("Run {0} was interrupted. It can be resumed.")]
    Interrupted(String),
    /// It is not for a server's member to set.
    #[error("{0}")]
    Forbidden(String),
    /// Somebody else has changed it in the meantime.
    #[error("{0}")]
    Conflict(String),
    /// An answer came for a question that is no longer the open one.
    #[error("Another process has taken the run further since that question.")]
    Overtaken,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<YamlError> for Error {
    fn from(error: YamlError) -> Self {
        Self::Setup(error.to_string())
    }
}
