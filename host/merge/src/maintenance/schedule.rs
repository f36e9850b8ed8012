//! All of a table's maintenance in one go: compaction, expiry, and the removal of orphans.

use std::collections::HashMap;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serac_core::names::Case;
use serac_core::spec::{History, Maintenance};
use serac_core::{ErrorKind, Result as CoreResult};
use serac_lake::Table;
use serac_lake::maintenance::Thresholds;
use serac_lake::spec::MAIN_BRANCH;
use serac_spark::Result;

use super::expire::{MetadataLog, expire, remove_orphans};
use super::rewrite::rewrite_files;
use crate::{Committer, Context};

const LAST_PROPERTY: &str = "serac.maintenance.last-ms";
const DEFAULT_PERIOD: Duration = Duration::from_secs(24 * 60 * 60);
/// With no period given, expiry also comes once so many snapshots can go, or a fifth of all if that is more.
const LEAST_EXCESS: usize = 20;
/// A side table gets up to this many snapshots for each of its target's.
const SIDE_SNAPSHOTS: usize = 2;
/// In a side table of which one snapshot counts, the tags that keep such snapshots begin so.
pub const ROWS_TAG_PREFIX: &str = "serac_rows_";

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Extent {
    OnlyExpiry,
    /// On a cluster, a compaction would bring rows to the coordinator.
    NoCompaction,
    Everything,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Maintained {
    pub rewritten_files: usize,
    pub expired_snapshots: usize,
    pub deleted_files: usize,
}

/// What a table is due for, if anything.
pub fn due(table: &Table, maintenance: &Maintenance) -> Result<Option<Extent>> {
    let Some(head) = table.metadata().current_snapshot() else { return Ok(None) };
    let last_ms: i64 = table.parsed_property(LAST_PROPERTY)?.unwrap_or(0);
    let cutoff_ms = maintenance.history.expire_after.map_or(i64::MIN, |age| ago(age).timestamp_millis());
    let all = table.metadata().snapshots().len();
    let old = table.metadata().snapshot_times_ms().filter(|time| *time < cutoff_ms).count();
    let excess = old.min(all.saturating_sub(maintenance.history.keep_snapshots.unwrap_or(1)));

    let is_time = last_ms <= ago(maintenance.every.unwrap_or(DEFAULT_PERIOD)).timestamp_millis();
    let has_work = excess > 0 || head.timestamp_ms() >= last_ms;
    if is_time && has_work {
        return Ok(Some(Extent::Everything));
    }
    Ok((maintenance.every.is_none() && excess >= LEAST_EXCESS.max(all / 5)).then_some(Extent::OnlyExpiry))
}

fn ago(age: Duration) -> DateTime<Utc> {
    let time = TimeDelta::from_std(age).ok().and_then(|age| Utc::now().checked_sub_signed(age));
    time.unwrap_or(DateTime::<Utc>::MIN_UTC)
}

/// Notes the time first, so that maintenance which fails is not tried again by every run.
pub async fn note_maintenance(table: &Table) -> Result<()> {
    let committer = &Committer::default();
    let attempt = |table: Table| async move {
        let now = HashMap::from([(LAST_PROPERTY.to_string(), Utc::now().timestamp_millis().to_string())]);
        committer.commit_metadata(&table.changed(|table| table.set_properties(now))?).await
    };
    committer.retry_on(table, attempt).await
}

/// The table and its side tables.
pub async fn maintain(context: &Context, table: &Table, history: History, extent: Extent) -> Result<Maintained> {
    let mut done = Maintained::default();
    maintain_one(context, table, history, extent, &mut done).await?;
    let keep_snapshots = history.keep_snapshots.map(|count| count.saturating_mul(SIDE_SNAPSHOTS));
    for name in table.side_tables() {
        if let Some(side) = unless_missing(context.lake.load_table(&name, Case::Sensitive).await)? {
            maintain_one(context, &side, History { keep_snapshots, ..history }, extent, &mut done).await?;
        }
    }
    Ok(done)
}

fn unless_missing(loaded: CoreResult<Table>) -> Result<Option<Table>> {
    match loaded {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        loaded => Ok(Some(loaded?)),
    }
}

async fn maintain_one(
    context: &Context,
    table: &Table,
    history: History,
    extent: Extent,
    done: &mut Maintained,
) -> Result<()> {
    // Its next write would pass over a compaction that no marker names.
    let is_named_by_marker = table.metadata().references().keys().any(|name| name.starts_with(ROWS_TAG_PREFIX));
    let mut table = table.clone();
    if extent == Extent::Everything && !is_named_by_marker && table.head(MAIN_BRANCH)?.is_some() {
        done.rewritten_files += rewrite_files(context, &table, &Thresholds::scheduled(&table)?, None).await?.removed;
        table = table.latest().await?;
    }

    let expired =
        expire(context, &table, history.expire_after.map(ago), history.keep_snapshots, MetadataLog::Shortened).await?;
    done.expired_snapshots += expired.snapshots;
    done.deleted_files += expired.deleted.locations().count();
    // A reader that is a little behind is the usual state of a pipeline.
    expired.held.iter().filter(|hold| hold.doubt.is_some()).for_each(|hold| context.meter.notice(hold.to_string()));

    let may_delete = table.storage().check_may_delete(table.metadata().location()).is_ok();
    if extent != Extent::OnlyExpiry && may_delete {
        done.deleted_files += remove_orphans(&table, None, false).await?.len();
    }
    Ok(())
}
