//! The order in which a first load's rows were committed. A compaction mixes it up, so the files that were appended
//! are read in its index, for as long as the history has them.

use std::collections::HashSet;

use serac_core::{Result, SnapshotId};

use super::SnapshotInterval;
use crate::changes::EffectKind;
use crate::scan::ScanFile;

#[derive(Debug)]
pub struct OrderedFiles {
    /// Oldest first.
    pub files: Vec<ScanFile>,
    /// How many of them, at the start, hold rows whose order is lost.
    pub unordered: usize,
}

impl SnapshotInterval {
    /// The same rows as [`files_at_end`](Self::files_at_end) has, for an interval that is a first load.
    pub async fn files_in_commit_order(&self) -> Result<OrderedFiles> {
        let mut appends = Vec::new();
        let mut base = None;
        for (index, snapshot) in self.snapshots().iter().enumerate().rev() {
            let effect = self.source.effect(snapshot).await?;
            let keeps_rows = matches!(effect.kind, EffectKind::Appends | EffectKind::Nothing);
            if !keeps_rows || (index == 0 && !self.source.begins_with(snapshot)) {
                base = Some(snapshot);
                break;
            }
            if effect.kind == EffectKind::Appends {
                appends.push(effect.added_files());
            }
        }
        let mut files = self.source.files(base).await?.to_vec();
        let unordered = self.count_unordered(&files).await?;
        files.extend(appends.into_iter().rev().flatten());
        Ok(OrderedFiles { files, unordered })
    }

    /// The table's present files, which a first load in parts reads.
    pub async fn files_as_stored(&self) -> Result<OrderedFiles> {
        let files = self.files_at_end().await?.to_vec();
        let unordered = self.count_unordered(&files).await?;
        Ok(OrderedFiles { files, unordered })
    }

    /// Up to the last file that is not known to be as it was appended.
    async fn count_unordered(&self, files: &[ScanFile]) -> Result<usize> {
        let mut appends: HashSet<SnapshotId> = HashSet::new();
        for (index, file) in files.iter().enumerate().rev() {
            let id = file.data.snapshot_id;
            match self.source.snapshot(id) {
                _ if appends.contains(&id) => {}
                Some(snapshot) if self.source.effect(snapshot).await?.kind == EffectKind::Appends => {
                    _ = appends.insert(id)
                }
                _ => return Ok(index + 1),
            }
        }
        Ok(0)
    }
}
