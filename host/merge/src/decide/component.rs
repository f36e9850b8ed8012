use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::take;
use arrow::datatypes::{Schema, SchemaRef};
use async_trait::async_trait;
use serac_core::names::Case;
use serac_core::{ErrorKind, lock};
use serac_lake::sizes::{largest_row, row_bytes, runs, runs_of};
use serac_sandbox::{Action, Actions, CompiledTask, Instance, Plan, Recording, RunLog, TaskBatch, TaskContext, Verb};
use serac_spark::{Assignment, Cast, Error, Result, Zone};
use tokio::sync::Mutex;

use super::{Decider, Repeats};
use crate::Side;
use crate::actions::{RejectStage, RowActions, Value};
use crate::formula::{Formula, Input};
use crate::pairs::Pairs;
use crate::write::WorkerSink;

const BATCH_ROWS: usize = 8192;
/// Leaves a guest with the default memory limit room for its own copies.
const BATCH_BYTES: usize = 8 << 20;

/// A compiled component, with what one run of it shares.
#[derive(Clone)]
pub struct Guest {
    pub task: CompiledTask,
    pub log: RunLog,
    /// Where to save a batch on which it fails.
    pub save_batch: Option<BatchFile>,
}

#[derive(Clone, Debug)]
pub struct BatchFile {
    pub path: PathBuf,
    /// Where the user finds it, in words that follow "saved".
    pub place: String,
}

pub struct ComponentDecider {
    guest: Guest,
    context: TaskContext,
    pub plan: Plan,
    /// The source's columns as its query gives them. The context has them in Iceberg's types.
    source: SchemaRef,
    /// The source columns that describe a rejected row.
    shown: Vec<usize>,
    /// Of the target rows that no source row matches, it is given those for which this holds.
    target_filter: Option<Formula>,
    /// One for each worker, opened when it is first needed.
    instances: Vec<Mutex<Option<Instance>>>,
}

impl ComponentDecider {
    pub async fn open(
        guest: &Guest,
        context: TaskContext,
        source: SchemaRef,
        keeps_rejects: bool,
        workers: usize,
    ) -> Result<Self> {
        let first = guest.task.open(&context, &guest.log).await.map_err(serac_core::Error::from)?;
        let plan = first.plan().clone();
        let mut shown: BTreeSet<_> =
            context.keys.iter().map(|(column, _)| *column).chain(plan.source_columns.clone()).collect();
        shown.extend((0..source.fields().len()).filter(|_| keeps_rejects));
        let instances = [Some(first)].into_iter().chain((1..workers).map(|_| None)).map(Mutex::new).collect();
        Ok(Self {
            guest: guest.clone(),
            context,
            plan,
            source,
            shown: shown.into_iter().collect(),
            target_filter: None,
            instances,
        })
    }

    #[must_use]
    pub fn with_target_filter(self, filter: Formula) -> Self {
        Self { target_filter: Some(filter), ..self }
    }

    async fn batch(&self, side: Side, pairs: &mut Pairs) -> Result<TaskBatch> {
        let has_source = side != Side::TargetOnly;
        let source = match has_source {
            true => self.source_values(pairs).await?,
            false => nulls(&self.context.source, &self.plan.source_columns, pairs.len),
        };
        let (matched, target) = if pairs.target.is_some() {
            (BooleanBuffer::new_set(pairs.len), pairs.get(&inputs(&self.plan.target_columns, Input::Target)).await?)
        } else {
            (BooleanBuffer::new_unset(pairs.len), nulls(&self.context.target, &self.plan.target_columns, pairs.len))
        };
        Ok(TaskBatch { has_source, matched, repeats: pairs.repeats.clone(), source, target })
    }

    async fn source_values(&self, pairs: &mut Pairs) -> Result<Vec<ArrayRef>> {
        let assignment = Assignment { case: Case::Sensitive, cast: Cast::in_zone(Zone::UTC), is_evolving: false };
        let mut source = pairs.get(&inputs(&self.plan.source_columns, Input::Source)).await?;
        for (values, column) in source.iter_mut().zip(&self.plan.source_columns) {
            *values = assignment.apply(values, self.source.field(*column), self.context.source.field(*column))?;
        }
        Ok(source)
    }

    async fn call(&self, worker: usize, batch: &TaskBatch) -> Result<Actions> {
        let index = worker % self.instances.len();
        let mut slot = self.instances[index].lock().await;
        let instance = match slot.take() {
            Some(instance) => instance,
            None => self.guest.task.open(&self.context, &self.guest.log).await.map_err(serac_core::Error::from)?,
        };
        let instance = slot.insert(instance);
        if *instance.plan() != self.plan {
            let message = format!("component {}: its instances gave different plans", self.guest.task.name());
            return Err(Error::new(ErrorKind::Component, message));
        }
        let answer = instance.apply(batch).await;
        let answer = answer.map_err(|error| self.with_batch_saved(Error(error.into()), instance, batch));
        // One that has failed may be in any state, and a search for the row at fault will call again.
        slot.take_if(|_| answer.is_err());
        answer
    }

    fn with_batch_saved(&self, mut error: Error, instance: &Instance, batch: &TaskBatch) -> Error {
        let Some(BatchFile { path, place }) = &self.guest.save_batch else { return error };
        let recording =
            Recording::new(&self.context, instance.seed(), &self.plan, batch).map_err(|cause| cause.to_string());
        let outcome = match recording.and_then(|recording| recording.save(path).map_err(|cause| cause.to_string())) {
            Ok(()) => format!("The batch is saved {place}; put it in the task's `tests` folder, as NAME.batch"),
            Err(cause) => format!("The batch could not be saved {place}: {cause}"),
        };
        error.message = error.message.trim_end().into();
        error.details.excerpt = Some(outcome);
        error
    }

    fn copied_inputs(&self) -> Vec<Input> {
        self.plan.copied_columns.iter().map(|(from, _)| Input::Source(*from)).collect()
    }

    /// `actions` have one verb and the same flags.
    async fn row_actions(&self, batch: &Pairs, actions: &[Action], written: &[ArrayRef]) -> Result<RowActions> {
        let mut pairs = batch.select(&UInt32Array::from_iter_values(actions.iter().map(|action| action.row)))?;
        let value_rows =
            UInt32Array::from_iter_values(actions.iter().filter_map(|action| action.value_row).collect::<Vec<_>>());
        let written_columns = if value_rows.is_empty() { &[][..] } else { &self.plan.written_columns };
        let mut values = Vec::new();
        for (column, all) in written_columns.iter().zip(written) {
            let field = self.context.target.fields()[*column].clone();
            values.push(Value { path: vec![*column], values: take(all, &value_rows, None)?, field });
        }
        let is_copied = |(_, to): &&(usize, usize)| actions[0].copy && !written_columns.contains(to);
        let (from, to): (Vec<_>, Vec<_>) = self.plan.copied_columns.iter().filter(is_copied).copied().unzip();
        for ((copied, from), to) in pairs.get(&inputs(&from, Input::Source)).await?.into_iter().zip(from).zip(to) {
            values.push(Value { path: vec![to], values: copied, field: self.source.fields()[from].clone() });
        }
        Ok(match actions[0].verb {
            Verb::Insert => RowActions::Insert(pairs.len, values),
            Verb::Update => RowActions::Update(pairs, values),
            Verb::Delete => RowActions::Delete(pairs),
        })
    }

    async fn rejections(&self, batch: &Pairs, mut rejects: Vec<(u32, String)>) -> Result<RowActions> {
        if let Some(source) = &batch.source {
            rejects.retain(|(row, _)| lock(&source.staged.rejected).insert(source.rows.value(*row as usize)));
        }
        let (rows, reasons): (Vec<_>, Vec<_>) = rejects.into_iter().unzip();
        let columns = batch.select(&rows.into())?.get(&inputs(&self.shown, Input::Source)).await?;
        let named = |column: &usize| {
            self.source.field(*column).clone().with_name(self.context.source.field(*column).name()).with_nullable(true)
        };
        let schema = Arc::new(Schema::new(self.shown.iter().map(named).collect::<Vec<_>>()));
        let rows = RecordBatch::try_new_with_options(
            schema,
            columns,
            &RecordBatchOptions::new().with_row_count(Some(reasons.len())),
        )?;
        Ok(RowActions::Reject { rows, reasons, stage: RejectStage::Component })
    }
}

/// The rows of each call into a guest.
pub fn guest_batches(columns: &[ArrayRef], rows: usize) -> impl Iterator<Item = Range<usize>> + use<> {
    let cut =
        |run: Range<usize>| run.clone().step_by(BATCH_ROWS).map(move |start| start..run.end.min(start + BATCH_ROWS));
    runs_of(columns, rows, BATCH_BYTES).into_iter().flat_map(cut)
}

fn nulls(schema: &Schema, columns: &[usize], rows: usize) -> Vec<ArrayRef> {
    columns.iter().map(|column| new_null_array(schema.field(*column).data_type(), rows)).collect()
}

fn inputs(columns: &[usize], side: fn(usize) -> Input) -> Vec<Input> {
    columns.iter().copied().map(side).collect()
}

#[async_trait]
impl Decider for ComponentDecider {
    fn source_columns(&self) -> BTreeSet<usize> {
        self.plan.copied_columns.iter().map(|(from, _)| *from).chain(self.shown.iter().copied()).collect()
    }

    fn takes(&self, side: Side) -> bool {
        side != Side::TargetOnly || self.plan.takes_unmatched_target
    }

    /// An insert that copies nothing has a NULL there, which matches no row.
    fn only_copies(&self, source: usize, target: usize) -> bool {
        let is_from_elsewhere = |(from, to): &(usize, usize)| *to == target && *from != source;
        !self.plan.written_columns.contains(&target) && !self.plan.copied_columns.iter().any(is_from_elsewhere)
    }

    fn repeats(&self) -> Repeats {
        if self.plan.takes_repeats { Repeats::Grouped } else { Repeats::NoneOfAKey }
    }

    async fn decide(&self, side: Side, mut pairs: Pairs, worker_sink: &WorkerSink) -> Result<()> {
        if let Some(filter) = self.target_filter.as_ref().filter(|_| side == Side::TargetOnly) {
            (pairs, _) = pairs.split_by(filter).await?;
        }
        // All pairs are fetched at once, so that no page is decoded twice.
        let whole = self.batch(side, &mut pairs).await?;
        let batches = guest_batches(&[whole.source, whole.target].concat(), pairs.len);
        for mut piece in pairs.cut_at(batches.map(|rows| rows.end))? {
            let batch = self.batch(side, &mut piece).await?;
            let Actions { actions, values, rejects, counters } = self.call(worker_sink.worker, &batch).await?;
            worker_sink.count(&counters);
            let mut groups: BTreeMap<_, Vec<Action>> = BTreeMap::new();
            for run in actions.chunk_by(|a, b| kind(a) == kind(b)) {
                groups.entry(kind(&run[0])).or_default().extend(run);
            }
            for group in groups.into_values() {
                if group[0].copy {
                    piece.fetch(&self.copied_inputs()).await?;
                }
                for run in fitting_actions(&piece, &group, &values) {
                    worker_sink.apply(self.row_actions(&piece, &group[run], &values).await?).await?;
                }
            }
            if !rejects.is_empty() {
                worker_sink.apply(self.rejections(&piece, rejects).await?).await?;
            }
        }
        Ok(())
    }
}

/// One row may fan out into any number of actions, and each has a copy of its columns.
fn fitting_actions(pairs: &Pairs, actions: &[Action], written: &[ArrayRef]) -> Vec<Range<usize>> {
    let columns: Vec<_> = pairs.columns.values().cloned().collect();
    if (largest_row(&columns) + largest_row(written)).saturating_mul(actions.len()) <= BATCH_BYTES {
        return std::iter::once(0..actions.len()).collect();
    }
    let size = |action: &Action| {
        row_bytes(&columns, action.row as usize) + action.value_row.map_or(0, |row| row_bytes(written, row as usize))
    };
    runs(actions.iter().map(size), BATCH_BYTES)
}

fn kind(action: &Action) -> (u8, bool, bool) {
    (action.verb as u8, action.copy, action.value_row.is_some())
}
