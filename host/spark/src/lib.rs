//! Spark's SQL dialect, on DataFusion.
//!
//! `syntax` reads text into statements. The [`Analyzer`] turns their queries into DataFusion's plans, and `semantics`
//! gives those plans Spark's meaning. Tables come from the caller, as DataFusion's providers.

mod analyzer;
mod column_names;
pub mod display;
mod error;
mod foreign_errors;
mod optimizer;
mod range;
mod semantics;
mod settings;
mod state;
mod syntax;
#[cfg(test)]
mod tests;

pub use analyzer::{Analyzer, Factor, Spelling, Survey, Version, integer_of, own_name, text_of, time_of};
pub use error::{Error, Result};
pub use semantics::assign::Assignment;
pub use semantics::cast::cast;
pub use semantics::{as_condition, normalised, settle};
pub use settings::{SetOutcome, Settings};
pub use state::session_state;
pub use syntax::types::{quoted, type_name};
pub use syntax::{Sql, ast, is_complete};
