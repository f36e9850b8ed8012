//! Erasure in the side tables that hold rows. A marker names one snapshot of each, and must come to name a clean one.

use serac_core::names::Case;
use serac_core::{ErrorKind, SnapshotId, TableName, TaskId};
use serac_lake::progress::{Checkpoint, EventsCheckpoint, Marker, Progress, SideTable};
use serac_lake::{SnapshotIds, Table};
use serac_merge::maintenance::scrub;
use serac_merge::{Attempt, Committer, Job, Target, Written};
use serac_spark::{Error, Result};

use super::history::Forgetting;
use crate::own_sql::OwnSql;
use crate::side_tables::{at_snapshot, tagged};
use crate::{Scope, events, rejects};

/// A side table, with the snapshot that a task's marker names as its head.
struct Named {
    marker: Marker,
    table: Table,
    snapshot: SnapshotId,
}

async fn named(scope: &Scope, target: &Table, task: &TaskId) -> Result<Option<Named>> {
    let mut marker = match target.progress(task).await?.progress {
        Progress::At(marker) => *marker,
        Progress::NotStarted | Progress::Undone(_) => return Ok(None),
        Progress::Unclear(error) => return Err(error.into()),
    };
    let Some(replica) = marker.sources.first_mut().and_then(Checkpoint::replica_mut).cloned() else { return Ok(None) };
    let name = replica.table.beside(target);
    if !target.side_tables().contains(&name) {
        return Ok(None);
    }
    let table = at_snapshot(&scope.lake.load_table(&name, Case::Sensitive).await?, replica.snapshot)?;
    Ok(Some(Named { marker, table, snapshot: replica.snapshot }))
}

fn tasks(target: &Table) -> Result<Vec<TaskId>> {
    let mut tasks = Vec::new();
    for task in target.tasks().map(TaskId::parse) {
        let sources = target.recorded_marker(&task)?.into_iter().flat_map(|marker| marker.sources);
        tasks.extend(sources.into_iter().any(|mut source| source.replica_mut().is_some()).then_some(task));
    }
    Ok(tasks)
}

/// A database's later changes are replayed on the rows that are kept of it, so those must stay as it has them.
pub(super) async fn check(own: &OwnSql, target: &Table, condition: &str) -> Result<()> {
    let mut unnamed = kept_tables(&own.scope, target).await?;
    for task in tasks(target)? {
        let Some(Named { marker, table, .. }) = named(&own.scope, target, &task).await? else { continue };
        unnamed.retain(|name| name != table.name());
        let [Checkpoint::Postgres(source)] = &marker.sources[..] else { continue };
        let mut own = own.clone();
        let name = own.pin(&table);
        let query = match own.query(&format!("SELECT 1 FROM {name} WHERE {condition}")).await {
            Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::InvalidInput) => {
                own.scope.meter.notice(format!(
                    "the condition does not fit `{}`, which keeps the rows that PostgreSQL's {} has. Only those that \
                     were deleted there are erased from it",
                    table.name(),
                    source.table
                ));
                continue;
            }
            query => query?,
        };
        if own.scope.first_row(&query).await?.is_some() {
            return Err(Error::invalid(format!(
                "PostgreSQL's {} still has such rows, as far as the task `{task}` has read, and `{}` must keep them. \
                 Delete them there, run the task, and then erase",
                source.table,
                table.name()
            )));
        }
    }
    unnamed.first().map_or(Ok(()), |name| {
        Err(Error::invalid(format!(
            "`{name}` keeps rows of PostgreSQL that no task's progress names, as after a reset. Run the task, or drop \
             that table with PURGE, and then erase"
        )))
    })
}

async fn kept_tables(scope: &Scope, target: &Table) -> Result<Vec<TableName>> {
    let namespace = SideTable::kept_namespace(target);
    let names = match scope.lake.catalog(&target.name().catalog).await?.tables(&namespace).await {
        Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Forbidden) => Vec::new(),
        listed => listed?,
    };
    let ending = SideTable::ending_for(target);
    let own = names.into_iter().filter(|name| name.ends_with(&ending));
    Ok(own.map(|name| SideTable { namespace: namespace.clone(), name }.beside(target)).collect())
}

pub(super) async fn erase(
    own: &OwnSql,
    target: &Table,
    condition: &str,
    forgetting: &mut Forgetting<'_>,
) -> Result<()> {
    for task in tasks(target)? {
        let committer = Committer::default();
        let attempt = || Box::pin(try_erase(own, target, &task, condition, &committer));
        if let Some(clean) = committer.retry(attempt).await? {
            forgetting.all_before_head(&clean).await?;
        }
    }
    let committer = Committer::default();
    let attempt = || Box::pin(try_empty_unused_log(&own.scope, target, &committer));
    match committer.retry(attempt).await? {
        Some(clean) => forgetting.all_before_head(&clean).await,
        None => Ok(()),
    }
}

/// A reset or a rollback can leave a log that no marker names.
async fn try_empty_unused_log(scope: &Scope, target: &Table, committer: &Committer) -> Result<Attempt<Option<Table>>> {
    let name = SideTable::of(target, events::PURPOSE).beside(target);
    let log = match scope.lake.load_table(&name, Case::Sensitive).await {
        Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Forbidden) => {
            return Ok(Attempt::Done(None));
        }
        log => log?,
    };
    let target = target.latest().await?;
    let task = EventsCheckpoint::task();
    if named(scope, &target, &task).await?.is_some() {
        return Ok(Attempt::Done(None));
    }
    if log.has_data_files().await? {
        // A run that has written the log, and has yet to commit, must find that it has lost.
        if let Attempt::Stale = mark(scope, target, &task, &[], committer).await? {
            return Ok(Attempt::Stale);
        }
        let emptied = Job::new(Target::on_main(log.emptied(true)), Vec::new()).run(scope, false).await?;
        if let Attempt::Stale = committer.publish(scope, emptied, |_, _| Ok(()), |_| Ok(false)).await? {
            return Ok(Attempt::Stale);
        }
    }
    let clean = scrub(scope, &log).await?;
    let Some(head) = clean.metadata().current_snapshot().map(|head| head.id()) else { return Ok(Attempt::Done(None)) };
    if clean.has_data_files().await? {
        return committer.back_off(&clean).await;
    }
    release_all_but(&clean, head, committer).await
}

async fn mark(
    scope: &Scope,
    target: Table,
    task: &TaskId,
    sources: &[Checkpoint],
    committer: &Committer,
) -> Result<Attempt<()>> {
    let stamp = |written: &mut Written, snapshot| {
        Ok(Marker::new(sources.into(), &written.target.table, snapshot).add_to(&mut written.publication, task)?)
    };
    Ok(committer.publish(scope, Written::nothing(Target::on_main(target)), stamp, |_| Ok(false)).await?.map(drop))
}

/// Removes the tags of older snapshots.
async fn release_all_but(side: &Table, head: SnapshotId, committer: &Committer) -> Result<Attempt<Option<Table>>> {
    match committer.commit_metadata(&tagged(&side.latest().await?, head, Some(head))?).await? {
        Attempt::Done(()) => Ok(Attempt::Done(Some(at_snapshot(&side.latest().await?, head)?))),
        Attempt::Stale => Ok(Attempt::Stale),
    }
}

/// Returns the side table, once the marker names its clean head.
async fn try_erase(
    own: &OwnSql,
    target: &Table,
    task: &TaskId,
    condition: &str,
    committer: &Committer,
) -> Result<Attempt<Option<Table>>> {
    let scope = &own.scope;
    let target = target.latest().await?;
    let Some(Named { mut marker, table, snapshot }) = named(scope, &target, task).await? else {
        return Ok(Attempt::Done(None));
    };
    if let Attempt::Stale = committer.commit_metadata(&table).await? {
        return Ok(Attempt::Stale);
    }
    if let [Checkpoint::Events(events)] = &marker.sources[..] {
        events::without_rows(own, &target, &table, &events.form, condition).await?;
    }
    let clean = scrub(scope, &table.latest().await?).await?;
    let Some(newest) = clean.metadata().current_snapshot() else { return Ok(Attempt::Done(None)) };
    let mut head = newest.id();
    // A run that wrote the side table meanwhile has put events there that its target may never get.
    let mut since = clean.ancestry(clean.snapshot(head)).take_while(|it| it.id() != snapshot);
    if since.any(|it| it.summary().operation.as_str() == "append") {
        return committer.back_off(&clean).await;
    }

    // A later snapshot is of a run that was undone, or that is under way. A new marker makes sure that it has lost.
    if clean.metadata().snapshots().any(|it| it.sequence_number() > newest.sequence_number()) {
        let nothing = Written::nothing(Target::on_main(clean.clone()));
        let published = committer.publish(scope, nothing, |_, _| Ok(()), |_| Ok(false)).await?;
        let Attempt::Done(commit) = published else { return Ok(Attempt::Stale) };
        head = commit.snapshot;
    }

    if head != snapshot {
        if let Attempt::Stale = committer.commit_metadata(&tagged(&clean.latest().await?, head, None)?).await? {
            return Ok(Attempt::Stale);
        }
        rejects::finish(scope, task, &target, &marker).await?;
        marker.sources.iter_mut().filter_map(Checkpoint::replica_mut).for_each(|replica| replica.snapshot = head);
        if let Attempt::Stale = mark(scope, target, task, &marker.sources, committer).await? {
            return Ok(Attempt::Stale);
        }
    }
    release_all_but(&clean, head, committer).await
}
