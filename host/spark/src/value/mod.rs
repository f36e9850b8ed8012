//! One value of any type. Functions are written on these, a row at a time.

mod builder;
mod order;
mod reader;

use std::borrow::Cow;

use arrow::array::ArrayRef;

pub use self::builder::{Builder, check_bytes, check_elements};
pub use self::reader::Reader;
use crate::Result;
use crate::types::Type;

/// It does not know its type. So a number may be a date, a time, a timestamp or a span, and a decimal has no scale.
#[derive(Clone, Debug, Default)]
pub enum Value<'a> {
    #[default]
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Decimal(i128),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    Interval(Interval),
    /// An array's elements, or a struct's members.
    List(Vec<Value<'a>>),
    Map(Vec<(Value<'a>, Value<'a>)>),
}

#[derive(Clone, Copy, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

/// The analyzer has settled each value's type, so these have no way to fail.
impl<'a> Value<'a> {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Boolean(true))
    }

    pub fn integer(&self) -> i64 {
        if let Self::Integer(number) = self { *number } else { 0 }
    }

    pub fn float(&self) -> f64 {
        if let Self::Float(number) = self { *number } else { 0.0 }
    }

    /// A decimal's digits, or a whole number.
    pub fn unscaled(&self) -> i128 {
        if let Self::Decimal(digits) = self { *digits } else { self.integer().into() }
    }

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    pub fn bytes(&self) -> &[u8] {
        if let Self::Bytes(bytes) = self { bytes } else { self.text().as_bytes() }
    }

    pub fn interval(&self) -> Interval {
        if let Self::Interval(interval) = self { *interval } else { Interval::default() }
    }

    pub fn list(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn entries(&self) -> &[(Self, Self)] {
        if let Self::Map(entries) = self { entries } else { &[] }
    }

    pub fn present(&self) -> Option<&Self> {
        (!self.is_null()).then_some(self)
    }

    pub fn owned(&self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Boolean(truth) => Value::Boolean(*truth),
            Self::Integer(number) => Value::Integer(*number),
            Self::Float(number) => Value::Float(*number),
            Self::Decimal(digits) => Value::Decimal(*digits),
            Self::Text(text) => text.to_string().into(),
            Self::Bytes(bytes) => bytes.to_vec().into(),
            Self::Interval(interval) => Value::Interval(*interval),
            Self::List(items) => items.iter().map(Self::owned).collect(),
            Self::Map(entries) => Value::Map(entries.iter().map(|(key, value)| (key.owned(), value.owned())).collect()),
        }
    }

    /// About how much memory it takes.
    pub fn size(&self) -> usize {
        let beyond = match self {
            Self::List(items) => items.iter().map(Self::size).sum(),
            Self::Map(entries) => entries.iter().map(|(key, value)| key.size() + value.size()).sum(),
            other => other.bytes().len(),
        };
        size_of::<Self>() + beyond
    }

    /// An array of one.
    pub fn to_array(&self, data_type: &Type) -> Result<ArrayRef> {
        Builder::collect(data_type, [self])
    }
}

impl From<bool> for Value<'_> {
    fn from(truth: bool) -> Self {
        Self::Boolean(truth)
    }
}

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<usize> for Value<'_> {
    fn from(count: usize) -> Self {
        Self::Integer(count as i64)
    }
}

impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Self::Float(number)
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<&'a [u8]> for Value<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::Bytes(bytes.into())
    }
}

impl From<Vec<u8>> for Value<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes.into())
    }
}

impl<T: Into<Self>> From<Option<T>> for Value<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Self>> FromIterator<T> for Value<'_> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
