use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{prep_null_mask_filter, take};
use futures::TryStreamExt;
use serac_lake::scan::{Rows, Slice};
use serac_lake::sizes::runs;
use serac_lake::spec::NestedFieldRef;
use serac_spark::{Error, Result};

use crate::formula::{Formula, Input};
use crate::source_rows::{Staged, joined};
use crate::target::TargetFile;

/// Source rows beside target rows; either side may be absent. A column is read only when it is asked for.
#[derive(Clone, Default)]
pub struct Pairs {
    pub len: usize,
    pub source: Option<SourceRows>,
    pub target: Option<TargetRows>,
    /// Set where a pair has the same key and target row as the one before it.
    pub repeats: Option<BooleanBuffer>,
    pub columns: BTreeMap<Input, ArrayRef>,
}

#[derive(Clone)]
pub struct SourceRows {
    pub staged: Arc<Staged>,
    pub rows: UInt32Array,
}

#[derive(Clone)]
pub struct TargetRows {
    pub file: TargetFile,
    pub slice: Slice,
    /// By column number.
    pub fields: Arc<[NestedFieldRef]>,
    pub positions: Int64Array,
}

/// The rows where a condition is true, and the others.
pub fn partition(condition: &BooleanArray) -> (UInt32Array, UInt32Array) {
    let holds = if condition.null_count() > 0 { prep_null_mask_filter(condition) } else { condition.clone() };
    let rows = |set: &BooleanBuffer| UInt32Array::from_iter_values(set.set_indices_u32());
    (rows(holds.values()), rows(&!holds.values()))
}

impl Pairs {
    /// Unmatched source rows, with the columns that have these numbers.
    pub fn of_source(numbers: &[usize], columns: &[ArrayRef], len: usize) -> Self {
        let columns = numbers.iter().map(|number| Input::Source(*number)).zip(columns.iter().cloned()).collect();
        Self { len, columns, ..Self::default() }
    }

    /// Reads the columns that are not here yet.
    pub async fn fetch(&mut self, inputs: &[Input]) -> Result<()> {
        let mut missing: Vec<_> = inputs.iter().copied().filter(|input| !self.columns.contains_key(input)).collect();
        missing.sort();
        missing.dedup();
        let numbers: Vec<_> = missing.iter().filter_map(|input| input.source()).collect();
        if !numbers.is_empty() {
            let source =
                self.source.as_ref().ok_or_else(|| Error::internal("a source column is wanted of no source row"))?;
            let columns = source.staged.take(&numbers, &source.rows)?;
            self.columns.extend(numbers.into_iter().map(Input::Source).zip(columns));
        }
        let numbers: Vec<_> = missing.into_iter().filter_map(Input::target).collect();
        if !numbers.is_empty() {
            let target =
                self.target.as_ref().ok_or_else(|| Error::internal("a target column is wanted of no target row"))?;
            let columns = target.read(&numbers).await?;
            self.columns.extend(numbers.into_iter().map(Input::Target).zip(columns));
        }
        Ok(())
    }

    pub async fn get(&mut self, inputs: &[Input]) -> Result<Vec<ArrayRef>> {
        self.fetch(inputs).await?;
        Ok(inputs.iter().map(|input| self.columns[input].clone()).collect())
    }

    pub async fn evaluate(&mut self, formula: &Formula) -> Result<ArrayRef> {
        formula.evaluate(self.get(&formula.inputs).await?, self.len)
    }

    /// The pairs for which a condition is true, and the rows of the others.
    pub async fn split_by(&mut self, condition: &Formula) -> Result<(Self, UInt32Array)> {
        let (rows, others) = partition(self.evaluate(condition).await?.as_boolean());
        Ok((self.select(&rows)?, others))
    }

    pub fn select(&self, rows: &UInt32Array) -> Result<Self> {
        if rows.len() == self.len && rows.values().iter().zip(0..).all(|(row, index)| *row == index) {
            return Ok(Self { repeats: None, ..self.clone() });
        }
        self.mapped(rows.len(), |array| Ok(take(array, rows, None)?))
    }

    /// Pieces of about `size` pairs. None begins with a repeat.
    pub fn pieces(&self, size: usize) -> Result<Vec<Self>> {
        self.cut_at((size..self.len).step_by(size))
    }

    /// The same, of about `max_bytes` with all their columns. `target_bytes` is what a target row is taken to hold.
    pub fn pieces_within(&self, size: usize, max_bytes: usize, target_bytes: usize) -> Result<Vec<Self>> {
        let largest = target_bytes + self.source.as_ref().map_or(0, |source| source.staged.largest_row);
        if largest.saturating_mul(size.min(self.len)) <= max_bytes {
            return self.pieces(size);
        }
        let source_bytes =
            |pair| self.source.as_ref().map_or(0, |source| source.staged.row_bytes(source.rows.value(pair) as usize));
        let sizes = (0..self.len).map(|pair| (target_bytes + source_bytes(pair)).max(max_bytes / size));
        self.cut_at(runs(sizes, max_bytes).into_iter().map(|run| run.end))
    }

    /// A cut that would part a repeat from what it repeats moves on.
    pub fn cut_at(&self, ends: impl Iterator<Item = usize>) -> Result<Vec<Self>> {
        let is_repeat = |row: &usize| self.repeats.as_ref().is_some_and(|repeats| repeats.value(*row));
        let mut pieces = Vec::new();
        let mut start = 0;
        for end in ends.chain([self.len]) {
            if end <= start {
                continue;
            }
            let len = (end..self.len).find(|row| !is_repeat(row)).unwrap_or(self.len) - start;
            let repeats = self.repeats.as_ref().map(|repeats| repeats.slice(start, len));
            pieces.push(Self { repeats, ..self.mapped(len, |array| Ok(array.slice(start, len)))? });
            start += len;
        }
        Ok(pieces)
    }

    fn mapped(&self, len: usize, map: impl Fn(&dyn Array) -> Result<ArrayRef>) -> Result<Self> {
        let mut mapped = Self { len, repeats: None, ..self.clone() };
        if let Some(source) = &mut mapped.source {
            source.rows = map(&source.rows)?.as_primitive().clone();
        }
        if let Some(target) = &mut mapped.target {
            target.positions = map(&target.positions)?.as_primitive().clone();
        }
        for column in mapped.columns.values_mut() {
            *column = map(column)?;
        }
        Ok(mapped)
    }

    /// The parts are of one slice, and have the same sides and columns.
    pub fn concat(parts: &[Self]) -> Result<Self> {
        let Some(first) = parts.first() else { return Ok(Self::default()) };
        let all = |array: &dyn Fn(&Self) -> Option<&dyn Array>| {
            joined(
                &parts
                    .iter()
                    .map(array)
                    .collect::<Option<Vec<_>>>()
                    .ok_or_else(|| Error::internal("unlike pairs were joined"))?,
            )
        };
        let mut whole = Self { len: parts.iter().map(|part| part.len).sum(), repeats: None, ..first.clone() };
        if let Some(source) = &mut whole.source {
            source.rows = all(&|part| Some(&part.source.as_ref()?.rows))?.as_primitive().clone();
        }
        if let Some(target) = &mut whole.target {
            target.positions = all(&|part| Some(&part.target.as_ref()?.positions))?.as_primitive().clone();
        }
        for (input, column) in &mut whole.columns {
            *column = all(&|part| Some(part.columns.get(input)?.as_ref()))?;
        }
        Ok(whole)
    }

    pub fn positions(&self) -> &[i64] {
        self.target.as_ref().map_or(&[], |target| target.positions.values())
    }
}

impl TargetRows {
    async fn read(&self, columns: &[usize]) -> Result<Vec<ArrayRef>> {
        let positions = self.positions.values();
        let mut distinct = positions.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        let indexes = (distinct != **positions).then(|| {
            UInt32Array::from_iter_values(
                positions.iter().map(|position| distinct.partition_point(|other| other < position) as u32),
            )
        });
        let fields = columns.iter().map(|column| self.fields[*column].clone()).collect();
        let batches: Vec<Rows> = self.slice.only(distinct).read(&fields).try_collect().await?;
        let column = |index: usize| {
            let values = joined(&batches.iter().map(|rows| rows.columns[index].as_ref()).collect::<Vec<_>>())?;
            Ok(if let Some(indexes) = &indexes { take(&values, indexes, None)? } else { values })
        };
        (0..columns.len()).map(column).collect()
    }
}
