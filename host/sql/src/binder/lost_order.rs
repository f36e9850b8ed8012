//! Stopping a first load whose logic needs an order of rows that the table's history no longer shows.

use serac_core::ErrorKind;
use serac_spark::expr::{Comparison, digest};
use serac_spark::plan::kept;
use serac_spark::{Aggregate, Column, Error, Expr, Output, Plan, Relation, Result, Type};

use super::Binder;
use super::ties::{among_rejects, quoted_key};

impl Binder {
    /// Fails if `rows`, which are in no order, has different rows that are equal in the columns `key`.
    pub(super) async fn check_order_is_known(&self, source: &str, rows: Plan, key: &[String]) -> Result<()> {
        let index_of = |name: &String| self.scope.case.position(name, rows.columns().iter().map(Column::name));
        // A key that a `source` query computes is in the order that the query gives.
        let Some(indexes) = key.iter().map(index_of).collect::<Option<Vec<_>>>() else { return Ok(()) };
        let key: Vec<_> = indexes.into_iter().map(|index| rows.columns()[index].clone()).collect();
        let has_key = key.first().map(|first| first.expr().is_null().negated());
        let row = Column::new("__digest", Type::BigInt);
        let digests = rows.filter(has_key).extend(vec![(row.clone(), digest(rows.columns()))]);
        let different = digests.distinct(&[&key[..], &[row]].concat());
        let count = Column::new("__count", Type::BigInt);
        let counts = different.aggregate(key.iter().map(kept).collect(), vec![(count.clone(), Aggregate::count())]);
        let plan = counts.filter([count.expr().compare(Comparison::Greater, &Expr::bigint(1))]);
        let rivals = Relation { plan, outputs: key.iter().map(Output::of).collect() };

        let Some(batch) = self.scope.first_row(&rivals).await? else { return Ok(()) };
        let key = quoted_key(batch.columns(), 0)?;
        if self.screen.retried.is_some() {
            return Err(among_rejects(&key));
        }
        let message = format!(
            "nothing shows which of the rows of `{source}` with ({key}) came later: they lie in files that were rewritten, or \
             whose commits have expired. Give the task an `order_by` that orders them"
        );
        Err(Error::new(ErrorKind::RepeatedKey, message))
    }
}
