//! The request with which a REST catalog makes a new table.

use serac_core::TableName;
use serde_json::{Value, json};

use crate::Metadata;

/// A staged table gets a location and credentials, and exists only once its first steps are committed.
pub(super) fn request(name: &TableName, table: &Metadata, is_staged: bool) -> Value {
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
