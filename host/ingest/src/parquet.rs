//! Reads a Parquet file, and turns the decoder's panics on damaged input into errors.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use arrow::array::RecordBatch;
use arrow::datatypes::Field;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::basic::LogicalType;
use parquet::errors::ParquetError;

use crate::input::Input;
use crate::reader::BATCH_ROWS;
use crate::scalars::{EXTENSION_KEY, UUID_EXTENSION};
use crate::{Error, Result};

pub(crate) struct ParquetFile {
    pub fields: Vec<Field>,
    batches: ParquetRecordBatchReader,
    /// By the footer's count. Damaged pages can end early without an error.
    rows_left: i128,
}

impl ParquetFile {
    pub fn open(input: &Input) -> Result<Self> {
        let file = input.seekable()?;
        contained(input, || {
            let builder = ParquetRecordBatchReaderBuilder::try_new(file)?;
            let columns = builder.parquet_schema().root_schema().get_fields();
            let fields = builder.schema().fields().iter().zip(columns).map(|(field, column)| {
                let mut field = field.as_ref().clone();
                if column.get_basic_info().logical_type_ref() == Some(&LogicalType::Uuid) {
                    field.metadata_mut().insert(EXTENSION_KEY.to_owned(), UUID_EXTENSION.to_owned());
                }
                field
            });
            let fields = fields.collect();
            let rows_left = builder.metadata().row_groups().iter().map(|group| i128::from(group.num_rows())).sum();
            Ok::<_, ParquetError>(Self { fields, rows_left, batches: builder.with_batch_size(BATCH_ROWS).build()? })
        })
    }

    pub fn next_batch(&mut self, input: &Input) -> Result<Option<RecordBatch>> {
        let batch = contained(input, || self.batches.next().transpose())?;
        match &batch {
            Some(batch) => self.rows_left -= batch.num_rows() as i128,
            None if self.rows_left != 0 => return Err(damaged(input, "its pages and its footer count different rows")),
            None => {}
        }
        Ok(batch)
    }
}

fn damaged(input: &Input, reason: impl Display) -> Error {
    input.error(format!("the file is damaged or is not Parquet ({reason}); copy or export it again"))
}

fn contained<T, E: Display>(input: &Input, decode: impl FnOnce() -> std::result::Result<T, E>) -> Result<T> {
    thread_local!(static DECODING: Cell<bool> = const { Cell::new(false) });
    static QUIET_HOOK: Once = Once::new();
    // A caught panic would still print its report. Other panics go on to the hook that was there.
    QUIET_HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !DECODING.get() {
                previous(info);
            }
        }));
    });
    DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(false);
    outcome.map_err(|_| damaged(input, "its data cannot be decoded"))?.map_err(|error| damaged(input, error))
}
