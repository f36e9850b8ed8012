//! Calls whose result can follow rows that come and go, without a look at the others.

use std::sync::Arc;

use arrow::array::{AsArray, Decimal128Array};
use arrow::compute::try_binary;
use arrow::datatypes::Int64Type;
use arrow::error::ArrowError;

use super::sums::{WIDE, exact_sum, overflow, unscaled};
use super::{Aggregate, choices};
use crate::expr::{Comparison, Expr, Function, Kind, Nulls};
use crate::types::Type;
use crate::value::Value;

/// What a call keeps of a value. Rows where that is NULL do not count.
#[derive(Clone, Debug, PartialEq)]
pub enum Additive {
    Count(Expr),
    /// Of an integer's or a decimal's digits. Floats have none, since their sums would drift.
    Sum(Expr),
    Extreme {
        value: Expr,
        is_max: bool,
    },
}

fn is_exact(value: &Expr) -> bool {
    value.data_type().is_integral() || value.data_type().is_decimal()
}

fn only_where(condition: Expr, value: Expr) -> Expr {
    let null = Expr::null(value.data_type().clone());
    Expr::case([(condition, value)], null)
}

impl Aggregate {
    /// A sum needs the count of its value too.
    pub fn additive(&self) -> Option<Additive> {
        let filtered = |value: &Expr| match &self.filter {
            Some(filter) => only_where(filter.clone(), value.clone()),
            None => value.clone(),
        };
        let counted = |condition: Expr| Additive::Count(filtered(&only_where(condition, Expr::boolean(true))));
        let extreme = |value: &Expr, is_max| {
            let own = value.data_type();
            let is_plain = own.is_numeric() || matches!(own, Type::Boolean | Type::String | Type::Date);
            let is_time = own.is_timestamp() && !own.has_nanoseconds();
            (is_plain || is_time).then(|| Additive::Extreme { value: filtered(value), is_max })
        };
        match (self.name, &self.arguments[..]) {
            _ if self.is_distinct => None,
            ("count", []) => Some(Additive::Count(filtered(&Expr::boolean(true)))),
            ("count", [value]) => Some(Additive::Count(filtered(value))),
            ("count", values) => Some(counted(Expr::all(values.iter().map(|value| value.is_null().negated())))),
            ("count_if", [condition]) => Some(counted(condition.clone())),
            ("sum" | "avg" | "mean", [value]) if is_exact(value) => Some(Additive::Sum(filtered(value))),
            ("avg" | "mean", [value]) => match (value.kind(), value.children()) {
                (Kind::Cast(_), [whole]) if whole.data_type().is_integral() && *value.data_type() == Type::Double => {
                    Some(Additive::Sum(filtered(whole)))
                }
                _ => None,
            },
            ("min" | "bool_and" | "every", [value]) => extreme(value, false),
            ("max" | "bool_or" | "any" | "some", [value]) => extreme(value, true),
            _ => None,
        }
    }

    /// The result of a call that is an [`Additive::Sum`].
    pub fn of_totals(&self, sum: Expr, count: Expr) -> Expr {
        let fold = self.fold.clone();
        Expr::by_row(self.name, vec![sum, count], fold.result.clone(), Nulls::Seen, move |row| {
            let digits = row[0].unscaled();
            let sum = if fold.adds_digits { Value::Decimal(digits) } else { Value::Float(digits as f64) };
            (fold.finish)(&Value::List(vec![sum, Value::Integer(row[1].integer())]))
        })
    }
}

impl Additive {
    /// The call that computes it.
    pub fn call(&self) -> Aggregate {
        let (name, value, fold) = match self {
            Self::Count(value) => return Aggregate { arguments: vec![value.clone()], ..Aggregate::count() },
            Self::Sum(value) => ("sum_of_digits", value, exact_sum(WIDE, false)),
            Self::Extreme { value, is_max } => {
                (if *is_max { "max" } else { "min" }, value, choices::extreme_of(value.data_type().clone(), *is_max))
            }
        };
        Aggregate { name, arguments: vec![value.clone()], filter: None, is_distinct: false, fold }
    }

    /// The call that computes it where each row counts as often as a BIGINT says. An extreme is of the rows above 0.
    pub fn weighted(&self, weight: &Expr) -> Aggregate {
        match self {
            Self::Count(value) => Aggregate::sum(Expr::case([(value.is_null(), Expr::bigint(0))], weight.clone())),
            Self::Sum(value) => Self::Sum(digits_times(value, weight)).call(),
            Self::Extreme { .. } => {
                let is_above = weight.compare(Comparison::Greater, &Expr::bigint(0));
                Aggregate { filter: Some(is_above), ..self.call() }
            }
        }
    }

    /// The call that makes one of several, which are the values of `partial`.
    pub fn merging(&self, partial: Expr) -> Aggregate {
        match self {
            Self::Count(_) => Aggregate::sum(partial),
            Self::Sum(_) => Self::Sum(partial).call(),
            Self::Extreme { is_max, .. } => Self::Extreme { value: partial, is_max: *is_max }.call(),
        }
    }

    pub fn data_type(&self) -> Type {
        self.call().fold.result
    }
}

fn digits_times(value: &Expr, weight: &Expr) -> Expr {
    let function = Function::of_arrays("digits_times", |arguments, rows| {
        let digits = unscaled(&arguments[0].to_array(rows)?)?;
        let weights = arguments[1].to_array(rows)?;
        let too_large = || ArrowError::ArithmeticOverflow(String::new());
        let times = |digits: i128, weight: i64| digits.checked_mul(weight.into()).ok_or_else(too_large);
        let products: Decimal128Array =
            try_binary(&digits, weights.as_primitive::<Int64Type>(), times).map_err(|_| overflow())?;
        Ok(Arc::new(products.with_data_type(WIDE.arrow())))
    });
    function.call(vec![value.clone(), weight.clone()], WIDE)
}
