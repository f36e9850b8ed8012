//! Shortening a table's history, and deleting the files that nothing leads to.

use std::fmt;

use chrono::{DateTime, Utc};
use serac_core::{ErrorKind, Hint, SnapshotId};
use serac_lake::maintenance::{Expiry, Reachable, Retention};
use serac_lake::progress::Reader;
use serac_lake::spec::MAIN_BRANCH;
use serac_lake::{SnapshotIds, Table};
use serac_spark::{Error, Result};

use crate::{Committer, Context};

pub struct Expired {
    pub snapshots: usize,
    pub deleted: Reachable,
    pub held: Vec<Hold>,
}

/// Snapshots that stay for a reader.
pub struct Hold {
    pub task: String,
    pub snapshots: usize,
    /// Why its progress could not be found.
    pub doubt: Option<String>,
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { task, snapshots, doubt } = self;
        match doubt {
            None => write!(f, "{snapshots} snapshots are kept for the task `{task}`, which has unread commits"),
            Some(doubt) => write!(
                f,
                "{snapshots} snapshots are kept for a task whose progress cannot be found ({doubt}); \
                 if it is gone for good, unset the table property `{task}`"
            ),
        }
    }
}

/// Returns the files that it deleted.
pub async fn expire_snapshots(
    context: &Context,
    table: &Table,
    older_than: Option<DateTime<Utc>>,
    retain_last: Option<usize>,
) -> Result<Reachable> {
    let expired = expire(context, table, older_than, retain_last, MetadataLog::Kept).await?;
    expired.held.iter().for_each(|hold| context.meter.notice(hold.to_string()));
    Ok(expired.deleted)
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum MetadataLog {
    Kept,
    /// Each earlier file repeats nearly all snapshots, so together they outweigh a small table.
    Shortened,
}

/// The same, where the caller tells of the readers.
pub async fn expire(
    context: &Context,
    table: &Table,
    older_than: Option<DateTime<Utc>>,
    retain_last: Option<usize>,
    log: MetadataLog,
) -> Result<Expired> {
    let committer = &Committer::default();
    let attempt = |table: Table| async move {
        let retention = retention(&table, older_than, retain_last)?;
        let readers = table.readers(&context.lake).await;
        let expiry = table.expiry(&retention, &readers).await?;
        if !expiry.expired.is_empty() {
            // A damaged head needs the older snapshots, to be rolled back to.
            table.reachable_from(table.metadata().current_snapshot().into_iter().cloned().collect()).await?;
        }
        // An expiry records each task's progress anew, so earlier metadata files are no longer needed to prove it.
        let shortens = log == MetadataLog::Shortened && !expiry.expired.is_empty();
        let next = if shortens { expiry.table.with_short_log() } else { expiry.table.clone() };
        Ok(committer.commit_metadata(&next).await?.map(|()| (table, expiry, readers)))
    };
    let (table, expiry, readers) = committer.retry_on(table, attempt).await?;
    report_overtaken(context, &expiry);
    let snapshots = expiry.expired.len();
    let held = holds(&expiry, &readers);
    if let Err(reason) = table.storage().check_may_delete(table.metadata().location()) {
        context.meter.notice(format!("{snapshots} snapshots have expired, and no file was deleted: {reason}"));
        return Ok(Expired { snapshots, deleted: Reachable::default(), held });
    }
    let advice = "the snapshots have expired, but files of theirs are left for `remove_orphan_files`";
    let deleted = delete_files(&table, expiry).await.map_err(|error| error.context(advice))?;
    Ok(Expired { snapshots, deleted, held })
}

/// The files that such an expiry would delete.
pub(super) async fn files_of_expiry(
    context: &Context,
    table: &Table,
    older_than: Option<DateTime<Utc>>,
) -> Result<Reachable> {
    let readers = table.readers(&context.lake).await;
    let expiry = table.expiry(&retention(table, older_than, None)?, &readers).await?;
    let released = table.reachable_from(expiry.expired).await?.owned_by(table);
    Ok(released.without(&expiry.table.reachable().await?))
}

fn retention(table: &Table, older_than: Option<DateTime<Utc>>, retain_last: Option<usize>) -> Result<Retention> {
    let mut retention = Retention::of(table)?;
    retention.older_than_ms = older_than.map_or(retention.older_than_ms, |time| time.timestamp_millis());
    retention.min_snapshots = retain_last.unwrap_or(retention.min_snapshots);
    Ok(retention)
}

/// What stays is read from the catalog again: a branch or a tag may have come since the expiry was planned.
async fn delete_files(before: &Table, expiry: Expiry) -> Result<Reachable> {
    if expiry.expired.is_empty() {
        return Ok(Reachable::default());
    }
    let released = before.reachable_from(expiry.expired).await?.owned_by(before);
    let unneeded = released.without(&before.latest().await?.reachable().await?);
    delete(before, unneeded.locations().map(String::from).collect()).await.map(|()| unneeded)
}

async fn delete(table: &Table, locations: Vec<String>) -> Result<()> {
    let failures = table.storage().delete_all(locations).await;
    failures.first().map_or(Ok(()), |first| {
        Err(Error::from(first.clone()).context(format!("{} files were not deleted", failures.len())))
    })
}

fn holds(expiry: &Expiry, readers: &[Reader]) -> Vec<Hold> {
    let hold = |(task, snapshots): &(String, usize)| {
        let doubt = readers.iter().find(|reader| reader.task == *task).and_then(|reader| reader.doubt.clone());
        Hold { task: task.clone(), snapshots: *snapshots, doubt }
    };
    expiry.held.iter().map(hold).collect()
}

fn report_overtaken(context: &Context, expiry: &Expiry) {
    for task in &expiry.overtaken {
        let notice = format!(
            "snapshots that the task `{task}` has not read were older than `serac.readers.max-age-ms`, and have expired"
        );
        context.notice_with_hint(&notice, Hint::ResetAfterGap);
    }
}

pub async fn remove_orphans(table: &Table, older_than: Option<DateTime<Utc>>, is_dry: bool) -> Result<Vec<String>> {
    if !is_dry {
        table
            .storage()
            .check_may_delete(table.metadata().location())
            .map_err(|error| error.context("cannot remove orphan files"))?;
    }
    let orphans = table.orphans(older_than).await?;
    if !is_dry {
        delete(table, orphans.clone()).await?;
    }
    Ok(orphans)
}

/// Returns the head before and after.
pub async fn roll_back(table: &Table, version: i64) -> Result<[SnapshotId; 2]> {
    let committer = &Committer::default();
    let attempt = |table: Table| async move {
        let history: Vec<_> = table.ancestry(table.head(MAIN_BRANCH)?).map(|snapshot| snapshot.id()).collect();
        let Some(to) = table.version(version).map(|snapshot| snapshot.id()).filter(|id| history.contains(id)) else {
            let name = table.name();
            let message =
                format!("cannot roll `{name}` back to {version}: no ancestor of its head has that id or version");
            return Err(Error::new(ErrorKind::NotFound, message).with_table(name));
        };
        let moved = table.changed(|table| table.move_branch(MAIN_BRANCH, to.0))?;
        let committed = committer.commit_metadata(&moved.with_progress_anchored().await?).await?;
        Ok(committed.map(|()| [history[0], to]))
    };
    committer.retry_on(table, attempt).await
}
