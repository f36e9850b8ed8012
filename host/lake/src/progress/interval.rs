//! The source snapshots that a run applies.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use iceberg::spec::{Operation, SnapshotRef};
use serde::{Deserialize, Serialize};

use super::{Cursor, Marker, Position, SnapshotRows};
use crate::changes::Changes;
use crate::scan::ScanFile;
use crate::{Error, ErrorKind, Result, SnapshotId, Table, TableName};

/// Where a task with no progress begins.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Start {
    /// With the whole source as it stands.
    All,
    /// After the source's present head.
    Now,
    AfterSnapshot(SnapshotId),
    AfterTime(DateTime<Utc>),
}

impl Start {
    /// The last snapshot that counts as read.
    pub fn resolve(self, source: &Table, branch: &str) -> Result<Option<Position>> {
        let head = source.head(branch)?;
        let name = source.name();
        let found = match self {
            Self::All => None,
            Self::Now => head,
            Self::AfterSnapshot(id) => {
                let found = source.ancestry(head).find(|snapshot| SnapshotId::of(snapshot) == id);
                Some(found.ok_or_else(|| {
                    ErrorKind::NotFound
                        .error(format!("snapshot {id} is not in the history of `{name}`, branch `{branch}`"))
                })?)
            }
            Self::AfterTime(time) if time > Utc::now() => {
                return Err(ErrorKind::InvalidInput.error(format!("`after_time` is {time}, which is still to come")));
            }
            Self::AfterTime(time) => {
                let found = source.ancestry(head).find(|snapshot| snapshot.timestamp_ms() <= time.timestamp_millis());
                if found.is_none()
                    && source.ancestry(head).last().is_some_and(|oldest| !crate::snapshot::is_first(oldest))
                {
                    return Err(
                        ErrorKind::NotFound.error(format!("the snapshots of `{name}` up to {time} have expired"))
                    );
                }
                found
            }
        };
        Ok(found.map(|snapshot| Position::of(snapshot)))
    }
}

/// What to do about a snapshot that overwrites or deletes rows, when only appends are read.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Rewrites {
    Fail,
    Skip,
}

/// The snapshots `(from, to]` of one branch of a source. With no `from`, the whole source as it stands at `to`.
#[derive(Clone, Debug)]
pub struct Interval {
    pub source: Table,
    pub from: Option<Position>,
    /// If the interval is what is left of one snapshot, where that begins.
    pub cursor: Option<Cursor>,
    /// Every snapshot after `from`, oldest first.
    unread: Vec<SnapshotRef>,
    /// How many of them are in the interval.
    taken: usize,
}

/// An interval apart from its table, to send to another machine.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PinnedInterval {
    pub source: TableName,
    from: Option<Position>,
    cursor: Option<Cursor>,
    snapshots: Vec<SnapshotId>,
}

impl PinnedInterval {
    pub fn new(interval: &Interval) -> Self {
        let snapshots = interval.snapshots().iter().map(|snapshot| SnapshotId::of(snapshot)).collect();
        Self { source: interval.source.name().clone(), from: interval.from, cursor: interval.cursor, snapshots }
    }

    pub fn of(&self, source: Table) -> Interval {
        let unread: Vec<_> = self.snapshots.iter().filter_map(|id| source.snapshot(*id)).cloned().collect();
        Interval { source, from: self.from, cursor: self.cursor, taken: unread.len(), unread }
    }
}

impl Interval {
    /// Everything after a marker, which must be about this source and branch.
    pub fn after_marker(source: &Table, branch: &str, marker: &Marker) -> Result<Self> {
        let name = source.name();
        if marker.source_uuid != source.metadata().uuid() {
            return Err(broken(format!(
                "`{name}` is not the table that this task has been reading: it was recreated or replaced"
            )));
        }
        if marker.source_branch != branch {
            return Err(broken(format!(
                "this task has been reading branch `{}` of `{name}`, not `{branch}`",
                marker.source_branch
            )));
        }
        let whole = Self::after(source, branch, marker.source)?;
        let Some(cursor) = marker.cursor else { return Ok(whole) };
        let place = whole.unread.iter().position(|snapshot| Position::of(snapshot) == cursor.snapshot);
        let place = place.filter(|place| *place == 0 || whole.from.is_none()).ok_or_else(|| {
            let id = cursor.snapshot.snapshot_id;
            broken(format!("snapshot {id} of `{name}` is partly applied, and has expired or been rolled back"))
        })?;
        Ok(Self { cursor: Some(cursor), taken: place + 1, ..whole })
    }

    pub fn after(source: &Table, branch: &str, from: Option<Position>) -> Result<Self> {
        let is_unread = |snapshot: &&SnapshotRef| Some(SnapshotId::of(snapshot)) != from.map(|from| from.snapshot_id);
        let head = source.head(branch)?;
        let mut unread: Vec<_> = source.ancestry(head).take_while(is_unread).cloned().collect();
        unread.reverse();
        if let Some(from) = from
            && head.is_none_or(|head| SnapshotId::of(head) != from.snapshot_id)
        {
            check_intact(source, from, unread.first())?;
        }
        Ok(Self { source: source.clone(), from, cursor: None, taken: unread.len(), unread })
    }

    /// Leaves later snapshots for another run. A first load has no earlier end to choose.
    #[must_use]
    pub fn limited(self, max_snapshots: Option<usize>) -> Self {
        let limit = max_snapshots.filter(|_| self.from.is_some());
        Self { taken: limit.map_or(self.taken, |limit| limit.min(self.taken)), ..self }
    }

    /// The leading snapshots whose changes fit in `bytes`, if any do, and their size. The size of a first load or of a
    /// snapshot's remainder is that of its [`rows`](Self::rows).
    pub async fn fitting(&self, bytes: u64, reads_changes: bool) -> Result<(Self, u64)> {
        let (mut taken, mut total) = (0, 0u64);
        for snapshot in self.snapshots() {
            let with_it = total.saturating_add(self.size_of(snapshot, reads_changes).await?);
            if with_it > bytes {
                break;
            }
            (taken, total) = (taken + 1, with_it);
        }
        Ok((Self { taken, ..self.clone() }, total))
    }

    pub async fn size_of(&self, snapshot: &SnapshotRef, reads_changes: bool) -> Result<u64> {
        let summary = snapshot.summary();
        let removed = match summary.operation {
            Operation::Append => 0,
            Operation::Overwrite | Operation::Delete if reads_changes => {
                summary.additional_properties.get("removed-files-size").and_then(|size| size.parse().ok()).unwrap_or(0)
            }
            _ => return Ok(0),
        };
        Ok(self
            .source
            .files_added_by(snapshot)
            .await?
            .iter()
            .map(|file| file.data.file.size)
            .fold(removed, u64::saturating_add))
    }

    /// The rows of an interval that is a first load, or one append.
    pub async fn rows(&self) -> Result<SnapshotRows> {
        let rows = SnapshotRows::new(self.all_appended_files(Rewrites::Fail).await?.to_vec());
        match self.cursor {
            Some(cursor) if cursor.of_rows != rows.count() || cursor.rows >= cursor.of_rows => Err(broken(format!(
                "the progress says that {} of {} rows of snapshot {} of `{}` are applied, and it has {}",
                cursor.rows,
                cursor.of_rows,
                cursor.snapshot.snapshot_id,
                self.source.name(),
                rows.count()
            ))),
            _ => Ok(rows),
        }
    }

    /// The snapshots `(from, to]` of a branch, which must all come before this interval. Each end is a snapshot's id or
    /// its sequence number.
    pub fn earlier(&self, branch: &str, from: Option<i64>, to: i64) -> Result<Self> {
        let (source, name) = (&self.source, self.source.name());
        let history: Vec<_> = source.ancestry(source.head(branch)?).map(|snapshot| Position::of(snapshot)).collect();
        // Counted back from the head.
        let place = |number: i64| {
            let found =
                source.version(number).and_then(|end| history.iter().position(|known| *known == Position::of(end)));
            found.ok_or_else(|| {
                ErrorKind::NotFound.error(format!("branch `{branch}` of `{name}` has no snapshot or version {number}, or its history back to there has expired"))
            })
        };
        let (start, end) = (from.map(place).transpose()?, place(to)?);
        if end < self.unread.len() {
            return Err(ErrorKind::InvalidInput
                .error(format!("the task has not yet applied {to} of `{name}`, so it cannot be replayed")));
        }
        if start.is_some_and(|start| start <= end) {
            return Err(ErrorKind::InvalidInput
                .error("a replay must start before its end: it leaves out `from`, and takes in `to`"));
        }
        let whole = Self::after(source, branch, start.map(|start| history[start]))?;
        Ok(Self { taken: whole.taken - end, ..whole })
    }

    pub fn snapshots(&self) -> &[SnapshotRef] {
        &self.unread[..self.taken]
    }

    /// The snapshots after the interval.
    pub fn pending(&self) -> &[SnapshotRef] {
        &self.unread[self.taken..]
    }

    pub fn to(&self) -> Option<Position> {
        self.snapshots().last().map(|snapshot| Position::of(snapshot)).or(self.from)
    }

    /// The source's files at the interval's end.
    pub async fn files_at_end(&self) -> Result<Arc<[ScanFile]>> {
        self.source.files(self.to().and_then(|to| self.source.snapshot(to.snapshot_id))).await
    }

    /// The files that hold the interval's appended rows, in commit order.
    pub async fn appended_files(&self, rewrites: Rewrites) -> Result<Arc<[ScanFile]>> {
        match self.cursor {
            Some(cursor) => Ok(self.rows().await?.files(cursor.rows..cursor.of_rows)),
            None => self.all_appended_files(rewrites).await,
        }
    }

    async fn all_appended_files(&self, rewrites: Rewrites) -> Result<Arc<[ScanFile]>> {
        if self.from.is_none() {
            return self.files_at_end().await;
        }
        let mut files = Vec::new();
        for snapshot in self.snapshots() {
            match (&snapshot.summary().operation, rewrites) {
                (Operation::Append, _) => files.extend(self.source.files_added_by(snapshot).await?),
                (Operation::Replace, _) | (_, Rewrites::Skip) => {}
                (operation, Rewrites::Fail) => {
                    return Err(ErrorKind::Progress.error(format!(
                        "snapshot {} of `{}` is not an append but a `{}`, and this task reads appends. In `track`, set \
                         reads = \"changes\" to follow updates and deletes, or skip_rewrites = true to pass over them",
                        snapshot.snapshot_id(),
                        self.source.name(),
                        operation.as_str()
                    )));
                }
            }
        }
        Ok(files.into())
    }

    /// What each snapshot of the interval changed. Those that changed no row are left out.
    pub async fn changes(&self) -> Result<Vec<Changes>> {
        self.source.check_has_versions()?;
        if let Some(Cursor { snapshot, .. }) = self.cursor {
            let (id, name) = (snapshot.snapshot_id, self.source.name());
            return Err(broken(format!(
                "snapshot {id} of `{name}` is partly applied, and only reads = \"appends\" can finish it"
            )));
        }
        let mut all = Vec::new();
        match (self.from, self.snapshots()) {
            (None, [.., last]) => all.push(Changes::inserts(last, self.files_at_end().await?)),
            (_, snapshots) => {
                for snapshot in snapshots {
                    all.push(self.source.changes(snapshot).await?);
                }
            }
        }
        all.retain(|changes| !changes.parts.is_empty());
        Ok(all)
    }
}

/// `oldest` is where the walk back from the head ended.
fn check_intact(source: &Table, from: Position, oldest: Option<&SnapshotRef>) -> Result<()> {
    let (name, id) = (source.name(), from.snapshot_id);
    if oldest.is_some_and(|oldest| SnapshotId::parent_of(oldest) == Some(id)) {
        return Ok(());
    }
    // Format v1 numbers every snapshot 0, which shows nothing.
    let is_later = |oldest: &&SnapshotRef| oldest.sequence_number() > from.sequence_number || from.sequence_number == 0;
    let Some(oldest) = oldest.filter(is_later).filter(|_| source.snapshot(id).is_none()) else {
        return Err(broken(format!(
            "`{name}` was rolled back: snapshot {id}, the last one read, is no longer in its history"
        )));
    };
    // Some engines' expiry erases the parent id. Then the numbers show whether anything went unread.
    let between = from.sequence_number + 1..oldest.sequence_number();
    let retained = source.metadata().snapshots().filter(|snapshot| between.contains(&snapshot.sequence_number()));
    if oldest.parent_snapshot_id().is_none()
        && from.sequence_number > 0
        && retained.count() as i64 == between.end - between.start
    {
        return Ok(());
    }
    Err(broken(format!(
        "snapshots of `{name}` have expired before they were read: the last one read is {id}, and the oldest one left is {}",
        oldest.snapshot_id()
    )))
}

fn broken(cause: String) -> Error {
    ErrorKind::Progress.error(format!("{cause}. Say where to go on from with `serac reset`"))
}
