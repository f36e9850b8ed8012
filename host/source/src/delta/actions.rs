//! The lines of a Delta commit, as far as a reader needs them.

use std::collections::HashMap;

use delta_kernel::actions::deletion_vector::DeletionVectorDescriptor;
use serde::Deserialize;
use serde::de::IgnoredAny;

/// By the columns' stored names.
pub(super) type PartitionValues = HashMap<String, Option<String>>;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct DataFile {
    /// A URL, which may start from the table's folder.
    pub path: String,
    /// Like the partition's values, it may be left out where a file is removed.
    pub size: Option<u64>,
    pub partition_values: Option<PartitionValues>,
    pub deletion_vector: Option<DeletionVectorDescriptor>,
    /// False where rows only move, as in a compaction.
    #[serde(default)]
    pub data_change: bool,
    #[serde(default, rename = "stats", deserialize_with = "rows_in_stats")]
    pub rows: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Action {
    pub add: Option<DataFile>,
    pub remove: Option<DataFile>,
    pub cdc: Option<DataFile>,
    pub meta_data: Option<IgnoredAny>,
    pub protocol: Option<IgnoredAny>,
    pub commit_info: Option<CommitInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CommitInfo {
    pub in_commit_timestamp: Option<i64>,
}

fn rows_in_stats<'de, D: serde::Deserializer<'de>>(stats: D) -> Result<Option<u64>, D::Error> {
    let stats = Option::<String>::deserialize(stats)?;
    let stats = stats.and_then(|json| serde_json::from_str::<delta_kernel::scan::state::Stats>(&json).ok());
    Ok(stats.map(|stats| stats.num_records))
}
