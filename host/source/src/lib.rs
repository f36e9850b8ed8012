//! What a task or a query reads.
//!
//! A [`Source`] says who it is, and gives the [`Interval`] that follows a checkpoint. Each kind of source is a module.

mod access;
mod blocking;
pub mod delta;
pub mod files;
pub mod iceberg;
mod pairing;
mod pinned;
pub mod postgres;
mod rows;
mod source;

pub use access::{Access, RunCache};
pub use pinned::PinnedInterval;
pub use source::{
    AddressedRows, Division, FILE, Interval, JournalWrite, OrderedRows, POSITION, Provider, Reader, ReplicaWrite,
    SideWrite, Source, TieRule,
};
