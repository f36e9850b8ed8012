//! Stopping where `latest` would have to guess which of two different rows came later.

use arrow::array::{ArrayRef, AsArray};
use arrow::util::display::array_value_to_string;
use serac_core::ErrorKind;
use serac_spark::expr::{Datum, Function};
use serac_spark::{Error, Expr, Result, Type};

const MAX_QUOTED_CHARACTERS: usize = 100;

/// Gives `is_kept`, and fails where `is_rival` is true.
pub(super) fn refusing(is_kept: Expr, is_rival: Expr, key: &[Expr], is_retry: bool) -> Expr {
    let function = Function::of_arrays("refuse_ties", move |arguments, rows| {
        let arguments = arrays(arguments, rows)?;
        let Some(row) = arguments[1].as_boolean().iter().position(|is_rival| is_rival == Some(true)) else {
            return Ok(arguments[0].clone());
        };
        let key = quoted_key(&arguments[2..], row)?;
        if is_retry {
            return Err(among_rejects(&key));
        }
        let message = format!(
            "`latest` cannot tell which of the rows with the key ({key}) came later: they tie, and lie in files that \
             were rewritten, or whose commits have expired. Give `latest` a `by` that orders them, or set \
             trust_file_order = true in it to go by their places in the files"
        );
        Err(Error::new(ErrorKind::RepeatedKey, message))
    });
    function.call([&[is_kept, is_rival], key].concat(), Type::Boolean)
}

pub(super) fn among_rejects(key: &str) -> Error {
    let message = format!(
        "several rejected rows have the key ({key}), and nothing shows which came later. Delete all but one of them from \
         the rejects table, and retry again"
    );
    Error::new(ErrorKind::RepeatedKey, message)
}

fn arrays(arguments: &[Datum], rows: usize) -> Result<Vec<ArrayRef>> {
    arguments.iter().map(|argument| argument.to_array(rows)).collect()
}

pub(super) fn quoted_key(key: &[ArrayRef], row: usize) -> Result<String> {
    let parts = key.iter().map(|part| array_value_to_string(part, row)).collect::<Result<Vec<_>, _>>()?;
    Ok(parts.join(", ").chars().take(MAX_QUOTED_CHARACTERS).collect())
}
