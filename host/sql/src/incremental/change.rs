//! Rows with weights.

use std::sync::Arc;

use serac_spark::expr::{Comparison, exact_key};
use serac_spark::plan::{Operator, kept};
use serac_spark::{Aggregate, Column, Expr, Held, Plan, Type};

use super::exprs;

/// How the rows of a plan have changed.
#[derive(Clone)]
pub(super) struct Change {
    /// The plan's columns, and the weight.
    pub rows: Plan,
    pub weight: Column,
    /// Whether it may have rows that the plan never had, whose weights add up to 0. Nothing may fail on those.
    pub has_passing_rows: bool,
    pub only_adds: bool,
    /// Set if the rows are computed, and no weights cancel out.
    pub net: Option<Holding>,
}

/// What a table has gained and lost.
#[derive(Clone)]
pub(crate) struct TableChange {
    /// The table's columns, and then a weight.
    pub rows: Plan,
    pub has_passing_rows: bool,
    pub only_adds: bool,
}

/// Rows that are computed, with the columns that they stand for.
#[derive(Clone)]
pub(super) struct Holding {
    pub held: Held,
    pub columns: Vec<Column>,
}

pub(super) fn new_weight() -> Column {
    Column::new("__weight", Type::BigInt)
}

/// The same columns, and no row.
pub(crate) fn nothing_of(plan: &Plan) -> Plan {
    let no_rows = Plan::new(Operator::Range { start: 0, end: 0, step: 1 }, Vec::new(), vec![new_weight()]);
    no_rows.project(plan.columns().iter().map(|column| (column.clone(), Expr::null(column.data_type().clone()))))
}

impl Holding {
    pub fn plan(&self) -> Plan {
        self.scan_of(self.held.clone())
    }

    fn scan_of(&self, held: Held) -> Plan {
        let scan = Operator::Scan { table: Arc::new(held), conditions: Vec::new() };
        Plan::new(scan, Vec::new(), self.columns.clone())
    }

    pub fn number_of(&self, column: &Column) -> usize {
        self.columns.iter().position(|own| own == column).unwrap_or_default()
    }

    /// The rows whose weight is above 0, each so many times, and without it.
    pub fn repeated_by(&self, weight: &Column) -> Plan {
        let repeated = self.scan_of(self.held.repeated_by(self.number_of(weight)));
        repeated.project(self.columns.iter().filter(|column| *column != weight).map(kept))
    }
}

impl Change {
    /// Each part has the columns, and comes with its weight.
    pub fn of_parts(parts: impl IntoIterator<Item = (Plan, Expr)>, columns: &[Column]) -> Self {
        let weight = new_weight();
        let lined_up = |(rows, weight): (Plan, Expr)| (rows, [exprs(columns), vec![weight]].concat());
        let rows = Plan::union(parts.into_iter().map(lined_up), [columns, std::slice::from_ref(&weight)].concat());
        Self { rows, weight, has_passing_rows: false, only_adds: false, net: None }
    }

    pub fn between(before: Plan, after: Plan) -> Self {
        let columns = after.columns().to_vec();
        Self::of_parts([(before, Expr::bigint(-1)), (after, Expr::bigint(1))], &columns)
    }

    /// Other rows that are made of its own, and keep their weights.
    pub fn with_rows(&self, rows: Plan) -> Self {
        Self { rows, net: None, ..self.clone() }
    }

    pub fn columns(&self) -> Vec<Column> {
        self.rows.columns().iter().filter(|column| **column != self.weight).cloned().collect()
    }

    pub fn part(&self) -> (Plan, Expr) {
        (self.rows.clone(), self.weight.expr())
    }

    pub fn is_removal(&self) -> Expr {
        self.weight.expr().compare(Comparison::Less, &Expr::bigint(0))
    }

    /// Each distinct row once, with the sum of its weights unless that is 0.
    pub fn added_up(&self) -> Plan {
        if self.only_adds {
            return self.rows.clone();
        }
        let groups_exactly = |column: &Column| column.data_type().is_atomic() && !column.data_type().is_floating();
        let (plain, others): (Vec<_>, Vec<_>) = self.columns().into_iter().partition(groups_exactly);
        let mut keys: Vec<_> = plain.iter().map(kept).collect();
        if !others.is_empty() || keys.is_empty() {
            keys.push((Column::new("__key", Type::Binary), exact_key(&exprs(&others))));
        }
        let sum = self.weight.fresh();
        let firsts = others.iter().map(|column| (column.clone(), Aggregate::first(column.expr())));
        let calls = firsts.chain([(sum.clone(), Aggregate::sum(self.weight.expr()))]).collect();
        let left = self.rows.aggregate(keys, calls).filter([sum.expr().equals(&Expr::bigint(0)).negated()]);
        left.project(self.columns().iter().map(kept).chain([(self.weight.clone(), sum.expr())]))
    }
}
