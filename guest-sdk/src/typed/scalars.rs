use std::convert::identity;

use super::cell::{Access, Cell, mismatch, unexpected};
use crate::{ArrayBuf, Field, Result, Type, Value};

macro_rules! scalar_cell {
    (
        $rust:ty, $data_type:expr, fits: $fits:pat,
        read: { $($pattern:pat => $read:expr),+ },
        write: |$this:ident| $value:expr
        $(, stored as $native:ty: $wrap:expr, $unwrap:expr)?
    ) => {
        impl Cell for $rust {
            fn field(name: &str) -> Field {
                Field::required(name, $data_type)
            }

            fn check(field: &Field, access: Access) -> Result<()> {
                if matches!((field.data_type(), access), $fits) { Ok(()) } else { Err(mismatch::<Self>(field, access)) }
            }

            #[inline]
            fn read(value: Value<'_>) -> Result<Self> {
                match value {
                    $($pattern => Ok($read),)+
                    other => Err(unexpected(other)),
                }
            }

            fn push_to(&self, array: &mut ArrayBuf) -> Result<()> {
                let $this = self;
                array.push($value)
            }

            $(
                #[inline(always)]
                fn read_exact(array: &ArrayBuf, row: usize) -> Result<Self> {
                    array.get::<$native>(row).map($wrap).ok_or_else(|| unexpected(Value::Null))
                }

                #[inline(always)]
                fn push_exact(&self, array: &mut ArrayBuf) -> Result<()> {
                    let $this = self;
                    array.push_bytes(<$native>::to_le_bytes($unwrap));
                    Ok(())
                }
            )?
        }
    };
}

scalar_cell! {
    bool, Type::Boolean, fits: (Type::Boolean, _),
    read: { Value::Boolean(value) => value },
    write: |value| *value
}
scalar_cell! {
    i32, Type::Int, fits: (Type::Int, _) | (Type::Long, Access::Write),
    read: { Value::Int(value) => value },
    write: |value| *value,
    stored as i32: identity, *value
}
scalar_cell! {
    i64, Type::Long, fits: (Type::Long, _) | (Type::Int, Access::Read),
    read: { Value::Long(value) => value, Value::Int(value) => value.into() },
    write: |value| *value,
    stored as i64: identity, *value
}
scalar_cell! {
    f32, Type::Float, fits: (Type::Float, _) | (Type::Double, Access::Write),
    read: { Value::Float(value) => value },
    write: |value| *value,
    stored as f32: identity, *value
}
scalar_cell! {
    f64, Type::Double, fits: (Type::Double, _) | (Type::Float, Access::Read),
    read: { Value::Double(value) => value, Value::Float(value) => value.into() },
    write: |value| *value,
    stored as f64: identity, *value
}
scalar_cell! {
    String, Type::String, fits: (Type::String, _),
    read: { Value::String(text) => text.to_owned() },
    write: |text| text.as_str()
}
scalar_cell! {
    Vec<u8>, Type::Binary, fits: (Type::Binary | Type::Fixed(_), _),
    read: { Value::Binary(bytes) => bytes.to_vec() },
    write: |bytes| bytes.as_slice()
}

macro_rules! wrappers {
    ($($(#[$doc:meta])* $name:ident($inner:ty) $(stored as $native:ty)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $inner);

        scalar_cell! {
            $name, Type::$name, fits: (Type::$name, _),
            read: { Value::$name(value) => Self(value) },
            write: |value| Value::$name(value.0)
            $(, stored as $native: Self, value.0)?
        }
    )*};
}

wrappers! {
    /// Days since 1970.
    Date(i32) stored as i32;
    /// Microseconds since midnight.
    Time(i64);
    /// Microseconds since 1970, with no time zone.
    Timestamp(i64) stored as i64;
    /// Microseconds since 1970 in UTC. This is Spark's `TIMESTAMP`.
    TimestampTz(i64) stored as i64;
    /// Nanoseconds since 1970, with no time zone.
    TimestampNs(i64) stored as i64;
    /// Nanoseconds since 1970 in UTC.
    TimestampTzNs(i64) stored as i64;
    /// Its bytes, in the order in which they are printed.
    Uuid([u8; 16]);
}

/// A `decimal` with `SCALE` digits after the point, unscaled: `Decimal::<2>(1050)` is 10.50.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decimal<const SCALE: u8>(pub i128);

impl<const SCALE: u8> Cell for Decimal<SCALE> {
    fn field(name: &str) -> Field {
        Field::required(name, Type::Decimal { precision: 38, scale: SCALE })
    }

    fn check(field: &Field, access: Access) -> Result<()> {
        match field.data_type() {
            Type::Decimal { scale, .. } if *scale == SCALE => Ok(()),
            _ => Err(mismatch::<Self>(field, access)),
        }
    }

    fn read(value: Value<'_>) -> Result<Self> {
        match value {
            Value::Decimal { unscaled, scale } if scale == SCALE => Ok(Self(unscaled)),
            other => Err(unexpected(other)),
        }
    }

    fn push_to(&self, array: &mut ArrayBuf) -> Result<()> {
        array.push(Value::Decimal { unscaled: self.0, scale: SCALE })
    }
}
