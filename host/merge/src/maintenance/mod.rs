//! Maintenance of a table, on request and after a run. None of it changes a row.

mod expire;
mod rewrite;
mod upkeep;

pub use self::expire::{expire_snapshots, remove_orphans, roll_back};
pub use self::rewrite::{Rewritten, rewrite_files, rewrite_manifests};
pub use self::upkeep::after_run;
