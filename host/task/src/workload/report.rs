//! From what a task did to its report.

use std::time::Duration;

use serac_core::report::{ComponentReport, Failure, LimitUse, Status, TaskReport, Traffic};
use serac_core::spec::Limits;
use serac_core::{Audience, Cancellation, secrets};
use serac_merge::{FunctionUse, Meter};
use serac_sandbox::{Component, RunUsage};
use serde_json::value::RawValue;

use super::WorkloadTask;
use crate::outcome::TaskRun;
use crate::task::Logic;

pub(crate) fn task_report(
    task: &WorkloadTask,
    run: TaskRun,
    meter: &Meter,
    cancellation: &Cancellation,
    audience: Audience,
) -> TaskReport {
    let component = match &task.task.logic {
        // A report that is made from a commit has its counters, and nothing of the instances.
        Logic::Component(logic) if run.guest.is_some() || !run.counters.is_empty() => {
            let (log, usage) = run.guest.unwrap_or_default();
            Some(ComponentReport {
                counters: run.counters,
                ..component_report(&logic.component, &logic.limits, log, &usage)
            })
        }
        _ => None,
    };
    let mut report = TaskReport {
        name: task.name.clone(),
        status: match &run.error {
            None => Status::Succeeded,
            Some(_) if cancellation.is_cancelled() => Status::Cancelled,
            Some(_) => Status::Failed,
        },
        write_state: run.write_state,
        source: run.source,
        lag_at_start_seconds: run.lag_at_start_seconds,
        refresh: run.refresh,
        rows: run.rows,
        expectations: run.expectations,
        attempts: 1,
        error: run.error.map(|error| Failure::new(error, audience)),
        snapshot: run.snapshot,
        notices: meter.notices(),
        milliseconds: meter.timings().into_iter().map(|(stage, time)| (stage, time.as_millis() as u64)).collect(),
        scanned: meter.scans.totals(),
        object_store: Traffic::default(),
        cluster: meter.cluster(),
        component,
        functions: meter.functions().into_iter().map(function_report).collect(),
        preview: run.preview,
        difference: None,
    };
    hide_secrets(&mut report);
    report
}

fn component_report(component: &Component, limits: &Limits, log: String, usage: &RunUsage) -> ComponentReport {
    ComponentReport {
        digest: component.digest().into(),
        log,
        limits: limit_use(usage, limits),
        cpu_ms: usage.cpu_time.as_millis() as u64,
        counters: Default::default(),
        names: Vec::new(),
    }
}

fn function_report(FunctionUse { component, limits, log, names }: FunctionUse) -> ComponentReport {
    ComponentReport { names, ..component_report(&component, &limits, log.text(), &log.usage()) }
}

/// Errors and logs have had theirs hidden where they were made.
pub(super) fn hide_secrets(report: &mut TaskReport) {
    for notice in &mut report.notices {
        *notice = secrets::hidden(std::mem::take(notice));
    }
    report.refresh.iter_mut().for_each(|refresh| refresh.reason = secrets::hidden(std::mem::take(&mut refresh.reason)));
    let differing = report.difference.iter_mut().flat_map(|difference| &mut difference.rows);
    for shown in report.preview.iter_mut().chain(differing) {
        shown.row = RawValue::from_string(secrets::hidden_in_json(shown.row.get())).unwrap_or_default();
    }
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
