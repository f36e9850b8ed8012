use std::collections::BTreeMap;

use crate::{ArrayBuf, Error, Field, Result, Type, Value};

/// A Rust type that a field of a [`row!`](crate::row) struct may have. Its methods are not public interface.
///
/// | Rust | Iceberg |
/// |---|---|
/// | `bool`, `String` | `boolean`, `string` |
/// | `i32`, `i64` | `int`, `long`. An `i64` also reads an `int`, and an `i32` also writes a `long` |
/// | `f32`, `f64` | `float`, `double`, which widen likewise |
/// | [`Decimal<S>`](crate::Decimal) | `decimal(P,S)` |
/// | [`Date`](crate::Date), [`Time`](crate::Time), [`Uuid`](crate::Uuid) and the four timestamps | The type of that name |
/// | `Vec<u8>` | `binary`, `fixed[N]` |
/// | `Vec<T>` | `list` |
/// | `BTreeMap<K, V>`, `Vec<(K, V)>` | `map` |
/// | A `row!` struct | `struct` |
/// | `Option<T>` | Any of these, where it may be NULL |
pub trait Cell: Sized {
    /// The field that holds this type most exactly.
    #[doc(hidden)]
    fn field(name: &str) -> Field;

    #[doc(hidden)]
    fn check(field: &Field, access: Access) -> Result<()>;

    #[doc(hidden)]
    fn read(value: Value<'_>) -> Result<Self>;

    #[doc(hidden)]
    fn push_to(&self, array: &mut ArrayBuf) -> Result<()>;

    /// For an array of exactly the type of `field`, which spares plain types a look at the type in each row.
    #[doc(hidden)]
    fn read_exact(array: &ArrayBuf, row: usize) -> Result<Self> {
        Self::read(array.as_array().value(row))
    }

    /// For an array of exactly the type of `field`.
    #[doc(hidden)]
    fn push_exact(&self, array: &mut ArrayBuf) -> Result<()> {
        self.push_to(array)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

pub(super) fn mismatch<T: Cell>(field: &Field, access: Access) -> Error {
    let verb = if access == Access::Read { "read as" } else { "written from" };
    let (name, actual, declared) = (field.name(), field.data_type(), T::field(""));
    Error::new(format!("`{name}` is of type {actual}, which cannot be {verb} a field of type {}", declared.data_type()))
}

/// Once the schema is checked, only a NULL can be unexpected.
pub(crate) fn unexpected(value: Value<'_>) -> Error {
    match value {
        Value::Null => Error::new("a NULL needs a field that is an Option"),
        other => Error::new(format!("a value of type {} does not fit the field", other.type_name())),
    }
}

impl<T: Cell> Cell for Option<T> {
    fn field(name: &str) -> Field {
        Field::optional(name, T::field(name).data_type().clone())
    }

    fn check(field: &Field, access: Access) -> Result<()> {
        T::check(field, access)
    }

    #[inline]
    fn read(value: Value<'_>) -> Result<Self> {
        if matches!(value, Value::Null) { Ok(None) } else { T::read(value).map(Some) }
    }

    fn push_to(&self, array: &mut ArrayBuf) -> Result<()> {
        match self {
            Some(value) => value.push_to(array),
            None => array.push(Value::Null),
        }
    }

    #[inline(always)]
    fn read_exact(array: &ArrayBuf, row: usize) -> Result<Self> {
        if array.is_valid(row) { T::read_exact(array, row).map(Some) } else { Ok(None) }
    }

    #[inline(always)]
    fn push_exact(&self, array: &mut ArrayBuf) -> Result<()> {
        match self {
            Some(value) => value.push_exact(array),
            None => array.push(Value::Null),
        }
    }
}

impl<T: Cell> Cell for Vec<T> {
    fn field(name: &str) -> Field {
        Field::required(name, Type::List(Box::new(T::field("element"))))
    }

    fn check(field: &Field, access: Access) -> Result<()> {
        match field.data_type() {
            Type::List(element) => T::check(element, access).map_err(|error| error.within(field.name())),
            _ => Err(mismatch::<Self>(field, access)),
        }
    }

    fn read(value: Value<'_>) -> Result<Self> {
        let Value::List(elements) = value else { return Err(unexpected(value)) };
        elements.iter().map(T::read).collect()
    }

    fn push_to(&self, array: &mut ArrayBuf) -> Result<()> {
        array.push_list(|elements| self.iter().try_for_each(|element| element.push_to(elements)))
    }
}

macro_rules! map_cell {
    ($map:ty, $($key_bound:path)?) => {
        impl<K: Cell $(+ $key_bound)?, V: Cell> Cell for $map {
            fn field(name: &str) -> Field {
                Field::required(name, Type::Map(Box::new([K::field("key"), V::field("value")])))
            }

            fn check(field: &Field, access: Access) -> Result<()> {
                let Type::Map(pair) = field.data_type() else { return Err(mismatch::<Self>(field, access)) };
                K::check(&pair[0], access).and(V::check(&pair[1], access)).map_err(|error| error.within(field.name()))
            }

            fn read(value: Value<'_>) -> Result<Self> {
                let Value::Map { keys, values } = value else { return Err(unexpected(value)) };
                keys.iter().zip(values.iter()).map(|(key, value)| Ok((K::read(key)?, V::read(value)?))).collect()
            }

            fn push_to(&self, array: &mut ArrayBuf) -> Result<()> {
                array.push_map(|keys, values| {
                    self.iter().try_for_each(|(key, value)| key.push_to(keys).and(value.push_to(values)))
                })
            }
        }
    };
}

map_cell!(BTreeMap<K, V>, Ord);
map_cell!(Vec<(K, V)>,);
