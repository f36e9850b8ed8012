//! Values as keys. DataFusion's operators compare bits, so they are given values whose bits compare as Spark's do.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use arrow::row::{RowConverter, SortField};

use super::{Expr, Function, Nulls};
use crate::time::Zone;
use crate::types::Type;

/// Spark takes -0.0 for 0.0, and all NaNs for one value.
pub fn normalised(key: &ArrayRef) -> ArrayRef {
    match key.data_type() {
        DataType::Float32 => Arc::new(
            key.as_primitive::<Float32Type>().unary::<_, Float32Type>(|v| if v.is_nan() { f32::NAN } else { v + 0.0 }),
        ),
        DataType::Float64 => Arc::new(
            key.as_primitive::<Float64Type>().unary::<_, Float64Type>(|v| if v.is_nan() { f64::NAN } else { v + 0.0 }),
        ),
        _ => key.clone(),
    }
}

/// Bytes that are equal only where no expression can tell the values apart, as some can 0.0 and -0.0. It is never NULL.
pub fn exact_key(values: &[Expr]) -> Expr {
    // A key leaves out the sign of a zero and the order of a map's entries. Text has both.
    let flat = |value: &Expr| match value.data_type() {
        own if own.is_nested() && (own.has_map() || own.contains(&Type::is_floating)) => {
            vec![value.as_key(Nulls::Seen), value.cast(&Type::String, Zone::UTC)]
        }
        own if own.is_nested() => vec![value.as_key(Nulls::Seen)],
        _ => vec![value.clone()],
    };
    if values.is_empty() {
        return Expr::literal(Vec::<u8>::new(), Type::Binary);
    }
    let function = Function::of_arrays("exact_key", |values, rows| {
        let columns = values.iter().map(|value| value.to_array(rows)).collect::<crate::Result<Vec<_>>>()?;
        let fields = columns.iter().map(|column| SortField::new(column.data_type().clone())).collect();
        Ok(Arc::new(RowConverter::new(fields)?.convert_columns(&columns)?.try_into_binary()?))
    });
    Function { can_fail: false, ..function }.call(values.iter().flat_map(flat).collect(), Type::Binary)
}

impl Expr {
    /// The same value, in the one form that all equal values have.
    pub fn normalised(&self) -> Self {
        let data_type = self.data_type().clone();
        let arguments = vec![self.clone()];
        if data_type.is_floating() {
            let function = Function::of_arrays("normalise", |values, rows| Ok(normalised(&values[0].to_array(rows)?)));
            function.call(arguments, data_type)
        } else if data_type.contains(&Type::is_floating) || data_type.has_map() {
            Self::by_row("normalise", arguments, data_type, Nulls::Strict, |row| Ok(row[0].normalised()))
        } else {
            self.clone()
        }
    }

    /// A flat value that sorts and matches as this one does. With [`Nulls::Seen`], it is never NULL.
    pub fn as_key(&self, nulls: Nulls) -> Self {
        if self.data_type().is_atomic() && nulls == Nulls::Strict {
            return self.normalised();
        }
        let name = if nulls == Nulls::Strict { "key" } else { "key_with_null" };
        Self::by_row(name, vec![self.clone()], Type::Binary, nulls, |row| {
            let mut key = Vec::new();
            row[0].write_key(&mut key);
            Ok(key.into())
        })
    }
}
