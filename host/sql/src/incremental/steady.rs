//! A plan that gives the same rows each time, so that a row which is to go can be computed again and found.
//!
//! Where a step depends on the order of its rows, as `row_number` does on ties and a sum of floats on all, the rows'
//! own values settle it. That is one of the orders that SQL allows.

use std::collections::HashMap;

use serac_spark::expr::exact_key;
use serac_spark::plan::{Operator, SortKey, kept};
use serac_spark::{Aggregate, Column, Plan, Type};

use super::exprs;
use super::scans::reads_a_table;

/// The only sorts that are left stand right under an aggregate.
#[derive(Default)]
struct Steadier {
    shared: HashMap<usize, Plan>,
}

pub(super) fn steadied(plan: &Plan) -> Plan {
    Steadier::default().steady(plan)
}

/// For an aggregate or a window whose rows are found by their keys, so that it may settle its own ties in any way.
pub(super) fn steadied_below(plan: &Plan) -> Plan {
    Steadier::default().grouping(plan, false)
}

/// The rows that an aggregate or a window takes, in any order.
pub(super) fn input_of(grouping: &Plan) -> &Plan {
    let input = &grouping.inputs()[0];
    if sorts_its_input(grouping) { &input.inputs()[0] } else { input }
}

/// The same aggregate or window, of other rows.
pub(super) fn regrouped(grouping: &Plan, rows: Plan) -> Plan {
    let input = if sorts_its_input(grouping) { grouping.inputs()[0].with_inputs(vec![rows]) } else { rows };
    grouping.with_inputs(vec![input])
}

fn sorts_its_input(grouping: &Plan) -> bool {
    matches!(grouping.inputs()[0].operator(), Operator::Sort(_))
}

fn depends_on_order(operator: &Operator) -> bool {
    // Of 0.0 and -0.0, `min` and the like keep the first.
    let sees_floats = |call: &Aggregate| {
        call.name != "count" && call.arguments.iter().any(|value| value.data_type().contains(&Type::is_floating))
    };
    match operator {
        Operator::Aggregate { calls, .. } if calls.iter().any(|call| call.name == "first" || sees_floats(call)) => true,
        other => other.depends_on_order(),
    }
}

impl Steadier {
    #[recursive::recursive]
    fn steady(&mut self, plan: &Plan) -> Plan {
        match plan.operator() {
            Operator::Aggregate { .. } | Operator::Window { .. } => self.grouping(plan, true),
            Operator::Limit { .. } | Operator::Recursion { .. } if !reads_a_table(plan) => plan.clone(),
            Operator::Sort(_) => self.steady(&plan.inputs()[0]),
            Operator::Shared if let Some(known) = self.shared.get(&plan.identity()) => known.clone(),
            operator => {
                let steadied = plan.with_inputs(plan.inputs().iter().map(|input| self.steady(input)).collect());
                if matches!(operator, Operator::Shared) {
                    self.shared.insert(plan.identity(), steadied.clone());
                }
                steadied
            }
        }
    }

    fn grouping(&mut self, plan: &Plan, settles_ties: bool) -> Plan {
        let below = &plan.inputs()[0];
        if !depends_on_order(plan.operator()) {
            return plan.with_inputs(vec![self.steady(below)]);
        }
        let (input, mut order) = self.with_order(below);
        order.extend(settles_ties.then(|| SortKey::ascending(exact_key(&exprs(below.columns())))));
        let mut operator = plan.operator().clone();
        let Operator::Window { ties, .. } = &mut operator else { return plan.with_inputs(vec![input.sort(order)]) };
        *ties = order;
        Plan::new(operator, vec![input], plan.own_columns().into())
    }

    /// The rows, with columns for the order that the query gives them, if it gives one.
    #[recursive::recursive]
    fn with_order(&mut self, plan: &Plan) -> (Plan, Vec<SortKey>) {
        if !plan.is_sorted() {
            return (self.steady(plan), Vec::new());
        }
        if let Operator::Sort(keys) = plan.operator() {
            let columns: Vec<_> =
                keys.iter().map(|key| Column::new("__order", key.value.data_type().clone())).collect();
            let values = columns.iter().cloned().zip(keys.iter().map(|key| key.value.clone())).collect();
            let order = keys.iter().zip(&columns).map(|(key, column)| SortKey { value: column.expr(), ..*key });
            return (self.steady(&plan.inputs()[0]).extend(values), order.collect());
        }
        let (input, order) = self.with_order(&plan.inputs()[0]);
        let ordered = match plan.operator() {
            Operator::Project(values) => {
                let own = plan.own_columns().iter().cloned().zip(values.iter().cloned());
                input.project(own.chain(order.iter().filter_map(|key| key.value.as_column()).map(kept)))
            }
            Operator::Limit { .. } => plan.with_inputs(vec![input.sort(order.clone())]),
            Operator::Shared => input,
            _ => plan.with_inputs(vec![input]),
        };
        (ordered, order)
    }
}
