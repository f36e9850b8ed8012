//! Maintenance of a table, on request and after a run. Only adding files and moving a branch change its rows.

mod add_files;
mod expire;
mod fast_forward;
mod rewrite;
mod schedule;
mod upkeep;
mod vacuum;

pub use self::add_files::{Added, add_files};
pub use self::expire::{Expired, Hold, MetadataLog, expire, expire_snapshots, remove_orphans, roll_back};
pub use self::fast_forward::{Forwarded, fast_forward};
pub use self::rewrite::{Rewritten, rewrite_files, rewrite_manifests, scrub};
pub use self::schedule::{Extent, Maintained, ROWS_TAG_PREFIX, due, maintain, note_maintenance};
pub use self::upkeep::after_run;
pub use self::vacuum::vacuum;
