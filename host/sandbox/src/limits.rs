use std::time::Duration;

use crate::{Error, ErrorKind};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// The native stack of a call. It belongs to the engine, which all tasks share, so it is no field of [`Limits`].
pub(crate) const STACK_BYTES: usize = MIB;

/// What a component may use.
#[derive(Clone, Debug, PartialEq)]
pub struct Limits {
    /// All memories and tables of one instance together.
    pub memory_bytes: usize,
    /// Wall time for each call. Starting an instance counts as a call.
    pub call_time: Duration,
    /// The size of one call's answer.
    pub output_bytes: usize,
    /// What all instances of a run may print. The rest is dropped, and the run goes on.
    pub log_bytes: usize,
    /// The size of the component's file.
    pub component_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // Holds an interpreter, a batch of wide rows and the answer, and still lets every core have an instance.
            memory_bytes: 512 * MIB,
            // A batch takes milliseconds. This leaves room for a slow guest on a busy machine, yet ends a hang.
            call_time: Duration::from_secs(30),
            // A guest holds its input and its answer at once, so an honest answer fits in half of its memory.
            output_bytes: 256 * MIB,
            // Thousands of lines, and still small enough to keep with every run.
            log_bytes: 256 * KIB,
            // A Python component, interpreter included, is about 20 MiB.
            component_bytes: 64 * MIB,
        }
    }
}

/// A limit that was broken, with its value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Breach {
    Memory { limit: usize, wanted: usize },
    CallTime(Duration),
    Output(usize),
    Stack,
    ComponentSize { limit: usize, size: usize },
}

impl From<Breach> for Error {
    fn from(breach: Breach) -> Self {
        let message = match breach {
            Breach::Memory { limit, wanted } => {
                format!("it asked for {} in all, over the memory limit of {}", size(wanted), size(limit))
            }
            Breach::CallTime(limit) => format!("a call ran past the time limit of {limit:?}"),
            Breach::Output(limit) => format!("one answer was larger than the output limit of {}", size(limit)),
            Breach::Stack => {
                format!("it overflowed the stack limit of {}; look for endless recursion", size(STACK_BYTES))
            }
            Breach::ComponentSize { limit, size: actual } => {
                format!("the file has {}, over the component size limit of {}", size(actual), size(limit))
            }
        };
        Error::new(ErrorKind::Limit, message)
    }
}

/// Never rounded, so that a size just over a limit does not read as equal to it.
fn size(bytes: usize) -> String {
    match bytes {
        1.. if bytes.is_multiple_of(MIB) => format!("{} MiB", bytes / MIB),
        1.. if bytes.is_multiple_of(KIB) => format!("{} KiB", bytes / KIB),
        _ => format!("{bytes} bytes"),
    }
}
