//! Digests, and Spark's own hashes of rows.

use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};
use twox_hash::XxHash64;

use super::{Call, Definition};
use crate::expr::Expr;
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::value::Value;
use crate::{Error, Result};

const SEED: u64 = 42;

pub const FUNCTIONS: &[Definition] = &[
    ("md5", |call| call.takes(&[Binary])?.gives(Type::String, |row| Ok(digest::<Md5>(&row[0])))),
    ("sha sha1", |call| call.takes(&[Binary])?.gives(Type::String, |row| Ok(digest::<Sha1>(&row[0])))),
    ("sha2", |call| {
        call.takes(&[Binary, Int])?.gives(Type::String, |row| {
            Ok(match row[1].integer() {
                224 => digest::<Sha224>(&row[0]),
                0 | 256 => digest::<Sha256>(&row[0]),
                384 => digest::<Sha384>(&row[0]),
                512 => digest::<Sha512>(&row[0]),
                _ => Value::Null,
            })
        })
    }),
    ("crc32", |call| {
        call.takes(&[Binary])?.gives(Type::BigInt, |row| Ok(i64::from(crc32fast::hash(row[0].bytes())).into()))
    }),
    ("hash", |call| chained(call, Type::Int, murmur)),
    ("xxhash64", |call| chained(call, Type::BigInt, XxHash64::oneshot)),
];

type Mix = fn(u64, &[u8]) -> u64;

fn digest<D: Digest>(value: &Value<'_>) -> Value<'static> {
    hex::encode(D::digest(value.bytes())).into()
}

fn chained(call: Call<'_>, result: Type, mix: Mix) -> Result<Expr> {
    let types: Vec<_> = call.arguments.iter().map(|argument| argument.data_type().clone()).collect();
    if types.iter().any(Type::has_map) {
        return Err(call.invalid("cannot take a map, since equal maps may differ in order"));
    }
    // Spark hashes the days of a constant, and not those of a column.
    if types.iter().any(|own| own.contains(&|part| *part == Type::Interval)) {
        return Err(Error::unsupported(format!("`{}` of an interval that mixes months and days", call.name)));
    }
    call.counted(1..)?.gives_for_all(result.clone(), move |row| {
        let hash = row.iter().zip(&types).fold(SEED, |seed, (value, own)| mixed(seed, value, own, mix));
        Ok(result.wrapped(hash as i64).into())
    })
}

pub fn xxhash64(value: &Value<'_>, data_type: &Type) -> u64 {
    mixed(SEED, value, data_type, XxHash64::oneshot)
}

/// A NULL leaves the seed as it is.
fn mixed(seed: u64, value: &Value<'_>, data_type: &Type, mix: Mix) -> u64 {
    match (value, data_type) {
        (Value::Null | Value::Map(_), _) => seed,
        (Value::Boolean(truth), _) => mix(seed, &i32::from(*truth).to_le_bytes()),
        (Value::Integer(number), _) if data_type.bits() <= 32 => mix(seed, &(*number as i32).to_le_bytes()),
        (Value::Integer(micros), Type::Time) => mix(seed, &(micros * 1000).to_le_bytes()),
        (Value::Integer(number), _) => mix(seed, &number.to_le_bytes()),
        (Value::Float(_), Type::Float) => mix(seed, &(value.normalised().float() as f32).to_le_bytes()),
        (Value::Float(_), _) => mix(seed, &value.normalised().float().to_le_bytes()),
        (Value::Decimal(digits), Type::Decimal(..=18, _)) => mix(seed, &(*digits as i64).to_le_bytes()),
        (Value::Decimal(digits), _) => {
            // As Java's BigInteger gives them: the fewest bytes that hold the sign too.
            let spare_bits = if *digits < 0 { digits.leading_ones() } else { digits.leading_zeros() } - 1;
            mix(seed, &digits.to_be_bytes()[spare_bits as usize / 8..])
        }
        // Spark has a UUID as text.
        (Value::Bytes(bytes), Type::Uuid) => {
            mix(seed, uuid::Uuid::from_slice(bytes).unwrap_or_default().to_string().as_bytes())
        }
        (Value::Text(_) | Value::Bytes(_), _) => mix(seed, value.bytes()),
        (Value::Interval(interval), _) => {
            mix(mix(seed, &interval.micros.to_le_bytes()), &interval.months.to_le_bytes())
        }
        (Value::List(items), _) => items
            .iter()
            .zip(data_type.parts().into_iter().cycle())
            .fold(seed, |seed, (item, own)| mixed(seed, item, own, mix)),
    }
}

/// Unlike the standard Murmur3, Spark's mixes in each byte past the last whole word on its own, with its sign.
fn murmur(seed: u64, bytes: &[u8]) -> u64 {
    let (words, tail) = bytes.as_chunks::<4>();
    let words = words.iter().map(|word| u32::from_le_bytes(*word)).chain(tail.iter().map(|byte| *byte as i8 as u32));
    let mixed = words.fold(seed as u32, |hash, word| {
        let scrambled = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
        (hash ^ scrambled).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    });
    let steps = [(16, 0x85eb_ca6b), (13, 0xc2b2_ae35), (16, 1)];
    let finish = |hash: u32, (shift, factor): (u32, u32)| (hash ^ (hash >> shift)).wrapping_mul(factor);
    steps.into_iter().fold(mixed ^ bytes.len() as u32, finish).into()
}
