//! Stopping a first load whose logic needs an order of rows that the table's history no longer shows.

use datafusion::datasource::provider_as_source;
use datafusion::functions_aggregate::expr_fn::{max, min};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, ident, lit};
use futures::TryStreamExt;
use serac_core::ErrorKind;
use serac_source::Provider;
use serac_spark::{Error, Result};

use super::Binder;
use super::ties::{Ties, quoted_key};

const LOWEST: &str = "__lowest";
const HIGHEST: &str = "__highest";

impl Binder {
    /// Fails if `unordered` has different rows that are equal in the columns `key`.
    pub(super) async fn check_order_is_known(&self, source: &str, unordered: Provider, key: &[String]) -> Result<()> {
        let schema = unordered.schema();
        let index_of = |name: &String| self.scope.case.position(name, schema.fields().iter().map(|field| field.name()));
        // A key that a `source` query computes is in the order that the query gives.
        let Some(indexes) = key.iter().map(index_of).collect::<Option<Vec<_>>>() else { return Ok(()) };
        let rows = LogicalPlanBuilder::scan("lost", provider_as_source(unordered), None)?;
        let all: Vec<_> = rows.schema().columns().into_iter().map(Expr::Column).collect();
        let key: Vec<_> = indexes.into_iter().map(|index| all[index].clone()).collect();
        let has_key = key.first().cloned().map_or(lit(true), Expr::is_not_null);
        let digest = Ties::Digest.call(all);
        let ends = [min(digest.clone()).alias(LOWEST), max(digest).alias(HIGHEST)];
        let rivals =
            rows.filter(has_key)?.aggregate(key.clone(), ends)?.filter(ident(LOWEST).not_eq(ident(HIGHEST)))?;
        let plan = rivals.project(key)?.limit(0, Some(1))?.build()?;

        let found: Vec<_> = futures::stream::select_all(self.scope.streams(&plan).await?).try_collect().await?;
        let Some(batch) = found.iter().find(|batch| batch.num_rows() > 0) else { return Ok(()) };
        let message = format!(
            "nothing shows which of the rows of `{}` with ({}) came later: they lie in files that were rewritten, or \
             whose commits have expired. Give the task an `order_by` that orders them",
            source,
            quoted_key(batch.columns(), 0)?
        );
        Err(Error::new(ErrorKind::RepeatedKey, message))
    }
}
