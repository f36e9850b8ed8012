//! Schemas to and from JSON. A field that Serac cannot read is shown as a variant, and keeps its own type in the file.

use std::collections::HashMap;
use std::sync::Arc;

use iceberg::spec::{Literal, NestedField, PrimitiveType, Schema, SchemaRef, Type};
use serac_core::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{corrupt, from_iceberg};

const OPAQUE: &str = "variant";
const INITIAL_DEFAULT: &str = "initial-default";
const WRITE_DEFAULT: &str = "write-default";

#[derive(Debug)]
pub(super) struct StoredSchema {
    pub id: i32,
    pub json: Value,
    /// A fault in a schema matters only if that schema is used.
    pub meaning: Result<SchemaRef>,
    /// The types that are shown as variants, by field id.
    pub opaque: HashMap<i32, Value>,
}

impl StoredSchema {
    pub fn read(mut json: Value) -> Result<Self> {
        let object = json.as_object_mut().ok_or_else(|| corrupt("a schema is not a JSON object"))?;
        let id = i32::deserialize(&*object.entry("schema-id").or_insert(0.into())).map_err(corrupt)?;
        let mut readable = json.clone();
        let mut opaque = HashMap::new();
        hide_in_children(&mut readable, &mut opaque);
        let meaning = Schema::deserialize(&readable).map(Arc::new);
        let meaning = meaning.map_err(|_| corrupt(format!("schema {id} {}", fault_of(&readable))));
        Ok(Self { id, json, meaning, opaque })
    }

    /// The JSON of a member of a struct, at any depth.
    fn field(&self, id: i32) -> Option<&Value> {
        fn find(json: &Value, id: i32) -> Option<&Value> {
            match json {
                Value::Object(object) if object.get("id").is_some_and(|own| *own == id) => Some(json),
                Value::Object(object) => object.values().find_map(|child| find(child, id)),
                Value::Array(items) => items.iter().find_map(|child| find(child, id)),
                _ => None,
            }
        }
        find(&self.json, id)
    }
}

pub(crate) fn read_schema(json: &Value) -> Result<SchemaRef> {
    StoredSchema::read(json.clone())?.meaning
}

/// The crate's own message says only that nothing matched.
fn fault_of(schema: &Value) -> String {
    let Some(fields) = schema["fields"].as_array() else { return "has no `fields`".into() };
    match fields.iter().find(|field| NestedField::deserialize(*field).is_err()) {
        Some(field) => format!("has a column that is not valid, {}", field["name"]),
        None => "repeats a name or an id, or has an identifier field that cannot be one".into(),
    }
}

fn hide_in_children(parent: &mut Value, opaque: &mut HashMap<i32, Value>) {
    for (type_key, id_key) in [("element", "element-id"), ("key", "key-id"), ("value", "value-id")] {
        hide_type(parent, type_key, id_key, opaque);
    }
    for field in parent.get_mut("fields").and_then(Value::as_array_mut).into_iter().flatten() {
        hide_type(field, "type", "id", opaque);
        let has_default = field.get(INITIAL_DEFAULT).or(field.get(WRITE_DEFAULT)).is_some();
        if has_default && (field["type"] == OPAQUE || NestedField::deserialize(&*field).is_err()) {
            replace_type(field, "type", "id", opaque);
            field[INITIAL_DEFAULT] = Value::Null;
            field[WRITE_DEFAULT] = Value::Null;
        }
    }
}

fn hide_type(holder: &mut Value, type_key: &str, id_key: &str, opaque: &mut HashMap<i32, Value>) {
    let Some(stored) = holder.get_mut(type_key) else { return };
    if matches!(stored["type"].as_str(), Some("struct" | "list" | "map")) {
        hide_in_children(stored, opaque);
    } else if !is_readable(stored) {
        replace_type(holder, type_key, id_key, opaque);
    }
}

fn replace_type(holder: &mut Value, type_key: &str, id_key: &str, opaque: &mut HashMap<i32, Value>) {
    let stored = std::mem::replace(&mut holder[type_key], OPAQUE.into());
    if let Ok(id) = i32::deserialize(&holder[id_key]) {
        opaque.entry(id).or_insert(stored);
    }
}

fn is_readable(primitive: &Value) -> bool {
    // The type's own `deserialize` knows no decimal and no fixed.
    match <PrimitiveType as Deserialize>::deserialize(primitive) {
        Ok(PrimitiveType::Decimal { precision, scale }) => (1..=38).contains(&precision) && scale <= precision,
        Ok(PrimitiveType::Fixed(length)) => (1..=i32::MAX as u64).contains(&length),
        other => other.is_ok(),
    }
}

/// The JSON of a schema that was made from `earlier`.
pub(super) fn write(schema: &Schema, id: i32, earlier: &StoredSchema) -> Result<Value> {
    let mut json = members_json(schema.as_struct().fields(), earlier)?;
    json["schema-id"] = id.into();
    let mut identifiers: Vec<_> = schema.identifier_field_ids().collect();
    identifiers.sort_unstable();
    if !identifiers.is_empty() {
        json["identifier-field-ids"] = identifiers.into();
    }
    Ok(json)
}

fn members_json(members: &[Arc<NestedField>], earlier: &StoredSchema) -> Result<Value> {
    let fields = members.iter().map(|member| field_json(member, earlier)).collect::<Result<Vec<_>>>()?;
    Ok(json!({"type": "struct", "fields": fields}))
}

fn field_json(field: &NestedField, earlier: &StoredSchema) -> Result<Value> {
    let mut object = earlier.field(field.id).and_then(Value::as_object).cloned().unwrap_or_default();
    object.insert("id".into(), field.id.into());
    object.insert("name".into(), field.name.as_str().into());
    object.insert("required".into(), field.required.into());
    object.insert("type".into(), type_json(field, earlier)?);
    object.remove("doc");
    object.extend(field.doc.as_deref().map(|doc| ("doc".into(), doc.into())));
    // A default that stays keeps its JSON, which widening the column does not change.
    for (key, default) in [(INITIAL_DEFAULT, &field.initial_default), (WRITE_DEFAULT, &field.write_default)] {
        let is_replaced = |stored: &Value| {
            let is_other = || Literal::try_from_json(stored.clone(), &field.field_type).ok().as_ref() != Some(default);
            key == WRITE_DEFAULT && field.field_type.is_primitive() && is_other()
        };
        match default {
            Some(value) if object.get(key).is_none_or(is_replaced) => {
                object.insert(key.into(), value.clone().try_into_json(&field.field_type).map_err(from_iceberg)?);
            }
            None if !earlier.opaque.contains_key(&field.id) => _ = object.remove(key),
            _ => {}
        }
    }
    Ok(object.into())
}

fn type_json(field: &NestedField, earlier: &StoredSchema) -> Result<Value> {
    Ok(match &*field.field_type {
        Type::Primitive(_) => json!(field.field_type),
        Type::Variant(_) => earlier.opaque.get(&field.id).cloned().unwrap_or(OPAQUE.into()),
        Type::Struct(members) => members_json(members.fields(), earlier)?,
        Type::List(list) => json!({
            "type": "list",
            "element-id": list.element_field.id,
            "element-required": list.element_field.required,
            "element": type_json(&list.element_field, earlier)?,
        }),
        Type::Map(map) => json!({
            "type": "map",
            "key-id": map.key_field.id,
            "key": type_json(&map.key_field, earlier)?,
            "value-id": map.value_field.id,
            "value-required": map.value_field.required,
            "value": type_json(&map.value_field, earlier)?,
        }),
    })
}
