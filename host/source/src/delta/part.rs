//! Reads some rows of one file, in the table's present columns.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt8Array, UInt32Array, make_array, new_null_array};
use arrow::compute::{CastOptions, cast_with_options, filter, take};
use arrow::datatypes::DataType;
use delta_kernel::actions::deletion_vector::DeletionVectorDescriptor;
use delta_kernel::engine::arrow_data::EngineDataArrowExt;
use delta_kernel::schema::{self, StructField, StructType};
use delta_kernel::{DeltaResult, Engine, FileMeta, ParquetHandler};
use roaring::RoaringTreemap;
use serac_core::ErrorKind;
use serac_lake::changes::ChangeType;
use serac_lake::types::arrow_type;
use serac_spark::{Error, Result};

use super::actions::DataFile;
use super::commit::Part;
use super::table::{DeltaTable, failure, is_missing};
use crate::blocking::Outlet;
use crate::iceberg::feed::CHANGE_TYPE;
use crate::pairing::Changed;
use crate::rows::positions;

impl DeltaTable {
    /// The one value that a file's rows have in a column, if the table is partitioned by it.
    pub(super) fn partition_value(&self, file: &DataFile, column: usize) -> Result<Option<ArrayRef>> {
        let Some(stored) = self.stored.get(column).filter(|stored| stored.is_partition) else { return Ok(None) };
        let wanted = arrow_type(&self.fields[column].field_type)?;
        let text = file.partition_values.as_ref().and_then(|values| values.get(&stored.field.name)?.as_ref());
        let (Some(text), schema::DataType::Primitive(primitive)) = (text, &stored.field.data_type) else {
            return Ok(Some(new_null_array(&wanted, 1)));
        };
        let value = primitive.parse_scalar(text).and_then(|value| value.to_array(1));
        conformed(&value.map_err(|error| failure(&self.name, error))?, &wanted).map(Some)
    }

    /// It blocks.
    pub(super) fn read(&self, part: &Part, columns: &[usize], outlet: &Outlet<Changed>) -> Result<()> {
        let failed = |error| match is_missing(&error) {
            true => {
                Error::new(ErrorKind::Progress, format!("{} is gone from {self}, as after a VACUUM", part.file.path))
            }
            false => failure(&self.name, error),
        };
        let deleted = self.vector(part.file.deletion_vector.as_ref()).map_err(failed)?;
        let among = self.vector(part.among.as_ref()).map_err(failed)?;
        let constants =
            columns.iter().map(|column| self.partition_value(&part.file, *column)).collect::<Result<Vec<_>>>()?;
        let mut first = 0;
        for batch in self.open_file(part, columns).map_err(failed)? {
            let batch = batch.and_then(EngineDataArrowExt::try_into_record_batch).map_err(failed)?;
            let count = batch.num_rows();
            let mut stored = batch.columns().iter();
            let mut next = || stored.next().ok_or_else(|| Error::internal("a file gave too few columns"));
            let mut values = Vec::new();
            for (column, constant) in columns.iter().zip(&constants) {
                values.push(match constant {
                    Some(value) => take(value, &UInt32Array::from_value(0, count), None)?,
                    None => conformed(next()?, &arrow_type(&self.fields[*column].field_type)?)?,
                });
            }
            let types = match part.change {
                Some(change) => UInt8Array::from_value(change as u8, count),
                None => self.change_types(next()?, &part.file)?,
            };
            let rows = Changed { columns: values, positions: positions(first, count), types };
            outlet.send(wanted_rows(rows, deleted.as_ref(), among.as_ref())?)?;
            first += count;
        }
        Ok(())
    }

    fn open_file(&self, part: &Part, columns: &[usize]) -> DeltaResult<delta_kernel::FileDataReadResultIterator> {
        let wanted = columns.iter().map(|column| &self.stored[*column]).filter(|column| !column.is_partition);
        let mut fields: Vec<_> = wanted.map(|column| column.field.clone()).collect();
        if part.change.is_none() {
            fields.push(StructField::nullable(CHANGE_TYPE, schema::DataType::STRING));
        }
        if fields.is_empty() {
            // Some column must give the number of rows.
            fields.extend(self.stored.iter().find(|column| !column.is_partition).map(|column| column.field.clone()));
        }
        let location = self.engine.root.join(&part.file.path)?;
        let file = FileMeta { location, last_modified: 0, size: part.file.size.unwrap_or(0) };
        self.engine.read_parquet_files(&[file], StructType::try_new(fields)?.into(), None)
    }

    fn vector(&self, descriptor: Option<&DeletionVectorDescriptor>) -> DeltaResult<Option<RoaringTreemap>> {
        let Some(descriptor) = descriptor else { return Ok(None) };
        descriptor.absolute_path(&self.engine.root)?.iter().try_for_each(|file| self.engine.check_is_near(file))?;
        descriptor.read(self.engine.storage_handler(), &self.engine.root).map(Some)
    }

    fn change_types(&self, names: &ArrayRef, file: &DataFile) -> Result<UInt8Array> {
        let names = conformed(names, &DataType::Utf8)?;
        let number = |name: Option<&str>| ChangeType::ALL.iter().position(|change| Some(change.name()) == name);
        let types: UInt8Array = names.as_string::<i32>().iter().map(|name| Some(number(name)? as u8)).collect();
        if types.null_count() > 0 {
            let message = format!("{} of {self} has a change of no known type", file.path);
            return Err(Error::new(ErrorKind::CorruptTable, message));
        }
        Ok(types)
    }
}

fn wanted_rows(rows: Changed, deleted: Option<&RoaringTreemap>, among: Option<&RoaringTreemap>) -> Result<Changed> {
    if deleted.is_none() && among.is_none() {
        return Ok(rows);
    }
    let is_wanted = BooleanArray::from_unary(&rows.positions, |position| {
        let position = position as u64;
        among.is_none_or(|among| among.contains(position)) && !deleted.is_some_and(|deleted| deleted.contains(position))
    });
    Ok(Changed {
        columns: rows.columns.iter().map(|column| filter(column, &is_wanted)).collect::<Result<_, _>>()?,
        positions: filter(&rows.positions, &is_wanted)?.as_primitive().clone(),
        types: filter(&rows.types, &is_wanted)?.as_primitive().clone(),
    })
}

/// The same values in a type of the same shape. Members are matched by their places, since files may
/// name them otherwise.
fn conformed(values: &ArrayRef, wanted: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    let parts: Vec<_> = match (values.data_type(), wanted) {
        (own, _) if own == wanted => return Ok(values.clone()),
        (Struct(_), Struct(members)) => {
            let pairs = values.as_struct().columns().iter().zip(members);
            let columns = pairs.map(|(values, member)| conformed(values, member.data_type())).collect::<Result<_>>()?;
            return Ok(Arc::new(arrow::array::StructArray::try_new(
                members.clone(),
                columns,
                values.nulls().cloned(),
            )?));
        }
        (List(_), List(part)) | (Map(..), Map(part, _)) => {
            let own = values.to_data().child_data().to_vec();
            own.into_iter()
                .map(|own| Ok(conformed(&make_array(own), part.data_type())?.to_data()))
                .collect::<Result<_>>()?
        }
        _ => return Ok(cast_with_options(values, wanted, &CastOptions { safe: false, ..CastOptions::default() })?),
    };
    Ok(make_array(values.to_data().into_builder().data_type(wanted.clone()).child_data(parts).build()?))
}
