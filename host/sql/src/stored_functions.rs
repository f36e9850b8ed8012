//! Functions that a namespace keeps. Catalogs have no place for them, so they are rows of a table, with their code.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema};
use futures::future::BoxFuture;
use serac_core::{ErrorKind, TableName};
use serac_lake::Table;
use serac_merge::Committer;
use serac_sandbox::Component;
use serac_spark::{Error, External, FunctionRequest, Plan, Result, Sql, is_built_in};

use crate::own_sql::{OwnSql, full_name};
use crate::scope::{Home, three_parts};
use crate::{ComponentFunction, Scope, planner};

const TABLE: &str = "serac_functions";
const VERSION: (&str, &str) = ("serac.functions.version", "1");

pub(crate) struct StoredName {
    table: TableName,
    pub name: String,
}

fn fields() -> Vec<Field> {
    let texts = ["name", "export", "limits", "digest"].map(|name| Field::new(name, DataType::Utf8, false));
    texts.into_iter().chain([Field::new("code", DataType::Binary, false)]).collect()
}

fn checked(table: Table) -> Result<Table> {
    if table.property(VERSION.0) != Some(VERSION.1) {
        let message = format!("`{}` is not a table of functions in a format that this Serac knows", table.name());
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok(table)
}

async fn rows(own: &OwnSql, query: &str) -> Result<Vec<RecordBatch>> {
    own.scope.all_rows(&own.query(query).await?).await
}

impl StoredName {
    pub fn new(scope: &Scope, home: &Home, parts: &[String]) -> Result<Self> {
        let own = scope.table_name_from(home, parts)?;
        Ok(Self { name: own.name.to_lowercase(), table: TableName { name: TABLE.into(), ..own } })
    }

    fn requested(scope: &Scope, request: &FunctionRequest) -> Result<Self> {
        let home = Home { catalog: request.catalog.clone(), namespace: request.namespace.clone() };
        Self::new(scope, &home, &Sql::table_name(&request.name))
    }

    /// With the name that stands for the table. `None` if the namespace has never had a function.
    async fn statements(&self, scope: &Scope) -> Result<Option<(OwnSql, String)>> {
        let table = match scope.lake.load_table(&self.table, scope.case).await {
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(None),
            found => checked(found?)?,
        };
        let mut own = OwnSql::new(&scope.for_side_table());
        own.set("name", &self.name);
        let table = own.pin(&table);
        Ok(Some((own, table)))
    }

    /// Binding a statement leads here, and this binds one, so the future needs a type of its own.
    fn load<'a>(&'a self, scope: &'a Scope) -> BoxFuture<'a, Result<Option<ComponentFunction>>> {
        Box::pin(self.read(scope))
    }

    async fn read(&self, scope: &Scope) -> Result<Option<ComponentFunction>> {
        let Some((own, table)) = self.statements(scope).await? else { return Ok(None) };
        let found =
            rows(&own, &format!("SELECT export, limits, digest, code FROM {table} WHERE name = :name LIMIT 2")).await?;
        let damaged = || {
            Error::invalid(format!(
                "the function `{self}` is damaged in `{}`; drop it, and create it again",
                self.table
            ))
        };
        let row = match &found[..] {
            [] => return Ok(None),
            [row] if row.num_rows() == 1 && row.columns().iter().all(|value| value.null_count() == 0) => row,
            _ => return Err(damaged()),
        };
        let text = |index| row.column(index).as_string_opt::<i32>().map(|texts| texts.value(0)).ok_or_else(damaged);
        let code = row.column(3).as_binary_opt::<i32>().ok_or_else(damaged)?.value(0);
        let component = Component::new(format!("of `{self}`"), code.to_vec());
        if component.digest() != text(2)? {
            return Err(damaged());
        }
        let limits = serde_json::from_str(text(1)?).map_err(|_| damaged())?;
        let limits = scope.engine.limits(&limits).map_err(|error| error.context(format!("the function `{self}`")))?;
        Ok(Some(ComponentFunction { component, export: text(0)?.into(), limits }))
    }

    /// `limits` are as they were written. Returns `false` if the name is taken, and stays so.
    pub async fn save(
        &self,
        scope: &Scope,
        function: &ComponentFunction,
        limits: &BTreeMap<String, String>,
        replaces: bool,
    ) -> Result<bool> {
        let table =
            checked(planner::find_or_create(scope, &three_parts(&self.table), &fields(), &[VERSION], false).await?)?;
        let limits = serde_json::to_string(limits).map_err(Error::internal)?;
        let texts = [&*self.name, &function.export, &limits, function.component.digest()];
        let texts = texts.map(|text| Arc::new(StringArray::from(vec![text])) as ArrayRef);
        let code: ArrayRef = Arc::new(BinaryArray::from(vec![function.component.bytes()]));
        let row = RecordBatch::try_new(Arc::new(Schema::new(fields())), texts.into_iter().chain([code]).collect())?;

        let mut own = OwnSql::new(&scope.for_side_table());
        own.define("__function", Plan::values(row)?);
        let text = format!(
            "MERGE INTO {} t USING __function s ON t.name = s.name {} WHEN NOT MATCHED THEN INSERT *",
            full_name(table.name()),
            if replaces { "WHEN MATCHED THEN UPDATE SET *" } else { "" }
        );
        let plan = || async { own.job(&text).await.map(Some) };
        let done = Committer::default().write(&own.scope, plan, |_| Ok(())).await?;
        Ok(done.is_some_and(|done| done.snapshot.is_some()))
    }

    /// Returns whether there was such a function.
    pub async fn delete(&self, scope: &Scope) -> Result<bool> {
        let Some((own, table)) = self.statements(scope).await? else { return Ok(false) };
        Ok(own.write(&format!("DELETE FROM {table} WHERE name = :name")).await?.deleted > 0)
    }
}

impl Scope {
    /// A temporary function comes before a built-in one, and that before a stored one.
    pub(crate) async fn find_function(&self, request: &FunctionRequest) -> Result<Option<External>> {
        let name = &request.name;
        let may_be_temporary = !request.is_in_stored_view && !name.contains('.');
        if let Some(function) = self.functions.declared.get(name).filter(|_| may_be_temporary) {
            return self.open_function(name, function).await.map(Some);
        }
        if is_built_in(name) {
            return Ok(None);
        }
        let stored = StoredName::requested(self, request)?;
        let name = stored.to_string();
        let known = self.functions.used().get(&name).or(self.functions.declared.get(&name)).cloned();
        let function = match known {
            None => stored.load(self).await?,
            known => known,
        };
        let Some(function) = function else { return Ok(None) };
        Ok(Some(External { is_temporary: false, ..self.open_function(&name, &function).await? }))
    }
}

/// Those of the current namespace.
pub(crate) async fn names(scope: &Scope) -> Result<Vec<String>> {
    let any = StoredName::new(scope, &scope.home(), &[String::new()])?;
    let Some((own, table)) = any.statements(scope).await? else { return Ok(Vec::new()) };
    let batches = rows(&own, &format!("SELECT CAST(name AS STRING) FROM {table}")).await?;
    Ok(batches.iter().flat_map(|rows| rows.column(0).as_string::<i32>().iter().flatten()).map(String::from).collect())
}

impl fmt::Display for StoredName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.table.catalog, self.table.namespace, self.name)
    }
}
