//! The target that a task makes for itself.

use serac_core::ErrorKind;
use serac_core::spec::Start;
use serac_lake::Table;
use serac_lake::types::{FieldIds, arrow_field, iceberg_field};
use serac_spark::{Error, Result, Type};
use serac_sql::planner::implied::{self, Field};
use serac_sql::planner::{self, Definition};
use serac_sql::{Binder, ComponentLogic, Scope, events};

use crate::open::LOOKING;
use crate::{Logic, Task};

/// Of the files that a task passes over, so many show the columns of its target.
const SAMPLED_FILES: usize = 100;
const CREATOR_PROPERTY: &str = "serac.created-by";

impl Task {
    /// `None` while nothing shows which columns it would have.
    pub(crate) async fn draft(&self, scope: &Scope, name: &[String], is_dry: bool) -> Result<Option<Table>> {
        let Some(definition) = Box::pin(self.definition(scope)).await? else { return Ok(None) };
        provide_namespace(scope, name, is_dry).await?;
        planner::draft(scope, name, definition, false).await.map(Some)
    }

    /// A table that the task made gets what the task would give it now. Any other stays as it is.
    pub(crate) async fn redefined(&self, scope: &Scope, table: &Table) -> Result<Table> {
        let is_own = table.property(CREATOR_PROPERTY) == Some(&self.id.to_string());
        let definition = if is_own { Box::pin(self.definition(scope)).await? } else { None };
        let Some(definition) = definition else { return Ok(table.clone()) };

        let shape = |field: Field| Ok((field.name().clone(), Type::of(&field)?));
        let stored = |field: &Field| shape(arrow_field(&iceberg_field(field, &mut FieldIds::default())?)?);
        let wanted = definition.fields.iter().map(stored).collect::<Result<Vec<_>>>()?;
        let own = table.schema().as_struct().fields().iter().map(|field| shape(arrow_field(field)?));
        // That keeps what has been set on it since.
        if own.collect::<Result<Vec<_>>>()? == wanted && definition.partitioned_by.is_empty() {
            return Ok(table.clone());
        }
        planner::redefined(scope, table, definition)
            .map_err(|error| error.advise("after a DROP TABLE, the task makes it anew"))
    }

    async fn definition(&self, scope: &Scope) -> Result<Option<Definition>> {
        let Some(mut definition) = self.creation.clone() else { return Ok(None) };
        if definition.fields.is_empty() {
            let Some(fields) = self.written_fields(scope).await? else { return Ok(None) };
            definition.fields = fields;
        }
        definition.properties.push((CREATOR_PROPERTY.into(), self.id.to_string()));
        Ok(Some(definition))
    }

    async fn written_fields(&self, scope: &Scope) -> Result<Option<Vec<Field>>> {
        let mut binder = Binder::new(scope);
        if let Some(track) = &self.track {
            let source = self.open(scope, track, None, LOOKING).await?;
            let start = track.start.unwrap_or(Start::All);
            let mut interval = source.starting_at(start).await?;
            if start != Start::All && !interval.has_columns().await? {
                interval = source.starting_at(Start::All).await?.limited(SAMPLED_FILES);
            }
            match interval.has_columns().await? {
                // Only a target could hold the start, and by the time there is one, it would pass over a new file.
                false if start == Start::Now => {
                    let advice = "state them in `columns`, or leave `start` out";
                    return Err(Error::invalid(format!("no file shows which columns the target needs; {advice}")));
                }
                false => return Ok(None),
                true => {}
            }
            binder.track(track.tracked(interval));
        }
        let logic = match &self.logic {
            Logic::Sql(sql) => return implied::of_statement(&mut binder, sql).await.map(Some),
            Logic::Component(logic) => logic,
        };
        let query = self.source_query(logic)?;
        if let Some(rules) = &logic.events {
            return events::implied_fields(&mut binder, logic, &rules.events, &query).await.map(Some);
        }
        let mut fields = implied::of_query(&mut binder, &query).await?;
        if self.is_builtin("scd2") {
            fields.extend(period_fields(scope, logic, &fields)?);
        }
        Ok(Some(fields))
    }
}

/// The columns that `builtin:scd2` writes itself.
fn period_fields(scope: &Scope, logic: &ComponentLogic, source: &[Field]) -> Result<Vec<Field>> {
    let named = |name: &str| source.iter().find(|field| scope.case.same(field.name(), name));
    let time = logic.config["time_column"].as_str().and_then(named);
    let time = time.map_or(Ok(Type::Timestamp), Type::of)?;
    let own = [
        ("start_column", "start_date", &time),
        ("end_column", "end_date", &time),
        ("current_column", "is_current", &Type::Boolean),
    ];
    let own = own.map(|(key, default, data_type)| data_type.field(logic.config[key].as_str().unwrap_or(default)));
    Ok(own.into_iter().filter(|field| named(field.name()).is_none()).collect())
}

/// Creates the namespace of a table that a task is about to create, if it is missing.
pub(crate) async fn provide_namespace(scope: &Scope, table: &[String], is_dry: bool) -> Result<()> {
    let name = scope.table_name(table)?;
    let is_missing = scope.lake.namespace_of(&name, scope.case).await.is_err_and(|it| it.kind == ErrorKind::NotFound);
    if is_missing && (!is_dry || scope.lake.is_rehearsal()) {
        scope.create_namespace(&[name.catalog, name.namespace], true, Vec::new()).await?;
    }
    Ok(())
}
