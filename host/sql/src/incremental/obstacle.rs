//! What keeps a query from following a change.

use std::collections::HashMap;

use serac_spark::Plan;
use serac_spark::expr::Kind;
use serac_spark::plan::{Operator, WindowCall, WindowFunction};

use super::scans::reads_a_table;

/// Following a change recurses through the steps.
const MAX_DEPTH: usize = 200;

/// In words that follow "since".
pub(super) fn find(plan: &Plan) -> Option<String> {
    if let Some(function) = random_value(plan) {
        return Some(format!("the query calls `{function}`, which gives another value each time"));
    }
    if depth(plan, &mut HashMap::new()) > MAX_DEPTH {
        return Some(format!("the query has more than {MAX_DEPTH} steps in a row"));
    }
    let mut found = None;
    plan.for_each_node(&mut |node| {
        let own = match node.operator() {
            Operator::Recursion { .. } => "the query is recursive",
            Operator::Limit { .. } if !tests_for_a_row(node) => "the query has a LIMIT or an OFFSET",
            // The analyzer adds these. A user's `row_number` has an order.
            Operator::Window { partition, order, calls, .. }
                if partition.is_empty() && order.is_empty() && calls.iter().all(numbers_rows) =>
            {
                "a LIMIT or an aggregate of the query depends on the order of a whole subquery"
            }
            Operator::Window { partition, .. } if partition.is_empty() => "a window of the query has no PARTITION BY",
            _ => return,
        };
        found = found.or(reads_a_table(node).then_some(own));
    });
    found.map(String::from)
}

fn numbers_rows(call: &WindowCall) -> bool {
    call.function == WindowFunction::RowNumber
}

/// The name of a function that gives one.
pub(super) fn random_value(plan: &Plan) -> Option<&'static str> {
    let mut found = None;
    plan.for_each_node(&mut |node| {
        for value in node.operator().expressions().iter().filter(|value| value.is_volatile()) {
            value.for_each_part(&mut |part| match part.kind() {
                Kind::Call(function) if function.is_volatile => found = Some(function.name),
                _ => {}
            });
        }
    });
    found
}

/// As for an `EXISTS` that reads no outer column.
pub(super) fn tests_for_a_row(plan: &Plan) -> bool {
    matches!(plan.operator(), Operator::Limit { skip: 0, fetch: Some(1) }) && plan.columns().is_empty()
}

#[recursive::recursive]
fn depth(plan: &Plan, known: &mut HashMap<usize, usize>) -> usize {
    if let Some(depth) = known.get(&plan.identity()) {
        return *depth;
    }
    let own = 1 + plan.inputs().iter().map(|input| depth(input, known)).max().unwrap_or(0);
    known.insert(plan.identity(), own);
    own
}
