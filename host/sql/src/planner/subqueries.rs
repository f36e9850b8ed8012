//! Subqueries in a `MERGE`'s conditions and values, which are evaluated outside any plan.

use std::collections::HashMap;

use serac_merge::Target;
use serac_source::iceberg::Content;
use serac_spark::plan::JoinKind;
use serac_spark::{Column, Error, Expr, Output, Plan, Relation, Result, lookup};

use crate::binder::Binder;

/// What a merge's expressions have in the place of its subqueries.
pub(super) struct Subqueries {
    /// With one more column for each subquery that reads only its rows.
    pub source: Relation,
    /// The others, which have been computed for all values that they can be given.
    pub lookups: HashMap<Column, Expr>,
}

impl Subqueries {
    /// `on` is among the `expressions`, and `own` are the target's columns.
    pub async fn new(
        binder: &Binder,
        mut source: Relation,
        (target, own): (&Target, &[Column]),
        on: &Expr,
        expressions: &[Expr],
    ) -> Result<Self> {
        let mut read: Vec<_> = expressions.iter().flat_map(Expr::columns).cloned().collect();
        read.sort();
        read.dedup();
        let mut joined = Vec::new();
        let mut lookups = HashMap::new();
        for subquery in read {
            let Some(keys) = binder.analyzer.read_by_subquery(&subquery) else { continue };
            let from_source = keys.iter().filter(|key| source.plan.has(key)).count();
            let domain = match from_source {
                0 if keys.is_empty() => Plan::one_row()?,
                0 => target_rows(binder, target, own).await?.distinct(&keys),
                _ if from_source == keys.len() => {
                    joined.push(subquery);
                    continue;
                }
                _ => pairs(&source.plan, &target_rows(binder, target, own).await?, on)?.distinct(&keys),
            };
            let results = binder.analyzer.provide(&domain, &[subquery.expr()])?;
            results.prepare().await?;
            lookups.insert(subquery.clone(), lookup(results, &keys, &subquery, &binder.scope.execution).await?);
        }
        source.plan = binder.analyzer.provide(&source.plan, &joined.iter().map(Column::expr).collect::<Vec<_>>())?;
        source.outputs.extend(joined.iter().map(Output::of));
        Ok(Self { source, lookups })
    }
}

async fn target_rows(binder: &Binder, target: &Target, own: &[Column]) -> Result<Plan> {
    let files = Content::Files(target.files().await?.list().clone());
    Ok(binder.scan(&target.table, files, target.table.schema().as_struct().fields())?.in_columns(own))
}

/// At least the pairs of rows that match.
fn pairs(source: &Plan, target: &Plan, on: &Expr) -> Result<Plan> {
    if !source.is_repeatable() {
        let error =
            Error::unsupported("a subquery that reads both sides, where the source may differ if it is read twice,");
        return Err(error.advise("move the subquery into the source"));
    }
    let is_plain = |term: &Expr| term.columns().iter().all(|column| source.has(column) || target.has(column));
    Ok(source.join(target, JoinKind::Inner, Expr::all(on.conjuncts().into_iter().filter(is_plain))))
}
