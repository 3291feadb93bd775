//! The one shape that every error has.

use std::io::{self, ErrorKind};

use aide::OperationOutput;
use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use longhaul_engine::{Error, Failure, StoreError};
use schemars::JsonSchema;
use serde::Serialize;

use crate::app::log;

pub(crate) type Outcome<T> = Result<T, Problem>;
pub(crate) type Reply<T> = Outcome<Json<T>>;

/// The answer to a request that has nothing to say but that it was done.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Done {}

pub(crate) const DONE: Reply<Done> = Ok(Json(Done {}));

#[derive(Debug, Clone)]
pub(crate) struct Problem {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
    retry_after: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ErrorBody {
    error: ErrorDetail,
}

#[derive(Serialize, JsonSchema)]
struct ErrorDetail {
    /// `bad_request`, `unauthorized`, `forbidden`, `not_found`, `conflict`, `too_large`, `rate_limited`, `unavailable` or `internal`.
    code: &'static str,
    /// For people.
    message: String,
}

macro_rules! constructors {
    ($($name:ident: $status:ident,)*) => {
        impl Problem {
            $(pub(crate) fn $name(message: impl Into<String>) -> Self {
                Self::new(StatusCode::$status, message)
            })*

            fn code(&self) -> &'static str {
                match self.status {
                    $(StatusCode::$status => stringify!($name),)*
                    StatusCode::TOO_MANY_REQUESTS => "rate_limited",
                    StatusCode::INTERNAL_SERVER_ERROR => "internal",
                    _ => "bad_request",
                }
            }
        }
    };
}

constructors! {
    bad_request: BAD_REQUEST,
    unauthorized: UNAUTHORIZED,
    forbidden: FORBIDDEN,
    not_found: NOT_FOUND,
    conflict: CONFLICT,
    too_large: PAYLOAD_TOO_LARGE,
    unavailable: SERVICE_UNAVAILABLE,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), retry_after: None }
    }

    pub(crate) fn rate_limited(message: String, seconds: u64) -> Self {
        Self { retry_after: Some(seconds), ..Self::new(StatusCode::TOO_MANY_REQUESTS, message) }
    }

    /// The cause goes only to the log.
    pub(crate) fn internal(cause: impl std::fmt::Display) -> Self {
        log(&cause.to_string());
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "The server failed. Its log says why.")
    }

    /// Turns a bad request into a 5xx if the fault is this machine's, so that clients try again and operators hear of it.
    /// `home` is the server's own folder.
    pub(crate) fn owning_up(self, home: &str) -> Self {
        let Some(cause) = os_error_in(&self.message) else { return self };
        if self.status != StatusCode::BAD_REQUEST {
            return self;
        }
        let status = match cause.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            // These come of the path that the request named.
            ErrorKind::NotFound
            | ErrorKind::AlreadyExists
            | ErrorKind::NotADirectory
            | ErrorKind::IsADirectory
            | ErrorKind::DirectoryNotEmpty
            | ErrorKind::InvalidFilename
            | ErrorKind::InvalidInput => return self,
            ErrorKind::PermissionDenied if !self.message.contains(home) => return self,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        log(&self.message);
        Self { status, ..self }
    }

    pub(crate) fn without(self, words: &str) -> Self {
        Self { message: self.message.replace(words, ""), ..self }
    }

    pub(crate) fn render(self) -> Response {
        let (status, code, retry_after) = (self.status, self.code(), self.retry_after);
        let mut response =
            (status, Json(ErrorBody { error: ErrorDetail { code, message: self.message } })).into_response();
        response.headers_mut().extend(retry_after.map(|seconds| (header::RETRY_AFTER, seconds.into())));
        let challenge = (header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        response.headers_mut().extend((status == StatusCode::UNAUTHORIZED).then_some(challenge));
        response
    }
}

/// The operating system's error that `message` quotes. The engine and the tools put their failures into words for a
/// person or a model, so its number in those words is all that is left of it.
pub(crate) fn os_error_in(message: &str) -> Option<io::Error> {
    let (_, rest) = message.rsplit_once("(os error ")?;
    let (number, _) = rest.split_once(')')?;
    let error = io::Error::from_raw_os_error(number.parse().ok()?);
    if message.contains(&error.to_string()) { Some(error) } else { None }
}

/// The guard renders it, as it does the framework's own errors.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

impl OperationOutput for Problem {
    type Inner = ErrorBody;
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::NoSuchRun(id) => Self::not_found(format!("There is no run {id}.")),
            StoreError::Ambiguous(_) => Self::bad_request(error.to_string()),
            StoreError::Busy(id) => Self::conflict(format!("Run {id} is at work. Stop it first.")),
            StoreError::Full(_) => {
                log(&error.to_string());
                Self::unavailable("The server's disk is full. Nothing is lost: try again when there is room.")
            }
            StoreError::Unreachable { .. } => {
                log(&error.to_string());
                Self::unavailable("The server cannot reach its database. Try again in a while.")
            }
            _ => Self::internal(error),
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Setup(message) | Error::Input(message) => Self::bad_request(message),
            Error::Forbidden(message) => Self::forbidden(message),
            Error::NotFound(message) => Self::not_found(message),
            Error::Conflict(message) => Self::conflict(message),
            Error::Interrupted(_) => Self::conflict(error.to_string()),
            Error::Overtaken => Self::conflict("That question is no longer open."),
            Error::Store(error) => error.into(),
            _ => Self::internal(error),
        }
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        Self::bad_request(failure.0)
    }
}
