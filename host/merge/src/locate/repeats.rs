//! The error for source rows that share a key or a target row.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::Field;
use serac_core::ErrorKind;
use serac_spark::{Error, Result, display};

/// Shows one row of `columns`.
pub(super) fn error(
    relation: &str,
    columns: Vec<(Field, &ArrayRef)>,
    row: usize,
    offers_latest: bool,
) -> Result<Error> {
    let mut shown = Vec::new();
    for (field, values) in columns {
        let text = display::text(&values.slice(row, 1), &field)?;
        shown.push(format!("{} = {}", field.name(), text.iter().flatten().next().unwrap_or("NULL")));
    }
    let way_out = if offers_latest {
        "keep one row for each key with the task's `latest`, as in latest = { key = [\"id\"], by = \"version\" }"
    } else {
        "keep one source row for each key, as with QUALIFY row_number() OVER (PARTITION BY ...) = 1"
    };
    let key = shown.join(", ");
    Ok(Error::new(ErrorKind::RepeatedKey, format!("multiple source rows {relation} ({key}); {way_out}"))
        .with_row_key(key))
}
