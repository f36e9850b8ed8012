//! Schedules whose runs refresh a materialized view `v` of both tables. Each refresh is judged as it lands.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use rand::Rng;
use rand::rngs::StdRng;
use serac_core::ErrorKind;
use serac_lake::spec::SnapshotRef;
use serac_sql::Engine;
use serde_json::Value;

use super::cast::{Cast, Claim, Logic, Step, Task, amount, sql};
use super::gate::Gate;
use super::invariants::{LAST_RUN, Verdict, false_claim};
use super::world::{Author, Event, State, World};

const MARKER_KEY: &str = "serac.progress./view";
const SOURCES: [&str; 2] = ["s", "t"];

/// Both give each key's amount. The first adds to stored totals, and the second finds and replaces rows.
const QUERIES: [&str; 2] = [
    "SELECT id, sum(n) AS n FROM (SELECT * FROM s UNION ALL SELECT * FROM t) GROUP BY id",
    "SELECT id, coalesce(s.n, 0) + coalesce(t.n, 0) AS n FROM (SELECT id, sum(n) AS n FROM s GROUP BY id) s FULL JOIN t USING (id)",
];

#[derive(Clone, Copy, Debug)]
pub struct View {
    pub query: usize,
    pub is_strict: bool,
}

impl View {
    pub fn statement(self) -> String {
        let policy = if self.is_strict { "INCREMENTAL STRICT" } else { "AUTO" };
        format!("CREATE OR REFRESH MATERIALIZED VIEW v REFRESH POLICY {policy} AS {}", QUERIES[self.query])
    }
}

impl Cast {
    pub fn random_with_view(random: &mut StdRng) -> Self {
        let mut cast = Self::random(random);
        let view = View { query: random.random_range(0..QUERIES.len()), is_strict: random.random() };
        cast.task = Task { logic: Logic::View(view), starts_now: false };
        cast.actors.push((0..3).map(|_| chore(random)).collect());
        cast
    }
}

fn chore(random: &mut StdRng) -> Step {
    let count = random.random_range(1..=2);
    match random.random_range(0..8) {
        0 | 1 => Step::Compact("v"),
        2 | 3 => Step::Expire("v", count),
        4 => Step::ForeignExpire("v", count),
        5 => Step::ForeignRollBack("v", count),
        6 => Step::ForeignDelete("v"),
        _ => Step::Run,
    }
}

/// The snapshot of each source that a view's snapshot says it has read, if it is a refresh.
fn recorded(snapshot: &SnapshotRef) -> Option<Vec<Option<i64>>> {
    let marker: Value = serde_json::from_str(snapshot.summary().additional_properties.get(MARKER_KEY)?).unwrap();
    let sources = marker["sources"].as_array().unwrap().iter().filter(|source| source["kind"] == "iceberg");
    let mut read: Vec<_> =
        sources.map(|it| it["position"]["snapshot_id"].as_str().map(|id| id.parse().unwrap())).collect();
    assert_eq!(read.len(), SOURCES.len());
    read.sort();
    Some(read)
}

async fn reader(world: &Arc<World>) -> Engine {
    world.engine(Gate::default(), Arc::new(Mutex::new(LAST_RUN))).await
}

/// If the view's head is a refresh, it must have each write that the recorded snapshots have, once.
pub async fn check_head(world: &Arc<World>, cast: &Cast) {
    let head = world.state().tables["v"].metadata.current_snapshot().cloned();
    let Some(read) = head.as_ref().and_then(recorded) else { return };
    let found = sql(&reader(world).await, "SELECT id, n FROM v ORDER BY id").await.map_err(|error| error.message);

    let mut state = world.state();
    let mut sums = BTreeMap::<i32, i64>::new();
    for (_, author) in read.into_iter().flat_map(|snapshot| state.ancestry(snapshot)) {
        if let Some(Step::Feed(key) | Step::Upsert(key) | Step::Replace(key)) = cast.step(*author) {
            *sums.entry(key).or_default() |= amount(*author);
        }
    }
    let expected: Vec<_> = sums.into_iter().map(|(key, sum)| vec![key.to_string(), sum.to_string()]).collect();
    if found.as_ref() != Ok(&expected) {
        state.violations.push(format!("a refresh left the rows {found:?}, and should have left {expected:?}"));
    }
}

pub async fn judge(world: &Arc<World>, cast: &Cast, view: View, claims: &BTreeMap<Author, Claim>) -> Verdict {
    let engine = reader(world).await;
    let last = Step::Run.perform(&engine, cast.task, LAST_RUN).await;
    let may_refuse = view.is_strict && has_cause_to_refuse(&world.state(), cast);
    let mut violations = Vec::new();
    let mut verdict = Verdict::CaughtUp;
    match last.error {
        None => {}
        Some((ErrorKind::Progress, _)) if may_refuse => {
            sql(&engine, "REFRESH MATERIALIZED VIEW v FULL").await.unwrap();
            verdict = Verdict::AskedForReset;
        }
        Some((_, message)) => violations.push(format!("a run with no fault failed: {message}")),
    }
    for table in ["s", "t", "v"] {
        world.check_files(table, |table| table.metadata().snapshots().cloned().collect()).await;
    }
    let mut all_rows = Vec::new();
    for rows in ["v".into(), format!("({})", QUERIES[view.query])] {
        all_rows.push(sql(&engine, &format!("SELECT * FROM {rows} ORDER BY id")).await.unwrap());
    }
    if all_rows[0] != all_rows[1] {
        violations.push(format!("the view and its query end as {all_rows:?}"));
    }

    let state = world.state();
    let mut heads = SOURCES.map(|table| state.tables[table].metadata.current_snapshot_id()).to_vec();
    heads.sort();
    if state.lineage("v").into_iter().find_map(|(snapshot, _)| recorded(snapshot)) != Some(heads) {
        violations.push("a run with no fault did not catch up".into());
    }
    violations.extend(state.violations.clone());
    violations.extend(claims.iter().filter_map(|(author, claim)| false_claim(&state, cast, *author, claim)));
    if violations.is_empty() { verdict } else { Verdict::Violated(violations) }
}

/// Our own maintenance, once it knows of the view, gives none.
fn has_cause_to_refuse(state: &State, cast: &Cast) -> bool {
    let is_tampered =
        state.lineage("v").iter().any(|(_, author)| matches!(cast.step(*author), Some(Step::ForeignDelete(_))));
    let is_broken = |table| state.has_seen(Event::Moved, table) || state.has_seen(Event::ExpiredUnwarned, table);
    is_tampered || ["s", "t", "v"].into_iter().any(is_broken)
}
