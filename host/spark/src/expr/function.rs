//! What computes a call.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array};
use serac_core::ErrorKind;

use super::{Expr, Kind, Rows};
use crate::Result;
use crate::types::Type;
use crate::value::{Builder, Reader, Value};

/// A value for each row, or an array of one that stands for all.
#[derive(Clone)]
pub struct Datum {
    pub array: ArrayRef,
    pub is_scalar: bool,
}

impl Datum {
    pub fn to_array(&self, rows: usize) -> Result<ArrayRef> {
        if !self.is_scalar || rows == 1 {
            return Ok(self.array.clone());
        }
        Ok(arrow::compute::take(&self.array, &UInt32Array::from_value(0, rows), None)?)
    }

    pub fn index(&self, row: usize) -> usize {
        if self.is_scalar { 0 } else { row }
    }
}

impl arrow::array::Datum for Datum {
    fn get(&self) -> (&dyn Array, bool) {
        (&self.array, self.is_scalar)
    }
}

/// What a function of rows does about NULL.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Nulls {
    /// A NULL argument makes the result NULL.
    Strict,
    /// So does a value that the function fails on.
    OnFailure,
    /// The function sees them.
    Seen,
}

type OfArrays = dyn Fn(&[Datum], usize) -> Result<ArrayRef> + Send + Sync;
type OfExpressions = dyn Fn(&[Expr], &Rows<'_>) -> Result<ArrayRef> + Send + Sync;
type OfRow<'f> = dyn for<'a> Fn(&'a [Value<'a>]) -> Result<Value<'a>> + Send + Sync + 'f;

#[derive(Clone)]
pub(super) enum Kernel {
    Eager(Arc<OfArrays>),
    /// It evaluates its own arguments.
    Lazy(Arc<OfExpressions>),
}

/// Within one statement, its name and its arguments must decide its result.
#[derive(Clone)]
pub struct Function {
    pub name: &'static str,
    /// What SQL calls a function that is not built in. It then takes the name's place.
    pub given_name: Option<Arc<str>>,
    pub is_volatile: bool,
    pub can_fail: bool,
    /// Whether a NULL argument spares the later ones from being evaluated.
    pub is_strict: bool,
    pub(super) kernel: Kernel,
}

impl Function {
    fn new(name: &'static str, kernel: Kernel) -> Self {
        Self { name, given_name: None, is_volatile: false, can_fail: true, is_strict: false, kernel }
    }

    pub(super) fn shown_name(&self) -> &str {
        self.given_name.as_deref().unwrap_or(self.name)
    }

    /// The kernel also gets the number of rows.
    pub fn of_arrays(
        name: &'static str,
        kernel: impl Fn(&[Datum], usize) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, Kernel::Eager(Arc::new(kernel)))
    }

    pub fn of_expressions(
        name: &'static str,
        kernel: impl Fn(&[Expr], &Rows<'_>) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, Kernel::Lazy(Arc::new(kernel)))
    }

    pub fn of_rows(name: &'static str, result: Type, nulls: Nulls, kernel: Box<OfRow<'static>>) -> Self {
        let function =
            Self::of_arrays(name, move |arguments, rows| row_by_row(arguments, rows, &result, nulls, &*kernel));
        Self { is_strict: nulls != Nulls::Seen, ..function }
    }

    pub fn call(self, arguments: Vec<Expr>, result: Type) -> Expr {
        Expr::new(Kind::Call(self), arguments, result)
    }
}

impl Expr {
    /// A call that is computed a row at a time.
    pub fn by_row(
        name: &'static str,
        arguments: Vec<Self>,
        result: Type,
        nulls: Nulls,
        kernel: impl for<'a> Fn(&'a [Value<'a>]) -> Result<Value<'a>> + Send + Sync + 'static,
    ) -> Self {
        Function::of_rows(name, result.clone(), nulls, Box::new(kernel)).call(arguments, result)
    }
}

pub(super) fn row_by_row(
    arguments: &[Datum],
    rows: usize,
    result: &Type,
    nulls: Nulls,
    kernel: &OfRow<'_>,
) -> Result<ArrayRef> {
    let mut row = Vec::with_capacity(arguments.len());
    let mut varying = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        let reader = Reader::new(&argument.array)?;
        row.push(if argument.is_scalar { reader.get(0) } else { Value::Null });
        varying.extend((!argument.is_scalar).then_some((index, reader)));
    }
    let mut builder = Builder::new(result, rows);
    for number in 0..rows {
        for (index, reader) in &varying {
            row[*index] = reader.get(number);
        }
        if nulls != Nulls::Seen && row.iter().any(Value::is_null) {
            builder.push(&Value::Null)?;
            continue;
        }
        match kernel(&row).and_then(|value| builder.push(&value)) {
            Err(error) if nulls == Nulls::OnFailure && error.kind == ErrorKind::BadValue => {
                builder.push(&Value::Null)?
            }
            outcome => outcome?,
        }
    }
    builder.finish()
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.shown_name())
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.given_name == other.given_name
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
