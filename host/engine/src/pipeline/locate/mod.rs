//! Finding the target rows that source rows match, from the target's key columns alone.

mod index;
mod join;
mod probe;

pub use join::{Join, loses_nothing};
pub(super) use probe::Probe;
