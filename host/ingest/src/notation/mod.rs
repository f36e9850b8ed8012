//! Numbers and dates as people write them. Some texts have two readings.

pub(crate) mod moment;
pub(crate) mod number;
mod pattern;
mod simple;

pub(crate) use self::moment::{Moment, time};
pub(crate) use self::number::{Exact, is_non_finite};
pub(crate) use self::pattern::Pattern;
pub(crate) use self::simple::SimpleNumber;

/// One of the two ways to read a number, or a date.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Convention {
    First,
    Second,
}

impl Convention {
    pub const POINT: Self = Self::First;
    pub const COMMA: Self = Self::Second;
    pub const DAY_FIRST: Self = Self::First;
    pub const MONTH_FIRST: Self = Self::Second;
}

/// What a text means under each convention.
pub(crate) enum Readings<T> {
    None,
    Agreed(T),
    First(T),
    Second(T),
    Either(T, T),
}

impl<T: PartialEq> Readings<T> {
    fn of(first: Option<T>, second: Option<T>) -> Self {
        match (first, second) {
            (Some(first), Some(second)) if first == second => Self::Agreed(first),
            (Some(first), Some(second)) => Self::Either(first, second),
            (Some(first), None) => Self::First(first),
            (None, Some(second)) => Self::Second(second),
            (None, None) => Self::None,
        }
    }

    /// Without a convention, only a text that has one reading gives a value.
    pub fn under(self, convention: Option<Convention>) -> Option<T> {
        match (self, convention) {
            (Self::Agreed(value), _)
            | (Self::First(value) | Self::Second(value), None)
            | (Self::First(value) | Self::Either(value, _), Some(Convention::First))
            | (Self::Second(value) | Self::Either(_, value), Some(Convention::Second)) => Some(value),
            _ => None,
        }
    }
}

pub(crate) fn is_null_word(text: &str) -> bool {
    ["null", "\\N", "NA", "N/A", "#N/A"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

pub(crate) fn is_number(text: &str) -> bool {
    !matches!(number::readings(text), Readings::None)
}

pub(crate) fn is_number_or_date(text: &str) -> bool {
    is_number(text) || !matches!(moment::readings(text), Readings::None)
}
