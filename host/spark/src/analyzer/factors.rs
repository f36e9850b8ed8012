//! The factors of a `FROM` clause whose columns DataFusion would name wrongly.

use datafusion::error::Result as DfResult;
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use sqlparser::ast::{Cte, SetExpr, TableAlias, TableFactor};

use super::using;
use crate::column_names::numbered_if_shared;
use crate::syntax::select_all;
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct FactorPlanner;

impl RelationPlanner for FactorPlanner {
    fn plan_relation(
        &self,
        mut factor: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> DfResult<RelationPlanning> {
        let planned = |plan, alias| Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, alias))));
        let is_values =
            matches!(&factor, TableFactor::Derived { subquery, .. } if matches!(*subquery.body, SetExpr::Values(_)));
        let alias = match &mut factor {
            TableFactor::Table { alias, .. } => alias.take_if(|alias| !alias.columns.is_empty()),
            TableFactor::Derived { alias, .. } | TableFactor::NestedJoin { alias, .. } => alias.take(),
            _ => None,
        };
        match (alias, &factor) {
            (Some(mut alias), _) => planned(renamed(context.plan(factor)?, &mut alias, is_values)?, Some(alias)),
            (None, TableFactor::NestedJoin { table_with_joins, .. }) => match using::plan(table_with_joins, context)? {
                Some(plan) => planned(plan, None),
                None => Ok(RelationPlanning::Original(Box::new(factor))),
            },
            (None, _) => Ok(RelationPlanning::Original(Box::new(factor))),
        }
    }
}

/// Takes the names from `AS t(a, b)`, where DataFusion would look for the old ones in lower case. And of two columns
/// with one name, it would let that name mean the first.
fn renamed(plan: LogicalPlan, alias: &mut TableAlias, is_values: bool) -> Result<LogicalPlan> {
    let columns = plan.schema().columns();
    let given = std::mem::take(&mut alias.columns);
    let names: Vec<_> = match given.len() {
        0 if is_values => (1..=columns.len()).map(|number| Some(format!("col{number}"))).collect(),
        0 => columns.iter().map(|column| Some(column.name.clone())).collect(),
        count if count == columns.len() => given.into_iter().map(|column| Some(column.name.value)).collect(),
        count => {
            return Err(Error::invalid(format!(
                "`{}` has {} columns, and is given {count} names",
                alias.name,
                columns.len()
            )));
        }
    };
    let names: Vec<_> = (0..names.len()).filter_map(|index| numbered_if_shared(&names, index)).collect();
    if columns.iter().map(|column| &column.name).eq(&names) {
        return Ok(plan);
    }
    Ok(LogicalPlanBuilder::from(plan)
        .project(columns.into_iter().zip(names).map(|(column, name)| Expr::Column(column).alias(name)))?
        .build()?)
}

/// Makes the query of `WITH t(a, b) AS (query)` a factor, so that its columns are named here too.
pub(super) fn as_factor(table: &mut Cte) -> Result<()> {
    let alias = TableAlias { columns: std::mem::take(&mut table.alias.columns), ..table.alias.clone() };
    table.query = select_all(TableFactor::Derived {
        lateral: false,
        subquery: table.query.clone(),
        alias: Some(alias),
        sample: None,
    })?;
    Ok(())
}
