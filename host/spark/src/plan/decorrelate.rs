//! Joins whose right side reads the left's columns, as a correlated subquery does.
//!
//! Where the conditions that read them can be lifted out of the right side, they become the join's condition. Otherwise
//! the right side is computed for each distinct value of those columns: see [`super::domain`].

use std::collections::{BTreeSet, HashMap};

use super::domain::Domain;
use super::{JoinKind, Operator, Plan, kept};
use crate::Result;
use crate::expr::{Column, Expr};
use crate::types::Type;

impl Plan {
    /// For each of its rows, it is joined with what `right` gives for that row. It cannot be a right or full join.
    #[recursive::recursive]
    pub fn join_laterally(&self, right: &Self, kind: JoinKind, condition: Expr) -> Result<Self> {
        let correlated: BTreeSet<_> = right.outer().iter().filter(|column| self.has(column)).cloned().collect();
        if correlated.is_empty() {
            return Ok(self.join(right, kind, condition));
        }
        let keeps_all = condition.conjuncts().is_empty() && matches!(kind, JoinKind::Inner | JoinKind::Left);
        if keeps_all && let Some(joined) = self.join_total(right, &correlated)? {
            return Ok(joined);
        }
        if let (Operator::Project(values), JoinKind::Inner) = (right.operator(), kind) {
            let joined = self.join_laterally(&right.inputs()[0], kind, Expr::boolean(true))?;
            let own = right.own_columns().iter().cloned().zip(values.iter().cloned());
            return Ok(joined.project(self.columns().iter().map(kept).chain(own)).filter([condition]));
        }
        if let Some(Lifted { plan, conditions }) = lift(right, &correlated) {
            return Ok(self.join(&plan, kind, Expr::all(conditions.into_iter().chain(condition.conjuncts()))));
        }
        let domain = Domain::new(self, correlated.into_iter().collect())?;
        let (bound, same_values) = domain.bind(right)?;
        Ok(domain.rows.join(&bound, kind, Expr::all(same_values.into_iter().chain(condition.conjuncts()))))
    }

    /// For aggregates with no keys, which have a row even where nothing matches.
    fn join_total(&self, right: &Self, correlated: &BTreeSet<Column>) -> Result<Option<Self>> {
        let left_columns = self.columns().iter().map(kept);
        let calls = match right.operator() {
            Operator::Project(values) => {
                let own = right.own_columns().iter().cloned().zip(values.iter().cloned());
                return Ok(self
                    .join_total(&right.inputs()[0], correlated)?
                    .map(|joined| joined.project(left_columns.chain(own))));
            }
            Operator::Values(rows) if rows.num_rows() == 1 && rows.num_columns() == 0 => return Ok(Some(self.clone())),
            Operator::Aggregate { keys, calls } if keys.is_empty() => calls,
            _ => return Ok(None),
        };
        let Some(Lifted { plan, conditions }) = lift_past_aggregate(right, correlated, true) else { return Ok(None) };
        let found = Column::new("__found", Type::Boolean);
        let joined =
            self.join(&plan.extend(vec![(found.clone(), Expr::boolean(true))]), JoinKind::Left, Expr::all(conditions));
        let mut columns: Vec<_> = left_columns.collect();
        for (column, call) in right.own_columns().iter().zip(calls) {
            columns.push((column.clone(), Expr::case([(found.expr(), column.expr())], call.of_nothing()?)));
        }
        Ok(Some(joined.project(columns)))
    }
}

/// A plan that reads no correlated column, and the conditions on its rows that it has given up.
struct Lifted {
    plan: Plan,
    conditions: Vec<Expr>,
}

fn reads(expr: &Expr, correlated: &BTreeSet<Column>) -> bool {
    expr.columns().iter().any(|column| correlated.contains(column))
}

#[recursive::recursive]
fn lift(plan: &Plan, correlated: &BTreeSet<Column>) -> Option<Lifted> {
    if plan.outer().is_disjoint(correlated) {
        return Some(Lifted { plan: plan.clone(), conditions: Vec::new() });
    }
    let is_plain = !plan.operator().expressions().iter().any(|expr| reads(expr, correlated));
    let first = || lift(&plan.inputs()[0], correlated);
    // A term that follows a lifted one may depend on it not to fail.
    let divided = |condition: &Expr, lifted: &mut Vec<Expr>| {
        let mut staying = Vec::new();
        for term in condition.conjuncts() {
            let is_shielded = term.can_fail() && lifted.iter().any(|earlier| earlier.as_equality().is_none());
            if reads(&term, correlated) || is_shielded { lifted.push(term) } else { staying.push(term) }
        }
        Expr::all(staying)
    };
    match plan.operator() {
        Operator::Filter(condition) => {
            let Lifted { plan, mut conditions } = first()?;
            Some(Lifted { plan: plan.filter([divided(condition, &mut conditions)]), conditions })
        }
        Operator::Project(values) if is_plain => {
            let Lifted { plan: input, conditions } = first()?;
            let needed: BTreeSet<_> =
                conditions.iter().flat_map(Expr::columns).filter(|column| input.has(column)).collect();
            let copies: Vec<_> = needed.iter().map(|column| (column.fresh(), column.expr())).collect();
            let moved: HashMap<_, _> =
                needed.into_iter().cloned().zip(copies.iter().map(|(copy, _)| copy.expr())).collect();
            let own = plan.own_columns().iter().cloned().zip(values.iter().cloned());
            let conditions = conditions.iter().map(|condition| condition.substituted(&moved)).collect();
            Some(Lifted { plan: input.project(own.chain(copies)), conditions })
        }
        Operator::Sort(_) => first(),
        Operator::Join { kind: JoinKind::Inner, condition } => {
            let left = first()?;
            let right = lift(&plan.inputs()[1], correlated)?;
            let mut conditions = [left.conditions, right.conditions].concat();
            Some(Lifted {
                plan: left.plan.join(&right.plan, JoinKind::Inner, divided(condition, &mut conditions)),
                conditions,
            })
        }
        Operator::Join { kind: JoinKind::Right | JoinKind::Full, .. } => None,
        Operator::Join { .. } | Operator::Generate(_) if is_plain => {
            let Lifted { plan: input, conditions } = first()?;
            let others = &plan.inputs()[1..];
            let is_alone = others.iter().all(|other| other.outer().is_disjoint(correlated));
            is_alone.then(|| Lifted { plan: plan.with_inputs([&[input], others].concat()), conditions })
        }
        Operator::Aggregate { .. } => lift_past_aggregate(plan, correlated, false),
        _ => None,
    }
}

/// An equality can be lifted, if its inner side becomes a key.
fn lift_past_aggregate(plan: &Plan, correlated: &BTreeSet<Column>, may_be_total: bool) -> Option<Lifted> {
    let Operator::Aggregate { keys, calls } = plan.operator() else { return None };
    if (keys.is_empty() && !may_be_total) || plan.operator().expressions().iter().any(|expr| reads(expr, correlated)) {
        return None;
    }
    let Lifted { plan: input, mut conditions } = lift(&plan.inputs()[0], correlated)?;
    let is_outer = |expr: &Expr| !expr.is_volatile() && !expr.columns().iter().any(|column| input.has(column));
    let mut all_keys: Vec<_> = plan.own_columns().iter().cloned().zip(keys.iter().cloned()).collect();
    for condition in conditions.iter_mut().filter(|condition| !is_outer(condition)) {
        let (a, b, null_matches) = condition.as_equality()?;
        let (inner, outer) =
            [(a, b), (b, a)].into_iter().find(|(inner, outer)| input.has_all_of(inner) && is_outer(outer))?;
        let key = Column::new("__key", inner.data_type().clone());
        all_keys.push((key.clone(), inner.clone()));
        *condition = if null_matches {
            key.expr().compare(crate::expr::Comparison::Same, outer)
        } else {
            key.expr().equals(outer)
        };
    }
    let calls = plan.own_columns()[keys.len()..].iter().cloned().zip(calls.iter().cloned());
    Some(Lifted { plan: input.aggregate(all_keys, calls.collect()), conditions })
}
