use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use serac_lake::scan::{Filter, KeyColumn};
use serac_lake::spec::NestedFieldRef;
use serac_lake::types::arrow_type;
use serac_source::iceberg::pruning;
use serac_spark::{Error, Result};

use crate::Context;
use crate::formula::{Formula, Input, Sides};

/// A merge's `ON` condition, in the parts that are tested in different ways.
#[derive(Clone, Debug)]
pub struct Join {
    pub keys: Vec<Key>,
    pub target_only: Option<Formula>,
    /// Tested on each pair of rows with equal keys.
    pub residual: Option<Formula>,
    target_filter: Filter,
}

/// An equality between the sides.
#[derive(Clone, Debug)]
pub struct Key {
    pub source: Formula,
    pub target: Formula,
    pub null_matches: bool,
}

impl Join {
    pub fn new(on: Expr, sides: &Sides, target: &[NestedFieldRef], context: &Context) -> Result<Self> {
        if on.is_volatile() {
            return Err(Error::unsupported("a random value in an ON condition"));
        }
        let mut keys = Vec::new();
        let mut target_only = Vec::new();
        let mut residual = Vec::new();
        for condition in split_conjunction_owned(sides.settle_condition(on, context)?) {
            match Key::of(&condition, sides, context)? {
                Some(key) => keys.push(key),
                None if sides.compile(condition.clone(), context)?.reads_source() => residual.push(condition),
                None => target_only.push(condition),
            }
        }
        let target_filter = pruning::filter(&target_only, target, &*context.state)?;
        let all_of =
            |conditions| conjunction(conditions).map(|condition| sides.compile(condition, context)).transpose();
        Ok(Self { keys, target_only: all_of(target_only)?, residual: all_of(residual)?, target_filter })
    }

    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        self.keys.iter().flat_map(|key| [&key.source, &key.target]).chain(&self.target_only).chain(&self.residual)
    }

    /// Keeps every target row that can match a source row with one of these values for each key.
    pub(crate) fn filter(&self, source_keys: &[ArrayRef], target: &[NestedFieldRef]) -> Result<Filter> {
        let mut columns = Vec::new();
        for (key, values) in self.keys.iter().zip(source_keys) {
            if let Some(field) = key.stored_column(target) {
                let values = cast(values, &arrow_type(&field.field_type)?)?;
                columns.push(KeyColumn { field: field.clone(), values, null_matches: key.null_matches });
            }
        }
        Ok(Filter::All(vec![self.target_filter.clone(), Filter::keys(&columns)]))
    }

    /// The target's columns by which files can be searched.
    pub fn stored_key(&self, target: &[NestedFieldRef]) -> Vec<NestedFieldRef> {
        self.keys.iter().filter_map(|key| key.stored_column(target)).cloned().collect()
    }
}

/// NULL for the source rows that can match nothing, given their values for each key.
pub fn keyless(keys: &[Key], values: &[ArrayRef]) -> Option<NullBuffer> {
    let strict = keys.iter().zip(values).filter(|(key, _)| !key.null_matches);
    strict.fold(None, |nulls, (_, values)| NullBuffer::union(nulls.as_ref(), values.logical_nulls().as_ref()))
}

/// Whether a cast back undoes this cast.
pub fn loses_nothing(from: &DataType, to: &DataType) -> bool {
    let scale = |exact: &DataType| match exact {
        DataType::Decimal128(_, scale) => Some(*scale),
        other => other.is_integer().then_some(0),
    };
    scale(from).zip(scale(to)).is_some_and(|(from, to)| from <= to) || (from.is_string() && to.is_string())
}

impl Key {
    /// The target's column, if its side is no more than that column in a wider type.
    fn stored_column<'a>(&self, target: &'a [NestedFieldRef]) -> Option<&'a NestedFieldRef> {
        let (column, is_cast) = match &self.target.expr {
            Expr::Cast(cast) => (&*cast.expr, true),
            other => (other, false),
        };
        let (Expr::Column(_), [Input::Target(number)]) = (column, &self.target.inputs[..]) else { return None };
        let stored = arrow_type(&target[*number].field_type).ok()?;
        (!is_cast || loses_nothing(&stored, self.source.field.data_type())).then_some(&target[*number])
    }

    /// The numbers of the source's and the target's column, if the key is one of each, and storing the first in the
    /// second keeps equal values equal and different ones different.
    pub fn exact_columns(&self, source: &DFSchema, target: &[NestedFieldRef]) -> Option<(usize, usize)> {
        let stored = arrow_type(&self.stored_column(target)?.field_type).ok()?;
        let ([Input::Source(from)], [Input::Target(to)]) = (&self.source.inputs[..], &self.target.inputs[..]) else {
            return None;
        };
        let column = if let Expr::Cast(cast) = &self.source.expr { &*cast.expr } else { &self.source.expr };
        let own = source.field(*from).data_type();
        let is_kept_as = |other: &DataType| own == other || loses_nothing(own, other);
        let is_exact =
            is_kept_as(&stored) && is_kept_as(self.source.field.data_type()) && !own.is_floating() && !own.is_nested();
        (matches!(column, Expr::Column(_)) && is_exact).then_some((*from, *to))
    }

    fn of(condition: &Expr, sides: &Sides, context: &Context) -> Result<Option<Self>> {
        let Some((left, right, null_matches)) = equality(condition) else { return Ok(None) };
        let left = sides.compile(left.clone(), context)?;
        let right = sides.compile(right.clone(), context)?;
        let (source, target) = if left.reads_source() { (left, right) } else { (right, left) };
        let is_key = source.reads_source() && !source.reads_target() && target.reads_target() && !target.reads_source();
        Ok((is_key && source.field.data_type() == target.field.data_type()).then_some(Self {
            source,
            target,
            null_matches,
        }))
    }
}

/// The two sides of `a = b`, `a <=> b` or `a = b OR (a IS NULL AND b IS NULL)`, and whether NULLs are equal.
fn equality(condition: &Expr) -> Option<(&Expr, &Expr, bool)> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = condition else { return None };
    let or_both_null = |equal, otherwise: &Expr| {
        let (a, b, _) = equality(equal)?;
        let both_null = |a: &Expr, b: &Expr| a.clone().is_null().and(b.clone().is_null());
        (*otherwise == both_null(a, b) || *otherwise == both_null(b, a)).then_some((a, b, true))
    };
    match op {
        Operator::Eq | Operator::IsNotDistinctFrom => Some((left, right, *op != Operator::Eq)),
        Operator::Or => or_both_null(left, right).or_else(|| or_both_null(right, left)),
        _ => None,
    }
}
