//! From Arrow's arrays to the buffers of the task interface.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;

use super::export;
use crate::{Error, Field, Result, Type, raw};

/// Adds the buffers of `array`, trimmed to its slice, and then those of its children.
pub(super) fn flatten(array: &dyn Array, field: &Field, flat: &mut Vec<raw::Array>) -> Result<()> {
    let mismatch = || {
        let (name, wanted, given) = (field.name(), field.data_type(), array.data_type());
        Error::new(format!("`{name}` is of type {wanted}, and cannot hold an Arrow array of {given}"))
    };
    let (mut offsets, mut values) = (Vec::new(), Vec::new());
    let mut children: Vec<ArrayRef> = Vec::new();
    match (field.data_type(), array.data_type()) {
        (Type::Boolean, DataType::Boolean) => values = bits(array.as_boolean().values()),
        (Type::String, DataType::Utf8) => {
            let strings = array.as_string::<i32>();
            values = strings.value_data()[rebase(strings.value_offsets(), &mut offsets)].to_vec();
        }
        (Type::Binary, DataType::Binary) => {
            let blobs = array.as_binary::<i32>();
            values = blobs.value_data()[rebase(blobs.value_offsets(), &mut offsets)].to_vec();
        }
        (Type::List(_), DataType::List(_)) => {
            let span = rebase(array.as_list::<i32>().value_offsets(), &mut offsets);
            children.push(array.as_list::<i32>().values().slice(span.start, span.len()));
        }
        (Type::Map(_), DataType::Map(..)) => {
            let span = rebase(array.as_map().value_offsets(), &mut offsets);
            children = array.as_map().entries().slice(span.start, span.len()).columns().to_vec();
        }
        (Type::Struct(fields), DataType::Struct(given)) if fields.len() == given.len() => {
            let by_name = |child: &Field| array.as_struct().column_by_name(child.name()).cloned().ok_or_else(mismatch);
            children = fields.iter().map(by_name).collect::<Result<_>>()?;
        }
        (wanted, given) => {
            let width = wanted.width().filter(|_| holds(wanted, given)).ok_or_else(mismatch)?;
            let data = array.to_data();
            values = data.buffers()[0].as_slice()[data.offset() * width..][..array.len() * width].to_vec();
        }
    }
    let validity = array.nulls().map(|nulls| bits(nulls.inner())).unwrap_or_default();
    flat.push(raw::Array { length: array.len() as u32, validity, offsets, values });
    std::iter::zip(&children, field.data_type().children()).try_for_each(|(child, field)| flatten(child, field, flat))
}

/// A time zone only changes how an instant is shown, and the host checks a decimal's digits.
fn holds(wanted: &Type, given: &DataType) -> bool {
    match (&export::data_type(wanted), given) {
        (DataType::Timestamp(wanted, Some(_)), DataType::Timestamp(given, Some(_))) => wanted == given,
        (DataType::Decimal128(_, wanted), DataType::Decimal128(_, given)) => wanted == given,
        (wanted, given) => wanted == given,
    }
}

/// Writes the offsets as they are from 0, and returns the span that they cover.
fn rebase(offsets: &[i32], rebased: &mut Vec<u8>) -> Range<usize> {
    let (first, last) = (offsets[0], offsets[offsets.len() - 1]);
    rebased.extend(offsets.iter().flat_map(|offset| (offset - first).to_le_bytes()));
    first as usize..last as usize
}

fn bits(bits: &BooleanBuffer) -> Vec<u8> {
    bits.sliced().as_slice()[..bits.len().div_ceil(8)].to_vec()
}
