//! The figures in a report.

use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize, ToSchema)]
pub struct RowCounts {
    /// Source rows, after any query.
    pub read: u64,
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
    pub rejected: u64,
}

impl Add for RowCounts {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self {
            read: self.read + more.read,
            inserted: self.inserted + more.inserted,
            updated: self.updated + more.updated,
            deleted: self.deleted + more.deleted,
            rejected: self.rejected + more.rejected,
        }
    }
}

/// The totals of a statement's or a task's scans. The serialized form is stable.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, ToSchema)]
#[serde(default)]
pub struct Scanned {
    /// Data files.
    pub files: u64,
    pub files_skipped: u64,
    /// Pages of the columns that were wanted, in files that have a page index.
    pub pages: u64,
    pub pages_skipped: u64,
    /// Rows that nothing could rule out.
    pub rows: u64,
    /// Of data files and delete files.
    pub bytes: u64,
    /// Of data files, other columns included.
    pub bytes_skipped: u64,
    /// Rows for which a key index was built.
    pub rows_indexed: u64,
}

/// Each retry and each part of an upload is a request. The bytes are those of the bodies.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize, ToSchema)]
pub struct Traffic {
    pub requests: u64,
    pub bytes_read: u64,
    pub bytes_written: u64,
}

impl Sub for Traffic {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            requests: self.requests - earlier.requests,
            bytes_read: self.bytes_read - earlier.bytes_read,
            bytes_written: self.bytes_written - earlier.bytes_written,
        }
    }
}

/// What a task had a cluster do. The serialized form is stable.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, ToSchema)]
pub struct ClusterUse {
    /// Those that did a piece of one job.
    pub executors: usize,
    pub pieces: usize,
    /// Of the rows that went from one round to the next.
    pub bytes_shuffled: u64,
}

/// Where a write is. Locating, deciding and writing stream into each other, and count as `Apply`.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    #[default]
    Plan,
    Source,
    Apply,
    Publish,
    Maintain,
    /// Building key indexes. It happens within other stages, and is taken out of their time.
    Index,
}

#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct LimitUse {
    pub name: String,
    pub used: u64,
    pub limit: u64,
    /// `bytes` or `ms`.
    pub unit: String,
}
