//! The tables that all actors share, and the true record of their commits, which no expiry shortens.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, UNIX_EPOCH};

use futures::FutureExt;
use iceberg::TableUpdate;
use iceberg::spec::TableMetadata;
use object_store::ObjectStoreExt;
use object_store::memory::InMemory;
use serac_core::TableName;
use serac_core::names::Case;
use serac_lake::spec::SnapshotRef;
use serac_lake::{Config, Lake, Metadata, Stored, Table, TableChange, Update};
use serac_sql::{Engine, EngineOptions};
use serde_json::{from_value, json};

use super::cast::{Cast, Logic, Step};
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
    cast: Cast,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub tables: HashMap<String, Stored>,
    /// Every snapshot that ever landed, by its id.
    pub snapshots: HashMap<i64, (SnapshotRef, Author)>,
    pub late: Vec<(TableChange, Author)>,
    pub violations: Vec<String>,
    /// What has been done to the histories, and to which table.
    pub events: HashSet<(Event, String)>,
    /// The source's snapshot in the task's first marker that ever landed.
    pub first_read: Option<Option<i64>>,
    commits: usize,
    has_view: bool,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Event {
    Moved,
    /// With no thought for the task: by another engine, or by ours before the task had left its note.
    ExpiredUnwarned,
}

/// The id of the source's snapshot that a target's snapshot says is read, if it has a marker.
pub fn marker_in(snapshot: &SnapshotRef) -> Option<Option<i64>> {
    let json = snapshot.summary().additional_properties.get(super::PROGRESS_KEY)?;
    let marker: serde_json::Value = serde_json::from_str(json).unwrap();
    Some(marker["sources"][0]["position"]["snapshot_id"].as_str().map(|id| id.parse().unwrap()))
}

impl State {
    /// The table's head and all its ancestors, expired or not.
    pub fn lineage(&self, table: &str) -> Vec<&(SnapshotRef, Author)> {
        self.ancestry(self.tables[table].metadata.current_snapshot_id())
    }

    pub fn ancestry(&self, head: Option<i64>) -> Vec<&(SnapshotRef, Author)> {
        let parent =
            |(snapshot, _): &&(SnapshotRef, Author)| snapshot.parent_snapshot_id().map(|id| &self.snapshots[&id]);
        std::iter::successors(head.map(|id| &self.snapshots[&id]), parent).collect()
    }

    pub fn has_seen(&self, event: Event, table: &str) -> bool {
        self.events.contains(&(event, table.into()))
    }

    fn record(&mut self, change: &TableChange, next: Metadata, author: Author, is_foreign: bool) -> Stored {
        self.commits += 1;
        let name = &change.name.name;
        let stored = Stored { location: format!("s3://lake/{:03}.metadata.json", self.commits), metadata: next.into() };
        let old_head =
            self.tables.insert(name.clone(), stored.clone()).and_then(|old| old.metadata.current_snapshot_id());
        let added = change.updates.iter().find_map(Update::added_snapshot);
        if let Some(snapshot) = added.and_then(|id| stored.metadata.snapshot_by_id(id)) {
            if snapshot.parent_snapshot_id() != old_head {
                self.violations.push(format!("a commit to `{name}` by {author:?} lost the one before it"));
            }
            self.snapshots.insert(snapshot.snapshot_id(), (snapshot.clone(), author));
            self.first_read = self.first_read.or(marker_in(snapshot));
        } else if stored.metadata.current_snapshot_id() != old_head {
            self.events.insert((Event::Moved, name.clone()));
        }
        let mut properties = change.base.iter().flat_map(|base| base.metadata.properties().keys());
        let is_source = name == "s" || (name == "t" && self.has_view);
        let is_unwarned = is_foreign || (is_source && !properties.any(|key| key.starts_with("serac.reader.")));
        if is_unwarned && change.updates.iter().any(|update| matches!(update, Update::RemoveSnapshots { .. })) {
            self.events.insert((Event::ExpiredUnwarned, name.clone()));
        }
        stored
    }
}

/// As PyIceberg's expiry leaves a table.
fn without_expired_parents(metadata: &Metadata) -> Metadata {
    let mut json = json!(metadata);
    for snapshot in json["snapshots"].as_array_mut().into_iter().flatten() {
        if snapshot["parent-snapshot-id"].as_i64().is_some_and(|id| metadata.snapshot_by_id(id).is_none()) {
            snapshot.as_object_mut().unwrap().remove("parent-snapshot-id");
        }
    }
    from_value(json).unwrap()
}

/// Earlier metadata files are searched by their times, so a replay needs those to fall in the same order.
fn await_next_millisecond() {
    let millisecond = || UNIX_EPOCH.elapsed().unwrap().as_millis();
    let now = millisecond();
    while millisecond() == now {
        std::thread::sleep(Duration::from_micros(200));
    }
}

impl World {
    pub fn new(cast: &Cast) -> Arc<Self> {
        let state = State { has_view: matches!(cast.task.logic, Logic::View(_)), ..State::default() };
        Arc::new(Self { objects: Arc::default(), cast: cast.clone(), state: state.into() })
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
        await_next_millisecond();
        let current = self.state().tables.get(&change.name.name).cloned();
        let Some(mut next) = self.next_state(change, current) else { return false };
        let is_foreign = matches!(self.cast.step(author), Some(Step::ForeignExpire(..)));
        if is_foreign && self.cast.erases_parents {
            next = without_expired_parents(&next);
        }
        let Stored { location, metadata } = self.state().record(change, next, author, is_foreign);
        if self.cast.keeps_metadata_files {
            let path = location.trim_start_matches("s3://lake/").into();
            self.objects.put(&path, json!(*metadata).to_string().into()).await.unwrap();
        }
        await_next_millisecond();
        if change.updates.iter().any(|update| matches!(update, Update::SetSnapshotRef { .. })) {
            self.check_files(&change.name.name, |table| {
                table.metadata().current_snapshot().into_iter().cloned().collect()
            })
            .await;
            if change.name.name == "v" {
                super::views::check_head(self, &self.cast).boxed().await;
            }
        }
        true
    }

    fn next_state(&self, change: &TableChange, current: Option<Stored>) -> Option<Metadata> {
        match (self.cast.protocol, current) {
            // The iceberg crate plays the server, so our steps are checked against another reading of them.
            (Protocol::Requirements, Some(current)) => {
                let table: TableMetadata = from_value(json!(*current.metadata)).unwrap();
                change.requirements().iter().try_for_each(|requirement| requirement.check(Some(&table))).ok()?;
                let updates: Vec<TableUpdate> = from_value(json!(*change.updates)).unwrap();
                let builder = table.into_builder(Some(current.location));
                let builder = updates.into_iter().try_fold(builder, |builder, update| update.apply(builder));
                Some(from_value(json!(builder.ok()?.build().ok()?.metadata)).unwrap())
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
