//! Going on past the rows that an expression fails on.

use std::sync::Arc;

use arrow::array::{ArrayRef, new_null_array};

use super::{Column, Expr, Function, Kind, Rows};
use crate::value::Reader;
use crate::{Error, Result};

/// Takes the origin of a row that has failed, and the failure. An error from it ends the evaluation.
pub type Report = Arc<dyn Fn(i64, Error) -> Result<()> + Send + Sync>;

impl Expr {
    /// NULL for each row that it fails on.
    pub fn or_null(&self) -> Self {
        let function =
            Function::of_expressions("try", |arguments, rows| evaluate_or_null(&arguments[0], rows, &|_, _| Ok(())));
        function.call(vec![self.clone()], self.data_type().clone())
    }

    /// The same, where each such row is reported by its value of `origin`. A row that has none fails as before.
    pub fn guarded(&self, origin: &Column, report: &Report) -> Self {
        self.with_parts_guarded(&|_| Some(origin.clone()), report)
    }

    /// An equality stays one, so that a join can use it.
    pub(crate) fn with_parts_guarded(&self, origin_of: &dyn Fn(&Self) -> Option<Column>, report: &Report) -> Self {
        self.replaced(&mut |part| match part.kind() {
            // A constant that fails is no row's fault.
            _ if !part.can_fail() || part.columns().is_empty() => Some(part.clone()),
            Kind::And | Kind::Compare(_) => None,
            _ => Some(origin_of(part).map_or_else(|| part.clone(), |origin| part.reporting(&origin, report.clone()))),
        })
    }

    fn reporting(&self, origin: &Column, report: Report) -> Self {
        let function = Function::of_expressions("guard", move |arguments, rows| {
            let on_failure = |row: &Rows<'_>, error: Error| {
                let named = row.with([]).naming_the_row(|row| arguments[0].evaluate(row));
                let error = named.err().unwrap_or(error);
                let origins = arguments[1].evaluate(row)?;
                match Reader::new(&origins)?.get(0).present() {
                    Some(origin) => report(origin.integer(), error),
                    None => Err(error),
                }
            };
            evaluate_or_null(&arguments[0], rows, &on_failure)
        });
        function.call(vec![self.clone(), origin.expr()], self.data_type().clone())
    }
}

/// Rows that fail together are halved, until those at fault are alone.
fn evaluate_or_null(
    value: &Expr,
    rows: &Rows<'_>,
    on_failure: &dyn Fn(&Rows<'_>, Error) -> Result<()>,
) -> Result<ArrayRef> {
    let error = match value.evaluate(rows) {
        Err(error) if error.is_of_a_row() && rows.len > 0 => error,
        outcome => return outcome,
    };
    if rows.len == 1 {
        on_failure(rows, error)?;
        return Ok(new_null_array(&value.data_type().arrow(), 1));
    }
    let middle = rows.len as u32 / 2;
    let first = evaluate_or_null(value, &rows.at((0..middle).collect()), on_failure)?;
    let second = evaluate_or_null(value, &rows.at((middle..rows.len as u32).collect()), on_failure)?;
    Ok(arrow::compute::concat(&[&first, &second])?)
}
