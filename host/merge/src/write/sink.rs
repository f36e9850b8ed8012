//! Where all workers' row actions go.

use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, RecordBatch};
use roaring::RoaringTreemap;
use serac_core::lock;
use serac_core::report::{Counters, Preview};
use serac_lake::Table;
use serac_lake::spec::NestedFieldRef;
use serac_lake::types::arrow_field;
use serac_spark::{Error, Result, display};
use tokio::sync::mpsc;

use super::files::{Origin, Queues};
use super::rejects::RejectWriter;
use super::removals::{Removals, Settled};
use super::rows::RowBuilder;
use super::{Output, Rejects, Removal, WriteResult};
use crate::Context;
use crate::actions::{RejectStage, RowActions, Value};
use crate::formula::Input;
use crate::pairs::Pairs;
use crate::target::{RowsByFile, TargetFile};

pub const PREVIEWED_ROWS: usize = 10;

pub struct Sink {
    builder: RowBuilder,
    queues: Arc<Queues>,
    removals: Arc<Removals>,
    rejects: Option<RejectWriter>,
    manner: Manner,
    result: Mutex<WriteResult>,
}

pub(super) struct Manner {
    /// Whether no file is written.
    pub is_dry: bool,
    pub previews: bool,
    pub tap: Option<mpsc::Sender<RecordBatch>>,
}

/// One worker's way into the sink.
pub struct WorkerSink {
    sink: Arc<Sink>,
    pub worker: usize,
    /// Whether it only checks that rows fit the table.
    is_trial: bool,
}

impl Sink {
    pub(super) fn new(
        builder: RowBuilder,
        queues: Queues,
        removals: Removals,
        rejects: Option<RejectWriter>,
        manner: Manner,
    ) -> Self {
        Self {
            builder,
            queues: Arc::new(queues),
            removals: Arc::new(removals),
            rejects,
            manner,
            result: Mutex::default(),
        }
    }

    pub fn for_worker(self: &Arc<Self>, worker: usize) -> WorkerSink {
        WorkerSink { sink: self.clone(), worker, is_trial: false }
    }

    pub fn is_dry(&self) -> bool {
        self.manner.is_dry
    }

    pub fn table(&self) -> &Table {
        self.builder.layout.table()
    }

    pub fn columns(&self) -> &[NestedFieldRef] {
        self.builder.columns()
    }

    /// Gives up the rows that were removed, for another sink to settle: those deleted, and those updated.
    pub fn take_removed(&self) -> [RowsByFile; 2] {
        self.removals.take()
    }

    /// Takes on such rows. They are not counted again.
    pub fn add_removed(&self, file: &TargetFile, rows: RoaringTreemap, removal: Removal) -> Result<()> {
        self.removals.add_set(file, rows, removal)
    }

    pub(super) async fn close(&self, context: &Context) -> Result<Output> {
        let removals = match self.manner.is_dry {
            true => self.queues.close().await.map(|()| Settled::default())?,
            false => self.removals.settle(&self.queues, context).await?,
        };
        let mut result = std::mem::take(&mut *lock(&self.result));
        if let Some(rejects) = &self.rejects {
            result.rejects = rejects.finish().await?;
        }
        Ok(Output { result, data_files: Vec::new(), removals })
    }

    fn preview(&self, action: &'static str, rows: &RecordBatch) -> Result<()> {
        let preview = &mut lock(&self.result).preview;
        let room = PREVIEWED_ROWS.saturating_sub(preview.iter().filter(|shown| shown.action == action).count());
        for json in display::json_rows(&rows.slice(0, room.min(rows.num_rows())))? {
            let row =
                serde_json::value::RawValue::from_string(json).map_err(|error| Error::bad_value(error.to_string()))?;
            preview.push(Preview { action: action.into(), row });
        }
        Ok(())
    }

    fn preview_columns(&self, action: &'static str, columns: Vec<ArrayRef>) -> Result<()> {
        let rows = RecordBatch::try_new(self.builder.layout.schema.clone(), columns)?;
        self.preview(action, &rows.project(&(0..self.columns().len()).collect::<Vec<_>>())?)
    }
}

impl WorkerSink {
    pub fn count_read(&self, rows: usize) {
        lock(&self.sink.result).counts.read += rows as u64;
    }

    pub fn count(&self, counters: &Counters) {
        if !self.is_trial {
            lock(&self.sink.result).counters.add(counters);
        }
    }

    pub fn columns(&self) -> &[NestedFieldRef] {
        self.sink.columns()
    }

    pub fn on_trial(&self) -> Self {
        Self { sink: self.sink.clone(), worker: self.worker, is_trial: true }
    }

    async fn check(&self, actions: RowActions) -> Result<()> {
        let (len, values) = match actions {
            RowActions::Insert(len, values) => (len, values),
            RowActions::Update(mut pairs, values) => {
                let all = with_old_values(&mut pairs, self.columns().len(), values).await?;
                (pairs.len, all)
            }
            RowActions::Delete(_) | RowActions::Reject { .. } => return Ok(()),
        };
        self.sink.builder.rows(len, values).map(drop)
    }

    pub async fn apply(&self, actions: RowActions) -> Result<()> {
        match actions {
            _ if self.is_trial => self.check(actions).await,
            RowActions::Insert(len, values) => {
                lock(&self.sink.result).counts.inserted += len as u64;
                self.add(len, values, Origin::Inserted).await
            }
            RowActions::Update(mut pairs, values) => {
                self.remove_targets(&pairs, Removal::Update)?;
                // A row keeps its id. Its other lineage column is left NULL, to be inherited from this commit.
                let kept = self.sink.columns().len() + usize::from(self.sink.builder.layout.keeps_lineage());
                let all = with_old_values(&mut pairs, kept, values).await?;
                self.add_updated(pairs.len, all).await
            }
            RowActions::Delete(mut pairs) => {
                if self.sink.manner.previews {
                    let old = old_values(&mut pairs, &(0..self.sink.columns().len()).collect::<Vec<_>>()).await?;
                    self.sink.preview_columns("delete", self.sink.builder.rows(pairs.len, old)?)?;
                }
                self.remove_targets(&pairs, Removal::Delete)
            }
            RowActions::Reject { rows, reasons, stage } => self.reject(rows, reasons, stage).await,
        }
    }

    fn remove_targets(&self, pairs: &Pairs, removal: Removal) -> Result<()> {
        pairs.target.as_ref().map_or(Ok(()), |target| self.remove(&target.file, pairs.positions(), removal))
    }

    pub fn remove(&self, file: &TargetFile, positions: &[i64], removal: Removal) -> Result<()> {
        self.sink.removals.add(file, positions, removal)?;
        let counts = &mut lock(&self.sink.result).counts;
        match removal {
            Removal::Delete => counts.deleted += positions.len() as u64,
            Removal::Update => counts.updated += positions.len() as u64,
        }
        Ok(())
    }

    /// Adds the new versions of rows that were removed for an update.
    pub async fn add_updated(&self, len: usize, values: Vec<Value>) -> Result<()> {
        self.add(len, values, Origin::Updated).await
    }

    async fn add(&self, len: usize, values: Vec<Value>, origin: Origin) -> Result<()> {
        let columns = self.sink.builder.rows(len, values)?;
        let Manner { is_dry, previews, tap } = &self.sink.manner;
        if let Some(tap) = tap {
            // Its reader may have had enough.
            _ = tap.send(RecordBatch::try_new(self.sink.builder.layout.schema.clone(), columns)?).await;
            return Ok(());
        }
        if *previews {
            self.sink.preview_columns(if origin == Origin::Updated { "update" } else { "insert" }, columns.clone())?;
        }
        if *is_dry {
            return Ok(());
        }
        self.sink.queues.send(self.worker, columns, origin).await
    }

    async fn reject(&self, rows: RecordBatch, reasons: Vec<String>, stage: RejectStage) -> Result<()> {
        let Some(first) = reasons.first() else { return Ok(()) };
        let example =
            || Ok::<_, Error>(format!("{first}. The row is {}", display::json_rows(&rows.slice(0, 1))?.concat()));
        let Some(rejects) = &self.sink.rejects else {
            let message = format!(
                "the component rejected a row: {}; to keep such rows and go on, set the task's `rejects`",
                example()?
            );
            return Err(Error::bad_value(message));
        };
        let total = {
            let counts = &mut lock(&self.sink.result).counts;
            counts.rejected += reasons.len() as u64;
            counts.rejected
        };
        Rejects::check_count(rejects.rejects.max, total, || example().ok())?;
        if self.sink.manner.previews {
            let reasons: ArrayRef = Arc::new(arrow::array::StringArray::from(reasons.clone()));
            let rows: ArrayRef = Arc::new(arrow::array::StructArray::from(rows.clone()));
            self.sink.preview("reject", &RecordBatch::try_from_iter([("reason", reasons), ("row", rows)])?)?;
        }
        if self.sink.manner.is_dry { Ok(()) } else { rejects.write(&rows, reasons, stage).await }
    }
}

/// The new values, after the old ones of the first `count` columns that get none.
async fn with_old_values(pairs: &mut Pairs, count: usize, values: Vec<Value>) -> Result<Vec<Value>> {
    let unset: Vec<_> = (0..count).filter(|column| values.iter().all(|value| value.path != [*column])).collect();
    Ok(old_values(pairs, &unset).await?.into_iter().chain(values).collect())
}

pub(crate) async fn old_values(pairs: &mut Pairs, columns: &[usize]) -> Result<Vec<Value>> {
    let inputs: Vec<_> = columns.iter().copied().map(Input::Target).collect();
    let values = pairs.get(&inputs).await?;
    let fields = pairs.target.as_ref().map(|target| target.fields.clone()).unwrap_or_default();
    let value = |(column, values): (&usize, ArrayRef)| {
        Ok(Value { path: vec![*column], values, field: arrow_field(&fields[*column])?.into() })
    };
    columns.iter().zip(values).map(value).collect()
}
