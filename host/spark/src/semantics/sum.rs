//! `sum` of integers and decimals that fails on overflow, where DataFusion's wraps around.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Decimal128Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Field, FieldRef};
use datafusion::common::ScalarValue;
use datafusion::error::Result as DfResult;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{Accumulator, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility};

use super::scalars::exactly;
use crate::Error;

#[derive(Debug, Eq, Hash, PartialEq)]
pub(super) struct CheckedSum(Signature);

impl Default for CheckedSum {
    fn default() -> Self {
        Self(Signature::variadic_any(Volatility::Immutable))
    }
}

/// The type in which totals are kept: 128 bits, at the input's scale.
fn wide(data_type: &DataType) -> DataType {
    DataType::Decimal128(38, if let DataType::Decimal128(_, scale) = data_type { *scale } else { 0 })
}

impl AggregateUDFImpl for CheckedSum {
    fn name(&self) -> &str {
        "checked_sum"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> DfResult<DataType> {
        Ok(match arguments {
            [DataType::Decimal128(precision, scale)] => DataType::Decimal128((precision + 10).min(38), *scale),
            _ => DataType::Int64,
        })
    }

    fn state_fields(&self, arguments: StateFieldsArgs) -> DfResult<Vec<FieldRef>> {
        Ok(vec![Arc::new(Field::new(format!("{}[sum]", arguments.name), wide(arguments.return_type()), true))])
    }

    fn accumulator(&self, arguments: AccumulatorArgs) -> DfResult<Box<dyn Accumulator>> {
        Ok(Box::new(Totals::new(arguments.return_type(), 1)))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, arguments: AccumulatorArgs) -> DfResult<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(Totals::new(arguments.return_type(), 0)))
    }
}

#[derive(Debug)]
struct Totals {
    result: DataType,
    /// For each group, its sum and how many values are in it.
    groups: Vec<(i128, u64)>,
}

impl Totals {
    fn new(result: &DataType, groups: usize) -> Self {
        Self { result: result.clone(), groups: vec![(0, 0); groups] }
    }

    /// `group_of` gives `None` for a row that does not count. `sign` is -1 to take values back out.
    fn add(&mut self, values: &ArrayRef, sign: i8, group_of: impl Fn(usize) -> Option<usize>) -> DfResult<()> {
        for (row, value) in cast(values, &wide(&self.result))?.as_primitive::<Decimal128Type>().iter().enumerate() {
            if let (Some(value), Some(group)) = (value, group_of(row)) {
                let (sum, count) = &mut self.groups[group];
                *sum = sum.checked_add(value * i128::from(sign)).ok_or_else(overflow)?;
                *count = count.wrapping_add_signed(sign.into());
            }
        }
        Ok(())
    }

    fn as_state(&self, groups: &[(i128, u64)]) -> Decimal128Array {
        Decimal128Array::from_iter(groups.iter().map(|(sum, count)| (*count > 0).then_some(*sum)))
            .with_data_type(wide(&self.result))
    }

    fn as_result(&self, groups: &[(i128, u64)]) -> DfResult<ArrayRef> {
        let totals = self.as_state(groups);
        totals.validate_decimal_precision(38).map_err(|_| overflow())?;
        Ok(exactly(&(Arc::new(totals) as ArrayRef), &self.result).map_err(|_| overflow())?)
    }
}

fn overflow() -> Error {
    Error::bad_value("arithmetic overflow in sum")
}

impl Accumulator for Totals {
    fn update_batch(&mut self, values: &[ArrayRef]) -> DfResult<()> {
        self.add(&values[0], 1, |_| Some(0))
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> DfResult<()> {
        self.add(&states[0], 1, |_| Some(0))
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> DfResult<()> {
        self.add(&values[0], -1, |_| Some(0))
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> DfResult<ScalarValue> {
        ScalarValue::try_from_array(&self.as_result(&self.groups)?, 0)
    }

    fn state(&mut self) -> DfResult<Vec<ScalarValue>> {
        Ok(vec![ScalarValue::try_from_array(&self.as_state(&self.groups), 0)?])
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}

impl GroupsAccumulator for Totals {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> DfResult<()> {
        self.groups.resize(count, (0, 0));
        self.add(&values[0], 1, |row| {
            filter.is_none_or(|keep| keep.is_valid(row) && keep.value(row)).then(|| groups[row])
        })
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> DfResult<()> {
        GroupsAccumulator::update_batch(self, states, groups, filter, count)
    }

    fn evaluate(&mut self, emit: EmitTo) -> DfResult<ArrayRef> {
        let groups = emit.take_needed(&mut self.groups);
        self.as_result(&groups)
    }

    fn state(&mut self, emit: EmitTo) -> DfResult<Vec<ArrayRef>> {
        let groups = emit.take_needed(&mut self.groups);
        Ok(vec![Arc::new(self.as_state(&groups))])
    }

    fn size(&self) -> usize {
        self.groups.capacity() * size_of::<(i128, u64)>()
    }
}
