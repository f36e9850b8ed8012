//! A task's case runs as a real workload.

use std::path::Path;

use serac_core::spec::Limits;
use serac_core::units::counted;
use serac_core::{Error, ErrorKind, Result};
use serac_sandbox::{Recording, RunLog};
use serac_sql::{Engine, Session};
use serac_task::{RunOptions, Workload, limit_use};

use super::{Case, SHOWN_ROWS, Verdict, rows, usage};

/// The keys of a case that mean the same as a task's.
const TASK_KEYS: [&str; 5] = ["on", "order_by", "config", "limits", "new_columns"];

pub(super) async fn run(case: &Case, workload: &Workload, session: &mut Session) -> Result<Verdict> {
    let report = workload.run(session.engine(), &RunOptions::default(), &mut ()).await.tasks.remove(0);
    let mut problems = case.judge(session, report.error.as_ref().map(|error| error.message.as_str())).await?;
    let is_unsupported = report.error.as_ref().is_some_and(|error| error.kind == ErrorKind::Unsupported);
    if is_unsupported && !case.reads_all && !problems.is_empty() {
        problems.push("if the task asks for the rows that the source lacks, its case needs `reads_all = true`".into());
    }
    let counters = report.component.as_ref().map(|component| component.counters.clone()).unwrap_or_default();
    for (name, expected) in case.counters.iter().filter(|_| report.error.is_none()) {
        let count = counters.0.get(name).copied().unwrap_or_default();
        if count != *expected {
            problems.push(format!("it counts {count} as `{name}`, where case.toml's `counters` has {expected}"));
        }
    }
    if report.error.is_none() && report.rows.rejected != case.rejected {
        problems.push(format!(
            "{} rejected, where case.toml's `rejected` is {}",
            counted(report.rows.rejected as usize, "row"),
            case.rejected
        ));
        problems.extend(rows(session, "SELECT reason, `row` FROM rejects").await?.into_iter().take(SHOWN_ROWS));
    }
    let log = report
        .component
        .iter()
        .filter(|_| !problems.is_empty() && report.error.is_none())
        .map(|component| component.log.clone());
    let remarks = log.chain(report.component.iter().map(|component| usage(&component.limits))).collect();
    Ok(Verdict { problems, remarks })
}

/// A saved batch passes if the component no longer fails on it.
pub async fn replay(engine: &Engine, component: &Path, batch: &Path) -> Result<Verdict> {
    let bytes =
        std::fs::read(batch).map_err(|error| Error::invalid(format!("cannot read {}: {error}", batch.display())))?;
    let recording = Recording::from_bytes(&bytes)?;
    let limits = Limits::default();
    let component = serac_task::component(&component.to_string_lossy(), Path::new(""))?;
    let task = engine.sandbox().compile(&component, &limits).await?;
    let log = RunLog::new(&limits);
    let answer = recording.replay(&task, &log).await?;
    let outcome = format!(
        "{}, {}, {} rejected",
        counted(recording.rows(), "row"),
        counted(answer.actions.len(), "action"),
        answer.rejects.len()
    );
    Ok(Verdict { problems: Vec::new(), remarks: vec![outcome, usage(&limit_use(&log.usage(), &limits))] })
}

impl Case {
    pub(super) fn workload(&self, component: &Path, namespace: &str) -> Result<Workload> {
        if let Some(key) = self.task.keys().find(|key| !TASK_KEYS.contains(&key.as_str())) {
            let known = format!(
                "source_columns, target_columns, query, error, rejected, counters, reads_all, {}",
                TASK_KEYS.join(", ")
            );
            return Err(Error::invalid(format!("unknown key `{key}`; the keys are {known}")));
        }
        let component = component.to_string_lossy().to_string();
        let mut task = toml::toml! {
            name = "test"
            namespace = namespace
            component = component
            target = "target"
            rejects = "rejects"
            new_columns = "ignore"
        };
        match self.reads_all {
            true => task.insert("source".into(), "SELECT * FROM source".into()),
            false => task.insert("track".into(), toml::toml! { table = "source" }.into()),
        };
        task.extend(self.task.clone());
        let text = toml::toml! { name = "test" task = [task] }.to_string();
        Workload::parse_with(&text, Path::new(""), &crate::variables::Variables::default().given())
    }
}
