//! Whether applying a snapshot's rows in parts gives what applying them at once would.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, JoinType, NullEquality, ScalarValue};
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::functions_aggregate::expr_fn::{max, min};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableScan, ident, lit};
use datafusion::physical_plan::collect;
use serac_merge::{Job, Merge, Step};
use serac_source::{Interval, Provider};
use serac_spark::Result;

use crate::Binder;
use crate::scope::Scope;

/// Why a job that was planned on a part must not run without the `rest`, in words that follow "since".
pub async fn obstacle_to_division(binder: &mut Binder, job: &Job, rest: &dyn Interval) -> Result<Option<&'static str>> {
    let part = &binder.interval_scans.clone();
    let (query, merge) = match &job.steps[..] {
        _ if job.reads_target => return Ok(Some("the task's query reads its target")),
        [Step::Append(append)] => (&append.query, None),
        [Step::Merge(merge)] => (&merge.source, Some(merge)),
        _ => return Ok(Some("the task is neither an insert nor a merge")),
    };
    if !is_row_wise(query, part)? {
        return Ok(Some("the task's query does not treat each row of the interval by itself"));
    }
    let Some(merge) = merge else { return Ok(None) };
    // Then the rows that one part matches or writes are beyond the reach of any other, unless they share a key.
    let Some(keys) = copied_keys(merge) else {
        return Ok(Some("the merge's key is not plain columns that it writes as they are in the source"));
    };
    let rest = rest.rows(&mut binder.reader()).await?;
    let shares_key = shares_key(&binder.scope, merge, &keys, &on_other_rows(query, part, &rest)?).await?;
    Ok(shares_key.then_some("rows far apart in it have the same key"))
}

fn is_scan_of(plan: &LogicalPlan, part: &[Provider]) -> bool {
    let LogicalPlan::TableScan(scan) = plan else { return false };
    source_as_provider(&scan.source).is_ok_and(|scanned| part.iter().any(|own| Arc::ptr_eq(own, &scanned)))
}

fn scans_of(plan: &LogicalPlan, part: &[Provider]) -> Result<usize> {
    let mut count = 0;
    plan.apply_with_subqueries(|node| {
        count += usize::from(is_scan_of(node, part));
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(count)
}

/// Whether the plan's rows for an interval are its rows for `part`, together with its rows for the rest.
fn is_row_wise(plan: &LogicalPlan, part: &[Provider]) -> Result<bool> {
    let inputs = plan.inputs();
    let scans = inputs.iter().map(|input| scans_of(input, part)).collect::<Result<Vec<_>>>()?;
    // A scan that is in no input is this node itself, or in a subquery.
    if scans.iter().sum::<usize>() != scans_of(plan, part)? {
        return Ok(is_scan_of(plan, part));
    }
    let carriers = match (plan, &scans[..]) {
        (LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_), _) => &inputs[..],
        (LogicalPlan::Unnest(_) | LogicalPlan::Union(_), _) => &inputs[..],
        (LogicalPlan::Sort(sort), _) if sort.fetch.is_none() => &inputs[..],
        (LogicalPlan::Join(join), [_, 0])
            if matches!(join.join_type, JoinType::Inner | JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti) =>
        {
            &inputs[..1]
        }
        (LogicalPlan::Join(join), [0, _]) if matches!(join.join_type, JoinType::Inner | JoinType::Right) => {
            &inputs[1..]
        }
        _ => return Ok(false),
    };
    carriers.iter().try_fold(true, |so_far, input| Ok(so_far && is_row_wise(input, part)?))
}

/// The source's key columns, if the merge has some and stores just their values as its rows' keys.
fn copied_keys(merge: &Merge) -> Option<Vec<usize>> {
    let columns = merge.join.keys.iter().map(|key| {
        let (from, to) = key.exact_columns(merge.source.schema(), &merge.target_fields)?;
        merge.decider.only_copies(from, to).then_some(from)
    });
    columns.collect::<Option<Vec<_>>>().filter(|columns| !columns.is_empty())
}

fn on_other_rows(query: &LogicalPlan, part: &[Provider], others: &Provider) -> Result<LogicalPlan> {
    let moved = query.clone().transform_up(|node| match (is_scan_of(&node, part), node) {
        (true, LogicalPlan::TableScan(scan)) => {
            let source = provider_as_source(others.clone());
            Ok(Transformed::yes(LogicalPlan::TableScan(TableScan { source, ..scan })))
        }
        (_, node) => Ok(Transformed::no(node)),
    });
    Ok(moved?.data)
}

async fn shares_key(scope: &Scope, merge: &Merge, keys: &[usize], rest: &LogicalPlan) -> Result<bool> {
    let names = |side: &str| (0..keys.len()).map(|index| format!("{side}{index}")).collect::<Vec<_>>();
    let keys_of = |plan: &LogicalPlan, side: &str| {
        let column =
            |(key, name): (&usize, String)| Expr::Column(plan.schema().qualified_field(*key).into()).alias(name);
        LogicalPlanBuilder::from(plan.clone()).project(keys.iter().zip(names(side)).map(column))
    };
    let run = async |plan: LogicalPlanBuilder| -> Result<_> {
        let batches = collect(scope.physical(&plan.build()?).await?, scope.state.task_ctx()).await?;
        Ok(batches.into_iter().find(|batch| batch.num_rows() > 0))
    };
    let part = keys_of(&merge.source, "part")?;
    let mut rest = keys_of(rest, "rest")?;
    let nulls_match = merge.join.keys.iter().any(|key| key.null_matches);
    // Where keys are in order, this lets the scan skip nearly all of the rest.
    let ends = part.clone().aggregate(Vec::<Expr>::new(), [min(ident("part0")), max(ident("part0"))])?;
    if !nulls_match && let Some(ends) = run(ends).await? {
        let end = |column| ScalarValue::try_from_array(ends.column(column), 0).map(lit);
        rest = rest.filter(ident("rest0").gt_eq(end(0)?).and(ident("rest0").lt_eq(end(1)?)))?;
    }
    let [left, right] = ["part", "rest"].map(|side| names(side).into_iter().map(Column::from_name).collect::<Vec<_>>());
    let nulls = if nulls_match { NullEquality::NullEqualsNull } else { NullEquality::NullEqualsNothing };
    let shared = part.join_detailed(rest.build()?, JoinType::RightSemi, (left, right), None, nulls)?;
    Ok(run(shared.limit(0, Some(1))?).await?.is_some())
}
