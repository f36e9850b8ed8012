//! Spark's meaning for expressions, where DataFusion's differs: overflow, division, casts and functions.

mod aggregate;
mod arithmetic;
pub mod assign;
pub mod cast;
mod element;
pub mod functions;
mod guard;
mod hash;
mod kernel;
pub mod macros;
mod membership;
mod nanoseconds;
mod parse;
mod pattern;
mod plan;
mod rewrite;
mod round;
mod scalars;
mod settle;
mod spell;
mod subquery;
mod sum;
mod text;
mod unify;
mod window;

pub use aggregate::MEAN;
pub use arithmetic::normalised;
pub use element::SubscriptPlanner;

pub use plan::{check_no_lossy_coercion, rewrite_plan};
pub use scalars::{AS_TEXT, NAMED_CAST};
pub use settle::{as_condition, settle};
pub use window::replace_windows;
