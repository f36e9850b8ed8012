//! Stopping a first load whose logic needs an order of rows that the table's history no longer shows.

use serac_core::ErrorKind;
use serac_source::Provider;
use serac_spark::expr::{Comparison, digest};
use serac_spark::plan::kept;
use serac_spark::{Aggregate, Column, Error, Expr, Output, Plan, Relation, Result, Type};

use super::Binder;
use super::ties::quoted_key;

impl Binder {
    /// Fails if `unordered` has different rows that are equal in the columns `key`.
    pub(super) async fn check_order_is_known(&self, source: &str, unordered: Provider, key: &[String]) -> Result<()> {
        let schema = unordered.schema();
        let index_of = |name: &String| self.scope.case.position(name, schema.fields().iter().map(|field| field.name()));
        // A key that a `source` query computes is in the order that the query gives.
        let Some(indexes) = key.iter().map(index_of).collect::<Option<Vec<_>>>() else { return Ok(()) };
        let rows = Plan::scan(unordered)?;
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
        let message = format!(
            "nothing shows which of the rows of `{}` with ({}) came later: they lie in files that were rewritten, or \
             whose commits have expired. Give the task an `order_by` that orders them",
            source,
            quoted_key(batch.columns(), 0)?
        );
        Err(Error::new(ErrorKind::RepeatedKey, message))
    }
}
