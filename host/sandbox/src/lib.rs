//! Runs components in wasmtime, within limits, and checks all that they answer.
//!
//! A [`Sandbox`] compiles a [`Component`] into a [`CompiledTask`]. That opens any number of [`Instance`]s, each of
//! which turns a [`TaskBatch`] into [`Actions`]. [`CompiledFunctions`] are the same for SQL's functions. The
//! contract with guests is in `wit/`.

mod actions;
mod batch;
mod cache;
mod columns;
mod compiler;
mod component;
mod context;
mod counters;
mod cpu;
mod engine;
mod error;
mod failure;
mod files;
mod function;
mod guest_store;
mod inspect;
mod instance;
mod limits;
mod link;
mod log;
mod memory;
mod plan;
mod precompiled;
mod random;
mod recording;
mod resident;
mod sandbox;
mod signature;
mod text;
mod usage;
mod wasi;
mod wire;

#[cfg(test)]
mod tests;

pub use actions::{Action, Actions, Verb};
pub use batch::TaskBatch;

pub use compiler::serve_compilation;
pub use component::Component;
pub use context::TaskContext;
pub use cpu::{cpu_time, cpu_time_left, limit_cpu_time};
pub use error::{Error, ErrorKind, Result};
pub use function::{CompiledFunctions, FunctionInstance};
pub use inspect::{Inspection, World};
pub use instance::{CompiledTask, Instance};

pub use log::{Account, RunLog};
pub use plan::Plan;
pub use precompiled::Precompiler;
pub use random::Seed;
pub use recording::Recording;
pub use resident::peak_memory_bytes;
pub use sandbox::Sandbox;
pub use signature::Signature;
pub use usage::{RunUsage, Usage};
