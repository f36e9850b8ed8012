//! Who does what in a schedule. Every write adds an amount of its own, so that a sum shows which writes are in it.

use std::sync::Arc;

use rand::Rng;
use rand::rngs::StdRng;
use serac_core::names::Case;
use serac_core::report::WriteState;
use serac_core::{ErrorKind, SnapshotId, TableName};
use serac_lake::Table;
use serac_lake::commit::Publication;
use serac_sql::{Engine, Session};
use serac_task::RunOptions;

use super::views::View;
use super::world::{Author, Protocol};
use crate::support::{execute, workload};

/// The actor that sets the tables up, before the others start.
pub const FOUNDER: usize = 0;
const MAX_STEPS: usize = 4;
const ADD: &str = "ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = t.n + s.n WHEN NOT MATCHED THEN INSERT *";

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Step {
    Run,
    /// Appends a row with this key to the source.
    Feed(i32),
    /// Another writer adds to this key of the target.
    Upsert(i32),
    Compact(&'static str),
    FoldManifests,
    Expire(&'static str, usize),
    /// Moves the target back by so many commits.
    RollBack(usize),
    /// The rest are as another engine does them: with no thought for progress.
    ForeignExpire(&'static str, usize),
    ForeignRollBack(&'static str, usize),
    /// Removes all the table's rows.
    ForeignDelete(&'static str),
    /// Moves the target to its newest snapshot, which may have been rolled back.
    RollForward,
    /// Gives the source a new history of one row with this key, as Spark's `REPLACE TABLE` does.
    Replace(i32),
}

#[derive(Clone, Copy, Debug)]
pub enum Logic {
    Merge,
    /// Two runs of this never meet in a row, so only their progress keeps them apart.
    Append,
    /// Both tables are then sources.
    View(View),
}

#[derive(Clone, Copy, Debug)]
pub struct Task {
    pub logic: Logic,
    pub starts_now: bool,
}

/// What a step told its caller about its commit.
#[derive(Clone, Debug)]
pub struct Claim {
    pub write_state: WriteState,
    pub error: Option<(ErrorKind, String)>,
}

#[derive(Clone, Debug)]
pub struct Cast {
    pub protocol: Protocol,
    pub task: Task,
    /// Whether another engine's expiry erases the ids of the parents that it takes.
    pub erases_parents: bool,
    pub keeps_metadata_files: bool,
    pub tables: String,
    pub actors: Vec<Vec<Step>>,
}

/// A power of four, which twice is still no other write's.
pub fn amount((actor, step): Author) -> i64 {
    1 << (2 * (actor * MAX_STEPS + step))
}

impl Cast {
    pub fn new(protocol: Protocol, version: u8, mode: &str, actors: Vec<Vec<Step>>) -> Self {
        let tables = format!(
            "CREATE TABLE s (id INT, n BIGINT);
             CREATE TABLE t (id INT, n BIGINT) TBLPROPERTIES ('format-version' = '{version}', 'write.merge.mode' = '{mode}',
                 'serac.maintenance.max-small-files' = '3', 'commit.manifest.min-count-to-merge' = '3')"
        );
        let task = Task { logic: Logic::Merge, starts_now: false };
        Self { protocol, task, erases_parents: true, keeps_metadata_files: true, tables, actors }
    }

    pub fn random(random: &mut StdRng) -> Self {
        let mut key = || random.random_range(1..=2);
        let mut founder = vec![Step::Upsert(key()), Step::Feed(key()), Step::Feed(key())];
        let feeder = vec![Step::Feed(key()), Step::Feed(key())];
        let writer = vec![Step::Upsert(key())];
        let keeper = if random.random_ratio(1, 3) { plot(random) } else { (0..3).map(|_| chore(random)).collect() };
        founder.extend(random.random::<bool>().then_some(Step::Run));
        let protocol = if random.random() { Protocol::Swap } else { Protocol::Requirements };
        let mode = if random.random_ratio(1, 4) { "copy-on-write" } else { "merge-on-read" };
        let logic = if random.random_ratio(1, 3) { Logic::Append } else { Logic::Merge };
        let actors = vec![founder, vec![Step::Run; 2], vec![Step::Run], feeder, writer, keeper];
        Self {
            task: Task { logic, starts_now: random.random_ratio(1, 4) },
            erases_parents: random.random(),
            keeps_metadata_files: random.random_ratio(2, 3),
            ..Self::new(protocol, random.random_range(2..=3), mode, actors)
        }
    }

    pub fn step(&self, (actor, place): Author) -> Option<Step> {
        self.actors.get(actor).map(|steps| steps[place])
    }
}

fn chore(random: &mut StdRng) -> Step {
    let count = random.random_range(1..=2);
    let table = if random.random_ratio(1, 3) { "s" } else { "t" };
    match random.random_range(0..12) {
        0 | 1 => Step::Compact("t"),
        2 => Step::FoldManifests,
        3 | 4 => Step::Expire(table, count),
        5 => Step::RollBack(count),
        6 | 7 => Step::ForeignExpire(table, count),
        8 | 9 => Step::ForeignRollBack(table, count),
        10 => Step::RollForward,
        _ => Step::Replace(1),
    }
}

/// Chores that hide a break in a history, and would seldom meet by chance.
fn plot(random: &mut StdRng) -> Vec<Step> {
    let count = random.random_range(1..=2);
    match random.random_range(0..4) {
        0 => vec![Step::ForeignRollBack("t", count), Step::Upsert(1), Step::Upsert(2), Step::ForeignExpire("t", 1)],
        1 => vec![Step::ForeignRollBack("s", 1), Step::Feed(1), Step::ForeignExpire("s", 1)],
        2 => vec![Step::Replace(2), Step::ForeignExpire("s", 1)],
        _ => vec![Step::RollBack(count), Step::RollForward, Step::Compact("t"), Step::ForeignExpire("t", 1)],
    }
}

impl Logic {
    fn statement(self) -> String {
        match self {
            Self::Merge => format!("MERGE INTO t USING (SELECT id, sum(n) AS n FROM s GROUP BY id) s {ADD}"),
            // Out of the way of the other writer, which would add to each row of a key.
            Self::Append => "INSERT INTO t SELECT -id, n FROM s".into(),
            Self::View(view) => view.statement(),
        }
    }

    /// The query for each key's amount.
    pub fn totals(self) -> &'static str {
        match self {
            Self::Merge => "SELECT * FROM t",
            Self::Append => "SELECT abs(id), sum(n) FROM t GROUP BY abs(id)",
            Self::View(_) => "SELECT * FROM v",
        }
    }
}

pub async fn sql(engine: &Engine, script: &str) -> Result<Vec<Vec<String>>, serac_core::Error> {
    execute(&mut Session::new(engine), script, &Arc::default()).await
}

impl Step {
    pub async fn perform(self, engine: &Engine, task: Task, author: Author) -> Claim {
        if self == Self::Run {
            let start = if task.starts_now { "track.start = 'now'" } else { "" };
            let track = if matches!(task.logic, Logic::View(_)) { "" } else { "track.table = 's'" };
            let task = workload(&format!("{track}\n{start}\nsql = '{}'", task.logic.statement()));
            let report = task.run(engine, &RunOptions::default(), &mut ()).await.tasks.remove(0);
            return Claim {
                write_state: report.write_state,
                error: report.error.map(|error| (error.kind, error.message)),
            };
        }
        let error = self.perform_other(engine, amount(author)).await.err().map(|error| (error.kind, error.message));
        let write_state = match error {
            None => WriteState::Published,
            Some((ErrorKind::UnknownOutcome, _)) => WriteState::Unknown,
            Some(_) => WriteState::NotPublished,
        };
        Claim { write_state, error }
    }

    async fn perform_other(self, engine: &Engine, amount: i64) -> Result<(), serac_core::Error> {
        let script = match self {
            Self::Feed(key) => format!("INSERT INTO s VALUES ({key}, {amount})"),
            Self::Upsert(key) => format!("MERGE INTO t USING (SELECT {key} AS id, {amount}L AS n) s {ADD}"),
            Self::Compact(table) => {
                format!("CALL system.rewrite_data_files('{table}', options => map('rewrite-all', 'true'))")
            }
            Self::FoldManifests => "CALL system.rewrite_manifests('t')".into(),
            Self::Expire(table, count) => {
                format!("CALL system.expire_snapshots('{table}', TIMESTAMP '2999-01-01', {count})")
            }
            Self::RollBack(count) => match history(&load(engine, "t").await?).get(count) {
                Some(earlier) => format!("CALL system.rollback_to_snapshot('t', {earlier})"),
                None => return Ok(()),
            },
            Self::ForeignRollBack(table, count) => match history(&load(engine, table).await?).get(count) {
                Some(earlier) => format!("ALTER TABLE {table} REPLACE BRANCH main AS OF VERSION {earlier}"),
                None => return Ok(()),
            },
            Self::RollForward => {
                let table = load(engine, "t").await?;
                let newest = table.metadata().snapshots().max_by_key(|snapshot| snapshot.sequence_number()).unwrap();
                format!("ALTER TABLE t REPLACE BRANCH main AS OF VERSION {}", newest.snapshot_id())
            }
            Self::ForeignExpire(table, count) => {
                let table = load(engine, table).await?;
                let kept: Vec<_> = history(&table).into_iter().take(count).collect();
                let all = table.metadata().snapshots().map(|snapshot| snapshot.snapshot_id());
                let expired: Vec<_> = all.filter(|id| !kept.contains(id)).collect();
                return table.changed(|table| table.remove_snapshots(&expired))?.commit().await.map(drop);
            }
            Self::ForeignDelete(table) => {
                let table = load(engine, table).await?;
                let Some(head) = table.metadata().current_snapshot() else { return Ok(()) };
                let mut publication = Publication::new(&table);
                publication.removed = table.live_entries(head).await?;
                return table.publish("main", SnapshotId::random(), &publication).await.map(drop);
            }
            Self::Replace(key) => {
                _ = load(engine, "s").await?.changed(|table| table.remove_reference("main"))?.commit().await?;
                format!("INSERT INTO s VALUES ({key}, {amount})")
            }
            Self::Run => unreachable!("a run has a report of its own"),
        };
        sql(engine, &script).await.map(drop)
    }
}

async fn load(engine: &Engine, table: &str) -> serac_core::Result<Table> {
    let name = TableName { catalog: "local".into(), namespace: "default".into(), name: table.into() };
    engine.lake().load_table(&name, Case::Sensitive).await
}

/// The ids of the head and its ancestors, as far as they are retained.
fn history(table: &Table) -> Vec<i64> {
    table.ancestry(table.metadata().current_snapshot()).map(|snapshot| snapshot.snapshot_id()).collect()
}
