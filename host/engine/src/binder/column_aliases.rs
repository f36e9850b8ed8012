//! `AS t(a, b)`. DataFusion's own planning of it looks for the old names in lower case.

use datafusion::error::Result as DfResult;
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder};
use sqlparser::ast::{Cte, TableAlias, TableFactor};

use crate::sql::select_all;
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct ColumnAliases;

impl RelationPlanner for ColumnAliases {
    fn plan_relation(
        &self,
        mut factor: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> DfResult<RelationPlanning> {
        let alias = match &mut factor {
            TableFactor::Table { alias, .. }
            | TableFactor::Derived { alias, .. }
            | TableFactor::NestedJoin { alias, .. } => alias.take_if(|alias| !alias.columns.is_empty()),
            _ => None,
        };
        let Some(mut alias) = alias else { return Ok(RelationPlanning::Original(Box::new(factor))) };
        let (plan, names) = (context.plan(factor)?, std::mem::take(&mut alias.columns));
        let columns = plan.schema().columns();
        if columns.len() != names.len() {
            return Err(Error::invalid(format!(
                "`{}` has {} columns, and is given {} names",
                alias.name,
                columns.len(),
                names.len()
            ))
            .into());
        }
        let renamed = columns.into_iter().zip(names).map(|(column, new)| Expr::Column(column).alias(new.name.value));
        let plan = LogicalPlanBuilder::from(plan).project(renamed)?.build()?;
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, Some(alias)))))
    }
}

/// Gives the names in `WITH t(a, b) AS (query)` to the query, where [`ColumnAliases`] meets them.
pub(super) fn move_inside(table: &mut Cte) -> Result<()> {
    if !table.alias.columns.is_empty() {
        let alias = TableAlias { columns: std::mem::take(&mut table.alias.columns), ..table.alias.clone() };
        table.query = select_all(TableFactor::Derived {
            lateral: false,
            subquery: table.query.clone(),
            alias: Some(alias),
            sample: None,
        })?;
    }
    Ok(())
}
