//! A task's test cases. Each runs as a real workload, on tables of its own in a scratch lake.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::TryStreamExt;
use indicatif::HumanBytes;
use serac_core::report::LimitUse;
use serac_core::spec::Limits;
use serac_core::{Error, Result};
use serac_sandbox::{Recording, RunLog};
use serac_spark::{Sql, display};
use serac_sql::{Engine, Outcome, Session};
use serac_task::{RunOptions, Workload, limit_use};
use serde::Deserialize;

use serac_core::units::counted;

const SHOWN_ROWS: usize = 20;
/// The keys of a case that mean the same as a task's.
const TASK_KEYS: [&str; 5] = ["on", "order_by", "config", "limits", "new_columns"];

pub struct Verdict {
    /// With none, the case has passed.
    pub problems: Vec<String>,
    pub remarks: Vec<String>,
}

#[derive(Deserialize)]
struct Case {
    source_columns: String,
    target_columns: Option<String>,
    /// A part of the message with which the run must fail.
    error: Option<String>,
    /// How many rows must be rejected.
    #[serde(default)]
    rejected: u64,
    #[serde(flatten)]
    task: toml::Table,
}

pub async fn run(engine: &Engine, component: &Path, folder: &Path, namespace: &str) -> Result<Verdict> {
    let case: Case = toml::from_str(&serac_ingest::read_text(&folder.join("case.toml"))?)
        .map_err(|error| Error::invalid(format!("case.toml: {error}")))?;
    let workload = case.workload(component, namespace).map_err(|error| error.context("case.toml"))?;
    let mut session = Session::new(engine);
    case.prepare(&mut session, folder, namespace).await?;

    let report = workload.run(engine, &RunOptions::default(), &mut ()).await.tasks.remove(0);
    let mut problems = match (&case.error, &report.error) {
        (Some(wanted), Some(error)) if error.message.contains(wanted) => Vec::new(),
        (Some(wanted), None) => vec![format!("the run succeeded, and should have failed with `{wanted}`")],
        (_, Some(error)) => vec![error.message.clone()],
        (None, None) => difference(
            rows(&mut session, "SELECT * FROM expected").await?,
            rows(&mut session, "SELECT * FROM target").await?,
        ),
    };
    if report.error.is_none() && report.rows.rejected != case.rejected {
        problems.push(format!(
            "{} rejected, where case.toml's `rejected` is {}",
            counted(report.rows.rejected as usize, "row"),
            case.rejected
        ));
        problems.extend(rows(&mut session, "SELECT reason, `row` FROM rejects").await?.into_iter().take(SHOWN_ROWS));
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
    fn workload(&self, component: &Path, namespace: &str) -> Result<Workload> {
        if let Some(key) = self.task.keys().find(|key| !TASK_KEYS.contains(&key.as_str())) {
            let known = format!("source_columns, target_columns, error, rejected, {}", TASK_KEYS.join(", "));
            return Err(Error::invalid(format!("unknown key `{key}`; the keys are {known}")));
        }
        let component = component.to_string_lossy().to_string();
        let mut task = toml::toml! {
            name = "test"
            namespace = namespace
            track = { table = "source" }
            component = component
            target = "target"
            rejects = "rejects"
            new_columns = "ignore"
        };
        task.extend(self.task.clone());
        let text = toml::toml! { name = "test" task = [task] }.to_string();
        Workload::parse_with(&text, Path::new(""), &crate::variables::Variables::default().given())
    }

    async fn prepare(&self, session: &mut Session, folder: &Path, namespace: &str) -> Result<()> {
        rows(session, &format!("CREATE NAMESPACE {namespace}")).await?;
        rows(session, &format!("USE {namespace}")).await?;
        let target_columns = self.target_columns.as_ref().unwrap_or(&self.source_columns);
        let tables = [
            ("source", &self.source_columns, true),
            ("target", target_columns, false),
            ("expected", target_columns, self.error.is_none()),
        ];
        for (table, columns, is_needed) in tables {
            rows(session, &format!("CREATE TABLE {table} ({columns})"))
                .await
                .map_err(|error| error.context("case.toml"))?;
            let files: Vec<PathBuf> = ["csv", "jsonl", "parquet"]
                .iter()
                .map(|ending| folder.join(format!("{table}.{ending}")))
                .filter(|file| file.exists())
                .collect();
            if !files.is_empty() {
                let meter = Arc::default();
                let paths: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
                session.load(table, session.find_files(table, &paths, &meter).await?, &[], None, &meter).await?;
            } else if is_needed {
                return Err(Error::invalid(format!("the case needs {table}.csv, {table}.jsonl or {table}.parquet")));
            }
        }
        Ok(())
    }
}

/// A statement's rows as JSON.
async fn rows(session: &mut Session, statement: &str) -> Result<Vec<String>> {
    let mut all = Vec::new();
    if let Outcome::Rows(mut rows) = session.execute(&Sql::single(statement)?, &Arc::default()).await? {
        while let Some(batch) = rows.batches.try_next().await? {
            all.extend(display::json_rows(&batch)?);
        }
    }
    Ok(all)
}

/// In any order, and counting copies.
fn difference(expected: Vec<String>, actual: Vec<String>) -> Vec<String> {
    let mut surplus: BTreeMap<String, isize> = BTreeMap::new();
    for (row, count) in expected.into_iter().map(|row| (row, -1)).chain(actual.into_iter().map(|row| (row, 1))) {
        *surplus.entry(row).or_default() += count;
    }
    let shown = |(row, count): (String, isize)| {
        vec![format!("{} {row}", if count < 0 { "- missing   " } else { "+ unexpected" }); count.unsigned_abs()]
    };
    let mut lines: Vec<_> = surplus.into_iter().flat_map(shown).collect();
    let hidden = lines.len().saturating_sub(SHOWN_ROWS);
    lines.truncate(SHOWN_ROWS);
    lines.extend((hidden > 0).then(|| format!("and {hidden} more")));
    lines
}

fn usage(limits: &[LimitUse]) -> String {
    let amount = |limit: &LimitUse, amount: u64| {
        if limit.unit == "bytes" { HumanBytes(amount).to_string() } else { format!("{amount} ms") }
    };
    let each = limits
        .iter()
        .map(|limit| format!("{:11}{} of {}", limit.name, amount(limit, limit.used), amount(limit, limit.limit)));
    each.collect::<Vec<_>>().join("\n")
}
