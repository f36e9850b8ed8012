//! Giving a target the columns and struct members that only the source has, and the wider types of those that it shares.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use serac_core::names::Case;
use serac_core::types::map_parts;
use serac_lake::Table;
use serac_lake::evolve::{SchemaEdit, can_widen};
use serac_lake::spec::{NestedField, NestedFieldRef, StructType, Type};
use serac_lake::types::{FieldIds, iceberg_field};
use serac_merge::Target;
use serac_spark::Result;

use super::defaults::retyped;
use crate::Scope;

pub(super) const EVOLUTION_PROPERTY: &str = "write.spark.auto-schema-evolution.enabled";

pub(super) fn allows_evolution(table: &Table) -> Result<bool> {
    Ok(table.parsed_property(EVOLUTION_PROPERTY)?.unwrap_or(true))
}

/// Where evolution is asked for. A table that forbids it stays as it is.
pub(super) fn evolved_if_allowed(scope: &Scope, target: Target, source: &[Field]) -> Result<Target> {
    if allows_evolution(&target.table)? {
        return evolved(target, source, scope.case);
    }
    scope.meter.notice(format!("`{}` keeps its schema, since `{EVOLUTION_PROPERTY}` is false", target.table.name()));
    Ok(target)
}

pub(crate) fn evolved(target: Target, source: &[Field], case: Case) -> Result<Target> {
    let mut edit = SchemaEdit::new(&target.table, case);
    edit.columns = merged(&edit.columns, source.iter(), case, &mut edit.ids)?;
    let table = edit.finish()?;
    let is_altered =
        target.is_altered || table.metadata().current_schema_id() != target.table.metadata().current_schema_id();
    Ok(Target { table, is_altered, ..target })
}

/// The field at the start of `path`, with only the members that lead to its end.
pub(super) fn narrowed(fields: &[Field], path: &[String], case: Case) -> Option<Field> {
    let (first, deeper) = path.split_first()?;
    let field = &fields[case.position(first, fields.iter().map(Field::name))?];
    match (field.data_type(), deeper) {
        (_, []) => Some(field.clone()),
        (DataType::Struct(members), _) => {
            let member =
                narrowed(&members.iter().map(|member| member.as_ref().clone()).collect::<Vec<_>>(), deeper, case)?;
            Some(Field::new_struct(field.name(), vec![member], true))
        }
        _ => None,
    }
}

fn merged<'a>(
    own: &[NestedFieldRef],
    source: impl Iterator<Item = &'a Field>,
    case: Case,
    ids: &mut FieldIds,
) -> Result<Vec<NestedFieldRef>> {
    let mut fields = own.to_vec();
    for wanted in source {
        match case.position(wanted.name(), fields.iter().map(|field| &field.name)) {
            Some(index) => fields[index] = widened(&fields[index], wanted, case, ids)?,
            None => fields.push(iceberg_field(wanted, ids)?.into()),
        }
    }
    Ok(fields)
}

fn widened(own: &NestedFieldRef, source: &Field, case: Case, ids: &mut FieldIds) -> Result<NestedFieldRef> {
    let mut field: NestedField = own.as_ref().clone();
    match (&mut *field.field_type, source.data_type()) {
        (Type::Struct(members), DataType::Struct(wanted)) => {
            *members = StructType::new(merged(members.fields(), wanted.iter().map(AsRef::as_ref), case, ids)?);
        }
        (Type::List(list), DataType::List(element)) => {
            list.element_field = widened(&list.element_field, element, case, ids)?
        }
        (Type::Map(map), DataType::Map(entries, _)) => {
            map.value_field = widened(&map.value_field, map_parts(entries)?.1, case, ids)?
        }
        (Type::Primitive(_), _) => {
            let wanted = iceberg_field(source, &mut FieldIds::default()).ok().map(|wanted| wanted.field_type);
            if let Some(wider) = wanted.filter(|wanted| *wanted != own.field_type && can_widen(&own.field_type, wanted))
            {
                field = retyped(own, wider)?;
            }
        }
        _ => {}
    }
    Ok(Arc::new(field))
}
