use datafusion::physical_plan::displayable;
use futures::FutureExt;
use serac_merge::{Job, Merge, Mode, Replaces, Side, Step};
use serac_spark::ast::{Analyze, Statement};
use serac_spark::{Relation, Result, Sql};

use super::analyze::Analysis;
use super::query;
use super::show::text_rows;
use crate::binder::Binder;
use crate::scope::Scope;
use crate::{Rows, materialized, planner};

pub(super) async fn run(scope: &Scope, sql: &Sql, explained: &Statement, Analyze(runs): Analyze) -> Result<Rows> {
    let analysis = Analysis::start(scope);
    let scope = &analysis.scope;
    let mut binder = Binder::new(&analysis.scope);
    let lines = match explained {
        Statement::Write(_) => match planner::plan(&mut binder, sql).await? {
            Some(job) if runs => [job_lines(scope, &job).await?, analysis.of_job(job).await?].concat(),
            Some(job) => job_lines(scope, &job).await?,
            None => vec!["Nothing to do".into()],
        },
        Statement::Materialize(statement) => {
            let (mut lines, job) = materialized::explain(scope, statement, runs).boxed().await?;
            if let Some(job) = job {
                lines.extend(job_lines(scope, &job).await?);
                lines.extend(if runs { analysis.of_job(job).await? } else { Vec::new() });
            }
            lines
        }
        _ if runs => analysis.of_query(&query::plan(&mut binder, &sql.parse()?).await?).await?,
        _ => query_lines(scope, &query::plan(&mut binder, &sql.parse()?).await?, "").await?,
    };
    text_rows(["plan"], lines.into_iter().map(|line| [line]).collect())
}

async fn query_lines(scope: &Scope, query: &Relation, indent: &str) -> Result<Vec<String>> {
    query.plan.prepare().await?;
    let plan = query.physical(&scope.execution)?;
    Ok(displayable(&*plan).indent(false).to_string().lines().map(|line| format!("{indent}{line}")).collect())
}

async fn job_lines(scope: &Scope, job: &Job) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for step in &job.steps {
        let (heading, query) = match step {
            Step::Append(append) => ("Insert the rows of", Some(&append.query)),
            Step::Edit(edit) => {
                (if edit.assigned.is_empty() { "Delete the rows of" } else { "Update the rows of" }, Some(&edit.query))
            }
            Step::Merge(merge) => ("Source rows, computed once", Some(&merge.source)),
            Step::Load(_) => ("Insert the rows of the files", None),
            Step::Rewrite { .. } => ("Rewrite files", None),
        };
        lines.push(heading.into());
        if let Some(query) = query {
            lines.extend(query_lines(scope, query, "  ").await?);
        }
        if let Step::Merge(merge) = step {
            lines.extend(merge_lines(merge));
        }
    }
    job.layout()?;
    let manner = match (job.replaces, job.mode()?) {
        (Replaces::Everything, _) => "in place of all its rows",
        (Replaces::WrittenPartitions, _) => "in place of the partitions that get a row",
        (_, None) => "by appending",
        (_, Some(Mode::CopyOnWrite)) => "by copy-on-write",
        (_, Some(Mode::MergeOnRead)) => "by merge-on-read",
        (_, Some(Mode::Adaptive)) => "by merge-on-read, rewriting files that are mostly deleted",
    };
    lines.push(format!("Write {}, branch {}, {manner}", job.target.table.name(), job.target.branch));
    Ok(lines)
}

fn merge_lines(merge: &Merge) -> Vec<String> {
    let join = &merge.join;
    let mut lines = vec![
        if join.keys.is_empty() {
            "Locate by testing every pair of rows, since ON has no equality"
        } else {
            "Locate by key"
        }
        .into(),
    ];
    lines.extend(join.keys.iter().map(|key| {
        format!("  key: {} {} {}", key.target.expr, if key.null_matches { "<=>" } else { "=" }, key.source.expr)
    }));
    lines.extend(join.target_only.iter().map(|condition| format!("  target filter: {}", condition.expr)));
    lines.extend(join.residual.iter().map(|condition| format!("  pair filter: {}", condition.expr)));
    let sides =
        [(Side::Matched, "matched"), (Side::SourceOnly, "not matched"), (Side::TargetOnly, "not matched by source")];
    let taken: Vec<_> =
        sides.into_iter().filter(|(side, _)| merge.decider.takes(*side)).map(|(_, name)| name).collect();
    lines.push(format!("Decide about rows that are {}", taken.join(", ")));
    lines
}
