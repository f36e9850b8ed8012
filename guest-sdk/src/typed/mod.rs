//! Tasks on Rust structs, a row or a key at a time.

mod actions;
mod binding;
mod cell;
mod row;
mod scalars;
mod tasks;

#[cfg(test)]
pub(crate) mod tests;

pub use actions::{GroupActions, RowActions, TargetActions};
pub(crate) use cell::unexpected;
pub use cell::{Access, Cell};
pub(crate) use row::fields_of;
pub use row::{Member, TypedRow, push_member, read_member};
pub use scalars::{Date, Decimal, Time, Timestamp, TimestampNs, TimestampTz, TimestampTzNs, Uuid};
pub use tasks::{GroupTask, Groups, RowTask, Rows};
