//! Values as PostgreSQL writes them, under the settings of Serac's sessions. `None` means that no column can hold one.

use std::borrow::Cow;

use arrow::datatypes::Date32Type;
use chrono::NaiveDate;

const DAY_MICROS: i64 = 24 * 60 * 60 * 1_000_000;
/// 0001-01-01 and 9999-12-31, which stand for the infinities, since every engine can read them.
const FIRST_DAY: i32 = -719_162;
const LAST_DAY: i32 = 2_932_896;

fn number(digits: &[u8]) -> Option<i64> {
    let add =
        |number: i64, digit: &u8| number.checked_mul(10)?.checked_add(i64::from(char::from(*digit).to_digit(10)?));
    digits.iter().try_fold(0, add)
}

/// The number without its point. PostgreSQL writes exactly the column's scale.
pub(super) fn unscaled(text: &[u8], scale: u8) -> Option<i128> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    let decimals = digits.iter().rposition(|byte| *byte == b'.').map_or(0, |point| digits.len() - point - 1);
    let add =
        |number: i128, digit: &u8| number.checked_mul(10)?.checked_add(i128::from(char::from(*digit).to_digit(10)?));
    let magnitude = digits.iter().filter(|byte| **byte != b'.').try_fold(0, add)?;
    (decimals == usize::from(scale)).then_some(if digits.len() < text.len() { -magnitude } else { magnitude })
}

/// Days since 1970.
pub(super) fn date(text: &[u8]) -> Option<i32> {
    match text {
        b"infinity" => Some(LAST_DAY),
        b"-infinity" => Some(FIRST_DAY),
        _ => days(text.strip_suffix(b" BC").unwrap_or(text), text.ends_with(b" BC")),
    }
}

fn days(text: &[u8], is_before_christ: bool) -> Option<i32> {
    let (year, [b'-', month @ .., b'-', tens, ones]) = text.split_at_checked(text.len().checked_sub(6)?)? else {
        return None;
    };
    let year = i32::try_from(number(year)?).ok()?;
    let year = if is_before_christ { 1 - year } else { year };
    Some(Date32Type::from_naive_date(NaiveDate::from_ymd_opt(
        year,
        number(month)? as u32,
        number(&[*tens, *ones])? as u32,
    )?))
}

/// Microseconds since midnight.
pub(super) fn time(text: &[u8]) -> Option<i64> {
    let (clock @ [_, _, b':', _, _, b':', _, _], fraction) = text.split_at_checked(8)? else { return None };
    let fraction = fraction.strip_prefix(b".").unwrap_or(fraction);
    let micros = number(fraction)? * 10_i64.pow(6_u32.checked_sub(fraction.len() as u32)?);
    let seconds = (number(&clock[..2])? * 60 + number(&clock[3..5])?) * 60 + number(&clock[6..])?;
    Some(seconds * 1_000_000 + micros).filter(|micros| *micros < DAY_MICROS)
}

/// Microseconds since 1970.
pub(super) fn timestamp(text: &[u8]) -> Option<i64> {
    match text {
        b"infinity" => return Some((i64::from(LAST_DAY) + 1) * DAY_MICROS - 1),
        b"-infinity" => return Some(i64::from(FIRST_DAY) * DAY_MICROS),
        _ => {}
    }
    let plain = text.strip_suffix(b" BC").unwrap_or(text);
    let (day, clock) = plain.split_at(plain.iter().position(|byte| *byte == b' ')?);
    let clock = clock[1..].strip_suffix(b"+00").unwrap_or(&clock[1..]);
    i64::from(days(day, plain.len() < text.len())?).checked_mul(DAY_MICROS)?.checked_add(time(clock)?)
}

pub(super) fn bytes(text: &[u8]) -> Option<Vec<u8>> {
    hex::decode(text.strip_prefix(b"\\x")?).ok()
}

/// The elements of an array that has one dimension, whose first index is 1.
pub(super) fn elements(text: &[u8]) -> Option<Vec<Option<Cow<'_, [u8]>>>> {
    let mut rest = text.strip_prefix(b"{")?.strip_suffix(b"}").filter(|inner| !inner.starts_with(b"{"))?;
    let mut elements = Vec::new();
    while !rest.is_empty() {
        let (element, after) = match rest.strip_prefix(b"\"") {
            Some(inner) => unquoted(inner).map(|(element, after)| (Some(element.into()), after))?,
            None => {
                let (element, after) = rest.split_at(rest.iter().position(|byte| *byte == b',').unwrap_or(rest.len()));
                ((element != b"NULL").then_some(element.into()), after)
            }
        };
        elements.push(element);
        rest = after.strip_prefix(b",").unwrap_or(after);
    }
    Some(elements)
}

/// The text up to the closing quote, and what follows that.
fn unquoted(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut element = Vec::new();
    let mut bytes = text.iter();
    loop {
        match bytes.next()? {
            b'"' => return Some((element, bytes.as_slice())),
            b'\\' => element.push(*bytes.next()?),
            other => element.push(*other),
        }
    }
}

/// A field of COPY's text format. `None` is NULL.
pub(super) fn copied_field<'a>(field: &'a [u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    if !field.contains(&b'\\') {
        return Some(field);
    }
    buffer.clear();
    let mut bytes = field.iter();
    while let Some(byte) = bytes.next() {
        let escaped = if *byte == b'\\' { bytes.next() } else { None };
        buffer.push(match escaped {
            None => *byte,
            Some(b'N') => return None,
            Some(b'b') => 0x08,
            Some(b'f') => 0x0C,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(b'v') => 0x0B,
            Some(other) => *other,
        });
    }
    Some(buffer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_times_of_every_era_are_read() {
        assert_eq!(date(b"0001-01-01"), Some(FIRST_DAY));
        assert_eq!(date(b"0001-12-31 BC"), Some(FIRST_DAY - 1));
        assert_eq!(date(b"10000-01-01"), Some(LAST_DAY + 1));
        assert_eq!(timestamp(b"1969-12-31 23:59:59.5+00"), Some(-500_000));
        assert_eq!(timestamp(b"0001-12-31 00:00:00+00 BC"), Some(i64::from(FIRST_DAY - 1) * DAY_MICROS));
        assert_eq!(timestamp(b"infinity"), timestamp(b"9999-12-31 23:59:59.999999"));
    }

    #[test]
    fn what_no_column_holds_is_no_value() {
        assert_eq!(time(b"24:00:00"), None);
        assert_eq!(date(b"5874897-12-31"), None);
        assert_eq!(unscaled(b"NaN", 0), None);
        assert_eq!(elements(b"{{1},{2}}"), None);
        assert_eq!(elements(b"[0:1]={1,2}"), None);
    }

    #[test]
    fn an_array_tells_null_from_its_name() {
        let found = elements(br#"{NULL,"NULL","","a,\"b\\",c}"#).unwrap();
        let expected = [None, Some("NULL"), Some(""), Some("a,\"b\\"), Some("c")];
        assert_eq!(found, expected.map(|element| element.map(|text| Cow::from(text.as_bytes()))));
    }
}
