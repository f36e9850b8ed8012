//! A task's `limits`, and how much of each a run used.

use serac_sandbox::{Limits, RunUsage};
use serde::Serialize;

use crate::units::{duration, size};

const KEYS: &str =
    "memory, call_time, run_time, stack, output, run_output, log, component_size, compile_memory, compile_time";

pub(crate) fn parse(written: &toml::Table) -> Result<Limits, String> {
    let mut limits = Limits::default();
    for (key, value) in written {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        let outcome = match key.as_str() {
            "memory" => size(&text).map(|bytes| limits.memory_bytes = bytes),
            "call_time" => duration(&text).map(|time| limits.call_time = time),
            "run_time" => duration(&text).map(|time| limits.run_time = time),
            "stack" => size(&text).map(|bytes| limits.stack_bytes = bytes),
            "output" => size(&text).map(|bytes| limits.output_bytes = bytes),
            "run_output" => size(&text).map(|bytes| limits.run_output_bytes = bytes),
            "log" => size(&text).map(|bytes| limits.log_bytes = bytes),
            "component_size" => size(&text).map(|bytes| limits.component_bytes = bytes),
            "compile_memory" => size(&text).map(|bytes| limits.compile_memory_bytes = bytes),
            "compile_time" => duration(&text).map(|time| limits.compile_time = time),
            _ => Err(format!("there is no such limit; the limits are {KEYS}")),
        };
        outcome.map_err(|problem| format!("`limits.{key}`: {problem}"))?;
    }
    Ok(limits)
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct LimitUse {
    pub name: &'static str,
    pub used: u64,
    pub limit: u64,
    /// `bytes` or `ms`.
    pub unit: &'static str,
}

pub fn limit_use(usage: &RunUsage, limits: &Limits) -> Vec<LimitUse> {
    let bytes =
        |name, used: usize, limit: usize| LimitUse { name, used: used as u64, limit: limit as u64, unit: "bytes" };
    let time = |name, used: std::time::Duration, limit: std::time::Duration| LimitUse {
        name,
        used: used.as_millis() as u64,
        limit: limit.as_millis() as u64,
        unit: "ms",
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
