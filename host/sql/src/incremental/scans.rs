//! The tables that a plan reads.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serac_source::Provider;
use serac_spark::expr::Restriction;
use serac_spark::plan::Operator;
use serac_spark::{Column, Plan};

/// By [`table_key`].
pub(crate) type ByTable<T> = HashMap<usize, T>;

/// The same for all scans of one provider.
pub(crate) fn table_key(table: &Provider) -> usize {
    Arc::as_ptr(table).cast::<()>() as usize
}

/// It is 0 if nothing tells.
pub(crate) fn table_rows(table: &Provider) -> u64 {
    let planned = || {
        let statistics = table.scan(&[], &Restriction::NONE, 1).ok()?.partition_statistics(None).ok()?;
        statistics.num_rows.get_value().map(|rows| *rows as u64)
    };
    table.rows().or_else(planned).unwrap_or(0)
}

pub(super) fn has_node(plan: &Plan, test: impl Fn(&Operator) -> bool) -> bool {
    let mut is_found = false;
    plan.for_each_node(&mut |node| is_found |= test(node.operator()));
    is_found
}

pub(super) fn reads_a_table(plan: &Plan) -> bool {
    has_node(plan, |operator| matches!(operator, Operator::Scan { .. }))
}

/// Those of the largest table under a plan.
pub(super) fn rows_below(plan: &Plan) -> u64 {
    let mut most = 1;
    plan.for_each_node(&mut |node| {
        if let Operator::Scan { table, .. } = node.operator() {
            most = most.max(table_rows(table));
        }
    });
    most
}

pub(super) fn used_columns(plan: &Plan) -> ByTable<Vec<usize>> {
    let mut read = HashSet::<Column>::new();
    let mut scans = Vec::new();
    plan.for_each_node(&mut |node| {
        read.extend(node.operator().expressions().iter().flat_map(|value| value.columns().to_vec()));
        if let Operator::Scan { table, .. } = node.operator() {
            scans.push((table_key(table), node.clone()));
        }
    });
    let mut used = ByTable::<Vec<usize>>::new();
    for (table, scan) in scans {
        let numbers = used.entry(table).or_default();
        numbers.extend((0..scan.columns().len()).filter(|number| read.contains(&scan.columns()[*number])));
        numbers.sort_unstable();
        numbers.dedup();
    }
    used
}
