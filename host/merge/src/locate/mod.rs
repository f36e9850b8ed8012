//! Finding the target rows that source rows match, from the target's key columns alone.

mod repeats;

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{SortColumn, lexsort_to_indices};
use futures::TryStreamExt;
use futures::stream::BoxStream;
use serac_core::lock;
use serac_lake::scan::{Filter, Rows, Slice, lineage_fields};
use serac_lake::sizes::total_bytes;
use serac_lake::spec::NestedFieldRef;
use serac_spark::Result;
use serac_spark::spill::INDEX_BYTES_PER_ROW;

use crate::Side;
use crate::decide::Repeats;
use crate::formula::Input;
use crate::index::SourceIndex;
use crate::job::Merge;
use crate::join::keyless;
use crate::pairs::{Pairs, SourceRows, TargetRows};
use crate::source_rows::Staged;
use crate::target::{RowsByFile, TargetFile, TargetFiles};
use crate::write::WorkerSink;

/// Pairs are gathered up to about this size, so that a column's pages are decoded in few passes.
const GATHERED_BYTES: usize = 32 << 20;
const MAX_GATHERED_ROWS: usize = 64 * 1024;
/// Where more passes cost little. The writer then starts sooner, and runs beside the search.
const FEW_GATHERED_ROWS: usize = 16 * 1024;

/// Those that earlier parts of a source have matched.
pub type MatchedRows = Arc<Mutex<RowsByFile>>;

/// Reads the target's keys, and hands the rows that matter to the decider.
pub struct Probe {
    merge: Merge,
    staged: Arc<Staged>,
    source_keys: Vec<ArrayRef>,
    index: SourceIndex,
    is_matched: Vec<AtomicBool>,
    /// Keeps every target row that may change.
    pub filter: Filter,
    /// The paths of the files that hold a match.
    matched_files: Mutex<HashSet<String>>,
    /// The target's columns, then its lineage columns.
    fields: Arc<[NestedFieldRef]>,
    /// The numbers of those that the join reads.
    probed: Vec<usize>,
    gathered_bytes: usize,
}

/// Pairs of one slice that wait for the decider.
struct Gathered {
    side: Side,
    parts: Vec<Pairs>,
    rows: usize,
    /// Of the columns that the join has read.
    bytes: usize,
    max_rows: usize,
}

impl Probe {
    /// A worker may hold `buffer_bytes` outside the memory pool.
    pub fn new(merge: &Merge, staged: Staged, buffer_bytes: usize) -> Result<Self> {
        staged.memory.try_grow(staged.len * INDEX_BYTES_PER_ROW)?;

        let keys = &merge.join.keys;
        let source_keys = keys.iter().map(|key| staged.evaluate(&key.source)).collect::<Result<Vec<_>>>()?;
        let by_key =
            if staged.len == 0 { Filter::NOTHING } else { merge.join.filter(&source_keys, &merge.target_fields)? };
        let filter = Filter::Any([by_key].into_iter().chain(merge.lone_targets.clone()).collect());
        let on_another_core = filter.clone();
        tokio::spawn(async move { on_another_core.prepare() });

        let keyless = keyless(keys, &source_keys);
        let index = SourceIndex::new(&source_keys, ordered(merge, &staged)?.values(), keyless.as_ref())?;

        let inputs = merge.join.formulas().flat_map(|formula| &formula.inputs);
        let probe = Self {
            is_matched: (0..staged.len).map(|_| AtomicBool::new(false)).collect(),
            fields: merge.target_fields.iter().cloned().chain(lineage_fields()).collect(),
            probed: inputs.filter_map(|input| input.target()).collect::<BTreeSet<_>>().into_iter().collect(),
            gathered_bytes: GATHERED_BYTES.min(buffer_bytes / 2),
            filter,
            matched_files: Mutex::default(),
            merge: merge.clone(),
            staged: Arc::new(staged),
            source_keys,
            index,
        };
        let repeat = probe.index.repeats().next().filter(|_| merge.decider.repeats() == Repeats::NoneOfAKey);
        match repeat {
            Some(row) => Err(probe.repeated_key(row as usize)?),
            None => Ok(probe),
        }
    }

    /// `None` if the search is not confined to the source's keys.
    pub fn keys_sought(&self) -> Option<usize> {
        let Merge { join, target_fields, lone_targets, .. } = &self.merge;
        (lone_targets.is_none() && !join.stored_key(target_fields).is_empty()).then_some(self.staged.len)
    }

    pub async fn run(
        self: Arc<Self>,
        files: TargetFiles,
        mut slices: BoxStream<'static, serac_core::Result<Slice>>,
        worker_sink: WorkerSink,
        matched_rows: Option<MatchedRows>,
    ) -> Result<()> {
        let fields = self.probed_fields();
        // A computation could fail on a deleted row. Bare keys cannot, so deletes are then tested only on matches.
        let join = &self.merge.join;
        let is_bare = join.target_only.is_none() && join.keys.iter().all(|key| key.target.column().is_some());
        while let Some(slice) = slices.try_next().await? {
            let file = files.scanned(slice.file())?;
            let max_rows = if slice.suits_small_reads() { FEW_GATHERED_ROWS } else { MAX_GATHERED_ROWS };
            let [mut matched, mut lone] = [Side::Matched, Side::TargetOnly].map(|side| Gathered {
                side,
                parts: Vec::new(),
                rows: 0,
                bytes: 0,
                max_rows,
            });
            let mut batches = if is_bare { slice.read(&fields) } else { slice.read_live(&fields) };
            while let Some(rows) = batches.try_next().await? {
                let rows = self.target_rows(&file, &slice, rows);
                let found = self.find_matches(rows.clone(), &slice, &mut matched, &worker_sink).await?;
                if !found.is_empty() {
                    lock(&self.matched_files).insert(file.scan_file().data.file.path.clone());
                }
                if let Some(matched_rows) = &matched_rows {
                    lock(matched_rows)
                        .entry(file.id)
                        .or_default()
                        .extend(found.iter().map(|position| *position as u64));
                }
                if self.merge.lone_targets.is_some() {
                    let is_lone = |position: i64| slice.is_live(position) && found.binary_search(&position).is_err();
                    let lone_rows = rows.positions().iter().zip(0..).filter(|(position, _)| is_lone(**position));
                    let lone_rows = UInt32Array::from_iter_values(lone_rows.map(|(_, row)| row));
                    self.gather(&mut lone, rows.select(&lone_rows)?, &worker_sink).await?;
                }
            }
            self.decide(&mut matched, &worker_sink).await?;
            self.decide(&mut lone, &worker_sink).await?;
        }
        Ok(())
    }

    pub fn has_matched_in(&self, path: &str) -> bool {
        lock(&self.matched_files).contains(path)
    }

    /// Whether some live row has the key of a source row. Nothing is decided.
    pub async fn finds_a_key(
        &self,
        files: &TargetFiles,
        mut slices: BoxStream<'static, serac_core::Result<Slice>>,
    ) -> Result<bool> {
        while let Some(slice) = slices.try_next().await? {
            let file = files.scanned(slice.file())?;
            let mut batches = slice.read_live(&self.probed_fields());
            while let Some(rows) = batches.try_next().await? {
                if !self.look_up(self.target_rows(&file, &slice, rows)).await?.1.is_empty() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn probed_fields(&self) -> Arc<[NestedFieldRef]> {
        self.probed.iter().map(|column| self.fields[*column].clone()).collect()
    }

    /// The target rows that may match, and for each whose key the source has, its index and the first source row.
    async fn look_up(&self, mut rows: Pairs) -> Result<(Pairs, Vec<(u32, u32)>)> {
        if let Some(condition) = &self.merge.join.target_only {
            rows = rows.split_by(condition).await?.0;
        }
        let mut keys = Vec::new();
        for key in &self.merge.join.keys {
            keys.push(rows.evaluate(&key.target).await?);
        }
        let hits = self.index.find(&keys, rows.len)?;
        Ok((rows, hits))
    }

    fn target_rows(&self, file: &TargetFile, slice: &Slice, Rows { columns, positions }: Rows) -> Pairs {
        Pairs {
            len: positions.len(),
            columns: self.probed.iter().map(|column| Input::Target(*column)).zip(columns).collect(),
            target: Some(TargetRows {
                file: file.clone(),
                slice: slice.clone(),
                fields: self.fields.clone(),
                positions,
            }),
            ..Pairs::default()
        }
    }

    /// Gathers the matches of a batch of target rows, and returns the positions that have one.
    async fn find_matches(
        &self,
        rows: Pairs,
        slice: &Slice,
        matched: &mut Gathered,
        worker_sink: &WorkerSink,
    ) -> Result<Vec<i64>> {
        let (rows, mut hits) = self.look_up(rows).await?;
        hits.retain(|(row, _)| slice.is_live(rows.positions()[*row as usize]));
        let mut hits = hits.into_iter().peekable();
        let mut found = Vec::new();
        while hits.peek().is_some() {
            let mut targets = Vec::new();
            let mut sources = Vec::new();
            while let Some((row, first)) = hits.next_if(|_| sources.len() < MAX_GATHERED_ROWS) {
                sources.extend(self.index.chain(first));
                targets.resize(sources.len(), row);
            }
            let source = Some(SourceRows { staged: self.staged.clone(), rows: sources.into() });
            let pairs = self.confirm(Pairs { source, ..rows.select(&targets.into())? }).await?;
            found.extend_from_slice(pairs.positions());
            self.gather(matched, pairs, worker_sink).await?;
        }
        Ok(found)
    }

    /// Of pairs with equal keys, those that match and that the decider is to see.
    async fn confirm(&self, mut pairs: Pairs) -> Result<Pairs> {
        if let Some(condition) = &self.merge.join.residual {
            pairs = pairs.split_by(condition).await?.0;
        }
        for row in pairs.source.iter().flat_map(|source| source.rows.values()) {
            self.is_matched[*row as usize].store(true, Relaxed);
        }
        let repeats = repeated_positions(&pairs);
        match (self.merge.decider.repeats(), repeats.set_indices().next()) {
            (Repeats::NoneOfATargetRow, Some(row)) => Err(self.repeated_target(&pairs, row)?),
            (Repeats::Ignored, Some(_)) => pairs.select(&UInt32Array::from_iter_values((!&repeats).set_indices_u32())),
            _ => Ok(pairs),
        }
    }

    async fn gather(&self, gathered: &mut Gathered, pairs: Pairs, worker_sink: &WorkerSink) -> Result<()> {
        if pairs.len > 0 && self.merge.decider.takes(gathered.side) {
            gathered.rows += pairs.len;
            gathered.bytes += total_bytes(&pairs.columns.values().cloned().collect::<Vec<_>>());
            gathered.parts.push(pairs);
        }
        let is_full = gathered.rows >= gathered.max_rows || gathered.bytes >= self.gathered_bytes;
        if is_full { self.decide(gathered, worker_sink).await } else { Ok(()) }
    }

    async fn decide(&self, gathered: &mut Gathered, worker_sink: &WorkerSink) -> Result<()> {
        let mut pairs = Pairs::concat(&std::mem::take(&mut gathered.parts))?;
        gathered.rows = 0;
        gathered.bytes = 0;
        pairs.repeats = (self.merge.decider.repeats() == Repeats::Grouped).then(|| repeated_positions(&pairs));
        let target_bytes = match &pairs.target {
            Some(target) if pairs.len > 1 => target.slice.row_bytes(&self.fields).await?,
            _ => 0,
        };
        for piece in pairs.pieces_within(2 * MAX_GATHERED_ROWS, self.gathered_bytes, target_bytes)? {
            self.merge.decider.decide(gathered.side, piece, worker_sink).await?;
        }
        Ok(())
    }

    /// The source rows that matched nothing, once the whole target has been probed.
    pub fn unmatched(&self) -> Result<Vec<Pairs>> {
        let unmatched = (0..self.staged.len as u32).filter(|row| !self.is_matched[*row as usize].load(Relaxed));
        let (rows, repeats): (Vec<u32>, _) = if self.merge.decider.repeats() == Repeats::Grouped {
            let mut is_repeat = vec![false; self.staged.len];
            self.index.repeats().for_each(|row| is_repeat[row as usize] = true);
            let rows: Vec<_> =
                unmatched.filter(|row| !is_repeat[*row as usize]).flat_map(|first| self.index.chain(first)).collect();
            let repeats = rows.iter().map(|row| is_repeat[*row as usize]).collect();
            (rows, Some(repeats))
        } else {
            (unmatched.collect(), None)
        };
        let len = rows.len();
        let source = Some(SourceRows { staged: self.staged.clone(), rows: rows.into() });
        Pairs { len, source, repeats, ..Pairs::default() }.pieces_within(MAX_GATHERED_ROWS, self.gathered_bytes, 0)
    }
}

fn repeated_positions(pairs: &Pairs) -> BooleanBuffer {
    let positions = pairs.positions();
    BooleanBuffer::collect_bool(positions.len(), |row| row > 0 && positions[row] == positions[row - 1])
}

/// Every source row, in the merge's order and then as it came.
fn ordered(merge: &Merge, staged: &Staged) -> Result<UInt32Array> {
    let as_they_came = UInt32Array::from_iter_values(0..staged.len as u32);
    if merge.order.is_empty() {
        return Ok(as_they_came);
    }
    let values =
        merge.order.iter().map(|formula| staged.evaluate(formula)).chain([Ok(Arc::new(as_they_came) as ArrayRef)]);
    let columns = values.map(|values| Ok(SortColumn { values: values?, options: None })).collect::<Result<Vec<_>>>()?;
    Ok(lexsort_to_indices(&columns, None)?)
}
