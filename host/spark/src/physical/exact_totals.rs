//! The exact sums and counts of groups, in arrays. It does what [`Fold`] would do with a value for each row.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Decimal128Array, Int64Array, StructArray};
use arrow::datatypes::{DataType, Decimal128Type, Int64Type};
use datafusion::error::Result as DfResult;
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};

use crate::aggregates::{Fold, unscaled};
use crate::value::{Builder, Value};
use crate::{Error, Result};

/// Stands for a sum that has overflowed.
const OVERFLOWED: i128 = i128::MIN;
const LIMIT: u128 = 10u128.pow(38);

pub(super) struct ExactTotals {
    fold: Fold,
    sums: Vec<i128>,
    counts: Vec<i64>,
}

impl ExactTotals {
    pub fn new(fold: Fold) -> Self {
        Self { fold, sums: Vec::new(), counts: Vec::new() }
    }

    fn grow(&mut self, groups: usize) {
        self.sums.resize(groups.max(self.sums.len()), 0);
        self.counts.resize(self.sums.len(), 0);
    }

    #[inline]
    fn add(&mut self, group: usize, more: i128, count: i64) {
        let sum = &mut self.sums[group];
        *sum = match sum.checked_add(more) {
            Some(total) if total.unsigned_abs() < LIMIT && *sum != OVERFLOWED && more != OVERFLOWED => total,
            _ => OVERFLOWED,
        };
        self.counts[group] += count;
    }

    fn add_values(&mut self, values: &ArrayRef, filter: Option<&BooleanArray>, groups: &[usize]) -> Result<()> {
        let values = unscaled(values)?;
        if values.null_count() == 0 && filter.is_none() {
            groups.iter().zip(values.values()).for_each(|(group, value)| self.add(*group, *value, 1));
            return Ok(());
        }
        for (row, group) in groups.iter().enumerate() {
            if values.is_valid(row) && is_kept(filter, row) {
                self.add(*group, values.value(row), 1);
            }
        }
        Ok(())
    }
}

pub(super) fn is_kept(filter: Option<&BooleanArray>, row: usize) -> bool {
    filter.is_none_or(|keep| keep.is_valid(row) && keep.value(row))
}

impl GroupsAccumulator for ExactTotals {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> DfResult<()> {
        self.grow(count);
        Ok(self.add_values(&values[0], filter, groups)?)
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> DfResult<()> {
        self.grow(count);
        let sums = states[0].as_struct().column(0).as_primitive::<Decimal128Type>();
        let counts = states[0].as_struct().column(1).as_primitive::<Int64Type>();
        for (row, group) in groups.iter().enumerate().filter(|(row, _)| is_kept(filter, *row)) {
            self.add(*group, if sums.is_valid(row) { sums.value(row) } else { OVERFLOWED }, counts.value(row));
        }
        Ok(())
    }

    fn evaluate(&mut self, emit: EmitTo) -> DfResult<ArrayRef> {
        let sums = emit.take_needed(&mut self.sums);
        let mut results = Builder::new(&self.fold.result, sums.len());
        let mut state = self.fold.initial.clone();
        for (sum, count) in sums.into_iter().zip(emit.take_needed(&mut self.counts)) {
            if let Value::List(parts) = &mut state {
                parts[0] = if sum == OVERFLOWED { Value::Null } else { Value::Decimal(sum) };
                parts[1] = Value::Integer(count);
            }
            results.push(&(self.fold.finish)(&state)?)?;
        }
        Ok(results.finish()?)
    }

    fn state(&mut self, emit: EmitTo) -> DfResult<Vec<ArrayRef>> {
        let DataType::Struct(fields) = self.fold.state.arrow() else {
            return Err(Error::internal("totals are no struct").into());
        };
        let sums = emit.take_needed(&mut self.sums);
        let nulls = sums.contains(&OVERFLOWED).then(|| sums.iter().map(|sum| *sum != OVERFLOWED).collect());
        let sums = Decimal128Array::new(sums.into(), nulls).with_data_type(fields[0].data_type().clone());
        let counts = Int64Array::from(emit.take_needed(&mut self.counts));
        Ok(vec![Arc::new(StructArray::try_new(fields, vec![Arc::new(sums), Arc::new(counts)], None)?)])
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> DfResult<Vec<ArrayRef>> {
        let rows = values[0].len();
        let mut each = Self::new(self.fold.clone());
        each.update_batch(values, &(0..rows).collect::<Vec<_>>(), filter, rows)?;
        each.state(EmitTo::All)
    }

    fn supports_convert_to_state(&self) -> bool {
        true
    }

    fn size(&self) -> usize {
        self.sums.capacity() * size_of::<i128>() + self.counts.capacity() * size_of::<i64>()
    }
}
