//! How files become rows, and which columns those have.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, TimeUnit};
use serac_core::types::UTC;
use serac_ingest::Options;
use serac_lake::spec::NestedFieldRef;
use serac_spark::{Error, Result, Type, parse_schema};

use crate::rows::table_fields;

#[derive(Clone, Debug, Default)]
pub struct FileFormat {
    pub options: Options,
    /// Whether a file is one row, with its bytes in a column.
    pub(super) is_binary: bool,
    /// The columns that the user has stated.
    pub(super) stated: Option<Fields>,
}

impl FileFormat {
    /// Takes the options of a load, and the format `binary`.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        if key.eq_ignore_ascii_case("format") && ["binary", "binaryfile"].contains(&&*value.to_lowercase()) {
            self.is_binary = true;
            return Ok(());
        }
        Ok(self.options.set(key, value)?)
    }

    /// As in `id BIGINT, name STRING`.
    pub fn set_columns(&mut self, written: &str) -> Result<()> {
        if self.is_binary {
            return Err(Error::invalid("the format `binary` has columns of its own"));
        }
        let Type::Struct(members) = parse_schema(written)? else {
            return Err(Error::invalid("write the columns as NAME TYPE, NAME TYPE"));
        };
        let fields: Vec<_> = members.iter().map(|member| member.data_type.field(&member.name)).collect();
        self.stated = Some(serac_lake::types::arrow_fields(&table_fields(&fields)?)?);
        Ok(())
    }

    /// The columns that are known without a look at any file.
    pub(super) fn fixed_columns(&self) -> Option<Fields> {
        let names = ["path", "modificationTime", "length", "content"];
        let types = [DataType::Utf8, timestamp(), DataType::Int64, DataType::Binary];
        if self.is_binary { Some(fields(names, types)) } else { self.stated.clone() }
    }
}

pub const METADATA: &str = "_metadata";

pub(super) fn metadata_members() -> Fields {
    let names = ["file_path", "file_name", "file_size", "file_modification_time"];
    fields(names, [DataType::Utf8, DataType::Utf8, DataType::Int64, timestamp()])
}

/// The files' columns, and then [`METADATA`].
pub(super) fn with_metadata(columns: &Fields) -> Result<Vec<NestedFieldRef>> {
    let metadata = Field::new_struct(METADATA, metadata_members(), true);
    table_fields(columns.iter().map(Arc::as_ref).chain([&metadata]))
}

fn fields(names: [&str; 4], types: [DataType; 4]) -> Fields {
    names.into_iter().zip(types).map(|(name, data_type)| Field::new(name, data_type, true)).collect()
}

fn timestamp() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into()))
}
