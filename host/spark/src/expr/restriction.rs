//! What conditions say of single columns, so that a scan can skip files and pages.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::BooleanBuffer;
use recursive::recursive;

use super::{Column, Comparison, Expr, Kind, Rows};
use crate::Result;
use crate::cast::{Cast, convert, loses_nothing};
use crate::time::Zone;
use crate::types::Type;
use crate::value::{Builder, Reader, Value};

/// It lets through every row for which its conditions hold, and maybe others. Columns go by their numbers.
#[derive(Clone, Debug)]
pub enum Restriction {
    All(Vec<Self>),
    Any(Vec<Self>),
    /// The values have the column's type.
    Among {
        column: usize,
        values: ArrayRef,
        null_matches: bool,
    },
    Null {
        column: usize,
        is_null: bool,
    },
    Range {
        column: usize,
        test: RangeTest,
    },
    /// Few rows have one of these values, which may hold NULL. So a scan may read this column before the others.
    Sieve {
        column: usize,
        values: ArrayRef,
    },
    /// What a join finds out after the scan is planned. A scan may use whatever is there when it starts.
    Later(Later),
}

pub type Later = std::sync::Arc<std::sync::Mutex<Vec<Restriction>>>;

/// A comparison of a column, or of a cast of it that keeps its order, with a constant.
#[derive(Clone, Debug)]
pub struct RangeTest {
    column: Column,
    operand: Expr,
    comparison: Comparison,
    is_negated: bool,
    constant: Expr,
}

impl Restriction {
    pub const NONE: Self = Self::All(Vec::new());
    const NOTHING: Self = Self::Any(Vec::new());

    pub fn of(conditions: &[Expr], columns: &[Column]) -> Self {
        Self::All(conditions.iter().map(|condition| where_it_is(true, condition, columns)).collect())
    }

    pub fn added_later(&self) -> Vec<Self> {
        match self {
            Self::All(parts) => parts.iter().flat_map(Self::added_later).collect(),
            Self::Later(later) => serac_core::lock(later).clone(),
            _ => Vec::new(),
        }
    }

    /// For a scan that knows its keys already.
    #[must_use]
    pub fn without_later(&self) -> Self {
        match self {
            Self::All(parts) => Self::All(parts.iter().map(Self::without_later).collect()),
            Self::Later(_) => Self::NONE,
            other => other.clone(),
        }
    }

    /// The column and the values of a sieve that all wanted rows pass.
    pub fn sieve(&self) -> Option<(usize, &ArrayRef)> {
        match self {
            Self::All(parts) => parts.iter().find_map(Self::sieve),
            Self::Sieve { column, values } => Some((*column, values)),
            _ => None,
        }
    }

    /// Whether it may let a row through, given those of the row's values that are known, as arrays of one.
    pub fn admits(&self, known: &dyn Fn(usize) -> Option<ArrayRef>) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.admits(known)),
            Self::Any(parts) => parts.iter().any(|part| part.admits(known)),
            Self::Later(_) | Self::Sieve { .. } => true,
            Self::Null { column, is_null } => known(*column).is_none_or(|value| value.is_null(0) == *is_null),
            Self::Range { column, test } => known(*column).is_none_or(|value| test.may_hold(&value, &value).value(0)),
            Self::Among { column, values, .. } => known(*column).is_none_or(|value| {
                let (Ok(own), Ok(all)) = (Reader::new(&value), Reader::new(values)) else { return true };
                (0..values.len()).any(|index| all.get(index) == own.get(0))
            }),
        }
    }
}

#[recursive]
fn where_it_is(truth: bool, condition: &Expr, columns: &[Column]) -> Restriction {
    let parts = || condition.children().iter().map(|part| where_it_is(truth, part, columns)).collect();
    match (condition.kind(), truth) {
        _ if condition.is_constant() => match condition.constant() {
            Ok(value) if value != Value::Boolean(truth) => Restriction::NOTHING,
            _ => Restriction::NONE,
        },
        (Kind::And, true) | (Kind::Or, false) => Restriction::All(parts()),
        (Kind::Or, true) | (Kind::And, false) => Restriction::Any(parts()),
        (Kind::Not, _) => where_it_is(!truth, &condition.children()[0], columns),
        _ => of_test(truth, condition, columns).unwrap_or(Restriction::NONE),
    }
}

fn of_test(truth: bool, test: &Expr, columns: &[Column]) -> Option<Restriction> {
    let [column] = test.columns() else { return None };
    let number = columns.iter().position(|own| own == column)?;
    let compared = |operand: &Expr, comparison, constant: &Expr| {
        let value = constant.is_constant().then(|| constant.constant().ok())??;
        match comparison {
            Comparison::Same if !truth => return None,
            Comparison::Same if value.is_null() => return Some(Restriction::Null { column: number, is_null: true }),
            _ if value.is_null() => return Some(Restriction::NOTHING),
            _ => {}
        }
        let is_equality = truth && matches!(comparison, Comparison::Equal | Comparison::Same);
        let keys = is_equality.then(|| among(number, operand, [&value])).flatten();
        let test = || {
            let constant = constant.clone();
            RangeTest { column: column.clone(), operand: operand.clone(), comparison, is_negated: !truth, constant }
        };
        keys.or_else(|| keeps_order(operand).then(|| Restriction::Range { column: number, test: test() }))
    };
    match (test.kind(), test.children()) {
        (Kind::Column(_), _) => among(number, test, [&truth.into()]),
        (Kind::IsNull, [operand]) => operand.as_column().map(|_| Restriction::Null { column: number, is_null: truth }),
        (Kind::Compare(comparison), [left, right]) if right.is_constant() => {
            keeps_order(left).then(|| compared(left, *comparison, right))?
        }
        (Kind::Compare(comparison), [left, right]) => {
            keeps_order(right).then(|| compared(right, comparison.swapped(), left))?
        }
        (Kind::In(constants), [operand]) if truth => among(number, operand, &constants.0).or_else(|| {
            let literal = |value: &Value<'static>| Expr::literal(value.clone(), operand.data_type().clone());
            let present = || constants.0.iter().filter_map(Value::present);
            let lowest = compared(operand, Comparison::GreaterOrEqual, &literal(present().min()?))?;
            Some(Restriction::All(vec![
                lowest,
                compared(operand, Comparison::LessOrEqual, &literal(present().max()?))?,
            ]))
        }),
        (Kind::Call(function), [operand, pattern, rest @ ..]) if truth && rest.is_empty() && pattern.is_constant() => {
            let pattern = pattern.constant().ok().filter(|_| *operand.data_type() == Type::String)?;
            let prefix = match function.name {
                "like" => pattern.text().split(['%', '_', '\\']).next()?,
                "startswith" => pattern.text(),
                _ => return None,
            };
            let (last, start) =
                prefix.chars().next_back().map(|last| (last, &prefix[..prefix.len() - last.len_utf8()]))?;
            let beyond = format!("{start}{}", char::from_u32(last as u32 + 1)?);
            let from = compared(operand, Comparison::GreaterOrEqual, &Expr::text(prefix))?;
            Some(Restriction::All(vec![from, compared(operand, Comparison::Less, &Expr::text(beyond))?]))
        }
        _ => None,
    }
}

/// Keys also rule out buckets and bloom filters, which bounds cannot.
fn among<'a>(column: usize, operand: &Expr, values: impl IntoIterator<Item = &'a Value<'a>>) -> Option<Restriction> {
    let own = operand.unwidened().as_column().filter(|_| keeps_order(operand))?.data_type();
    let narrowed = values.into_iter().filter_map(Value::present);
    let narrowed = narrowed.filter_map(|value| convert(value, operand.data_type(), own, Zone::UTC));
    Some(Restriction::Among { column, values: Builder::collect(own, narrowed).ok()?, null_matches: false })
}

/// Bounds leave NaN out, so they say nothing sure of floats.
fn keeps_order(operand: &Expr) -> bool {
    match (operand.kind(), operand.children()) {
        (Kind::Column(column), _) => column.data_type().is_atomic() && !column.data_type().is_floating(),
        (Kind::Cast(Cast { zone, is_try: false, .. }), [inner]) => {
            let from = inner.data_type();
            let to = operand.data_type();
            let is_of_time = from.is_date_or_timestamp() && to.is_date_or_timestamp();
            let keeps_clock = zone.is_fixed() || *from == Type::Date || from.is_zoned() == to.is_zoned();
            let is_of_numbers = loses_nothing(from, to) || (from.is_numeric() && to.is_numeric());
            keeps_order(inner) && (is_of_numbers || (is_of_time && keeps_clock))
        }
        _ => false,
    }
}

impl RangeTest {
    /// For each pair of bounds, whether a value between them may pass. A bound that is NULL is not known.
    pub fn may_hold(&self, lower: &ArrayRef, upper: &ArrayRef) -> BooleanBuffer {
        // A test that fails on some bound only costs the chance to skip.
        self.ruled_out(lower, upper).map_or_else(|_| BooleanBuffer::new_set(lower.len()), |ruled_out| !&ruled_out)
    }

    fn ruled_out(&self, lower: &ArrayRef, upper: &ArrayRef) -> Result<BooleanBuffer> {
        use Comparison::*;
        let is = |bounds: &ArrayRef, comparison| -> Result<BooleanBuffer> {
            let rows = Rows::new(bounds.len(), [(self.column.clone(), bounds.clone())]);
            let result = self.operand.compare(comparison, &self.constant).evaluate(&rows)?;
            Ok(super::evaluate::truths(result.as_boolean()))
        };
        Ok(match (self.comparison, self.is_negated) {
            (Equal | Same, false) => &is(lower, Greater)? | &is(upper, Less)?,
            (Equal | Same, true) => &is(lower, Equal)? & &is(upper, Equal)?,
            (Less, false) | (GreaterOrEqual, true) => is(lower, GreaterOrEqual)?,
            (LessOrEqual, false) | (Greater, true) => is(lower, Greater)?,
            (Greater, false) | (LessOrEqual, true) => is(upper, LessOrEqual)?,
            (GreaterOrEqual, false) | (Less, true) => is(upper, Less)?,
        })
    }
}
