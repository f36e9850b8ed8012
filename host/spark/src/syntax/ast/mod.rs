//! Statements as they were written.

mod expression;
mod query;
mod statement;

pub use self::expression::*;
pub use self::query::*;
pub use self::statement::*;

/// The parts of a dotted name.
pub type Name = Vec<String>;
