//! From a query's conditions to the files and pages that can be skipped.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, UInt64Array};
use datafusion::catalog::Session;
use datafusion::common::pruning::PruningStatistics;
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use datafusion::physical_optimizer::pruning::PruningPredicate;
use serac_lake::scan::{Bounds, BoundsTest, Filter, KeyColumn, Zones};
use serac_lake::spec::NestedFieldRef;
use serac_lake::types::{arrow_schema, arrow_type};
use serac_spark::Result;

/// A filter that keeps every row for which all `conditions` hold. Those about other columns are left out.
pub fn filter(conditions: &[Expr], fields: &[NestedFieldRef], state: &dyn Session) -> Result<Filter> {
    let filters = conditions.iter().map(|condition| of(&unnormalize_col(condition.clone()), fields, state));
    Ok(Filter::All(filters.collect::<Result<_>>()?))
}

fn of(condition: &Expr, fields: &[NestedFieldRef], state: &dyn Session) -> Result<Filter> {
    let keys = match condition {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
            Operator::And => return Ok(Filter::All(vec![of(left, fields, state)?, of(right, fields, state)?])),
            Operator::Or => return Ok(Filter::Any(vec![of(left, fields, state)?, of(right, fields, state)?])),
            Operator::Eq | Operator::IsNotDistinctFrom => {
                key_set(left, std::slice::from_ref(right), *op != Operator::Eq, fields)
            }
            _ => None,
        },
        Expr::InList(list) if !list.negated => key_set(&list.expr, &list.list, false, fields),
        Expr::Literal(ScalarValue::Boolean(Some(false) | None), _) => return Ok(Filter::NOTHING),
        _ => None,
    };
    Ok(keys.or_else(|| by_bounds(condition, fields, state)).unwrap_or(Filter::EVERYTHING))
}

/// Keys also rule out buckets and bloom filters, which bounds cannot.
fn key_set(column: &Expr, values: &[Expr], null_matches: bool, fields: &[NestedFieldRef]) -> Option<Filter> {
    let field = field_of(column.try_as_col()?, fields)?;
    let values = values.iter().map(|value| value.as_literal().cloned()).collect::<Option<Vec<_>>>()?;
    let keys = KeyColumn { field: field.clone(), values: ScalarValue::iter_to_array(values).ok()?, null_matches };
    (*keys.values.data_type() == arrow_type(&field.field_type).ok()?).then(|| Filter::among(&keys))
}

fn by_bounds(condition: &Expr, fields: &[NestedFieldRef], state: &dyn Session) -> Option<Filter> {
    let used = condition.column_refs().into_iter().map(|column| field_of(column, fields).cloned());
    let fields = used.collect::<Option<Vec<_>>>().filter(|used| !used.is_empty())?;
    let schema = arrow_schema(&fields).ok()?;
    let physical = state.create_physical_expr(condition.clone(), &DFSchema::try_from(schema.clone()).ok()?).ok()?;
    let predicate = PruningPredicate::try_new(physical, schema).ok().filter(|predicate| !predicate.always_true())?;
    Some(Filter::Bounds(Arc::new(Predicate { predicate, fields })))
}

fn field_of<'a>(column: &Column, fields: &'a [NestedFieldRef]) -> Option<&'a NestedFieldRef> {
    fields.iter().find(|field| field.name == column.name)
}

#[derive(Debug)]
struct Predicate {
    predicate: PruningPredicate,
    fields: Vec<NestedFieldRef>,
}

impl BoundsTest for Predicate {
    fn fields(&self) -> Vec<NestedFieldRef> {
        self.fields.clone()
    }

    fn keep(&self, zones: &dyn Zones) -> Vec<bool> {
        let columns =
            self.fields.iter().filter_map(|field| Some((field.name.as_str(), zones.bounds(field)?))).collect();
        // A test that fails on some bound only costs the chance to skip.
        self.predicate.prune(&Known { zones: zones.count(), columns }).unwrap_or_else(|_| vec![true; zones.count()])
    }
}

/// DataFusion asks only whether no, some or all rows are NULL, so each zone is presented as having two rows.
struct Known<'a> {
    zones: usize,
    columns: Vec<(&'a str, Bounds)>,
}

impl Known<'_> {
    fn bounds(&self, column: &Column) -> Option<&Bounds> {
        self.columns.iter().find(|(name, _)| *name == column.name).map(|(_, bounds)| bounds)
    }
}

impl PruningStatistics for Known<'_> {
    fn min_values(&self, column: &Column) -> Option<ArrayRef> {
        Some(self.bounds(column)?.lower.clone())
    }

    fn max_values(&self, column: &Column) -> Option<ArrayRef> {
        Some(self.bounds(column)?.upper.clone())
    }

    fn num_containers(&self) -> usize {
        self.zones
    }

    fn null_counts(&self, column: &Column) -> Option<ArrayRef> {
        let Bounds { may_hold_null, may_hold_value, .. } = self.bounds(column)?;
        let counts =
            may_hold_null.iter().zip(may_hold_value).map(|(null, value)| u64::from(*null) * (2 - u64::from(*value)));
        Some(Arc::new(UInt64Array::from_iter_values(counts)))
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        Some(Arc::new(UInt64Array::from_value(2, self.zones)))
    }

    fn contained(&self, _: &Column, _: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}
