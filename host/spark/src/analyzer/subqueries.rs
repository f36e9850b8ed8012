//! Subqueries in expressions. Each becomes a join.

use super::Analyzer;
use super::definitions::Definition;
use crate::aggregates::Aggregate;
use crate::expr::{Column, Comparison, Expr, Nulls};
use crate::plan::{JoinKind, Operator, Plan};
use crate::syntax::ast::{self, Form};
use crate::types::Type;
use crate::types::coercion::{Widening, common};
use crate::{Error, Result};

#[derive(Clone)]
pub(super) struct Subquery {
    pub plan: Plan,
    test: Test,
}

#[derive(Clone)]
enum Test {
    Scalar(Column),
    Exists,
    /// Each value of the outer row, with what it is compared to.
    In(Vec<(Expr, Expr)>, Unknown),
}

/// What `IN` makes of a comparison that is NULL.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Unknown {
    Differs,
    Matches,
}

impl Analyzer {
    fn define_subquery(&mut self, plan: Plan, test: Test, written: &ast::Query) -> Expr {
        let data_type = if let Test::Scalar(column) = &test { column.data_type().clone() } else { Type::Boolean };
        let column = Column::new(format!("__subquery_{}_{}", written.at.line, written.at.column), data_type);
        self.scope.definitions.insert(column.clone(), Definition::Subquery(Subquery { plan, test }));
        column.expr()
    }

    pub(super) fn scalar_subquery(&mut self, query: &ast::Query) -> Result<Expr> {
        let rows = self.query(query)?.fresh();
        let [only] = &rows.columns()[..] else {
            return Err(Error::invalid("a subquery that is used as a value must have one column"));
        };
        Ok(self.define_subquery(rows.plan, Test::Scalar(only.clone()), query))
    }

    pub(super) fn exists(&mut self, query: &ast::Query) -> Result<Expr> {
        let mut plan = self.query(query)?.plan;
        // These change nothing about whether there is a row.
        while matches!(
            plan.operator(),
            Operator::Project(_) | Operator::Sort(_) | Operator::Limit { skip: 0, fetch: Some(1..) }
        ) {
            plan = plan.inputs()[0].clone();
        }
        Ok(self.define_subquery(plan.renamed(&[]), Test::Exists, query))
    }

    /// In Spark, only a written NULL makes it NULL. Wherever else the standard has NULL, both `IN` and `NOT IN` are false.
    pub(super) fn in_subquery(&mut self, value: &ast::Expr, query: &ast::Query, is_negated: bool) -> Result<Expr> {
        let rows = self.query(query)?.fresh();
        let columns = rows.columns();
        let values = match &value.form {
            Form::Operator("struct", members) if members.len() == columns.len() => self.arguments(members)?,
            Form::Call(call) if call.name == "struct" && columns.len() > 1 => self.arguments(&call.arguments)?,
            _ => vec![self.expression(value)?],
        };
        if values.len() != columns.len() {
            return Err(Error::invalid(format!(
                "IN compares {} values with a subquery of {} columns",
                values.len(),
                columns.len()
            )));
        }
        let is_of_null = matches!(&values[..], [only] if only.is_written_null());
        let mut pairs = Vec::new();
        for (value, column) in values.into_iter().zip(columns) {
            let shared = common(value.data_type(), column.data_type(), Widening::Text).filter(Type::is_nested);
            let operands = [value, column.expr()]
                .map(|operand| shared.as_ref().map_or(Ok(operand.clone()), |to| self.cast(&operand, to)));
            let [value, member] = operands;
            // The outer value gets a column, since it is used more than once.
            let own = Column::new("__value", value.clone()?.data_type().clone());
            self.scope.definitions.insert(own.clone(), Definition::Value(value?));
            let equality = self.call("=", vec![own.expr(), member?])?;
            pairs.push((equality.children()[0].clone(), equality.children()[1].clone()));
        }
        if is_of_null {
            let has_rows = self.define_subquery(rows.plan, Test::Exists, query);
            return Ok(Expr::case([(has_rows, Expr::null(Type::Boolean))], Expr::boolean(false)));
        }
        let unknown = if is_negated { Unknown::Matches } else { Unknown::Differs };
        Ok(self.define_subquery(rows.plan, Test::In(pairs, unknown), query))
    }
}

fn all_equal(pairs: &[(Expr, Expr)]) -> Expr {
    Expr::all(pairs.iter().map(|(value, member)| value.equals(member)))
}

/// The plan with one more column, which says whether a row has a match.
fn marked(plan: &Plan, rows: &Plan, condition: Expr) -> Result<(Plan, Expr)> {
    let needs_one = condition.conjuncts().is_empty() && rows.outer().is_empty();
    let joined =
        plan.join_laterally(&if needs_one { rows.limit(0, Some(1)) } else { rows.clone() }, JoinKind::Mark, condition)?;
    let mark = joined.own_columns().first().map(Column::expr).ok_or_else(|| Error::internal("a join has no mark"))?;
    Ok((joined, mark))
}

impl Subquery {
    pub fn mapped(&self, change: &mut dyn FnMut(&Expr) -> Expr) -> Self {
        let Test::In(pairs, unknown) = &self.test else { return self.clone() };
        Self {
            plan: self.plan.clone(),
            test: Test::In(pairs.iter().map(|(value, member)| (change(value), member.clone())).collect(), *unknown),
        }
    }

    /// Where it is a whole condition, NULL is as good as false, and one join may do.
    pub fn as_filter(&self, plan: &Plan, is_negated: bool) -> Result<Option<Plan>> {
        let (kind, condition) = match (&self.test, is_negated) {
            (Test::Exists, _) if self.plan.outer().is_empty() => return Ok(None),
            (Test::Exists, _) => (if is_negated { JoinKind::Anti } else { JoinKind::Semi }, Expr::boolean(true)),
            (Test::In(pairs, Unknown::Differs), false) => (JoinKind::Semi, all_equal(pairs)),
            _ => return Ok(None),
        };
        plan.join_laterally(&self.plan, kind, condition).map(Some)
    }

    /// The plan, with what the subquery's value is computed from.
    pub fn joined_to(&self, plan: &Plan) -> Result<(Plan, Expr)> {
        match &self.test {
            Test::Exists => marked(plan, &self.plan, Expr::boolean(true)),
            Test::In(pairs, Unknown::Differs) => marked(plan, &self.plan, all_equal(pairs)),
            Test::In(pairs, Unknown::Matches) => self.possible_membership(plan, pairs),
            Test::Scalar(value) if self.plan.has_at_most_one_row() => {
                Ok((plan.join_laterally(&self.plan, JoinKind::Left, Expr::boolean(true))?, value.expr()))
            }
            Test::Scalar(value) => {
                let first = value.fresh();
                let count = Column::new("__count", Type::BigInt);
                let total = self.plan.aggregate(
                    Vec::new(),
                    vec![(first.clone(), Aggregate::first(value.expr())), (count.clone(), Aggregate::count())],
                );
                let only = Expr::by_row(
                    "only_row",
                    vec![first.expr(), count.expr()],
                    value.data_type().clone(),
                    Nulls::Seen,
                    |row| match row[1].integer() {
                        ..=1 => Ok(row[0].clone()),
                        rows => Err(Error::bad_value(format!("a subquery that is used as a value has {rows} rows"))),
                    },
                );
                Ok((plan.join_laterally(&total, JoinKind::Left, Expr::boolean(true))?, only))
            }
        }
    }

    /// Whether some comparison is true or NULL. They are sought apart, so that the first can be a join by hash.
    fn possible_membership(&self, plan: &Plan, pairs: &[(Expr, Expr)]) -> Result<(Plan, Expr)> {
        let rows = self.plan.shared();
        let (plan, matches) = marked(plan, &rows, all_equal(pairs))?;
        let (plan, is_unknown) = match pairs {
            [(value, member)] => {
                let (plan, has_null) = marked(&plan, &rows.filter([member.is_null()]), Expr::boolean(true))?;
                let (plan, has_rows) = marked(&plan, &rows, Expr::boolean(true))?;
                (plan, Expr::any([has_null, Expr::all([has_rows, value.is_null()])]))
            }
            _ => marked(&plan, &rows, all_equal(pairs).compare(Comparison::Same, &Expr::null(Type::Boolean)))?,
        };
        Ok((plan, Expr::any([matches, is_unknown])))
    }
}
