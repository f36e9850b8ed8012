//! The wasmtime store of one instance, and the limits around every call into it.

use std::time::{Duration, Instant};

use wasmtime::component::ResourceTable;
use wasmtime::{Engine, Store, Trap, UpdateDeadline};
use wasmtime_wasi::{I32Exit, WasiCtx, WasiCtxView, WasiView};

use crate::limits::Breach;
use crate::log::{InstanceLog, excerpt};
use crate::memory::MemoryLimiter;
use crate::wasi::{self, SeededRandom};
use crate::{Error, ErrorKind, Limits, Result, RunLog, TaskContext};

/// Handles live in the host's memory. A task has use for a few: its output streams, and timers.
const MAX_HANDLES: usize = 1024;

/// wasmtime's error for too large an answer has no public type.
const OUTPUT_LIMIT_TEXT: &str = "fuel allocated for hostcalls";

/// What an instance has used so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Wall time inside calls.
    pub time: Duration,
    pub peak_memory_bytes: usize,
}

pub(crate) struct GuestState {
    wasi: WasiCtx,
    resources: ResourceTable,
    random: SeededRandom,
    memory: MemoryLimiter,
    call_started: Instant,
}

impl GuestState {
    pub(crate) fn random(&mut self) -> &mut SeededRandom {
        &mut self.random
    }
}

impl WasiView for GuestState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.resources }
    }
}

pub(crate) struct GuestStore {
    store: Store<GuestState>,
    limits: Limits,
    log: InstanceLog,
    time: Duration,
    /// Stays set if a call traps, times out or is dropped, all of which leave the guest's memory in any state.
    interrupted: bool,
}

impl GuestStore {
    pub(crate) fn new(
        engine: &Engine,
        limits: &Limits,
        context: &TaskContext,
        instance_number: u32,
        log: &RunLog,
    ) -> Self {
        let log = InstanceLog::new(log);
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(MAX_HANDLES);
        let state = GuestState {
            wasi: wasi::context(context.run_timestamp_micros, &log),
            resources,
            random: SeededRandom::new(&context.run_id, instance_number),
            memory: MemoryLimiter::new(limits.memory_bytes),
            call_started: Instant::now(),
        };
        let mut store = Store::new(engine, state);
        store.limiter(|state| &mut state.memory);
        store.set_hostcall_fuel(limits.output_bytes);
        store.set_max_component_handles(MAX_HANDLES);
        let call_time = limits.call_time;
        store.epoch_deadline_callback(move |store| {
            if store.data().call_started.elapsed() >= call_time {
                return Ok(UpdateDeadline::Interrupt);
            }
            // tokio's own yield lets its timers and sockets run too.
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        Self { store, limits: limits.clone(), log, time: Duration::ZERO, interrupted: false }
    }

    pub(crate) fn usage(&self) -> Usage {
        Usage { time: self.time, peak_memory_bytes: self.store.data().memory.used() }
    }

    /// Runs guest code within the limits. `step` names it in messages.
    pub(crate) async fn call<T>(
        &mut self,
        step: &'static str,
        guest: impl AsyncFnOnce(&mut Store<GuestState>) -> wasmtime::Result<T>,
    ) -> Result<T> {
        if std::mem::replace(&mut self.interrupted, true) {
            return Err(Error::host("this instance cannot be used again, since an earlier call did not finish"));
        }
        let started = Instant::now();
        self.store.data_mut().call_started = started;
        self.store.set_epoch_deadline(1);
        // Epochs stop only running code. The timeout is for a guest that waits inside a host function.
        let outcome = tokio::time::timeout(self.limits.call_time, guest(&mut self.store)).await;
        self.time += started.elapsed();
        let last_printed = self.log.end_call();
        match outcome {
            Ok(Ok(answer)) => {
                self.interrupted = false;
                Ok(answer)
            }
            Ok(Err(error)) => Err(self.breach(&error).map_or_else(|| trap(step, &error, &last_printed), Error::from)),
            Err(_elapsed) => Err(Breach::CallTime(self.limits.call_time).into()),
        }
    }

    fn breach(&self, error: &wasmtime::Error) -> Option<Breach> {
        self.store.data().memory.refusal().or_else(|| match error.downcast_ref::<Trap>() {
            Some(Trap::Interrupt) => Some(Breach::CallTime(self.limits.call_time)),
            Some(Trap::StackOverflow) => Some(Breach::Stack),
            Some(_) => None,
            None => {
                let too_large = error.root_cause().to_string().contains(OUTPUT_LIMIT_TEXT);
                too_large.then_some(Breach::Output(self.limits.output_bytes))
            }
        })
    }
}

fn trap(step: &str, error: &wasmtime::Error, last_printed: &str) -> Error {
    let mut message = match error.downcast_ref::<I32Exit>() {
        Some(I32Exit(status)) => format!("it exited with status {status} in {step}"),
        None => format!("it trapped in {step} ({})", excerpt(&error.root_cause().to_string())),
    };
    if !last_printed.is_empty() {
        message = format!("{message}. The last that it printed:\n{last_printed}");
    }
    Error::new(ErrorKind::Guest, message)
}
