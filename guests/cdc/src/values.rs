//! Ordering and showing values.

use std::cmp::Ordering;
use std::iter::zip;

use serac_sdk::{Batch, Input, Value};

const MAX_SHOWN_CHARACTERS: usize = 100;

/// Spark's order, in which NULL is the least and NaN the greatest. Both are of one type.
pub(crate) fn compare(left: Value<'_>, right: Value<'_>) -> Ordering {
    use Value::*;
    match (left, right) {
        (Long(left), Long(right))
        | (Time(left), Time(right))
        | (Timestamp(left), Timestamp(right))
        | (TimestampTz(left), TimestampTz(right))
        | (TimestampNs(left), TimestampNs(right))
        | (TimestampTzNs(left), TimestampTzNs(right)) => left.cmp(&right),
        (Int(left), Int(right)) | (Date(left), Date(right)) => left.cmp(&right),
        (Boolean(left), Boolean(right)) => left.cmp(&right),
        (Decimal { unscaled: left, .. }, Decimal { unscaled: right, .. }) => left.cmp(&right),
        (String(left), String(right)) => left.cmp(right),
        (Binary(left), Binary(right)) => left.cmp(right),
        (Uuid(left), Uuid(right)) => left.cmp(&right),
        (Float(left), Float(right)) => compare(Double(left.into()), Double(right.into())),
        (Double(left), Double(right)) => left.partial_cmp(&right).unwrap_or(left.is_nan().cmp(&right.is_nan())),
        (Struct(left), Struct(right)) => first_difference(zip(left.fields(), right.fields()).map(|(a, b)| (a.1, b.1))),
        (List(left), List(right)) => {
            first_difference(zip(left.iter(), right.iter())).then(left.len().cmp(&right.len()))
        }
        (left, right) => (left != Null).cmp(&(right != Null)),
    }
}

fn first_difference<'a>(pairs: impl Iterator<Item = (Value<'a>, Value<'a>)>) -> Ordering {
    pairs.map(|(left, right)| compare(left, right)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

pub(crate) fn shown_key(batch: &Batch, key: &[Input], row: usize) -> String {
    key.iter().map(|part| shown(batch.column(*part).value(row))).collect::<Vec<_>>().join(", ")
}

pub(crate) fn shown(value: Value<'_>) -> String {
    match value {
        Value::Int(number) => number.to_string(),
        Value::Long(number) => number.to_string(),
        Value::String(text) => text.chars().take(MAX_SHOWN_CHARACTERS).collect(),
        Value::Uuid(bytes) => format!("{:032x}", u128::from_be_bytes(bytes)),
        Value::Date(days) => format!("day {days} after 1970"),
        Value::Timestamp(micros) | Value::TimestampTz(micros) => format!("{micros} microseconds after 1970"),
        Value::Struct(record) => record.fields().map(|(_, member)| shown(member)).collect::<Vec<_>>().join(", "),
        _ => "...".into(),
    }
}
