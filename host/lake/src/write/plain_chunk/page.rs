//! The bytes of a data page with plain values.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{filter, is_not_null};
use arrow::datatypes::DataType;
use serac_core::{ErrorKind, Result};

use crate::error::Redacted;
use crate::sizes::total_bytes;
use crate::write::page_checksums::{push_field, push_varint};

const DATA_PAGE: i32 = 0;
const PLAIN: i32 = 0;
const RLE: i32 = 3;
/// In Thrift's compact form: a struct whose id is one more than the last field's, and a struct's end.
const NEXT_STRUCT_FIELD: u8 = 0x1c;
const STOP: u8 = 0;

/// `values` are whole numbers or binaries.
pub(super) fn content(values: &ArrayRef, is_optional: bool) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(total_bytes(std::slice::from_ref(values)) + values.len() / 8 + 16);
    if is_optional {
        let levels = levels(values);
        bytes.extend((levels.len() as u32).to_le_bytes());
        bytes.extend(levels);
    }
    let present = if values.null_count() > 0 { filter(values, &is_not_null(values)?)? } else { values.clone() };
    if *present.data_type() != DataType::Binary {
        let data = present.to_data();
        bytes.extend_from_slice(&data.buffers()[0][..total_bytes(&[present])]);
        return Ok(bytes);
    }
    let present = present.as_binary::<i32>();
    for value in (0..present.len()).map(|row| present.value(row)) {
        bytes.extend_from_slice(&(value.len() as u32).to_le_bytes());
        bytes.extend_from_slice(value);
    }
    Ok(bytes)
}

/// One run of ones, or else one run of bits.
fn levels(values: &ArrayRef) -> Vec<u8> {
    let mut bytes = Vec::new();
    match values.nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => {
            let groups = values.len().div_ceil(8);
            push_varint(&mut bytes, (groups as u64) << 1 | 1);
            let words = nulls.inner().bit_chunks().iter_padded();
            bytes.extend(words.flat_map(u64::to_le_bytes).take(groups));
        }
        None => {
            push_varint(&mut bytes, (values.len() as u64) << 1);
            bytes.push(1);
        }
    }
    bytes
}

pub(super) fn header(rows: usize, content_bytes: usize, stored: &[u8]) -> Result<Vec<u8>> {
    let size = |size: usize| i32::try_from(size).map_err(|_| ErrorKind::Limit.error("a page would pass 2 GB"));
    let mut bytes = Vec::with_capacity(40);
    for field in [DATA_PAGE, size(content_bytes)?, size(stored.len())?, crc32fast::hash(stored) as i32] {
        push_field(&mut bytes, field);
    }
    bytes.push(NEXT_STRUCT_FIELD);
    for field in [size(rows)?, PLAIN, RLE, RLE] {
        push_field(&mut bytes, field);
    }
    bytes.extend([STOP, STOP]);
    Ok(bytes)
}
