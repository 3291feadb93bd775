//! The results of routes, and the one JSON shape that every error has.

use std::io::{self, ErrorKind};

use aide::OperationOutput;
use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use longhaul_engine::admin::Failure;
use longhaul_engine::{Error, StoreError};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{advice, log};

pub(crate) type ApiResult<T> = Result<T, ApiError>;
pub(crate) type JsonResult<T> = ApiResult<Json<T>>;

/// The answer to a request that has nothing to say but that it was done.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Done {}

pub(crate) const DONE: JsonResult<Done> = Ok(Json(Done {}));

#[derive(Debug, Clone)]
pub(crate) struct ApiError {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
    /// In seconds.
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

impl ApiError {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), retry_after: None }
    }

    pub(crate) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn unauthorized(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, message)
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub(crate) fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    pub(crate) fn too_large(message: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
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
    pub(crate) fn with_server_fault_status(self, home: &str) -> Self {
        let Some(cause) = os_error_in(&self.message) else { return self };
        if self.status != StatusCode::BAD_REQUEST {
            return self;
        }
        let status = match cause.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            // These are caused by the path that the request named.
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

    pub(crate) fn replace_in_message(self, from: &str, to: &str) -> Self {
        Self { message: self.message.replace(from, to), ..self }
    }

    fn code(&self) -> &'static str {
        match self.status {
            StatusCode::UNAUTHORIZED => "unauthorized",
            StatusCode::FORBIDDEN => "forbidden",
            StatusCode::NOT_FOUND => "not_found",
            StatusCode::CONFLICT => "conflict",
            StatusCode::PAYLOAD_TOO_LARGE => "too_large",
            StatusCode::SERVICE_UNAVAILABLE => "unavailable",
            StatusCode::TOO_MANY_REQUESTS => "rate_limited",
            StatusCode::INTERNAL_SERVER_ERROR => "internal",
            _ => "bad_request",
        }
    }

    pub(crate) fn render(self) -> Response {
        let code = self.code();
        let body = ErrorBody { error: ErrorDetail { code, message: advice::reword(&self.message) } };
        let mut response = (self.status, Json(body)).into_response();
        if let Some(seconds) = self.retry_after {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(seconds));
        }
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

/// The operating system's error that `message` quotes. The engine and the tools turn their failures into text for a
/// person or a model, so the error's number in that text is all that is left of it.
pub(crate) fn os_error_in(message: &str) -> Option<io::Error> {
    let (_, rest) = message.rsplit_once("(os error ")?;
    let (number, _) = rest.split_once(')')?;
    let error = io::Error::from_raw_os_error(number.parse().ok()?);
    if message.contains(&error.to_string()) { Some(error) } else { None }
}

/// This only attaches the error to an empty response. The guard renders it, as it does axum's own errors.
impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

impl OperationOutput for ApiError {
    type Inner = ErrorBody;
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::NoSuchRun(id) => Self::not_found(format!("There is no run {id}.")),
            StoreError::Ambiguous(_) => Self::bad_request(error.to_string()),
            StoreError::HalfDeleted(id) => Self::conflict(format!("Run {id} is half deleted. Delete it again.")),
            StoreError::HalfCopied(_) => Self::conflict(error.to_string()),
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

impl From<Error> for ApiError {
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

impl From<Failure> for ApiError {
    fn from(failure: Failure) -> Self {
        Self::bad_request(failure.0)
    }
}
