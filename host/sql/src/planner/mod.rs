//! From a statement that writes, or a component's task, to a job for the pipeline.

mod columns;
pub mod component;
mod create;
pub(crate) mod definition;
mod edit;
mod evolve;
mod insert;
mod merge;

use serac_core::ErrorKind;
use serac_merge::{Job, LoadFiles, Step, Target};
use serac_spark::ast::{Load, Statement, Write, WriteAction};
use serac_spark::{Error, Result, Sql};

use crate::PlannedLogic;
use crate::binder::Binder;
use crate::scope::Scope;

pub use self::create::draft;

/// The write that a statement is, or explains.
pub fn write_of(statement: Statement) -> Result<Write> {
    match statement {
        Statement::Write(write) => Ok(*write),
        Statement::Explain(inner, _) => write_of(*inner),
        _ => Err(Error::invalid("expected a statement that writes rows, such as MERGE or INSERT")),
    }
}

/// `None` if there is nothing to do.
#[tracing::instrument(level = "debug", skip_all)]
pub async fn plan(binder: &mut Binder, sql: &Sql) -> Result<Option<Job>> {
    let Write { table: name, action, .. } = write_of(sql.statement()?)?;
    let job = if let WriteAction::Create(create) = action {
        create::plan(binder, sql, &name, create).await?
    } else {
        let (table, branch) = binder.target(&name).await?;
        Some(change(binder, sql, Target { table, branch, is_altered: false }).await?)
    };
    let Some(mut job) = job.map(|job| checked(binder, job)).transpose()? else { return Ok(None) };
    binder.dispatch(&mut job, PlannedLogic::Sql(sql))?;
    Ok(Some(job))
}

async fn change(binder: &mut Binder, sql: &Sql, target: Target) -> Result<Job> {
    let Write { alias, action, .. } = write_of(binder.bind(sql).await?)?;
    let alias = alias.unwrap_or_else(|| binder.analyzer.spelling.spell(&target.table.name().name));
    match action {
        WriteAction::Insert(insert) => insert::plan(binder, target, insert).await,
        WriteAction::Merge(merge) => merge::plan(binder, target, &alias, merge),
        WriteAction::Update { assignments, condition } => {
            edit::plan(binder, target, &alias, assignments, condition).await
        }
        WriteAction::Delete { condition } => edit::plan(binder, target, &alias, Vec::new(), condition).await,
        WriteAction::Load(load) => Ok(Job::new(target, vec![Step::Load(load_files(&binder.scope, &load)?)])),
        WriteAction::Create(_) => Err(Error::invalid("the table exists")),
    }
}

fn checked(binder: &Binder, mut job: Job) -> Result<Job> {
    job.reads_target = binder.read.iter().any(|(name, _)| name == job.target.table.name());
    if !job.steps.is_empty() {
        job.layout()?;
        job.mode()?;
    }
    Ok(job)
}

pub(crate) fn load_files(scope: &Scope, load: &Load) -> Result<LoadFiles> {
    if !scope.lake.config().reaches_host_files() {
        return Err(Error::new(
            ErrorKind::Forbidden,
            "COPY INTO reads the files of the machine, which a tenant may not",
        ));
    }
    let mut options = serac_ingest::Options::default();
    load.options.iter().try_for_each(|(key, value)| options.set(key, value))?;
    Ok(LoadFiles { files: load.files.clone(), options })
}
