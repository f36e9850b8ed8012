//! The column types that PostgreSQL's become.

use std::collections::HashMap;

use arrow::datatypes::Field;
use serac_spark::Type;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum ValueType {
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Decimal(u8, u8),
    /// Any type can be read so, and loses nothing.
    Text,
    Uuid,
    Bytes,
    Date,
    Time,
    Timestamp,
    ZonedTimestamp,
    Array(Box<ValueType>),
}

/// A row of `pg_type`. An id of 0 stands for none.
pub(super) struct CatalogType {
    /// Of a domain.
    pub base: i64,
    pub modifier: i32,
    pub element: i64,
    /// Of an enum.
    pub labels: Option<String>,
}

const MAX_DECIMAL_DIGITS: i32 = 38;

impl ValueType {
    /// With the labels of the enum that it is made of, if any.
    pub fn of(oid: i64, modifier: i32, catalog: &HashMap<i64, CatalogType>) -> (Self, String) {
        match catalog.get(&oid) {
            Some(domain) if domain.base != 0 => Self::of(domain.base, domain.modifier, catalog),
            Some(array) if array.element != 0 => {
                let (element, labels) = Self::of(array.element, modifier, catalog);
                (Self::Array(element.into()), labels)
            }
            other => (Self::built_in(oid, modifier), other.and_then(|it| it.labels.clone()).unwrap_or_default()),
        }
    }

    /// These ids are the same on every server.
    fn built_in(oid: i64, modifier: i32) -> Self {
        match oid {
            16 => Self::Boolean,
            17 => Self::Bytes,
            20 | 26 => Self::Long,
            21 | 23 => Self::Int,
            700 => Self::Float,
            701 => Self::Double,
            1082 => Self::Date,
            1083 => Self::Time,
            1114 => Self::Timestamp,
            1184 => Self::ZonedTimestamp,
            1700 => Self::numeric(modifier),
            2950 => Self::Uuid,
            _ => Self::Text,
        }
    }

    /// The modifier is 4 more than the precision in its high half and the scale in its low. It is -1 for any size.
    fn numeric(modifier: i32) -> Self {
        let precision = (modifier - 4) >> 16;
        let scale = (modifier - 4) & 0xFFFF;
        let fits = (1..=MAX_DECIMAL_DIGITS).contains(&precision) && scale <= precision;
        if fits { Self::Decimal(precision as u8, scale as u8) } else { Self::Text }
    }

    fn column_type(&self) -> Type {
        match self {
            Self::Boolean => Type::Boolean,
            Self::Int => Type::Int,
            Self::Long => Type::BigInt,
            Self::Float => Type::Float,
            Self::Double => Type::Double,
            Self::Decimal(precision, scale) => Type::Decimal(*precision, *scale),
            Self::Text => Type::String,
            Self::Uuid => Type::Uuid,
            Self::Bytes => Type::Binary,
            Self::Date => Type::Date,
            Self::Time => Type::Time,
            Self::Timestamp => Type::TimestampNtz,
            Self::ZonedTimestamp => Type::Timestamp,
            Self::Array(element) => Type::array(element.column_type()),
        }
    }

    pub fn field(&self, name: &str) -> Field {
        self.column_type().field(name)
    }
}
