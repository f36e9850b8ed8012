//! The narrowest type that keeps every digit of a column of numbers.

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType};

use crate::notation::{Exact, SimpleNumber};
use crate::scalars::survives_as_double;

#[derive(Default)]
pub(super) struct Numbers {
    has_fraction: bool,
    has_non_finite: bool,
    /// Some value is written so that only a number would be.
    has_ordinary: bool,
    /// Some value could be a phone number or an IP address.
    has_code: bool,
    has_leading_zero: bool,
    exceeds_long: bool,
    exceeds_double: bool,
    whole_digits: i32,
    scale: i32,
}

impl Numbers {
    pub fn add_non_finite(&mut self) {
        self.has_non_finite = true;
    }

    /// `plain` is `written` in Rust's own syntax.
    pub fn add(&mut self, written: &str, plain: &str) {
        let exact = Exact::of(plain);
        let is_fraction = plain.contains(['.', 'e', 'E']);
        self.has_fraction |= is_fraction;
        self.has_ordinary |= !written.ends_with([')', '-']);
        self.has_code |= written.starts_with('+') || written.contains(' ') || written.matches('.').count() > 2;
        self.has_leading_zero |= matches!(plain.trim_start_matches(['+', '-']).as_bytes(), [b'0', b'0'..=b'9', ..]);
        self.exceeds_long |= !is_fraction && plain.parse::<i64>().is_err();
        self.exceeds_double |= !plain.parse().is_ok_and(|value| survives_as_double(&exact, value));
        self.whole_digits = self.whole_digits.max(exact.whole_digits());
        self.scale = self.scale.max(exact.scale());
    }

    /// The same for a number whose digits a double keeps.
    pub fn add_simple(&mut self, number: SimpleNumber) {
        let trimmed = number.trimmed();
        self.has_fraction |= number.decimals > 0;
        self.has_ordinary = true;
        self.has_leading_zero |= number.whole_digits > trimmed.whole_digits.max(1);
        self.whole_digits = self.whole_digits.max(trimmed.whole_digits as i32);
        self.scale = self.scale.max(trimmed.decimals as i32);
    }

    pub fn add_all(&mut self, other: &Self) {
        self.has_fraction |= other.has_fraction;
        self.has_non_finite |= other.has_non_finite;
        self.has_ordinary |= other.has_ordinary;
        self.has_code |= other.has_code;
        self.has_leading_zero |= other.has_leading_zero;
        self.exceeds_long |= other.exceeds_long;
        self.exceeds_double |= other.exceeds_double;
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.scale = self.scale.max(other.scale);
    }

    pub fn data_type(&self) -> DataType {
        let is_whole = !self.has_fraction && !self.has_non_finite;
        if self.has_leading_zero || !self.has_ordinary || (self.has_code && is_whole) {
            DataType::Utf8
        } else if is_whole && !self.exceeds_long {
            DataType::Int64
        } else if !is_whole && !self.exceeds_double {
            DataType::Float64
        } else if !self.has_non_finite && self.whole_digits + self.scale <= i32::from(DECIMAL128_MAX_PRECISION) {
            DataType::Decimal128(DECIMAL128_MAX_PRECISION, self.scale as i8)
        } else {
            DataType::Utf8
        }
    }
}
