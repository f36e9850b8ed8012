//! Casts between primitive types, as Spark does them in ANSI mode.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Date32Array, Decimal128Array, FixedSizeBinaryArray, Int64Array,
    StringArray, new_null_array,
};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Float32Type, Float64Type, Int64Type, TimeUnit};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use serac_core::types::is_uuid;
use uuid::Uuid;

use super::parse;
use crate::syntax::types::type_name;
use crate::{Error, Result};

const TIMESTAMP_FORMAT: &str = "%Y-%m-%d %H:%M:%S%.f";
const MICROS_PER_SECOND: i64 = 1_000_000;

/// Whether DataFusion's own cast gives Spark's result. It can then see through the cast to skip files.
pub(super) fn is_native(from: &Field, to: &Field) -> bool {
    use DataType::*;
    let source = from.data_type();
    let target = to.data_type();
    (source == target && is_uuid(from) == is_uuid(to))
        || (source.is_signed_integer() && target.is_signed_integer() && source < target)
        || (source.is_numeric() && *target == Float64)
        || matches!((source, target), (Date32, Timestamp(..)) | (Timestamp(..), Timestamp(..)))
}

/// A value that does not convert is an error, or with `null_on_error` becomes NULL.
pub fn cast(values: &ArrayRef, from: &Field, to: &Field, null_on_error: bool) -> Result<ArrayRef> {
    if values.data_type().is_nested() && to.data_type().is_nested() {
        if null_on_error {
            return Err(Error::unsupported("TRY_CAST of a nested type"));
        }
        return super::assign::Assignment::CAST.apply(values, from, to);
    }
    if !values.data_type().is_null() && !can_cast(from, to) {
        return Err(Error::invalid(format!("cannot cast {} to {}", type_name(from), type_name(to))));
    }
    let converted = convert(values, from, to)?;
    if null_on_error || converted.logical_null_count() == values.logical_null_count() {
        return Ok(converted);
    }
    let failed = (0..values.len()).find(|row| converted.is_null(*row) && values.is_valid(*row)).unwrap_or_default();
    let value = ArrayFormatter::try_new(values, &FormatOptions::new())?.value(failed).to_string();
    Err(Error::bad_value(if values.data_type().is_numeric() {
        format!("overflow: {value} does not fit {}", type_name(to))
    } else {
        format!("cannot cast '{value}' to {}", type_name(to))
    }))
}

fn can_cast(from: &Field, to: &Field) -> bool {
    use DataType::*;
    match (from.data_type(), to.data_type()) {
        (source, _) if source.is_nested() => false,
        (source, Date32 | Time64(_) | Binary) if source.is_numeric() => false,
        (Date32 | Time64(_) | Interval(_), target) if target.is_numeric() => false,
        (source, Duration(_) | Interval(_)) if source.is_numeric() => false,
        (Utf8 | LargeUtf8 | Utf8View, FixedSizeBinary(_)) => is_uuid(to),
        (FixedSizeBinary(_), Utf8) => is_uuid(from),
        (source, target) => arrow::compute::can_cast_types(source, target),
    }
}

/// What does not convert becomes NULL.
fn convert(values: &ArrayRef, from: &Field, to: &Field) -> Result<ArrayRef> {
    use DataType::*;
    let lenient = |values: &dyn Array, to: &DataType| cast_with_options(values, to, &CastOptions::default());
    let micros = Timestamp(TimeUnit::Microsecond, None);
    Ok(match (values.data_type(), to.data_type()) {
        (Null, target) => new_null_array(target, values.len()),
        (LargeUtf8 | Utf8View, _) => convert(&lenient(values, &Utf8)?, from, to)?,
        (Dictionary(_, plain), _) => convert(&lenient(values, plain)?, from, to)?,
        (_, Utf8) => text(values, from)?,
        (Utf8, target) if *target != Binary => from_text(values.as_string(), target)?,
        // Spark rounds the shortest decimal that gives the double, so 1.005 goes up.
        (Float32 | Float64, target @ Decimal128(..)) => {
            let doubles = lenient(values, &Float64)?;
            from_text(
                &doubles.as_primitive::<Float64Type>().iter().map(|value| Some(value?.to_string())).collect(),
                target,
            )?
        }
        // Between timestamps and numbers, Spark counts seconds.
        (Timestamp(..), target) if target.is_numeric() => {
            let ticks = lenient(&lenient(values, &micros)?, &Int64)?;
            let ticks = ticks.as_primitive::<Int64Type>();
            if target.is_integer() {
                lenient(&ticks.unary::<_, Int64Type>(|micros| micros.div_euclid(MICROS_PER_SECOND)), target)?
            } else {
                lenient(&as_seconds(ticks)?, target)?
            }
        }
        (Duration(_), target) if target.is_numeric() => {
            let ticks = lenient(&lenient(values, &Duration(TimeUnit::Microsecond))?, &Int64)?;
            lenient(&as_seconds(ticks.as_primitive())?, target)?
        }
        (source, target @ Timestamp(..)) if source.is_numeric() => {
            let seconds = lenient(values, &Decimal128(38, 6))?;
            let ticks = seconds
                .as_primitive::<arrow::datatypes::Decimal128Type>()
                .unary_opt::<_, Int64Type>(|v| v.try_into().ok());
            lenient(&lenient(&ticks, &micros)?, target)?
        }
        (_, target) => lenient(values, target)?,
    })
}

fn as_seconds(micros: &Int64Array) -> Result<Decimal128Array> {
    Ok(micros.unary(i128::from).with_precision_and_scale(38, 6)?)
}

fn from_text(texts: &StringArray, target: &DataType) -> Result<ArrayRef> {
    let lenient = |values: &dyn Array| cast_with_options(values, target, &CastOptions::default());
    Ok(match target {
        DataType::Boolean => Arc::new(texts.iter().map(|text| parse::boolean(text?)).collect::<BooleanArray>()),
        DataType::Date32 => Arc::new(texts.iter().map(|text| parse::days(text?)).collect::<Date32Array>()),
        DataType::Decimal128(..) => {
            lenient(&texts.iter().map(|text| parse::plain_number(text?)).collect::<StringArray>())?
        }
        DataType::FixedSizeBinary(size) => {
            let parsed = texts.iter().map(|text| Some(Uuid::parse_str(text?.trim()).ok()?.into_bytes()));
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(parsed, *size)?)
        }
        DataType::Timestamp(unit @ (TimeUnit::Microsecond | TimeUnit::Nanosecond), zone) => {
            let ticks = texts.iter().map(|text| {
                let time = parse::timestamp(text?, zone.is_some())?;
                if *unit == TimeUnit::Nanosecond { time.timestamp_nanos_opt() } else { Some(time.timestamp_micros()) }
            });
            lenient(&ticks.collect::<Int64Array>())?
        }
        _ => lenient(&texts.iter().map(|text| text.map(str::trim)).collect::<StringArray>())?,
    })
}

/// Whether Spark and Arrow write the field's values differently.
pub fn has_own_text(field: &Field) -> bool {
    is_uuid(field) || field.data_type().is_floating() || matches!(field.data_type(), DataType::Timestamp(..))
}

fn text(values: &ArrayRef, from: &Field) -> Result<ArrayRef> {
    let strings: StringArray = match values.data_type() {
        _ if is_uuid(from) => {
            values.as_fixed_size_binary().iter().map(|id| Some(Uuid::from_slice(id?).ok()?.to_string())).collect()
        }
        DataType::Float32 => values.as_primitive::<Float32Type>().iter().map(|v| v.map(float_text)).collect(),
        DataType::Float64 => values.as_primitive::<Float64Type>().iter().map(|v| v.map(float_text)).collect(),
        DataType::Timestamp(..) => {
            let format_options = FormatOptions::new()
                .with_timestamp_format(Some(TIMESTAMP_FORMAT))
                .with_timestamp_tz_format(Some(TIMESTAMP_FORMAT));
            let padded = cast_with_options(values, &DataType::Utf8, &CastOptions { safe: true, format_options })?;
            let trimmed = padded
                .as_string::<i32>()
                .iter()
                .map(|text| text.map(|t| if t.contains('.') { t.trim_end_matches('0') } else { t }));
            trimmed.collect()
        }
        _ => return Ok(cast_with_options(values, &DataType::Utf8, &CastOptions::default())?),
    };
    Ok(Arc::new(strings))
}

/// As Java writes it.
fn float_text<F: Copy + Into<f64> + std::fmt::Debug + std::fmt::UpperExp>(value: F) -> String {
    let size = value.into().abs();
    if size.is_infinite() {
        return if value.into() < 0.0 { "-Infinity" } else { "Infinity" }.into();
    }
    if size == 0.0 || size.is_nan() || (1e-3..1e7).contains(&size) {
        return format!("{value:?}");
    }
    let scientific = format!("{value:E}");
    if scientific.contains('.') { scientific } else { scientific.replace('E', ".0E") }
}
