//! The types that a plain function takes and gives.

use std::fmt::Display;

use crate::typed::unexpected;
use crate::{ArrayBuf, Cell, Error, Field, Result, Value};

/// A type that a parameter may have.
#[diagnostic::on_unimplemented(message = "a SQL function cannot take `{Self}`; see `serac_sdk::export_functions`")]
pub trait Argument<'a>: Sized {
    fn field(name: &str) -> Field;

    /// `array` has the type of [`field`](Self::field).
    fn read(array: &'a ArrayBuf, row: usize) -> Result<Self>;
}

/// A type that a result may have.
#[diagnostic::on_unimplemented(message = "a SQL function cannot give `{Self}`; see `serac_sdk::export_functions`")]
pub trait Returned {
    fn field(name: &str) -> Field;

    /// `array` has the type of [`field`](Self::field).
    fn push_to(self, array: &mut ArrayBuf) -> Result<()>;
}

impl<T: Cell> Argument<'_> for T {
    fn field(name: &str) -> Field {
        <T as Cell>::field(name)
    }

    #[inline(always)]
    fn read(array: &ArrayBuf, row: usize) -> Result<Self> {
        T::read_exact(array, row)
    }
}

impl<T: Cell> Returned for T {
    fn field(name: &str) -> Field {
        <T as Cell>::field(name)
    }

    #[inline(always)]
    fn push_to(self, array: &mut ArrayBuf) -> Result<()> {
        self.push_exact(array)
    }
}

impl<T: Returned, E: Display> Returned for Result<T, E> {
    fn field(name: &str) -> Field {
        T::field(name)
    }

    #[inline(always)]
    fn push_to(self, array: &mut ArrayBuf) -> Result<()> {
        match self {
            Ok(value) => value.push_to(array),
            Err(error) => Err(Error::new(error.to_string())),
        }
    }
}

macro_rules! borrowed {
    ($borrowed:ty, $owned:ty) => {
        impl<'a> Argument<'a> for &'a $borrowed {
            fn field(name: &str) -> Field {
                <$owned as Cell>::field(name)
            }

            #[inline(always)]
            fn read(array: &'a ArrayBuf, row: usize) -> Result<Self> {
                array.get(row).ok_or_else(|| unexpected(Value::Null))
            }
        }

        impl<'a> Argument<'a> for Option<&'a $borrowed> {
            fn field(name: &str) -> Field {
                <Option<$owned> as Cell>::field(name)
            }

            #[inline(always)]
            fn read(array: &'a ArrayBuf, row: usize) -> Result<Self> {
                Ok(array.get(row))
            }
        }

        impl Returned for &$borrowed {
            fn field(name: &str) -> Field {
                <$owned as Cell>::field(name)
            }

            fn push_to(self, array: &mut ArrayBuf) -> Result<()> {
                array.push(self)
            }
        }

        impl Returned for Option<&$borrowed> {
            fn field(name: &str) -> Field {
                <Option<$owned> as Cell>::field(name)
            }

            fn push_to(self, array: &mut ArrayBuf) -> Result<()> {
                array.push(self)
            }
        }
    };
}

borrowed!(str, String);
borrowed!([u8], Vec<u8>);
