//! Whole numbers as bits, and in other bases.

use super::arithmetic::overflow;
use super::{Call, Definition};
use crate::expr::Expr;
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::types::coercion::Widening;
use crate::value::Value;
use crate::{Error, Result};

const BITMAP_BITS: i64 = 32 << 10;

pub const FUNCTIONS: &[Definition] = &[
    ("&", |call| bitwise(call, |a, b| a & b)),
    ("|", |call| bitwise(call, |a, b| a | b)),
    ("^", |call| bitwise(call, |a, b| a ^ b)),
    ("~", |call| {
        let call = whole(call.counted(1..=1)?)?;
        let result = call.type_of(0);
        call.gives(result, |row| Ok((!row[0].integer()).into()))
    }),
    ("<< shiftleft", |call| shift(call, |number, places, _| number << places)),
    (">> shiftright", |call| shift(call, |number, places, _| number >> places)),
    (">>> shiftrightunsigned", |call| shift(call, |number, places, bits| (unsigned(number, bits) >> places) as i64)),
    ("bit_count", |call| {
        let call = call.counted(1..=1)?;
        let call = if call.type_of(0) == Type::Boolean { call.casting(0, &Type::Int) } else { whole(call)? };
        call.gives(Type::Int, |row| Ok(i64::from(row[0].integer().count_ones()).into()))
    }),
    ("bit_get getbit", |call| {
        let call = call.takes(&[Integral, Int])?;
        let bits = i64::from(call.type_of(0).bits());
        call.gives(Type::TinyInt, move |row| match row[1].integer() {
            place if (0..bits).contains(&place) => Ok((row[0].integer() >> place & 1).into()),
            place => Err(Error::bad_value(format!("a number of {bits} bits has no bit {place}"))),
        })
    }),
    ("bitmap_count", |call| {
        let ones = |bytes: &[u8]| bytes.iter().map(|byte| i64::from(byte.count_ones())).sum::<i64>();
        let call = call.counted(1..=1)?;
        if !matches!(call.type_of(0), Type::Binary | Type::Fixed(_)) {
            return Err(Error::invalid(format!("`bitmap_count` takes binary, and not {}", call.type_of(0))));
        }
        call.gives(Type::BigInt, move |row| Ok(ones(row[0].bytes()).into()))
    }),
    ("bitmap_bit_position", |call| {
        call.takes(&[BigInt])?.gives(Type::BigInt, |row| match row[0].integer() {
            number @ 1.. => Ok(((number - 1) % BITMAP_BITS).into()),
            number => Ok((number.wrapping_neg() % BITMAP_BITS).into()),
        })
    }),
    ("bitmap_bucket_number", |call| {
        call.takes(&[BigInt])?.gives(Type::BigInt, |row| match row[0].integer() {
            number @ 1.. => Ok((1 + (number - 1) / BITMAP_BITS).into()),
            number => Ok((number / BITMAP_BITS).into()),
        })
    }),
    ("bin", |call| call.takes(&[BigInt])?.gives(Type::String, |row| Ok(format!("{:b}", row[0].integer()).into()))),
    ("conv", |call| {
        call.takes(&[Text, Int, Int])?.gives(Type::String, |row| {
            convert_base(row[0].text().trim_matches(' '), row[1].integer(), row[2].integer())
        })
    }),
];

fn whole(call: Call<'_>) -> Result<Call<'_>> {
    if call.type_of(0) == Type::Null { call.converting(0, Integral) } else { call.requiring(0, Integral) }
}

fn unsigned(number: i64, bits: u32) -> u64 {
    number as u64 & u64::MAX >> (64 - bits)
}

fn bitwise(call: Call<'_>, combine: fn(i64, i64) -> i64) -> Result<Expr> {
    let (call, _) = call.counted(2..=2)?.unifying(0..2, Widening::Text)?;
    let call = whole(call)?;
    let result = call.type_of(0);
    call.casting(1, &result).gives(result, move |row| Ok(combine(row[0].integer(), row[1].integer()).into()))
}

fn shift(call: Call<'_>, shifted: fn(i64, i64, u32) -> i64) -> Result<Expr> {
    let call = call.takes(&[OneOf(&[Int, BigInt]), Int])?;
    let own = call.type_of(0);
    call.gives(own.clone(), move |row| {
        let places = row[1].integer() & i64::from(own.bits() - 1);
        Ok(own.wrapped(shifted(row[0].integer(), places, own.bits())).into())
    })
}

/// The number has 64 bits with no sign, unless the base `to` is negative.
fn convert_base(text: &str, from: i64, to: i64) -> Result<Value<'static>> {
    if text.is_empty() || !(2..=36).contains(&from) || !(2..=36).contains(&to.abs()) {
        return Ok(Value::Null);
    }
    let mut is_negative = text.starts_with('-');
    let mut digits = text[usize::from(is_negative)..].chars().map_while(|c| c.to_digit(from as u32));
    let append = |number: u64, digit| number.checked_mul(from as u64)?.checked_add(u64::from(digit));
    let mut number = digits.try_fold(0, append).ok_or_else(overflow)?;
    let has_top_bit = number > i64::MAX as u64;
    if is_negative && to > 0 {
        number = if has_top_bit { u64::MAX } else { number.wrapping_neg() };
    } else if to < 0 && has_top_bit {
        number = number.wrapping_neg();
        is_negative = true;
    }
    let base = to.unsigned_abs();
    let quotients = std::iter::successors(Some(number), |rest| Some(rest / base).filter(|rest| *rest > 0));
    let mut written: Vec<_> =
        quotients.filter_map(|rest| char::from_digit((rest % base) as u32, base as u32)).collect();
    written.extend((is_negative && to < 0).then_some('-'));
    Ok(written.into_iter().rev().collect::<String>().to_uppercase().into())
}
