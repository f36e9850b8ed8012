//! How wasmtime is set up.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::time::Duration;

use wasmtime::{Config, Engine, WasmBacktraceDetails, WasmFeatures};

use crate::limits::size;
use crate::{Error, ErrorKind, Result};

/// How often a running guest checks its deadline and lets other work have its thread.
const EPOCH: Duration = Duration::from_millis(10);

/// Host functions run on the guest's stack, above what the guest itself may use.
const HOST_STACK_BYTES: usize = 1 << 20;

/// With less no guest starts. Stacks are outside the memory limit, so they have a ceiling of their own.
const STACK_RANGE: RangeInclusive<usize> = 16 << 10..=256 << 20;

/// Enough to see past the dozen frames that a panic itself takes.
const BACKTRACE_FRAMES: Option<NonZeroUsize> = NonZeroUsize::new(40);

/// The stack's size has no effect on compiled code, so all of these engines can share it.
pub(crate) fn new_engine(stack_bytes: usize) -> Result<Engine> {
    if !STACK_RANGE.contains(&stack_bytes) {
        let given = size(stack_bytes);
        let least = size(*STACK_RANGE.start());
        let most = size(*STACK_RANGE.end());
        let message = format!("the stack limit is {given}; set its `limits.stack` between {least} and {most}");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Engine::new(&config(stack_bytes)).map_err(cannot_start)
}

pub(crate) fn config(stack_bytes: usize) -> Config {
    let unneeded =
        WasmFeatures::MEMORY64 | WasmFeatures::THREADS | WasmFeatures::SHARED_EVERYTHING_THREADS | WasmFeatures::GC;
    let mut config = Config::new();
    config
        .wasm_features(unneeded, false)
        .relaxed_simd_deterministic(true)
        .epoch_interruption(true)
        .max_wasm_stack(stack_bytes)
        .async_stack_size(stack_bytes + HOST_STACK_BYTES)
        .wasm_backtrace_max_frames(BACKTRACE_FRAMES)
        // Left alone, this follows an environment variable, and the cache's key would follow it too.
        .wasm_backtrace_details(WasmBacktraceDetails::Disable);
    config
}

/// A thread rather than a task, because guests may occupy every worker of the runtime. It ends with the engine.
pub(crate) fn start_epoch_timer(engine: &Engine) -> Result<()> {
    let engine = engine.weak();
    let tick = move || {
        while engine.upgrade().inspect(Engine::increment_epoch).is_some() {
            std::thread::sleep(EPOCH);
        }
    };
    std::thread::Builder::new().name("serac-epoch".into()).spawn(tick).map(drop).map_err(cannot_start)
}

pub(crate) fn cannot_start(error: impl std::fmt::Display) -> Error {
    Error::host(format!("cannot start the sandbox: {error:#}"))
}
