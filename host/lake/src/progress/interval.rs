//! The source snapshots that a run applies.

use std::sync::Arc;

use futures::TryStreamExt;
use iceberg::spec::SnapshotRef;
use serac_core::report::{Partial, SourceProgress};
use serac_core::{Error, ErrorKind, Hint, Result, SnapshotId};
use serde::{Deserialize, Serialize};

use super::gap::{self, broken};
use super::{Cursor, IcebergCheckpoint, Position, SnapshotRows};
use crate::changes::{Changes, Effect, EffectKind};
use crate::error::Redacted;
use crate::scan::ScanFile;
use crate::{SnapshotIds, Table};

/// What to do about a snapshot that overwrites or deletes rows, when only appends are read.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Rewrites {
    Fail,
    /// Passes over a commit that adds no row.
    SkipDeletes,
    Skip,
}

/// The files that hold an interval's appended rows, in commit order.
#[derive(Debug, Default)]
pub struct Appended {
    pub files: Arc<[ScanFile]>,
    /// The commits that were passed over although they wrote rows, and how many each wrote.
    pub skipped: Vec<(SnapshotId, u64)>,
}

/// The snapshots `(from, to]` of one branch of a source. A first load is the whole source as it stands at `to`.
#[derive(Clone, Debug)]
pub struct SnapshotInterval {
    pub source: Table,
    pub branch: String,
    pub from: Option<Position>,
    /// With no `from`: whether the task saw the source before its first commit.
    from_empty: bool,
    /// If the interval is what is left of one snapshot, where that begins.
    pub cursor: Option<Cursor>,
    /// Every snapshot after `from`, oldest first.
    unread: Vec<SnapshotRef>,
    /// How many of them are in the interval.
    taken: usize,
}

/// An interval apart from its table, to send to another machine.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PinnedSnapshots {
    branch: String,
    from: Option<Position>,
    from_empty: bool,
    cursor: Option<Cursor>,
    snapshots: Vec<SnapshotId>,
}

impl PinnedSnapshots {
    pub fn new(interval: &SnapshotInterval) -> Self {
        let snapshots = interval.snapshots().iter().map(|snapshot| snapshot.id()).collect();
        Self {
            branch: interval.branch.clone(),
            from: interval.from,
            from_empty: interval.from_empty,
            cursor: interval.cursor,
            snapshots,
        }
    }

    pub fn of(&self, source: Table) -> SnapshotInterval {
        let unread: Vec<_> = self.snapshots.iter().filter_map(|id| source.snapshot(*id)).cloned().collect();
        SnapshotInterval {
            source,
            branch: self.branch.clone(),
            from: self.from,
            from_empty: self.from_empty,
            cursor: self.cursor,
            taken: unread.len(),
            unread,
        }
    }
}

impl SnapshotInterval {
    /// Everything after a checkpoint, which must be about this source and branch.
    pub async fn after_checkpoint(source: &Table, branch: &str, checkpoint: &IcebergCheckpoint) -> Result<Self> {
        let name = source.name();
        Self::check_is_about(source, branch, checkpoint)?;
        let whole = Self { from_empty: checkpoint.from_empty, ..Self::after(source, branch, checkpoint.position)? };
        if let Some(oldest) = whole.unread.first().filter(|_| checkpoint.from_empty) {
            gap::check_is_first(source, oldest, checkpoint.confirmed_next)?;
        }
        if let Some(from) = checkpoint.position
            && source.head(branch)?.is_none_or(|head| head.id() != from.snapshot_id)
        {
            gap::check(source, from, whole.unread.first(), checkpoint.confirmed_next).await?;
        }
        let Some(cursor) = checkpoint.cursor else { return Ok(whole) };
        let index = whole.unread.iter().position(|snapshot| Position::of(snapshot) == cursor.snapshot);
        let index = index.filter(|index| *index == 0 || whole.is_first_load()).ok_or_else(|| {
            let id = cursor.snapshot.snapshot_id;
            broken(format!("snapshot {id} of `{name}` is partly applied, and has expired or been rolled back"))
        })?;
        Ok(Self { cursor: Some(cursor), taken: index + 1, ..whole })
    }

    pub fn check_is_about(source: &Table, branch: &str, checkpoint: &IcebergCheckpoint) -> Result<()> {
        let name = source.name();
        if checkpoint.uuid != source.metadata().uuid() {
            return Err(broken(format!(
                "the task's progress is in another table than `{name}`: `track` names a new source, or the source was \
                 dropped and recreated"
            )));
        }
        if checkpoint.branch != branch {
            return Err(broken(format!(
                "this task has been reading branch `{}` of `{name}`, not `{branch}`",
                checkpoint.branch
            )));
        }
        Ok(())
    }

    /// `from` is taken to be in the branch's history.
    pub fn after(source: &Table, branch: &str, from: Option<Position>) -> Result<Self> {
        let is_unread = |snapshot: &&SnapshotRef| Some(snapshot.id()) != from.map(|from| from.snapshot_id);
        let head = source.head(branch)?;
        let mut unread: Vec<_> = source.ancestry(head).take_while(is_unread).cloned().collect();
        unread.reverse();
        Ok(Self {
            source: source.clone(),
            branch: branch.into(),
            from,
            from_empty: false,
            cursor: None,
            taken: unread.len(),
            unread,
        })
    }

    pub fn is_first_load(&self) -> bool {
        self.from.is_none() && !self.from_empty
    }

    /// Leaves later snapshots for another run. A first load has no earlier end to choose.
    #[must_use]
    pub fn limited(self, max_snapshots: usize) -> Self {
        if self.is_first_load() {
            return self;
        }
        Self { taken: self.taken.min(max_snapshots), ..self }
    }

    /// The leading snapshots whose changes fit in `bytes`, if any do, and their size. The size of a first load or of a
    /// snapshot's remainder is that of its [`rows`](Self::rows).
    pub async fn fitting(&self, bytes: u64, reads_changes: bool) -> Result<(Self, u64)> {
        let mut taken = 0;
        let mut total = 0u64;
        let mut effects = self.source.effects(self.snapshots());
        while let Some((_, effect)) = effects.try_next().await? {
            let with_it = total.saturating_add(bytes_read(&effect, reads_changes));
            if with_it > bytes {
                break;
            }
            taken += 1;
            total = with_it;
        }
        Ok((Self { taken, ..self.clone() }, total))
    }

    pub async fn size_of(&self, snapshot: &SnapshotRef, reads_changes: bool) -> Result<u64> {
        Ok(bytes_read(&self.source.effect(snapshot).await?, reads_changes))
    }

    /// Whether any commit may have changed a row.
    pub async fn changes_rows(&self) -> Result<bool> {
        for snapshot in self.snapshots() {
            if self.is_first_load() || self.source.effect(snapshot).await?.kind != EffectKind::Nothing {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The rows of an interval that is a first load, or one append.
    pub async fn rows(&self) -> Result<SnapshotRows> {
        let rows = SnapshotRows::new(self.all_appended(Rewrites::Fail).await?.files.to_vec());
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

    /// The snapshots `(from, to]`, which must all come before this interval. Each end is a snapshot's id or
    /// its sequence number.
    pub fn earlier(&self, from: Option<i64>, to: i64) -> Result<Self> {
        let source = &self.source;
        let name = self.source.name();
        let branch = &self.branch;
        let history: Vec<_> = source.ancestry(source.head(branch)?).map(|snapshot| Position::of(snapshot)).collect();
        // Counted back from the head.
        let index = |number: i64| {
            let found =
                source.version(number).and_then(|end| history.iter().position(|known| *known == Position::of(end)));
            found.ok_or_else(|| {
                ErrorKind::NotFound.error(format!("branch `{branch}` of `{name}` has no snapshot or version {number}, or its history back to there has expired"))
            })
        };
        let start = from.map(index).transpose()?;
        let end = index(to)?;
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

    pub async fn appended(&self, rewrites: Rewrites) -> Result<Appended> {
        let Some(cursor) = self.cursor else { return self.all_appended(rewrites).await };
        Ok(Appended { files: self.rows().await?.files(cursor.rows..cursor.of_rows), skipped: Vec::new() })
    }

    async fn all_appended(&self, rewrites: Rewrites) -> Result<Appended> {
        if self.is_first_load() {
            return Ok(Appended { files: self.files_at_end().await?, skipped: Vec::new() });
        }
        let mut files = Vec::new();
        let mut skipped = Vec::new();
        let mut effects = self.source.effects(self.snapshots());
        while let Some((snapshot, effect)) = effects.try_next().await? {
            match (effect.kind, rewrites) {
                (EffectKind::Appends, _) => files.extend(effect.added_files()),
                (EffectKind::Nothing, _) | (EffectKind::Deletes, Rewrites::SkipDeletes | Rewrites::Skip) => {}
                (EffectKind::Overwrites, Rewrites::Skip) => skipped.push((snapshot.id(), effect.added_rows())),
                (kind, _) => return Err(self.not_an_append(snapshot, kind)),
            }
        }
        Ok(Appended { files: files.into(), skipped })
    }

    fn not_an_append(&self, snapshot: &SnapshotRef, kind: EffectKind) -> Error {
        let (act, way_round) = match kind {
            EffectKind::Deletes => ("deletes", "skip_deletes = true to pass over commits that only delete"),
            _ => ("overwrites", "skip_rewrites = true to pass over such commits, and lose any new rows in them"),
        };
        ErrorKind::Progress
            .error(format!(
                "snapshot {} of `{}` is not an append: it {act} rows, and this task reads appends. In `track`, set \
             reads = \"changes\" to follow updates and deletes, or {way_round}",
                snapshot.snapshot_id(),
                self.source.name()
            ))
            .with_hint(Hint::RefreshAfterOverwrite)
    }

    /// What each snapshot of the interval changed. Those that changed no row are left out.
    pub async fn changes(&self) -> Result<Vec<Changes>> {
        self.source.check_has_versions()?;
        if let Some(Cursor { snapshot, .. }) = self.cursor {
            let id = snapshot.snapshot_id;
            let name = self.source.name();
            return Err(broken(format!(
                "snapshot {id} of `{name}` is partly applied, and only reads = \"appends\" can finish it"
            )));
        }
        let mut all = match self.snapshots() {
            [.., last] if self.is_first_load() => vec![Changes::inserts(last, self.files_at_end().await?)],
            snapshots => self.source.changes_of_each(snapshots).await.map_err(expired_as_broken)?,
        };
        all.retain(|changes| !changes.parts.is_empty());
        Ok(all)
    }
}

fn bytes_read(effect: &Effect, reads_changes: bool) -> u64 {
    let is_read = effect.kind == EffectKind::Appends || (reads_changes && effect.kind != EffectKind::Nothing);
    if is_read { effect.bytes() } else { 0 }
}

fn expired_as_broken(error: Error) -> Error {
    if error.kind == ErrorKind::NotFound { broken(error.message) } else { error }
}

impl SnapshotInterval {
    /// Where its reader stands before it is applied, or after.
    pub fn progress(&self, is_applied: bool) -> SourceProgress {
        let unread: Vec<&SnapshotRef> = self.snapshots().iter().filter(|_| !is_applied).chain(self.pending()).collect();
        let age = |oldest: &&SnapshotRef| self.source.age_on_branch_ms(&self.branch, oldest) as u64 / 1000;
        SourceProgress {
            from_snapshot: self.from.map(|from| from.snapshot_id),
            to_snapshot: self.to().map(|to| to.snapshot_id),
            pending_snapshots: unread.len(),
            lag_seconds: unread.first().map_or(0, age),
            partial: self.cursor.filter(|_| !is_applied).map(Partial::from),
            ..SourceProgress::default()
        }
    }
}
