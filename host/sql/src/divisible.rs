//! Whether applying a snapshot's rows in parts gives what applying them at once would.

use std::sync::Arc;

use futures::TryStreamExt;
use serac_core::ErrorKind;
use serac_merge::{Job, Merge, Step};
use serac_source::Interval;
use serac_spark::expr::Comparison;
use serac_spark::plan::{JoinKind, Operator};
use serac_spark::{Expr, Plan, Reader, Relation, Result, Value};

use crate::binder::{Binder, IntervalUse};
use crate::scope::Scope;

/// Why a job that was planned on a part must not run without the `rest`, in words that follow "since".
pub async fn obstacle_to_division(binder: &Binder, job: &Job, rest: &dyn Interval) -> Result<Option<&'static str>> {
    let part = &binder.interval_uses;
    let (query, merge) = match &job.steps[..] {
        _ if job.reads_target => return Ok(Some("the task's query reads its target")),
        [Step::Append(append)] => (&append.query, None),
        [Step::Merge(merge)] => (&merge.source, Some(merge)),
        _ => return Ok(Some("the task is neither an insert nor a merge")),
    };
    if !is_row_wise(&query.plan, part) {
        return Ok(Some("the task's query does not treat each row of the interval by itself"));
    }
    let Some(merge) = merge else { return Ok(None) };
    // Then the rows that one part matches or writes are beyond the reach of any other, unless they share a key.
    let Some(keys) = copied_keys(merge) else {
        return Ok(Some("the merge's key is not plain columns that it writes as they are in the source"));
    };
    let rest = Plan::scan(rest.rows(binder.reader()).await?)?;
    let rest = Relation { plan: on_other_rows(&query.plan, part, &rest), outputs: query.outputs.clone() };
    match shares_key(&binder.scope, merge, query.select(&keys).fresh(), rest.select(&keys).fresh()).await {
        // The job will find the row, and may reject it.
        Err(error) if error.kind == ErrorKind::BadValue && binder.screen.sets_aside => {
            Ok(Some("the key of some row cannot be computed"))
        }
        shares_key => Ok(shares_key?.then_some("rows far apart in it have the same key")),
    }
}

fn is_interval(plan: &Plan, part: &[IntervalUse]) -> bool {
    part.iter().any(|used| used.rows.own_columns() == plan.own_columns())
}

pub(crate) fn reads(plan: &Plan, part: &[IntervalUse]) -> bool {
    let mut found = false;
    plan.for_each_node(&mut |node| {
        if let Operator::Scan { table, .. } = node.operator() {
            found |= part.iter().any(|used| Arc::ptr_eq(&used.scanned, table));
        }
    });
    found
}

/// Whether the plan's rows for an interval are its rows for `part`, together with its rows for the rest.
#[recursive::recursive]
fn is_row_wise(plan: &Plan, part: &[IntervalUse]) -> bool {
    use {JoinKind::*, Operator::*};
    match (plan.operator(), plan.inputs()) {
        _ if is_interval(plan, part) => true,
        (Project(_) | Filter(_) | Generate(_) | Sort(_) | Shared | Union, inputs) => {
            inputs.iter().all(|input| is_row_wise(input, part))
        }
        (Join { kind: Inner | Left | Semi | Anti | Mark, .. }, [left, right]) if !reads(right, part) => {
            is_row_wise(left, part)
        }
        (Join { kind: Inner | Right, .. }, [left, right]) if !reads(left, part) => is_row_wise(right, part),
        _ => false,
    }
}

/// The source's key columns, if the merge has some and stores just their values as its rows' keys.
fn copied_keys(merge: &Merge) -> Option<Vec<usize>> {
    let columns = merge.join.keys.iter().map(|key| {
        let (from, to) = key.exact_columns()?;
        merge.decider.only_copies(from, to).then_some(from)
    });
    columns.collect::<Option<Vec<_>>>().filter(|columns| !columns.is_empty())
}

#[recursive::recursive]
fn on_other_rows(plan: &Plan, part: &[IntervalUse], others: &Plan) -> Plan {
    match plan.inputs() {
        _ if is_interval(plan, part) => others.in_columns(plan.columns()),
        inputs if reads(plan, part) => {
            plan.with_inputs(inputs.iter().map(|input| on_other_rows(input, part, others)).collect())
        }
        _ => plan.clone(),
    }
}

/// Both have just the key's columns.
async fn shares_key(scope: &Scope, merge: &Merge, part: Relation, mut rest: Relation) -> Result<bool> {
    let nulls_match = merge.join.keys.iter().any(|key| key.null_matches);
    // Where keys are in order, this lets the scan skip nearly all of the rest.
    if !nulls_match && let Some([lowest, highest]) = ends(scope, &part.select(&[0])).await? {
        let first = rest.outputs[0].expr();
        let bound = |comparison, end| first.compare(comparison, &Expr::literal(end, first.data_type().clone()));
        rest.plan =
            rest.plan.filter([bound(Comparison::GreaterOrEqual, lowest), bound(Comparison::LessOrEqual, highest)]);
    }
    let comparison = if nulls_match { Comparison::Same } else { Comparison::Equal };
    let equal = rest.outputs.iter().zip(&part.outputs).map(|(a, b)| a.expr().compare(comparison, &b.expr()));
    rest.plan = rest.plan.join(&part.plan, JoinKind::Semi, Expr::all(equal));
    Ok(scope.first_row(&rest).await?.is_some())
}

/// The lowest and the highest value of a query's one column.
async fn ends(scope: &Scope, query: &Relation) -> Result<Option<[Value<'static>; 2]>> {
    let mut batches = futures::stream::select_all(scope.streams(query).await?);
    let mut ends = Vec::new();
    while let Some(batch) = batches.try_next().await? {
        let reader = Reader::new(batch.column(0))?;
        let values = || (0..batch.num_rows()).map(|row| reader.get(row)).filter(|value| !value.is_null());
        ends.extend(values().min().into_iter().chain(values().max()).map(|end| end.owned()));
    }
    Ok(ends.iter().min().zip(ends.iter().max()).map(|(lowest, highest)| [lowest.clone(), highest.clone()]))
}
