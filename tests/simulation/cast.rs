//! Who does what in a schedule. Every write adds an amount of its own, so that a sum shows which writes are in it.

use std::sync::Arc;

use rand::Rng;
use rand::rngs::StdRng;
use serac_engine::task::{RunOptions, WriteState};
use serac_engine::{Engine, Session};
use serac_lake::names::Case;
use serac_lake::{ErrorKind, TableName};

use super::world::{Author, Protocol};
use crate::support::{execute, workload};

/// The actor that sets the tables up, before the others start.
pub const FOUNDER: usize = 0;
const MAX_STEPS: usize = 3;
const ADD: &str = "ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = t.n + s.n WHEN NOT MATCHED THEN INSERT *";

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Step {
    Run,
    /// Appends a row with this key to the source.
    Feed(i32),
    /// Another writer adds to this key of the target.
    Upsert(i32),
    Compact,
    FoldManifests,
    Expire(&'static str, usize),
    /// Moves the target back by so many commits.
    RollBack(usize),
    /// The next two are as another engine does them: with no thought for progress.
    ForeignExpire(usize),
    ForeignRollBack(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Logic {
    Merge,
    /// Two runs of this never meet in a row, so only their progress keeps them apart.
    Append,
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
    pub logic: Logic,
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
        Self { protocol, logic: Logic::Merge, tables, actors }
    }

    pub fn random(random: &mut StdRng) -> Self {
        let mut key = || random.random_range(1..=2);
        let (founder, feeder) =
            (vec![Step::Upsert(key()), Step::Feed(key())], vec![Step::Feed(key()), Step::Feed(key())]);
        let writer = vec![Step::Upsert(key())];
        let mut chore = || match (random.random_range(0..8), random.random_range(1..=2)) {
            (0 | 1, _) => Step::Compact,
            (2, _) => Step::FoldManifests,
            (3, count) => Step::Expire("t", count),
            (4, count) => Step::Expire("s", count),
            (5, count) => Step::RollBack(count),
            (6, count) => Step::ForeignExpire(count),
            (_, count) => Step::ForeignRollBack(count),
        };
        let keeper = vec![chore(), chore(), chore()];
        let protocol = if random.random() { Protocol::Swap } else { Protocol::Requirements };
        let mode = if random.random_ratio(1, 4) { "copy-on-write" } else { "merge-on-read" };
        let logic = if random.random_ratio(1, 3) { Logic::Append } else { Logic::Merge };
        let actors = vec![founder, vec![Step::Run; 2], vec![Step::Run], feeder, writer, keeper];
        Self { logic, ..Self::new(protocol, random.random_range(2..=3), mode, actors) }
    }
}

impl Logic {
    fn statement(self) -> String {
        match self {
            Self::Merge => format!("MERGE INTO t USING (SELECT id, sum(n) AS n FROM s GROUP BY id) s {ADD}"),
            // Out of the way of the other writer, which would add to each row of a key.
            Self::Append => "INSERT INTO t SELECT -id, n FROM s".into(),
        }
    }

    /// The query for each key's amount.
    pub fn totals(self) -> &'static str {
        match self {
            Self::Merge => "SELECT * FROM t",
            Self::Append => "SELECT abs(id), sum(n) FROM t GROUP BY abs(id)",
        }
    }
}

pub async fn sql(engine: &Engine, script: &str) -> Result<Vec<Vec<String>>, serac_engine::Error> {
    execute(&mut Session::new(engine), script, &Arc::default()).await
}

impl Step {
    pub async fn perform(self, engine: &Engine, logic: Logic, author: Author) -> Claim {
        if self == Self::Run {
            let task = workload(&format!("track.table = 's'\nsql = '{}'", logic.statement()));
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

    async fn perform_other(self, engine: &Engine, amount: i64) -> Result<(), serac_engine::Error> {
        let script = match self {
            Self::Feed(key) => format!("INSERT INTO s VALUES ({key}, {amount})"),
            Self::Upsert(key) => format!("MERGE INTO t USING (SELECT {key} AS id, {amount}L AS n) s {ADD}"),
            Self::Compact => "CALL system.rewrite_data_files('t', options => map('rewrite-all', 'true'))".into(),
            Self::FoldManifests => "CALL system.rewrite_manifests('t')".into(),
            Self::Expire(table, count) => {
                format!("CALL system.expire_snapshots('{table}', TIMESTAMP '2999-01-01', {count})")
            }
            Self::RollBack(count) | Self::ForeignRollBack(count) | Self::ForeignExpire(count) => {
                let name = TableName { catalog: "local".into(), namespace: "default".into(), name: "t".into() };
                let table = engine.lake().load_table(&name, Case::Sensitive).await?;
                let history: Vec<_> =
                    table.ancestry(table.head("main")?).map(|snapshot| snapshot.snapshot_id()).collect();
                let Some(earlier) = history.get(count) else { return Ok(()) };
                match self {
                    Self::RollBack(_) => format!("CALL system.rollback_to_snapshot('t', {earlier})"),
                    Self::ForeignRollBack(_) => format!("ALTER TABLE t REPLACE BRANCH main AS OF VERSION {earlier}"),
                    _ => {
                        let all = table.metadata().snapshots().map(|snapshot| snapshot.snapshot_id());
                        let expired: Vec<_> = all.filter(|id| !history[..count].contains(id)).collect();
                        return Ok(table
                            .changed(|table| Ok(table.remove_snapshots(&expired)))?
                            .commit()
                            .await
                            .map(drop)?);
                    }
                }
            }
            Self::Run => unreachable!("a run has a report of its own"),
        };
        sql(engine, &script).await.map(drop)
    }
}
