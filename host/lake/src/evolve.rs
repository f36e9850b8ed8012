//! Changing a table's schema in ways that keep its files readable.

use std::sync::Arc;

use iceberg::spec::{NestedField, NestedFieldRef, PrimitiveType, Schema, StructType, Type};

use crate::names::{Case, suggestion};
use crate::types::{FieldIds, children, with_children};
use crate::{ErrorKind, Result, Table};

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
        let schema =
            Schema::builder().with_fields(self.columns).with_identifier_field_ids(self.identifier_ids).build()?;
        let metadata = self.table.metadata();
        let partitioned = metadata.default_partition_spec().fields().iter().map(|field| field.source_id);
        let sorted = metadata.default_sort_order().fields.iter().map(|field| field.source_id);
        if let Some(id) = partitioned.chain(sorted).find(|id| schema.field_by_id(*id).is_none()) {
            let name = &self.table.field(id)?.name;
            return Err(ErrorKind::InvalidInput
                .error(format!("cannot drop `{name}`: the table is partitioned or sorted by it")));
        }
        if schema.as_struct() == self.table.schema().as_struct()
            && schema.identifier_field_ids().len() == self.table.schema().identifier_field_ids().len()
            && schema.identifier_field_ids().all(|id| self.table.schema().identifier_field_ids().any(|old| old == id))
        {
            return Ok(self.table);
        }
        self.table.changed(|table| table.add_current_schema(schema))
    }
}

pub fn find_field(columns: &[NestedFieldRef], path: &[String], case: Case) -> Result<NestedFieldRef> {
    let mut candidates: Vec<_> = columns.iter().collect();
    let mut found = None;
    for name in path {
        let names = || candidates.iter().map(|field| &field.name);
        let index = case.position(name, names()).ok_or_else(|| {
            ErrorKind::NotFound.error(format!("there is no column `{}`{}", path.join("."), suggestion(name, names())))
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
