//! From a statement that writes, or a component's task, to a job for the pipeline.

pub(crate) mod columns;
pub mod component;
mod create;
pub(crate) mod defaults;
pub(crate) mod definition;
mod edit;
mod evolve;
pub mod implied;
pub(crate) mod insert;
pub(crate) mod journal;
pub(crate) mod load;
mod merge;
pub mod mirror;
mod subqueries;

use serac_core::ErrorKind;
use serac_core::report::RowCounts;
use serac_merge::{Committer, Job, Step, Target, Written};
use serac_spark::ast::{self, Statement, Write, WriteAction};
use serac_spark::{Analyzer, Error, Expr, Output, Parsed, Plan, Result, Sql};

use crate::binder::Binder;
use crate::scope::{Scope, name_parts};
use crate::{PlannedLogic, mistakes};

pub use self::create::{Definition, draft, find_or_create, redefined};
pub(crate) use self::create::{columns_of, defined};
pub(crate) use self::evolve::evolved;

/// The write that a statement is, or explains.
pub fn write_of(statement: &Statement) -> Result<&Write> {
    match statement {
        Statement::Write(write) => Ok(write),
        Statement::Explain(inner, _) => write_of(inner),
        _ => Err(Error::invalid("expected a statement that writes rows, such as MERGE or INSERT")),
    }
}

/// `None` if there is nothing to do.
#[tracing::instrument(level = "debug", skip_all)]
pub async fn plan(binder: &mut Binder, sql: &Sql) -> Result<Option<Job>> {
    let parsed = sql.parse()?;
    let write = write_of(&parsed.tree)?;
    let job = if let WriteAction::Create(create) = &write.action {
        create::plan(binder, &parsed, &write.table, create).await?
    } else {
        let (table, branch) = binder.target(&write.table).await?;
        Some(change(binder, &parsed, Target { table, branch, is_altered: false }).await?)
    };
    let Some(mut job) = job.map(|job| checked(binder, job)).transpose()? else { return Ok(None) };
    binder.dispatch(&mut job, PlannedLogic::Sql(sql))?;
    Ok(Some(job))
}

/// Plans and commits a write that no task tracks. `None` if there was nothing to do.
pub(crate) async fn write(scope: &Scope, sql: &Sql) -> Result<Option<RowCounts>> {
    let planned = || async { plan(&mut Binder::new(scope), sql).await };
    let stamp = |written: &mut Written| {
        scope.add_function_digests(written);
        Ok(())
    };
    match Committer::default().write(scope, planned, stamp).await {
        // It may be this very statement that has created the table.
        Err(taken) if taken.kind == ErrorKind::AlreadyExists && scope.write_key.is_some() => {
            let Ok(table) = scope.table(&write_of(&sql.statement()?)?.table).await else { return Err(taken) };
            scope.earlier_write(&table)?.map(Some).ok_or(taken)
        }
        done => Ok(done?.map(|done| done.result.counts)),
    }
}

async fn change(binder: &mut Binder, parsed: &Parsed<Statement>, target: Target) -> Result<Job> {
    let Write { alias, action, with, .. } = write_of(&parsed.tree)?;
    binder.bind(parsed).await?;
    binder.analyzer.with(with)?;
    let name = &alias.clone().map_or_else(|| name_parts(target.table.name()), |alias| vec![alias]);
    match action {
        WriteAction::Insert(insert) => insert::plan(binder, target, insert).await,
        WriteAction::Merge(merge) => merge::plan(binder, target, name, merge).await,
        WriteAction::Update { assignments, condition } => {
            edit::plan(binder, target, name, assignments, condition.as_ref()).await
        }
        WriteAction::Delete { condition } => edit::plan(binder, target, name, &[], condition.as_ref()).await,
        WriteAction::Load(load) => Box::pin(load::copy_into(&binder.scope, target, load)).await,
        WriteAction::Create(_) => Err(Error::invalid("the table exists")),
    }
}

/// As in Spark, which rows a statement changes must not be left to chance.
fn repeatable_condition(analyzer: &mut Analyzer, written: &ast::Expr, columns: &[Output]) -> Result<Expr> {
    let condition = analyzer.condition(written, columns)?;
    if condition.is_volatile() || has_random_subquery(analyzer, &condition)? {
        return Err(Error::unsupported("a random value in a condition of MERGE, UPDATE or DELETE").at(written.at));
    }
    Ok(condition)
}

fn has_random_subquery(analyzer: &Analyzer, condition: &Expr) -> Result<bool> {
    let mut read: Vec<_> =
        condition.columns().iter().filter_map(|column| analyzer.read_by_subquery(column)).flatten().collect();
    read.sort();
    read.dedup();
    let row = Plan::one_row()?
        .project(read.into_iter().map(|column| (column.clone(), Expr::null(column.data_type().clone()))));
    let mut is_random = false;
    analyzer.provide(&row, std::slice::from_ref(condition))?.for_each_node(&mut |node| {
        is_random |= node.operator().expressions().iter().any(Expr::is_volatile);
    });
    Ok(is_random)
}

fn checked(binder: &mut Binder, mut job: Job) -> Result<Job> {
    for step in &job.steps {
        let query = match step {
            Step::Append(append) => &append.query,
            Step::Merge(merge) => &merge.source,
            _ => continue,
        };
        binder.warnings.extend(mistakes::filter_after_latest(binder, &query.plan));
    }
    job.reads_target |= binder.read.iter().any(|(name, _)| name == job.target.table.name());
    if !job.steps.is_empty() {
        job.layout()?;
        job.mode()?;
    }
    Ok(job)
}
