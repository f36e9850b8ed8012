//! Building a snapshot on a pinned head. Nothing here rebases: after a conflict, the caller decides what still holds.

mod manifests;
mod merge;
mod summary;

use std::collections::HashMap;
use std::sync::Arc;

use iceberg::spec::FormatVersion;
use serac_core::{Cancellation, ErrorKind, Result, SnapshotId};
use serde_json::json;

use crate::error::Redacted;
use crate::timeline::{CLOCK_KEY, CLOCK_SKEW_MS};
use crate::{CommitOutcome, ContentFile, Entry, Staging, Table};

pub(crate) use self::merge::merge_threshold;
pub(crate) use self::summary::is_ours;

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Purpose {
    #[default]
    ChangeRows,
    RewriteFiles,
    FoldManifests,
}

/// In a manifest list's header, the record of a commit's updates.
pub(crate) const RECORD_KEY: &str = "serac.changes";

/// Everything that one snapshot changes.
#[derive(Clone, Debug)]
pub struct Publication {
    pub purpose: Purpose,
    /// Holds the added files.
    pub staging: Staging,
    pub added: Vec<ContentFile>,
    pub removed: Vec<Arc<Entry>>,
    /// Extra entries for the snapshot's summary.
    pub summary: HashMap<String, String>,
    /// Table properties that are set in the same commit.
    pub properties: HashMap<String, String>,
    /// The record of updates, as it is stored.
    pub(crate) record: Option<String>,
}

impl Publication {
    pub fn new(table: &Table) -> Self {
        Self {
            purpose: Purpose::ChangeRows,
            staging: Staging::new(table.storage()),
            added: Vec::new(),
            removed: Vec::new(),
            summary: HashMap::new(),
            properties: HashMap::new(),
            record: None,
        }
    }

    pub fn changes_files(&self) -> bool {
        !self.added.is_empty() || !self.removed.is_empty()
    }
}

/// A table's next state, with all of its files durable.
pub struct Prepared {
    next: Table,
    manifests: Staging,
}

impl Prepared {
    pub async fn commit(self) -> Result<CommitOutcome> {
        let outcome = self.next.commit().await;
        if matches!(outcome, Ok(CommitOutcome::Conflict) | Err(_)) {
            self.manifests.discard().await;
        }
        outcome
    }
}

impl Table {
    /// Refuses, by name, a table that Serac would damage.
    pub fn check_writable(&self) -> Result<()> {
        let name = self.name();
        self.storage().check_writable().map_err(|error| error.context(format!("cannot write table `{name}`")))?;
        let format = self.parsed_property::<String>("write.format.default")?.filter(|format| format != "parquet");
        let obstacle = if self.metadata().format_version() == FormatVersion::V1 {
            format!("it has format version 1. Run ALTER TABLE {name} SET TBLPROPERTIES ('format-version' = '2')")
        } else if let Some(format) = format {
            format!("its `write.format.default` is `{format}`, and Serac writes only Parquet")
        } else if self.property("encryption.key-id").is_some() {
            "it is encrypted".to_string()
        } else {
            return self.storage().locate(&self.data_folder()).map(drop);
        };
        Err(ErrorKind::Unsupported.error(format!("cannot write table `{name}`: {obstacle}")))
    }

    /// Commits this state with a new snapshot at the head of `branch`. All that it names is durable first.
    pub async fn publish(&self, branch: &str, id: SnapshotId, publication: &Publication) -> Result<CommitOutcome> {
        self.prepare(branch, id, publication, &Cancellation::default()).await?.commit().await
    }

    /// The part of [`publish`](Self::publish) that cannot change the table.
    pub async fn prepare(
        &self,
        branch: &str,
        id: SnapshotId,
        publication: &Publication,
        cancellation: &Cancellation,
    ) -> Result<Prepared> {
        let manifests = Staging::new(self.storage());
        let next = cancellation.interrupt(Box::pin(self.with_snapshot(branch, id, publication, &manifests))).await;
        if next.is_err() {
            manifests.discard().await;
        }
        Ok(Prepared { next: next?, manifests })
    }

    async fn with_snapshot(
        &self,
        branch: &str,
        id: SnapshotId,
        publication: &Publication,
        staging: &Staging,
    ) -> Result<Table> {
        self.check_writable()?;
        let parent = self.head(branch)?;
        let list = async {
            let list = manifests::write(self, parent, id, publication, staging).await?;
            staging.sync().await.map(|()| list)
        };
        // Neither is dropped halfway, since a write that went on after a failure would escape being discarded.
        let (synced, list) = futures::join!(publication.staging.sync(), list);
        let list = synced.and(list)?;

        let metadata = self.metadata();
        let mut snapshot = json!({
            "snapshot-id": id.0,
            "sequence-number": metadata.next_sequence_number(),
            "timestamp-ms": metadata.next_time_ms(),
            "manifest-list": list.location,
            "summary": summary::of(publication, parent),
            "schema-id": metadata.current_schema_id(),
        });
        if let Some(parent) = parent {
            snapshot["parent-snapshot-id"] = parent.snapshot_id().into();
        }
        if let Some(count) = list.assigned_row_ids {
            snapshot["first-row-id"] = metadata.next_row_id().into();
            snapshot["added-rows"] = count.into();
        }
        let now = chrono::Utc::now().timestamp_millis();
        if metadata.next_time_ms() > now + CLOCK_SKEW_MS {
            snapshot["summary"][CLOCK_KEY] = now.to_string().into();
        }
        self.changed(|table| {
            table.add_snapshot(snapshot);
            table.move_branch(branch, id.0)?;
            table.set_properties(publication.properties.clone())
        })
    }
}
