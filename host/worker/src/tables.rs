//! Looking at catalogs and tables.

use std::collections::HashSet;
use std::sync::Arc;

use serac_core::names::Case;
use serac_core::report::{Failure, ViewSource};
use serac_core::spec::NamedTables;
use serac_core::{Audience, Result, SnapshotId, TableName};
use serac_lake::spec::MAIN_BRANCH;
use serac_lake::types::arrow_field;
use serac_lake::{SnapshotIds, Table};
use serac_server::TaskStanding;
use serac_server::protocol::{Column, Position, Snapshot, TableDetail, TableRole, Time};
use serac_spark::{Settings, type_name};
use serac_sql::{Scope, materialized, partition_terms};
use serac_task::{Task, WorkloadTask};
use serde_json::Value;

use crate::abridge;
use crate::worker::Worker;

impl Worker {
    pub async fn namespaces(&self, catalog: &str, parent: Option<&str>) -> Result<Vec<String>> {
        let mut names = self.engine.lake().catalog(catalog).await?.namespaces(parent).await?;
        names.retain(|name| parent.is_none_or(|parent| name.starts_with(&format!("{parent}."))));
        Ok(names)
    }

    pub async fn tables(&self, catalog: &str, namespace: &str) -> Result<Vec<String>> {
        let namespace = self.engine.lake().find_namespace(catalog, namespace, Case::Insensitive).await?;
        self.engine.lake().catalog(catalog).await?.tables(&namespace).await
    }

    pub async fn table(&self, name: &TableName, specs: &[Value]) -> Result<TableDetail> {
        let table = self.engine.lake().load_table(name, Case::Insensitive).await?;
        let mut columns = Vec::new();
        for field in table.schema().as_struct().fields() {
            let type_name = arrow_field(field).map_or_else(|_| field.field_type.to_string(), |field| type_name(&field));
            columns.push(Column {
                name: field.name.clone(),
                type_name,
                required: field.required,
                comment: field.doc.clone(),
            });
        }
        let metadata = table.metadata();
        let (view_sources, view_error) = match self.view_sources(&table).await {
            Ok(sources) => (sources, None),
            Err(error) => (None, Some(Failure::new(error, Audience::Api))),
        };
        Ok(TableDetail {
            view_sources,
            view_error: view_error.map(|mut failure| {
                abridge::failure(&mut failure);
                failure
            }),
            name: table.name().clone(),
            format_version: metadata.format_version() as u8,
            location: metadata.location().into(),
            comment: table.property("comment").map(String::from),
            columns,
            partitioning: partition_terms(&table)?,
            properties: metadata.properties().clone().into_iter().collect(),
            current_snapshot: metadata.current_snapshot_id().map(SnapshotId),
            positions: self.positions(table.name(), specs).await?,
        })
    }

    async fn view_sources(&self, table: &Table) -> Result<Option<Vec<ViewSource>>> {
        if !table.is_materialized_view() {
            return Ok(None);
        }
        let scope = Scope::new(&self.engine, &Settings::default(), &Arc::default());
        Ok(Box::pin(materialized::standing(&scope, &materialized::refresh_of(table, false))).await?.view_sources)
    }

    async fn positions(&self, table: &TableName, specs: &[Value]) -> Result<Vec<Position>> {
        let mut positions = Vec::new();
        for spec in specs {
            let workload = self.idle_workload(spec)?;
            for WorkloadTask { name, task, .. } in workload.tasks {
                let named_role = self.role_of(&task, table);
                // Only a view's stored query says which tables it reads.
                if named_role.is_none() && !task.refreshes_view() {
                    continue;
                }
                let mut standing =
                    TaskStanding::new(name, task.standing(&self.engine, &Arc::default()).await, Audience::Api);
                standing.error.iter_mut().for_each(abridge::failure);
                let of_view = standing.view_sources.iter().flatten().find(|own| own.table.as_ref() == Some(table));
                let Some(role) = of_view.map(|_| TableRole::Source).or(named_role) else { continue };
                let source = of_view.map(|own| own.progress).or(standing.source).unwrap_or_default();
                positions.push(Position {
                    workload: workload.outline.name.clone(),
                    task: standing.name,
                    role,
                    tracks: task.is_tracking(),
                    kind: task
                        .track
                        .as_ref()
                        .map(|track| track.kind())
                        .or(task.refreshes_view().then_some(source.kind)),
                    error: standing.error,
                    snapshot: match role {
                        TableRole::Source => source.from_snapshot,
                        TableRole::Target => standing.target_snapshot,
                        TableRole::Reader => None,
                    },
                    pending_snapshots: source.pending_snapshots,
                    lag_seconds: source.lag_seconds,
                });
            }
        }
        Ok(positions)
    }

    fn role_of(&self, task: &Task, table: &TableName) -> Option<TableRole> {
        let case = if task.case_sensitive { Case::Sensitive } else { Case::Insensitive };
        let NamedTables { source, target, read } = task.named_tables(&self.engine);
        let tracked = source.into_iter().map(|name| (name, TableRole::Source));
        let written = target.into_iter().map(|name| (name, TableRole::Target));
        let mut all = tracked.chain(written).chain(read.into_iter().map(|name| (name, TableRole::Reader)));
        all.find(|(name, _)| case.same(&name.to_string(), &table.to_string())).map(|(_, role)| role)
    }

    /// Snapshots expire from the old end, so none follows one that is gone.
    pub async fn snapshots(&self, name: &TableName, after: Option<SnapshotId>, limit: usize) -> Result<Vec<Snapshot>> {
        let table = self.engine.lake().load_table(name, Case::Insensitive).await?;
        let mut all: Vec<_> = table.metadata().snapshots().collect();
        all.sort_by_key(|each| std::cmp::Reverse((each.sequence_number(), each.timestamp_ms(), each.snapshot_id())));
        let start = after.map_or(0, |id| all.iter().position(|each| each.id() == id).map_or(all.len(), |at| at + 1));
        let mut branches = Vec::new();
        let mut tags = Vec::new();
        for name in table.metadata().references().keys() {
            let history = table.ancestry(table.metadata().snapshot_for_ref(name)).map(|each| each.id());
            match table.is_branch(name) {
                true => branches.push((name, history.collect())),
                false => tags.push((name, history.take(1).collect())),
            }
        }
        branches.sort_by_key(|(name, _)| *name != MAIN_BRANCH);
        let holding = |references: &[(&String, HashSet<SnapshotId>)], id| {
            references.iter().filter(|(_, held)| held.contains(&id)).map(|(name, _)| name.to_string()).collect()
        };
        let described = all.into_iter().skip(start).take(limit).map(|snapshot| Snapshot {
            id: snapshot.id(),
            parent: snapshot.parent_id(),
            version: snapshot.sequence_number(),
            committed_at: Time::from_millis(snapshot.timestamp_ms()),
            operation: snapshot.summary().operation.as_str().into(),
            summary: snapshot.summary().additional_properties.clone().into_iter().collect(),
            branches: holding(&branches, snapshot.id()),
            tags: holding(&tags, snapshot.id()),
        });
        Ok(described.collect())
    }
}
