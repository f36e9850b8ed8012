//! Runs task components in wasmtime, within limits, and checks all that they answer.
//!
//! A [`Sandbox`] compiles a [`Component`] into a [`CompiledTask`]. That opens any number of [`Instance`]s, each of
//! which turns a [`TaskBatch`] into [`Actions`]. The contract with guests is `wit/task.wit`.

mod actions;
mod batch;
mod cache;
mod columns;
mod component;
mod context;
mod error;
mod guest_store;
mod instance;
mod limits;
mod link;
mod log;
mod memory;
mod plan;
mod sandbox;
mod wasi;
mod wire;

#[cfg(test)]
mod tests;

pub use actions::{Action, Actions, Verb};
pub use batch::TaskBatch;
pub use component::Component;
pub use context::TaskContext;
pub use error::{Error, ErrorKind, Result};
pub use guest_store::Usage;
pub use instance::{CompiledTask, Instance};
pub use limits::Limits;
pub use log::RunLog;
pub use plan::Plan;
pub use sandbox::Sandbox;
