use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use serac_lake::scan::{Filter, KeyColumn};
use serac_lake::spec::NestedFieldRef;
use serac_lake::types::arrow_type;
use serac_spark::{Expr, Result, Type, loses_nothing};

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
    pub fn new(on: &Expr, sides: &Sides, target: &[NestedFieldRef]) -> Result<Self> {
        let mut keys = Vec::new();
        let mut target_only = Vec::new();
        let mut residual = Vec::new();
        for condition in on.conjuncts() {
            match Key::of(&condition, sides)? {
                Some(key) => keys.push(key),
                None if sides.formula(condition.clone())?.reads_source() => residual.push(condition),
                None => target_only.push(condition),
            }
        }
        let target_filter = sides.target_filter(&target_only, target);
        let all_of = |terms: Vec<Expr>| (!terms.is_empty()).then(|| sides.formula(Expr::all(terms))).transpose();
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

impl Key {
    /// The target's column, if its side is no more than that column in a wider type.
    fn stored_column<'a>(&self, target: &'a [NestedFieldRef]) -> Option<&'a NestedFieldRef> {
        let [Input::Target(number)] = self.target.inputs[..] else { return None };
        self.target.expr.unwidened().as_column().map(|_| &target[number])
    }

    /// The numbers of the source's and the target's column, if the key is one of each, and storing the first in the
    /// second keeps equal values equal and different ones different.
    pub fn exact_columns(&self) -> Option<(usize, usize)> {
        let ([Input::Source(from)], [Input::Target(to)]) = (&self.source.inputs[..], &self.target.inputs[..]) else {
            return None;
        };
        let own = self.source.expr.unwidened().as_column()?.data_type();
        let stored = self.target.expr.unwidened().as_column()?.data_type();
        // A whole number that does not fit is an error, and never another number.
        let is_whole = |data_type: &Type| data_type.is_integral() || (data_type.is_decimal() && data_type.scale() == 0);
        let is_kept = loses_nothing(own, stored) || (is_whole(own) && is_whole(stored));
        (is_kept && !own.is_floating() && !own.is_nested()).then_some((*from, *to))
    }

    fn of(condition: &Expr, sides: &Sides) -> Result<Option<Self>> {
        let Some((left, right, null_matches)) = condition.as_equality() else { return Ok(None) };
        let left = sides.formula(left.clone())?;
        let right = sides.formula(right.clone())?;
        let (source, target) = if left.reads_source() { (left, right) } else { (right, left) };
        let is_key = source.reads_source() && !source.reads_target() && target.reads_target() && !target.reads_source();
        let is_alike = source.field.data_type() == target.field.data_type();
        Ok((is_key && is_alike).then_some(Self { source, target, null_matches }))
    }
}
