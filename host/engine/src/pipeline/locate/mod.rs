//! Finding the target rows that source rows match, from the target's key columns alone.

mod index;
mod join;
mod probe;
mod repeats;

pub(super) use index::{INDEX_BYTES_PER_ROW, hashed};
pub(super) use join::keyless;
pub use join::{Join, Key, loses_nothing};
pub(super) use probe::{MatchedRows, PositionsByFile, Probe};
