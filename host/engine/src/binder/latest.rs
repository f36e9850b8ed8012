//! The tracked table's interval, with one row for each key if the task asks for that.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::{Column, DFSchema, TableReference};
use datafusion::datasource::{ViewTable, provider_as_source};
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{Expr, ExprFunctionExt, LogicalPlanBuilder, ident, lit};
use serac_lake::Table;
use serac_lake::changes::ChangeType;
use serde::{Deserialize, Serialize};

use super::{Binder, Tracked};
use crate::formula::Sides;
use crate::tables::feed::{CHANGE_TYPE, COMMIT_VERSION};
use crate::tables::{Content, FILE, POSITION, address_fields};
use crate::{Error, Result};

const RANK: &str = "__rank";

/// Expressions over the tracked table. Of the rows that share a `key`, the one with the highest `by` is kept.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Latest {
    pub key: Vec<String>,
    pub by: Vec<String>,
}

impl Binder {
    pub(super) fn interval(&mut self, table: &Table, tracked: Tracked) -> Result<Arc<dyn TableProvider>> {
        let content = tracked.content?;
        let columns = table.schema().as_struct().fields();
        let Some(latest) = tracked.latest else { return self.provider(table, content, columns) };
        let is_feed = matches!(content, Content::Feed(_));
        let rows = self.provider(table, content, &[columns, &address_fields()].concat())?;
        let rows = LogicalPlanBuilder::scan(
            TableReference::bare(self.spelling.spell(&table.name().name)),
            provider_as_source(rows),
            None,
        )?;
        let mut plan = |texts: &[String]| {
            let planned = texts.iter().map(|text| {
                let expr = self.bind_expression(text).and_then(|expr| self.expression(expr, rows.schema()))?;
                Sides::new(rows.schema(), &DFSchema::empty())?.settle(expr.clone(), &self.scope).map(|_| expr)
            });
            planned
                .collect::<Result<Vec<_>>>()
                .map_err(|error| Error { location: None, ..error }.context("`latest`, where the highest `by` wins"))
        };
        let (key, by) = (plan(&latest.key)?, plan(&latest.by)?);

        let mut order = Vec::new();
        if is_feed {
            let adding = [ChangeType::Insert, ChangeType::UpdatePostimage].map(|change| lit(change.name()));
            order.push(ident(self.spelling.spell(COMMIT_VERSION)));
            order.push(ident(self.spelling.spell(CHANGE_TYPE)).in_list(adding.into(), false));
        }
        order.extend(by.into_iter().chain([ident(FILE), ident(POSITION)]));
        let highest_first = order.into_iter().map(|expr| expr.sort(false, false)).collect();
        let rank = row_number().partition_by(key.clone()).order_by(highest_first).build()?.alias(RANK);
        let is_kept = key.into_iter().map(Expr::is_null).fold(ident(RANK).eq(lit(1u64)), Expr::or);
        let mut visible: Vec<Column> = rows.schema().columns();
        visible.retain(|column| ![FILE, POSITION].contains(&column.name.as_str()));
        let kept = rows.window([rank])?.filter(is_kept)?.project(visible.into_iter().map(Expr::Column))?;
        Ok(Arc::new(ViewTable::new(kept.build()?, None)))
    }
}
