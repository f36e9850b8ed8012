//! Converts a file's column to a table's, through structs, lists and maps.

use std::fmt::Display;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, UInt32Array, new_null_array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{is_null, nullif, take};
use arrow::datatypes::{DataType, Field, FieldRef, Fields};
use arrow::error::ArrowError;
use arrow::row::{RowConverter, SortField};
use serac_core::{Error, Result};

use super::leaf;
use super::schema::{Column, Kind};
use crate::Defaults;
use crate::columns::{MISSING, first_repeat};
use crate::error::Place;
use crate::names::Matcher;
use crate::spelling::Spelling;

/// Where the values of an array are in the file.
pub(super) struct Origin<'a> {
    pub place: &'a Place<'a>,
    /// The row that an index of the array belongs to.
    pub row: &'a dyn Fn(usize) -> u64,
}

impl Origin<'_> {
    pub fn place_of(&self, index: usize) -> Place<'_> {
        self.place.in_row((self.row)(index))
    }

    pub fn error(&self, index: usize, message: impl Display) -> Error {
        self.place_of(index).error(message)
    }

    /// Refuses NULL in a `NOT NULL` field, unless the struct around it is NULL.
    pub fn check_present(&self, values: &ArrayRef, field: &Field, parent: Option<&NullBuffer>) -> Result<()> {
        if field.is_nullable() || values.null_count() == 0 {
            return Ok(());
        }
        let is_missing = |index: &usize| values.is_null(*index) && parent.is_none_or(|parent| parent.is_valid(*index));
        (0..values.len()).find(is_missing).map_or(Ok(()), |index| Err(self.error(index, MISSING)))
    }
}

pub(super) fn convert(
    values: &ArrayRef,
    from: &Column,
    to: &FieldRef,
    defaults: &Defaults,
    origin: &Origin,
    spelling: &mut Spelling,
) -> Result<ArrayRef> {
    match (&from.kind, to.data_type()) {
        (Kind::Leaf(from), _) => leaf::convert(values, from, to, origin, spelling),
        (Kind::Struct(from), DataType::Struct(to)) => convert_struct(values, from, to, defaults, origin, spelling),
        (Kind::List(from), DataType::List(to)) => convert_list(values, from, to, defaults, origin, spelling),
        (Kind::Map(from), DataType::Map(to, _)) => convert_map(values, from, to, defaults, origin, spelling),
        (Kind::Struct(_), _) => Err(mismatch("struct", to, origin.place)),
        (Kind::List(_), _) => Err(mismatch("list", to, origin.place)),
        (Kind::Map(_), _) => Err(mismatch("map", to, origin.place)),
    }
}

pub(super) fn mismatch(from: impl Display, to: &Field, place: &Place) -> Error {
    place.error(format!(
        "the file's type, {from}, does not suit the table's, {}; load it into a new table, and INSERT with a CAST",
        to.data_type()
    ))
}

fn convert_struct(
    values: &ArrayRef,
    from: &[Column],
    to: &Fields,
    defaults: &Defaults,
    origin: &Origin,
    spelling: &mut Spelling,
) -> Result<ArrayRef> {
    let failed = |error: ArrowError| origin.place.error(error);
    let mut matcher = Matcher::default();
    let positions =
        matcher.in_table(to, from.iter().map(|member| member.name.as_str()), origin.place, crate::NewNames::Refuse)?;
    let mut members = Vec::new();
    for (position, field) in to.iter().enumerate() {
        let origin = Origin { place: &origin.place.field(field.name()), row: origin.row };
        let defaults = defaults.of(field);
        let member = match (positions.iter().position(|given| *given == position), &defaults.value) {
            (Some(index), _) => {
                convert(&member(values, index).map_err(failed)?, &from[index], field, defaults, &origin, spelling)?
            }
            (None, Some(default)) => take(default, &UInt32Array::from_value(0, values.len()), None).map_err(failed)?,
            (None, None) => new_null_array(field.data_type(), values.len()),
        };
        origin.check_present(&member, field, values.nulls())?;
        members.push(member);
    }
    let whole = StructArray::try_new_with_length(to.clone(), members, values.nulls().cloned(), values.len());
    Ok(Arc::new(whole.map_err(failed)?))
}

/// NULL where the struct is, since what lies there is no value.
fn member(structs: &ArrayRef, index: usize) -> std::result::Result<ArrayRef, ArrowError> {
    let member = structs.as_struct().column(index);
    if structs.null_count() == 0 || member.data_type().is_null() {
        return Ok(member.clone());
    }
    nullif(member, &is_null(structs)?)
}

/// The items of lists or the entries of maps, with offsets from 0. A slice holds those of other rows as well.
pub(super) fn items(values: &ArrayRef) -> (OffsetBuffer<i32>, ArrayRef) {
    let (offsets, all): (_, ArrayRef) = match values.as_map_opt() {
        Some(maps) => (maps.offsets(), Arc::new(maps.entries().clone())),
        None => (values.as_list::<i32>().offsets(), values.as_list::<i32>().values().clone()),
    };
    let start = offsets[0] as usize;
    let end = offsets[values.len()] as usize;
    (OffsetBuffer::from_lengths(offsets.lengths()), all.slice(start, end - start))
}

/// The index of the list or the map that holds an item.
fn owner(offsets: &[i32], item: usize) -> usize {
    offsets.partition_point(|offset| *offset as usize <= item) - 1
}

fn convert_list(
    values: &ArrayRef,
    from: &Column,
    to: &FieldRef,
    defaults: &Defaults,
    origin: &Origin,
    spelling: &mut Spelling,
) -> Result<ArrayRef> {
    let (offsets, items) = items(values);
    let origin = Origin { place: origin.place, row: &|item| (origin.row)(owner(&offsets, item)) };
    let items = convert(&items, from, to, defaults.of_element(), &origin, spelling)?;
    origin.check_present(&items, to, None)?;
    let lists = ListArray::try_new(to.clone(), offsets.clone(), items, values.nulls().cloned());
    Ok(Arc::new(lists.map_err(|error| origin.place.error(error))?))
}

/// `from` and `to` are the maps' entries.
fn convert_map(
    values: &ArrayRef,
    from: &Column,
    to: &FieldRef,
    defaults: &Defaults,
    origin: &Origin,
    spelling: &mut Spelling,
) -> Result<ArrayRef> {
    let failed = |error: ArrowError| origin.place.error(error);
    let DataType::Struct(pair) = to.data_type() else { return Err(mismatch("map", to, origin.place)) };
    let (offsets, entries) = items(values);
    let of_entries = Origin { place: origin.place, row: &|entry| (origin.row)(owner(&offsets, entry)) };
    let mut parts = Vec::new();
    for ((part, from), to) in entries.as_struct().columns().iter().zip(from.key_and_value(origin.place)?).zip(pair) {
        let part = convert(part, from, to, defaults.of(to), &of_entries, spelling)?;
        of_entries.check_present(&part, to, None)?;
        parts.push(part);
    }
    let entries = StructArray::try_new(pair.clone(), parts, None).map_err(failed)?;
    let maps =
        MapArray::try_new(to.clone(), offsets.clone(), entries, values.nulls().cloned(), false).map_err(failed)?;
    match first_with_repeated_key(&maps).map_err(failed)? {
        Some(index) => Err(origin.error(index, "the map has a key twice")),
        None => Ok(Arc::new(maps)),
    }
}

fn first_with_repeated_key(maps: &MapArray) -> std::result::Result<Option<usize>, ArrowError> {
    let converter = RowConverter::new(vec![SortField::new(maps.key_type().clone())])?;
    let keys = converter.convert_columns(std::slice::from_ref(maps.keys()))?;
    let repeats = |ends: &[i32]| first_repeat((ends[0]..ends[1]).map(|entry| keys.row(entry as usize))).is_some();
    Ok(maps.offsets().windows(2).position(repeats))
}
