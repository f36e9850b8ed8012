//! Looking at catalogs and tables.

use serac_core::names::Case;
use serac_core::{Result, SnapshotId, TableName};
use serac_lake::SnapshotIds;
use serac_lake::types::arrow_field;
use serac_server::protocol::{Column, Position, Snapshot, TableDetail, TableRole, Time};
use serac_spark::type_name;
use serde_json::Value;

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
            columns.push(Column { name: field.name.clone(), type_name, required: field.required });
        }
        let metadata = table.metadata();
        Ok(TableDetail {
            name: table.name().clone(),
            format_version: metadata.format_version() as u8,
            location: metadata.location().into(),
            columns,
            properties: metadata.properties().clone().into_iter().collect(),
            current_snapshot: metadata.current_snapshot_id().map(SnapshotId),
            positions: self.positions(table.name(), specs).await?,
        })
    }

    async fn positions(&self, table: &TableName, specs: &[Value]) -> Result<Vec<Position>> {
        let mut positions = Vec::new();
        for (spec, standings) in specs.iter().zip(self.all_standings(specs).await?) {
            for task in standings.tasks {
                let Some(source) = task.source else { continue };
                let (role, snapshot) = match Some(table) {
                    table if table == task.source_table.as_ref() => (TableRole::Source, source.from_snapshot),
                    table if table == task.target_table.as_ref() => (TableRole::Target, task.target_snapshot),
                    _ => continue,
                };
                positions.push(Position {
                    workload: spec["name"].as_str().unwrap_or_default().into(),
                    task: task.name,
                    role,
                    snapshot,
                    pending_snapshots: source.pending_snapshots,
                    lag_seconds: source.lag_seconds,
                });
            }
        }
        Ok(positions)
    }

    /// Snapshots expire from the old end, so none follows one that is gone.
    pub async fn snapshots(&self, name: &TableName, after: Option<SnapshotId>, limit: usize) -> Result<Vec<Snapshot>> {
        let table = self.engine.lake().load_table(name, Case::Insensitive).await?;
        let mut all: Vec<_> = table.metadata().snapshots().collect();
        all.sort_by_key(|each| std::cmp::Reverse((each.sequence_number(), each.timestamp_ms(), each.snapshot_id())));
        let start = after.map_or(0, |id| all.iter().position(|each| each.id() == id).map_or(all.len(), |at| at + 1));
        let described = all.into_iter().skip(start).take(limit).map(|snapshot| Snapshot {
            id: snapshot.id(),
            parent: snapshot.parent_id(),
            version: snapshot.sequence_number(),
            committed_at: Time::from_millis(snapshot.timestamp_ms()),
            operation: snapshot.summary().operation.as_str().into(),
            summary: snapshot.summary().additional_properties.clone().into_iter().collect(),
        });
        Ok(described.collect())
    }
}
