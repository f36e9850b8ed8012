//! Floats to and from text.

use std::fmt::{Debug, UpperExp};
use std::str::FromStr;

use super::decimal::{Rounding, Written};

/// As Java writes it.
pub fn to_text<F: Copy + Into<f64> + Debug + UpperExp>(value: F) -> String {
    let size = value.into().abs();
    if size.is_infinite() {
        return if value.into() < 0.0 { "-Infinity" } else { "Infinity" }.into();
    }
    if size == 0.0 || size.is_nan() || (1e-3..1e7).contains(&size) {
        return format!("{value:?}");
    }
    let scientific = format!("{value:E}");
    // Java always has two digits, and takes the nearest two.
    if scientific.contains('.') { scientific } else { format!("{value:.1E}") }
}

/// As a cast reads it. Java lets a letter for the type follow the digits.
pub fn parse<F: FromStr>(text: &str) -> Option<F> {
    let text = text.trim_matches(|c| c <= ' ');
    if text.starts_with(['+', '-']) && text[1..].eq_ignore_ascii_case("nan") && &text[1..] != "NaN" {
        return None;
    }
    let without_letter = text.strip_suffix(['d', 'D', 'f', 'F']);
    let number = without_letter.filter(|rest| rest.ends_with(|c: char| c.is_ascii_digit() || c == '.'));
    number.unwrap_or(text).parse().ok()
}

/// Rounds the shortest decimal that gives the double.
pub fn round(value: f64, scale: i32, rounding: Rounding) -> f64 {
    let written = Written::parse(&format!("{value:e}")).filter(|written| written.scale > scale);
    let rounded = written.map(|written| written.at_scale(scale, rounding).unwrap_or(0));
    let text = rounded.map(|digits| format!("{digits}e{}", -i64::from(scale)));
    text.and_then(|text| text.parse().ok()).unwrap_or(value + 0.0)
}
