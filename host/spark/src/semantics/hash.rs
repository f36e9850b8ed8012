//! Spark's `hash`: 32-bit Murmur3, chained over the values and seeded with 42.

use arrow::array::{Array, ArrayRef, AsArray, Int32Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type, TimeUnit};

use super::normalised;
use crate::{Error, Result};

const SEED: u32 = 42;

pub(super) fn hash(columns: &[ArrayRef], rows: usize) -> Result<Int32Array> {
    let hashers = columns.iter().map(hasher).collect::<Result<Vec<_>>>()?;
    Ok((0..rows)
        .map(|row| hashers.iter().fold(SEED, |seed, hasher| hasher(row, seed)) as i32)
        .collect::<Vec<_>>()
        .into())
}

/// Takes a row and a seed.
type Hasher = Box<dyn Fn(usize, u32) -> u32>;

/// A NULL leaves the seed as it is.
fn hasher(column: &ArrayRef) -> Result<Hasher> {
    use DataType::*;
    let values = match column.data_type() {
        Boolean | Int8 | Int16 | Date32 | Null => cast(column, &Int32)?,
        Timestamp(TimeUnit::Microsecond, _) | UInt64 => cast(column, &Int64)?,
        Utf8 | LargeUtf8 | Utf8View => cast(column, &Binary)?,
        _ => normalised(column),
    };
    let nulls = values.logical_nulls();
    let of_value: Hasher = match values.data_type() {
        Int32 => Box::new(move |row, seed| murmur(&values.as_primitive::<Int32Type>().value(row).to_le_bytes(), seed)),
        Int64 => Box::new(move |row, seed| murmur(&values.as_primitive::<Int64Type>().value(row).to_le_bytes(), seed)),
        Float32 => {
            Box::new(move |row, seed| murmur(&values.as_primitive::<Float32Type>().value(row).to_le_bytes(), seed))
        }
        Float64 => {
            Box::new(move |row, seed| murmur(&values.as_primitive::<Float64Type>().value(row).to_le_bytes(), seed))
        }
        Decimal128(..=18, _) => Box::new(move |row, seed| {
            murmur(&(values.as_primitive::<Decimal128Type>().value(row) as i64).to_le_bytes(), seed)
        }),
        Binary => Box::new(move |row, seed| murmur(values.as_binary::<i32>().value(row), seed)),
        Struct(_) => {
            let members = values.as_struct().columns().iter().map(hasher).collect::<Result<Vec<_>>>()?;
            Box::new(move |row, seed| members.iter().fold(seed, |seed, member| member(row, seed)))
        }
        List(_) => {
            let element = hasher(values.as_list::<i32>().values())?;
            let offsets = values.as_list::<i32>().offsets().clone();
            Box::new(move |row, seed| {
                (offsets[row]..offsets[row + 1]).fold(seed, |seed, index| element(index as usize, seed))
            })
        }
        other => return Err(Error::unsupported(format!("`hash` of type {other}"))),
    };
    Ok(Box::new(
        move |row, seed| {
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) { seed } else { of_value(row, seed) }
        },
    ))
}

/// Unlike the standard algorithm, Spark's mixes in each byte past the last whole word on its own, with its sign.
fn murmur(bytes: &[u8], seed: u32) -> u32 {
    let (words, tail) = bytes.as_chunks::<4>();
    let words = words.iter().map(|word| u32::from_le_bytes(*word)).chain(tail.iter().map(|byte| *byte as i8 as u32));
    let mixed = words.fold(seed, |hash, word| {
        let scrambled = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
        (hash ^ scrambled).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    });
    let steps = [(16, 0x85eb_ca6b), (13, 0xc2b2_ae35), (16, 1)];
    steps
        .into_iter()
        .fold(mixed ^ bytes.len() as u32, |hash, (shift, factor)| (hash ^ (hash >> shift)).wrapping_mul(factor))
}
