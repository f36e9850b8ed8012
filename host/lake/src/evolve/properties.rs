//! The table properties that name columns, kept true when the schema changes.

use std::collections::HashMap;

use iceberg::spec::{NestedFieldRef, Schema};
use serac_core::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Table;
use crate::scan::NAME_MAPPING;
use crate::types::children;

/// Each is followed by a column's name.
const COLUMN_PREFIXES: [&str; 5] = [
    "write.metadata.metrics.column.",
    "write.parquet.bloom-filter-enabled.column.",
    "write.parquet.bloom-filter-fpp.column.",
    "write.parquet.bloom-filter-ndv.column.",
    "write.parquet.stats-enabled.column.",
];

/// The properties to remove, and those to set, if the table gets this schema.
pub(super) fn following(table: &Table, schema: &Schema) -> Result<(Vec<String>, HashMap<String, String>)> {
    let mut removed = Vec::new();
    let mut set = HashMap::new();
    for (key, value) in table.metadata().properties() {
        let Some((prefix, name)) = COLUMN_PREFIXES.iter().find_map(|prefix| Some((prefix, key.strip_prefix(prefix)?)))
        else {
            continue;
        };
        let Some(id) = table.schema().field_id_by_name(name) else { continue };
        match schema.name_by_field_id(id) {
            Some(new_name) if Some(new_name) != table.schema().name_by_field_id(id) => {
                removed.push(key.clone());
                set.insert(format!("{prefix}{new_name}"), value.clone());
            }
            None if schema.field_by_name(name).is_none() => removed.push(key.clone()),
            _ => {}
        }
    }
    if let Some(json) = table.property(NAME_MAPPING) {
        let mut mapping: Vec<Mapped> = serde_json::from_str(json).map_err(|_| table.bad_property(NAME_MAPPING))?;
        extend_mapping(&mut mapping, schema.as_struct().fields().iter().collect());
        set.insert(NAME_MAPPING.into(), json!(mapping).to_string());
    }
    Ok((removed, set))
}

/// The JSON of a mapping from each field's present name.
pub(crate) fn name_mapping_of(schema: &Schema) -> String {
    let mut mapping = Vec::new();
    extend_mapping(&mut mapping, schema.as_struct().fields().iter().collect());
    json!(mapping).to_string()
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
struct Mapped {
    #[serde(skip_serializing_if = "Option::is_none")]
    field_id: Option<i32>,
    names: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fields: Vec<Mapped>,
}

/// A field keeps its earlier names, which older files use, until another field takes one.
fn extend_mapping(mapping: &mut Vec<Mapped>, fields: Vec<&NestedFieldRef>) {
    for field in fields {
        if mapping.iter().all(|mapped| mapped.field_id != Some(field.id)) {
            mapping.push(Mapped { field_id: Some(field.id), ..Mapped::default() });
        }
        for mapped in mapping.iter_mut() {
            if mapped.field_id != Some(field.id) {
                mapped.names.retain(|name| *name != field.name);
                continue;
            }
            if !mapped.names.contains(&field.name) {
                mapped.names.push(field.name.clone());
            }
            extend_mapping(&mut mapped.fields, children(&field.field_type));
        }
    }
}
