//! A decimal is its digits and a scale. `None` means that a result has too many digits, or that text is no number.

use arrow::datatypes::i256;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Rounding {
    HalfUp,
    HalfEven,
    Down,
    Floor,
    Ceiling,
}

/// The most that fits 256 bits.
const MAX_POWER: i32 = 76;

pub fn ten_to(power: i32) -> i256 {
    match 10i128.checked_pow(power.max(0) as u32) {
        Some(small) => i256::from_i128(small),
        None => i256::from_i128(10).wrapping_pow(power.min(MAX_POWER) as u32),
    }
}

pub fn divide(dividend: i256, divisor: i256, rounding: Rounding) -> i256 {
    if divisor == i256::ONE {
        return dividend;
    }
    let quotient = dividend / divisor;
    let remainder = (dividend - quotient * divisor).wrapping_abs();
    let sign = dividend.signum() * divisor.signum();
    let to_half = remainder.cmp(&(divisor.wrapping_abs() - remainder));
    let goes_outward = match rounding {
        _ if remainder == i256::ZERO => false,
        Rounding::HalfUp => to_half.is_ge(),
        Rounding::HalfEven => to_half.is_gt() || (to_half.is_eq() && quotient & i256::ONE == i256::ONE),
        Rounding::Down => false,
        Rounding::Floor => sign.is_negative(),
        Rounding::Ceiling => sign.is_positive(),
    };
    if goes_outward { quotient + sign } else { quotient }
}

/// The same number at another scale. Either scale may be negative.
pub fn rescale(digits: i128, from: i32, to: i32, rounding: Rounding) -> Option<i128> {
    let change = to.saturating_sub(from);
    match change {
        _ if digits == 0 => Some(0),
        0.. => digits.checked_mul(10i128.checked_pow(change as u32)?),
        _ => divide(i256::from_i128(digits), ten_to(change.saturating_neg()), rounding).to_i128(),
    }
}

pub fn digit_count(digits: i128) -> i32 {
    digits.unsigned_abs().max(1).ilog10() as i32 + 1
}

pub fn fits(digits: i128, precision: i32) -> bool {
    digit_count(digits) <= precision
}

pub fn to_text(digits: i128, scale: i32) -> String {
    let scale = scale.max(0) as usize;
    let mut text = format!("{:0width$}", digits.unsigned_abs(), width = scale + 1);
    if scale > 0 {
        text.insert(text.len() - scale, '.');
    }
    if digits < 0 { format!("-{text}") } else { text }
}

/// The nearest double.
pub fn to_double(digits: i128, scale: i32) -> f64 {
    // Both operands are exact, so one division rounds rightly.
    if digits.unsigned_abs() < 1 << 53 && (0..=22).contains(&scale) {
        return digits as f64 / 10i128.pow(scale as u32) as f64;
    }
    format!("{digits}e{}", -scale).parse().unwrap_or(f64::NAN)
}

/// Spark rounds the shortest decimal that gives the double, so 1.005 goes up.
pub fn from_double(number: f64, scale: i32, rounding: Rounding) -> Option<i128> {
    Written::parse(&format!("{number:e}"))?.at_scale(scale, rounding)
}

/// A number of any length, as it was written.
pub struct Written {
    pub is_negative: bool,
    /// With no zeros before them.
    pub digits: String,
    pub scale: i32,
}

impl Written {
    pub fn parse(text: &str) -> Option<Self> {
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        Some(Self {
            is_negative: number.starts_with('-'),
            digits: digits.trim_start_matches('0').into(),
            scale: i32::try_from(fraction.len()).ok()?.checked_sub(exponent.parse().ok()?)?,
        })
    }

    pub fn at_scale(&self, scale: i32, rounding: Rounding) -> Option<i128> {
        // Of the digits that are dropped, only the first counts, and whether any later one is not zero.
        let unread = (i64::from(self.scale) - i64::from(scale) - 1).max(0) as usize;
        let (read, rest) = self.digits.split_at(self.digits.len().saturating_sub(unread));
        if read.len() > 39 {
            return None;
        }
        let has_rest = rest.bytes().any(|digit| digit != b'0');
        let size = i256::from_string(&format!("0{read}{}", u8::from(has_rest)))?;
        let number = if self.is_negative { size.wrapping_neg() } else { size };
        match i64::from(self.scale) - unread as i64 + 1 - i64::from(scale) {
            dropped @ 1.. => divide(number, ten_to(dropped as i32), rounding).to_i128(),
            dropped => rescale(number.to_i128()?, 0, i32::try_from(-dropped).ok()?, rounding),
        }
    }

    /// The precision and the scale of the smallest decimal type that holds it as written.
    pub fn precision_and_scale(&self) -> (i64, i64) {
        let scale = i64::from(self.scale);
        let count = self.digits.len().max(1) as i64;
        ((count - scale.min(0)).max(scale), scale.max(0))
    }
}

/// As Java's `BigDecimal` writes it, with an exponent if it is small.
pub fn to_java_text(digits: i128, scale: i32) -> String {
    match digit_count(digits) - 1 {
        places if places - scale < -6 => format!("{}E{}", to_text(digits, places), places - scale),
        _ => to_text(digits, scale),
    }
}
