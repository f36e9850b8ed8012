//! `USING` and `NATURAL` joins. DataFusion takes their key from whichever side's name sorts first, even if that side
//! has no row.

use datafusion::common::{Column, JoinType};
use datafusion::logical_expr::planner::RelationPlannerContext;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use sqlparser::ast::{JoinConstraint, JoinOperator, TableFactor, TableWithJoins};

use crate::semantics::functions::FUNCTIONS;
use crate::{Error, Result};

fn by_name(operator: &JoinOperator) -> Option<(JoinType, &JoinConstraint)> {
    use JoinOperator::*;
    let (kind, constraint) = match operator {
        Join(constraint) | Inner(constraint) => (JoinType::Inner, constraint),
        Left(constraint) | LeftOuter(constraint) => (JoinType::Left, constraint),
        Right(constraint) | RightOuter(constraint) => (JoinType::Right, constraint),
        FullOuter(constraint) => (JoinType::Full, constraint),
        LeftSemi(constraint) => (JoinType::LeftSemi, constraint),
        LeftAnti(constraint) => (JoinType::LeftAnti, constraint),
        _ => return None,
    };
    matches!(constraint, JoinConstraint::Using(_) | JoinConstraint::Natural).then_some((kind, constraint))
}

fn nested(tables: TableWithJoins) -> TableFactor {
    if tables.joins.is_empty() {
        tables.relation
    } else {
        TableFactor::NestedJoin { table_with_joins: Box::new(tables), alias: None }
    }
}

/// Puts brackets round each such join and all before it, which makes it a factor that [`plan`] is asked about.
pub(super) fn bracket(tables: &mut TableWithJoins) -> Result<()> {
    for mut join in std::mem::take(&mut tables.joins) {
        join.join_operator = match join.join_operator {
            JoinOperator::Semi(constraint) => JoinOperator::LeftSemi(constraint),
            JoinOperator::Anti(constraint) => JoinOperator::LeftAnti(constraint),
            JoinOperator::CrossJoin(JoinConstraint::None) => JoinOperator::CrossJoin(JoinConstraint::None),
            JoinOperator::CrossJoin(constraint) => JoinOperator::Inner(constraint),
            JoinOperator::RightSemi(_) | JoinOperator::RightAnti(_) => {
                return Err(Error::unsupported("RIGHT SEMI or RIGHT ANTI JOIN"));
            }
            other => other,
        };
        let is_by_name = by_name(&join.join_operator).is_some();
        tables.joins.push(join);
        if is_by_name {
            *tables = TableWithJoins { relation: nested(tables.clone()), joins: Vec::new() };
        }
    }
    Ok(())
}

/// Whether some table among these has lost its copy of a key.
pub(super) fn merges_keys(tables: &TableWithJoins) -> bool {
    let is_nested = |factor: &TableFactor| matches!(factor, TableFactor::NestedJoin { table_with_joins, .. } if merges_keys(table_with_joins));
    let merges =
        |operator| by_name(operator).is_some_and(|(kind, _)| !matches!(kind, JoinType::LeftSemi | JoinType::LeftAnti));
    is_nested(&tables.relation)
        || tables.joins.iter().any(|join| merges(&join.join_operator) || is_nested(&join.relation))
}

/// The plan of `tables`, if their last join is by name: the keys, then each side's other columns.
pub(super) fn plan(tables: &TableWithJoins, context: &mut dyn RelationPlannerContext) -> Result<Option<LogicalPlan>> {
    let Some((last, earlier)) = tables.joins.split_last() else { return Ok(None) };
    let Some((kind, constraint)) = by_name(&last.join_operator) else { return Ok(None) };
    let left = context.plan(nested(TableWithJoins { relation: tables.relation.clone(), joins: earlier.into() }))?;
    let right = context.plan(last.relation.clone())?;
    let names: Vec<String> = match constraint {
        JoinConstraint::Using(names) => names
            .iter()
            .map(|name| {
                name.0.iter().filter_map(|part| Some(part.as_ident()?.value.clone())).collect::<Vec<_>>().join(".")
            })
            .collect(),
        _ => left
            .schema()
            .columns()
            .into_iter()
            .map(|column| column.name)
            .filter(|name| right.schema().has_column_with_unqualified_name(name))
            .collect(),
    };
    let key = |side: &LogicalPlan, name: &str| {
        Ok::<_, Error>(Expr::Column(side.schema().qualified_field_with_unqualified_name(name)?.into()))
    };
    let mut conditions = vec![datafusion::logical_expr::lit(true)];
    let mut outputs = Vec::new();
    for name in &names {
        let own = key(&left, name)?;
        let other = key(&right, name)?;
        conditions.push(own.clone().eq(other.clone()));
        outputs.push(match kind {
            JoinType::Right => other,
            JoinType::Full => {
                FUNCTIONS.scalars["coalesce"].call(vec![own, other]).alias_qualified(Some("__using"), name)
            }
            _ => own,
        });
    }
    let joined = LogicalPlanBuilder::from(left).join_on(right, kind, conditions)?;
    let others: Vec<Column> =
        joined.schema().columns().into_iter().filter(|column| !names.contains(&column.name)).collect();
    outputs.extend(others.into_iter().map(Expr::Column));
    Ok(Some(joined.project(outputs)?.build()?))
}
