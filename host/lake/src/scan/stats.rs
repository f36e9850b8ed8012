use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serac_core::report::Scanned;

/// Work that scans have done and avoided. It can be read while they run.
#[derive(Debug, Default)]
pub struct ScanStats {
    pub(super) files_read: Counter,
    pub(super) files_skipped: Counter,
    pub(super) pages_read: Counter,
    /// All pages of the column chunks of which some were wanted.
    pub(super) pages_given: Counter,
    /// The size of all data files that scans were given.
    pub(super) bytes_given: Counter,
    pub(super) data_bytes_read: Counter,
    pub(super) delete_bytes_read: Counter,
    /// Rows in the files that bounds and partitions could not rule out.
    pub(super) rows_planned: Counter,
    /// Planned rows that have been reached, whether they were then scanned or skipped.
    pub(super) rows_visited: Counter,
    pub(super) rows_scanned: Counter,
    pub(super) rows_indexed: Counter,
    indexing: Mutex<Stopwatch>,
}

#[derive(Debug, Default)]
pub(super) struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, count: u64) {
        self.0.fetch_add(count, Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// Runs while anyone holds it.
#[derive(Debug, Default)]
struct Stopwatch {
    holders: usize,
    since: Option<Instant>,
    earlier: Duration,
}

pub(super) struct Indexing<'a>(&'a ScanStats);

impl ScanStats {
    pub fn totals(&self) -> Scanned {
        Scanned {
            files: self.files_read.get(),
            files_skipped: self.files_skipped.get(),
            pages: self.pages_read.get(),
            pages_skipped: self.pages_given.get().saturating_sub(self.pages_read.get()),
            rows: self.rows_scanned.get(),
            bytes: self.data_bytes_read.get() + self.delete_bytes_read.get(),
            bytes_skipped: self.bytes_given.get().saturating_sub(self.data_bytes_read.get()),
            rows_indexed: self.rows_indexed.get(),
        }
    }

    /// Counts what another machine scanned.
    pub fn add(&self, other: &Scanned) {
        self.files_read.add(other.files);
        self.files_skipped.add(other.files_skipped);
        self.pages_read.add(other.pages);
        self.pages_given.add(other.pages + other.pages_skipped);
        self.rows_scanned.add(other.rows);
        self.data_bytes_read.add(other.bytes);
        self.bytes_given.add(other.bytes + other.bytes_skipped);
    }

    /// How many rows have been reached, and of how many.
    pub fn progress(&self) -> (u64, u64) {
        (self.rows_visited.get(), self.rows_planned.get())
    }

    /// For how long some key index was being built.
    pub fn indexing_time(&self) -> Duration {
        let watch = self.stopwatch();
        watch.earlier + watch.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub(super) fn indexing(&self) -> Indexing<'_> {
        let mut watch = self.stopwatch();
        watch.holders += 1;
        watch.since.get_or_insert_with(Instant::now);
        Indexing(self)
    }

    fn stopwatch(&self) -> MutexGuard<'_, Stopwatch> {
        self.indexing.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Indexing<'_> {
    fn drop(&mut self) {
        let mut watch = self.0.stopwatch();
        watch.holders -= 1;
        if watch.holders == 0
            && let Some(since) = watch.since.take()
        {
            watch.earlier += since.elapsed();
        }
    }
}
