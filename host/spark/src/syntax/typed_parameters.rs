//! Values of `:name` that are not all text.

use arrow::array::RecordBatch;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use serde::de::Error as _;
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::types::Type;
use crate::value::{Reader, Value};
use crate::{Error, Result};

/// One row, with a column for each.
#[derive(Clone, Debug)]
pub struct TypedParameters(RecordBatch);

impl TypedParameters {
    pub fn new(row: RecordBatch) -> Result<Self> {
        if row.num_rows() != 1 {
            return Err(Error::invalid("the parameters must be exactly one row"));
        }
        Ok(Self(row))
    }

    pub(super) fn get(&self, name: &str) -> Result<Option<(Value<'static>, Type)>> {
        let Some((index, field)) = self.0.schema_ref().column_with_name(name) else { return Ok(None) };
        Ok(Some((Reader::new(self.0.column(index))?.get(0).owned(), Type::of(field)?)))
    }

    fn encoded(&self) -> Result<Vec<u8>> {
        let mut writer = StreamWriter::try_new(Vec::new(), self.0.schema_ref())?;
        writer.write(&self.0)?;
        Ok(writer.into_inner()?)
    }
}

/// For a cluster's executors.
impl Serialize for TypedParameters {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.encoded().map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for TypedParameters {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = Vec::<u8>::deserialize(deserializer)?;
        let row = StreamReader::try_new(&bytes[..], None).and_then(|mut batches| batches.next().transpose());
        let row = row.map_err(D::Error::custom)?.ok_or_else(|| D::Error::custom("there is no row"))?;
        Self::new(row).map_err(D::Error::custom)
    }
}
