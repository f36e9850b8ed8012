use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use crate::{ArrayBuf, Error, Field, Record, Result, Type, Value};

/// A view of a column's values, or of the elements of one list. It copies nothing.
///
/// As with a slice, asking for a row past the end panics.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    buffer: &'a ArrayBuf,
    start: usize,
    length: usize,
}

impl<'a> Array<'a> {
    pub(crate) fn new(buffer: &'a ArrayBuf, range: Range<usize>) -> Self {
        Self { buffer, start: range.start, length: range.len() }
    }

    pub fn field(&self) -> &'a Field {
        &self.buffer.field
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.valid_index(row).is_none()
    }

    /// A value of any type. In a loop over one type, [`typed`](Self::typed) is faster.
    pub fn value(&self, row: usize) -> Value<'a> {
        let Some(index) = self.valid_index(row) else { return Value::Null };
        let buffer = self.buffer;
        let child = |position: usize| Array::new(&buffer.children[position], buffer.span(index));
        match buffer.field.data_type() {
            Type::Boolean => Value::Boolean(read(buffer, index)),
            Type::Int => Value::Int(read(buffer, index)),
            Type::Long => Value::Long(read(buffer, index)),
            Type::Float => Value::Float(read(buffer, index)),
            Type::Double => Value::Double(read(buffer, index)),
            Type::Decimal { scale, .. } => Value::Decimal { unscaled: read(buffer, index), scale: *scale },
            Type::Date => Value::Date(read(buffer, index)),
            Type::Time => Value::Time(read(buffer, index)),
            Type::Timestamp => Value::Timestamp(read(buffer, index)),
            Type::TimestampTz => Value::TimestampTz(read(buffer, index)),
            Type::TimestampNs => Value::TimestampNs(read(buffer, index)),
            Type::TimestampTzNs => Value::TimestampTzNs(read(buffer, index)),
            Type::String => Value::String(read(buffer, index)),
            Type::Uuid => Value::Uuid(buffer.values.as_chunks().0[index]),
            Type::Fixed(_) | Type::Binary => Value::Binary(read(buffer, index)),
            Type::Struct(_) => Value::Struct(Record { children: &buffer.children, index }),
            Type::List(_) => Value::List(child(0)),
            Type::Map(_) => Value::Map { keys: child(0), values: child(1) },
            // An array of such a type holds only NULLs: neither the host nor `push` can put a value in it.
            Type::Other(_) => Value::Null,
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value<'a>> + use<'a> {
        let array = *self;
        (0..self.length).map(move |row| array.value(row))
    }

    /// Checks the type once, for reading many values as a [`Native`] Rust type.
    pub fn typed<T: Native<'a>>(&self) -> Result<Typed<'a, T>> {
        let (name, data_type) = (self.field().name(), self.field().data_type());
        if !T::holds(data_type) {
            let wanted = std::any::type_name::<T>();
            return Err(Error::new(format!("`{name}` is of type {data_type}, which cannot be read as {wanted}")));
        }
        Ok(Typed { array: *self, native: PhantomData })
    }

    #[inline]
    fn valid_index(&self, row: usize) -> Option<usize> {
        assert!(row < self.length, "row {row} is past the end of an array of {}", self.length);
        let index = self.start + row;
        self.buffer.is_valid(index).then_some(index)
    }
}

impl ArrayBuf {
    #[inline(always)]
    pub(crate) fn is_valid(&self, index: usize) -> bool {
        self.validity.is_empty() || bit(&self.validity, index)
    }

    /// The caller knows that the array's type is one that `T` holds.
    #[inline(always)]
    pub(crate) fn get<'a, T: Native<'a>>(&'a self, index: usize) -> Option<T> {
        if self.is_valid(index) { Some(T::read(self, index)) } else { None }
    }
}

impl PartialEq for Array<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for Array<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// An [`Array`] whose values are known to be `T`.
#[derive(Clone, Copy, Debug)]
pub struct Typed<'a, T> {
    array: Array<'a>,
    native: PhantomData<T>,
}

impl<'a, T: Native<'a>> Typed<'a, T> {
    /// `None` is NULL.
    #[inline]
    pub fn get(&self, row: usize) -> Option<T> {
        self.array.valid_index(row).map(|index| read(self.array.buffer, index))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<T>> + use<'a, T> {
        let typed = *self;
        (0..self.array.length).map(move |row| typed.get(row))
    }
}

/// A Rust type that holds the values of some Iceberg types, in the units that [`Value`] gives.
///
/// | Rust | Iceberg |
/// |---|---|
/// | `bool`, `f32`, `f64` | `boolean`, `float`, `double` |
/// | `i32` | `int`, `date` |
/// | `i64` | `long`, `time`, and the four timestamps |
/// | `i128` | `decimal`, unscaled |
/// | `&str` | `string` |
/// | `&[u8]` | `binary`, `fixed[N]`, `uuid` |
pub trait Native<'a>: sealed::Read<'a> {}

impl<'a, T: sealed::Read<'a>> Native<'a> for T {}

#[inline]
fn read<'a, T: Native<'a>>(buffer: &'a ArrayBuf, index: usize) -> T {
    T::read(buffer, index)
}

#[inline]
fn bit(bits: &[u8], index: usize) -> bool {
    bits[index / 8] >> (index % 8) & 1 == 1
}

mod sealed {
    use super::{ArrayBuf, Type, bit};

    pub trait Read<'a>: Copy {
        fn holds(data_type: &Type) -> bool;
        fn read(buffer: &'a ArrayBuf, index: usize) -> Self;
    }

    macro_rules! native {
        ($native:ty, $types:pat) => {
            native!($native, $types, |buffer, index| Self::from_le_bytes(buffer.values.as_chunks().0[index]));
        };
        ($native:ty, $types:pat, |$buffer:ident, $index:ident| $read:expr) => {
            impl<'a> Read<'a> for $native {
                fn holds(data_type: &Type) -> bool {
                    matches!(data_type, $types)
                }

                #[inline(always)]
                fn read($buffer: &'a ArrayBuf, $index: usize) -> Self {
                    $read
                }
            }
        };
    }

    native!(i32, Type::Int | Type::Date);
    native!(
        i64,
        Type::Long | Type::Time | Type::Timestamp | Type::TimestampTz | Type::TimestampNs | Type::TimestampTzNs
    );
    native!(i128, Type::Decimal { .. });
    native!(f32, Type::Float);
    native!(f64, Type::Double);
    native!(bool, Type::Boolean, |buffer, index| bit(&buffer.values, index));
    native!(&'a str, Type::String, |buffer, index| &buffer.text[buffer.span(index)]);
    native!(&'a [u8], Type::Binary | Type::Fixed(_) | Type::Uuid, |buffer, index| &buffer.values[buffer.span(index)]);
}
