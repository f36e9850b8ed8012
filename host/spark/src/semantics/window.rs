//! Window functions that DataFusion gets wrong.
//!
//! Its sliding aggregates take rows back out, which leaves stale rows after an empty frame, a stale minimum, and
//! rounding errors. Its `lead` and `lag` lose rows with `IGNORE NULLS`.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray, UInt64Array};
use arrow::compute::kernels::zip::zip;
use arrow::compute::{filter, is_not_null, take};
use arrow::datatypes::{DataType, FieldRef, Schema};
use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, ScalarValue, internal_datafusion_err};
use datafusion::error::Result as DfResult;
use datafusion::logical_expr::expr::{NullTreatment, WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{
    AggregateUDF, Expr, ExprSchemable, LogicalPlan, PartitionEvaluator, Signature, Volatility, WindowFrameBound,
    WindowFunctionDefinition, WindowUDFImpl, lit,
};
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion::physical_expr::expressions::Column;

use super::scalars::exactly;
use super::sum::CheckedSum;
use crate::{Error, Result};

/// A bare number beside a date counts days. DataFusion would read it as months.
pub(super) fn settle_frame(window: &mut WindowFunctionParams, schema: &DFSchema) -> Result<()> {
    let order = window.order_by.first().map(|sort| sort.expr.get_type(schema)).transpose()?;
    for bound in [&mut window.window_frame.start_bound, &mut window.window_frame.end_bound] {
        let (WindowFrameBound::Preceding(distance) | WindowFrameBound::Following(distance)) = bound else { continue };
        match (distance, &order) {
            (ScalarValue::UInt64(Some(rows)), _) if *rows > i32::MAX as u64 => {
                return Err(Error::invalid("a window's bound must fit an INT"));
            }
            (ScalarValue::Utf8(Some(days)), Some(DataType::Date32)) if days.parse::<u32>().is_ok() => *days += " DAYS",
            (ScalarValue::Utf8(Some(number)), Some(time)) if time.is_temporal() && number.parse::<f64>().is_ok() => {
                return Err(Error::invalid(format!("a RANGE of time needs an INTERVAL, not {number}")));
            }
            _ => {}
        }
    }
    Ok(())
}

/// For a plan whose types are settled.
pub fn replace_windows(plan: LogicalPlan) -> Result<LogicalPlan> {
    let replace = |plan: LogicalPlan| {
        if !matches!(plan, LogicalPlan::Window(_)) {
            return Ok(Transformed::no(plan));
        }
        let names = NamePreserver::new(&plan);
        plan.map_expressions(|expr| {
            let name = names.save(&expr);
            let mut call = expr.unalias();
            if let Expr::WindowFunction(window) = &mut call {
                replace_function(window)?;
            }
            Ok(Transformed::yes(name.restore(call)))
        })
    };
    Ok(plan.transform_up_with_subqueries(replace)?.data)
}

fn replace_function(WindowFunction { fun, params }: &mut WindowFunction) -> Result<()> {
    let own = match (&*fun, fun.name()) {
        // These are sound in a frame that only shrinks, and computing them anew would take quadratic time.
        (WindowFunctionDefinition::AggregateUDF(aggregate), name)
            if params.window_frame.end_bound.is_unbounded()
                && (name == "count" || aggregate.inner().is::<CheckedSum>()) =>
        {
            return Ok(());
        }
        (WindowFunctionDefinition::AggregateUDF(aggregate), _) if !params.window_frame.is_ever_expanding() => {
            params.args.push(params.filter.take().map_or(lit(true), |condition| *condition));
            Window::Sliding { aggregate: aggregate.clone(), is_distinct: std::mem::take(&mut params.distinct) }
        }
        (_, name @ ("lead" | "lag")) if params.null_treatment == Some(NullTreatment::IgnoreNulls) => {
            let rows = match (params.args.len() > 1).then(|| params.args.remove(1)) {
                None => 1,
                Some(Expr::Literal(ScalarValue::Int32(Some(rows)), _)) => i64::from(rows),
                Some(_) => return Err(Error::unsupported("IGNORE NULLS with an offset that is not a plain INT")),
            };
            Window::Shift(if name == "lead" { rows } else { -rows })
        }
        _ => return Ok(()),
    };
    *fun = WindowFunctionDefinition::WindowUDF(Arc::new(own.into()));
    Ok(())
}

#[derive(Debug, Eq, Hash, PartialEq)]
enum Window {
    /// Computed anew for each frame, as in Spark. The last argument says which rows count.
    Sliding { aggregate: Arc<AggregateUDF>, is_distinct: bool },
    /// So many values ahead, not counting NULLs. A second argument is the default.
    Shift(i64),
}

impl WindowUDFImpl for Window {
    fn name(&self) -> &str {
        match self {
            Self::Sliding { aggregate, .. } => aggregate.name(),
            Self::Shift(_) => "shift",
        }
    }

    fn signature(&self) -> &Signature {
        static ANY: LazyLock<Signature> = LazyLock::new(|| Signature::variadic_any(Volatility::Immutable));
        &ANY
    }

    fn field(&self, call: WindowUDFFieldArgs) -> DfResult<FieldRef> {
        let field = match (self, call.input_fields()) {
            (Self::Sliding { aggregate, .. }, [values @ .., _]) => aggregate.return_field(values)?.as_ref().clone(),
            (Self::Shift(_), [value, ..]) => value.as_ref().clone().with_nullable(true),
            _ => return Err(internal_datafusion_err!("{self:?} has no argument")),
        };
        Ok(Arc::new(field.with_name(call.name())))
    }

    fn partition_evaluator(&self, call: PartitionEvaluatorArgs) -> DfResult<Box<dyn PartitionEvaluator>> {
        let (aggregate, is_distinct) = match self {
            Self::Sliding { aggregate, is_distinct } => (aggregate.clone(), *is_distinct),
            Self::Shift(rows) => return Ok(Box::new(Shift(*rows))),
        };
        let fields = call.input_fields().split_last().map_or(&[][..], |(_, values)| values);
        let columns = fields.iter().enumerate().map(|(index, field)| Arc::new(Column::new(field.name(), index)) as _);
        let builder = AggregateExprBuilder::new(aggregate, columns.collect())
            .schema(Arc::new(Schema::new(fields)))
            .alias(self.name())
            .with_distinct(is_distinct)
            .with_ignore_nulls(call.ignore_nulls());
        Ok(Box::new(Sliding { aggregate: builder.build()?, arguments: fields.len() }))
    }
}

#[derive(Debug)]
struct Sliding {
    aggregate: AggregateFunctionExpr,
    arguments: usize,
}

impl PartitionEvaluator for Sliding {
    fn uses_window_frame(&self) -> bool {
        true
    }

    fn supports_bounded_execution(&self) -> bool {
        true
    }

    fn evaluate(&mut self, values: &[ArrayRef], frame: &Range<usize>) -> DfResult<ScalarValue> {
        let mut accumulator = self.aggregate.create_accumulator()?;
        if !frame.is_empty() {
            let counted =
                arrow::compute::cast(&values[self.arguments].slice(frame.start, frame.len()), &DataType::Boolean)?;
            let in_frame = |values: &ArrayRef| filter(&values.slice(frame.start, frame.len()), counted.as_boolean());
            accumulator.update_batch(&values[..self.arguments].iter().map(in_frame).collect::<Result<Vec<_>, _>>()?)?;
        }
        accumulator.evaluate()
    }
}

#[derive(Debug)]
struct Shift(i64);

impl PartitionEvaluator for Shift {
    fn evaluate_all(&mut self, arguments: &[ArrayRef], rows: usize) -> DfResult<ArrayRef> {
        let values = &arguments[0];
        let is_valid = is_not_null(&arguments[0])?;
        let valid: Vec<_> = is_valid.values().set_indices().collect();
        let shifted = |row: usize| {
            let index = match self.0 {
                0 => return Some(row as u64),
                1.. => valid.partition_point(|other| *other <= row) as i64 + self.0 - 1,
                _ => valid.partition_point(|other| *other < row) as i64 + self.0,
            };
            valid.get(usize::try_from(index).ok()?).map(|row| *row as u64)
        };
        let indexes: UInt64Array = (0..rows).map(shifted).collect();
        let found = take(values, &indexes, None)?;
        let Some(default) = arguments.get(1) else { return Ok(found) };
        Ok(zip(&is_not_null(&indexes)?, &found, &exactly(default, found.data_type())?)?)
    }
}
