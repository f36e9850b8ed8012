//! The columns of one row group, decoded on several cores. A small file has too few row groups to keep them busy.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use iceberg::spec::NestedFieldRef;
use serac_core::{Error, Result};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::{Batch, ParquetFile, widths};
use crate::scan::conform;

/// Less than this is not worth a task.
const MIN_TEAM_BYTES: u64 = 256 << 10;
/// Each range of rows is taken to cost this many more, since whole pages are decoded.
const ROWS_PER_RANGE: u64 = 1024;
const BATCHES_AHEAD: usize = 4;

/// Some columns, and the task that decodes them.
struct Team {
    /// Among the fields that are read.
    indexes: Vec<usize>,
    batches: mpsc::Receiver<Result<Batch>>,
    task: JoinSet<()>,
}

impl ParquetFile {
    /// As [`read`](Self::read), on at most `cores`.
    pub(crate) fn read_on(
        self: Arc<Self>,
        cores: usize,
        row_group: usize,
        ranges: &[Range<u64>],
        fields: Arc<[NestedFieldRef]>,
    ) -> BoxStream<'static, Result<Batch>> {
        let leaves = self.leaves(&self.roots(&fields));
        // Teams must end their batches at the same rows, which they cannot if they measure them one by one.
        let cores = if self.hides_sizes(row_group, &leaves) { 1 } else { cores };
        let windows = stream::iter(self.windows(row_group, ranges, &leaves));
        windows.flat_map(move |ranges| self.clone().read_window(cores, row_group, ranges, fields.clone())).boxed()
    }

    fn read_window(
        self: Arc<Self>,
        cores: usize,
        row_group: usize,
        ranges: Vec<Range<u64>>,
        fields: Arc<[NestedFieldRef]>,
    ) -> BoxStream<'static, Result<Batch>> {
        let teams = if cores > 1 { divided(&self.costs(row_group, &ranges, &fields), cores) } else { Vec::new() };
        if teams.len() < 2 {
            return self.read_alone(row_group, ranges, fields, None);
        }
        let started = async move {
            let batch_rows = widths::batch_rows(self.row_bytes(row_group, &fields).await?);
            let start = |indexes: Vec<usize>| {
                let own = indexes.iter().map(|index| fields[*index].clone()).collect();
                Team::start(indexes, self.clone().read_alone(row_group, ranges.clone(), own, Some(batch_rows)))
            };
            let teams: Vec<_> = teams.into_iter().map(start).collect();
            let next = |(file, mut teams): (Arc<Self>, Vec<Team>)| async move {
                Ok(file.joined(&mut teams).await?.map(|batch| (batch, (file, teams))))
            };
            Ok::<_, Error>(stream::try_unfold((self, teams), next))
        };
        stream::once(started).try_flatten().boxed()
    }

    /// About how many bytes must be decoded for each field.
    fn costs(&self, row_group: usize, ranges: &[Range<u64>], fields: &[NestedFieldRef]) -> Vec<u64> {
        let group = self.rows_of(row_group);
        let schema = self.metadata.parquet_schema();
        let decoded: u64 = ranges.iter().map(|range| range.end - range.start + ROWS_PER_RANGE).sum();
        let share = (decoded as f64 / (group.end - group.start) as f64).min(1.0);
        let mut by_root = vec![0.0; schema.root_schema().get_fields().len()];
        for (leaf, chunk) in self.footer().row_group(row_group).columns().iter().enumerate() {
            by_root[schema.get_column_root_idx(leaf)] += chunk.uncompressed_size() as f64 * share;
        }
        let cost = |field: &NestedFieldRef| {
            let mut roots = self.stored.iter().zip(&by_root);
            roots.find(|(stored, _)| conform::id_of(stored) == Some(field.id)).map_or(0, |(_, bytes)| *bytes as u64)
        };
        fields.iter().map(cost).collect()
    }

    /// The next batch of every team, as one.
    async fn joined(&self, teams: &mut [Team]) -> Result<Option<Batch>> {
        let mut counts = Vec::new();
        let mut columns = Vec::new();
        for team in teams {
            let batch = team.next().await?;
            counts.push(batch.as_ref().map(|(count, _)| *count));
            columns.extend(team.indexes.iter().copied().zip(batch.unwrap_or_default().1));
        }
        counts.dedup();
        let [count] = counts[..] else { return Err(self.miscounted()) };
        columns.sort_by_key(|(index, _)| *index);
        Ok(count.map(|count| (count, columns.into_iter().map(|(_, column)| column).collect())))
    }
}

impl Team {
    fn start(indexes: Vec<usize>, mut decoded: BoxStream<'static, Result<Batch>>) -> Self {
        let (sender, batches) = mpsc::channel(BATCHES_AHEAD);
        let mut task = JoinSet::new();
        task.spawn(async move {
            while let Some(batch) = decoded.next().await {
                let has_failed = batch.is_err();
                if sender.send(batch).await.is_err() || has_failed {
                    return;
                }
            }
        });
        Self { indexes, batches, task }
    }

    async fn next(&mut self) -> Result<Option<Batch>> {
        let batch = self.batches.recv().await.transpose()?;
        if batch.is_none() {
            self.task.join_next().await.transpose()?;
        }
        Ok(batch)
    }
}

/// The indexes of these costs, in at most `cores` teams that have about as much to do.
fn divided(costs: &[u64], cores: usize) -> Vec<Vec<usize>> {
    let total = costs.iter().copied().fold(0, u64::saturating_add);
    let mut teams = vec![(0u64, Vec::new()); cores.min(costs.len()).min((total / MIN_TEAM_BYTES) as usize)];
    let mut indexes: Vec<_> = (0..costs.len()).collect();
    indexes.sort_by_key(|index| Reverse(costs[*index]));
    for index in indexes {
        if let Some((load, members)) = teams.iter_mut().min_by_key(|(load, _)| *load) {
            *load = load.saturating_add(costs[index]);
            members.push(index);
        }
    }
    teams.into_iter().map(|(_, members)| members).filter(|members| !members.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_costly_column_gets_a_core_to_itself_and_little_work_is_not_divided() {
        assert_eq!(divided(&[1, 5, 0, 2].map(|cost| cost * MIN_TEAM_BYTES), 2), [vec![1], vec![3, 0, 2]]);
        assert_eq!(divided(&[MIN_TEAM_BYTES, 9], 8), [[0, 1]]);
    }
}
