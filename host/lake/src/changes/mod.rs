//! Which rows each commit took out of a table and put into it.

mod effect;
mod part;
mod range;
mod record;
mod span;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use iceberg::spec::{ManifestStatus, SnapshotRef};
use serac_core::{ErrorKind, Result};

use self::part::Selection;
use crate::ahead::COMMITS_AT_ONCE;
use crate::error::Redacted;
use crate::scan::ScanFile;
use crate::{Entry, SnapshotIds, Table};

pub use effect::{Effect, EffectKind};
pub use part::Part;
pub use range::{Bound, VersionRange};
pub use record::ChangeRecord;
pub use span::Span;

/// Makes Serac's own commits record which of their rows are updates.
pub const FEED_PROPERTY: &str = "delta.enableChangeDataFeed";

/// In the order in which one commit's changes are read.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum ChangeType {
    Delete,
    UpdatePreimage,
    UpdatePostimage,
    Insert,
}

impl ChangeType {
    pub const ALL: [Self; 4] = [Self::Delete, Self::UpdatePreimage, Self::UpdatePostimage, Self::Insert];

    pub fn name(self) -> &'static str {
        match self {
            Self::Delete => "delete",
            Self::UpdatePreimage => "update_preimage",
            Self::UpdatePostimage => "update_postimage",
            Self::Insert => "insert",
        }
    }
}

/// The difference that a snapshot, or a range that ends with it, made.
#[derive(Clone, Debug)]
pub struct Changes {
    pub snapshot: SnapshotRef,
    /// In the order of their change types.
    pub parts: Vec<Part>,
    /// Whether a deleted and an inserted row may be one row that was only carried over, or was updated.
    pub needs_pairing: bool,
}

impl Changes {
    pub fn estimated_rows(&self) -> u64 {
        self.parts.iter().map(Part::estimated_rows).fold(0, u64::saturating_add)
    }

    /// Every live row of `files`, as inserted by `snapshot`.
    pub fn inserts(snapshot: &SnapshotRef, files: Arc<[ScanFile]>) -> Self {
        let parts = Part::new(ChangeType::Insert, files, Selection::Live).into_iter().collect();
        Self { snapshot: snapshot.clone(), parts, needs_pairing: false }
    }

    /// The difference between two states of a table.
    pub fn between(before: &[ScanFile], after: &[ScanFile], snapshot: &SnapshotRef) -> Self {
        let mut parts = leaving(before, after, ChangeType::Delete);
        let arriving = leaving(after, before, ChangeType::Insert);
        // Rewritten deletes almost never bring a row back, so they alone are no reason to pair rows up.
        let needs_pairing = !parts.is_empty() && arriving.iter().any(|part| matches!(part.selection, Selection::Live));
        parts.extend(arriving);
        Self { snapshot: snapshot.clone(), parts, needs_pairing }
    }
}

/// The rows that are live in `from` and not in `to`.
fn leaving(from: &[ScanFile], to: &[ScanFile], change: ChangeType) -> Vec<Part> {
    fn gains(from: &[Arc<Entry>], to: &[Arc<Entry>]) -> bool {
        let known: HashSet<_> = from.iter().map(|delete| delete.file.identity()).collect();
        to.iter().any(|delete| !known.contains(&delete.file.identity()))
    }
    // A path that is listed twice holds its rows twice.
    let mut counterparts: HashMap<&str, Vec<&ScanFile>> = HashMap::new();
    for file in to.iter().rev() {
        counterparts.entry(&file.data.file.path).or_default().push(file);
    }
    let mut gone = Vec::new();
    let mut by_position = (Vec::new(), Vec::new());
    let mut by_equality = (Vec::new(), Vec::new());
    for file in from {
        let Some(other) = counterparts.get_mut(file.data.file.path.as_str()).and_then(Vec::pop) else {
            gone.push(file.clone());
            continue;
        };
        if gains(&file.position_deletes, &other.position_deletes) {
            by_position.extend([(file.clone(), other.clone())]);
        } else if gains(&file.equality_deletes, &other.equality_deletes) {
            by_equality.extend([(file.clone(), other.clone())]);
        }
    }
    let thinned = |(files, others): (Vec<_>, Vec<_>), only_by_equality| {
        Part::new(change, files.into(), Selection::DeletedIn { others: others.into(), only_by_equality })
    };
    let whole = Part::new(change, gone.into(), Selection::Live);
    [whole, thinned(by_position, false), thinned(by_equality, true)].into_iter().flatten().collect()
}

impl Table {
    pub(crate) fn effects<'a>(
        &'a self,
        snapshots: &'a [SnapshotRef],
    ) -> BoxStream<'a, Result<(&'a SnapshotRef, Effect)>> {
        let read = move |index: usize| async move { Ok((&snapshots[index], self.effect(&snapshots[index]).await?)) };
        stream::iter(0..snapshots.len()).map(read).buffered(self.commits_at_once()).boxed()
    }

    pub async fn changes_of_each(&self, snapshots: &[SnapshotRef]) -> Result<Vec<Changes>> {
        let changes = stream::iter(0..snapshots.len()).map(|index| self.changes(&snapshots[index]));
        changes.buffered(self.commits_at_once()).boxed().try_collect().await
    }

    /// On a disk, commits that are read in turn share their decoded lists.
    fn commits_at_once(&self) -> usize {
        if self.storage().is_remote(self.metadata().location()) { COMMITS_AT_ONCE } else { 1 }
    }

    pub async fn changes(&self, snapshot: &SnapshotRef) -> Result<Changes> {
        let effect = self.effect(snapshot).await?;
        match effect.kind {
            EffectKind::Nothing => return Ok(Changes::inserts(snapshot, Arc::default())),
            EffectKind::Appends => return Ok(Changes::inserts(snapshot, effect.added_files().into())),
            EffectKind::Deletes | EffectKind::Overwrites => {}
        }
        let (before, after, record) = futures::try_join!(
            self.files_before(snapshot),
            self.files(Some(snapshot)),
            ChangeRecord::read(self, snapshot)
        )?;
        match record {
            Some(record) => {
                Ok(Changes { snapshot: snapshot.clone(), parts: record.parts(&before, &after)?, needs_pairing: false })
            }
            None => Ok(Changes::between(&before, &after, snapshot)),
        }
    }

    /// The files of the snapshot's parent. If that has expired, the snapshot's own entries say what it changed.
    pub async fn files_before(&self, snapshot: &SnapshotRef) -> Result<Arc<[ScanFile]>> {
        if let Some(parent) = self.predecessor(snapshot) {
            return self.files(Some(parent)).await;
        }
        let mut entries = self.entries(&self.manifests(snapshot).await?).await?.concat();
        entries.retain(|entry| match entry.status {
            ManifestStatus::Existing => true,
            ManifestStatus::Added => entry.snapshot_id != snapshot.id(),
            ManifestStatus::Deleted => entry.snapshot_id == snapshot.id(),
        });
        for removed in entries.iter().filter(|entry| !entry.is_live()) {
            if !self.storage().exists(&removed.file.path).await? {
                return Err(ErrorKind::NotFound.error(format!(
                    "the changes of version {} of `{}` have expired: the files that it replaced went with the version \
                     before it",
                    snapshot.sequence_number(),
                    self.name()
                )));
            }
        }
        self.with_deletes_attached(entries)
    }
}
