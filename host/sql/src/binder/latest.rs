//! One row for each key of an interval.

use std::ops::Range;

use serac_lake::changes::ChangeType;
use serac_source::iceberg::feed::{CHANGE_TYPE, COMMIT_VERSION};
use serac_source::{FILE, POSITION};
use serac_spark::expr::{self, Comparison};
use serac_spark::plan::{SortKey, WindowCall, WindowFunction};
use serac_spark::{Column, Error, Expr, Output, Plan, Relation, Result, Sql, Type};

use super::{Binder, ties};
use crate::Latest;

/// Whether a change of this type leaves a row, and so comes after one of the same commit that removes it.
pub(crate) fn adds_a_row(change_type: &Expr) -> Expr {
    let adding = [ChangeType::Insert, ChangeType::UpdatePostimage];
    Expr::any(adding.map(|change| change_type.equals(&Expr::text(change.name()))))
}

impl Binder {
    /// `rows` have their addresses, and a later address wins a tie, but not among the files at the indexes `unordered`.
    pub(super) fn latest_rows(
        &self,
        rows: Plan,
        name: &[String],
        latest: &Latest,
        has_change_types: bool,
        unordered: Range<usize>,
    ) -> Result<Plan> {
        let mut visible = Relation::from(rows.clone()).qualified(name);
        visible.outputs.retain(|output| ![FILE, POSITION].contains(&&*output.name));
        let terms = |texts| {
            self.terms(texts, &visible.outputs).map_err(|error| error.context("`latest`, where the highest `by` wins"))
        };
        let key = terms(&latest.key)?;
        let column = |name: &str| {
            let found = rows.columns().iter().find(|column| column.name() == name);
            found.map(Column::expr).ok_or_else(|| Error::internal(format!("the interval has no `{name}`")))
        };

        let mut order = Vec::new();
        if has_change_types {
            order.extend([column(COMMIT_VERSION)?, adds_a_row(&column(CHANGE_TYPE)?)]);
        }
        order.extend(terms(&latest.by)?);
        order.extend(address(column(FILE)?, column(POSITION)?, &unordered));
        let highest_first = order.into_iter().map(SortKey::descending).collect();

        let call = |function| {
            let call = WindowCall::new(function);
            (Column::new("__order", call.data_type()), call)
        };
        let number = call(WindowFunction::RowNumber);
        let has_no_key = Expr::any(key.iter().map(Expr::is_null));
        let mut is_kept = Expr::any([has_no_key.clone(), number.0.expr().equals(&Expr::int(1))]);
        let mut calls = vec![number];
        let mut rows = rows.clone();
        if !unordered.is_empty() {
            let digest = Column::new("__digest", Type::BigInt);
            rows = rows.extend(vec![(digest.clone(), expr::digest(&visible.columns()))]);
            let rank = call(WindowFunction::Rank);
            let default = digest.expr();
            let before = call(WindowFunction::Shift { value: digest.expr(), default, rows: -1, ignores_nulls: false });
            let differs = digest.expr().equals(&before.0.expr()).negated();
            let is_rival = Expr::all([has_no_key.negated(), rank.0.expr().equals(&Expr::int(1)), differs]);
            is_kept = ties::refusing(is_kept, is_rival, &key, self.screen.retried.is_some());
            calls.extend([rank, before]);
        }
        let plan = rows.window(key, highest_first, calls).filter([is_kept]);
        Ok(Relation { plan, ..visible }.fresh().plan)
    }

    /// Expressions that a task's spec gives, by which rows are compared.
    pub(crate) fn terms(&self, texts: &[String], columns: &[Output]) -> Result<Vec<Expr>> {
        let term = |sql: &Sql| {
            let parsed = sql.expression()?;
            if !parsed.tables.is_empty() {
                return Err(Error::unsupported("a subquery here"));
            }
            let mut analyzer = self.analyzer.with_same_functions(self.scope.now);
            let value = analyzer.value(&parsed.tree, columns)?;
            match value.data_type() {
                _ if value.columns().iter().any(|column| analyzer.read_by_subquery(column).is_some()) => {
                    Err(Error::unsupported("a subquery here"))
                }
                other if !other.is_orderable() => Err(Error::invalid(format!("values of type {other} have no order"))),
                _ => Ok(value),
            }
        };
        let terms = texts.iter().map(|text| {
            let sql = Sql::single(text)?.with_variables(&self.scope.settings.variables);
            term(&sql).map_err(|error| sql.point_at(error))
        });
        terms.collect()
    }
}

/// All rows of the `unordered` files get the same.
fn address(file: Expr, position: Expr, unordered: &Range<usize>) -> [Expr; 2] {
    if unordered.is_empty() {
        return [file, position];
    }
    let first = Expr::bigint(unordered.start as i64);
    let end = Expr::bigint(unordered.end as i64);
    let is_unordered =
        Expr::all([file.compare(Comparison::GreaterOrEqual, &first), file.compare(Comparison::Less, &end)]);
    [(file, first), (position, Expr::bigint(0))].map(|(own, shared)| Expr::case([(is_unordered.clone(), shared)], own))
}
