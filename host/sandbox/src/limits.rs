use std::time::Duration;

use crate::{Error, ErrorKind};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;

/// A limit that was broken, with its value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Breach {
    Memory { limit: usize, wanted: usize },
    CallTime(Duration),
    RunTime(Duration),
    CpuTime,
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
            Breach::CpuTime => {
                return Error::new(ErrorKind::Quota, "the tenant has used its quota `sandbox_seconds_per_day`");
            }
            Breach::Stack(limit) => ("its calls nested too deeply for".into(), "stack", size(limit)),
            Breach::Output(limit) => ("one answer was larger than".into(), "output", size(limit)),
            Breach::RunOutput(limit) => ("its answers together were larger than".into(), "run_output", size(limit)),
            Breach::ComponentSize { limit, size: actual } => {
                (format!("the file has {}, over", size(actual)), "component_size", size(limit))
            }
            Breach::CompileMemory(limit) => ("compiling it took more than".into(), "compile_memory", size(limit)),
            Breach::CompileTime(limit) => ("compiling it ran past".into(), "compile_time", time(limit)),
        };
        let message = format!("{deed} the {key} limit of {value}; its `limits.{key}` sets it");
        let mut error = Error::new(ErrorKind::Limit, message);
        error.limit = Some(key);
        error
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

impl From<Error> for serac_core::Error {
    fn from(error: Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::Limit => serac_core::ErrorKind::Limit,
            ErrorKind::Quota => serac_core::ErrorKind::Quota,
            ErrorKind::Unsupported => serac_core::ErrorKind::Unsupported,
            ErrorKind::Host => serac_core::ErrorKind::Internal,
            ErrorKind::InvalidComponent | ErrorKind::Guest | ErrorKind::InvalidOutput => {
                serac_core::ErrorKind::Component
            }
        };
        let mut converted = Self::new(kind, error.to_string());
        converted.details.subject.limit = error.limit.map(String::from);
        converted.details.is_from_guest = error.kind() == ErrorKind::Guest;
        converted
    }
}
