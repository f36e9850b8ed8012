//! The parts of a table's definition that `CREATE TABLE` and `ALTER TABLE` share.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Field};
use serac_core::Hint;
use serac_core::names::Case;
use serac_core::types::{COMMENT_KEY, map_parts};
use serac_lake::Table;
use serac_lake::changes::FEED_PROPERTY;
use serac_lake::evolve::find_field;
use serac_lake::spec::{
    FormatVersion, NestedField, NullOrder, Schema, SortDirection, SortField, SortOrder, Transform,
    UnboundPartitionField,
};
use serac_lake::transform::result_type;
use serac_lake::types::{FieldIds, iceberg_field, struct_path, with_children};
use serac_merge::Mode;
use serac_spark::ast::{self, Column, SortTerm, Term};
use serac_spark::{Error, Result};

use super::defaults;
use crate::scope::Scope;

pub fn column(scope: &Scope, column: &Column, ids: &mut FieldIds) -> Result<NestedField> {
    let field = as_declared(iceberg_field(&column.field, ids)?, &column.field)?;
    let write_default = column.default.as_ref().map(|written| defaults::stored(scope, &field, written)).transpose()?;
    Ok(NestedField { doc: column.comment.clone(), write_default: write_default.flatten(), ..field })
}

/// With the `NOT NULL` and the comments of it and its members.
fn as_declared(field: NestedField, declared: &Field) -> serac_core::Result<NestedField> {
    let parts: Vec<&Field> = match declared.data_type() {
        DataType::Struct(members) => members.iter().map(AsRef::as_ref).collect(),
        DataType::List(element) => vec![element],
        DataType::Map(entries, _) => <[_; 2]>::from(map_parts(entries)?).into(),
        _ => Vec::new(),
    };
    let mut parts = parts.into_iter();
    let field =
        with_children(&field, |part| parts.next().map_or(Ok(part.clone()), |own| as_declared(part.clone(), own)))?;
    Ok(NestedField { required: !declared.is_nullable(), doc: declared.metadata().get(COMMENT_KEY).cloned(), ..field })
}

/// The id of the field that a term transforms.
pub fn source_id(schema: &Schema, term: &Term, case: Case) -> Result<i32> {
    let columns = schema.as_struct().fields();
    let name = term.column.join(".");
    let field = find_field(columns, &term.column, case)?;
    if struct_path(columns, field.id).is_none() || !field.field_type.is_primitive() {
        return Err(Error::invalid(format!("a table cannot be partitioned or sorted by `{name}`, which is nested")));
    }
    result_type(transform_of(term), &field.field_type).map_err(|error| error.context(format!("column `{name}`")))?;
    Ok(field.id)
}

pub fn partition_field(
    schema: &Schema,
    term: &Term,
    name: Option<String>,
    case: Case,
) -> Result<UnboundPartitionField> {
    let source_id = source_id(schema, term, case)?;
    let suffix = match transform_of(term) {
        Transform::Identity => String::new(),
        Transform::Bucket(count) => format!("_bucket_{count}"),
        Transform::Truncate(width) => format!("_trunc_{width}"),
        Transform::Void => "_null".into(),
        other => format!("_{other}"),
    };
    let name = name.unwrap_or_else(|| format!("{}{suffix}", schema.name_by_field_id(source_id).unwrap_or_default()));
    Ok(UnboundPartitionField { source_id, field_id: None, name, transform: transform_of(term) })
}

pub fn sort_order(schema: &Schema, terms: &[SortTerm], case: Case) -> Result<SortOrder> {
    let field = |SortTerm { term, descending, nulls_first }: &SortTerm| {
        Ok(SortField {
            source_id: source_id(schema, term, case)?,
            transform: transform_of(term),
            direction: if *descending { SortDirection::Descending } else { SortDirection::Ascending },
            null_order: if *nulls_first { NullOrder::First } else { NullOrder::Last },
        })
    };
    Ok(SortOrder { order_id: i64::from(!terms.is_empty()), fields: terms.iter().map(field).collect::<Result<_>>()? })
}

/// The properties to store, and the format version if one of them sets it.
pub fn properties(written: &[(String, String)]) -> Result<(HashMap<String, String>, Option<FormatVersion>)> {
    let mut properties: HashMap<_, _> = written.iter().cloned().collect();
    properties.keys().try_for_each(|key| check_settable(key))?;
    let guards_data = |(key, value): &(&String, &String)| {
        key.starts_with("delta.constraints.") || (*key == "delta.appendOnly" && *value != "false")
    };
    if let Some((key, _)) = properties.iter().find(guards_data) {
        return Err(Error::unsupported(format!("the property `{key}`")));
    }
    let version = properties.remove("format-version").map(|version| match version.as_str() {
        "1" => Ok(FormatVersion::V1),
        "2" => Ok(FormatVersion::V2),
        "3" => Ok(FormatVersion::V3),
        other => Err(Error::unsupported(format!("format version {other}"))),
    });
    Ok((properties, version.transpose()?))
}

pub fn check_settable(key: &str) -> Result<()> {
    if key.starts_with("serac.progress.") {
        return Err(Error::invalid(format!("`{key}` holds a task's progress")).with_hint(Hint::Reset));
    }
    if key == serac_lake::VIEW_PROPERTY {
        return Err(Error::invalid(format!("`{key}` holds the definition of a materialized view")));
    }
    Ok(())
}

/// Fails on a value that would stop the table's next write.
pub fn check_properties(table: &Table) -> Result<()> {
    table.parsed_property::<bool>(FEED_PROPERTY)?;
    table.check_maintenance_properties()?;
    ["merge", "update", "delete"].into_iter().try_for_each(|operation| Mode::of(table, operation).map(drop))?;
    if table.has_unknown_transform() {
        serac_lake::write::check_settings(table)?;
    } else if table.check_writable().is_ok() {
        serac_lake::write::Layout::new(table, false)?;
    }
    Ok(())
}

pub fn transform_of(term: &Term) -> Transform {
    match term.transform {
        ast::Transform::Identity => Transform::Identity,
        ast::Transform::Void => Transform::Void,
        ast::Transform::Year => Transform::Year,
        ast::Transform::Month => Transform::Month,
        ast::Transform::Day => Transform::Day,
        ast::Transform::Hour => Transform::Hour,
        ast::Transform::Bucket(count) => Transform::Bucket(count),
        ast::Transform::Truncate(width) => Transform::Truncate(width),
    }
}
