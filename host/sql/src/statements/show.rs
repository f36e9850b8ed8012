//! `SHOW` and `DESCRIBE`.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, Scalar, StringArray};
use serac_lake::Table;
use serac_lake::spec::{NestedField, Transform};
use serac_lake::types::arrow_field;
use serac_spark::ast::Show;
use serac_spark::{Error, Result, quoted, type_name};

use crate::Rows;
use crate::scope::Scope;

pub(super) fn text_rows<const N: usize>(headings: [&str; N], rows: Vec<[String; N]>) -> Result<Rows> {
    let column = |index: usize| Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row[index]))) as ArrayRef;
    Ok(RecordBatch::try_from_iter(headings.into_iter().enumerate().map(|(index, heading)| (heading, column(index))))?
        .into())
}

pub(super) async fn run(scope: &Scope, what: Show) -> Result<Rows> {
    let lake = &scope.lake;
    let settings = &scope.settings;
    match what {
        Show::Catalogs => text_rows(["catalog"], lake.catalog_names().map(|name| [name.into()]).collect()),
        Show::CurrentNamespace => {
            text_rows(["catalog", "namespace"], vec![[settings.catalog.clone(), settings.namespace.clone()]])
        }
        Show::Namespaces { catalog, pattern } => {
            let catalog = catalog
                .map_or(settings.catalog.clone(), |name| scope.catalog(&name.join(".")).unwrap_or(name.join(".")));
            text_rows(
                ["namespace"],
                matching(lake.catalog(&catalog).await?.namespaces(None).await?, pattern)?
                    .into_iter()
                    .map(|name| [name])
                    .collect(),
            )
        }
        Show::Tables { namespace, pattern } => {
            let (catalog, namespace) = scope.namespace(&namespace.unwrap_or_default());
            let namespace = lake.find_namespace(&catalog, &namespace, scope.case).await?;
            let tables = matching(lake.catalog(&catalog).await?.tables(&namespace).await?, pattern)?;
            text_rows(["namespace", "tableName"], tables.into_iter().map(|name| [namespace.clone(), name]).collect())
        }
        Show::Properties { table, key } => {
            let all = properties(&scope.table(&table).await?)
                .into_iter()
                .filter(|(own, _)| key.as_ref().is_none_or(|key| key == own));
            text_rows(["key", "value"], all.map(Into::into).collect())
        }
        Show::Columns(table) => text_rows(
            ["col_name"],
            scope.table(&table).await?.schema().as_struct().fields().iter().map(|field| [field.name.clone()]).collect(),
        ),
        Show::CreateTable(table) => {
            text_rows(["createtab_stmt"], vec![[create_statement(&scope.table(&table).await?)?]])
        }
        Show::Describe { table, extended } => {
            text_rows(["col_name", "data_type", "comment"], description(&scope.table(&table).await?, extended)?)
        }
    }
}

/// In Spark's patterns, `*` is any text and `|` separates choices.
fn matching(mut names: Vec<String>, pattern: Option<String>) -> Result<Vec<String>> {
    names.sort();
    let Some(pattern) = pattern else { return Ok(names) };
    let all = StringArray::from(names.clone());
    let mut kept = vec![false; names.len()];
    for choice in pattern.split('|') {
        let like = Scalar::new(StringArray::from(vec![choice.trim().replace('_', "\\_").replace('*', "%")]));
        arrow::compute::kernels::comparison::ilike(&all, &like)?
            .values()
            .set_indices()
            .for_each(|name| kept[name] = true);
    }
    Ok(names.into_iter().zip(kept).filter_map(|(name, is_kept)| is_kept.then_some(name)).collect())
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

fn partition_terms(table: &Table) -> Result<Vec<String>> {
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

fn column_type(table: &Table, field: &NestedField) -> String {
    let known = || arrow_field(field).map_or_else(|_| field.field_type.to_string(), |field| type_name(&field));
    table.metadata().opaque_type(field.id).map_or_else(known, |stored| stored.to_uppercase())
}

fn description(table: &Table, extended: bool) -> Result<Vec<[String; 3]>> {
    let mut rows = Vec::new();
    for field in table.schema().as_struct().fields() {
        let name = column_type(table, field);
        rows.push([field.name.clone(), name, field.doc.clone().unwrap_or_default()]);
    }
    let mut details =
        vec![("# Partitioning", partition_terms(table)?.join(", ")), ("# Write order", sort_terms(table)?.join(", "))];
    if extended {
        let properties: Vec<_> = properties(table).into_iter().map(|(key, value)| format!("{key}={value}")).collect();
        details.extend([
            ("# Name", table.name().to_string()),
            ("# Location", table.metadata().location().into()),
            ("# Properties", properties.join(", ")),
        ]);
    }
    rows.extend(
        details
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(label, text)| [label.into(), text, String::new()]),
    );
    Ok(rows)
}

fn create_statement(table: &Table) -> Result<String> {
    let literal = |text: &str| format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"));
    let mut columns = Vec::new();
    for field in table.schema().as_struct().fields() {
        let comment = field.doc.as_deref().map(|doc| format!(" COMMENT {}", literal(doc))).unwrap_or_default();
        let required = if field.required { " NOT NULL" } else { "" };
        columns.push(format!("{} {}{required}{comment}", quoted(&field.name), column_type(table, field)));
    }
    let own = properties(table).into_iter().filter(|(key, _)| !key.starts_with("serac."));
    let own = own.map(|(key, value)| format!("{} = {}", literal(&key), literal(&value))).collect();
    let name =
        table.name().namespace.split('.').chain([table.name().name.as_str()]).map(quoted).collect::<Vec<_>>().join(".");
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
