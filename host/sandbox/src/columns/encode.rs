//! A guest gets the values of its rows and nothing else. Arrow leaves other rows' data outside a slice and under
//! NULLs, so slices are trimmed and NULLs are blanked.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, FieldRef};

use super::types::{children, type_name, value_width};
use crate::{Error, Result, wire};

/// Flattens `columns` in pre-order. Where `present` is not set, every column is NULL.
pub(crate) fn encode_columns(
    columns: &[ArrayRef],
    fields: &[FieldRef],
    rows: usize,
    present: Option<&NullBuffer>,
) -> Result<Vec<wire::Array>> {
    if columns.len() != fields.len() || columns.iter().any(|column| column.len() != rows) {
        return Err(Error::host(format!("a batch does not hold {} columns of {rows} rows", fields.len())));
    }
    let mut flat = Vec::with_capacity(columns.len());
    std::iter::zip(columns, fields).try_for_each(|(column, field)| encode(column, field, present, &mut flat))?;
    Ok(flat)
}

pub(crate) fn wire_length(length: usize) -> Result<u32> {
    u32::try_from(length).map_err(|_| Error::host(format!("{length} values are too many for one batch")))
}

fn encode(array: &dyn Array, field: &Field, present: Option<&NullBuffer>, flat: &mut Vec<wire::Array>) -> Result<()> {
    let child_fields = children(field.data_type());
    if type_name(array.data_type()) != type_name(field.data_type())
        || children(array.data_type()).len() != child_fields.len()
    {
        return Err(wrong_type(array, field));
    }
    let nulls = NullBuffer::union(array.nulls(), present).filter(|nulls| nulls.null_count() > 0);
    let nulls = nulls.as_ref();
    let mut encoded = wire::Array {
        length: wire_length(array.len())?,
        validity: nulls.map(|nulls| pack_bits(nulls.inner())).unwrap_or_default(),
        offsets: Vec::new(),
        values: Vec::new(),
    };
    let mut child_arrays = Vec::new();
    let mut children_present = None;
    match array.data_type() {
        DataType::Boolean => {
            let values = array.as_boolean().values();
            encoded.values = nulls.map_or_else(|| pack_bits(values), |nulls| pack_bits(&(values & nulls.inner())));
        }
        DataType::Utf8 => {
            let strings = array.as_string::<i32>();
            encoded.values =
                Spans::encode(strings.value_offsets(), nulls, &mut encoded.offsets).bytes(strings.values());
        }
        DataType::Binary => {
            let blobs = array.as_binary::<i32>();
            encoded.values = Spans::encode(blobs.value_offsets(), nulls, &mut encoded.offsets).bytes(blobs.values());
        }
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            child_arrays.push(Spans::encode(lists.value_offsets(), nulls, &mut encoded.offsets).rows(lists.values())?);
        }
        DataType::Map(..) => {
            let maps = array.as_map();
            let spans = Spans::encode(maps.value_offsets(), nulls, &mut encoded.offsets);
            child_arrays = vec![spans.rows(maps.keys())?, spans.rows(maps.values())?];
        }
        DataType::Struct(_) => {
            child_arrays = array.as_struct().columns().to_vec();
            children_present = nulls;
        }
        _ => encoded.values = fixed_width_values(array, nulls).ok_or_else(|| wrong_type(array, field))?,
    }
    flat.push(encoded);
    std::iter::zip(&child_arrays, child_fields)
        .try_for_each(|(child, field)| encode(child, field, children_present, flat))
}

fn wrong_type(array: &dyn Array, field: &Field) -> Error {
    let name = field.name();
    let actual = array.data_type();
    let expected = field.data_type();
    Error::host(format!("a batch holds `{name}` as {actual}, but the schema says {expected}"))
}

fn fixed_width_values(array: &dyn Array, nulls: Option<&NullBuffer>) -> Option<Vec<u8>> {
    let width = value_width(array.data_type())?;
    let data = array.to_data();
    let start = data.offset() * width;
    let mut values = data.buffers().first()?.get(start..start + array.len() * width)?.to_vec();
    if let Some(nulls) = nulls {
        (!nulls.inner()).set_slices().for_each(|(from, to)| values[from * width..to * width].fill(0));
    }
    Some(values)
}

/// Starts at bit 0, and clears the bits past the end.
fn pack_bits(bits: &BooleanBuffer) -> Vec<u8> {
    let words = bits.bit_chunks();
    words.iter_padded().flat_map(u64::to_le_bytes).take(bits.len().div_ceil(8)).collect()
}

/// The stretches of an array's bytes or children that belong to values that are not NULL.
struct Spans(Vec<Range<usize>>);

impl Spans {
    /// Also writes the offsets as they are once the spans lie end to end.
    fn encode(offsets: &[i32], nulls: Option<&NullBuffer>, encoded: &mut Vec<u8>) -> Self {
        let mut spans: Vec<Range<usize>> = Vec::new();
        let mut end = 0i32;
        encoded.reserve(size_of_val(offsets));
        encoded.extend_from_slice(&end.to_le_bytes());
        for (row, bounds) in offsets.windows(2).enumerate() {
            if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
                end += bounds[1] - bounds[0];
                let span = bounds[0] as usize..bounds[1] as usize;
                match spans.last_mut() {
                    Some(last) if last.end == span.start => last.end = span.end,
                    _ => spans.push(span),
                }
            }
            encoded.extend_from_slice(&end.to_le_bytes());
        }
        Self(spans)
    }

    fn bytes(&self, all: &[u8]) -> Vec<u8> {
        self.0.iter().map(|span| &all[span.clone()]).collect::<Vec<_>>().concat()
    }

    fn rows(&self, all: &ArrayRef) -> Result<ArrayRef> {
        match self.0.as_slice() {
            [] => Ok(all.slice(0, 0)),
            [span] => Ok(all.slice(span.start, span.len())),
            spans => {
                let indices = UInt32Array::from_iter_values(spans.iter().cloned().flatten().map(|row| row as u32));
                take(all, &indices, None).map_err(|error| Error::host(format!("cannot trim a batch: {error}")))
            }
        }
    }
}
