//! Computes a correlated plan for all the values of its outer columns at once.
//!
//! The distinct values are joined in at the plan's leaves, and each operator above then keeps them apart. The method is
//! from Neumann and Kemper, "Unnesting Arbitrary Queries" (2015).

use std::collections::HashMap;

use super::{JoinKind, Operator, Plan, WindowCall, WindowFunction, kept};
use crate::expr::{Column, Comparison, Expr};
use crate::types::Type;
use crate::{Error, Result};

pub(super) struct Domain {
    /// The outer query's rows.
    pub rows: Plan,
    columns: Vec<Column>,
    values: Plan,
}

/// A plan, and its columns that hold the outer values which each row is for.
struct Bound {
    plan: Plan,
    values: Vec<Column>,
}

fn exprs(columns: &[Column]) -> Vec<Expr> {
    columns.iter().map(Column::expr).collect()
}

fn same(a: &[Column], b: &[Column]) -> Vec<Expr> {
    a.iter().zip(b).map(|(a, b)| a.expr().compare(Comparison::Same, &b.expr())).collect()
}

impl Domain {
    pub fn new(rows: &Plan, columns: Vec<Column>) -> Result<Self> {
        let rows = rows.shared();
        if !rows.is_repeatable() {
            return Err(Error::unsupported("a correlated subquery over the LIMIT or the random values of another"));
        }
        Ok(Self { values: rows.distinct(&columns).shared(), rows, columns })
    }

    /// The plan with no correlation, and the conditions that join its rows with their outer ones.
    pub fn bind(&self, plan: &Plan) -> Result<(Plan, Vec<Expr>)> {
        let Bound { plan, values } = self.push(plan)?;
        Ok((plan, same(&self.columns, &values)))
    }

    fn is_read_by(&self, plan: &Plan) -> bool {
        self.columns.iter().any(|column| plan.outer().contains(column))
    }

    fn all_values(&self) -> Bound {
        let plan = self.values.renamed(&self.columns);
        Bound { values: plan.columns().into(), plan }
    }

    fn replacing(&self, values: &[Column]) -> HashMap<Column, Expr> {
        self.columns.iter().cloned().zip(exprs(values)).collect()
    }

    #[recursive::recursive]
    fn push(&self, plan: &Plan) -> Result<Bound> {
        if !self.is_read_by(plan) {
            let all = self.all_values();
            return Ok(Bound { plan: plan.join(&all.plan, JoinKind::Inner, Expr::boolean(true)), ..all });
        }
        match plan.operator() {
            Operator::Join { kind, .. } => return self.push_join(plan, *kind),
            Operator::Union => return self.push_union(plan),
            Operator::Recursion { .. } => {
                return Err(Error::unsupported("a recursive query that reads an outer one's columns"));
            }
            _ => {}
        }
        let Bound { plan: input, values } = self.push(&plan.inputs()[0])?;
        let own = plan.own_columns().iter().cloned();
        let replaced = self.replacing(&values);
        let plan = match plan.operator().mapped(&mut |expr| expr.substituted(&replaced)) {
            Operator::Project(computed) => input.project(own.zip(computed).chain(values.iter().map(kept))),
            Operator::Aggregate { keys, calls } => {
                let all_keys = own.clone().zip(keys.clone()).chain(values.iter().map(kept)).collect();
                let grouped = input.aggregate(all_keys, own.skip(keys.len()).zip(calls).collect());
                if keys.is_empty() {
                    return self.with_empty_totals(plan, &Bound { plan: grouped, values });
                }
                grouped
            }
            Operator::Window { partition, order, calls, .. } => {
                input.window([exprs(&values), partition].concat(), order, own.zip(calls).collect())
            }
            Operator::Limit { skip, fetch } => {
                let number = Column::new("__number", Type::Int);
                let call = (number.clone(), WindowCall::new(WindowFunction::RowNumber));
                let (input, order) = input.with_order();
                let within = |comparison, rows: usize| {
                    number.expr().compare(comparison, &Expr::int(rows.min(i32::MAX as usize) as i64))
                };
                let last = fetch.map(|rows| within(Comparison::LessOrEqual, skip + rows));
                input
                    .window(exprs(&values), order, vec![call])
                    .filter(last.into_iter().chain([within(Comparison::Greater, skip)]))
            }
            operator => Plan::new(operator, vec![input], own.collect()),
        };
        Ok(Bound { plan, values })
    }

    /// A total has a row for each value, also for one that no row has.
    fn with_empty_totals(&self, total: &Plan, grouped: &Bound) -> Result<Bound> {
        let Operator::Aggregate { calls, .. } = total.operator() else {
            return Err(Error::internal("a total is missing"));
        };
        let all = self.all_values();
        let found = Column::new("__found", Type::Boolean);
        let marked = grouped.plan.extend(vec![(found.clone(), Expr::boolean(true))]);
        let joined = all.plan.join(&marked, JoinKind::Left, Expr::all(same(&all.values, &grouped.values)));
        let mut columns: Vec<_> = all.values.iter().map(kept).collect();
        for (column, call) in total.own_columns().iter().zip(calls) {
            columns.push((column.clone(), Expr::case([(found.expr(), column.expr())], call.of_nothing()?)));
        }
        Ok(Bound { plan: joined.project(columns), values: all.values })
    }

    fn push_union(&self, union: &Plan) -> Result<Bound> {
        let values: Vec<_> = self.columns.iter().map(Column::fresh).collect();
        let bound = |input: &Plan| {
            let Bound { plan, values } = self.push(input)?;
            Ok((plan, exprs(&[input.columns(), &values].concat())))
        };
        let inputs = union.inputs().iter().map(bound).collect::<Result<Vec<_>>>()?;
        Ok(Bound { plan: Plan::union(inputs, [union.columns(), &values].concat()), values })
    }

    fn push_join(&self, join: &Plan, kind: JoinKind) -> Result<Bound> {
        let mut inputs = join.inputs().to_vec();
        // The side that keeps all its rows must have the values. The other needs them only to read them.
        let main = usize::from(kind == JoinKind::Right || (kind == JoinKind::Inner && !self.is_read_by(&inputs[0])));
        let Bound { plan, values } = self.push(&inputs[main])?;
        inputs[main] = plan;
        if kind != JoinKind::Full && !self.is_read_by(&inputs[1 - main]) {
            return Ok(Bound { plan: join.rebuilt(inputs, &self.replacing(&values)), values });
        }
        let other = self.push(&inputs[1 - main])?;
        inputs[1 - main] = other.plan;
        let written = join.operator().expressions().into_iter().map(|own| own.substituted(&self.replacing(&values)));
        let condition = Expr::all(same(&values, &other.values).into_iter().chain(written));
        let plan = Plan::new(Operator::Join { kind, condition }, inputs, join.own_columns().into());
        if kind != JoinKind::Full {
            return Ok(Bound { plan, values });
        }
        let either: Vec<_> =
            values.iter().zip(&other.values).map(|(a, b)| (a.fresh(), a.expr().or_else(&b.expr()))).collect();
        Ok(Bound { values: either.iter().map(|(column, _)| column.clone()).collect(), plan: plan.extend(either) })
    }
}
