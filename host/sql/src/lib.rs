//! Statements: binding their names to tables, planning their writes, and running them.
//!
//! A [`Session`] runs statements one after another. A task plans its logic with a [`Binder`] of its own.

mod binder;
mod cluster;
mod component;
mod divisible;
mod engine;
mod erase;
pub mod events;
mod export;
mod functions;
mod incremental;
mod inputs;
mod location;
pub mod materialized;
mod mistakes;
mod outcome;
mod own_sql;
pub mod planner;
pub mod rejects;
mod scope;
mod session;
mod session_state;
pub mod side_tables;
mod statements;
mod stored_functions;
mod tracked;
mod views;

pub use binder::{Binder, Retried, Screen, Unmet};
pub use cluster::{Cluster, PlannedFrom, PlannedLogic};
pub use component::{ComponentLogic, EventLogic, Keep};
pub use divisible::obstacle_to_division;
pub use engine::{Engine, EngineOptions};
pub use functions::{ComponentFunction, DeclaredFunctions};
pub use inputs::InputFiles;
pub use location::Location;
pub use outcome::{Outcome, Rows};
pub use scope::Scope;
pub use session::Session;
pub use statements::{Called, call_as_task, partition_terms};
pub use tracked::{Latest, Selection, Tracked};
