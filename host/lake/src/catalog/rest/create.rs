//! The two forms in which a REST catalog takes a new table.

use iceberg::TableUpdate;
use iceberg::spec::TableMetadata;
use serde_json::{Value, json};

use crate::TableName;

/// In an update, the id of whatever was added last.
const LAST_ADDED: i32 = -1;

/// A staged table gets a location and credentials, and exists only once its [`updates`] are committed.
pub(super) fn request(name: &TableName, table: &TableMetadata, is_staged: bool) -> Value {
    let mut properties = table.properties().clone();
    properties.insert("format-version".into(), (table.format_version() as u8).to_string());
    let mut request = json!({
        "name": name.name,
        "schema": table.current_schema(),
        "partition-spec": table.default_partition_spec(),
        "write-order": table.default_sort_order(),
        "properties": properties,
        "stage-create": is_staged,
    });
    if !table.location().is_empty() {
        request["location"] = table.location().into();
    }
    request
}

/// The steps from nothing to `table`, but for its snapshots.
pub(super) fn updates(table: &TableMetadata) -> Vec<TableUpdate> {
    vec![
        TableUpdate::AssignUuid { uuid: table.uuid() },
        TableUpdate::UpgradeFormatVersion { format_version: table.format_version() },
        TableUpdate::AddSchema { schema: table.current_schema().as_ref().clone() },
        TableUpdate::SetCurrentSchema { schema_id: LAST_ADDED },
        TableUpdate::AddSpec { spec: table.default_partition_spec().as_ref().clone().into_unbound() },
        TableUpdate::SetDefaultSpec { spec_id: LAST_ADDED },
        TableUpdate::AddSortOrder { sort_order: table.default_sort_order().as_ref().clone() },
        TableUpdate::SetDefaultSortOrder { sort_order_id: LAST_ADDED.into() },
        TableUpdate::SetLocation { location: table.location().into() },
        TableUpdate::SetProperties { updates: table.properties().clone() },
    ]
}
