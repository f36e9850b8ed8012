//! The tables that all actors share, and the true record of their commits, which no expiry shortens.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use iceberg::TableUpdate;
use object_store::memory::InMemory;
use serac_engine::{Engine, EngineOptions};
use serac_lake::names::Case;
use serac_lake::spec::{SnapshotRef, TableMetadata};
use serac_lake::{Config, Lake, Stored, Table, TableChange, TableName};

use super::catalog::GatedCatalog;
use super::gate::Gate;

/// How a catalog decides whether a commit lands.
#[derive(Clone, Copy, Debug)]
pub enum Protocol {
    /// As in SQL: only if nothing has changed.
    Swap,
    /// As in REST: its steps are applied to the latest state, if its requirements hold there.
    Requirements,
}

/// Which step of which actor made a commit.
pub type Author = (usize, usize);

pub struct World {
    pub objects: Arc<InMemory>,
    protocol: Protocol,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub tables: HashMap<String, Stored>,
    /// Every snapshot that ever landed, by its id.
    pub snapshots: HashMap<i64, (SnapshotRef, Author)>,
    pub late: Vec<(TableChange, Author)>,
    pub violations: Vec<String>,
    pub has_rolled_back: bool,
    pub has_expired: bool,
    /// The source's expiry saw no note of the task, which a run leaves only as far as it can.
    pub has_expired_unwarned: bool,
    /// Expiry has left a rolled-back commit's progress in a property, which is the limit that the design states.
    pub has_lost_evidence: bool,
    commits: usize,
}

impl State {
    /// The table's head and all its ancestors, expired or not.
    pub fn lineage(&self, table: &str) -> Vec<&(SnapshotRef, Author)> {
        let head = self.tables[table].metadata.current_snapshot_id().map(|id| &self.snapshots[&id]);
        std::iter::successors(head, |(snapshot, _)| snapshot.parent_snapshot_id().map(|id| &self.snapshots[&id]))
            .collect()
    }

    fn record(&mut self, change: &TableChange, next: TableMetadata, author: Author) {
        self.commits += 1;
        let name = &change.name.name;
        let stored = Stored { location: format!("s3://lake/{}.metadata.json", self.commits), metadata: next.into() };
        let old_head = self.tables.insert(name.clone(), stored).and_then(|old| old.metadata.current_snapshot_id());
        let mut may_move_head = false;
        for update in change.updates.iter() {
            match update {
                TableUpdate::AddSnapshot { snapshot } => {
                    if snapshot.parent_snapshot_id() != old_head {
                        self.violations.push(format!("a commit to `{name}` by {author:?} lost the one before it"));
                    }
                    self.snapshots.insert(snapshot.snapshot_id(), (snapshot.clone().into(), author));
                    may_move_head = true;
                }
                TableUpdate::SetSnapshotRef { .. } => self.has_rolled_back |= !may_move_head,
                TableUpdate::RemoveSnapshots { .. } => {
                    self.has_expired = true;
                    let mut properties = change.base.iter().flat_map(|base| base.metadata.properties().keys());
                    self.has_expired_unwarned |= name == "s" && !properties.any(|key| key.starts_with("serac.reader."));
                    self.has_lost_evidence |= self.has_stale_property(name);
                }
                _ => {}
            }
        }
    }

    fn has_stale_property(&self, table: &str) -> bool {
        let Some(marker) = self.tables[table].metadata.properties().get(super::PROGRESS_KEY) else { return false };
        let is_true = self
            .lineage(table)
            .iter()
            .any(|(snapshot, _)| snapshot.summary().additional_properties.get(super::PROGRESS_KEY) == Some(marker));
        !is_true && !marker.contains("contradicted")
    }
}

impl World {
    pub fn new(protocol: Protocol) -> Arc<Self> {
        Arc::new(Self { objects: Arc::default(), protocol, state: Mutex::default() })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// A process of its own.
    pub async fn engine(self: &Arc<Self>, gate: Gate, author: Arc<Mutex<Author>>) -> Engine {
        let options = EngineOptions { memory_bytes: Some(1 << 30), ..EngineOptions::default() };
        Engine::new(self.lake(gate, author).await, options).unwrap()
    }

    async fn lake(self: &Arc<Self>, gate: Gate, author: Arc<Mutex<Author>>) -> Lake {
        let lake = Lake::new(Config::load(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-home"), []).unwrap());
        lake.replace_catalog("local", Arc::new(GatedCatalog { world: self.clone(), gate, author })).await;
        lake
    }

    /// Whether the commit landed.
    pub async fn commit(self: &Arc<Self>, change: &TableChange, author: Author) -> bool {
        let current = self.state().tables.get(&change.name.name).cloned();
        let Some(next) = self.next_state(change, current) else { return false };
        self.state().record(change, next, author);
        if change.updates.iter().any(|update| matches!(update, TableUpdate::SetSnapshotRef { .. })) {
            self.check_files(&change.name.name, |table| {
                table.metadata().current_snapshot().into_iter().cloned().collect()
            })
            .await;
        }
        true
    }

    fn next_state(&self, change: &TableChange, current: Option<Stored>) -> Option<TableMetadata> {
        match (self.protocol, current) {
            (Protocol::Requirements, Some(current)) => {
                change
                    .requirements()
                    .unwrap()
                    .iter()
                    .try_for_each(|requirement| requirement.check(Some(&current.metadata)))
                    .ok()?;
                let builder = (*current.metadata).clone().into_builder(None);
                let builder = change.updates.iter().cloned().try_fold(builder, |builder, update| update.apply(builder));
                Some(builder.ok()?.build().ok()?.metadata)
            }
            (_, current) => {
                let base = change.base.as_ref().map(|base| &base.location);
                (current.as_ref().map(|current| &current.location) == base).then(|| (*change.next).clone())
            }
        }
    }

    pub async fn check_files(self: &Arc<Self>, table: &str, snapshots: impl Fn(&Table) -> Vec<SnapshotRef>) {
        let name = TableName { catalog: "local".into(), namespace: "default".into(), name: table.into() };
        let table = self.lake(Gate::default(), Arc::default()).await.load_table(&name, Case::Sensitive).await.unwrap();
        let mut missing = Vec::new();
        match table.reachable_from(snapshots(&table)).await {
            Ok(files) => {
                for location in files.locations() {
                    missing.extend((!table.storage().exists(location).await.unwrap()).then(|| location.to_string()));
                }
            }
            Err(error) => missing.push(error.message),
        }
        self.state().violations.extend(missing.iter().map(|file| format!("a commit names a missing file: {file}")));
    }
}
