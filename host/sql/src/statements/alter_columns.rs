//! The forms of `ALTER TABLE` that change its schema.

use serac_core::ErrorKind;
use serac_core::names::{Case, suggestion};
use serac_lake::Table;
use serac_lake::evolve::{SchemaEdit, can_widen};
use serac_lake::spec::{FormatVersion, NestedField, NestedFieldRef};
use serac_lake::types::{FieldIds, arrow_field, iceberg_field};
use serac_spark::ast::{Alteration, ColumnChange, ColumnPosition};
use serac_spark::{Error, Result, type_name};

use crate::planner::defaults;
use crate::planner::definition::column;
use crate::scope::Scope;

pub(super) fn altered(scope: &Scope, table: &Table, change: &Alteration) -> Result<Table> {
    if !matches!(change, Alteration::AlterColumn { column, change: ColumnChange::Comment(_) } if column.len() == 1) {
        table.check_is_no_materialized_view()?;
    }
    let case = scope.case;
    let mut edit = SchemaEdit::new(table, case);
    match change {
        Alteration::AddColumns(columns) => {
            for added in columns {
                let mut field = column(scope, added, &mut edit.ids)?;
                field.initial_default.clone_from(&field.write_default);
                if field.initial_default.is_some() && table.metadata().format_version() < FormatVersion::V3 {
                    let error = Error::unsupported("a DEFAULT for the rows that exist, before format version 3,");
                    return Err(error.advise("add the column and then SET DEFAULT, or set 'format-version' to 3"));
                }
                if field.required && field.initial_default.is_none() {
                    return Err(Error::invalid(format!(
                        "`{}` cannot be NOT NULL, since the rows that exist have no value for it",
                        field.name
                    )));
                }
                edit.edit_members(&added.parent, |members| {
                    insert(members, field.into(), added.position.as_ref(), case)
                })?;
            }
        }
        Alteration::DropColumns { columns, if_exists } => {
            for name in columns {
                match edit.find(name) {
                    Err(_) if *if_exists => {}
                    found => drop_field(&mut edit, name, &*found?)?,
                }
            }
        }
        Alteration::RenameColumn { column, to } => {
            let id = edit.find(column)?.id;
            edit.edit_members(parent(column), |members| {
                members
                    .iter_mut()
                    .filter(|member| member.id == id)
                    .for_each(|member| std::sync::Arc::make_mut(member).name.clone_from(to));
                Ok(())
            })?;
        }
        Alteration::AlterColumn { column, change } => alter_column(scope, &mut edit, column, change)?,
        Alteration::SetIdentifierFields(names) => {
            edit.identifier_ids = names.iter().map(|name| Ok(edit.find(name)?.id)).collect::<Result<_>>()?;
        }
        Alteration::DropIdentifierFields(names) => {
            for name in names {
                let id = edit.find(name)?.id;
                let position = edit.identifier_ids.iter().position(|known| *known == id);
                edit.identifier_ids.remove(
                    position
                        .ok_or_else(|| Error::invalid(format!("`{}` is not an identifier field", name.join("."))))?,
                );
            }
        }
        other => return Err(Error::new(ErrorKind::Internal, format!("{other:?} does not change columns"))),
    }
    Ok(edit.finish()?)
}

fn parent(name: &[String]) -> &[String] {
    &name[..name.len().saturating_sub(1)]
}

fn insert(
    members: &mut Vec<NestedFieldRef>,
    field: NestedFieldRef,
    position: Option<&ColumnPosition>,
    case: Case,
) -> serac_core::Result<()> {
    let names = || members.iter().map(|member| &member.name);
    let at = match position {
        None => members.len(),
        Some(ColumnPosition::First) => 0,
        Some(ColumnPosition::After(name)) => {
            let missing = || {
                Error::new(
                    ErrorKind::NotFound,
                    format!("there is no column `{name}` to go after{}", suggestion(name, names())),
                )
            };
            case.position(name, names()).ok_or_else(missing)? + 1
        }
    };
    members.insert(at, field);
    Ok(())
}

fn drop_field(edit: &mut SchemaEdit, name: &[String], field: &NestedField) -> Result<()> {
    if edit.identifier_ids.contains(&field.id) {
        return Err(Error::invalid(format!(
            "`{}` is an identifier field; use DROP IDENTIFIER FIELDS first",
            field.name
        )));
    }
    Ok(edit.edit_members(parent(name), |members| {
        members.retain(|member| member.id != field.id);
        if members.is_empty() {
            Err(serac_core::Error::invalid(format!("`{}` is the last column, and must stay", field.name)))
        } else {
            Ok(())
        }
    })?)
}

fn alter_column(scope: &Scope, edit: &mut SchemaEdit, name: &[String], change: &ColumnChange) -> Result<()> {
    let old = edit.find(name)?;
    let mut new = old.as_ref().clone();
    match change {
        ColumnChange::Type(wanted) => {
            new.field_type = iceberg_field(wanted, &mut FieldIds::default())?.field_type;
            if !new.field_type.is_primitive() || !can_widen(&old.field_type, &new.field_type) {
                let error = Error::unsupported(format!(
                    "changing `{}` from {} to {}",
                    old.name,
                    type_name(&arrow_field(&old)?),
                    type_name(wanted)
                ));
                return Err(
                    error.advise("a type can only widen: int to bigint, float to double, or a decimal's precision")
                );
            }
            new = defaults::retyped(&old, new.field_type)?;
        }
        ColumnChange::Default(written) => {
            new.write_default =
                written.as_ref().map(|written| defaults::stored(scope, &old, written)).transpose()?.flatten();
        }
        ColumnChange::Comment(text) => new.doc = Some(text.clone()),
        ColumnChange::Required(true) if !old.required => {
            return Err(Error::unsupported("SET NOT NULL on a column that may hold NULL"));
        }
        ColumnChange::Required(required) => new.required = *required,
        ColumnChange::Move(position) => {
            return Ok(edit.edit_members(parent(name), |members| {
                members.retain(|member| member.id != old.id);
                insert(members, old.clone(), Some(position), scope.case)
            })?);
        }
    }
    Ok(edit.edit_field(name, |field| {
        *field = new;
        Ok(())
    })?)
}
