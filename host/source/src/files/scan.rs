//! Files as a table.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow::array::{
    ArrayRef, BinaryArray, Int64Array, RecordBatch, StringArray, StructArray, TimestampMicrosecondArray, new_null_array,
};
use arrow::datatypes::{Fields, Schema, SchemaRef};
use futures::{StreamExt, TryStreamExt, stream};
use serac_core::names::Case;
use serac_core::types::UTC;
use serac_ingest::Defaults;
use serac_lake::spec::NestedFieldRef;
use serac_lake::types::arrow_fields;
use serac_spark::{Batches, Error, Result};

use super::format::{FileFormat, metadata_members, with_metadata};
use super::found::{FoundFile, LocalFile};
use super::reading::{FileBatch, FileSet};
use crate::blocking::{Items, lazily, on_thread};
use crate::rows::{Extras, Request, RowSource, Rows, positions, provider};
use crate::{Access, Provider};

const MAX_BINARY_BYTES: u64 = 1 << 30;
/// For choosing the sides of a join.
const USUAL_ROW_BYTES: u64 = 64;

#[derive(Clone, Debug)]
pub(super) struct FileScan {
    name: String,
    set: FileSet,
    is_binary: bool,
    /// With the metadata last.
    fields: Vec<NestedFieldRef>,
    /// Without it.
    schema: SchemaRef,
    /// For each file, whether all of it was read and no line was bad.
    is_clean: Arc<[AtomicBool]>,
}

/// What `read_files` gives.
pub async fn read_files(access: &Access, location: &str, format: &FileFormat, case: Case) -> Result<Provider> {
    let files = super::find(access, &[location.into()], None).await?;
    let set = FileSet { access: access.clone(), files: files.into(), options: format.options.clone() };
    let columns = match format.fixed_columns() {
        Some(columns) => columns,
        None => {
            set.columns().await.map_err(|error| if set.files.is_empty() { error.context(location) } else { error })?
        }
    };
    let name = location.split('?').next().filter(|_| super::listing::is_on_the_web(location)).unwrap_or(location);
    FileScan::new(name, set, format, &columns)?.provider(Extras::default(), case)
}

impl FileScan {
    pub fn new(name: &str, set: FileSet, format: &FileFormat, columns: &Fields) -> Result<Self> {
        let fields = with_metadata(columns)?;
        let schema = Arc::new(Schema::new(arrow_fields(&fields[..columns.len()])?));
        let is_clean = set.files.iter().map(|_| AtomicBool::new(false)).collect();
        Ok(Self { name: name.into(), set, is_binary: format.is_binary, fields, schema, is_clean })
    }

    pub fn columns(&self) -> &[NestedFieldRef] {
        &self.fields[..self.schema.fields().len()]
    }

    pub fn provider(&self, extras: Extras, case: Case) -> Result<Provider> {
        provider(self.clone(), &self.fields, extras, case)
    }

    /// A query may read the files twice, or stop early. So bad lines have a pass of their own, over the files that are
    /// not known to be clean.
    pub fn bad_lines(&self) -> Batches {
        let scan = self.clone();
        lazily(async move {
            let files = scan.set.files.iter().zip(&*scan.is_clean).filter(|(_, clean)| !clean.load(Ordering::Relaxed));
            let set = FileSet { files: files.map(|(file, _)| file.clone()).collect(), ..scan.set.clone() };
            let batches = set.batches(scan.schema.clone(), Defaults::default());
            let batches = batches.try_filter(|batch| std::future::ready(!batch.bad_lines.is_empty()));
            Ok(batches.map(move |batch| bad_line_rows(&set.files, &batch?)).boxed())
        })
    }

    fn text_batches(self: Arc<Self>) -> Items<(usize, RecordBatch)> {
        let batches = self.set.batches(self.schema.clone(), Defaults::default());
        let mut is_clean = vec![true; self.set.files.len()];
        let note = move |batch: Option<Result<FileBatch>>| match batch {
            Some(Ok(FileBatch { file, rows, bad_lines })) => {
                is_clean[file] &= bad_lines.is_empty();
                Some(Ok((file, rows)))
            }
            Some(Err(error)) => {
                is_clean.fill(false);
                Some(Err(error))
            }
            None => {
                self.is_clean.iter().zip(&is_clean).for_each(|(flag, clean)| flag.store(*clean, Ordering::Relaxed));
                None
            }
        };
        batches.map(Some).chain(stream::iter([None])).map(note).filter_map(std::future::ready).boxed()
    }

    fn binary_batches(self: Arc<Self>) -> Items<(usize, RecordBatch)> {
        let read = {
            let scan = self.clone();
            move |(index, local): (usize, LocalFile)| {
                let scan = scan.clone();
                on_thread(move || Ok((index, binary_row(&scan.set.files[index], &local, &scan.schema)?)))
            }
        };
        self.set.fetched().and_then(read).boxed()
    }

    fn column(&self, number: usize, file: &FoundFile, rows: &RecordBatch) -> ArrayRef {
        match self.schema.fields().get(number) {
            Some(field) => {
                let stored = rows.column_by_name(field.name()).cloned();
                stored.unwrap_or_else(|| new_null_array(field.data_type(), rows.num_rows()))
            }
            None => Arc::new(StructArray::new(metadata_members(), metadata(file, rows.num_rows()).into(), None)),
        }
    }
}

impl RowSource for FileScan {
    fn label(&self) -> String {
        format!("the files of {}", self.name)
    }

    fn estimated_rows(&self) -> Option<usize> {
        Some(self.set.files.iter().map(|file| file.listed.size.div_ceil(USUAL_ROW_BYTES) as usize).sum())
    }

    fn read(self: Arc<Self>, request: Request) -> Items<Rows> {
        let batches = if self.is_binary { self.clone().binary_batches() } else { self.clone().text_batches() };
        let mut rows_read = 0;
        let rows = move |(file, rows): (usize, RecordBatch)| {
            let columns = request.columns.iter().map(|number| self.column(*number, &self.set.files[file], &rows));
            let positions = positions(rows_read, rows.num_rows());
            rows_read += rows.num_rows();
            Rows { columns: columns.collect(), file, positions, changes: None }
        };
        batches.map_ok(rows).boxed()
    }
}

/// The file's path, name, size and time.
fn metadata(file: &FoundFile, rows: usize) -> [ArrayRef; 4] {
    let text = |text: &str| Arc::new(StringArray::from_iter_values(std::iter::repeat_n(text, rows)));
    let time = TimestampMicrosecondArray::from_value(file.listed.modified.timestamp_micros(), rows).with_timezone(UTC);
    let size = Int64Array::from_value(file.listed.size as i64, rows);
    [text(&file.listed.location), text(file.name()), Arc::new(size), Arc::new(time)]
}

fn binary_row(file: &FoundFile, local: &LocalFile, schema: &SchemaRef) -> Result<RecordBatch> {
    if file.listed.size > MAX_BINARY_BYTES {
        let message = format!("{} is over {} GiB, which is the most for one row", file.shown(), MAX_BINARY_BYTES >> 30);
        return Err(Error::limit("file_size", message));
    }
    if !local.input.content.is_file() {
        return Err(Error::invalid(format!("{} is no regular file", file.shown())));
    }
    let content = std::fs::read(&local.input.content);
    file.check_unchanged()?;
    let content =
        content.map_err(|cause| Error::invalid(format!("{}: cannot read the file: {cause}", file.shown())))?;
    let [path, _, size, time] = metadata(file, 1);
    Ok(RecordBatch::try_new(
        schema.clone(),
        vec![path, time, size, Arc::new(BinaryArray::from_iter_values([content]))],
    )?)
}

fn bad_line_rows(files: &[FoundFile], FileBatch { file, bad_lines, .. }: &FileBatch) -> Result<RecordBatch> {
    let [path, ..] = metadata(&files[*file], bad_lines.len());
    let columns: [(&str, ArrayRef); 4] = [
        ("reason", Arc::new(StringArray::from_iter_values(bad_lines.iter().map(|bad| &bad.reason)))),
        ("file", path),
        ("line", Arc::new(Int64Array::from_iter_values(bad_lines.iter().map(|bad| bad.line as i64)))),
        ("text", Arc::new(StringArray::from_iter_values(bad_lines.iter().map(|bad| &bad.text)))),
    ];
    Ok(RecordBatch::try_from_iter(columns)?)
}
