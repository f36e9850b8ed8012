//! The files for a task's rejects table.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray, TimestampMicrosecondArray};
use arrow::datatypes::{DataType, Field, TimeUnit};
use serac_core::SnapshotId;
use serac_core::types::UTC;
use serac_lake::progress::StagedRejects;
use serac_lake::write::{DataWriter, Layout};
use serac_lake::{Staging, Table};
use serac_spark::{Error, Result, display};
use tokio::sync::Mutex;

use super::rows::RowBuilder;
use crate::Context;
use crate::actions::{RejectStage, Value};

#[derive(Clone, Debug)]
pub struct Rejects {
    pub table: Table,
    pub max: Option<u64>,
    pub run_id: String,
    /// The task and its target, as the table calls them.
    pub writer: String,
    pub source_snapshot: Option<SnapshotId>,
}

pub(super) struct RejectWriter {
    pub rejects: Rejects,
    micros: i64,
    builder: RowBuilder,
    /// For each of [`Rejects::fields`], its index in the table.
    indexes: Vec<Option<usize>>,
    writer: Mutex<Option<DataWriter>>,
}

impl Rejects {
    /// The columns after these are added to a table that lacks them, but not by a dry run.
    pub const NEEDED_COLUMNS: usize = 5;

    pub fn fields() -> Vec<Field> {
        let text = |name| Field::new(name, DataType::Utf8, true);
        let time = Field::new("rejected_at", DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())), true);
        let first = ["reason", "row", "run_id", "source_snapshot_id"].map(text);
        first.into_iter().chain([time]).chain(["rejected_by", "stage", "retry_id"].map(text)).collect()
    }

    pub(super) fn writer(&self, staging: &Staging, context: &Context) -> Result<RejectWriter> {
        let (layout, indexes) = self.check(context)?;
        Ok(RejectWriter {
            rejects: self.clone(),
            micros: context.now.timestamp_micros(),
            writer: Mutex::new(Some(DataWriter::of_rejects(&layout, &staging.on(self.table.storage())))),
            builder: RowBuilder::new(&layout, context.assignment(false)),
            indexes,
        })
    }

    pub fn check_count(max: Option<u64>, rejected: u64, example: impl Fn() -> Option<String>) -> Result<()> {
        let Some(max) = max.filter(|max| rejected > *max) else { return Ok(()) };
        let message = format!("more rows were rejected than the task's `max_rejects` of {max}");
        let reason = example().map(|reason| format!(". One reason: {reason}")).unwrap_or_default();
        Err(Error::limit("max_rejects", message + &reason))
    }

    pub fn check(&self, context: &Context) -> Result<(Arc<Layout>, Vec<Option<usize>>)> {
        let layout = Layout::new(&self.table, false)?;
        let name = self.table.name();
        let unfit = |problem: String| {
            Error::invalid(format!("the rejects table `{name}` {problem}; name a new table, and Serac creates it"))
        };
        if !layout.partition.is_empty() {
            return Err(unfit("is partitioned".into()));
        }
        let index = |(number, field): (usize, &Field)| {
            let index = context.case.position(field.name(), layout.fields.iter().map(|column| &column.name));
            if index.is_none() && number >= Self::NEEDED_COLUMNS {
                return Ok(None);
            }
            let index = index.ok_or_else(|| unfit(format!("has no column `{}`", field.name())))?;
            let fits = context.assignment(false).check(field, layout.schema.field(index));
            fits.map(|()| Some(index)).map_err(|_| unfit(format!("has another type for `{}`", field.name())))
        };
        let indexes = Self::fields().iter().enumerate().map(index).collect::<Result<_>>()?;
        Ok((layout, indexes))
    }
}

impl RejectWriter {
    pub async fn write(&self, rows: &RecordBatch, reasons: Vec<String>, stage: RejectStage) -> Result<()> {
        let len = reasons.len();
        let same = |text: Option<String>| Arc::new(std::iter::repeat_n(text, len).collect::<StringArray>());
        let columns: [ArrayRef; 7] = [
            Arc::new(StringArray::from(reasons)),
            Arc::new(StringArray::from(display::json_rows(rows)?)),
            same(Some(self.rejects.run_id.clone())),
            same(self.rejects.source_snapshot.map(String::from)),
            Arc::new(TimestampMicrosecondArray::from_value(self.micros, len).with_timezone(UTC)),
            same(Some(self.rejects.writer.clone())),
            same(Some(stage.name().into())),
        ];
        let values = self.indexes.iter().zip(columns).zip(Rejects::fields());
        let values = values
            .filter_map(|((index, values), field)| Some(Value { path: vec![(*index)?], values, field: field.into() }))
            .collect();
        let batch = RecordBatch::try_new(self.builder.layout.schema.clone(), self.builder.rows(len, values)?)?;
        if let Some(writer) = &mut *self.writer.lock().await {
            writer.write(&batch).await?;
        }
        Ok(())
    }

    pub async fn finish(&self) -> Result<Option<StagedRejects>> {
        let Some(writer) = self.writer.lock().await.take() else { return Ok(None) };
        let files = writer.finish().await?;
        Ok((!files.is_empty()).then(|| StagedRejects::new(&self.rejects.table, files)))
    }
}
