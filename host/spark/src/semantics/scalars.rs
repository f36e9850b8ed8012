//! Spark functions that no library has.

use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray, TimestampMicrosecondArray};
use arrow::compute::kernels::numeric;
use arrow::compute::{CastOptions, cast_with_options, try_binary};
use arrow::datatypes::{DataType, Decimal128Type, Field, FieldRef, Int64Type, TimeUnit, TimestampMicrosecondType};
use arrow::error::ArrowError;
use chrono::{DateTime, Datelike, NaiveDateTime, Timelike, Weekday};
use datafusion::error::Result as DfResult;
use datafusion::logical_expr::type_coercion::binary::comparison_coercion;
use datafusion::logical_expr::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility,
};

use super::unify::leading_type;
use crate::{Error, Result};

/// DataFusion names `CAST(x AS INT)` as it names `x`, and then takes `max` of the one for `max` of the other.
/// This function has the type's name as a second argument. It is taken out again once names are settled.
pub const NAMED_CAST: &str = "as_type";

/// Stands in for DataFusion's `coalesce`, which refuses a timestamp beside text, until its arguments are unified.
pub(super) const COALESCE: &str = "first_not_null";

/// Stands in for a cast to text of anything but binary, for a function that refuses other types when it is planned.
pub const AS_TEXT: &str = "as_text";

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Scalar {
    AsText,
    Div,
    Hash,
    Truncate,
    NamedCast,
    Coalesce,
    /// A stand-in too, for a `CASE`.
    If,
}

impl Scalar {
    pub const ALL: [Self; 7] =
        [Self::AsText, Self::If, Self::Coalesce, Self::Div, Self::Hash, Self::Truncate, Self::NamedCast];
}

impl ScalarUDFImpl for Scalar {
    fn name(&self) -> &str {
        match self {
            Self::AsText => AS_TEXT,
            Self::Div => "div",
            Self::Hash => "hash",
            Self::Truncate => "date_trunc",
            Self::NamedCast => NAMED_CAST,
            Self::Coalesce => COALESCE,
            Self::If => "if",
        }
    }

    fn signature(&self) -> &Signature {
        static TWO: LazyLock<Signature> = LazyLock::new(|| Signature::any(2, Volatility::Immutable));
        static MANY: LazyLock<Signature> = LazyLock::new(|| Signature::variadic_any(Volatility::Immutable));
        if matches!(self, Self::AsText | Self::Coalesce | Self::If | Self::Hash) { &MANY } else { &TWO }
    }

    fn aliases(&self) -> &[String] {
        static NAMES: LazyLock<[String; 3]> = LazyLock::new(|| ["coalesce", "ifnull", "nvl"].map(String::from));
        if *self == Self::Coalesce { &*NAMES } else { &[] }
    }

    fn return_type(&self, arguments: &[DataType]) -> DfResult<DataType> {
        let all = |fits: fn(&DataType) -> bool| arguments.iter().all(|argument| fits(argument) || argument.is_null());
        match (self, arguments) {
            (Self::Div, _) if all(|number| number.is_integer() || number.is_decimal()) => Ok(DataType::Int64),
            (Self::Div, _) => Err(Error::invalid("DIV takes whole numbers and decimals").into()),
            (Self::AsText, [value]) => Ok(if value.is_binary() { value.clone() } else { DataType::Utf8 }),
            (Self::Hash, _) => Ok(DataType::Int32),
            (Self::Truncate, [_, time @ DataType::Timestamp(TimeUnit::Microsecond, _)]) => Ok(time.clone()),
            (Self::Coalesce, results) | (Self::If, [DataType::Boolean | DataType::Null, results @ ..])
                if *self != Self::If || results.len() == 2 =>
            {
                let common = results.iter().try_fold(DataType::Null, |common, next| comparison_coercion(&common, next));
                Ok(common.ok_or_else(|| Error::invalid("the results of `coalesce` or `if` have no type in common"))?)
            }
            (Self::If, _) => Err(Error::invalid("write if(condition, value, other value)").into()),
            (Self::NamedCast, [value, _]) => Ok(value.clone()),
            _ => Err(Error::invalid(format!("`{}` cannot take these arguments", self.name())).into()),
        }
    }

    fn return_field_from_args(&self, call: ReturnFieldArgs) -> DfResult<FieldRef> {
        if let (Self::NamedCast, [value, _]) = (self, call.arg_fields) {
            return Ok(value.clone());
        }
        let results = match (self, call.arg_fields) {
            (Self::If, [_, results @ ..]) if results.len() == 2 => results,
            (Self::Coalesce, results) => results,
            _ => &[],
        };
        if let Some(leading) = leading_type(results.iter()) {
            return Ok(leading.with_nullable(true).into());
        }
        let types: Vec<_> = call.arg_fields.iter().map(|field| field.data_type().clone()).collect();
        Ok(Field::new(self.name(), self.return_type(&types)?, true).into())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> DfResult<ColumnarValue> {
        let argument = |index: usize| call.args[index].to_array(call.number_rows);
        Ok(ColumnarValue::Array(match self {
            Self::Div => div(&argument(0)?, &argument(1)?)?,
            Self::Hash => Arc::new(super::hash::hash(
                &(0..call.args.len()).map(argument).collect::<DfResult<Vec<_>>>()?,
                call.number_rows,
            )?),
            Self::Truncate => truncated(&argument(0)?, &argument(1)?)?,
            Self::AsText | Self::NamedCast | Self::Coalesce | Self::If => {
                return Err(Error::unsupported("a cast, `coalesce` or `if` in this place").into());
            }
        }))
    }
}

pub(super) fn exactly(values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(values, to, &CastOptions { safe: false, ..CastOptions::default() })?)
}

fn div(dividends: &ArrayRef, divisors: &ArrayRef) -> Result<ArrayRef> {
    let scale =
        |values: &ArrayRef| if let DataType::Decimal128(_, scale) = values.data_type() { Some(*scale) } else { None };
    let Some(scale) = scale(dividends).max(scale(divisors)) else {
        return Ok(numeric::div(&exactly(dividends, &DataType::Int64)?, &exactly(divisors, &DataType::Int64)?)?);
    };
    let [dividends, divisors] =
        [dividends, divisors].map(|values| exactly(values, &DataType::Decimal128(38, scale.max(0))));
    let quotient = |a: i128, b: i128| {
        let whole = a.checked_div(b).ok_or(ArrowError::DivideByZero)?;
        i64::try_from(whole).map_err(|_| ArrowError::ArithmeticOverflow(format!("{whole} does not fit bigint")))
    };
    Ok(Arc::new(try_binary::<_, _, _, Int64Type>(
        dividends?.as_primitive::<Decimal128Type>(),
        divisors?.as_primitive::<Decimal128Type>(),
        quotient,
    )?))
}

/// DataFusion's own works in nanoseconds, which end in 2262.
fn truncated(units: &ArrayRef, times: &ArrayRef) -> Result<ArrayRef> {
    let truncate = |unit: &str, time: NaiveDateTime| {
        let date = time.date();
        let start = match unit.to_lowercase().as_str() {
            "year" | "yyyy" | "yy" => date.with_ordinal(1),
            "quarter" => date.with_day(1)?.with_month0(date.month0() / 3 * 3),
            "month" | "mm" | "mon" => date.with_day(1),
            "week" => date.week(Weekday::Mon).checked_first_day(),
            "day" | "dd" => Some(date),
            "hour" => return date.and_hms_opt(time.hour(), 0, 0),
            "minute" => return date.and_hms_opt(time.hour(), time.minute(), 0),
            "second" => return time.with_nanosecond(0),
            "millisecond" => return time.with_nanosecond(time.nanosecond() / 1_000_000 * 1_000_000),
            "microsecond" => return Some(time),
            _ => None,
        };
        start?.and_hms_opt(0, 0, 0)
    };
    let units = exactly(units, &DataType::Utf8)?;
    let times = times.as_primitive::<TimestampMicrosecondType>();
    let results = units.as_string::<i32>().iter().zip(times).map(|(unit, micros)| {
        Some(truncate(unit?, DateTime::from_timestamp_micros(micros?)?.naive_utc())?.and_utc().timestamp_micros())
    });
    Ok(Arc::new(results.collect::<TimestampMicrosecondArray>().with_data_type(times.data_type().clone())))
}
