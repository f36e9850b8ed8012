//! Gives each condition of a join its place, and inner joins an order that needs no cross product.

use std::collections::HashMap;

use super::push_down::PushDown;
use super::{JoinKind, Operator, Plan};
use crate::expr::{Comparison, Expr, Kind};

impl PushDown {
    pub(super) fn push_join(&mut self, join: &Plan, kind: JoinKind, on: &Expr, conditions: Vec<Expr>) -> Plan {
        let [left, right] = [0, 1].map(|side| &join.inputs()[side]);
        let needs = |side: &Plan| conditions.iter().any(|condition| needs_a_row_of(side, condition));
        let kind = match (kind, needs(left), needs(right)) {
            (JoinKind::Left, _, true) | (JoinKind::Right, true, _) | (JoinKind::Full, true, true) => JoinKind::Inner,
            (JoinKind::Full, true, _) => JoinKind::Left,
            (JoinKind::Full, _, true) => JoinKind::Right,
            _ => kind,
        };
        let on = factored(on.conjuncts());
        if kind == JoinKind::Inner {
            return self.push_inner(join.inputs(), [on, factored(conditions)].concat());
        }
        // All the rows of one side count, whether or not they match. The other side's count only if they do.
        let main = usize::from(kind == JoinKind::Right);
        let fits = |side: usize, condition: &Expr| {
            kind != JoinKind::Full && !condition.is_volatile() && join.inputs()[side].has_all_of(condition)
        };
        let (for_main, staying): (Vec<_>, Vec<_>) = conditions.into_iter().partition(|condition| fits(main, condition));
        let implied = implied(&for_main, &on).into_iter().filter(|condition| fits(1 - main, condition));
        let (mut for_other, on): (Vec<_>, Vec<_>) = on.into_iter().partition(|condition| fits(1 - main, condition));
        for_other.extend(implied);
        let mut inputs =
            vec![self.push(&join.inputs()[main], for_main), self.push(&join.inputs()[1 - main], for_other)];
        inputs.rotate_left(main);
        Plan::new(Operator::Join { kind, condition: Expr::all(on) }, inputs, join.own_columns().into()).filter(staying)
    }

    fn push_inner(&mut self, sides: &[Plan], own: Vec<Expr>) -> Plan {
        let mut tables = Vec::new();
        let mut conditions = Vec::new();
        sides.iter().for_each(|side| flatten(side, &mut tables, &mut conditions));
        conditions.extend(own);
        conditions.extend(implied(&conditions, &conditions));
        let mut take = |test: &dyn Fn(&Expr) -> bool| {
            conditions.extract_if(.., |condition| !condition.is_volatile() && test(condition)).collect::<Vec<_>>()
        };
        let pushed = |table: &Plan| self.push(table, take(&|condition| table.has_all_of(condition)));
        let mut tables: Vec<_> = tables.iter().map(pushed).collect();
        let mut joined = tables.remove(0);
        while !tables.is_empty() {
            let spans = |table: &Plan, condition: &Expr| {
                condition.columns().iter().all(|column| joined.has(column) || table.has(column))
            };
            let has_key = |table: &Plan| conditions.iter().any(|own| own.as_equality().is_some() && spans(table, own));
            let next = tables.remove(tables.iter().position(has_key).unwrap_or(0));
            let on: Vec<_> = conditions.extract_if(.., |own| !own.is_volatile() && spans(&next, own)).collect();
            joined = joined.join(&next, JoinKind::Inner, Expr::all(on));
        }
        joined.filter(conditions)
    }
}

#[recursive::recursive]
fn flatten(plan: &Plan, tables: &mut Vec<Plan>, conditions: &mut Vec<Expr>) {
    match plan.operator() {
        Operator::Join { kind: JoinKind::Inner, condition } if !condition.is_volatile() => {
            plan.inputs().iter().for_each(|side| flatten(side, tables, conditions));
            conditions.extend(factored(condition.conjuncts()));
        }
        _ => tables.push(plan.clone()),
    }
}

/// Whether the condition fails on a row that has NULL for all of this side.
fn needs_a_row_of(side: &Plan, condition: &Expr) -> bool {
    let operands = match (condition.kind(), condition.children()) {
        (Kind::Compare(Comparison::Same), _) => return false,
        (Kind::Compare(_) | Kind::In(_), operands) => operands,
        (Kind::Not, [test]) if *test.kind() == Kind::IsNull => test.children(),
        _ => return false,
    };
    operands.iter().any(|operand| operand.unwidened().as_column().is_some_and(|column| side.has(column)))
}

/// Each of the conditions on one column, said of a column that `equalities` make equal to it.
fn implied(conditions: &[Expr], equalities: &[Expr]) -> Vec<Expr> {
    let mut twins: HashMap<_, Vec<&Expr>> = HashMap::new();
    for (a, b, _) in equalities.iter().filter_map(Expr::as_equality) {
        if let (Some(first), Some(second), false) =
            (a.as_column(), b.as_column(), a.data_type().contains(&crate::Type::is_floating))
        {
            twins.entry(first).or_default().push(b);
            twins.entry(second).or_default().push(a);
        }
    }
    let mut found = Vec::new();
    for condition in conditions.iter().filter(|condition| !condition.can_fail() && !condition.is_volatile()) {
        let [column] = condition.columns() else { continue };
        for twin in twins.get(column).into_iter().flatten() {
            let said = condition.substituted(&HashMap::from([(column.clone(), (*twin).clone())]));
            found.extend((!conditions.contains(&said) && !found.contains(&said)).then_some(said));
        }
    }
    found
}

/// Adds the equalities that every side of an `OR` has, since they can be keys.
fn factored(conditions: Vec<Expr>) -> Vec<Expr> {
    let with_shared = |condition: Expr| {
        let sides: Vec<_> =
            condition.children().iter().filter(|_| *condition.kind() == Kind::Or).map(Expr::conjuncts).collect();
        let is_shared = |term: &&Expr| {
            term.as_equality().is_some() && !term.can_fail() && sides.iter().all(|side| side.contains(term))
        };
        sides.first().into_iter().flatten().filter(is_shared).cloned().chain([condition]).collect::<Vec<_>>()
    };
    conditions.into_iter().flat_map(with_shared).collect()
}
