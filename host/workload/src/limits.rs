//! A task's `limits`, and how much of each a run used.

use std::time::Duration;

use serac_sandbox::{Limits, RunUsage};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::units::{duration, size};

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
pub(crate) fn parse(written: &toml::Table, ceilings: Option<&Limits>) -> Result<Limits, String> {
    let keys: Vec<_> = SIZES.iter().map(|(key, _)| *key).chain(TIMES.iter().map(|(key, _)| *key)).collect();
    if let Some(key) = written.keys().find(|key| !keys.contains(&key.as_str())) {
        return Err(format!("`limits.{key}`: there is no such limit; the limits are {}", keys.join(", ")));
    }
    let mut limits = Limits::default();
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

#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct LimitUse {
    pub name: String,
    pub used: u64,
    pub limit: u64,
    /// `bytes` or `ms`.
    pub unit: String,
}

pub fn limit_use(usage: &RunUsage, limits: &Limits) -> Vec<LimitUse> {
    let bytes = |name: &str, used: usize, limit: usize| LimitUse {
        name: name.into(),
        used: used as u64,
        limit: limit as u64,
        unit: "bytes".into(),
    };
    let time = |name: &str, used: Duration, limit: Duration| LimitUse {
        name: name.into(),
        used: used.as_millis() as u64,
        limit: limit.as_millis() as u64,
        unit: "ms".into(),
    };
    vec![
        bytes("memory", usage.peak_memory_bytes, limits.memory_bytes),
        time("call_time", usage.longest_call, limits.call_time),
        time("run_time", usage.time, limits.run_time),
        bytes("output", usage.largest_output_bytes, limits.output_bytes),
        bytes("run_output", usage.output_bytes, limits.run_output_bytes),
        bytes("log", usage.log_bytes, limits.log_bytes),
    ]
}
