//! `CAST`, as Spark does it in ANSI mode.

mod assign;
mod flat;
pub mod text;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, make_array, new_null_array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field};

pub use self::assign::Assignment;
pub use self::flat::convert;
use crate::time::Zone;
use crate::time::text::{date_text, undated_time};
use crate::types::Type;
use crate::value::{Builder, Reader, Value};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Cast {
    pub zone: Zone,
    /// Text with only a time gets the date of this instant. With none, such text is refused.
    pub now: Option<i64>,
    /// Whether a value that does not convert becomes NULL, and not an error.
    pub is_try: bool,
}

pub fn can_cast(from: &Type, to: &Type) -> bool {
    use Type::*;
    let is_exact = |number: &Type| number.is_integral() || number.is_decimal();
    match (from, to) {
        _ if from == to => true,
        (Null, _) | (_, String) => true,
        (String, _) => !to.is_nested() && *to != Null,
        (Array(_), Array(_)) | (Map(..), Map(..)) | (Struct(_), Struct(_)) => {
            from.parts().len() == to.parts().len() && from.parts().iter().zip(to.parts()).all(|(a, b)| can_cast(a, b))
        }
        (Binary | Fixed(_) | Uuid, Binary | Fixed(_) | Uuid) => true,
        (YearMonth(..), YearMonth(..)) | (DayTime(..), DayTime(..)) => true,
        (YearMonth(..) | DayTime(..) | Time, number) | (number, YearMonth(..) | DayTime(..)) => is_exact(number),
        (Boolean | Timestamp | TimestampNs, number) | (number, Boolean | Timestamp | TimestampNs)
            if number.is_numeric() =>
        {
            true
        }
        _ => (from.is_numeric() && to.is_numeric()) || (from.is_date_or_timestamp() && to.is_date_or_timestamp()),
    }
}

pub fn check_cast(from: &Type, to: &Type) -> Result<()> {
    if can_cast(from, to) { Ok(()) } else { Err(Error::invalid(format!("cannot cast {from} to {to}"))) }
}

/// Whether every value converts, and stays apart from every other.
pub fn loses_nothing(from: &Type, to: &Type) -> bool {
    let (precision, scale) = from.digits();
    match to {
        _ if from == to => true,
        Type::Decimal(wider, finer) if from.is_integral() || from.is_decimal() => {
            scale <= i32::from(*finer) && precision - scale <= i32::from(wider - finer)
        }
        Type::Double => matches!(from, Type::Float | Type::TinyInt | Type::SmallInt | Type::Int),
        _ => from.is_integral() && to.is_integral() && from.bits() < to.bits(),
    }
}

impl Cast {
    /// One whose results never depend on the day.
    pub const fn in_zone(zone: Zone) -> Self {
        Self { zone, now: None, is_try: false }
    }

    pub fn apply(self, values: &ArrayRef, from: &Type, to: &Type) -> Result<ArrayRef> {
        if from == to && *values.data_type() == to.arrow() {
            return Ok(values.clone());
        }
        let is_widening = (loses_nothing(from, to) && from != to) || (from.is_integral() && *to == Type::Double);
        match from {
            Type::Null => Ok(new_null_array(&to.arrow(), values.len())),
            _ if is_widening => Ok(arrow::compute::cast(values, &to.arrow())?),
            _ if to.is_nested() && !self.is_try => {
                let target = to.parts();
                let parts = parts_of(values)?.into_iter().zip(from.parts()).zip(target);
                let parts = parts.map(|((part, from), to)| self.apply(&part, from, to)).collect::<Result<_>>()?;
                with_parts(values, &to.arrow(), parts)
            }
            _ => self.row_by_row(values, from, to),
        }
    }

    fn row_by_row(self, values: &ArrayRef, from: &Type, to: &Type) -> Result<ArrayRef> {
        let reader = Reader::new(values)?;
        let mut builder = Builder::new(to, values.len());
        for row in 0..values.len() {
            builder.push(&self.value(&reader.get(row), from, to)?)?;
        }
        builder.finish()
    }

    pub fn value<'a>(self, value: &'a Value<'a>, from: &Type, to: &Type) -> Result<Value<'a>> {
        Ok(match (value, to) {
            (Value::Null, _) => Value::Null,
            (_, Type::String) => text::of(value, from, self.zone)?,
            (Value::List(items), _) => {
                let types = from.parts().into_iter().zip(to.parts()).cycle();
                items.iter().zip(types).map(|(item, (from, to))| self.value(item, from, to)).collect::<Result<_>>()?
            }
            (Value::Map(entries), _) => {
                let entry = |(key, value): &'a (Value<'a>, Value<'a>)| {
                    let key = Self { is_try: false, ..self }.value(key, &from.key(), &to.key())?;
                    Ok((key, self.value(value, &from.element(), &to.element())?))
                };
                Value::Map(entries.iter().map(entry).collect::<Result<_>>()?)
            }
            _ => match self.flat(value, from, to)? {
                Some(converted) => converted,
                None if self.is_try => Value::Null,
                None => return Err(failure(value, from, to, self.zone)),
            },
        })
    }

    /// Of a value that is neither nested nor NULL, to anything but text. `None` if it does not convert.
    pub fn flat<'a>(self, value: &'a Value<'a>, from: &Type, to: &Type) -> Result<Option<Value<'a>>> {
        match convert(value, from, to, self.zone) {
            None if *from == Type::String && to.is_zoned() => self.on_today(value.text(), to),
            converted => Ok(converted),
        }
    }

    fn on_today(self, text: &str, to: &Type) -> Result<Option<Value<'static>>> {
        let Some((time, own_zone)) = undated_time(text) else { return Ok(None) };
        let Some(now) = self.now else {
            let error = Error::bad_value(format!("'{text}' has no date, so as a {to} it would differ from day to day"));
            return Err(error.advise("put a date before the time"));
        };
        let today = own_zone.unwrap_or(self.zone).date_of(now);
        let dated = Value::from(format!("{} {time}", date_text(today)));
        Ok(convert(&dated, &Type::String, to, self.zone).map(|value| value.owned()))
    }
}

fn failure(value: &Value<'_>, from: &Type, to: &Type, zone: Zone) -> Error {
    let shown = text::shown(value, from, zone);
    Error::bad_value(match from {
        Type::String | Type::Binary | Type::Fixed(_) => format!("cannot cast '{shown}' to {to}"),
        _ => format!("overflow: {shown} does not fit {to}"),
    })
}

/// A struct's members, a list's elements, or a map's keys and values. What only NULL rows hold is left out.
pub fn parts_of(values: &ArrayRef) -> Result<Vec<ArrayRef>> {
    Ok(match values.data_type() {
        DataType::Struct(members) => (0..members.len()).map(|index| member_of(values, index)).collect::<Result<_>>()?,
        DataType::List(_) => vec![used(values, values.as_list::<i32>().values())?],
        DataType::Map(..) => vec![used(values, values.as_map().keys())?, used(values, values.as_map().values())?],
        _ => Vec::new(),
    })
}

/// How many elements each row of a list or a map has. A NULL has none.
pub fn lengths(values: &ArrayRef) -> impl Iterator<Item = usize> + '_ {
    let ranges = offsets(values).windows(2).enumerate();
    ranges.map(|(row, ends)| if values.is_null(row) { 0 } else { (ends[1] - ends[0]) as usize })
}

fn offsets(values: &ArrayRef) -> &[i32] {
    values.as_map_opt().map_or_else(|| values.as_list::<i32>().value_offsets(), MapArray::value_offsets)
}

fn used(values: &ArrayRef, elements: &ArrayRef) -> Result<ArrayRef> {
    let offsets = offsets(values);
    let start = offsets[0] as usize;
    let count = offsets[values.len()] as usize - start;
    if values.null_count() == 0 || lengths(values).sum::<usize>() == count {
        return Ok(elements.slice(start, count));
    }
    let indexes = offsets.iter().zip(lengths(values)).flat_map(|(start, length)| *start..*start + length as i32);
    Ok(arrow::compute::take(elements, &arrow::array::Int32Array::from_iter_values(indexes), None)?)
}

/// NULL wherever its struct is.
pub fn member_of(structs: &ArrayRef, index: usize) -> Result<ArrayRef> {
    let member = structs.as_struct().column(index);
    if structs.null_count() == 0 || member.data_type().is_null() {
        return Ok(member.clone());
    }
    let nulls = NullBuffer::union(structs.nulls(), member.nulls());
    Ok(make_array(member.to_data().into_builder().nulls(nulls).build()?))
}

/// The rows of `like`, with other [parts](parts_of).
pub fn with_parts(like: &ArrayRef, data_type: &DataType, mut parts: Vec<ArrayRef>) -> Result<ArrayRef> {
    let nulls = like.nulls().cloned();
    let offsets = || OffsetBuffer::from_lengths(lengths(like));
    let members =
        |field: &Field| if let DataType::Struct(members) = field.data_type() { members.clone() } else { [].into() };
    Ok(match data_type {
        DataType::List(element) => Arc::new(ListArray::try_new(element.clone(), offsets(), parts.remove(0), nulls)?),
        DataType::Map(entries, _) => {
            let pairs = StructArray::try_new(members(entries), parts, None)?;
            Arc::new(MapArray::try_new(entries.clone(), offsets(), pairs, nulls, false)?)
        }
        DataType::Struct(fields) => {
            Arc::new(StructArray::try_new_with_length(fields.clone(), parts, nulls, like.len())?)
        }
        other => return Err(Error::internal(format!("{other} has no parts"))),
    })
}
