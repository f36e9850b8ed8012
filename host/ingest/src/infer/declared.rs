//! Column types that Parquet files declare.

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Field, Fields};
use serac_core::Result;

use crate::error::Place;
use crate::names::position;

/// Widens `known`, the column as earlier files have it, to hold `field` too.
pub(super) fn merge(known: &mut Option<Field>, field: &Field, place: &Place) -> Result<()> {
    let earlier = known.as_ref().unwrap_or(field);
    let wider = holding_both(earlier, field).ok_or_else(|| {
        place.error(format!(
            "the type is {} here and {} in an earlier file; create the table first",
            field.data_type(),
            earlier.data_type()
        ))
    })?;
    *known = Some(wider);
    Ok(())
}

fn holding_both(first: &Field, second: &Field) -> Option<Field> {
    use DataType::*;
    let data_type = match (first.data_type(), second.data_type()) {
        (Null, _) => return Some(second.clone().with_name(first.name())),
        (one, other) if one == other || other.is_null() => one.clone(),
        (Int32, Int64) | (Int64, Int32) => Int64,
        (Float32, Float64) | (Float64, Float32) => Float64,
        (Decimal128(precision, scale), Decimal128(other_precision, other_scale)) => {
            let whole_digits = i32::from(*precision) - i32::from(*scale);
            let other_whole_digits = i32::from(*other_precision) - i32::from(*other_scale);
            let scale = *scale.max(other_scale);
            let precision = u8::try_from(whole_digits.max(other_whole_digits) + i32::from(scale)).ok()?;
            (precision <= DECIMAL128_MAX_PRECISION).then_some(Decimal128(precision, scale))?
        }
        (Timestamp(unit, zone), Timestamp(other_unit, other_zone)) if zone == other_zone => {
            Timestamp(*unit.max(other_unit), zone.clone())
        }
        (Struct(members), Struct(others)) => Struct(all_members(members, others)?),
        (List(item), List(other)) => List(holding_both(item, other)?.into()),
        (Map(entries, sorted), Map(others, _)) => Map(holding_both(entries, others)?.into(), *sorted),
        _ => return None,
    };
    Some(first.clone().with_data_type(data_type))
}

fn all_members(first: &Fields, second: &Fields) -> Option<Fields> {
    let names: Vec<_> = first.iter().map(|member| member.name()).collect();
    let mut members = first.to_vec();
    for member in second {
        match position(&names, member.name()) {
            Some(index) => members[index] = holding_both(&members[index], member)?.into(),
            None => members.push(member.clone()),
        }
    }
    Some(members.into())
}

/// What no file gives a type, such as the items of lists that are all empty, is text.
pub(super) fn settled(field: &Field) -> Field {
    field.clone().with_data_type(match field.data_type() {
        DataType::Null => DataType::Utf8,
        DataType::Struct(members) => DataType::Struct(members.iter().map(|member| settled(member)).collect()),
        DataType::List(item) => DataType::List(settled(item).into()),
        DataType::Map(entries, sorted) => DataType::Map(settled(entries).into(), *sorted),
        other => other.clone(),
    })
}
