use std::ops::Range;

use crate::plan::Shape;
use crate::raw::{self, side};
use crate::schema::Side;
use crate::{Array, ArrayBuf, Column, Input, Result};

/// Source rows, each beside the target row that it matches. One that matches several comes once for each.
///
/// As with a slice, asking about a row past the end panics.
#[derive(Debug)]
pub struct Batch {
    sides: Vec<u8>,
    pub(crate) source: Vec<ArrayBuf>,
    pub(crate) target: Vec<ArrayBuf>,
    pub(crate) written: Vec<Column>,
}

impl Batch {
    pub(crate) fn from_raw(batch: raw::Batch, shape: &Shape) -> Result<Self> {
        let arrays = |flat: Vec<raw::Array>, columns: &[Column]| {
            let mut flat = flat.into_iter();
            columns.iter().map(|column| ArrayBuf::from_raw(column.field(), &mut flat)).collect::<Result<_>>()
        };
        Ok(Self {
            sides: batch.sides,
            source: arrays(batch.source, &shape.source)?,
            target: arrays(batch.target, &shape.target)?,
            written: shape.written.clone(),
        })
    }

    pub fn rows(&self) -> Range<usize> {
        0..self.sides.len()
    }

    pub fn column(&self, input: Input) -> Array<'_> {
        match input.side {
            Side::Source => self.source[input.position].as_array(),
            Side::Target => self.target[input.position].as_array(),
        }
    }

    /// False only if the plan [takes unmatched target rows](crate::Plan::take_unmatched_target). Every source column is
    /// NULL in such a row, and its actions can neither copy nor reject.
    #[inline]
    pub fn has_source(&self, row: usize) -> bool {
        self.sides[row] & side::SOURCE != 0
    }

    /// Whether the row matched. If not, every target column is NULL in it.
    #[inline]
    pub fn has_target(&self, row: usize) -> bool {
        self.sides[row] & side::TARGET != 0
    }

    /// The runs of rows that share a key and a target row, in the task's `order_by` and then in commit order.
    ///
    /// Each row stands beside the target row as it was before the run, and a group may update or delete it once.
    /// Unless the plan [takes repeats](crate::Plan::take_repeats), every group has one row.
    pub fn groups(&self) -> impl Iterator<Item = Range<usize>> {
        self.sides.chunk_by(|_, next| next & side::REPEAT != 0).scan(0, |end, group| {
            let start = std::mem::replace(end, *end + group.len());
            Some(start..*end)
        })
    }
}
