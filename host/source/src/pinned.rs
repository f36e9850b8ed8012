use serac_core::TableName;
use serac_core::spec::Reads;
use serac_lake::progress::{IcebergCheckpoint, PinnedSnapshots, Rewrites};
use serac_lake::scan::ScanFile;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// An interval apart from its source, to send to another machine.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum PinnedInterval {
    Iceberg {
        table: TableName,
        snapshots: PinnedSnapshots,
        start: IcebergCheckpoint,
        reads: Reads,
        rewrites: Rewrites,
        part: Option<Arc<[ScanFile]>>,
    },
}
