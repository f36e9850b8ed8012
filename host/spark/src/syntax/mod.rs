//! Spark's SQL, from text to statements. Each clause that is read here has a meaning in the analyzer, and all others
//! are refused.

pub mod ast;
mod lexer;
mod parser;
mod text;
mod typed_parameters;

pub use self::parser::Parsed;
pub use self::text::{Sql, Variables, is_complete, parse_columns, parse_schema};
pub use self::typed_parameters::TypedParameters;
