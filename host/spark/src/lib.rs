//! Spark's SQL dialect, on DataFusion's operators.
//!
//! `syntax` reads text into statements. The [`Analyzer`] settles their names and types, by the signatures in `functions`
//! and `aggregates`, and makes a [`Plan`]. `physical` turns that into operators. Tables come from the caller.

mod aggregates;
mod analyzer;
pub mod ast {
    //! Statements as they were written.
    pub use crate::syntax::ast::*;
}
mod cast;
pub mod display;
mod error;
pub mod expr;
mod foreign_errors;
mod functions;
mod lookup;
#[cfg(test)]
mod manual;
mod number;
mod physical;
pub mod plan;
mod relation;
mod settings;
pub mod spill;
mod state;
mod syntax;
mod time;
mod types;
mod value;

pub use aggregates::{Additive, Aggregate};
pub use analyzer::{Analyzer, Constant, External, Found, FunctionRequest, Request, function_groups, is_built_in};
pub use cast::{Assignment, Cast, loses_nothing};
pub use error::{Error, Location, Result};
pub use expr::{Column, Expr};
pub use lookup::lookup;
pub use physical::{Batches, Held, Node};
pub use plan::Plan;
pub use relation::{Output, Relation};
pub use settings::{Saved, SetOutcome, Settings, View, ViewColumn};
pub use state::{configured, task_context};
pub use syntax::{Parsed, Sql, TypedParameters, Variables, is_complete, parse_columns, parse_schema};
pub use time::Zone;
pub use types::{Type, quoted, type_name};
pub use value::{Reader, Value};
