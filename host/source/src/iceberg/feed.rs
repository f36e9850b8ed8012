//! The change feed: each commit's changed rows, with what happened to them and when.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, Int64Array, RecordBatch, RecordBatchOptions, StringArray, TimestampMicrosecondArray, UInt8Array,
};
use arrow::datatypes::SchemaRef;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use serac_core::types::UTC;
use serac_lake::changes::{ChangeType, Changes, Part};
use serac_lake::scan::Filter;
use serac_lake::spec::{NestedFieldRef, PrimitiveType, Snapshot};
use serac_lake::types::arrow_schema;
use serac_lake::{Table, ahead};
use serac_spark::expr::Restriction;
use serac_spark::{Batches, Error, Node, Result};

use super::provider::{FILE_ID, IcebergProvider, POSITION_ID, computed, stored};
use super::pruning;
use crate::pairing::{Changed, Pairing};

pub const CHANGE_TYPE: &str = "_change_type";
pub const COMMIT_VERSION: &str = "_commit_version";
pub const COMMIT_TIMESTAMP: &str = "_commit_timestamp";
const CHANGE_TYPE_ID: i32 = -3;
const COMMIT_VERSION_ID: i32 = -4;
const COMMIT_TIMESTAMP_ID: i32 = -5;

/// The columns that a feed has after the table's.
pub fn fields() -> [NestedFieldRef; 3] {
    [
        computed(CHANGE_TYPE_ID, CHANGE_TYPE, PrimitiveType::String),
        computed(COMMIT_VERSION_ID, COMMIT_VERSION, PrimitiveType::Long),
        computed(COMMIT_TIMESTAMP_ID, COMMIT_TIMESTAMP, PrimitiveType::Timestamptz),
    ]
}

/// A commit that is paired is held whole. A row is taken to need this much.
const PAIRED_ROW_BYTES: u64 = 4096;

#[derive(Debug)]
struct Feed {
    provider: IcebergProvider,
    commits: Vec<Changes>,
    wanted: Arc<[NestedFieldRef]>,
    schema: SchemaRef,
    filter: Filter,
    pairing: Arc<Pairing>,
    /// What is left of the filter where rows are paired: one that drops half of a pair would change the other's type.
    pairing_filter: Filter,
    workers: usize,
}

pub(super) fn plan(
    provider: &IcebergProvider,
    commits: &[Changes],
    wanted: Arc<[NestedFieldRef]>,
    restriction: &Restriction,
    streams: usize,
) -> Result<Arc<dyn ExecutionPlan>> {
    let columns = stored(&provider.fields);
    let pairing = Arc::new(Pairing::of_table(&provider.table, &columns)?);
    let feed = Arc::new(Feed {
        provider: provider.clone(),
        commits: commits_passing(commits, restriction, &provider.fields),
        schema: arrow_schema(&wanted)?,
        wanted,
        filter: pruning::filter(restriction, &provider.fields, &columns),
        pairing_filter: pruning::filter(restriction, &provider.fields, &pairing.shared_by_pairs()),
        pairing,
        workers: streams,
    });
    let files = || feed.commits.iter().flat_map(|commit| &commit.parts).flat_map(|part| &*part.files);
    let rows = feed.commits.iter().map(Changes::estimated_rows).fold(0, u64::saturating_add) as usize;
    let paired_rows = feed.commits.iter().filter(|commit| commit.needs_pairing).map(Changes::estimated_rows).max();
    let window = provider.table.feed_window(files(), paired_rows.unwrap_or(0).saturating_mul(PAIRED_ROW_BYTES));
    let files = files().count();
    let label = format!("Changes of {}: {} commits, {files} files", provider.table.name(), feed.commits.len());
    Ok(Node::leaf(label, feed.schema.clone(), (feed.workers, Some(rows)), move |worker, context| {
        let feed = feed.clone();
        let commits = stream::iter(0..feed.commits.len());
        let commits = commits.map(move |commit| Ok(feed.clone().commit(commit, worker, &context)));
        ahead::flatten(commits.boxed(), window, RecordBatch::get_array_memory_size)
    }))
}

/// Leaves out the commits, and the parts of commits, that a condition on the feed's own columns rules out.
fn commits_passing(commits: &[Changes], restriction: &Restriction, fields: &[NestedFieldRef]) -> Vec<Changes> {
    let narrowed = |commit: &Changes| {
        let passes = |change: ChangeType| {
            let types = UInt8Array::from_value(change as u8, 1);
            restriction.admits(&|column| own_column(&fields[column], &commit.snapshot, &types))
        };
        let mut passing = commit.clone();
        passing.parts.retain(|part| {
            if commit.needs_pairing { ChangeType::ALL.into_iter().any(passes) } else { passes(part.change) }
        });
        (!passing.parts.is_empty()).then_some(passing)
    };
    commits.iter().filter_map(narrowed).collect()
}

/// The values of a field for rows of these types, if they follow from those and the commit.
fn own_column(field: &NestedFieldRef, commit: &Snapshot, types: &UInt8Array) -> Option<ArrayRef> {
    let rows = types.len();
    let names = types.values().iter().map(|change| ChangeType::ALL[usize::from(*change)].name());
    let micros = || Table::clock_time_ms(commit).saturating_mul(1000);
    Some(match field.id {
        CHANGE_TYPE_ID => Arc::new(StringArray::from_iter_values(names)),
        COMMIT_VERSION_ID | FILE_ID => Arc::new(Int64Array::from_value(commit.sequence_number(), rows)),
        COMMIT_TIMESTAMP_ID => Arc::new(TimestampMicrosecondArray::from_value(micros(), rows).with_timezone(UTC)),
        _ => return None,
    })
}

impl Feed {
    fn commit(self: Arc<Self>, index: usize, worker: usize, context: &Arc<TaskContext>) -> Batches {
        let commit = &self.commits[index];
        // Workers take turns at being first, since the first gets all of a small commit.
        let turn = (worker + index) % self.workers;
        let rows = match commit.needs_pairing {
            false => self.read(&commit.parts, stored(&self.wanted), &self.filter, (turn, self.workers)),
            true if turn > 0 => stream::empty().boxed(),
            true => {
                let unpaired = self.read(&commit.parts, self.pairing.fields.clone(), &self.pairing_filter, (0, 1));
                self.pairing.pair(unpaired, &stored(&self.wanted), context)
            }
        };
        rows.map(move |rows| rows?.batch(&self.commits[index].snapshot, &self.wanted, &self.schema)).boxed()
    }

    fn read(
        &self,
        parts: &[Part],
        fields: Arc<[NestedFieldRef]>,
        filter: &Filter,
        share: (usize, usize),
    ) -> BoxStream<'static, Result<Changed>> {
        let provider = self.provider.clone();
        let filter = filter.clone();
        let open = move |part: Part| {
            let provider = provider.clone();
            let fields = fields.clone();
            let filter = filter.clone();
            async move {
                let rows = part.read(&provider.table, &fields, &filter, share, &provider.stats).await?;
                Ok::<_, serac_core::Error>(rows.map_ok(move |rows| Changed {
                    types: UInt8Array::from_value(part.change as u8, rows.positions.len()),
                    columns: rows.columns,
                    positions: rows.positions,
                }))
            }
        };
        stream::iter(Vec::from(parts)).then(open).try_flatten().map_err(Error::from).boxed()
    }
}

impl Changed {
    fn batch(self, commit: &Snapshot, wanted: &[NestedFieldRef], schema: &SchemaRef) -> Result<RecordBatch> {
        let rows = self.positions.len();
        let mut stored = self.columns.into_iter();
        let column = |field: &NestedFieldRef| match field.id {
            POSITION_ID => Some(Arc::new(self.positions.clone()) as ArrayRef),
            _ => own_column(field, commit, &self.types).or_else(|| stored.next()),
        };
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(schema.clone(), wanted.iter().filter_map(column).collect(), &options)?)
    }
}
