//! `CREATE TABLE`, with or without `OR REPLACE` and a query.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, TimeUnit};
use serac_core::{ErrorKind, Hint, TableName};
use serac_lake::changes::FEED_PROPERTY;
use serac_lake::evolve::{check_distinct, with_ids_of};
use serac_lake::spec::{FormatVersion, MAIN_BRANCH, NestedFieldRef, Schema, UnboundPartitionSpec};
use serac_lake::types::{FieldIds, arrow_field, iceberg_field};
use serac_lake::{Table, TableDefinition, from_iceberg};
use serac_merge::{Attempt, Committer, Job, JobProgress, Replaces, Target};
use serac_spark::ast::{Column, CreateTable, SortTerm, Statement, Term};
use serac_spark::{Error, Parsed, Relation, Result, Type};

use super::columns::Columns;
use super::definition::{check_properties, column, partition_field, properties, sort_order};
use super::insert;
use super::load::copy_task;
use crate::binder::Binder;
use crate::scope::Scope;

pub(super) async fn plan(
    binder: &mut Binder,
    parsed: &Parsed<Statement>,
    name: &[String],
    create: &CreateTable,
) -> Result<Option<Job>> {
    let scope = binder.scope.clone();
    let existing = match scope.table(name).await {
        Ok(_) if create.if_not_exists => return Ok(None),
        Ok(table) if create.or_replace => Some(table),
        Ok(table) => {
            return Err(Error::new(ErrorKind::AlreadyExists, format!("table `{}` already exists", table.name())));
        }
        Err(error) if error.kind == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    match create.provider.as_deref() {
        None | Some("iceberg") => {}
        Some("delta") => scope.meter.notice("USING DELTA makes an Iceberg table here"),
        Some(other) => return Err(Error::unsupported(format!("USING {other}")).advise("Serac makes Iceberg tables")),
    }
    binder.bind(parsed).await?;
    let query = create.query.as_ref().map(|query| binder.analyzer.query(query)).transpose()?;
    let given = query.as_ref().map(columns_of).transpose()?.unwrap_or_default();
    if query.is_some() && !create.columns.is_empty() {
        return Err(Error::invalid("give a table columns or a query, but not both"));
    }
    let columns = if query.is_some() { &given } else { &create.columns };
    let (table, replaces) = match existing {
        Some(table) => {
            table.check_is_no_materialized_view()?;
            if table.tasks().any(|task| task != copy_task().to_string()) {
                let notice = format!("the tasks that write `{}` keep their progress", table.name());
                scope.notice_with_hint(&notice, Hint::ResetAfterGap);
            }
            (replacement(&scope, &table, create, columns)?, Replaces::Everything)
        }
        None => (drafted(&scope, name, create, columns, query.is_some()).await?, Replaces::Nothing),
    };
    let columns = Columns::new(&table, scope.assignment(false));
    let all: Vec<_> = (0..columns.all().len()).collect();
    let steps = query.map(|query| insert::append(&columns, query, &all, Vec::new())).transpose()?;
    // The files that `COPY INTO` loaded are not in the new table.
    let recalled = table.recorded_marker(&copy_task())?;
    let progress = recalled.is_some().then(|| JobProgress { task: copy_task(), recalled, sources: Vec::new() });
    let target = Target { table, branch: MAIN_BRANCH.into(), is_altered: true };
    Ok(Some(Job { replaces, progress, ..Job::new(target, steps.into_iter().collect()) }))
}

/// Those of a table that is to hold the query's rows.
pub(crate) fn columns_of(query: &Relation) -> Result<Vec<Column>> {
    let is_interval = |own: &Type| own.is_span() || *own == Type::Interval;
    if let Some(output) = query.visible().find(|output| output.column.data_type().contains(&is_interval)) {
        let column = format!("a column of type {}, as `{}` would be,", output.column.data_type(), output.heading);
        return Err(Error::unsupported(column).advise("add a CAST, or use datediff"));
    }
    Ok(query.visible().map(|output| plain_column(output.field())).collect())
}

/// A new table with these clauses and columns, or the `existing` one as it is once they replace its own.
pub(crate) async fn defined(
    scope: &Scope,
    name: &[String],
    existing: Option<&Table>,
    create: &CreateTable,
    columns: &[Column],
) -> Result<Table> {
    match existing {
        Some(table) => replacement(scope, table, create, columns),
        None => drafted(scope, name, create, columns, true).await,
    }
}

/// A table that no statement defines.
#[derive(Clone, Debug, Default)]
pub struct Definition {
    pub fields: Vec<Field>,
    pub partitioned_by: Vec<Term>,
    pub properties: Vec<(String, String)>,
}

impl From<Vec<Field>> for Definition {
    fn from(fields: Vec<Field>) -> Self {
        Self { fields, ..Self::default() }
    }
}

impl Definition {
    fn statement(self, scope: &Scope) -> Result<CreateTable> {
        let Self { fields, partitioned_by, mut properties } = self;
        if fields.iter().any(|field| has_nanoseconds(field.data_type())) {
            scope.meter.notice("the new table has format version 3, since some timestamps need nanoseconds");
            properties.push(("format-version".into(), "3".into()));
        }
        let column = |field: &Field| {
            let optional = arrow_field(&iceberg_field(field, &mut FieldIds::default())?)?;
            Ok(plain_column(optional.with_nullable(field.is_nullable())))
        };
        let columns = fields.iter().map(column).collect::<Result<_>>()?;
        Ok(CreateTable { columns, partitioned_by, properties, ..CreateTable::default() })
    }
}

/// A table that comes into being with its first commit.
pub async fn draft(scope: &Scope, name: &[String], definition: Definition, has_files: bool) -> Result<Table> {
    let create = definition.statement(scope)?;
    drafted(scope, name, &create, &create.columns, has_files).await
}

/// A table whose rows are all about to be replaced, as it would be made now.
pub fn redefined(scope: &Scope, table: &Table, definition: Definition) -> Result<Table> {
    let create = definition.statement(scope)?;
    replacement(scope, table, &create, &create.columns)
}

/// A table that Serac keeps for itself. If it is missing, it is made, or in a dry run only drafted.
pub async fn find_or_create(
    scope: &Scope,
    name: &[String],
    fields: &[Field],
    properties: &[(&str, &str)],
    is_dry: bool,
) -> Result<Table> {
    let committer = Committer::default();
    let attempt = || async {
        match scope.table(name).await {
            Err(error) if error.kind == ErrorKind::NotFound => {}
            found => return found.map(Attempt::Done),
        }
        let properties = properties.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        let draft = draft(scope, name, Definition { properties, ..fields.to_vec().into() }, false).await?;
        if is_dry {
            return Ok(Attempt::Done(draft));
        }
        // Whoever has created it, the next attempt loads it.
        _ = committer.commit_metadata(&draft).await?;
        Ok(Attempt::Stale)
    };
    committer.retry(attempt).await
}

fn has_nanoseconds(data_type: &DataType) -> bool {
    match data_type {
        DataType::Timestamp(unit, _) => *unit == TimeUnit::Nanosecond,
        DataType::Struct(members) => members.iter().any(|member| has_nanoseconds(member.data_type())),
        DataType::List(inner) | DataType::Map(inner, _) => has_nanoseconds(inner.data_type()),
        _ => false,
    }
}

fn plain_column(field: Field) -> Column {
    Column { parent: Vec::new(), field, comment: None, default: None, position: None }
}

async fn drafted(
    scope: &Scope,
    name: &[String],
    create: &CreateTable,
    columns: &[Column],
    has_files: bool,
) -> Result<Table> {
    let name = scope.table_name(name)?;
    let name = TableName { namespace: scope.lake.namespace_of(&name, scope.case).await?, ..name };
    scope.lake.check_no_view(&name, scope.case).await?;
    let mut ids = FieldIds::default();
    let fields =
        columns.iter().map(|definition| column(scope, definition, &mut ids).map(Arc::new)).collect::<Result<_>>()?;
    let table =
        Table::draft(&scope.lake, &name, definition(scope, create, fields, FormatVersion::V2)?, has_files).await?;
    check_properties(&table).map(|()| table)
}

/// The table keeps its history, and a column that keeps its name keeps its id, if its old files can still be read.
fn replacement(scope: &Scope, table: &Table, create: &CreateTable, columns: &[Column]) -> Result<Table> {
    table.check_writable()?;
    let mut ids = FieldIds::after(table.metadata().last_column_id());
    let field = |definition: &Column| {
        let new = column(scope, definition, &mut ids)?;
        let columns = table.schema().as_struct().fields();
        let old = scope.case.position(&new.name, columns.iter().map(|old| &old.name)).map(|index| &columns[index]);
        Ok(Arc::new(with_ids_of(&new, old, scope.case)?))
    };
    let fields = columns.iter().map(field).collect::<Result<_>>()?;
    let new = definition(scope, create, fields, table.metadata().format_version())?;
    if new.location.as_ref().is_some_and(|location| location != table.metadata().location()) {
        return Err(Error::unsupported("giving a replaced table another LOCATION"));
    }
    let upgraded = table.changed(|table| table.upgrade_format_version(new.format_version))?;
    let replaced = upgraded.with_schema(&new.schema)?.changed(|table| {
        table.set_partition_spec(&new.schema, new.partition_spec.fields().to_vec())?;
        table.set_sort_order(new.sort_order)?;
        table.set_properties(new.properties)
    })?;
    check_properties(&replaced).map(|()| replaced)
}

fn definition(
    scope: &Scope,
    create: &CreateTable,
    fields: Vec<NestedFieldRef>,
    format: FormatVersion,
) -> Result<TableDefinition> {
    if fields.is_empty() {
        return Err(Error::invalid("a table needs columns, or a query that gives them"));
    }
    check_distinct(&fields, scope.case)?;
    let schema = Schema::builder().with_fields(fields).build().map_err(from_iceberg)?;
    let partition = create.partitioned_by.iter().map(|term| partition_field(&schema, term, None, scope.case));
    let partition_spec = UnboundPartitionSpec::builder()
        .add_partition_fields(partition.collect::<Result<Vec<_>>>()?)
        .map_err(from_iceberg)?
        .build();
    let order: Vec<_> = create
        .clustered_by
        .iter()
        .map(|term| SortTerm { term: term.clone(), descending: false, nulls_first: true })
        .collect();
    let (own, format_version) = properties(&create.properties)?;
    let feed = scope.settings.gives_new_tables_a_feed().then(|| (FEED_PROPERTY.to_string(), "true".to_string()));
    let properties: HashMap<_, _> = feed.into_iter().chain(own).collect();
    let sort_order = sort_order(&schema, &order, scope.case)?;
    let location = create.location.clone();
    Ok(TableDefinition {
        schema,
        partition_spec,
        sort_order,
        format_version: format_version.unwrap_or(format),
        location,
        properties,
    })
}
