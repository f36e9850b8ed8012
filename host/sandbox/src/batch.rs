use arrow::array::ArrayRef;
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::FieldRef;

use crate::columns::{encode_columns, wire_length};
use crate::wire::{self, side};
use crate::{Error, Plan, Result, TaskContext};

/// Source rows, each beside the target row that it matches.
#[derive(Clone, Debug)]
pub struct TaskBatch {
    /// If not, these are target rows that no source row matches, and the source columns are NULL.
    pub has_source: bool,
    /// Set where a row has a target row. Its length is the number of rows.
    pub matched: BooleanBuffer,
    /// Set where a row has the same key and target row as the one before it. Only for a plan that takes repeats.
    pub repeats: Option<BooleanBuffer>,
    /// The plan's source columns, in its order.
    pub source: Vec<ArrayRef>,
    /// The plan's target columns, in its order. Whatever they hold for an unmatched row, the guest sees NULL.
    pub target: Vec<ArrayRef>,
}

impl TaskBatch {
    pub(crate) fn encode(&self, source: &[FieldRef], target: &[FieldRef], takes_repeats: bool) -> Result<wire::Batch> {
        let rows = self.matched.len();
        let mut sides = vec![if self.has_source { side::SOURCE } else { 0 }; rows];
        self.matched.set_indices().for_each(|row| sides[row] |= side::TARGET);
        if let Some(repeats) = &self.repeats {
            if repeats.len() != rows {
                return Err(Error::host(format!("a batch of {rows} rows has {} repeat flags", repeats.len())));
            }
            for row in repeats.set_indices() {
                if !takes_repeats || row == 0 || self.matched.value(row) != self.matched.value(row - 1) {
                    return Err(Error::host(format!("row {row} of a batch is marked as a repeat, and cannot be one")));
                }
                sides[row] |= side::REPEAT;
            }
        }
        Ok(wire::Batch {
            length: wire_length(rows)?,
            sides,
            source: encode_columns(&self.source, source, rows, None)?,
            target: encode_columns(&self.target, target, rows, Some(&NullBuffer::new(self.matched.clone())))?,
            options: Vec::new(),
        })
    }
}

/// The fields that a plan names, in its order.
pub(crate) struct PlannedColumns {
    pub(crate) source: Vec<FieldRef>,
    pub(crate) target: Vec<FieldRef>,
    pub(crate) written: Vec<FieldRef>,
}

impl PlannedColumns {
    pub(crate) fn new(plan: &Plan, context: &TaskContext) -> Result<Self> {
        let select = |all: &[FieldRef], numbers: &[usize]| {
            let fields: Option<_> = numbers.iter().map(|&number| all.get(number).cloned()).collect();
            fields.ok_or_else(|| Error::host("a plan names a column that its context lacks"))
        };
        Ok(Self {
            source: select(context.source.fields(), &plan.source_columns)?,
            target: select(context.target.fields(), &plan.target_columns)?,
            written: select(context.target.fields(), &plan.written_columns)?,
        })
    }
}
