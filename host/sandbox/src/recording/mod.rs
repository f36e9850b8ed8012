//! One batch and its context, saved so that a failure can be repeated away from the tables.

mod format;

use std::fmt;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use arrow::datatypes::Schema;

use crate::batch::PlannedColumns;
use crate::columns::flattened_count;
use crate::wire::{self, side};
use crate::{Actions, CompiledTask, Error, ErrorKind, Plan, Result, RunLog, Seed, TaskBatch, TaskContext};

/// All that a guest was given for one batch. It holds the rows' values, so it is as sensitive as the tables.
#[derive(Clone)]
pub struct Recording {
    context: TaskContext,
    seed: Seed,
    sides: Vec<u8>,
    source: Vec<RecordedColumn>,
    target: Vec<RecordedColumn>,
}

/// The buffers go back to a guest as they are. The host never interprets them.
#[derive(Clone)]
struct RecordedColumn {
    number: usize,
    arrays: Vec<wire::Array>,
}

impl Recording {
    pub fn new(context: &TaskContext, seed: &Seed, plan: &Plan, batch: &TaskBatch) -> Result<Self> {
        // A context that cannot be encoded could not be replayed.
        context.encode()?;
        let columns = PlannedColumns::new(plan, context)?;
        let encoded = batch.encode(&columns.source, &columns.target, plan.takes_repeats)?;
        Ok(Self {
            context: TaskContext { config: serac_core::secrets::hidden_in_json(&context.config), ..context.clone() },
            seed: seed.clone(),
            sides: encoded.sides,
            source: split(encoded.source, &plan.source_columns, &context.source),
            target: split(encoded.target, &plan.target_columns, &context.target),
        })
    }

    /// A new file is for its owner alone.
    pub fn save(&self, path: &Path) -> std::io::Result<()> {
        let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
        file.write_all(&self.to_bytes())
    }

    pub fn rows(&self) -> usize {
        self.sides.len()
    }

    pub fn context(&self) -> &TaskContext {
        &self.context
    }

    /// Gives the batch to a new instance. `task` may be a later build, if it reads no column that was not recorded.
    pub async fn replay(&self, task: &CompiledTask, log: &RunLog) -> Result<Actions> {
        let mut instance = task.open_seeded(&self.context, self.seed.clone(), log).await?;
        let request = self.batch_for(instance.plan()).map_err(|error| error.in_component(task.name()))?;
        let flags = |flag: u8| self.sides.iter().map(|sides| sides & flag != 0).collect();
        let rows = TaskBatch {
            has_source: self.has_source(),
            matched: flags(side::TARGET),
            repeats: Some(flags(side::REPEAT)),
            source: vec![],
            target: vec![],
        };
        instance.apply_encoded(request, &rows).await.map_err(|error| error.in_component(task.name()))
    }

    fn has_source(&self) -> bool {
        self.sides.iter().all(|sides| sides & side::SOURCE != 0)
    }

    fn batch_for(&self, plan: &Plan) -> Result<wire::Batch> {
        if !plan.takes_unmatched_target && !self.has_source() {
            let message = "it takes no unmatched target rows, and the recorded batch has some";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        if !plan.takes_repeats && self.sides.iter().any(|sides| sides & side::REPEAT != 0) {
            return Err(Error::new(ErrorKind::Unsupported, "it takes no repeats, and the recorded batch has some"));
        }
        Ok(wire::Batch {
            length: crate::columns::wire_length(self.rows())?,
            sides: self.sides.clone(),
            source: select(&self.source, &plan.source_columns, &self.context.source)?,
            target: select(&self.target, &plan.target_columns, &self.context.target)?,
            options: Vec::new(),
        })
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording").field("run_id", &self.context.run_id).field("rows", &self.rows()).finish()
    }
}

fn split(flat: Vec<wire::Array>, numbers: &[usize], schema: &Schema) -> Vec<RecordedColumn> {
    let mut flat = flat.into_iter();
    let column = |&number: &usize| {
        let count = flattened_count(&schema.fields()[number..=number]);
        RecordedColumn { number, arrays: flat.by_ref().take(count).collect() }
    };
    numbers.iter().map(column).collect()
}

fn select(recorded: &[RecordedColumn], numbers: &[usize], schema: &Schema) -> Result<Vec<wire::Array>> {
    let mut flat = Vec::new();
    for &number in numbers {
        let Some(column) = recorded.iter().find(|column| column.number == number) else {
            let name = crate::text::excerpt(schema.field(number).name());
            let message = format!("it reads `{name}`, which the recorded component did not; record the batch again");
            return Err(Error::new(ErrorKind::Unsupported, message));
        };
        flat.extend_from_slice(&column.arrays);
    }
    Ok(flat)
}
