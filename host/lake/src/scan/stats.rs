use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Work that scans have done and avoided. It can be read while they run.
#[derive(Debug, Default)]
pub struct ScanStats {
    pub files_read: AtomicU64,
    pub files_skipped: AtomicU64,
    pub bytes_read: AtomicU64,
    /// Rows in the files that could not be skipped.
    pub rows_planned: AtomicU64,
    /// Planned rows that have been reached, whether they were then scanned or skipped.
    pub rows_visited: AtomicU64,
    /// Rows in the pages that could not be skipped.
    pub rows_scanned: AtomicU64,
}

impl ScanStats {
    pub(super) fn planned(&self, files_skipped: usize, rows: u64) {
        self.files_skipped.fetch_add(files_skipped as u64, Relaxed);
        self.rows_planned.fetch_add(rows, Relaxed);
    }

    pub(super) fn opened_file(&self) {
        self.files_read.fetch_add(1, Relaxed);
    }

    pub(super) fn visited(&self, rows: u64, scanned: u64) {
        self.rows_visited.fetch_add(rows, Relaxed);
        self.rows_scanned.fetch_add(scanned, Relaxed);
    }

    pub(super) fn fetched(&self, bytes: u64) {
        self.bytes_read.fetch_add(bytes, Relaxed);
    }
}
