//! How much has been read from storage and written to it, on disk or in a bucket.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serac_core::{Error, ErrorKind, Result, lock};
use serde::{Deserialize, Serialize};

/// Clones count together.
#[derive(Clone, Debug, Default)]
pub struct Volume(Arc<Counts>);

#[derive(Debug, Default)]
struct Counts {
    read: AtomicU64,
    written: AtomicU64,
    commits: AtomicU64,
    stored: AtomicU64,
    is_inexact: AtomicBool,
    room: Mutex<Option<Room>>,
}

/// How many bytes a process may add to a tenant's storage.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Room {
    pub for_data: u64,
    /// It is larger, since freeing room takes a commit too.
    pub for_metadata: u64,
    pub quota: u64,
}

impl Volume {
    pub fn bytes_read(&self) -> u64 {
        self.0.read.load(Ordering::Relaxed)
    }

    pub fn bytes_written(&self) -> u64 {
        self.0.written.load(Ordering::Relaxed)
    }

    /// What was written to tables, and not discarded.
    pub fn bytes_stored(&self) -> u64 {
        self.0.stored.load(Ordering::Relaxed)
    }

    /// Whether that says less than a listing would, as after files were deleted.
    pub fn is_inexact(&self) -> bool {
        self.0.is_inexact.load(Ordering::Relaxed)
    }

    pub fn set_room(&self, room: Room) {
        *lock(&self.0.room) = Some(room);
    }

    /// Counts bytes that are about to be stored, or fails if there is no room for them.
    pub(super) fn reserve(&self, bytes: u64, is_metadata: bool) -> Result<()> {
        let room = lock(&self.0.room);
        let is_full =
            |room: &Room| self.bytes_stored() + bytes > if is_metadata { room.for_metadata } else { room.for_data };
        if let Some(Room { quota, .. }) = room.filter(is_full) {
            let message = format!(
                "the write would take the tenant past its quota `stored_bytes` of {quota}; \
                 drop tables with PURGE, or expire snapshots"
            );
            return Err(Error::new(ErrorKind::Quota, message));
        }
        self.count_stored(bytes);
        Ok(())
    }

    pub(crate) fn count_stored(&self, bytes: u64) {
        self.0.stored.fetch_add(bytes, Ordering::Relaxed);
    }

    pub(super) fn release(&self, bytes: u64) {
        self.0.stored.fetch_sub(bytes, Ordering::Relaxed);
    }

    pub(crate) fn mark_inexact(&self) {
        self.0.is_inexact.store(true, Ordering::Relaxed);
    }

    pub(crate) fn commits(&self) -> u64 {
        self.0.commits.load(Ordering::Relaxed)
    }

    pub(crate) fn count_commit(&self) {
        self.0.commits.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn count_read(&self, bytes: usize) {
        self.0.read.fetch_add(bytes as u64, Ordering::Relaxed);
    }

    pub(crate) fn count_written(&self, bytes: usize) {
        self.0.written.fetch_add(bytes as u64, Ordering::Relaxed);
    }
}
