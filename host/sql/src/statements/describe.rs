//! The definition of a table or a view, as text.

use std::collections::BTreeMap;

use serac_core::ErrorKind;
use serac_lake::spec::{NestedField, Transform, Type};
use serac_lake::types::arrow_field;
use serac_lake::{Table, View};
use serac_spark::{Error, Result, Zone, quoted, type_name};

use crate::planner::defaults;
use crate::scope::{Scope, name_parts};

pub(super) enum Described {
    Table(Box<Table>),
    View(View),
    Temporary(serac_spark::View),
}

impl Described {
    pub async fn find(scope: &Scope, name: &[String]) -> Result<Self> {
        if let Some(view) = scope.temporary_view(name) {
            return Ok(Self::Temporary(view.clone()));
        }
        match scope.table(name).await {
            Err(missing) if missing.kind == ErrorKind::NotFound => {
                let view = scope.lake.load_view(&scope.table_name(name)?, scope.case).await;
                view.ok().flatten().map(Self::View).ok_or(missing)
            }
            table => Ok(Self::Table(table?.into())),
        }
    }

    pub fn properties(&self) -> BTreeMap<String, String> {
        match self {
            Self::Table(table) => properties(table),
            Self::View(view) => view.definition.properties.clone().into_iter().collect(),
            Self::Temporary(_) => BTreeMap::new(),
        }
    }

    /// The name, the type and the comment of each.
    pub fn columns(&self) -> Vec<[String; 3]> {
        let row =
            |field: &NestedField, data_type| [field.name.clone(), data_type, field.doc.clone().unwrap_or_default()];
        match self {
            Self::Table(table) => {
                table.schema().as_struct().fields().iter().map(|field| row(field, column_type(table, field))).collect()
            }
            Self::View(view) => view.definition.columns.iter().map(|field| row(field, plain_type(field))).collect(),
            Self::Temporary(view) => view
                .columns
                .iter()
                .map(|column| [column.name.clone(), column.data_type.clone(), String::new()])
                .collect(),
        }
    }

    pub fn description(&self, is_extended: bool) -> Result<Vec<[String; 3]>> {
        let (mut details, more) = match self {
            Self::Table(table) => (
                vec![
                    ("# Partitioning", partition_terms(table)?.join(", ")),
                    ("# Write order", sort_terms(table)?.join(", ")),
                ],
                vec![("# Name", table.name().to_string()), ("# Location", table.metadata().location().into())],
            ),
            Self::View(view) => {
                (Vec::new(), vec![("# Name", view.name.to_string()), ("# View text", view.definition.sql.clone())])
            }
            Self::Temporary(view) => (Vec::new(), vec![("# View text", view.query.sql.text().into())]),
        };
        if is_extended {
            if let Self::Table(table) = self
                && let Some(view) = table.materialization()?
            {
                details.extend([("# View text", view.query), ("# Refresh policy", view.policy.words().into())]);
            }
            let properties: Vec<_> =
                self.properties().into_iter().map(|(key, value)| format!("{key}={value}")).collect();
            details.extend(more);
            details.push(("# Properties", properties.join(", ")));
        }
        let details = details.into_iter().filter(|(_, text)| !text.is_empty());
        Ok(self.columns().into_iter().chain(details.map(|(label, text)| [label.into(), text, String::new()])).collect())
    }

    pub fn create_statement(&self) -> Result<String> {
        let columns = || self.columns().iter().map(|[name, ..]| quoted(name)).collect::<Vec<_>>().join(", ");
        Ok(match self {
            Self::Table(table) => match table.materialization()? {
                Some(view) => {
                    let start =
                        format!("CREATE MATERIALIZED VIEW {} {}", dotted(&name_parts(table.name())[1..]), view.clauses);
                    format!("{} AS\n{}", start.trim_end(), view.query)
                }
                None => create_table(table)?,
            },
            Self::View(view) => {
                let name = dotted(&name_parts(&view.name)[1..]);
                format!("CREATE VIEW {name} ({}) AS\n{}", columns(), view.definition.sql)
            }
            Self::Temporary(view) => {
                format!("CREATE TEMPORARY VIEW {} ({}) AS\n{}", dotted(&view.name), columns(), view.query.sql.text())
            }
        })
    }
}

fn dotted(parts: &[String]) -> String {
    parts.iter().map(|part| quoted(part)).collect::<Vec<_>>().join(".")
}

fn properties(table: &Table) -> BTreeMap<String, String> {
    let version = ("format-version".to_string(), (table.metadata().format_version() as u8).to_string());
    table.metadata().properties().clone().into_iter().chain([version]).collect()
}

fn term(table: &Table, source_id: i32, transform: Transform) -> Result<String> {
    let name = table
        .schema()
        .name_by_field_id(source_id)
        .ok_or_else(|| Error::invalid(format!("the table has no field {source_id}")))?;
    let is_column = table.schema().as_struct().field_by_id(source_id).is_some();
    let name = if is_column { quoted(name) } else { name.split('.').map(quoted).collect::<Vec<_>>().join(".") };
    Ok(match transform {
        Transform::Identity => name,
        Transform::Bucket(count) => format!("bucket({count}, {name})"),
        Transform::Truncate(width) => format!("truncate({width}, {name})"),
        other => format!("{other}({name})"),
    })
}

/// As `PARTITIONED BY` writes them.
pub fn partition_terms(table: &Table) -> Result<Vec<String>> {
    let fields =
        table.metadata().default_partition_spec().fields().iter().filter(|field| field.transform != Transform::Void);
    fields.map(|field| term(table, field.source_id, field.transform)).collect()
}

fn sort_terms(table: &Table) -> Result<Vec<String>> {
    table
        .metadata()
        .default_sort_order()
        .fields
        .iter()
        .map(|field| term(table, field.source_id, field.transform))
        .collect()
}

fn plain_type(field: &NestedField) -> String {
    arrow_field(field).map_or_else(|_| field.field_type.to_string(), |field| type_name(&field))
}

fn column_type(table: &Table, field: &NestedField) -> String {
    table.metadata().opaque_type(field.id).map_or_else(|| plain_type(field), |stored| stored.to_uppercase())
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}

/// With what its members declare.
fn declared_type(table: &Table, field: &NestedField) -> String {
    match &*field.field_type {
        Type::Struct(members) => {
            let member = |own: &NestedField| format!("{}:{}", quoted(&own.name), declaration(table, own, ""));
            format!("struct<{}>", members.fields().iter().map(|own| member(own)).collect::<Vec<_>>().join(","))
        }
        Type::List(list) => format!("array<{}>", declared_type(table, &list.element_field)),
        Type::Map(map) => {
            format!("map<{},{}>", declared_type(table, &map.key_field), declared_type(table, &map.value_field))
        }
        _ => column_type(table, field),
    }
}

fn declaration(table: &Table, field: &NestedField, default: &str) -> String {
    let required = if field.required { " NOT NULL" } else { "" };
    let comment = field.doc.as_deref().map(|doc| format!(" COMMENT {}", literal(doc))).unwrap_or_default();
    format!("{}{required}{default}{comment}", declared_type(table, field))
}

fn default_clause(field: &NestedField) -> Result<String> {
    if field.write_default.is_none() || !field.field_type.is_primitive() {
        return Ok(String::new());
    }
    let value = defaults::value(field)?;
    let text = value.cast(&serac_spark::Type::String, Zone::UTC).constant()?;
    let written = match value.data_type() {
        serac_spark::Type::Binary | serac_spark::Type::Fixed(_) => {
            format!("X'{}'", value.constant()?.bytes().iter().map(|byte| format!("{byte:02X}")).collect::<String>())
        }
        serac_spark::Type::String => literal(text.text()),
        own if own.is_integral() || own.is_decimal() || *own == serac_spark::Type::Boolean => text.text().into(),
        own if own.is_zoned() => format!("CAST({} AS {own})", literal(&format!("{}Z", text.text()))),
        own => format!("CAST({} AS {own})", literal(text.text())),
    };
    Ok(format!(" DEFAULT {written}"))
}

fn create_table(table: &Table) -> Result<String> {
    let mut columns = Vec::new();
    for field in table.schema().as_struct().fields() {
        columns.push(format!("{} {}", quoted(&field.name), declaration(table, field, &default_clause(field)?)));
    }
    let own = properties(table).into_iter().filter(|(key, _)| !key.starts_with("serac."));
    let own = own.map(|(key, value)| format!("{} = {}", literal(&key), literal(&value))).collect();
    let name = dotted(&name_parts(table.name())[1..]);
    let clauses = [
        (format!("CREATE TABLE {name}"), columns),
        ("PARTITIONED BY".into(), partition_terms(table)?),
        ("CLUSTER BY".into(), sort_terms(table)?),
        ("TBLPROPERTIES".into(), own),
    ];
    let clauses = clauses
        .into_iter()
        .filter(|(_, items)| !items.is_empty())
        .map(|(opening, items)| format!("{opening} ({})", items.join(", ")));
    Ok(clauses.collect::<Vec<_>>().join("\n"))
}
