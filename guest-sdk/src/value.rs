use std::fmt;
use std::iter::zip;

use crate::{Array, ArrayBuf, Field};

/// One value of any type, borrowed from its array.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    Null,
    Boolean(bool),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    /// The number `unscaled` / 10<sup>`scale`</sup>.
    Decimal {
        unscaled: i128,
        scale: u8,
    },
    /// Days since 1970.
    Date(i32),
    /// Microseconds since midnight.
    Time(i64),
    /// Microseconds since 1970, with no time zone.
    Timestamp(i64),
    /// Microseconds since 1970 in UTC.
    TimestampTz(i64),
    /// Nanoseconds since 1970, with no time zone.
    TimestampNs(i64),
    /// Nanoseconds since 1970 in UTC.
    TimestampTzNs(i64),
    String(&'a str),
    Uuid([u8; 16]),
    /// Of a `binary` or a `fixed[N]` column.
    Binary(&'a [u8]),
    Struct(Record<'a>),
    List(Array<'a>),
    Map {
        keys: Array<'a>,
        values: Array<'a>,
    },
}

impl Value<'_> {
    /// SQL's `<=>`, under which NULL equals NULL and NaN equals NaN. The order of a map's entries does not count.
    pub fn is_same(self, other: Value<'_>) -> bool {
        match (self.widened(), other.widened()) {
            (Value::Double(left), Value::Double(right)) => left == right || (left.is_nan() && right.is_nan()),
            (Value::Struct(left), Value::Struct(right)) => {
                let mut members = zip(left.fields(), right.fields());
                left.children.len() == right.children.len()
                    && members.all(|((_, left), (_, right))| left.is_same(right))
            }
            (Value::List(left), Value::List(right)) => {
                left.len() == right.len() && zip(left.iter(), right.iter()).all(|(left, right)| left.is_same(right))
            }
            (Value::Map { keys, values }, Value::Map { keys: other_keys, values: other_values }) => {
                let length = keys.len();
                // The search starts at the same place, since entries mostly keep their order.
                let place =
                    |at| (at..length).chain(0..at).find(|&other| keys.value(at).is_same(other_keys.value(other)));
                let is_there = |at| place(at).is_some_and(|other| values.value(at).is_same(other_values.value(other)));
                length == other_keys.len() && (0..length).all(is_there)
            }
            (left, right) => left == right,
        }
    }

    fn widened(self) -> Self {
        match self {
            Self::Int(number) => Self::Long(number.into()),
            Self::Float(number) => Self::Double(number.into()),
            other => other,
        }
    }

    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "NULL",
            Self::Boolean(_) => "boolean",
            Self::Int(_) => "int",
            Self::Long(_) => "long",
            Self::Float(_) => "float",
            Self::Double(_) => "double",
            Self::Decimal { .. } => "decimal",
            Self::Date(_) => "date",
            Self::Time(_) => "time",
            Self::Timestamp(_) => "timestamp",
            Self::TimestampTz(_) => "timestamptz",
            Self::TimestampNs(_) => "timestamp_ns",
            Self::TimestampTzNs(_) => "timestamptz_ns",
            Self::String(_) => "string",
            Self::Uuid(_) => "uuid",
            Self::Binary(_) => "binary",
            Self::Struct(_) => "struct",
            Self::List(_) => "list",
            Self::Map { .. } => "map",
        }
    }
}

macro_rules! value_from {
    ($($native:ty => $variant:ident),*) => {$(
        impl<'a> From<$native> for Value<'a> {
            fn from(native: $native) -> Self {
                Self::$variant(native)
            }
        }
    )*};
}

value_from!(bool => Boolean, i32 => Int, i64 => Long, f32 => Float, f64 => Double, &'a str => String, &'a [u8] => Binary);

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(optional: Option<T>) -> Self {
        optional.map_or(Self::Null, Into::into)
    }
}

/// One value of a struct.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub(crate) children: &'a [ArrayBuf],
    pub(crate) index: usize,
}

impl<'a> Record<'a> {
    /// The value of the field with exactly this name, if there is such a field.
    pub fn get(&self, name: &str) -> Option<Value<'a>> {
        self.fields().find(|(field, _)| field.name() == name).map(|(_, value)| value)
    }

    pub fn fields(&self) -> impl ExactSizeIterator<Item = (&'a Field, Value<'a>)> + use<'a> {
        let index = self.index;
        self.children.iter().map(move |child| (&child.field, child.as_array().value(index)))
    }
}

impl PartialEq for Record<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.children.len() == other.children.len()
            && self.fields().all(|(field, value)| other.get(field.name()) == Some(value))
    }
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.fields().map(|(field, value)| (field.name(), value))).finish()
    }
}
