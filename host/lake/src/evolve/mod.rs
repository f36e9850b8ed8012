//! Changing a table's schema in ways that keep its files readable.

mod properties;

use std::sync::Arc;

use iceberg::spec::{NestedField, NestedFieldRef, PrimitiveType, Schema, StructType, Type};
use serac_core::names::{Case, suggestion};
use serac_core::{ErrorKind, Result};

pub(crate) use self::properties::name_mapping_of;
use crate::Table;
use crate::error::{Redacted, from_iceberg};
use crate::types::{FieldIds, children, with_children};

/// A table's columns while they are being edited.
#[derive(Debug)]
pub struct SchemaEdit {
    table: Table,
    case: Case,
    pub columns: Vec<NestedFieldRef>,
    pub identifier_ids: Vec<i32>,
    pub ids: FieldIds,
}

impl SchemaEdit {
    pub fn new(table: &Table, case: Case) -> Self {
        Self {
            table: table.clone(),
            case,
            columns: table.schema().as_struct().fields().to_vec(),
            identifier_ids: table.schema().identifier_field_ids().collect(),
            ids: FieldIds::after(table.metadata().last_column_id()),
        }
    }

    /// The field at a path of names. `element`, `key` and `value` lead into lists and maps.
    pub fn find(&self, path: &[String]) -> Result<NestedFieldRef> {
        find_field(&self.columns, path, self.case)
    }

    /// Edits the members of the struct at `path`, or the columns if `path` is empty.
    pub fn edit_members(
        &mut self,
        path: &[String],
        edit: impl FnOnce(&mut Vec<NestedFieldRef>) -> Result<()>,
    ) -> Result<()> {
        let case = self.case;
        let checked_edit = |members: &mut Vec<NestedFieldRef>| {
            edit(members)?;
            check_distinct(members, case)
        };
        if path.is_empty() {
            return checked_edit(&mut self.columns);
        }
        self.edit_field(path, |field| {
            let Type::Struct(inner) = &*field.field_type else {
                return Err(ErrorKind::InvalidInput.error(format!("`{}` is not a struct", path.join("."))));
            };
            let mut members = inner.fields().to_vec();
            checked_edit(&mut members)?;
            *field.field_type = Type::Struct(StructType::new(members));
            Ok(())
        })
    }

    pub fn edit_field(&mut self, path: &[String], edit: impl FnOnce(&mut NestedField) -> Result<()>) -> Result<()> {
        let mut field = (*self.find(path)?).clone();
        edit(&mut field)?;
        self.columns =
            self.columns.iter().map(|column| replaced(column, &field).map(Arc::new)).collect::<Result<_>>()?;
        Ok(())
    }

    /// The table with the edited schema, not yet committed.
    pub fn finish(self) -> Result<Table> {
        let schema = Schema::builder()
            .with_fields(self.columns)
            .with_identifier_field_ids(self.identifier_ids)
            .build()
            .map_err(from_iceberg)?;
        let metadata = self.table.metadata();
        let partitioned = metadata.default_partition_spec().fields().iter().map(|field| field.source_id);
        let sorted = metadata.default_sort_order().fields.iter().map(|field| field.source_id);
        if let Some(id) = partitioned.chain(sorted).find(|id| schema.field_by_id(*id).is_none()) {
            let name = &self.table.field(id)?.name;
            return Err(ErrorKind::InvalidInput
                .error(format!("cannot drop `{name}`: the table is partitioned or sorted by it")));
        }
        self.table.with_schema(&schema)
    }
}

impl Table {
    /// This state with another schema, and with the properties that name columns following them.
    pub fn with_schema(&self, schema: &Schema) -> Result<Self> {
        // Java's library binds every spec to the schema, and cannot open the table if this fails.
        for field in self.metadata().partition_specs_iter().flat_map(|spec| spec.fields()) {
            let id = schema.field_id_by_name(&field.name);
            if id.is_some_and(|id| id != field.source_id) && id != self.schema().field_id_by_name(&field.name) {
                return Err(ErrorKind::InvalidInput.error(format!(
                    "`{}` names a field by which `{}` is or was partitioned, so no other column can have that name",
                    field.name,
                    self.name()
                )));
            }
        }
        if schema.as_struct() == self.schema().as_struct() {
            return self.changed(|table| table.set_schema(schema));
        }
        self.check_version_allows(schema)?;
        let (removed, set) = properties::following(self, schema)?;
        self.changed(|table| {
            table.set_schema(schema)?;
            table.remove_properties(&removed)?;
            table.set_properties(set)
        })
    }

    /// Only for what is new or changed: other engines put defaults in tables of version 2, and those stay usable.
    fn check_version_allows(&self, schema: &Schema) -> Result<()> {
        let is_new = |field: &&NestedFieldRef| {
            let old = self.schema().field_by_id(field.id);
            field.field_type.is_primitive() && old.is_none_or(|old| old.field_type != field.field_type)
        };
        for field in schema.field_id_to_fields().values().filter(is_new) {
            let alone = Schema::builder().with_fields([field.clone()]).build().map_err(from_iceberg)?;
            alone.check_format_compatibility(self.metadata().format_version()).map_err(from_iceberg)?;
        }
        Ok(())
    }
}

/// `field` with the ids that it and its parts have in `old`, wherever files of the one can be read as the other.
pub fn with_ids_of(field: &NestedField, old: Option<&NestedFieldRef>, case: Case) -> Result<NestedField> {
    let is_alike = |old: &&NestedFieldRef| match (&*old.field_type, &*field.field_type) {
        (Type::Struct(_), Type::Struct(_)) | (Type::List(_), Type::List(_)) | (Type::Map(_), Type::Map(_)) => true,
        (from, to) => can_widen(from, to),
    };
    let Some(old) = old.filter(is_alike) else { return Ok(field.clone()) };
    let old_parts = children(&old.field_type);
    let field = with_children(field, |part| {
        let index = case.position(&part.name, old_parts.iter().map(|old| &old.name));
        with_ids_of(part, index.map(|index| old_parts[index]), case)
    })?;
    Ok(NestedField { id: old.id, ..field })
}

pub fn find_field(columns: &[NestedFieldRef], path: &[String], case: Case) -> Result<NestedFieldRef> {
    let mut candidates: Vec<_> = columns.iter().collect();
    let mut found = None;
    for name in path {
        let names = || candidates.iter().map(|field| &field.name);
        let index = case.position(name, names()).ok_or_else(|| {
            ErrorKind::NotFound
                .error(format!("there is no column `{}`{}", path.join("."), suggestion(name, names())))
                .with_missing(name)
        })?;
        let field = candidates[index];
        candidates = children(&field.field_type);
        found = Some(field.clone());
    }
    found.ok_or_else(|| ErrorKind::InvalidInput.error("a column name is missing"))
}

pub fn check_distinct(fields: &[NestedFieldRef], case: Case) -> Result<()> {
    for (index, field) in fields.iter().enumerate() {
        if fields[..index].iter().any(|earlier| case.same(&earlier.name, &field.name)) {
            return Err(ErrorKind::AlreadyExists.error(format!("there is already a column named `{}`", field.name)));
        }
    }
    Ok(())
}

/// Whether files written with type `from` can be read as type `to`.
pub fn can_widen(from: &Type, to: &Type) -> bool {
    use PrimitiveType::*;
    match (from.as_primitive_type(), to.as_primitive_type()) {
        (Some(Int), Some(Long)) | (Some(Float), Some(Double)) => true,
        (Some(Decimal { precision: p, scale: s }), Some(Decimal { precision, scale })) => p <= precision && s == scale,
        _ => from == to,
    }
}

fn replaced(field: &NestedField, new: &NestedField) -> Result<NestedField> {
    if field.id == new.id { Ok(new.clone()) } else { with_children(field, |child| replaced(child, new)) }
}
