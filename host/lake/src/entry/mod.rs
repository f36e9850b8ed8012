//! What a manifest says of one file.

mod transfer;

use std::collections::BTreeMap;
use std::sync::Arc;

use iceberg::spec::{DataContentType, ManifestStatus, PrimitiveLiteral};
use serac_core::SnapshotId;
use serde::{Deserialize, Serialize};

pub(crate) const PARQUET: &str = "PARQUET";

pub(crate) const PUFFIN: &str = "PUFFIN";

/// A value for each field of a partition spec.
pub type Partition = Vec<Option<PrimitiveLiteral>>;

/// A data file, a delete file, or one deletion vector. Its maps are keyed by field id.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct ContentFile {
    pub content: DataContentType,
    pub path: String,
    pub format: String,
    pub spec_id: i32,
    #[serde(with = "transfer::partition")]
    pub partition: Partition,
    pub rows: u64,
    pub size: u64,
    pub column_sizes: BTreeMap<i32, i64>,
    pub value_counts: BTreeMap<i32, i64>,
    pub null_counts: BTreeMap<i32, i64>,
    pub nan_counts: BTreeMap<i32, i64>,
    pub lower_bounds: BTreeMap<i32, Vec<u8>>,
    pub upper_bounds: BTreeMap<i32, Vec<u8>>,
    pub key_metadata: Option<Vec<u8>>,
    pub split_offsets: Vec<i64>,
    pub equality_ids: Vec<i32>,
    pub sort_order_id: Option<i32>,
    pub first_row_id: Option<i64>,
    pub referenced_data_file: Option<String>,
    pub content_offset: Option<i64>,
    pub content_size: Option<i64>,
}

impl ContentFile {
    pub(crate) fn is_deletion_vector(&self) -> bool {
        self.content == DataContentType::PositionDeletes && self.format == PUFFIN
    }

    /// Deletion vectors can share a path.
    pub fn identity(&self) -> (&str, Option<i64>) {
        (&self.path, self.content_offset)
    }
}

/// A manifest's entry, with everything that it inherits filled in.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Entry {
    #[serde(with = "transfer::status")]
    pub status: ManifestStatus,
    pub snapshot_id: SnapshotId,
    /// Decides which deletes apply.
    pub sequence_number: i64,
    pub file_sequence_number: Option<i64>,
    pub file: ContentFile,
}

impl Entry {
    pub fn is_live(&self) -> bool {
        self.status != ManifestStatus::Deleted
    }
}

pub type Entries = Arc<[Arc<Entry>]>;
