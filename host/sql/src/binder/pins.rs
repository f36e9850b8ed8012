//! States of tables that several statements must agree on, as the views of a diamond must.

use std::sync::{Arc, Mutex};

use serac_core::lock;
use serac_lake::progress::{Checkpoint, Marker};
use serac_lake::{Table, View};
use serac_source::delta::DeltaTable;

use super::Binder;
use crate::Scope;

/// A table whose present rows a statement reads, and whose changes can be told.
#[derive(Clone)]
pub(crate) enum Followed {
    Iceberg(Table),
    Delta(DeltaTable),
}

/// Clones share their tables.
#[derive(Clone, Default)]
pub(crate) struct Pins(Arc<Mutex<Vec<Followed>>>);

impl Pins {
    pub fn replace(&self, table: Table) {
        let mut all = lock(&self.0);
        all.retain(|known| !matches!(known, Followed::Iceberg(known) if known.name() == table.name()));
        all.push(Followed::Iceberg(table));
    }

    pub fn forget_all(&self) {
        lock(&self.0).clear();
    }

    /// A table that was loaded before a marker was written may lack what that has read, as if it had been rolled back.
    pub fn forget_behind(&self, marker: &Marker) {
        let is_behind = |table: &Followed, checkpoint: &Checkpoint| match (table, checkpoint) {
            (Followed::Iceberg(table), checkpoint) => {
                let position = checkpoint.in_table(table.metadata().uuid()).and_then(|own| own.position);
                position.is_some_and(|position| table.snapshot(position.snapshot_id).is_none())
            }
            (Followed::Delta(table), Checkpoint::Delta(own)) => {
                own.table_id == table.id() && own.version > Some(table.version())
            }
            _ => false,
        };
        lock(&self.0).retain(|table| !marker.sources.iter().any(|checkpoint| is_behind(table, checkpoint)));
    }
}

impl Binder {
    pub(crate) fn with_pins(scope: &Scope, pins: &Pins) -> Self {
        let mut binder = Self::new(scope);
        for table in lock(&pins.0).iter() {
            match table {
                Followed::Iceberg(table) => binder.pin(table),
                Followed::Delta(table) => _ = binder.delta_tables.insert(table.location().into(), table.clone()),
            }
        }
        binder
    }

    /// Adds the tables that it has loaded since.
    pub(crate) fn share_pins(&self, pins: &Pins) {
        let delta = self.delta_tables.values().cloned().map(Followed::Delta);
        *lock(&pins.0) = self.pinned.iter().cloned().map(Followed::Iceberg).chain(delta).collect();
    }

    /// Of the stored views that it has expanded.
    pub(crate) fn view_definitions(&self) -> Vec<String> {
        let described = |view: &View| {
            let own = &view.definition;
            let columns = own.columns.iter().map(|column| format!("{} {}", column.name, column.field_type));
            let parts =
                [own.sql.clone(), own.namespace.clone()].into_iter().chain(columns).chain(own.query_columns.clone());
            parts.collect::<Vec<_>>().join("\n")
        };
        self.views.iter().map(described).collect()
    }
}
