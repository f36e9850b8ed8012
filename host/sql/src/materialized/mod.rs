//! Materialized views: tables that hold the rows of a query, at the states of its sources that their markers record.

mod changes;
mod diamond;
mod explain;
mod job;
mod query;
mod refresher;
mod source;
mod survey;
mod table;

pub(crate) use self::explain::explain;
pub use self::refresher::{Refresher, refresh_of};
pub(crate) use self::survey::leave_notes_of;
pub use self::survey::standing;
