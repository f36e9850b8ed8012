//! What a task or a query reads.
//!
//! A [`Source`] says who it is, and gives the [`Interval`] that follows a checkpoint. Each kind of source is a module.

pub mod iceberg;
mod pinned;
mod source;

pub use pinned::PinnedInterval;
pub use source::{AddressedRows, Division, FILE, Interval, OrderedRows, POSITION, Provider, Reader, Source, TieRule};
