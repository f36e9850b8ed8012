//! The wasmtime store of one instance, and the limits around every call into it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serac_core::secrets;
use serac_core::spec::Limits;
use wasmtime::component::{InstancePre, ResourceTable};
use wasmtime::{Store, Trap, UpdateDeadline};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::failure::{detail, trap, with_evidence};
use crate::files::{FileSystem, Files};
use crate::limits::Breach;
use crate::log::InstanceLog;
use crate::memory::MemoryLimiter;
use crate::random::SeededRandom;
use crate::text::excerpt;
use crate::{Error, ErrorKind, Result, RunLog, Usage, World, cpu, wasi};

/// Handles live in the host's memory. A guest has use for a few: its output streams, files and timers.
const MAX_HANDLES: usize = 1024;

/// wasmtime's error for too large an answer has no public type.
const OUTPUT_LIMIT_TEXT: &str = "fuel allocated for hostcalls";

pub(crate) type Linked = InstancePre<GuestState>;

/// A component that is ready to run, with the limits that its instances get.
#[derive(Clone)]
pub(crate) struct Program {
    pub name: Arc<str>,
    pub digest: Arc<str>,
    pub code: Linked,
    pub files: Files,
    pub limits: Limits,
}

pub(crate) struct GuestState {
    wasi: WasiCtx,
    resources: ResourceTable,
    random: SeededRandom,
    files: Files,
    memory: MemoryLimiter,
    /// Of the present call. `None` if it is too far off to name.
    deadline: Option<Instant>,
}

impl GuestState {
    pub(crate) fn random(&mut self) -> &mut SeededRandom {
        &mut self.random
    }

    pub(crate) fn files(&mut self) -> FileSystem<'_> {
        FileSystem { files: &self.files, table: &mut self.resources }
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
    run: RunLog,
    log: InstanceLog,
    time: Duration,
    /// Stays set if a call traps, times out or is dropped, all of which leave the guest's memory in any state.
    interrupted: bool,
}

impl GuestStore {
    pub(crate) fn new(program: &Program, clock_micros: i64, random: SeededRandom, run: &RunLog) -> Self {
        let limits = &program.limits;
        let log = InstanceLog::new(run);
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(MAX_HANDLES);
        let state = GuestState {
            wasi: wasi::context(clock_micros, &log),
            resources,
            random,
            files: program.files.clone(),
            memory: MemoryLimiter::new(limits.memory_bytes),
            deadline: None,
        };
        let mut store = Store::new(program.code.engine(), state);
        store.limiter(|state| &mut state.memory);
        store.set_hostcall_fuel(limits.output_bytes);
        store.set_max_component_handles(MAX_HANDLES);
        store.epoch_deadline_callback(|store| {
            if store.data().deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(UpdateDeadline::Interrupt);
            }
            // tokio's own yield lets its timers and sockets run too.
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        Self { store, limits: limits.clone(), run: run.clone(), log, time: Duration::ZERO, interrupted: false }
    }

    pub(crate) fn usage(&self) -> Usage {
        Usage { time: self.time, peak_memory_bytes: self.store.data().memory.used() }
    }

    pub(crate) fn is_usable(&self) -> bool {
        !self.interrupted
    }

    pub(crate) fn run_log(&self) -> &RunLog {
        &self.run
    }

    /// What every world is told as it starts.
    pub(crate) fn options(&self) -> Vec<(String, String)> {
        vec![("stack-bytes".into(), self.limits.stack_bytes.to_string())]
    }

    /// `bind` finds the exports of the world.
    pub(crate) async fn instantiate<T>(
        &mut self,
        program: &Program,
        world: World,
        bind: impl FnOnce(&mut Store<GuestState>, &wasmtime::component::Instance) -> wasmtime::Result<T>,
    ) -> Result<T> {
        let start = async |store: &mut Store<GuestState>| program.code.instantiate_async(store).await.map(Ok);
        let instance = self.call("start-up", start).await?;
        bind(&mut self.store, &instance).map_err(|error| world.refusal(&detail(&error)))
    }

    /// Runs guest code within the limits. `step` names it in messages.
    pub(crate) async fn call<T>(
        &mut self,
        step: &str,
        guest: impl AsyncFnOnce(&mut Store<GuestState>) -> wasmtime::Result<std::result::Result<T, String>>,
    ) -> Result<T> {
        if std::mem::replace(&mut self.interrupted, true) {
            return Err(Error::host("this instance cannot be used again, since an earlier call did not finish"));
        }
        let run_time_left = self.limits.run_time.saturating_sub(self.run.usage().time);
        let (allowed, out_of_time) = if run_time_left < self.limits.call_time {
            (run_time_left, Breach::RunTime(self.limits.run_time))
        } else {
            (self.limits.call_time, Breach::CallTime(self.limits.call_time))
        };
        let started = Instant::now();
        self.store.data_mut().deadline = started.checked_add(allowed);
        self.store.set_epoch_deadline(1);
        // Epochs stop only running code. The timeout is for a guest that waits inside a host function.
        let call = tokio::time::timeout(allowed, guest(&mut self.store));
        let outcome = cpu::metered(call, |spent| self.run.count_cpu(spent) <= self.limits.cpu_time).await;
        let elapsed = started.elapsed();
        self.time += elapsed;
        let run_time = self.run.count_call(elapsed, self.store.data().memory.used());
        let last_printed = self.log.end_call();
        let refusal = self.store.data().memory.refusal();
        match outcome.ok_or(Breach::CpuTime)? {
            Ok(Ok(answer)) if let Some(refusal) = refusal => {
                let said = answer.err().map(|message| format!("\n{}", guest_error(message))).unwrap_or_default();
                Err(with_evidence(Error::from(refusal).followed_by(&said), &last_printed, None))
            }
            // Other instances spend the run's time too.
            Ok(Ok(_)) if run_time > self.limits.run_time => Err(Breach::RunTime(self.limits.run_time).into()),
            Ok(Ok(answer)) => {
                self.interrupted = false;
                answer.map_err(guest_error)
            }
            Ok(Err(error)) => {
                let cause = self.breach(&error, out_of_time).map_or_else(|| trap(step, &error), Error::from);
                Err(with_evidence(cause, &last_printed, error.downcast_ref()))
            }
            Err(_elapsed) => Err(with_evidence(refusal.unwrap_or(out_of_time).into(), &last_printed, None)),
        }
    }

    pub(crate) fn count_output(&self, bytes: usize) -> Result<()> {
        let run_bytes = self.run.count_output(bytes);
        if bytes > self.limits.output_bytes {
            return Err(Breach::Output(self.limits.output_bytes).into());
        }
        if run_bytes > self.limits.run_output_bytes {
            return Err(Breach::RunOutput(self.limits.run_output_bytes).into());
        }
        Ok(())
    }

    fn breach(&self, error: &wasmtime::Error, out_of_time: Breach) -> Option<Breach> {
        self.store.data().memory.refusal().or_else(|| match error.downcast_ref::<Trap>() {
            Some(Trap::Interrupt) => Some(out_of_time),
            Some(Trap::StackOverflow) => Some(Breach::Stack(self.limits.stack_bytes)),
            Some(_) => None,
            None => {
                let too_large = error.root_cause().to_string().contains(OUTPUT_LIMIT_TEXT);
                too_large.then_some(Breach::Output(self.limits.output_bytes))
            }
        })
    }
}

fn guest_error(message: String) -> Error {
    Error::new(ErrorKind::Guest, excerpt(&secrets::hidden(message)))
}
