//! A component's test cases. Each runs on tables of its own in a scratch lake.

mod function;
mod task;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::TryStreamExt;
use indicatif::HumanBytes;
use serac_core::report::LimitUse;
use serac_core::{Error, Result};
use serac_spark::{Sql, display};
use serac_sql::{Engine, Outcome, Session};
use serde::Deserialize;

pub use self::task::replay;

const SHOWN_ROWS: usize = 20;

pub struct Verdict {
    /// With none, the case has passed.
    pub problems: Vec<String>,
    pub remarks: Vec<String>,
}

#[derive(Deserialize)]
struct Case {
    source_columns: String,
    target_columns: Option<String>,
    /// Set for a component of functions.
    query: Option<String>,
    /// A part of the message with which the run must fail.
    error: Option<String>,
    /// How many rows must be rejected.
    #[serde(default)]
    rejected: u64,
    #[serde(default)]
    counters: BTreeMap<String, u64>,
    /// Whether the task reads the whole source, and tracks nothing.
    #[serde(default)]
    reads_all: bool,
    #[serde(flatten)]
    task: toml::Table,
}

pub async fn run(engine: &Engine, component: &Path, folder: &Path, namespace: &str) -> Result<Verdict> {
    let case: Case = toml::from_str(&serac_ingest::read_text(&folder.join("case.toml"))?)
        .map_err(|error| Error::invalid(format!("case.toml: {error}")))?;
    let mut session = Session::new(engine);
    match &case.query {
        Some(query) => {
            let limits = case.function_limits().map_err(|problem| Error::invalid(format!("case.toml: {problem}")))?;
            case.prepare(&mut session, folder, namespace).await?;
            function::run(&case, query, &limits, &mut session, component).await
        }
        None => {
            let workload = case.workload(component, namespace).map_err(|error| error.context("case.toml"))?;
            case.prepare(&mut session, folder, namespace).await?;
            task::run(&case, &workload, &mut session).await
        }
    }
}

impl Case {
    /// What is wrong with the table `target`, or with the failure that the run had instead.
    async fn judge(&self, session: &mut Session, failure: Option<&str>) -> Result<Vec<String>> {
        Ok(match (&self.error, failure) {
            (Some(wanted), Some(message)) if message.contains(wanted) => Vec::new(),
            (Some(wanted), None) => vec![format!("the run succeeded, and should have failed with `{wanted}`")],
            (_, Some(message)) => vec![message.into()],
            (None, None) => {
                difference(rows(session, "SELECT * FROM expected").await?, rows(session, "SELECT * FROM target").await?)
            }
        })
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
