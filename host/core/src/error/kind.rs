use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What went wrong, in terms that a program can act on. The serialized names are stable.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    /// A statement, spec or setting is wrong.
    InvalidInput,
    NotFound,
    AlreadyExists,
    Unsupported,
    /// A server does not know who is asking.
    Unauthorized,
    /// A role, or a catalog's `root`, does not allow it.
    Forbidden,
    /// A value does not fit its column or its operation.
    BadValue,
    /// Several source rows share a key or a target row.
    RepeatedKey,
    /// Stored progress and the tables' histories do not agree.
    Progress,
    /// A table's files are not what its metadata says.
    CorruptTable,
    Component,
    Limit,
    /// A tenant has used what it may, for now.
    Quota,
    Conflict,
    Storage,
    Catalog,
    /// A scheduler or an executor did not answer.
    Cluster,
    /// A commit was sent, and no answer came.
    UnknownOutcome,
    /// The run was told to stop.
    Cancelled,
    Internal,
}

impl ErrorKind {
    /// Whether the same run can succeed later with nothing changed.
    pub fn retryable(self) -> bool {
        matches!(
            self,
            Self::Conflict | Self::Storage | Self::Catalog | Self::Cluster | Self::UnknownOutcome | Self::Cancelled
        )
    }
}
