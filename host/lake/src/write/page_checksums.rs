//! Parquet's checksum of each page, which the parquet crate verifies and cannot write.

use bytes::Bytes;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::writer::SerializedRowGroupWriter;
use serac_core::{Error, ErrorKind, Result};

use crate::error::{Redacted, from_parquet};

/// In Thrift's compact form: a 32-bit field whose id is one more than the last.
const NEXT_I32_FIELD: u8 = 0x15;
/// A field's first byte holds the step from the last id in its upper half.
const ID_STEP: u8 = 0x10;

/// Appends a column chunk, with a checksum in each page's header. The offsets in `closed` are indexes in `bytes`.
///
/// A chunk with no offset index has one data page.
pub(super) fn append(
    group: &mut SerializedRowGroupWriter<Vec<u8>>,
    bytes: &[u8],
    mut closed: ColumnCloseResult,
) -> Result<()> {
    let (start, length) = closed.metadata.byte_range();
    let data_start = closed.metadata.data_page_offset() as usize;
    let end = (start + length) as usize;
    let mut chunk = Vec::with_capacity(length as usize + length as usize / 64);
    let has_dictionary = closed.metadata.dictionary_page_offset().is_some();
    if has_dictionary {
        copy_page(&bytes[start as usize..data_start], &mut chunk)?;
    }
    let data_offset = chunk.len() as i64;
    match &mut closed.offset_index {
        Some(index) => {
            for page in &mut index.page_locations {
                let from = page.offset as usize;
                let to = chunk.len();
                copy_page(&bytes[from..from + page.compressed_page_size as usize], &mut chunk)?;
                page.offset = to as i64;
                page.compressed_page_size = (chunk.len() - to) as i32;
            }
        }
        None => copy_page(&bytes[data_start..end], &mut chunk)?,
    }
    let uncompressed_size = closed.metadata.uncompressed_size() + chunk.len() as i64 - length as i64;
    closed.bytes_written = chunk.len() as u64;
    closed.metadata = (closed.metadata.into_builder())
        .set_dictionary_page_offset(has_dictionary.then_some(0))
        .set_data_page_offset(data_offset)
        .set_total_compressed_size(chunk.len() as i64)
        .set_total_uncompressed_size(uncompressed_size)
        .build()
        .map_err(from_parquet)?;
    group.append_column(&Bytes::from(chunk), closed).map_err(from_parquet)
}

/// A header begins with the page's type, its size and its stored size. The checksum is the fourth field.
fn copy_page(page: &[u8], chunk: &mut Vec<u8>) -> Result<()> {
    let mut rest = page;
    take_field(&mut rest)?;
    take_field(&mut rest)?;
    let stored_size = take_field(&mut rest)?;
    let content = page.len().checked_sub(stored_size).map(|start| &page[start..]).ok_or_else(unexpected)?;
    let (next_field, others) = rest.split_first().filter(|(next, _)| **next >= 2 * ID_STEP).ok_or_else(unexpected)?;
    chunk.extend(&page[..page.len() - rest.len()]);
    push_field(chunk, crc32fast::hash(content) as i32);
    chunk.push(next_field - ID_STEP);
    chunk.extend(others);
    Ok(())
}

/// The value of a field that is not negative.
fn take_field(bytes: &mut &[u8]) -> Result<usize> {
    let rest = bytes.strip_prefix(&[NEXT_I32_FIELD]).ok_or_else(unexpected)?;
    let length = rest.iter().position(|byte| *byte < 0x80).ok_or_else(unexpected)? + 1;
    *bytes = &rest[length..];
    Ok(rest[..length].iter().rev().fold(0, |value, byte| value << 7 | usize::from(byte & 0x7f)) >> 1)
}

pub(super) fn push_field(bytes: &mut Vec<u8>, value: i32) {
    bytes.push(NEXT_I32_FIELD);
    push_varint(bytes, u64::from(((value << 1) ^ (value >> 31)) as u32));
}

pub(super) fn push_varint(bytes: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

fn unexpected() -> Error {
    ErrorKind::Internal.error("the parquet crate wrote a page header of an unknown form")
}
