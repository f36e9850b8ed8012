//! Moves conditions toward the scans. They keep their order, so `b <> 0` still shields `a / b > 1`.

use std::collections::HashMap;

use super::{Operator, Plan};
use crate::expr::{Column, Expr};

/// A condition takes in the values that it passes, up to this size.
const MAX_GROWN_SIZE: usize = 100;

#[derive(Default)]
pub(super) struct PushDown {
    shared: HashMap<usize, Plan>,
}

impl Plan {
    pub fn optimized(&self) -> Self {
        PushDown::default().push(&self.with_small_parts_copied(), Vec::new())
    }

    /// It must come before the plan is lowered.
    pub async fn prepare(&self) -> crate::Result<()> {
        let scans = |plan: &Self| {
            let mut scans = Vec::new();
            plan.for_each_node(&mut |node| match node.operator() {
                Operator::Scan { table, conditions } if table.needs_preparing() => {
                    scans.push((table.clone(), crate::expr::Restriction::of(conditions, node.columns())));
                }
                _ => {}
            });
            scans
        };
        if !scans(self).is_empty() {
            for (table, restriction) in scans(&self.optimized()) {
                table.prepare(restriction).await?;
            }
        }
        Ok(())
    }
}

/// The conditions that go below, as `moved` words them there, and those that stay.
fn divide(conditions: Vec<Expr>, moved: impl Fn(&Expr) -> Option<Expr>) -> (Vec<Expr>, Vec<Expr>) {
    let mut below = Vec::new();
    let mut staying = Vec::new();
    for condition in conditions {
        match moved(&condition).filter(|moved| !moved.is_volatile() && (staying.is_empty() || !moved.can_fail())) {
            Some(moved) => below.push(moved),
            None => staying.push(condition),
        }
    }
    (below, staying)
}

/// The condition in terms of the values, if it reads only columns that have one.
fn through(condition: &Expr, values: &HashMap<Column, Expr>) -> Option<Expr> {
    let moved =
        condition.columns().iter().all(|column| values.contains_key(column)).then(|| condition.substituted(values))?;
    (moved.size() <= condition.size().max(MAX_GROWN_SIZE)).then_some(moved)
}

impl PushDown {
    #[recursive::recursive]
    pub fn push(&mut self, plan: &Plan, conditions: Vec<Expr>) -> Plan {
        let own = plan.own_columns().iter().cloned();
        // Values that are equal as keys may differ to a condition, as 0.0 and -0.0 do.
        let is_exact = |key: &Expr| key.as_column().is_some() && !key.data_type().contains(&crate::Type::is_floating);
        let (below, staying) = match plan.operator() {
            Operator::Filter(condition) => {
                let mut all = [condition.conjuncts(), conditions].concat();
                let random = all.split_off(all.iter().position(Expr::is_volatile).unwrap_or(all.len()));
                return self.push(&plan.inputs()[0], all).filter(random);
            }
            Operator::Scan { table, .. } => {
                let scan = Operator::Scan { table: table.clone(), conditions: conditions.clone() };
                return Plan::new(scan, Vec::new(), own.collect()).filter(conditions);
            }
            Operator::Project(values) => return self.push_project(plan, values, conditions),
            Operator::Join { kind, condition } => return self.push_join(plan, *kind, condition, conditions),
            Operator::Union => {
                let pushed = |input: &Plan| {
                    let values = own.clone().zip(input.columns().iter().map(Column::expr)).collect();
                    self.push(input, conditions.iter().map(|condition| condition.substituted(&values)).collect())
                };
                return plan.with_inputs(plan.inputs().iter().map(pushed).collect());
            }
            Operator::Shared if let Some(done) = self.shared.get(&plan.identity()) => return done.filter(conditions),
            Operator::Aggregate { keys, .. } if !keys.is_empty() => {
                let values = own.zip(keys.iter().cloned()).filter(|(_, key)| is_exact(key)).collect();
                divide(conditions, |condition| through(condition, &values))
            }
            Operator::Window { partition, .. } => {
                let exact = partition.iter().filter(|key| is_exact(key));
                let values = exact.filter_map(Expr::as_column).map(super::kept).collect();
                divide(conditions, |condition| through(condition, &values))
            }
            Operator::Sort(_) | Operator::Generate(_) => {
                divide(conditions, |condition| plan.inputs()[0].has_all_of(condition).then(|| condition.clone()))
            }
            _ => (Vec::new(), conditions),
        };
        let pushed = plan.with_inputs(plan.inputs().iter().map(|input| self.push(input, below.clone())).collect());
        if matches!(plan.operator(), Operator::Shared) {
            self.shared.insert(plan.identity(), pushed.clone());
        }
        pushed.filter(staying)
    }

    /// Before a condition that stays, only the values that it reads are computed. So it shields the others.
    fn push_project(&mut self, plan: &Plan, computed: &[Expr], conditions: Vec<Expr>) -> Plan {
        let mut values: HashMap<_, _> = plan.own_columns().iter().cloned().zip(computed.iter().cloned()).collect();
        let is_cheap = |value: &Expr| !value.is_volatile() && (value.size() <= 2 || value.is_constant());
        let reads_cheap =
            |condition: &Expr| condition.columns().iter().all(|column| values.get(column).is_some_and(is_cheap));
        let (below, staying) =
            divide(conditions, |condition| through(condition, &values).filter(|_| reads_cheap(condition)));
        let mut input = self.push(&plan.inputs()[0], below);
        for condition in staying {
            let mut early = Vec::new();
            for column in condition.columns() {
                if let Some(value) = values.get_mut(column).filter(|value| value.as_column().is_none()) {
                    let computed = column.fresh();
                    early.push((computed.clone(), std::mem::replace(value, computed.expr())));
                }
            }
            input = input.extend(early).filter([condition.substituted(&values)]);
        }
        input.project(plan.own_columns().iter().map(|column| (column.clone(), values[column].clone())))
    }
}
