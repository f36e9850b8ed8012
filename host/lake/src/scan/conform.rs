//! Turning a file's columns into the table's: by field id, at any depth, whatever has been renamed, moved,
//! added, dropped or widened since the file was written.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, new_null_array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::{DataType, Field, FieldRef, Fields};
use iceberg::spec::{Literal, MappedField, NameMapping, NestedField, NestedFieldRef, Type};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY as FIELD_ID;
use serac_core::types::map_parts;
use serac_core::{ErrorKind, Result};

use crate::error::{Redacted, corrupt};
use crate::types::arrow_type;
use crate::values::{self, DefaultKind};

/// Values by field id.
pub(super) type Constants = HashMap<i32, Option<Literal>>;

pub(crate) fn id_of(field: &Field) -> Option<i32> {
    field.metadata().get(FIELD_ID)?.parse().ok()
}

/// The file's fields with their ids: its own, or else those of the table's name mapping.
pub(super) fn identified(stored: &Fields, mapping: Option<&NameMapping>) -> Result<Fields> {
    if stored.iter().any(|field| id_of(field).is_some()) {
        return Ok(stored.clone());
    }
    let mapping = mapping.ok_or_else(|| {
        ErrorKind::Unsupported.error("the file has no field ids, and the table has no `schema.name-mapping.default`")
    })?;
    let mapping: Vec<_> = mapping.fields().iter().collect();
    Ok(stored.iter().map(|field| mapped(field, field.name(), &mapping)).collect())
}

fn mapped(field: &Field, name: &str, mapping: &[&MappedField]) -> FieldRef {
    let Some(entry) = mapping.iter().find(|entry| entry.names().iter().any(|known| known == name)) else {
        return Arc::new(field.clone());
    };
    let nested: Vec<_> = entry.fields().iter().map(Arc::as_ref).collect();
    let data_type = match field.data_type() {
        DataType::Struct(members) => DataType::Struct(members.iter().map(|m| mapped(m, m.name(), &nested)).collect()),
        DataType::List(element) => DataType::List(mapped(element, "element", &nested)),
        DataType::Map(entries, sorted) => match map_parts(entries) {
            Ok((key, value)) => {
                let pair = vec![mapped(key, "key", &nested), mapped(value, "value", &nested)];
                DataType::Map(Arc::new(Field::new_struct(entries.name(), pair, false)), *sorted)
            }
            Err(_) => field.data_type().clone(),
        },
        leaf => leaf.clone(),
    };
    let id = entry.field_id().map(|id| (FIELD_ID.to_string(), id.to_string()));
    Arc::new(field.clone().with_data_type(data_type).with_metadata(id.into_iter().collect()))
}

/// The field with another type in place of each primitive one.
pub(super) fn with_leaves(field: &FieldRef, change: fn(&DataType) -> DataType) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(members) => DataType::Struct(members.iter().map(|own| with_leaves(own, change)).collect()),
        DataType::List(element) => DataType::List(with_leaves(element, change)),
        DataType::Map(entries, sorted) => DataType::Map(with_leaves(entries, change), *sorted),
        leaf => change(leaf),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// The `wanted` fields, out of the columns of a batch or the members of a struct.
pub(super) fn members(
    stored: &Fields,
    arrays: &[ArrayRef],
    rows: usize,
    wanted: &[NestedFieldRef],
    constants: &Constants,
) -> Result<Vec<ArrayRef>> {
    let member = |field: &NestedFieldRef| match stored.iter().position(|stored| id_of(stored) == Some(field.id)) {
        Some(index) => conform(&stored[index], &arrays[index], field, constants),
        None => {
            let value = constants.get(&field.id).unwrap_or(&field.initial_default).as_ref();
            if value.is_none() && field.required {
                return Err(corrupt(format!("the required column `{}` is missing", field.name)));
            }
            values::repeated(value, field, rows, DefaultKind::Initial)
        }
    };
    wanted.iter().map(member).collect()
}

fn conform(stored: &Field, array: &ArrayRef, wanted: &NestedField, constants: &Constants) -> Result<ArrayRef> {
    let data_type = arrow_type(&wanted.field_type)?;
    let nulls = array.nulls().cloned();
    if matches!(array.data_type(), DataType::Utf8View | DataType::BinaryView) {
        return conform(stored, &cast(array, stored.data_type())?, wanted, constants);
    }
    Ok(match (stored.data_type(), &*wanted.field_type, &data_type) {
        (DataType::Null, ..) => new_null_array(&data_type, array.len()),
        (DataType::Struct(stored), Type::Struct(wanted), DataType::Struct(fields)) => {
            let members = members(stored, array.as_struct().columns(), array.len(), wanted.fields(), constants)?;
            let whole = StructArray::try_new_with_length(fields.clone(), members, nulls, array.len())?;
            Arc::new(values::with_nulls_pushed_down(&whole, None)?)
        }
        (DataType::List(stored), Type::List(wanted), DataType::List(element)) => {
            let list = array.as_list::<i32>();
            let (offsets, used) = from_zero(list.offsets());
            let elements = list.values().slice(used.start, used.len());
            let elements = conform(stored, &elements, &wanted.element_field, constants)?;
            Arc::new(ListArray::try_new(element.clone(), offsets, elements, nulls)?)
        }
        (DataType::Map(stored, _), Type::Map(wanted), DataType::Map(entries, _)) => {
            let map = array.as_map();
            let (stored_key, stored_value) = map_parts(stored)?;
            let (key, value) = map_parts(entries)?;
            let (offsets, used) = from_zero(map.offsets());
            let keys = conform(stored_key, &map.keys().slice(used.start, used.len()), &wanted.key_field, constants)?;
            let values =
                conform(stored_value, &map.values().slice(used.start, used.len()), &wanted.value_field, constants)?;
            let pairs = StructArray::try_new(vec![key.clone(), value.clone()].into(), vec![keys, values], None)?;
            Arc::new(MapArray::try_new(entries.clone(), offsets, pairs, nulls, false)?)
        }
        (from, _, to) if from == to => array.clone(),
        (from, _, to) if widens(from, to) => {
            cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?
        }
        (from, field_type, _) => {
            return Err(corrupt(format!("column `{}` is {field_type}, but is stored as {from}", wanted.name)));
        }
    })
}

/// A slice of lists still has all the elements of its batch. These are its own, and offsets into just those.
fn from_zero(offsets: &OffsetBuffer<i32>) -> (OffsetBuffer<i32>, Range<usize>) {
    let used = offsets[0] as usize..offsets[offsets.len() - 1] as usize;
    (if used.start == 0 { offsets.clone() } else { OffsetBuffer::from_lengths(offsets.lengths()) }, used)
}

/// Iceberg's type promotions, and the other ways in which writers store the same values.
fn widens(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    match (from, to) {
        (Decimal128(_, from), Decimal128(_, to)) => from == to,
        _ if from.is_integer() => matches!(to, Int32 | Int64),
        (Float16 | Float32, Float32 | Float64) | (Time32(_) | Time64(_), Time64(_)) => true,
        (Date32 | Timestamp(..), Timestamp(..)) => true,
        (Binary, Utf8 | FixedSizeBinary(_)) | (Utf8 | FixedSizeBinary(_), Binary) => true,
        _ => false,
    }
}
