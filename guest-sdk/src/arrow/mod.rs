//! Batches as Arrow record batches, for tasks and functions that work on whole columns. It needs the `arrow` feature.
//!
//! A [`Task`](crate::Task) calls [`Batch::source_records`] and [`Batch::target_records`], and answers with
//! [`Actions::set_column`]. A [`BatchFunction`](crate::BatchFunction) calls [`Arguments::records`], and answers with
//! [`ArrayBuf::set`]. Each copies buffers whole.
//!
//! ```
//! use serac_sdk::arrow::array::{Float64Array, cast::AsArray, types::Float64Type};
//! use serac_sdk::{Actions, Batch, Context, Error, Fill, Output, Plan, Result, Task};
//!
//! /// A transform that adds a `celsius` column.
//! struct Celsius(Output);
//!
//! impl Task for Celsius {
//!     fn open(context: &Context) -> Result<(Self, Plan)> {
//!         let mut plan = Plan::new();
//!         plan.copy_by_name(context)?;
//!         plan.read(context.source().column("kelvin")?);
//!         Ok((Self(plan.write(context.target().column("celsius")?)?), plan))
//!     }
//!
//!     fn apply(&mut self, batch: &Batch) -> Result<Actions> {
//!         let source = batch.source_records()?;
//!         let kelvin = source.column(0).as_primitive_opt::<Float64Type>();
//!         let kelvin = kelvin.ok_or_else(|| Error::new("`kelvin` must be a double"))?;
//!         let celsius: Float64Array = kelvin.unary(|kelvin| kelvin - 273.15);
//!
//!         let mut actions = Actions::new(batch);
//!         batch.rows().for_each(|row| actions.insert(row, Fill::CopyAndWrite));
//!         actions.set_column(self.0, &celsius)?;
//!         Ok(actions)
//!     }
//! }
//! ```

mod export;
mod import;

#[cfg(test)]
mod tests;

use arrow_array::{Array, RecordBatch, RecordBatchOptions, make_array};
use arrow_schema::Schema;
pub use {arrow_array as array, arrow_schema as schema};

use crate::{Actions, Arguments, ArrayBuf, Batch, Error, Output, Result};

impl Batch {
    /// The source columns that the plan reads, in its order.
    pub fn source_records(&self) -> Result<RecordBatch> {
        records(&self.source, self.rows().len())
    }

    /// The target columns that the plan reads, in its order. They are NULL in rows that did not match.
    pub fn target_records(&self) -> Result<RecordBatch> {
        records(&self.target, self.rows().len())
    }
}

impl Actions {
    /// Gives all values of a written column at once: one for each action that writes, of the column's own type.
    pub fn set_column(&mut self, output: Output, values: &dyn Array) -> Result<()> {
        self.column(output).set(values)
    }
}

impl Arguments {
    /// A column for each parameter.
    pub fn records(&self) -> Result<RecordBatch> {
        records(&self.columns, self.rows().len())
    }
}

impl ArrayBuf {
    /// Replaces all values with those of an array of the same type.
    pub fn set(&mut self, values: &dyn Array) -> Result<()> {
        if self.field.is_required() && values.null_count() > 0 {
            return Err(Error::new(format!("`{}` is required, and cannot be NULL", self.field.name())));
        }
        let mut flat = Vec::new();
        import::flatten(values, &self.field, &mut flat)?;
        *self = Self::from_raw(&self.field, &mut flat.into_iter())?;
        Ok(())
    }
}

fn records(columns: &[ArrayBuf], rows: usize) -> Result<RecordBatch> {
    let fields: Vec<_> = columns.iter().map(|column| export::field(&column.field).with_nullable(true)).collect();
    let arrays = columns.iter().map(|column| export::data(column).map(make_array)).collect::<Result<_>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(Schema::new(fields).into(), arrays, &options)?)
}
