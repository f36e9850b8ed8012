//! Whether a source's history leads, with nothing missing, from the last snapshot read to those that are left.

use iceberg::spec::SnapshotRef;
use serac_core::{Error, ErrorKind, Hint, Result, SnapshotId};

use super::Position;
use super::lineage::Lineage;
use crate::error::Redacted;
use crate::{Rule, SnapshotIds, Table};

/// `oldest` is where the walk back from the head ended, and `confirmed` a snapshot that the user says follows `from`.
pub(super) async fn check(
    source: &Table,
    from: Position,
    oldest: Option<&SnapshotRef>,
    confirmed: Option<SnapshotId>,
) -> Result<()> {
    let name = source.name();
    let id = from.snapshot_id;
    if oldest.is_some_and(|oldest| oldest.parent_id() == Some(id)) {
        return Ok(());
    }
    let rolled_back = || {
        broken(format!(
            "`{name}` was rolled back or replaced: snapshot {id}, the last one read, is no longer in its history"
        ))
    };
    // Format v1 numbers every snapshot 0, which shows nothing.
    let is_later = |oldest: &&SnapshotRef| oldest.sequence_number() > from.sequence_number || from.sequence_number == 0;
    let oldest = oldest.filter(is_later).filter(|_| source.snapshot(id).is_none()).ok_or_else(rolled_back)?;
    let is_next_number = source.has_all_between(from.sequence_number, oldest.sequence_number());
    if is_next_number && !Rule::SourceDescent.applies() {
        return Ok(());
    }
    let next = oldest.id();
    let caveat = source.history_caveat();
    // Some engines' expiry erases the parent's id.
    match Lineage::new(source).parent_id(oldest).await? {
        Some(parent) if parent == id => Ok(()),
        Some(_) if is_next_number => Err(rolled_back()),
        None if confirmed == Some(next) => Ok(()),
        None if is_next_number && source.holds_work_of(oldest, id).await? => Ok(()),
        None if is_next_number || from.sequence_number == 0 => Err(broken(format!(
            "nothing proves that snapshot {next} of `{name}` follows {id}, the last one read, which has expired{caveat}. \
             The table may have been replaced or rolled back")).with_hint(Hint::ConfirmSource)),
        _ => Err(broken(format!(
            "snapshots of `{name}` have expired before they were read{caveat}: the last one read is {id}, and the \
             oldest one left is {next}"
        ))),
    }
}

/// For a task that has seen the source empty, and nothing since.
pub(super) fn check_is_first(source: &Table, oldest: &SnapshotRef, confirmed: Option<SnapshotId>) -> Result<()> {
    let id = oldest.id();
    let is_confirmed = confirmed == Some(id) && oldest.parent_snapshot_id().is_none();
    if is_confirmed || source.begins_with(oldest) {
        return Ok(());
    }
    Err(broken(format!(
        "snapshots of `{}` have expired before they were read{}, or it was replaced: it was empty when the task began, \
         and nothing proves that snapshot {id} is its first",
        source.name(),
        source.history_caveat()
    )))
}

pub(super) fn broken(cause: String) -> Error {
    ErrorKind::Progress.error(cause).with_hint(Hint::ResetAfterGap)
}
