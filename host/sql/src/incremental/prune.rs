//! A plan whose steps have only the columns that later ones read. A change to any other column then cancels out.

use std::collections::{BTreeSet, HashMap};

use serac_spark::plan::{JoinKind, Operator, kept};
use serac_spark::{Column, Plan};

use super::exprs;

type Needed = BTreeSet<Column>;

#[derive(Default)]
struct Pruner {
    shared: HashMap<usize, Plan>,
}

pub(super) fn pruned(plan: &Plan) -> Plan {
    Pruner::default().prune(plan, &plan.columns().iter().cloned().collect())
}

pub(super) fn is_inner_join(plan: &Plan) -> bool {
    matches!(plan.operator(), Operator::Join { kind: JoinKind::Inner, .. })
}

/// Such a key must see only the rows that the joins before it have kept.
fn has_risky_key(join: &Plan) -> bool {
    let mut conditions = join.operator().expressions().into_iter().flat_map(|condition| condition.conjuncts());
    conditions.any(|condition| condition.can_fail() && condition.as_equality().is_some())
}

/// Those of the items whose columns are needed.
fn chosen<T: Clone>(columns: &[Column], items: &[T], needed: &Needed) -> (Vec<Column>, Vec<T>) {
    columns.iter().cloned().zip(items.iter().cloned()).filter(|(column, _)| needed.contains(column)).unzip()
}

impl Pruner {
    /// It has no other columns.
    fn only(&mut self, plan: &Plan, needed: &Needed) -> Plan {
        let pruned = self.prune(plan, needed);
        if pruned.columns().iter().all(|column| needed.contains(column)) {
            return pruned;
        }
        pruned.project(pruned.columns().iter().filter(|column| needed.contains(column)).map(kept))
    }

    #[recursive::recursive]
    fn prune(&mut self, plan: &Plan, needed: &Needed) -> Plan {
        let mut own = plan.own_columns().to_vec();
        let mut operator = plan.operator().clone();
        let mut below = needed.clone();
        match &mut operator {
            Operator::Project(values) => {
                (own, *values) = chosen(&own, values, needed);
                below.clear();
            }
            Operator::Aggregate { keys, calls } => {
                let (columns, used) = chosen(&own.split_off(keys.len()), calls, needed);
                own.extend(columns);
                *calls = used;
                below.clear();
            }
            Operator::Window { calls, .. } => {
                (own, *calls) = chosen(&own, calls, needed);
                if calls.is_empty() {
                    return self.prune(&plan.inputs()[0], needed);
                }
            }
            Operator::Union => return self.union(plan, needed),
            Operator::Shared => return self.shared(plan),
            Operator::Recursion { .. } => return plan.clone(),
            _ => {}
        }
        below.extend(operator.expressions().iter().flat_map(|value| value.columns().to_vec()));
        let input = |input: &Plan| match is_inner_join(plan) && is_inner_join(input) {
            false => self.only(input, &below),
            // Inner joins that stay next to each other may be taken in any order.
            true if !has_risky_key(plan) && !has_risky_key(input) => self.prune(input, &below),
            true => {
                let joined = self.only(input, &below);
                joined.project(joined.columns().iter().map(kept))
            }
        };
        Plan::new(operator, plan.inputs().iter().map(input).collect(), own)
    }

    fn union(&mut self, union: &Plan, needed: &Needed) -> Plan {
        let input = |input: &Plan| {
            let (_, columns) = chosen(union.columns(), input.columns(), needed);
            (self.only(input, &columns.iter().cloned().collect()), exprs(&columns))
        };
        let inputs: Vec<_> = union.inputs().iter().map(input).collect();
        Plan::union(inputs, union.columns().iter().filter(|column| needed.contains(column)).cloned().collect())
    }

    fn shared(&mut self, plan: &Plan) -> Plan {
        if let Some(known) = self.shared.get(&plan.identity()) {
            return known.clone();
        }
        let input = self.only(&plan.inputs()[0], &plan.columns().iter().cloned().collect());
        // This reads each column, as a scan's used ones must be.
        let pruned = plan.with_inputs(vec![input.project(plan.columns().iter().map(kept))]);
        self.shared.insert(plan.identity(), pruned.clone());
        pruned
    }
}
