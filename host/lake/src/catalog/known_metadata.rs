//! The metadata that a catalog last read or wrote for a few tables, which holds while their pointers stand.

use std::collections::VecDeque;
use std::sync::Mutex;

use serac_core::{TableName, lock};

use super::Stored;
use super::metadata_file::uuid_in;

const TABLES: usize = 8;

/// The latest first.
#[derive(Debug, Default)]
pub(super) struct KnownMetadata(Mutex<VecDeque<(TableName, Stored)>>);

impl KnownMetadata {
    pub fn get(&self, location: &str) -> Option<Stored> {
        lock(&self.0).iter().map(|(_, stored)| stored).find(|stored| stored.location == location).cloned()
    }

    pub fn put(&self, name: &TableName, stored: &Stored) {
        let mut known = lock(&self.0);
        known.retain(|(other, _)| other != name);
        // A name such as `v3.metadata.json` comes again in a table that is made anew.
        if uuid_in(&stored.location).is_some() {
            known.truncate(TABLES - 1);
            known.push_front((name.clone(), stored.clone()));
        }
    }
}
