//! Keeping a table small and quick: which files to rewrite, which snapshots to expire, and which files to delete.

mod compaction;
mod expiry;
mod orphans;
mod ownership;
mod purge;
mod reachable;
mod traces;

pub use self::compaction::{Compaction, Thresholds};
pub use self::expiry::{Expiry, Retention};
pub use self::reachable::{FileKind, Reachable};
use serac_core::Result;

use crate::Table;

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

impl Table {
    fn age_ms(&self, key: &str, default: i64) -> Result<i64> {
        Ok(self.parsed_property::<u64>(key)?.map_or(default, |age| i64::try_from(age).unwrap_or(i64::MAX)))
    }

    /// Fails on a value that would stop the table's maintenance.
    pub fn check_maintenance_properties(&self) -> Result<()> {
        Thresholds::automatic(self)?;
        Retention::of(self)?;
        self.min_orphan_age_ms()?;
        crate::commit::merge_threshold(self).map(drop)
    }
}
