//! Fuzzes the decoding of a guest's plan, signatures and answers. `CONTRIBUTING.md` has the command.
//!
//! It includes the sandbox's decoding modules by path. They are private, and depending on the crate would mean
//! building and instrumenting all of wasmtime, which decoding never calls.

#![no_main]
#![allow(dead_code, unused_imports, reason = "the included modules also serve the rest of the sandbox")]

// The modules use only `serac_core::report`, for which `report` stands in.
extern crate self as serac_core;

#[path = "../../../host/sandbox/src"]
mod sandbox {
    pub(crate) mod actions;
    pub(crate) mod batch;
    pub(crate) mod columns;
    pub(crate) mod context;
    pub(crate) mod counters;
    pub(crate) mod error;
    #[path = "tests/fuzz.rs"]
    pub(crate) mod fuzz;
    pub(crate) mod plan;
    #[path = "wire/rules.rs"]
    pub(crate) mod rules;
    pub(crate) mod signature;
    pub(crate) mod text;
}
mod functions;
mod report;
mod wire;

use sandbox::batch::TaskBatch;
use sandbox::context::TaskContext;
use sandbox::error::{Error, ErrorKind, Result};
use sandbox::plan::Plan;
use sandbox::{actions, batch, columns, counters, text};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    sandbox::fuzz::check(bytes);
    functions::check(bytes);
});
