//! A Delta table as a source, on delta_kernel. A checkpoint is a version. Nothing is ever written there.

mod actions;
mod commit;
mod engine;
mod evolution;
mod interval;
mod part;
mod scan;
mod table;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serac_core::names::Case;
use serac_core::spec::{Reads, Start};
use serac_core::{ErrorKind, Hint};
use serac_lake::changes::{Bound, VersionRange};
use serac_lake::progress::{Checkpoint, DeltaCheckpoint, Rewrites};
use serac_spark::{Error, Result};

use self::interval::DeltaInterval;
use self::scan::{DeltaScan, Unit, explained};
pub use self::table::DeltaTable;
use crate::rows::Extras;
use crate::source::other_source;
use crate::{Interval, Provider, Source};

#[derive(Clone, Debug)]
pub struct DeltaSource {
    pub table: DeltaTable,
    pub reads: Reads,
    pub rewrites: Rewrites,
}

impl DeltaTable {
    pub async fn rows(&self, case: Case) -> Result<Provider> {
        let units = Unit::inserts(&self.files().await?, self.version(), 0).collect();
        DeltaScan { table: self.clone(), units, way_out: None }.provider(Extras::default(), case)
    }

    /// The feed of the versions in a range, which includes both its ends.
    pub async fn changes(&self, range: VersionRange, case: Case) -> Result<Provider> {
        let from = match range.from {
            Bound::Version(version) => version_number(version)?,
            Bound::Time(time) => self.version_from(time).await?,
        };
        let to = match range.to {
            None => self.version(),
            Some(Bound::Version(version)) => version_number(version)?.min(self.version()),
            Some(Bound::Time(time)) => self.version_at(time).await?,
        };
        if from > to {
            return Err(Error::invalid(format!("the range begins at version {from} of {self}, and ends at {to}")));
        }
        let table = self.at(to).await?;
        let commits = table.commits(from..=to).await.map_err(|error| explained(error, None))?;
        let units = commits.iter().flat_map(|commit| Unit::changes(&table, commit)).collect();
        DeltaScan { table, units, way_out: None }.provider(Extras { feed: true, ..Extras::default() }, case)
    }
}

pub fn version_number(number: i64) -> Result<u64> {
    u64::try_from(number).map_err(|_| Error::invalid(format!("a Delta table has no version {number}")))
}

impl DeltaSource {
    fn own<'a>(&self, checkpoint: &'a Checkpoint) -> Result<&'a DeltaCheckpoint> {
        match checkpoint {
            Checkpoint::Delta(own) if own.table_id == self.table.id() => Ok(own),
            Checkpoint::Delta(_) => {
                let message = format!("{} has been replaced, or is another table than the task has read", self.table);
                Err(Error::new(ErrorKind::Progress, message).with_hint(Hint::ResetAfterGap))
            }
            _ => Err(other_source(self)),
        }
    }
}

#[async_trait]
impl Source for DeltaSource {
    fn name(&self) -> String {
        self.table.name.to_string()
    }

    fn holds(&self, checkpoint: &Checkpoint) -> bool {
        self.own(checkpoint).is_ok()
    }

    fn check_identity(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.own(checkpoint).map(drop)
    }

    async fn starting_at(&self, start: Start) -> Result<Arc<dyn Interval>> {
        let version = match start {
            Start::All => None,
            Start::Now => Some(self.table.version()),
            Start::AfterSnapshot(version) => Some(version_number(version.0)?),
            Start::AfterTime(time) if time > chrono::Utc::now() => {
                return Err(Error::invalid(format!("`after_time` is {time}, which is still to come")));
            }
            Start::AfterTime(time) => match self.table.commit(0).await? {
                Some(first) if first.micros > time.timestamp_micros() => None,
                _ => Some(self.table.version_at(time).await?),
            },
        };
        self.after(&Checkpoint::Delta(DeltaCheckpoint { table_id: self.table.id().into(), version, cursor: None }))
            .await
    }

    async fn after(&self, checkpoint: &Checkpoint) -> Result<Arc<dyn Interval>> {
        let interval = DeltaInterval::after(self, self.own(checkpoint)?, self.table.version()).await;
        Ok(interval.map_err(|error| explained(error, Some(Hint::ResetAfterGap)))?)
    }

    fn retention(&self) -> Result<Option<Duration>> {
        Ok(Some(self.table.retention()))
    }
}
