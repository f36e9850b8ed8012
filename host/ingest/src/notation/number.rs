//! Numbers as people write them, and their exact values.

use std::borrow::Cow;
use std::fmt::LowerExp;

use super::Readings;

/// The number in Rust's own syntax, read with a decimal point and with a decimal comma.
pub(crate) fn readings(text: &str) -> Readings<Cow<'_, str>> {
    let with_point = plain(text, '.');
    if !text.contains(['.', ',']) {
        return with_point.map_or(Readings::None, Readings::Agreed);
    }
    Readings::of(with_point, plain(text, ','))
}

fn plain(text: &str, mark: char) -> Option<Cow<'_, str>> {
    let negative = text
        .strip_prefix(['-', '\u{2212}'])
        .or_else(|| text.strip_suffix('-'))
        .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    let unsigned = negative.or_else(|| text.strip_prefix('+')).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, ""));
    let has_digits = match mark {
        ',' if mantissa.contains(',') => !whole.is_empty() && !fraction.is_empty(),
        _ => !whole.is_empty() || !fraction.is_empty(),
    };
    let is_ungrouped = all_digits(whole);
    if !has_digits || !all_digits(fraction) || exponent.parse::<i16>().is_err() || !(is_ungrouped || is_grouped(whole))
    {
        return None;
    }
    if is_ungrouped && mark == '.' && (negative.is_none() || text.starts_with('-')) {
        return Some(Cow::Borrowed(text));
    }
    let mut plain = String::from(if negative.is_some() { "-" } else { "" });
    plain.extend(whole.chars().filter(char::is_ascii_digit));
    plain.push_str(&unsigned[whole.len()..].replace(mark, "."));
    Some(Cow::Owned(plain))
}

pub(super) fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Thousands, as in 1,234,567, or the Indian 12,34,567.
fn is_grouped(whole: &str) -> bool {
    let Some(separator) = whole.chars().find(|c| ",. '\u{2019}\u{a0}\u{2009}\u{202f}".contains(*c)) else {
        return false;
    };
    let Some((first, rest)) = whole.split_once(separator) else { return false };
    let mut groups = rest.rsplit(separator);
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && whole.split(separator).all(all_digits)
        && groups.next().is_some_and(|last| last.len() == 3)
        && (groups.clone().all(|group| group.len() == 3)
            || (separator == ',' && first.len() < 3 && groups.all(|group| group.len() == 2)))
}

/// NaN or an infinity.
pub(crate) fn is_non_finite(text: &str) -> bool {
    let word = text.strip_prefix(['+', '-']).unwrap_or(text);
    ["nan", "inf", "infinity"].iter().any(|known| word.eq_ignore_ascii_case(known))
}

/// `mantissa × 10^exponent`, without zeros at the end of the mantissa.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Exact {
    /// `None` if it has too many digits.
    mantissa: Option<i128>,
    digits: i32,
    exponent: i32,
}

impl Exact {
    pub fn of(plain: &str) -> Self {
        let (number, exponent) = plain.split_once(['e', 'E']).unwrap_or((plain, "0"));
        let mut mantissa = Some(0_i128);
        let mut digits = 0;
        let mut zeros = 0;
        for digit in number.bytes().filter(u8::is_ascii_digit).skip_while(|digit| *digit == b'0') {
            zeros += 1;
            if digit != b'0' {
                mantissa = mantissa.and_then(|value| shifted(value, zeros)?.checked_add(i128::from(digit - b'0')));
                digits += std::mem::take(&mut zeros);
            }
        }
        let decimals = number.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
        let exponent = i32::from(exponent.parse::<i16>().unwrap_or(i16::MAX)) + zeros - decimals;
        let mantissa = mantissa.map(|value| if number.starts_with('-') { -value } else { value });
        Self { mantissa, digits, exponent: if digits == 0 { 0 } else { exponent } }
    }

    /// The decimal places that the value needs.
    pub fn scale(&self) -> i32 {
        (-self.exponent).max(0)
    }

    pub fn whole_digits(&self) -> i32 {
        (self.digits + self.exponent).max(0)
    }

    pub fn is_zero(&self) -> bool {
        self.digits == 0
    }

    /// The value times `10^scale`, if that is a whole number in range.
    pub fn unscaled(&self, scale: i32) -> Option<i128> {
        shifted(self.mantissa?, self.exponent + scale)
    }

    /// Whether printing `float` gives back every digit. Its type always keeps `safe_digits` of them.
    pub fn survives_as(&self, float: impl LowerExp, safe_digits: i32) -> bool {
        let prints_back = |printed: String| Self::of(&printed) == *self;
        (self.digits <= safe_digits && self.exponent.abs() < 30)
            || (self.mantissa.is_some()
                && (prints_back(format!("{float:e}"))
                    || prints_back(format!("{float:.*e}", self.digits.max(1) as usize - 1))))
    }
}

fn shifted(value: i128, places: i32) -> Option<i128> {
    value.checked_mul(10_i128.checked_pow(u32::try_from(places).ok()?)?)
}
