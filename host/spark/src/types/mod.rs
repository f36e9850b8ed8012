//! Spark's types, and the few that only Iceberg has.

pub mod coercion;
mod fields;

use std::fmt::{self, Display};
use std::sync::Arc;

pub use self::fields::type_name;

pub const MAX_PRECISION: u8 = 38;

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Type {
    Null,
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    /// Precision and scale.
    Decimal(u8, u8),
    String,
    Binary,
    Fixed(i32),
    Uuid,
    Date,
    Time,
    Timestamp,
    TimestampNtz,
    TimestampNs,
    TimestampNtzNs,
    /// A number of months, with its first and last unit.
    YearMonth(Unit, Unit),
    /// A number of microseconds, with its first and last unit.
    DayTime(Unit, Unit),
    /// Months, days and microseconds, which have no order.
    Interval,
    Array(Arc<Type>),
    Map(Arc<Type>, Arc<Type>),
    Struct(Arc<[Member]>),
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Member {
    pub name: String,
    pub data_type: Type,
}

/// A unit of an interval.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Unit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

impl Unit {
    pub const ALL: [Self; 6] = [Self::Year, Self::Month, Self::Day, Self::Hour, Self::Minute, Self::Second];

    pub fn name(self) -> &'static str {
        ["year", "month", "day", "hour", "minute", "second"][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|unit| unit.name().eq_ignore_ascii_case(name))
    }

    /// In months, or in microseconds.
    pub fn size(self) -> i64 {
        [12, 1, 86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000][self as usize]
    }
}

impl Type {
    pub const YEAR_TO_MONTH: Self = Self::YearMonth(Unit::Year, Unit::Month);
    pub const DAY_TO_SECOND: Self = Self::DayTime(Unit::Day, Unit::Second);
    pub const DAYS: Self = Self::DayTime(Unit::Day, Unit::Day);

    pub fn array(element: Self) -> Self {
        Self::Array(Arc::new(element))
    }

    pub fn map(key: Self, value: Self) -> Self {
        Self::Map(Arc::new(key), Arc::new(value))
    }

    pub fn structure<S: Into<String>>(members: impl IntoIterator<Item = (S, Self)>) -> Self {
        Self::Struct(members.into_iter().map(|(name, data_type)| Member { name: name.into(), data_type }).collect())
    }

    /// `None` unless both units count months, or both count time.
    pub fn interval(first: Unit, last: Unit) -> Option<Self> {
        match (first < Unit::Day, last < Unit::Day) {
            _ if first > last => None,
            (true, true) => Some(Self::YearMonth(first, last)),
            (false, false) => Some(Self::DayTime(first, last)),
            _ => None,
        }
    }

    /// Cuts both numbers to what a decimal can have.
    pub fn decimal(precision: i32, scale: i32) -> Self {
        let most = i32::from(MAX_PRECISION);
        Self::Decimal(precision.clamp(1, most) as u8, scale.clamp(0, most) as u8)
    }

    pub fn is_integral(&self) -> bool {
        matches!(self, Self::TinyInt | Self::SmallInt | Self::Int | Self::BigInt)
    }

    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_decimal(&self) -> bool {
        matches!(self, Self::Decimal(..))
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integral() || self.is_floating() || self.is_decimal()
    }

    pub fn is_timestamp(&self) -> bool {
        matches!(self, Self::Timestamp | Self::TimestampNtz | Self::TimestampNs | Self::TimestampNtzNs)
    }

    pub fn is_date_or_timestamp(&self) -> bool {
        *self == Self::Date || self.is_timestamp()
    }

    pub fn is_zoned(&self) -> bool {
        matches!(self, Self::Timestamp | Self::TimestampNs)
    }

    pub fn has_nanoseconds(&self) -> bool {
        matches!(self, Self::TimestampNs | Self::TimestampNtzNs)
    }

    /// Whether it is an interval that is a single number.
    pub fn is_span(&self) -> bool {
        matches!(self, Self::YearMonth(..) | Self::DayTime(..))
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Map(..) | Self::Struct(_))
    }

    pub fn is_atomic(&self) -> bool {
        !self.is_nested() && !matches!(self, Self::Null | Self::Interval)
    }

    pub fn is_orderable(&self) -> bool {
        !self.contains(&|part| matches!(part, Self::Map(..) | Self::Interval))
    }

    pub fn has_map(&self) -> bool {
        self.contains(&|part| matches!(part, Self::Map(..)))
    }

    /// Whether the test holds of the type, or of any part of it.
    pub fn contains(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.parts().into_iter().any(|part| part.contains(test))
    }

    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Array(element) => vec![element],
            Self::Map(key, value) => vec![key, value],
            Self::Struct(members) => members.iter().map(|member| &member.data_type).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether the two differ at most in the names of members.
    pub fn has_shape_of(&self, other: &Self) -> bool {
        if !self.is_nested() || std::mem::discriminant(self) != std::mem::discriminant(other) {
            return self == other;
        }
        let own = self.parts();
        let others = other.parts();
        own.len() == others.len() && own.iter().zip(others).all(|(a, b)| a.has_shape_of(b))
    }

    /// An array's elements, or a map's values.
    pub fn element(&self) -> Self {
        match self {
            Self::Array(element) | Self::Map(_, element) => (**element).clone(),
            _ => Self::Null,
        }
    }

    pub fn key(&self) -> Self {
        if let Self::Map(key, _) = self { (**key).clone() } else { Self::Null }
    }

    pub fn members(&self) -> &[Member] {
        if let Self::Struct(members) = self { members } else { &[] }
    }

    pub fn scale(&self) -> i32 {
        if let Self::Decimal(_, scale) = self { i32::from(*scale) } else { 0 }
    }

    /// The precision and the scale of the decimal that stands in for a number of this type.
    pub fn digits(&self) -> (i32, i32) {
        match self {
            Self::Decimal(precision, scale) => (i32::from(*precision), i32::from(*scale)),
            Self::TinyInt => (3, 0),
            Self::SmallInt => (5, 0),
            Self::Int => (10, 0),
            Self::BigInt => (20, 0),
            Self::Float => (14, 7),
            Self::Double => (30, 15),
            _ => (38, 18),
        }
    }

    /// How many bits a whole number of this type has.
    pub fn bits(&self) -> u32 {
        match self {
            Self::TinyInt => 8,
            Self::SmallInt => 16,
            Self::Int | Self::Date | Self::YearMonth(..) => 32,
            _ => 64,
        }
    }

    /// The low bits of a number, as many as this type has.
    pub fn wrapped(&self, number: i64) -> i64 {
        let unused = 64 - self.bits();
        number << unused >> unused
    }
}

/// As a user would write it.
impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("void"),
            Self::Decimal(precision, scale) => write!(f, "decimal({precision},{scale})"),
            Self::Fixed(length) => write!(f, "fixed({length})"),
            Self::TimestampNtz => f.write_str("timestamp_ntz"),
            Self::TimestampNs => f.write_str("timestamp_ns"),
            Self::TimestampNtzNs => f.write_str("timestamp_ntz_ns"),
            Self::YearMonth(first, last) | Self::DayTime(first, last) => {
                write!(f, "interval {}", first.name())?;
                if first == last { Ok(()) } else { write!(f, " to {}", last.name()) }
            }
            Self::Array(element) => write!(f, "array<{element}>"),
            Self::Map(key, value) => write!(f, "map<{key},{value}>"),
            Self::Struct(members) => {
                let shown = |member: &Member| format!("{}:{}", quoted(&member.name), member.data_type);
                write!(f, "struct<{}>", members.iter().map(shown).collect::<Vec<_>>().join(","))
            }
            plain => f.write_str(&format!("{plain:?}").to_lowercase()),
        }
    }
}

/// A name as it must be written in a statement.
pub fn quoted(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_plain { name.to_string() } else { format!("`{}`", name.replace('`', "``")) }
}
