//! Logic that is valid, and whose result depends on which of the source's commits share a run.

use std::collections::HashSet;

use serac_lake::Table;
use serac_merge::{Clause, Side};
use serac_source::iceberg::feed;
use serac_spark::plan::Operator;
use serac_spark::{Column, Expr, Plan, Relation};

use crate::Binder;
use crate::divisible::reads;

/// Aggregates whose value for all rows is seldom that for the last few.
const TOTALS: [&str; 9] =
    ["sum", "try_sum", "count", "count_if", "avg", "mean", "collect_list", "collect_set", "array_agg"];

/// `v1` passes the filter and `v2` does not: apart they leave `v1` in the target, and together nothing.
pub(crate) fn filter_after_latest(binder: &Binder, query: &Plan) -> Option<String> {
    let latest = binder.tracked()?.selection.latest()?;
    let mut varying = HashSet::new();
    for used in &binder.interval_uses {
        let key = binder.terms(&latest.key, &Relation::from(used.rows.clone()).outputs).unwrap_or_default();
        let is_key = |column: &Column| key.iter().any(|part| part.columns().contains(column));
        let is_of_feed = |column: &Column| feed::fields().iter().any(|own| own.name == column.name());
        varying.extend(used.rows.columns().iter().filter(|it| !is_key(it) && !is_of_feed(it)).cloned());
    }
    let varying = derived(query, varying);
    let filtered = nodes(query).into_iter().find_map(|node| match node.operator() {
        Operator::Filter(condition) => condition.columns().iter().find(|column| varying.contains(*column)).cloned(),
        _ => None,
    })?;
    Some(format!(
        "the query filters on `{}` after `latest` has chosen, so a row that passes is lost if a later one that does not \
         is in the same run. Leave such rows out with `expect` and `rejects`, or act on them in a WHEN clause",
        filtered.name()
    ))
}

/// The numbers of the source's columns that matched rows get without regard to their old values.
pub(crate) fn overwriting(clauses: &[Clause]) -> Vec<usize> {
    let updates = clauses.iter().filter(|clause| clause.side == Side::Matched);
    let values = updates.flat_map(|clause| clause.setters.iter().flatten()).map(|setter| &setter.value);
    let inputs = values.filter(|value| !value.reads_target()).flat_map(|value| &value.inputs);
    inputs.filter_map(|input| input.source()).collect()
}

pub(crate) fn overwritten_total(
    binder: &Binder,
    source: &Relation,
    target: &Table,
    written: &[usize],
) -> Option<String> {
    // The query can make a true total of either.
    if binder.reads_whole || binder.read.iter().any(|(name, _)| name == target.name()) {
        return None;
    }
    let mut totals = HashSet::new();
    for node in nodes(&source.plan).into_iter().filter(|node| reads(node, &binder.interval_uses)) {
        if let Operator::Aggregate { keys, calls } = node.operator() {
            let results = node.own_columns()[keys.len()..].iter().zip(calls);
            totals.extend(results.filter(|(_, call)| TOTALS.contains(&call.name)).map(|(column, _)| column.clone()));
        }
    }
    let totals = derived(&source.plan, totals);
    let total = written.iter().filter_map(|index| source.outputs.get(*index)).find(|it| totals.contains(&it.column))?;
    Some(format!(
        "the task overwrites a column with `{0}`, which is an aggregate of one run's rows alone. \
         To keep a total, add to it, as in a MERGE's SET total = t.total + s.{0}; or aggregate whole('name')",
        total.heading
    ))
}

/// Each comes after its inputs.
fn nodes(plan: &Plan) -> Vec<Plan> {
    let mut nodes = Vec::new();
    plan.for_each_node(&mut |node| nodes.push(node.clone()));
    nodes.reverse();
    nodes
}

/// The columns, and those that projections compute from them.
fn derived(plan: &Plan, mut columns: HashSet<Column>) -> HashSet<Column> {
    for node in nodes(plan) {
        let Operator::Project(values) = node.operator() else { continue };
        let is_derived = |value: &Expr| value.columns().iter().any(|column| columns.contains(column));
        let own = node.own_columns().iter().zip(values).filter(|(_, value)| is_derived(value));
        let own: Vec<_> = own.map(|(column, _)| column.clone()).collect();
        columns.extend(own);
    }
    columns
}
