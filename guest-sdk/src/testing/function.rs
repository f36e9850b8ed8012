use std::iter::zip;

use super::Table;
use crate::typed::Access;
use crate::{Cell, Function, Result, Value, raw};

/// Calls a function as SQL would, on one batch, and gives a result for each row of arguments.
///
/// A row that has NULL for a required parameter gives NULL without a call. Arguments are not cast, only widened. For
/// nested ones, pass the [`rows`](Table::rows) of a table.
///
/// ```
/// use serac_sdk::{Value, function, testing};
///
/// fn double(n: i64) -> i64 {
///     n * 2
/// }
///
/// let results = testing::call(&function!(double), &[[Value::Long(21)], [Value::Null]]);
/// assert_eq!(results, Ok(vec![Some(42i64), None]));
/// ```
pub fn call<'a, T: Cell>(function: &Function, rows: &[impl AsRef<[Value<'a>]>]) -> Result<Vec<T>> {
    T::check(&function.returns, Access::Read)?;
    let is_sent = |row: &[Value<'_>]| {
        let mut pairs = zip(&function.parameters, row);
        !pairs.any(|(parameter, value)| parameter.is_required() && *value == Value::Null)
    };
    let sent: Vec<_> = (0..rows.len()).filter(|&row| is_sent(rows[row].as_ref())).collect();
    let mut arguments = Table::new(&function.parameters);
    for &row in &sent {
        arguments.push(rows[row].as_ref())?;
    }

    let length = sent.len() as u32;
    let results = function.call(raw::Arguments { length, values: arguments.into_raw(), options: Vec::new() })?;

    let mut values = vec![Value::Null; rows.len()];
    for (row, value) in zip(sent, results.as_array().iter()) {
        values[row] = value;
    }
    values.into_iter().map(T::read).collect()
}
