//! A scratch lake, driven through the library or through the binary.

mod command;
mod faults;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::TryStreamExt;
use serac_core::names::Case;
use serac_core::report::{Status, TaskReport};
use serac_core::{Error, SnapshotId, TableName};
use serac_lake::{Config, Table};
use serac_merge::Meter;
use serac_spark::{Sql, display};
use serac_sql::{Engine, EngineOptions, Outcome, Session};
use serac_task::{RunOptions, Workload};
use tempfile::TempDir;

pub use self::faults::{Fault, Faults};

pub struct Lake {
    pub engine: Engine,
    folder: Arc<TempDir>,
}

pub fn repository() -> PathBuf {
    Path::new("../..").canonicalize().unwrap()
}

/// Compiled components are shared by all tests.
fn compiled() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled")
}

pub fn seeds(by_default: u64) -> std::ops::Range<u64> {
    0..std::env::var("SERAC_SEEDS").map_or(by_default, |count| count.parse().unwrap())
}

/// The keys of a task that applies `s` to `t` with the test guest in this mode.
pub fn guest_task(mode: &str, keys: &str) -> String {
    let guest = std::env::var("SERAC_TEST_GUEST").expect("set SERAC_TEST_GUEST to what scripts/build-guests prints");
    format!("track.table = 's'\ncomponent = '{guest}'\ntarget = 't'\nconfig.mode = '{mode}'\n{keys}")
}

/// A workload of one task, with these keys.
pub fn workload_text(keys: &str) -> String {
    format!("name = 'workload'\n[[task]]\nname = 'task'\n{keys}")
}

pub fn workload(keys: &str) -> Workload {
    Workload::parse(&workload_text(keys), Path::new("")).unwrap()
}

/// The cells of the last statement's rows, in their order.
pub async fn execute(session: &mut Session, script: &str, meter: &Arc<Meter>) -> Result<Vec<Vec<String>>, Error> {
    let mut all = Vec::new();
    for statement in Sql::split(script)? {
        all.clear();
        let Outcome::Rows(mut rows) = session.execute(&statement, meter).await? else { continue };
        while let Some(batch) = rows.batches.try_next().await? {
            let columns =
                batch.columns().iter().zip(rows.schema.fields()).map(|(values, field)| display::text(values, field));
            let columns = columns.collect::<Result<Vec<_>, _>>()?;
            let mut cells: Vec<_> = columns.iter().map(|column| column.iter()).collect();
            all.extend(
                (0..batch.num_rows()).map(|_| {
                    cells.iter_mut().map(|cell| cell.next().flatten().unwrap_or("NULL").to_string()).collect()
                }),
            );
        }
    }
    Ok(all)
}

impl Lake {
    pub fn new() -> Self {
        Self::open(Arc::new(TempDir::new().unwrap()), None)
    }

    pub async fn with(script: &str) -> Self {
        let lake = Self::new();
        lake.sql(script).await;
        lake
    }

    /// The same tables, as another process would open them.
    pub fn reopened(&self, memory_bytes: Option<usize>) -> Self {
        Self::open(self.folder.clone(), memory_bytes)
    }

    fn open(folder: Arc<TempDir>, memory_bytes: Option<usize>) -> Self {
        let lake = serac_lake::Lake::new(Config::load(&folder.path().join("home"), []).unwrap());
        Self {
            engine: Engine::new(
                lake,
                EngineOptions { memory_bytes, cache: Some(compiled()), ..EngineOptions::default() },
            )
            .unwrap(),
            folder,
        }
    }

    pub fn cached(&self) -> Vec<PathBuf> {
        std::fs::read_dir(self.path("home/cache")).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub async fn try_sql(&self, script: &str) -> Result<Vec<String>, Error> {
        let rows = execute(&mut Session::new(&self.engine), script, &Arc::default()).await?;
        let mut lines: Vec<_> = rows.into_iter().map(|row| row.join(" ")).collect();
        lines.sort();
        Ok(lines)
    }

    /// The last statement's rows, sorted, with a space between cells.
    pub async fn sql(&self, script: &str) -> Vec<String> {
        self.try_sql(script).await.unwrap_or_else(|error| panic!("{error}\nin {script}"))
    }

    pub async fn rows(&self, table: &str) -> Vec<String> {
        self.sql(&format!("SELECT * FROM {table}")).await
    }

    /// What a script read.
    pub async fn meter(&self, script: &str) -> Arc<Meter> {
        let meter = Arc::default();
        execute(&mut Session::new(&self.engine), script, &meter).await.unwrap();
        meter
    }

    pub async fn try_run(&self, workload: &Workload, options: RunOptions) -> TaskReport {
        workload.run(&self.engine, &options, &mut ()).await.tasks.remove(0)
    }

    pub async fn run(&self, workload: &Workload) -> TaskReport {
        let report = self.try_run(workload, RunOptions::default()).await;
        assert_eq!(report.status, Status::Succeeded, "{:?}", report.error);
        report
    }

    /// The message of a run that fails, and leaves the table `t` as it was.
    pub async fn failure(&self, workload: &Workload) -> String {
        let head = self.head("t").await;
        let files = self.data_files("t");
        let report = self.try_run(workload, RunOptions::default()).await;
        assert_eq!(report.write_state, serac_core::report::WriteState::NotPublished, "{report:?}");
        assert_eq!((self.head("t").await, self.data_files("t")), (head, files));
        report.error.unwrap().message
    }

    pub async fn table(&self, name: &str) -> Table {
        let name = TableName { catalog: "local".into(), namespace: "default".into(), name: name.into() };
        self.engine.lake().load_table(&name, Case::Sensitive).await.unwrap()
    }

    pub async fn head(&self, table: &str) -> Option<SnapshotId> {
        self.table(table).await.metadata().current_snapshot_id().map(SnapshotId)
    }

    /// All that is in the table's data folder, whether or not a snapshot names it.
    pub fn data_files(&self, table: &str) -> usize {
        std::fs::read_dir(self.path(&format!("home/warehouse/default/{table}/data"))).map_or(0, Iterator::count)
    }

    pub async fn roll_back(&self, table: &str, version: i64) {
        self.sql(&format!("ALTER TABLE {table} REPLACE BRANCH main AS OF VERSION {version}")).await;
    }

    /// Removes snapshots, by their sequence numbers, as another engine's expiry would.
    pub async fn expire(&self, table: &str, versions: &[i64]) {
        let table = self.table(table).await;
        let ids: Vec<_> = versions.iter().map(|version| table.version(*version).unwrap().snapshot_id()).collect();
        let outcome = table.changed(|table| table.remove_snapshots(&ids)).unwrap().commit().await.unwrap();
        assert!(matches!(outcome, serac_lake::CommitOutcome::Committed));
    }
}

#[track_caller]
pub fn assert_says(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "expected {parts:?} in: {message}");
}
