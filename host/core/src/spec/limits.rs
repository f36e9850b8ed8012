//! A task's `limits`.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::units::{duration, size};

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
    /// `compile_memory`: the resident memory of the compiler's process.
    pub compile_memory_bytes: usize,
    /// `compile_time`: wall time for compiling.
    pub compile_time: Duration,
    /// What is left of a tenant's quota, for all calls of a run. A task cannot set it.
    pub cpu_time: Duration,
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
            // With less, Python can run out before its own guard stops it and names the line. Unused, it costs nothing.
            stack_bytes: 16 * MIB,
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
            cpu_time: Duration::MAX,
        }
    }
}

type Field<T> = (&'static str, fn(&mut Limits) -> &mut T);

const SIZES: [Field<usize>; 7] = [
    ("memory", |limits| &mut limits.memory_bytes),
    ("stack", |limits| &mut limits.stack_bytes),
    ("output", |limits| &mut limits.output_bytes),
    ("run_output", |limits| &mut limits.run_output_bytes),
    ("log", |limits| &mut limits.log_bytes),
    ("component_size", |limits| &mut limits.component_bytes),
    ("compile_memory", |limits| &mut limits.compile_memory_bytes),
];

const TIMES: [Field<Duration>; 3] = [
    ("call_time", |limits| &mut limits.call_time),
    ("run_time", |limits| &mut limits.run_time),
    ("compile_time", |limits| &mut limits.compile_time),
];

/// A default above its ceiling is lowered to it, and a written value above it is refused.
pub fn parse_limits(written: &toml::Table, ceilings: Option<&Limits>) -> Result<Limits, String> {
    changed(Limits::default(), written, ceilings)
}

pub fn parse_text_limits(written: &BTreeMap<String, String>, ceilings: Option<&Limits>) -> Result<Limits, String> {
    parse_limits(&as_table(written), ceilings)
}

fn as_table(written: &BTreeMap<String, String>) -> toml::Table {
    written.iter().map(|(key, value)| (key.clone(), value.clone().into())).collect()
}

impl Limits {
    /// The same, but for those that are written here as in a task's `limits`.
    pub fn with(self, written: &BTreeMap<String, String>) -> Result<Self, String> {
        changed(self, &as_table(written), None)
    }
}

fn changed(mut limits: Limits, written: &toml::Table, ceilings: Option<&Limits>) -> Result<Limits, String> {
    let keys: Vec<_> = SIZES.iter().map(|(key, _)| *key).chain(TIMES.iter().map(|(key, _)| *key)).collect();
    if let Some(key) = written.keys().find(|key| !keys.contains(&key.as_str())) {
        return Err(format!("`limits.{key}`: there is no such limit; the limits are {}", keys.join(", ")));
    }
    set(&mut limits, written, ceilings, &SIZES, size, |bytes| match bytes % (1 << 20) {
        0 => format!("{}MB", bytes >> 20),
        _ => format!("{}KB", bytes >> 10),
    })?;
    set(&mut limits, written, ceilings, &TIMES, duration, |time| format!("{time:?}"))?;
    Ok(limits)
}

fn set<T: Copy + Ord>(
    limits: &mut Limits,
    written: &toml::Table,
    ceilings: Option<&Limits>,
    fields: &[Field<T>],
    read: fn(&str) -> Result<T, String>,
    show: fn(T) -> String,
) -> Result<(), String> {
    for (key, field) in fields {
        let ceiling = ceilings.map(|ceilings| *field(&mut ceilings.clone()));
        let text = written.get(*key).map(|value| value.as_str().map_or_else(|| value.to_string(), String::from));
        let given = text.as_deref().map(read).transpose().map_err(|problem| format!("`limits.{key}`: {problem}"))?;
        let value = given.unwrap_or(*field(limits));
        *field(limits) = match ceiling.filter(|ceiling| value > *ceiling) {
            Some(most) if given.is_some() => return Err(format!("`limits.{key}` may be at most {} here", show(most))),
            lowered => lowered.unwrap_or(value),
        };
    }
    Ok(())
}
