//! Bringing operands to one type, where DataFusion would choose another than Spark does.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{
    DataType, DurationMicrosecondType, Field, FieldRef, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit,
    TimeUnit,
};
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, ExprSchemable, cast};
use serac_core::types::is_uuid;

use super::kernel::Kernel;
use super::rewrite::spark_cast;
use crate::{Error, Result};

const INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);
const NANOS_PER_DAY: i128 = 86_400_000_000_000;

/// The type that text is read as beside these, and that dates and exact numbers give way to.
pub(super) fn leading_type<'a>(fields: impl Iterator<Item = &'a FieldRef> + Clone) -> Option<Field> {
    let first = |fits: fn(&Field) -> bool| fields.clone().find(|field| fits(field)).map(|field| field.as_ref().clone());
    let has = |fits: fn(&DataType) -> bool| fields.clone().any(|field| fits(field.data_type()));
    let plain = |data_type| Some(Field::new("", data_type, true));
    if has(DataType::is_floating) || (has(DataType::is_decimal) && has(DataType::is_string)) {
        let is_all_single = !has(|other| !matches!(other, DataType::Float32 | DataType::Null));
        return plain(if is_all_single { DataType::Float32 } else { DataType::Float64 });
    }
    if has(DataType::is_integer) && has(DataType::is_string) {
        return plain(DataType::Int64);
    }
    first(is_uuid)
        // Widening to nanoseconds fails past 2262, where narrowing would cut in silence.
        .or(first(|field| matches!(field.data_type(), DataType::Timestamp(TimeUnit::Nanosecond, _))))
        .or(first(|field| matches!(field.data_type(), DataType::Timestamp(..))))
        .or(first(|field| matches!(field.data_type(), DataType::Date32 | DataType::Time64(_) | DataType::Boolean)))
}

/// DataFusion would round a double to the decimal beside it, and read dates as nanoseconds, which end in 2262.
pub(super) fn unify<'a>(operands: impl IntoIterator<Item = &'a mut Expr>, schema: &DFSchema) -> Result<()> {
    let operands =
        operands.into_iter().map(|operand| Ok((operand.to_field(schema)?.1, operand))).collect::<Result<Vec<_>>>()?;
    let Some(leading) = leading_type(operands.iter().map(|(field, _)| field)) else { return Ok(()) };
    for (field, operand) in operands {
        match (field.data_type(), leading.data_type()) {
            (text, _) if text.is_string() => *operand = spark_cast(operand, &leading, false, schema)?,
            (number, DataType::Float64) if number.is_numeric() && *number != DataType::Float64 => {
                *operand = cast(operand.clone(), DataType::Float64)
            }
            (DataType::Date32, time @ DataType::Timestamp(..)) => *operand = cast(operand.clone(), time.clone()),
            (DataType::Timestamp(unit, _), fine @ DataType::Timestamp(TimeUnit::Nanosecond, _))
                if *unit != TimeUnit::Nanosecond =>
            {
                *operand = cast(operand.clone(), fine.clone())
            }
            _ => {}
        }
    }
    Ok(())
}

/// Unifies operands that are compared. Floats then have one zero and one NaN, as in Spark.
pub(super) fn compare<'a>(operands: impl IntoIterator<Item = &'a mut Expr>, schema: &DFSchema) -> Result<()> {
    let mut operands: Vec<_> = operands.into_iter().collect();
    unify(operands.iter_mut().map(|operand| &mut **operand), schema)?;
    let has_interval = operands.iter().any(|operand| matches!(operand.get_type(schema), Ok(DataType::Interval(_))));
    for operand in operands {
        let data_type = operand.get_type(schema)?;
        if has_interval && matches!(data_type, DataType::Interval(_) | DataType::Duration(_)) {
            *operand = Kernel::Normalise.call(vec![operand.clone()], Field::new("", INTERVAL, true));
        }
        if matches!(data_type, DataType::Map(..)) {
            return Err(Error::invalid("maps cannot be compared"));
        }
        if data_type.is_floating() {
            *operand = Kernel::Normalise.call(vec![operand.clone()], Field::new("", data_type, true));
        }
    }
    Ok(())
}

/// Arrow compares intervals field by field, so 48 hours would be less than one day.
pub(super) fn in_days(spans: &ArrayRef) -> Result<ArrayRef> {
    let carried = |days: i32, nanos: i128| {
        let days = i32::try_from(i128::from(days) + nanos.div_euclid(NANOS_PER_DAY));
        let days = days.map_err(|_| Error::bad_value("overflow: an interval is too long"))?;
        Ok(IntervalMonthDayNano::new(0, days, nanos.rem_euclid(NANOS_PER_DAY) as i64))
    };
    Ok(Arc::new(if let DataType::Duration(_) = spans.data_type() {
        let micros = arrow::compute::cast(spans, &DataType::Duration(TimeUnit::Microsecond))?;
        micros
            .as_primitive::<DurationMicrosecondType>()
            .try_unary::<_, IntervalMonthDayNanoType, Error>(|micros| carried(0, i128::from(micros) * 1000))?
    } else {
        arrow::compute::cast(spans, &INTERVAL)?.as_primitive::<IntervalMonthDayNanoType>().try_unary(
            |span| match span.months {
                0 => carried(span.days, span.nanoseconds.into()),
                _ => Err(Error::unsupported("comparing an interval of months or years")),
            },
        )?
    }))
}
