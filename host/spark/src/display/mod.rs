//! Values as text and as JSON.

mod parse;

use std::fmt::Write;

use arrow::array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow::datatypes::Field;

pub use self::parse::from_json;
use crate::Result;
use crate::cast::text::shown;
use crate::time::text::{clock_text, date_text};
use crate::time::{SECOND, Zone, split};
use crate::types::Type;
use crate::value::{Reader, Value};

/// In the metadata of a result's field, the session's time zone.
pub(crate) const ZONE_KEY: &str = "serac.zone";

fn type_of(values: &ArrayRef, field: &Field) -> Result<Type> {
    Type::of(&field.clone().with_data_type(values.data_type().clone()))
}

/// Each value as `CAST(... AS STRING)` gives it, but bytes in hexadecimal and nested values as JSON.
pub fn text(values: &ArrayRef, field: &Field) -> Result<StringArray> {
    let data_type = type_of(values, field)?;
    let zone = field.metadata().get(ZONE_KEY).and_then(|name| Zone::parse(name)).unwrap_or_default();
    let reader = Reader::new(values)?;
    let cell = |value: &Value<'_>| {
        if data_type.is_nested() { json(value, &data_type) } else { shown(value, &data_type, zone) }
    };
    Ok((0..values.len()).map(|row| reader.get(row).present().map(cell)).collect())
}

/// An object for each row, with every column in order.
pub fn json_rows(batch: &RecordBatch) -> Result<Vec<String>> {
    let names: Vec<_> = batch.schema_ref().fields().iter().map(|field| string(field.name()) + ":").collect();
    Ok(joined(batch, &names)?.into_iter().map(|cells| format!("{{{cells}}}")).collect())
}

/// An array for each row.
pub fn json_arrays(batch: &RecordBatch) -> Result<Vec<String>> {
    Ok(joined(batch, &vec![String::new(); batch.num_columns()])?
        .into_iter()
        .map(|cells| format!("[{cells}]"))
        .collect())
}

fn joined(batch: &RecordBatch, prefixes: &[String]) -> Result<Vec<String>> {
    let mut rows = vec![String::new(); batch.num_rows()];
    for (index, (values, field)) in batch.columns().iter().zip(batch.schema_ref().fields()).enumerate() {
        let data_type = type_of(values, field)?;
        let reader = Reader::new(values)?;
        for (row, text) in rows.iter_mut().enumerate() {
            _ = write!(
                text,
                "{}{}{}",
                if index == 0 { "" } else { "," },
                prefixes[index],
                json(&reader.get(row), &data_type)
            );
        }
    }
    Ok(rows)
}

pub fn json(value: &Value<'_>, data_type: &Type) -> String {
    let plain = |value: &Value<'_>, data_type: &Type| shown(value, data_type, Zone::UTC);
    let object = |entries: Vec<(String, String)>| {
        format!(
            "{{{}}}",
            entries.iter().map(|(key, value)| format!("{}:{value}", string(key))).collect::<Vec<_>>().join(",")
        )
    };
    match (value, data_type) {
        (Value::Null, _) => "null".into(),
        (Value::List(items), Type::Array(element)) => {
            format!("[{}]", items.iter().map(|item| json(item, element)).collect::<Vec<_>>().join(","))
        }
        (Value::List(items), _) => object(
            items
                .iter()
                .zip(data_type.members())
                .map(|(item, own)| (own.name.clone(), json(item, &own.data_type)))
                .collect(),
        ),
        (Value::Map(entries), Type::Map(key_type, value_type)) => {
            let key = |key| if key_type.is_nested() { json(key, key_type) } else { plain(key, key_type) };
            object(entries.iter().map(|(own, value)| (key(own), json(value, value_type))).collect())
        }
        (Value::Integer(ticks), _) if data_type.is_timestamp() => string(&iso(*ticks, data_type)),
        _ if *data_type == Type::Boolean || (data_type.is_numeric() && value.float().is_finite()) => {
            plain(value, data_type)
        }
        _ => string(&plain(value, data_type)),
    }
}

/// An instant is in UTC, whatever the session's zone.
fn iso(ticks: i64, data_type: &Type) -> String {
    let per_micro = if data_type.has_nanoseconds() { 1000 } else { 1 };
    let (days, time) = split(ticks.div_euclid(per_micro));
    let nanos = format!(".{:09}", time % SECOND * 1000 + ticks.rem_euclid(per_micro));
    let fraction = nanos.trim_end_matches("000").trim_end_matches('.');
    format!("{}T{}{fraction}{}", date_text(days), clock_text(time), if data_type.is_zoned() { "Z" } else { "" })
}

fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
