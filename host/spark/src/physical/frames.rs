//! The value of a window function for each row of some whole partitions.

use std::collections::HashMap;
use std::ops::Range;

use arrow::array::{Array, ArrayRef};

use crate::aggregates::{Aggregate, Order};
use crate::expr::{Column, Expr};
use crate::plan::{Bound, SortKey, WindowCall, WindowFunction};
use crate::value::{Builder, Reader, Value};
use crate::{Error, Result};

pub(super) struct Partitions<'a> {
    pub arguments: HashMap<Column, ArrayRef>,
    /// Both end with the number of rows.
    pub starts: Vec<usize>,
    pub peer_starts: Vec<usize>,
    pub order: Option<&'a SortKey>,
}

/// Where a row is.
struct Place {
    row: usize,
    partition: Range<usize>,
    peers: Range<usize>,
    dense_rank: usize,
}

impl Partitions<'_> {
    fn array(&self, argument: &Expr) -> Result<&ArrayRef> {
        argument
            .as_column()
            .and_then(|column| self.arguments.get(column))
            .ok_or_else(|| Error::internal("an argument is missing"))
    }

    fn reader(&self, argument: &Expr) -> Result<Reader<'_>> {
        Reader::new(self.array(argument)?)
    }

    fn places(&self) -> impl Iterator<Item = Place> {
        let mut partitions = self.starts.windows(2).map(|ends| ends[0]..ends[1]);
        let mut partition = 0..0;
        let mut dense_rank = 0;
        self.peer_starts.windows(2).flat_map(move |ends| {
            if ends[0] == partition.end {
                partition = partitions.next().unwrap_or_default();
                dense_rank = 0;
            }
            dense_rank += 1;
            let partition = partition.clone();
            (ends[0]..ends[1]).map(move |row| Place {
                row,
                partition: partition.clone(),
                peers: ends[0]..ends[1],
                dense_rank,
            })
        })
    }

    /// Each row's frame. Neither end ever moves back within a partition.
    fn frames(&self, bounds: &[Bound; 2]) -> Result<Vec<Range<usize>>> {
        let starts = self.ends(&bounds[0], false)?;
        Ok(starts.into_iter().zip(self.ends(&bounds[1], true)?).map(|(start, end)| start..end.max(start)).collect())
    }

    fn ends(&self, bound: &Bound, is_end: bool) -> Result<Vec<usize>> {
        let of = |range: &Range<usize>| if is_end { range.end } else { range.start };
        let readers =
            if let Bound::Value { key, limit } = bound { Some([self.reader(key)?, self.reader(limit)?]) } else { None };
        let mut passed = 0;
        let end = |Place { row, partition, peers, .. }: Place| match (bound, &readers, self.order) {
            (Bound::Unbounded, ..) => of(&partition),
            (Bound::Rows(ahead), ..) => {
                (row as i64 + ahead + i64::from(is_end)).clamp(partition.start as i64, partition.end as i64) as usize
            }
            (_, Some([keys, limits]), Some(order)) => {
                let limit = limits.get(row);
                let precedes = |key: Value<'_>| {
                    let is_reversed =
                        if key.is_null() || limit.is_null() { !order.nulls_first } else { order.descending };
                    let place = if is_reversed { limit.cmp(&key) } else { key.cmp(&limit) };
                    place.is_lt() || (is_end && place.is_eq())
                };
                passed = passed.max(partition.start);
                passed += (passed..partition.end).take_while(|other| precedes(keys.get(*other))).count();
                passed
            }
            _ => of(&peers),
        };
        Ok(self.places().map(end).collect())
    }

    /// The rows that count for a function which may ignore NULLs.
    fn counted(&self, value: &Expr, ignores_nulls: bool) -> Result<Vec<usize>> {
        let values = self.array(value)?;
        let nulls = values.logical_nulls().filter(|_| ignores_nulls);
        Ok((0..values.len()).filter(|row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row))).collect())
    }
}

pub(super) fn compute(call: &WindowCall, rows: &Partitions<'_>) -> Result<ArrayRef> {
    let result = call.data_type();
    match &call.function {
        WindowFunction::Aggregate(aggregate) => aggregated(aggregate, call, rows),
        WindowFunction::Shift { value, default, rows: ahead, ignores_nulls } => {
            let counted = rows.counted(value, *ignores_nulls && *ahead != 0)?;
            let values = rows.reader(value)?;
            let defaults = rows.reader(default)?;
            let shifted = |Place { row, partition, .. }: Place| {
                let own = counted.partition_point(|other| *other < row || (*ahead > 0 && *other == row)) as i64;
                let found =
                    usize::try_from(own + ahead - i64::from(*ahead > 0)).ok().and_then(|index| counted.get(index));
                found
                    .filter(|other| partition.contains(other))
                    .map_or_else(|| defaults.get(row), |other| values.get(*other))
            };
            Builder::collect(&result, rows.places().map(shifted))
        }
        WindowFunction::Nth { value, position, ignores_nulls } => {
            let counted = rows.counted(value, *ignores_nulls)?;
            let values = rows.reader(value)?;
            let nth = |frame: Range<usize>| {
                let within = &counted[counted.partition_point(|row| *row < frame.start)
                    ..counted.partition_point(|row| *row < frame.end)];
                let found = if *position < 0 { within.last() } else { within.get(*position as usize - 1) };
                Value::from(found.map(|row| values.get(*row)))
            };
            Builder::collect(&result, rows.frames(&call.frame)?.into_iter().map(nth))
        }
        ranking => Builder::collect(&result, rows.places().map(|place| rank(ranking, &place))),
    }
}

fn rank(function: &WindowFunction, Place { row, partition, peers, dense_rank }: &Place) -> Value<'static> {
    let before = row - partition.start;
    let lower = peers.start - partition.start;
    match function {
        WindowFunction::Rank => (lower + 1).into(),
        WindowFunction::DenseRank => (*dense_rank).into(),
        WindowFunction::PercentRank => (lower as f64 / (partition.len() - 1).max(1) as f64).into(),
        WindowFunction::CumeDist => ((peers.end - partition.start) as f64 / partition.len() as f64).into(),
        WindowFunction::Ntile(tiles) => {
            // The first tiles have a row more.
            let size = partition.len() / *tiles as usize;
            let larger = partition.len() % *tiles as usize;
            (1 + if before < larger * (size + 1) { before / (size + 1) } else { (before - larger) / size }).into()
        }
        _ => (before + 1).into(),
    }
}

fn aggregated(aggregate: &Aggregate, call: &WindowCall, rows: &Partitions<'_>) -> Result<ArrayRef> {
    let fold = aggregate.whole_fold();
    let readers = aggregate.arguments.iter().map(|argument| rows.reader(argument)).collect::<Result<Vec<_>>>()?;
    let filter = aggregate.filter.as_ref().map(|filter| rows.reader(filter)).transpose()?;
    let mut frames = rows.frames(&call.frame)?;
    // Frames that only shrink are taken from the last, so that they only grow.
    let is_backward = call.frame[1] == Bound::Unbounded && fold.order == Order::NotAtAll;
    if is_backward {
        frames.reverse();
    }
    let mut results = Builder::new(&fold.result, frames.len());
    let mut state = fold.initial.clone();
    let mut covered = 0..0;
    let mut result = None;
    let mut arguments = Vec::new();
    for frame in frames {
        let grows = if is_backward {
            frame.end == covered.end
        } else {
            frame.start == covered.start && frame.end >= covered.end
        };
        if !grows {
            state = fold.initial.clone();
            covered = if is_backward { frame.end..frame.end } else { frame.start..frame.start };
            result = None;
        }
        for row in (frame.start..covered.start).chain(covered.end..frame.end) {
            if filter.as_ref().is_none_or(|filter| filter.get(row).is_true()) {
                arguments.clear();
                arguments.extend(readers.iter().map(|reader| reader.get(row)));
                (fold.add)(&mut state, &arguments)?;
                result = None;
            }
        }
        covered = frame;
        let known = result.take().map_or_else(|| (fold.finish)(&state), Ok)?;
        results.push(result.insert(known))?;
    }
    let results = results.finish()?;
    let backward = arrow::array::UInt32Array::from_iter_values((0..results.len() as u32).rev());
    Ok(if is_backward { arrow::compute::take(&results, &backward, None)? } else { results })
}
