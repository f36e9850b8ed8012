//! A place within a snapshot that is too large to apply at once.

use std::ops::Range;
use std::sync::Arc;

use serac_core::report::Partial;
use serde::{Deserialize, Serialize};

use super::Position;
use crate::scan::ScanFile;

/// The first `rows` of a snapshot's [`SnapshotRows`] are applied, and the others are not.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Cursor {
    pub snapshot: Position,
    pub rows: u64,
    pub of_rows: u64,
}

/// The rows that a snapshot appended, or for a first load all that it holds, deleted ones included. They are numbered
/// through its files, by sequence number and then path. A snapshot never changes, so neither do the numbers.
#[derive(Clone, Debug)]
pub struct SnapshotRows {
    /// Each with its rows' numbers.
    files: Vec<(ScanFile, Range<u64>)>,
}

impl SnapshotRows {
    pub(super) fn new(mut files: Vec<ScanFile>) -> Self {
        files.sort_by(|a, b| {
            (a.data.sequence_number, &a.data.file.path).cmp(&(b.data.sequence_number, &b.data.file.path))
        });
        let numbered = files.into_iter().scan(0u64, |next, file| {
            let start = std::mem::replace(next, next.saturating_add(file.data.file.rows));
            Some((file, start..*next))
        });
        Self { files: numbered.collect() }
    }

    pub fn count(&self) -> u64 {
        self.files.last().map_or(0, |(_, numbers)| numbers.end)
    }

    /// Each file that has some of these rows, with their positions in it.
    fn parts(&self, rows: Range<u64>) -> impl Iterator<Item = (&ScanFile, Range<u64>)> {
        self.files.iter().filter_map(move |(file, own)| {
            let start = rows.start.max(own.start);
            let end = rows.end.min(own.end);
            (start < end).then(|| (file, start - own.start..end - own.start))
        })
    }

    pub fn files(&self, rows: Range<u64>) -> Arc<[ScanFile]> {
        self.parts(rows).map(|(file, window)| ScanFile { window: Some(window), ..file.clone() }).collect()
    }

    /// A file's rows are taken to be of one size.
    pub fn bytes(&self, rows: Range<u64>) -> u64 {
        let sizes = self
            .parts(rows)
            .map(|(file, part)| scaled(part.end - part.start, file.data.file.size, file.data.file.rows));
        sizes.fold(0, u64::saturating_add)
    }

    /// Where the rows from `start` end that fit in `bytes`. There is at least one, so that every run makes progress.
    pub fn end_within(&self, start: u64, mut bytes: u64) -> u64 {
        let mut end = start;
        for (file, part) in self.parts(start..u64::MAX) {
            let rows = part.end - part.start;
            let file = &file.data.file;
            match bytes.checked_sub(scaled(rows, file.size, file.rows)) {
                Some(left) => (bytes, end) = (left, end + rows),
                None => return (end + scaled(bytes, file.rows, file.size).min(rows)).max(start + 1),
            }
        }
        end
    }
}

fn scaled(amount: u64, times: u64, over: u64) -> u64 {
    u64::try_from(u128::from(amount) * u128::from(times) / u128::from(over.max(1))).unwrap_or(u64::MAX)
}

impl From<Cursor> for Partial {
    fn from(Cursor { snapshot, rows, of_rows }: Cursor) -> Self {
        Self { snapshot: snapshot.snapshot_id, rows, of_rows }
    }
}
