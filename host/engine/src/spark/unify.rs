//! Bringing operands to one type, where DataFusion would choose another than Spark does.

use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, ExprSchemable, cast};
use serac_lake::types::is_uuid;

use super::Kernel;
use super::rewrite::spark_cast;
use crate::{Error, Result};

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
            _ => {}
        }
    }
    Ok(())
}

/// Unifies operands that are compared. Floats then have one zero and one NaN, as in Spark.
pub(super) fn compare<'a>(operands: impl IntoIterator<Item = &'a mut Expr>, schema: &DFSchema) -> Result<()> {
    let mut operands: Vec<_> = operands.into_iter().collect();
    unify(operands.iter_mut().map(|operand| &mut **operand), schema)?;
    for operand in operands {
        let data_type = operand.get_type(schema)?;
        if matches!(data_type, DataType::Map(..)) {
            return Err(Error::invalid("maps cannot be compared"));
        }
        if data_type.is_floating() {
            *operand = Kernel::Normalise.call(vec![operand.clone()], Field::new("", data_type, true));
        }
    }
    Ok(())
}
