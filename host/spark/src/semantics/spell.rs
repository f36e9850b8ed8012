//! Values that a function takes as text, written as Spark writes them.

use arrow::datatypes::{DataType, Field};
use datafusion::common::DFSchema;
use datafusion::logical_expr::type_coercion::functions::fields_with_udf;
use datafusion::logical_expr::{Expr, ExprSchemable, ScalarUDF};

use super::cast::has_own_text;
use super::rewrite::spark_cast;
use crate::{Error, Result};

fn as_text(operand: &mut Expr, schema: &DFSchema) -> Result<()> {
    *operand = spark_cast(operand, &Field::new("", DataType::Utf8, true), false, schema)?;
    Ok(())
}

pub(super) fn operands<'a>(operands: impl IntoIterator<Item = &'a mut Expr>, schema: &DFSchema) -> Result<()> {
    for operand in operands {
        let (_, field) = operand.to_field(schema)?;
        if field.data_type().is_nested() {
            return Err(Error::unsupported("concatenating nested values"));
        }
        if has_own_text(&field) || field.data_type().is_primitive() || *field.data_type() == DataType::Boolean {
            as_text(operand, schema)?;
        }
    }
    Ok(())
}

/// Converts the arguments that DataFusion would otherwise turn into text by Arrow's rules.
pub(super) fn arguments(function: &ScalarUDF, arguments: &mut [Expr], schema: &DFSchema) -> Result<()> {
    let fields = arguments.iter().map(|argument| Ok(argument.to_field(schema)?.1)).collect::<Result<Vec<_>>>()?;
    let is_plain = |data_type: &DataType| {
        data_type.is_string() || data_type.is_integer() || matches!(data_type, DataType::Null | DataType::Boolean)
    };
    match (function.name(), fields.first().map(|field| field.data_type())) {
        ("format_string", _) if fields.iter().any(|field| !is_plain(field.data_type())) => {
            let error = Error::unsupported("`format_string` of anything but strings, whole numbers and booleans");
            Err(error.advise("CAST the value to a DECIMAL or a STRING, and use concat"))
        }
        ("array_to_string", Some(DataType::List(element))) if has_own_text(element) => {
            let texts = Field::new("", DataType::new_list(DataType::Utf8, true), true);
            spark_cast(&arguments[0], &texts, false, schema).map(|texts| arguments[0] = texts)
        }
        _ if fields.iter().any(|field| has_own_text(field)) => {
            // A call that fits no signature is refused later.
            let taken = fields_with_udf(&fields, function).unwrap_or_default();
            let indexes =
                (0..taken.len()).filter(|index| has_own_text(&fields[*index]) && taken[*index].data_type().is_string());
            indexes.into_iter().try_for_each(|index| as_text(&mut arguments[index], schema))
        }
        _ => Ok(()),
    }
}
