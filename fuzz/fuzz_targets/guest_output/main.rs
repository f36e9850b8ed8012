//! Fuzzes the decoding of a guest's plan and answers. `CONTRIBUTING.md` has the command.
//!
//! It includes the sandbox's decoding modules by path. They are private, and depending on the crate would mean
//! building and instrumenting all of wasmtime, which decoding never calls.

#![no_main]
#![allow(dead_code, unused_imports, reason = "the included modules also serve the rest of the sandbox")]

#[path = "../../../host/sandbox/src"]
mod sandbox {
    pub(crate) mod actions;
    pub(crate) mod batch;
    pub(crate) mod columns;
    pub(crate) mod context;
    pub(crate) mod error;
    #[path = "tests/fuzz.rs"]
    pub(crate) mod fuzz;
    pub(crate) mod plan;
    #[path = "wire/rules.rs"]
    pub(crate) mod rules;
    pub(crate) mod text;
}
mod wire;

use sandbox::batch::TaskBatch;
use sandbox::context::TaskContext;
use sandbox::error::{Error, ErrorKind, Result};
use sandbox::plan::Plan;
use sandbox::{actions, batch, columns, text};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    sandbox::fuzz::check(bytes);
});
