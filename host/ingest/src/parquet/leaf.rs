//! Converts values that are not nested to a column's type, exactly or not at all.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Decimal256Type, FieldRef, Float64Type};
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use serac_core::Result;
use uuid::Uuid;

use super::convert::{Origin, mismatch};
use super::schema::Leaf;
use super::temporal;
use crate::Defaults;
use crate::columns::Column;
use crate::row::Value;
use crate::spelling::Spelling;

pub(super) fn convert(
    values: &ArrayRef,
    from: &Leaf,
    to: &FieldRef,
    origin: &Origin,
    spelling: &mut Spelling,
) -> Result<ArrayRef> {
    use DataType::*;
    let failed = |error: ArrowError| origin.place.error(error);
    from.check_supported(origin.place)?;
    if !fits_own_precision(values) {
        return Err(origin.place.error("a decimal has more digits than the file's own type for it"));
    }
    match (&from.data_type, to.data_type()) {
        (Null, target) => Ok(new_null_array(target, values.len())),
        (Date32 | Date64 | Timestamp(..), Date32 | Timestamp(..)) | (Time32(_) | Time64(_), Time64(_)) => {
            temporal::convert(values, from, to.data_type(), origin)
        }
        (source, Utf8) if source.is_temporal() => temporal::to_text(values, from, origin),
        (_, Utf8) if from.is_uuid() => {
            let written = |id: Option<&[u8]>| Some(Uuid::from_slice(id?).ok()?.to_string());
            Ok(Arc::new(values.as_fixed_size_binary().iter().map(written).collect::<StringArray>()))
        }
        (Utf8 | Binary | FixedSizeBinary(_), Utf8) => Ok(Arc::new(checked_text(values, origin)?)),
        (_, Utf8) => Ok(Arc::new(printed(values).map_err(failed)?)),
        (Utf8 | Binary | FixedSizeBinary(_), Binary) => bytes(values).map_err(failed),
        (source, target) if source == target => Ok(values.clone()),
        (Binary | FixedSizeBinary(_), FixedSizeBinary(length)) => fixed_bytes(values, *length, origin),
        (Utf8, _) => parsed(&checked_text(values, origin)?, |text| Value::String(text.into()), to, origin, spelling),
        (source, target) if source.is_numeric() && target.is_numeric() => match reversible_cast(values, target) {
            Some(converted) => Ok(converted),
            // The rules for text find the value that would change, and tell why.
            None => parsed(&digits(values, target).map_err(failed)?, |text| Value::Literal(text), to, origin, spelling),
        },
        (source, _) => Err(mismatch(source, to, origin.place)),
    }
}

fn fits_own_precision(values: &ArrayRef) -> bool {
    match values.data_type() {
        DataType::Decimal128(precision, _) => {
            values.as_primitive::<Decimal128Type>().validate_decimal_precision(*precision).is_ok()
        }
        DataType::Decimal256(precision, _) => {
            values.as_primitive::<Decimal256Type>().validate_decimal_precision(*precision).is_ok()
        }
        _ => true,
    }
}

/// The cast, if casting back gives the same values.
fn reversible_cast(values: &ArrayRef, target: &DataType) -> Option<ArrayRef> {
    let source = values.data_type();
    // Arrow rounds twice between floats and decimals, so the way back proves nothing.
    if (source.is_floating() && target.is_decimal()) || (source.is_decimal() && target.is_floating()) {
        return None;
    }
    let converted = cast(values, target).ok()?;
    let back = cast(&converted, source).ok()?;
    (back.as_ref() == values.as_ref() && fits_own_precision(&converted)).then_some(converted)
}

/// A float stands for its shortest decimal. A whole one keeps all its digits, unless it stays a float.
fn digits(values: &ArrayRef, target: &DataType) -> std::result::Result<StringArray, ArrowError> {
    let shortest = printed(values)?;
    if !values.data_type().is_floating() || target.is_floating() {
        return Ok(shortest);
    }
    let doubles = cast(values, &DataType::Float64)?;
    let exact = |(value, shortest): (Option<f64>, Option<&str>)| match value? {
        value if value.fract() == 0.0 => Some(format!("{value:.0}")),
        _ => shortest.map(String::from),
    };
    Ok(doubles.as_primitive::<Float64Type>().iter().zip(&shortest).map(exact).collect())
}

fn printed(values: &ArrayRef) -> std::result::Result<StringArray, ArrowError> {
    let formatter = ArrayFormatter::try_new(values, &FormatOptions::new())?;
    let one = |index| values.is_valid(index).then(|| formatter.value(index).try_to_string()).transpose();
    (0..values.len()).map(one).collect()
}

fn parsed(
    texts: &StringArray,
    value: impl Fn(&str) -> Value,
    to: &FieldRef,
    origin: &Origin,
    spelling: &mut Spelling,
) -> Result<ArrayRef> {
    // Whether NULL is allowed depends on the struct around the value.
    let field = Arc::new(to.as_ref().clone().with_nullable(true));
    let mut column = Column::new(&field, &Defaults::default(), origin.place)?;
    for (index, text) in texts.iter().enumerate() {
        column.push(&text.map_or(Value::Null, &value), &origin.place_of(index), spelling)?;
    }
    column.finish().map_err(|error| origin.place.error(error))
}

fn bytes(values: &ArrayRef) -> std::result::Result<ArrayRef, ArrowError> {
    match values.as_string_view_opt() {
        Some(texts) => cast(&texts.clone().to_binary_view(), &DataType::Binary),
        None => cast(values, &DataType::Binary),
    }
}

/// The decoder checks the encoding only of columns that are marked as UTF-8.
fn checked_text(values: &ArrayRef, origin: &Origin) -> Result<StringArray> {
    let bytes = bytes(values).map_err(|error| origin.place.error(error))?;
    let bytes = bytes.as_binary::<i32>();
    StringArray::try_from_binary(bytes.clone()).or_else(|_| {
        let text = |(index, bytes): (usize, Option<&[u8]>)| {
            let text = bytes.map(|bytes| std::str::from_utf8(bytes).map(String::from)).transpose();
            text.map_err(|_| origin.error(index, "the bytes are not UTF-8, as STRING needs"))
        };
        bytes.iter().enumerate().map(text).collect()
    })
}

fn fixed_bytes(values: &ArrayRef, length: i32, origin: &Origin) -> Result<ArrayRef> {
    let bytes = bytes(values).map_err(|error| origin.place.error(error))?;
    let misfits = |value: Option<&[u8]>| value.is_some_and(|value| value.len() != length as usize);
    if let Some(index) = bytes.as_binary::<i32>().iter().position(misfits) {
        return Err(origin.error(index, format!("the value does not have the column's length of {length} bytes")));
    }
    cast(&bytes, &DataType::FixedSizeBinary(length)).map_err(|error| origin.place.error(error))
}
