//! Values as text and as JSON.

use std::fmt::Write;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray, StructArray};
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::{DataType, Field};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use serac_core::types::{is_uuid, map_parts};

use crate::Result;
use crate::semantics::cast::{cast as spark_cast, has_own_text};

/// Each value as `CAST(... AS STRING)` gives it, but bytes in hexadecimal and nested values as JSON.
pub fn text(values: &ArrayRef, field: &Field) -> Result<StringArray> {
    if values.data_type().is_nested() {
        let texts = json(values, field)?.into_iter().enumerate();
        return Ok(texts.map(|(row, text)| values.is_valid(row).then_some(text)).collect());
    }
    if has_own_text(field) || values.data_type().is_string() {
        return Ok(spark_cast(values, field, &Field::new("", DataType::Utf8, true), false)?.as_string().clone());
    }
    let formatter = ArrayFormatter::try_new(values, &FormatOptions::new())?;
    let nulls = values.logical_nulls();
    let prefix = if values.data_type().is_binary() && !is_uuid(field) { "0x" } else { "" };
    let cell = |row| match &nulls {
        Some(nulls) if nulls.is_null(row) => Ok(None),
        _ => Ok(Some(format!("{prefix}{}", formatter.value(row).try_to_string()?))),
    };
    (0..values.len()).map(cell).collect()
}

/// An object for each row, with every column in order.
pub fn json_rows(batch: &RecordBatch) -> Result<Vec<String>> {
    let rows: ArrayRef = std::sync::Arc::new(StructArray::from(batch.clone()));
    json(&rows, &Field::new("", rows.data_type().clone(), false))
}

/// An array for each row.
pub fn json_arrays(batch: &RecordBatch) -> Result<Vec<String>> {
    let columns = batch.columns().iter().zip(batch.schema_ref().fields()).map(|(values, field)| json(values, field));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let row = |row: usize| format!("[{}]", columns.iter().map(|column| &*column[row]).collect::<Vec<_>>().join(","));
    Ok((0..batch.num_rows()).map(row).collect())
}

fn json(values: &ArrayRef, field: &Field) -> Result<Vec<String>> {
    let rows = 0..values.len();
    let range =
        |offsets: &[i32], row: usize| (offsets[row] - offsets[0]) as usize..(offsets[row + 1] - offsets[0]) as usize;
    let mut texts: Vec<String> = match values.data_type() {
        DataType::Struct(members) => {
            let mut objects = vec![String::from("{"); values.len()];
            for (index, (member, column)) in members.iter().zip(values.as_struct().columns()).enumerate() {
                let comma = if index == 0 { "" } else { "," };
                let name = string(member.name());
                for (object, value) in objects.iter_mut().zip(json(column, member)?) {
                    _ = write!(object, "{comma}{name}:{value}");
                }
            }
            objects.into_iter().map(|object| object + "}").collect()
        }
        DataType::LargeList(element) | DataType::FixedSizeList(element, _) => {
            json(&cast(values, &DataType::List(element.clone()))?, field)?
        }
        DataType::List(element) => {
            let list = values.as_list::<i32>();
            let elements = json(&used(list.values(), list.value_offsets()), element)?;
            rows.map(|row| format!("[{}]", elements[range(list.value_offsets(), row)].join(","))).collect()
        }
        DataType::Map(entries, _) => {
            let map = values.as_map();
            let (key, value) = map_parts(entries)?;
            let keys = text(&used(map.keys(), map.value_offsets()), key)?;
            let pairs = keys.iter().zip(json(&used(map.values(), map.value_offsets()), value)?);
            let pairs: Vec<_> =
                pairs.map(|(key, value)| format!("{}:{value}", string(key.unwrap_or_default()))).collect();
            rows.map(|row| format!("{{{}}}", pairs[range(map.value_offsets(), row)].join(","))).collect()
        }
        DataType::Timestamp(..) => {
            let iso =
                cast_with_options(values, &DataType::Utf8, &CastOptions { safe: false, ..CastOptions::default() })?;
            iso.as_string::<i32>().iter().map(|time| string(time.unwrap_or_default())).collect()
        }
        other if other.is_nested() => return Err(crate::Error::unsupported(format!("showing values of type {other}"))),
        other => {
            let is_bare = other.is_numeric() || *other == DataType::Boolean;
            let cell = |text: &str| match text {
                "NaN" | "Infinity" | "-Infinity" => string(text),
                _ if is_bare => text.to_string(),
                _ => string(text),
            };
            text(values, field)?.iter().map(|text| cell(text.unwrap_or_default())).collect()
        }
    };
    if let Some(nulls) = values.logical_nulls() {
        texts.iter_mut().zip(&nulls).filter(|(_, valid)| !valid).for_each(|(text, _)| *text = "null".into());
    }
    Ok(texts)
}

/// A slice of lists or maps still holds the elements of the rows around it.
fn used(elements: &ArrayRef, offsets: &[i32]) -> ArrayRef {
    let start = offsets.first().map_or(0, |offset| *offset as usize);
    let end = offsets.last().map_or(0, |offset| *offset as usize);
    elements.slice(start, end - start)
}

fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
