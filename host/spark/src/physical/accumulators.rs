//! A fold, as DataFusion's aggregation takes it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::ScalarValue;
use datafusion::error::Result as DfResult;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};

use super::exact_totals::{ExactTotals, is_kept};
use crate::Result;
use crate::aggregates::{Fold, State};
use crate::value::{Builder, Reader, Value};

pub(super) fn as_udaf(name: &'static str, fold: Fold) -> Arc<AggregateUDF> {
    Arc::new(AggregateUDF::new_from_impl(Folding { name, fold }))
}

#[derive(Clone)]
struct Folding {
    name: &'static str,
    fold: Fold,
}

impl fmt::Debug for Folding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl PartialEq for Folding {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.fold.finish, &other.fold.finish)
    }
}

impl Eq for Folding {}

impl Hash for Folding {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl AggregateUDFImpl for Folding {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        static ANY: LazyLock<Signature> = LazyLock::new(|| Signature::variadic_any(Volatility::Immutable));
        &ANY
    }

    fn return_type(&self, _: &[DataType]) -> DfResult<DataType> {
        Ok(self.fold.result.arrow())
    }

    fn state_fields(&self, arguments: StateFieldsArgs) -> DfResult<Vec<FieldRef>> {
        Ok(vec![Arc::new(self.fold.state.field(arguments.name))])
    }

    fn accumulator(&self, _: AccumulatorArgs) -> DfResult<Box<dyn Accumulator>> {
        Ok(Box::new(Groups::new(self, 1)))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs) -> DfResult<Box<dyn GroupsAccumulator>> {
        if self.fold.adds_digits {
            return Ok(Box::new(ExactTotals::new(self.fold.clone())));
        }
        Ok(Box::new(Groups::new(self, 0)))
    }
}

#[derive(Debug)]
struct Groups {
    folding: Folding,
    states: Vec<State>,
    bytes: usize,
}

impl Groups {
    fn new(folding: &Folding, count: usize) -> Self {
        let mut groups = Self { folding: folding.clone(), states: Vec::new(), bytes: 0 };
        groups.grow(count);
        groups
    }

    fn grow(&mut self, count: usize) {
        let initial = &self.folding.fold.initial;
        self.bytes += initial.size() * count.saturating_sub(self.states.len());
        self.states.resize(count.max(self.states.len()), initial.clone());
    }

    /// `group_of` gives `None` for a row that does not count.
    fn add(&mut self, arrays: &[ArrayRef], are_states: bool, group_of: impl Fn(usize) -> Option<usize>) -> Result<()> {
        let fold = &self.folding.fold;
        let readers = Reader::each(arrays)?;
        let grows = fold.grows();
        let varies = fold.initial.is_null() && !fold.state.is_numeric();
        // A state that keeps rows is measured by what it has gained, since all of it would take too long.
        let measure = |state: &State, from: usize| match state.list().get(from..) {
            Some(gained) if grows => gained.iter().map(Value::size).sum(),
            _ if varies => state.size(),
            _ => 0,
        };
        let mut row = vec![Value::Null; readers.len()];
        for index in 0..arrays[0].len() {
            let Some(state) = group_of(index).map(|group| &mut self.states[group]) else { continue };
            row.iter_mut().zip(&readers).for_each(|(value, reader)| *value = reader.get(index));
            let length = state.list().len();
            let before = measure(state, length);
            if are_states {
                (fold.merge)(state, &row[0])?
            } else {
                (fold.add)(state, &row)?
            }
            self.bytes = (self.bytes + measure(state, length)).saturating_sub(before);
            // A set has dropped its duplicates.
            if let (true, Some(last)) = (grows, state.list().last()) {
                self.bytes = self.bytes.saturating_sub(length.saturating_sub(state.list().len()) * last.size());
            }
        }
        Ok(())
    }

    fn take(&mut self, emit: EmitTo) -> Vec<State> {
        let taken = emit.take_needed(&mut self.states);
        self.bytes = self.states.iter().map(Value::size).sum();
        taken
    }

    fn results(&self, states: &[State]) -> Result<ArrayRef> {
        let fold = &self.folding.fold;
        let mut results = Builder::new(&fold.result, states.len());
        states.iter().try_for_each(|state| results.push(&(fold.finish)(state)?))?;
        results.finish()
    }

    fn as_array(&self, states: &[State]) -> Result<ArrayRef> {
        Builder::collect(&self.folding.fold.state, states)
    }
}

/// Of an array of one. DataFusion's own conversion drops the metadata of a list's elements.
fn scalar(array: &ArrayRef) -> DfResult<ScalarValue> {
    match array.as_list_opt::<i32>() {
        Some(list) => Ok(ScalarValue::List(Arc::new(list.clone()))),
        None => ScalarValue::try_from_array(array, 0),
    }
}

impl Accumulator for Groups {
    fn update_batch(&mut self, values: &[ArrayRef]) -> DfResult<()> {
        Ok(self.add(values, false, |_| Some(0))?)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> DfResult<()> {
        Ok(self.add(states, true, |_| Some(0))?)
    }

    fn evaluate(&mut self) -> DfResult<ScalarValue> {
        scalar(&self.results(&self.states)?)
    }

    fn state(&mut self) -> DfResult<Vec<ScalarValue>> {
        Ok(vec![scalar(&self.as_array(&self.states)?)?])
    }

    fn size(&self) -> usize {
        self.bytes
    }
}

impl GroupsAccumulator for Groups {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> DfResult<()> {
        self.grow(count);
        Ok(self.add(values, false, |row| is_kept(filter, row).then(|| groups[row]))?)
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> DfResult<()> {
        self.grow(count);
        Ok(self.add(states, true, |row| is_kept(filter, row).then(|| groups[row]))?)
    }

    fn evaluate(&mut self, emit: EmitTo) -> DfResult<ArrayRef> {
        let states = self.take(emit);
        Ok(self.results(&states)?)
    }

    fn state(&mut self, emit: EmitTo) -> DfResult<Vec<ArrayRef>> {
        let states = self.take(emit);
        Ok(vec![self.as_array(&states)?])
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> DfResult<Vec<ArrayRef>> {
        let mut each = Self::new(&self.folding, values[0].len());
        each.add(values, false, |row| is_kept(filter, row).then_some(row))?;
        Ok(vec![self.as_array(&each.states)?])
    }

    fn supports_convert_to_state(&self) -> bool {
        true
    }

    fn size(&self) -> usize {
        self.bytes
    }
}
