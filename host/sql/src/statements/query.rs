use datafusion::physical_plan::execute_stream;
use futures::{StreamExt, TryStreamExt};
use serac_spark::ast::Statement;
use serac_spark::{Error, Parsed, Relation, Result};

use crate::Rows;
use crate::binder::Binder;
use crate::scope::Scope;

/// The plan of the query that a statement is, or explains.
pub(super) async fn plan(binder: &mut Binder, parsed: &Parsed<Statement>) -> Result<Relation> {
    let statement = if let Statement::Explain(inner, _) = &parsed.tree { inner } else { &parsed.tree };
    let Statement::Query(query) = statement else {
        return Err(Error::unsupported("EXPLAIN of this kind of statement"));
    };
    binder.bind(parsed).await?;
    binder.analyzer.query(query)
}

pub(super) async fn run(scope: &Scope, parsed: &Parsed<Statement>) -> Result<Rows> {
    let query = plan(&mut Binder::new(scope), parsed).await?;
    let schema = query.schema_in(scope.zone);
    let execution = scope.fitted_to(&query.plan).await?.execution;
    let batches = execute_stream(query.physical_as(schema.clone(), &execution)?, execution)?;
    Ok(Rows { schema, batches: batches.map_err(Error::from).boxed() })
}
