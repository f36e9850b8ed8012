//! A table that does not exist yet.

use std::collections::HashMap;

use iceberg::spec::{FormatVersion, Schema, SortOrder, TableMetadataBuilder, UnboundPartitionSpec};
use serac_core::{ErrorKind, Result, TableName};

use crate::error::{Redacted, corrupt, from_iceberg};
use crate::metadata::folders::metadata_folder;
use crate::{Lake, Metadata, Table};

/// What a new table is made from. The partition spec and the sort order use the schema's field ids.
#[derive(Clone, Debug)]
pub struct TableDefinition {
    pub schema: Schema,
    pub partition_spec: UnboundPartitionSpec,
    pub sort_order: SortOrder,
    pub format_version: FormatVersion,
    pub location: Option<String>,
    pub properties: HashMap<String, String>,
}

impl Table {
    /// A table that comes into being with its first commit. `has_files` says whether that commit adds any.
    pub async fn draft(lake: &Lake, name: &TableName, definition: TableDefinition, has_files: bool) -> Result<Self> {
        let catalog = lake.catalog(&name.catalog).await?;
        let TableDefinition { schema, partition_spec, sort_order, format_version, location, properties } = definition;
        schema.check_format_compatibility(format_version).map_err(from_iceberg)?;
        let is_placed = location.is_some();
        let builder = TableMetadataBuilder::new(
            schema,
            partition_spec,
            sort_order,
            location.unwrap_or_default(),
            format_version,
            properties,
        )
        .map_err(from_iceberg)?;
        let wanted = serde_json::to_vec(&builder.build().map_err(from_iceberg)?.metadata).map_err(corrupt)?;
        let (metadata, storage) = catalog.draft_table(name, Metadata::parse(&wanted.into())?, has_files).await?;
        storage.check_holds(&metadata)?;
        if !(storage.is_confined() && metadata.location().is_empty()) {
            storage.locate(&metadata_folder(&metadata))?;
        }
        if is_placed && let Some(file) = storage.any_file_in(metadata.location()).await? {
            return Err(ErrorKind::AlreadyExists.error(format!(
                "the LOCATION {} is not empty: it holds {file}. A new table needs a folder of its own; \
                 an Iceberg table that is there can be taken over with system.register_table",
                metadata.location()
            )));
        }
        Ok(Self::new(name, metadata.into(), &catalog, storage))
    }
}
