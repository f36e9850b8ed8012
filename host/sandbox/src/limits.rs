use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;

/// What a component may use. Each field's comment starts with its key in a task's `limits`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Limits {
    /// `memory`: all memories and tables of one instance together.
    pub memory_bytes: usize,
    /// `call_time`: wall time for each call. Starting an instance counts as a call.
    pub call_time: Duration,
    /// `run_time`: the time of all calls of a run, summed over its instances.
    pub run_time: Duration,
    /// `stack`: the native stack of one call.
    pub stack_bytes: usize,
    /// `output`: the size of one call's answer.
    pub output_bytes: usize,
    /// `run_output`: the size of all answers of a run.
    pub run_output_bytes: usize,
    /// `log`: what all instances of a run may print. The rest is dropped, and the run goes on.
    pub log_bytes: usize,
    /// `component_size`: the size of the component's file.
    pub component_bytes: usize,
    /// `compile_memory`: the resident memory of the compiler's process. It needs [`crate::Sandbox::with_compiler`].
    pub compile_memory_bytes: usize,
    /// `compile_time`: wall time for compiling.
    pub compile_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // Holds an interpreter, a batch of wide rows and the answer, and still lets every core have an instance.
            memory_bytes: 512 * MIB,
            // A batch takes milliseconds. This leaves room for a slow guest on a busy machine, yet ends a hang.
            call_time: Duration::from_secs(30),
            // Billions of rows for a Rust guest, and hundreds of millions for a Python one.
            run_time: Duration::from_secs(3600),
            // Thousands of frames, which an interpreter needs before its own recursion limit stops it.
            stack_bytes: MIB,
            // A guest holds its input and its answer at once, so an honest answer fits in half of its memory.
            output_bytes: 256 * MIB,
            // A large backfill, but not a full disk.
            run_output_bytes: 64usize.saturating_mul(GIB),
            // Thousands of lines, and still small enough to keep with every run.
            log_bytes: 256 * KIB,
            // A Python component, interpreter included, is about 20 MiB.
            component_bytes: 64 * MIB,
            // Several times what a Python component takes, since the need grows with the number of cores.
            compile_memory_bytes: 2 * GIB,
            // A Python component takes seconds in a release build of Serac, but minutes in a debug build.
            compile_time: Duration::from_secs(600),
        }
    }
}

/// A limit that was broken, with its value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Breach {
    Memory { limit: usize, wanted: usize },
    CallTime(Duration),
    RunTime(Duration),
    Stack(usize),
    Output(usize),
    RunOutput(usize),
    ComponentSize { limit: usize, size: usize },
    CompileMemory(usize),
    CompileTime(Duration),
}

impl From<Breach> for Error {
    fn from(breach: Breach) -> Self {
        let time = |limit: Duration| format!("{limit:?}");
        let (deed, key, value) = match breach {
            Breach::Memory { limit, wanted } => {
                (format!("it asked for {} in all, over", size(wanted)), "memory", size(limit))
            }
            Breach::CallTime(limit) => ("a call ran past".into(), "call_time", time(limit)),
            Breach::RunTime(limit) => ("its calls together ran past".into(), "run_time", time(limit)),
            Breach::Stack(limit) => ("its calls nested too deeply for".into(), "stack", size(limit)),
            Breach::Output(limit) => ("one answer was larger than".into(), "output", size(limit)),
            Breach::RunOutput(limit) => ("its answers together were larger than".into(), "run_output", size(limit)),
            Breach::ComponentSize { limit, size: actual } => {
                (format!("the file has {}, over", size(actual)), "component_size", size(limit))
            }
            Breach::CompileMemory(limit) => ("compiling it took more than".into(), "compile_memory", size(limit)),
            Breach::CompileTime(limit) => ("compiling it ran past".into(), "compile_time", time(limit)),
        };
        Error::new(ErrorKind::Limit, format!("{deed} the {key} limit of {value}; the task's `limits.{key}` sets it"))
    }
}

/// Never rounded, so that a size just over a limit does not read as equal to it.
pub(crate) fn size(bytes: usize) -> String {
    match bytes {
        1.. if bytes.is_multiple_of(GIB) => format!("{} GiB", bytes / GIB),
        1.. if bytes.is_multiple_of(MIB) => format!("{} MiB", bytes / MIB),
        1.. if bytes.is_multiple_of(KIB) => format!("{} KiB", bytes / KIB),
        _ => format!("{bytes} bytes"),
    }
}
