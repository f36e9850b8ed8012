//! Write a Serac component: the row logic of a merge or a transform, or functions for SQL.
//!
//! For a task, implement one of the three task traits, and name the type in [`export!`]. For functions, name them in
//! [`export_functions!`]. Then build a `cdylib` for `wasm32-wasip2`. The [`testing`] module runs both natively, under
//! `cargo test`.
//!
//! A [`RowTask`] works on structs, a row at a time, and a [`GroupTask`] a key at a time:
//!
//! ```
//! use serac_sdk::{Context, Plan, Result, RowActions, RowTask, Rows};
//!
//! serac_sdk::row! { struct Versioned { version: i64 } }
//!
//! struct Upsert;
//!
//! impl RowTask for Upsert {
//!     type Source = Versioned;
//!     type Target = Versioned;
//!     type Written = ();
//!
//!     fn open(context: &Context, plan: &mut Plan) -> Result<Self> {
//!         plan.copy_by_name(context).map(|()| Self)
//!     }
//!
//!     fn apply(&self, new: Versioned, old: Option<Versioned>, row: RowActions<()>) -> Result<()> {
//!         match old {
//!             None => row.insert(()),
//!             Some(old) if new.version > old.version => row.update(()),
//!             Some(_) => Ok(()),
//!         }
//!     }
//! }
//!
//! serac_sdk::export!(Rows<Upsert>);
//! ```
//!
//! A [`Task`] works on columns, which it may choose when it sees the schemas. With the `arrow` feature, it can take
//! them as Arrow record batches.
//!
//! ```
//! use serac_sdk::{Actions, Batch, Context, Fill, Input, Plan, Result, Task};
//!
//! /// An upsert that refuses negative amounts.
//! struct Payments {
//!     amount: Input,
//! }
//!
//! impl Task for Payments {
//!     fn open(context: &Context) -> Result<(Self, Plan)> {
//!         let mut plan = Plan::new();
//!         plan.copy_by_name(context)?;
//!         let amount = plan.read(context.source().column("amount")?);
//!         Ok((Self { amount }, plan))
//!     }
//!
//!     fn apply(&mut self, batch: &Batch) -> Result<Actions> {
//!         let amounts = batch.column(self.amount).typed::<i64>()?;
//!         let mut actions = Actions::new(batch);
//!         for row in batch.rows() {
//!             match amounts.get(row) {
//!                 Some(..0) => actions.reject(row, "the amount is negative"),
//!                 _ if batch.has_target(row) => actions.update(row, Fill::Copy),
//!                 _ => actions.insert(row, Fill::Copy),
//!             }
//!         }
//!         Ok(actions)
//!     }
//! }
//!
//! serac_sdk::export!(Payments);
//! ```

mod actions;
mod array;
mod array_buf;
mod batch;
mod context;
mod error;
mod function;
mod log;
mod plan;
mod schema;
mod typed;
mod types;
mod value;

#[cfg(feature = "arrow")]
pub mod arrow;
#[doc(hidden)]
pub mod raw;
pub mod testing;

#[cfg(test)]
mod tests;

pub use actions::{Actions, Fill};
pub use array::{Array, Native, Typed};
pub use array_buf::ArrayBuf;
pub use batch::Batch;
pub use context::Context;
pub use error::{Error, Result};
pub use function::{Arguments, BatchFunction, Function};
pub use log::log;
pub use plan::{Input, Output, Plan};
pub use schema::{Column, Schema};
pub use typed::{
    Cell, Date, Decimal, GroupActions, GroupTask, Groups, RowActions, RowTask, Rows, TargetActions, Time, Timestamp,
    TimestampNs, TimestampTz, TimestampTzNs, TypedRow, Uuid,
};
pub use types::{Field, Type};
pub use value::{Record, Value};

/// The row logic of a merge or a transform.
///
/// Several instances may run side by side, and any batch may go to any of them. An error or a panic fails the run,
/// and nothing is committed.
pub trait Task: Sized + 'static {
    /// Checks the schemas and the config, and says which columns the task uses. Every instance of a run must give
    /// the same plan.
    fn open(context: &Context) -> Result<(Self, Plan)>;

    /// Decides what to do about each row.
    fn apply(&mut self, batch: &Batch) -> Result<Actions>;
}

/// Makes a [`Task`] the one that this component runs. Use it once in a crate.
#[macro_export]
macro_rules! export {
    ($task:ty) => {
        $crate::export_raw!($crate::raw::open::<$task>, $crate::raw::apply);
    };
}
