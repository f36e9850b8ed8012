//! Spark's SQL, from text to statements. sqlparser reads queries and expressions; the outline of every other
//! statement is read here, so that each clause is either understood or refused.

pub mod ast;
mod dialect;
mod parser;
mod text;
mod tokens;
pub mod types;

pub use parser::select_all;
pub use text::{Sql, is_complete};
