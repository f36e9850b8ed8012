//! The conversions that Spark makes unasked, in ANSI mode. No other is ever made.

use super::{MAX_PRECISION, Member, Type};

/// How far a search for a common type may go.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Widening {
    /// One of the types holds the other's values.
    Tightest,
    /// Decimals may gain digits, or become doubles.
    Decimals,
    /// Text may be read as the other type, too.
    Text,
}

pub fn common_of<'a>(types: impl IntoIterator<Item = &'a Type>, widening: Widening) -> Option<Type> {
    types.into_iter().try_fold(Type::Null, |so_far, next| common(&so_far, next, widening))
}

pub fn common(a: &Type, b: &Type, widening: Widening) -> Option<Type> {
    match (a, b) {
        _ if a == b => Some(a.clone()),
        (Type::Null, other) | (other, Type::Null) => Some(other.clone()),
        (Type::String, other) | (other, Type::String) => beside_text(other).filter(|_| widening == Widening::Text),
        _ if a.is_numeric() && b.is_numeric() => common_number(a, b, widening),
        _ if a.is_date_or_timestamp() && b.is_date_or_timestamp() => {
            Some(match (a.is_zoned() || b.is_zoned(), a.has_nanoseconds() || b.has_nanoseconds()) {
                (true, false) => Type::Timestamp,
                (false, false) => Type::TimestampNtz,
                // Widening to nanoseconds fails past 2262, where narrowing would cut in silence.
                (true, true) => Type::TimestampNs,
                (false, true) => Type::TimestampNtzNs,
            })
        }
        (Type::YearMonth(a, b), Type::YearMonth(c, d)) | (Type::DayTime(a, b), Type::DayTime(c, d)) => {
            Type::interval(*a.min(c), *b.max(d))
        }
        (Type::Binary | Type::Fixed(_) | Type::Uuid, Type::Binary | Type::Fixed(_) | Type::Uuid) => Some(Type::Binary),
        (Type::Array(a), Type::Array(b)) => common(a, b, widening).map(Type::array),
        (Type::Map(a_key, a_value), Type::Map(b_key, b_value)) => {
            // Text that is read as a key could be NULL, or a duplicate.
            let key = common(a_key, b_key, widening.min(Widening::Decimals))?;
            Some(Type::map(key, common(a_value, b_value, widening)?))
        }
        (Type::Struct(a), Type::Struct(b)) if a.len() == b.len() => {
            let member = |(a, b): (&Member, &Member)| {
                let data_type = common(&a.data_type, &b.data_type, widening)?;
                (a.name.to_lowercase() == b.name.to_lowercase()).then(|| Member { name: a.name.clone(), data_type })
            };
            a.iter().zip(b.iter()).map(member).collect::<Option<_>>().map(Type::Struct)
        }
        _ => None,
    }
}

/// For `VALUES` and the functions of arrays and maps, which keep an older rule: a float holds any whole number.
pub fn common_element(a: &Type, b: &Type, widening: Widening) -> Option<Type> {
    match (a, b) {
        (Type::Float, whole) | (whole, Type::Float) if whole.is_integral() => Some(Type::Float),
        (Type::Array(a), Type::Array(b)) => common_element(a, b, widening).map(Type::array),
        _ => common(a, b, widening),
    }
}

/// The type that text is read as beside this one.
pub fn beside_text(other: &Type) -> Option<Type> {
    match other {
        _ if other.is_integral() => Some(Type::BigInt),
        _ if other.is_numeric() => Some(Type::Double),
        Type::Fixed(_) => Some(Type::Binary),
        _ => (other.is_atomic() && !other.is_span()).then(|| other.clone()),
    }
}

fn common_number(a: &Type, b: &Type, widening: Widening) -> Option<Type> {
    if !a.is_decimal() && !b.is_decimal() {
        let wider = if a.bits() > b.bits() { a } else { b };
        return Some(if a.is_floating() || b.is_floating() { Type::Double } else { wider.clone() });
    }
    let wider = if a.is_floating() || b.is_floating() { Type::Double } else { wider_decimal(a.digits(), b.digits()) };
    let holds_a_whole_number = (a.is_integral() && wider == *b) || (b.is_integral() && wider == *a);
    (widening > Widening::Tightest || holds_a_whole_number).then_some(wider)
}

/// If there are too many digits, those of the fraction give way.
pub fn wider_decimal((p1, s1): (i32, i32), (p2, s2): (i32, i32)) -> Type {
    let scale = s1.max(s2);
    let precision = (p1 - s1).max(p2 - s2) + scale;
    let excess = (precision - i32::from(MAX_PRECISION)).max(0);
    Type::decimal(precision, scale - excess)
}

/// What a function wants an argument to be.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Want {
    Any,
    Boolean,
    Int,
    BigInt,
    Float,
    Double,
    Integral,
    Decimal,
    Numeric,
    Text,
    Binary,
    Date,
    Time,
    Timestamp,
    TimestampNtz,
    AnyTimestamp,
    YearMonth,
    DayTime,
    Interval,
    Array,
    Map,
    Struct,
    OneOf(&'static [Want]),
}

impl Want {
    pub fn accepts(self, given: &Type) -> bool {
        match self {
            Self::Any => true,
            Self::Integral => given.is_integral(),
            Self::Decimal => given.is_decimal(),
            Self::Numeric => given.is_numeric(),
            Self::AnyTimestamp => matches!(given, Type::Timestamp | Type::TimestampNtz),
            Self::YearMonth => matches!(given, Type::YearMonth(..)),
            Self::DayTime => matches!(given, Type::DayTime(..)),
            Self::Array => matches!(given, Type::Array(_)),
            Self::Map => matches!(given, Type::Map(..)),
            Self::Struct => matches!(given, Type::Struct(_)),
            Self::OneOf(choices) => choices.iter().any(|choice| choice.accepts(given)),
            exact => exact.default_type() == *given,
        }
    }

    /// The type that an argument is converted to, if there is one.
    pub fn converts(self, given: &Type) -> Option<Type> {
        match (given, self) {
            _ if self.accepts(given) => Some(given.clone()),
            (Type::TimestampNs, _) if self.accepts(&Type::Timestamp) => Some(Type::Timestamp),
            (Type::TimestampNtzNs, _) if self.accepts(&Type::TimestampNtz) => Some(Type::TimestampNtz),
            (Type::Fixed(_), _) if self.accepts(&Type::Binary) => Some(Type::Binary),
            (_, Self::OneOf(choices)) => choices.iter().find_map(|choice| choice.converts(given)),
            (Type::Null, _) => Some(self.default_type()),
            (Type::String, Self::Integral | Self::YearMonth | Self::DayTime | Self::Interval) => None,
            (Type::String, _) => Some(self.default_type()).filter(Type::is_atomic),
            (_, Self::Integral) => None,
            (_, Self::Decimal) if given.is_numeric() => {
                let (precision, scale) = given.digits();
                Some(Type::decimal(precision, scale))
            }
            _ => Some(self.default_type()).filter(|wanted| is_storable(given, wanted)),
        }
    }

    fn default_type(self) -> Type {
        match self {
            Self::Any => Type::Null,
            Self::Boolean => Type::Boolean,
            Self::Int | Self::Integral => Type::Int,
            Self::BigInt => Type::BigInt,
            Self::Float => Type::Float,
            Self::Double | Self::Numeric => Type::Double,
            Self::Decimal => Type::Decimal(38, 18),
            Self::Text => Type::String,
            Self::Binary => Type::Binary,
            Self::Date => Type::Date,
            Self::Time => Type::Time,
            Self::Timestamp | Self::AnyTimestamp => Type::Timestamp,
            Self::TimestampNtz => Type::TimestampNtz,
            Self::YearMonth => Type::YEAR_TO_MONTH,
            Self::DayTime => Type::DAY_TO_SECOND,
            Self::Interval => Type::Interval,
            Self::Array => Type::array(Type::Null),
            Self::Map => Type::map(Type::Null, Type::Null),
            Self::Struct => Type::Struct([].into()),
            Self::OneOf(choices) => choices.first().map_or(Type::Null, |first| first.default_type()),
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Integral => "a whole number".into(),
            Self::Numeric => "a number".into(),
            Self::Decimal => "a decimal".into(),
            Self::Array => "an array".into(),
            Self::Map => "a map".into(),
            Self::Struct => "a struct".into(),
            Self::OneOf(choices) => choices.iter().map(|choice| choice.describe()).collect::<Vec<_>>().join(" or "),
            other => format!("of type {}", other.default_type()),
        }
    }
}

/// Whether a value that is not nested may go in the place of another type with no `CAST`.
pub fn is_storable(from: &Type, to: &Type) -> bool {
    from == to
        || *from == Type::Null
        || (from.is_numeric() && to.is_numeric())
        || (!from.is_nested() && *to == Type::String)
        || (from.is_date_or_timestamp() && to.is_date_or_timestamp())
        || matches!(
            (from, to),
            (Type::Binary | Type::Fixed(_) | Type::Uuid, Type::Binary | Type::Fixed(_) | Type::Uuid)
        )
}
