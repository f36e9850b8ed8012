//! The one shape of every failure.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serac_core::report::Failure;
use serac_core::{Audience, ErrorKind};
use serde::Serialize;
use utoipa::ToSchema;

use crate::script::StatementOutcome;

pub type Result<T, E = ApiError> = std::result::Result<T, E>;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ApiError {
    #[serde(skip)]
    pub status: StatusCode,
    pub error: Failure,
    /// Of a script, those that were begun.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<StatementOutcome>,
}

impl ApiError {
    pub fn new(status: StatusCode, kind: ErrorKind, message: impl Into<String>) -> Self {
        let retryable = matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
        let error = Failure { kind, message: message.into(), retryable, subject: Box::default() };
        Self { status, error, statements: Vec::new() }
    }

    pub fn malformed(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, ErrorKind::InvalidInput, message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, ErrorKind::Forbidden, message)
    }

    pub fn suspended() -> Self {
        Self::forbidden("the tenant is suspended")
    }

    #[must_use]
    pub fn context(mut self, context: impl std::fmt::Display) -> Self {
        self.error.message = format!("{context}: {}", self.error.message);
        self
    }

    pub fn missing(what: &str, name: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, ErrorKind::NotFound, format!("there is no {what} `{name}`"))
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, ErrorKind::Conflict, message)
    }

    pub fn too_large(message: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, ErrorKind::Limit, message)
    }

    pub fn quota(key: &str, limit: u64) -> Self {
        Self::new(
            StatusCode::TOO_MANY_REQUESTS,
            ErrorKind::Quota,
            format!("the tenant is at its quota `{key}` of {limit}"),
        )
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, ErrorKind::Internal, message)
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, ErrorKind::Internal, format!("internal error: {cause}"))
    }

    /// For a route whose path names the table or the namespace that was not found.
    pub fn about_the_path(self) -> Self {
        if self.error.kind == ErrorKind::NotFound { Self { status: StatusCode::NOT_FOUND, ..self } } else { self }
    }
}

/// The request was understood, and its work failed.
impl From<Failure> for ApiError {
    fn from(error: Failure) -> Self {
        let status = match error.kind {
            ErrorKind::Forbidden => StatusCode::FORBIDDEN,
            ErrorKind::Conflict => StatusCode::CONFLICT,
            ErrorKind::Quota => StatusCode::TOO_MANY_REQUESTS,
            ErrorKind::Storage | ErrorKind::Catalog | ErrorKind::Cluster | ErrorKind::UnknownOutcome => {
                StatusCode::FAILED_DEPENDENCY
            }
            ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self { status, error, statements: Vec::new() }
    }
}

impl From<ApiError> for serac_core::Error {
    fn from(error: ApiError) -> Self {
        error.error.into()
    }
}

/// The cause is for the operator alone.
impl From<sqlx::Error> for ApiError {
    fn from(error: sqlx::Error) -> Self {
        tracing::error!(%error, "the database failed");
        Self::unavailable("the server's database failed; its log has the cause")
    }
}

impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}

impl From<std::io::Error> for ApiError {
    fn from(error: std::io::Error) -> Self {
        Self::internal(error)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        if self.status.is_server_error() {
            tracing::error!(error = self.error.message, "a request failed");
        }
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        let mut response = (self.status, Json(self)).into_response();
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

impl From<serac_core::Error> for ApiError {
    fn from(error: serac_core::Error) -> Self {
        Failure::new(error, Audience::Api).into()
    }
}
