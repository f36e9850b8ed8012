//! An Iceberg table as a source. A checkpoint is a snapshot, and perhaps a cursor within the next.

mod columns;
pub mod feed;
mod interval;
pub mod metadata;
mod provider;
pub mod pruning;
mod sieve;
mod snapshot;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serac_core::spec::{Reads, Start};
use serac_lake::progress::{Checkpoint, IcebergCheckpoint, Rewrites, SnapshotInterval};
use serac_lake::{SnapshotIds, Table};
use serac_spark::Result;

pub use self::columns::optional;
use self::interval::IcebergInterval;
pub use self::interval::unpin;
pub use self::provider::{Content, IcebergProvider, address_fields};
use crate::source::other_source;
use crate::{Interval, Source};

#[derive(Clone, Debug)]
pub struct IcebergSource {
    pub table: Table,
    pub branch: String,
    pub reads: Reads,
    pub rewrites: Rewrites,
}

impl IcebergSource {
    fn own<'a>(&self, checkpoint: &'a Checkpoint) -> Result<&'a IcebergCheckpoint> {
        if let Checkpoint::Iceberg(own) = checkpoint { Ok(own) } else { Err(other_source(self)) }
    }

    async fn after_own(&self, checkpoint: IcebergCheckpoint) -> Result<Arc<dyn Interval>> {
        let snapshots = SnapshotInterval::after_checkpoint(&self.table, &self.branch, &checkpoint).await?;
        Ok(Arc::new(IcebergInterval::new(self.clone(), checkpoint, snapshots)))
    }
}

#[async_trait]
impl Source for IcebergSource {
    fn name(&self) -> String {
        self.table.name().to_string()
    }

    fn table(&self) -> Option<&Table> {
        Some(&self.table)
    }

    fn holds(&self, checkpoint: &Checkpoint) -> bool {
        checkpoint.in_table(self.table.metadata().uuid()).is_some()
    }

    fn check_identity(&self, checkpoint: &Checkpoint) -> Result<()> {
        Ok(SnapshotInterval::check_is_about(&self.table, &self.branch, self.own(checkpoint)?)?)
    }

    async fn starting_at(&self, start: Start) -> Result<Arc<dyn Interval>> {
        let position = self.table.position_at(start, &self.branch)?;
        let checkpoint = IcebergCheckpoint::new(&self.table, &self.branch, position);
        let snapshots = SnapshotInterval::after(&self.table, &self.branch, position)?;
        Ok(Arc::new(IcebergInterval::new(self.clone(), checkpoint, snapshots)))
    }

    async fn after(&self, checkpoint: &Checkpoint) -> Result<Arc<dyn Interval>> {
        self.after_own(self.own(checkpoint)?.clone()).await
    }

    async fn after_confirmed(&self, checkpoint: &Checkpoint) -> Result<Arc<dyn Interval>> {
        let checkpoint = self.own(checkpoint)?;
        let unread = SnapshotInterval::after(&self.table, &self.branch, checkpoint.position)?;
        let confirmed_next = unread.snapshots().first().map(|next| next.id());
        self.after_own(IcebergCheckpoint { confirmed_next, ..checkpoint.clone() }).await
    }

    fn retention(&self) -> Result<Option<Duration>> {
        Ok(Some(Duration::from_millis(self.table.max_snapshot_age_ms()? as u64)))
    }
}
