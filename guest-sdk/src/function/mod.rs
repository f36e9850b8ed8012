//! Scalar functions for SQL.

mod arguments;
mod cells;
mod plain;

#[cfg(test)]
mod tests;

pub use arguments::Arguments;
pub use cells::{Argument, Returned};
pub use plain::Callable;

use crate::{ArrayBuf, Error, Field, Result, raw};

/// A function that works on whole columns. Implement it on a unit struct, and name that in
/// [`export_functions!`](crate::export_functions).
///
/// ```
/// use serac_sdk::{Arguments, ArrayBuf, BatchFunction, Field, Result, Type};
///
/// /// The first byte of a `fixed[20]` hash.
/// struct Shard;
///
/// impl BatchFunction for Shard {
///     fn parameters(&self) -> Vec<Field> {
///         vec![Field::required("hash", Type::Fixed(20))]
///     }
///
///     fn returns(&self) -> Field {
///         Field::optional("shard", Type::Int)
///     }
///
///     fn call(&self, arguments: &Arguments, results: &mut ArrayBuf) -> Result<()> {
///         let hashes = arguments.column(0).typed::<&[u8]>()?;
///         hashes.iter().try_for_each(|hash| results.push(hash.map(|bytes| i32::from(bytes[0]))))
///     }
/// }
///
/// serac_sdk::export_functions!(Shard as "shard");
/// ```
pub trait BatchFunction {
    /// A row that has NULL for a required parameter gives NULL, and is not in the batch.
    fn parameters(&self) -> Vec<Field>;

    fn returns(&self) -> Field;

    /// Pushes one value to `results` for each row. A row's value must follow from its own arguments alone.
    fn call(&self, arguments: &Arguments, results: &mut ArrayBuf) -> Result<()>;
}

type Call = Box<dyn Fn(&Arguments, &mut ArrayBuf) -> Result<()>>;

/// A function with its name and its types. [`function!`](crate::function) makes one.
pub struct Function {
    name: String,
    pub(crate) parameters: Vec<Field>,
    pub(crate) returns: Field,
    call: Call,
}

impl Function {
    #[doc(hidden)]
    pub fn new(
        name: &str,
        parameters: Vec<Field>,
        returns: Field,
        call: impl Fn(&Arguments, &mut ArrayBuf) -> Result<()> + 'static,
    ) -> Self {
        let name = name.strip_prefix("r#").unwrap_or(name).to_owned();
        Self { name, parameters, returns, call: Box::new(call) }
    }

    /// What SQL calls it.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn signature(&self) -> raw::Signature {
        raw::Signature {
            name: self.name.clone(),
            parameters: Field::flatten(&self.parameters),
            returns: Field::flatten(std::slice::from_ref(&self.returns)),
            options: Vec::new(),
        }
    }

    pub(crate) fn call(&self, arguments: raw::Arguments) -> Result<ArrayBuf> {
        let arguments = Arguments::from_raw(arguments, &self.parameters)?;
        let rows = arguments.rows().len();
        let mut results = ArrayBuf::new(&self.returns);
        results.reserve(rows);
        (self.call)(&arguments, &mut results)?;
        if results.length != rows {
            return Err(Error::new(format!("`{}` gave {} values for {rows} rows", self.name, results.length)));
        }
        Ok(results)
    }
}

/// Makes a [`Function`] of a plain function or a [`BatchFunction`], for [`testing::call`](crate::testing::call).
#[macro_export]
macro_rules! function {
    ($($segment:ident)::+ $(as $name:literal)?) => {{
        let [.., name] = [$(::std::stringify!($segment),)+ $($name)?];
        // The path is repeated because a function that borrows its arguments has another type for each batch.
        $crate::Function::new(
            name,
            $crate::raw::Callable::parameters(&$($segment)::+),
            $crate::raw::Callable::returns(&$($segment)::+),
            |arguments, results| $crate::raw::Callable::call(&$($segment)::+, arguments, results),
        )
    }};
}

/// Makes this component one of SQL functions. Use it once in a crate, with all of them.
///
/// Each is a plain function or a [`BatchFunction`]. SQL knows it by its Rust name, unless `as "name"` gives another.
///
/// A plain function has up to twelve parameters. Each, and its result, has one of the types of [`Cell`](crate::Cell),
/// or `&str` or `&[u8]`, which copy nothing. The result may also be a `Result` of one, whose error fails the statement.
/// If a parameter is not an `Option`, a NULL for it gives NULL without a call.
///
/// ```
/// use std::num::ParseIntError;
///
/// fn domain(address: &str) -> Option<&str> {
///     address.rsplit_once('@').map(|(_, domain)| domain)
/// }
///
/// fn parse(digits: &str, radix: Option<i32>) -> Result<i64, ParseIntError> {
///     i64::from_str_radix(digits, radix.unwrap_or(10).unsigned_abs())
/// }
///
/// serac_sdk::export_functions!(domain, parse as "parse_number");
/// ```
#[macro_export]
macro_rules! export_functions {
    ($($($segment:ident)::+ $(as $name:literal)?),+ $(,)?) => {
        const _: () = {
            ::std::thread_local! {
                static SERAC_FUNCTIONS: ::std::vec::Vec<$crate::Function> =
                    ::std::vec![$($crate::function!($($segment)::+ $(as $name)?)),+];
            }

            $crate::export_raw_functions!(
                || Ok(SERAC_FUNCTIONS.with(|functions| $crate::raw::describe(functions))),
                |index, arguments| SERAC_FUNCTIONS.with(|functions| $crate::raw::call(functions, index, arguments))
            );
        };
    };
}
