//! The files for a task's rejects table.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray, TimestampMicrosecondArray};
use arrow::datatypes::{DataType, Field, TimeUnit};
use serac_lake::progress::StagedRejects;
use serac_lake::types::UTC;
use serac_lake::write::{DataWriter, Layout};
use serac_lake::{ErrorKind, SnapshotId, Staging, Table};
use tokio::sync::Mutex;

use super::rows::{Shape, Value};
use crate::scope::Scope;
use crate::spark::assign::Assignment;
use crate::{Error, Result, display};

#[derive(Clone, Debug)]
pub struct Rejects {
    pub table: Table,
    pub max: Option<u64>,
    pub run_id: String,
    pub source_snapshot: Option<SnapshotId>,
}

pub(super) struct RejectWriter {
    pub rejects: Rejects,
    micros: i64,
    shape: Shape,
    /// For each of [`Rejects::fields`], its place in the table.
    places: Vec<usize>,
    writer: Mutex<Option<DataWriter>>,
}

impl Rejects {
    pub fn fields() -> Vec<Field> {
        let texts =
            ["reason", "row", "run_id", "source_snapshot_id"].map(|name| Field::new(name, DataType::Utf8, true));
        let time = Field::new("rejected_at", DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())), true);
        texts.into_iter().chain([time]).collect()
    }

    pub(super) fn writer(&self, staging: &Staging, scope: &Scope) -> Result<RejectWriter> {
        let (layout, places) = self.check(scope)?;
        Ok(RejectWriter {
            rejects: self.clone(),
            micros: scope.now.timestamp_micros(),
            writer: Mutex::new(Some(DataWriter::of_rejects(&layout, &staging.on(self.table.storage())))),
            shape: Shape::new(&layout, scope.case(), false),
            places,
        })
    }

    pub fn check_count(&self, rejected: u64) -> Result<()> {
        let too_many = |max| {
            Error::new(ErrorKind::Limit, format!("more rows were rejected than the task's `max_rejects` of {max}"))
        };
        self.max.filter(|max| rejected > *max).map(too_many).map_or(Ok(()), Err)
    }

    pub fn check(&self, scope: &Scope) -> Result<(Arc<Layout>, Vec<usize>)> {
        let (layout, name) = (Layout::new(&self.table, false)?, self.table.name());
        let unfit = |problem: String| {
            Error::invalid(format!("the rejects table `{name}` {problem}; name a new table, and Serac creates it"))
        };
        if !layout.partition.is_empty() {
            return Err(unfit("is partitioned".into()));
        }
        let place = |field: &Field| {
            let place = scope.case().position(field.name(), layout.fields.iter().map(|column| &column.name));
            let place = place.ok_or_else(|| unfit(format!("has no column `{}`", field.name())))?;
            let fits = Assignment::new(scope.case(), false).check(field, layout.schema.field(place));
            fits.map(|()| place).map_err(|_| unfit(format!("has another type for `{}`", field.name())))
        };
        let places = Self::fields().iter().map(place).collect::<Result<_>>()?;
        Ok((layout, places))
    }
}

impl RejectWriter {
    pub async fn write(&self, rows: &RecordBatch, reasons: Vec<String>) -> Result<()> {
        let len = reasons.len();
        let same = |text: Option<String>| Arc::new(std::iter::repeat_n(text, len).collect::<StringArray>());
        let columns: [ArrayRef; 5] = [
            Arc::new(StringArray::from(reasons)),
            Arc::new(StringArray::from(display::json_rows(rows)?)),
            same(Some(self.rejects.run_id.clone())),
            same(self.rejects.source_snapshot.map(String::from)),
            Arc::new(TimestampMicrosecondArray::from_value(self.micros, len).with_timezone(UTC)),
        ];
        let values = self.places.iter().zip(columns).zip(Rejects::fields());
        let values =
            values.map(|((place, values), field)| Value { path: vec![*place], values, field: field.into() }).collect();
        let batch = RecordBatch::try_new(self.shape.layout.schema.clone(), self.shape.rows(len, values)?)?;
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
