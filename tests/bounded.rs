//! Runs within a byte budget or a deadline, and snapshots that are applied in parts.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serac_core::ErrorKind;
use serac_core::report::{Status, TaskReport, WriteState};
use serac_task::{Deadline, RunOptions, Workload};

use crate::support::{Fault, Faults, Lake, assert_says, guest_task, seeds, workload, workload_text};

const UPSERT: &str =
    "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";

fn task(sql: &str) -> Workload {
    workload(&format!("track.table = 's'\nsql = \"{sql}\""))
}

fn copy() -> Workload {
    task("INSERT INTO t SELECT * FROM s")
}

fn append(from: i64, to: i64) -> String {
    format!("INSERT INTO s SELECT id, md5(CAST(id AS STRING)) FROM range({from}, {to})")
}

async fn lake_with(script: &str) -> Lake {
    let tables = "CREATE TABLE s (id BIGINT, v STRING); CREATE TABLE t (id BIGINT, v STRING);
                  CREATE TABLE d (id BIGINT, v STRING); INSERT INTO d VALUES (1, 'one'), (900, 'many')";
    Lake::with(&format!("{tables}; {script}")).await
}

async fn within(lake: &Lake, workload: &Workload, bytes: u64) -> TaskReport {
    lake.try_run(workload, RunOptions { max_bytes: Some(bytes), ..RunOptions::default() }).await
}

/// Runs until nothing is pending, and gives the reports.
async fn drain(lake: &Lake, workload: &Workload, bytes: u64) -> Vec<TaskReport> {
    let mut reports = Vec::new();
    loop {
        let report = within(lake, workload, bytes).await;
        assert_eq!(
            (report.status, report.write_state),
            (Status::Succeeded, WriteState::Published),
            "{:?}",
            report.error
        );
        let pending = report.source.unwrap().pending_snapshots;
        reports.push(report);
        if pending == 0 {
            return reports;
        }
    }
}

async fn source_bytes(lake: &Lake) -> u64 {
    lake.sql("SELECT sum(file_size_in_bytes) FROM s.files").await[0].parse().unwrap()
}

#[tokio::test]
async fn a_budget_takes_the_whole_snapshots_that_fit() {
    let lake = lake_with(&append(0, 1)).await;
    lake.run(&copy()).await;
    lake.sql(&(1..=5).map(|n| append(n * 1000, n * 1000 + 1000)).collect::<Vec<_>>().join(";")).await;
    let reports = drain(&lake, &copy(), source_bytes(&lake).await / 2).await;
    let steps: Vec<_> =
        reports.iter().map(|report| (report.rows.read, report.source.unwrap().pending_snapshots)).collect();
    assert_eq!(steps, [(2000, 3), (2000, 1), (1000, 0)]);
    assert_eq!(lake.rows("t").await, lake.rows("s").await);
}

#[tokio::test]
async fn a_first_load_in_parts_is_of_the_snapshot_at_which_it_began() {
    let lake = lake_with(&format!("{}; {}; DELETE FROM s WHERE id % 7 = 0", append(0, 2000), append(2000, 3000))).await;
    let budget = source_bytes(&lake).await / 4;
    let first = within(&lake, &copy(), budget).await.source.unwrap();
    let partial = first.partial.unwrap();
    assert_eq!((first.to_snapshot, first.pending_snapshots), (None, 3));
    assert_eq!((Some(partial.snapshot), partial.of_rows), (lake.head("s").await, 3000));
    assert_eq!(lake.rows("t").await, lake.sql(&format!("SELECT * FROM s WHERE id < {}", partial.rows)).await);

    lake.sql(&format!(
        "{}; CALL system.rewrite_data_files('s', options => map('rewrite-all', 'true'))",
        append(3000, 3010)
    ))
    .await;
    lake.sql("CALL system.expire_snapshots('s', older_than => current_timestamp(), retain_last => 1)").await;
    assert!(drain(&lake, &copy(), budget).await.len() >= 3);
    assert_eq!(lake.rows("t").await, lake.rows("s").await);
}

#[tokio::test]
async fn a_run_with_no_bound_finishes_the_snapshot_and_then_applies_later_ones() {
    let lake = lake_with(&append(0, 1000)).await;
    let applied = within(&lake, &task(UPSERT), 4000).await.rows.inserted;
    lake.sql("INSERT INTO s VALUES (999, 'later')").await;
    let report = lake.run(&task(UPSERT)).await;
    let source = report.source.unwrap();
    assert_eq!((report.rows.inserted, report.rows.updated), (1000 - applied, 1));
    assert_eq!((source.to_snapshot, source.pending_snapshots), (lake.head("s").await, 0));
    assert_eq!(lake.sql("SELECT count(*), max(v) FILTER (WHERE id = 999) FROM t").await, ["1000 later"]);
}

#[tokio::test]
async fn divided_and_undivided_runs_agree() {
    let logics = [
        task(UPSERT),
        task(
            "MERGE INTO t USING s ON t.id <=> s.id WHEN MATCHED AND s.id = 900 THEN DELETE WHEN MATCHED THEN UPDATE SET v = t.v || s.v WHEN NOT MATCHED THEN INSERT *",
        ),
        task("INSERT INTO t SELECT s.id, coalesce(d.v, s.v) FROM s LEFT JOIN d ON s.id = d.id WHERE s.id % 3 < 2"),
        task(
            "INSERT INTO t SELECT id, explode(array(v, 'x')) FROM s UNION ALL SELECT -id, v FROM s WHERE id IN (SELECT id FROM d)",
        ),
        task("INSERT INTO t SELECT id, CAST((SELECT count(*) FROM whole('s')) AS STRING) FROM s"),
        workload("track.table = 's'\ncomponent = 'builtin:upsert'\ntarget = 't'\non = 'id'"),
        workload(&guest_task("echo", "")),
    ];
    for logic in &logics {
        let script = format!("INSERT INTO t SELECT * FROM d; {}; {}", append(500, 1000), append(0, 500));
        let whole = lake_with(&script).await;
        let divided = lake_with(&script).await;
        for more in ["SELECT 1".to_string(), append(700, 1500)] {
            whole.sql(&more).await;
            whole.run(logic).await;
            divided.sql(&more).await;
            assert!(drain(&divided, logic, 8000).await.len() > 1);
            assert_eq!(divided.rows("t").await, whole.rows("t").await, "{:?}", logic.tasks[0].task.logic);
        }
    }
}

#[tokio::test]
async fn what_a_cut_could_change_is_refused_with_the_reason() {
    let merge = |on: &str, clause: &str| task(&format!("MERGE INTO t USING s ON {on} WHEN {clause}"));
    let by_rows = "each row of the interval by itself";
    let by_key = "key is not plain columns";
    let cases = [
        (task("INSERT INTO t SELECT count(*), 'all' FROM s"), by_rows),
        (task("INSERT INTO t SELECT DISTINCT id % 2, 'x' FROM s"), by_rows),
        (task("INSERT INTO t SELECT row_number() OVER (ORDER BY id), v FROM s"), by_rows),
        (task("INSERT INTO t SELECT * FROM s ORDER BY id LIMIT 5"), by_rows),
        (task("INSERT INTO t SELECT a.* FROM s a JOIN s b ON a.id = b.id + 1"), by_rows),
        (task("WITH c AS (SELECT * FROM s) INSERT INTO t SELECT * FROM c WHERE id = (SELECT max(id) FROM c)"), by_rows),
        (task("INSERT INTO t SELECT d.id, s.v FROM d LEFT JOIN s ON s.id = d.id"), by_rows),
        (task("INSERT INTO t SELECT * FROM d WHERE id IN (SELECT id FROM s)"), by_rows),
        (task("INSERT INTO t SELECT * FROM s UNION ALL SELECT * FROM d"), by_rows),
        (task("INSERT INTO t SELECT * FROM s EXCEPT SELECT * FROM d"), by_rows),
        (task("INSERT INTO t SELECT * FROM whole('s')"), by_rows),
        (task("INSERT INTO t SELECT * FROM s WHERE id NOT IN (SELECT id FROM t)"), "reads its target"),
        (merge("t.id = s.id", "NOT MATCHED THEN INSERT VALUES (s.id + 1, s.v)"), by_key),
        (merge("t.id = s.id", "MATCHED THEN UPDATE SET id = t.id + 1"), by_key),
        (merge("t.id = s.id % 10", "NOT MATCHED THEN INSERT *"), by_key),
        (merge("t.id > s.id", "NOT MATCHED THEN INSERT *"), by_key),
        (workload(&format!("track.table = 's'\nlatest.key = 'id'\nsql = '{UPSERT}'")), "`latest` must see all"),
        (
            workload("track = { table = 's', reads = 'changes' }\nsql = 'INSERT INTO t SELECT id, v FROM s'"),
            "reads changes",
        ),
    ];
    let lake = lake_with(&append(0, 1000)).await;
    for (logic, reason) in cases {
        let report = within(&lake, &logic, 4000).await;
        let error = report.error.unwrap_or_else(|| panic!("{:?} was divided", logic.tasks[0].task.logic));
        assert_says(&error.message, &["the first load of `default.s`", "cannot be divided", reason]);
        assert_eq!((error.kind, error.retryable, lake.head("t").await), (ErrorKind::Limit, false, None));
    }
}

#[tokio::test]
async fn a_key_in_two_parts_stops_the_division_before_either_is_applied() {
    let script = format!("{}; INSERT INTO s VALUES (600, 'again')", append(0, 1000));
    let whole = lake_with(&script).await;
    let divided = lake_with(&script).await;
    let refusal = loop {
        if let Some(error) = within(&divided, &task(UPSERT), 4000).await.error {
            break error;
        }
    };
    assert_says(&refusal.message, &["the rest of snapshot", "the same key"]);
    assert_eq!(divided.sql("SELECT count(*) > 0, max(id) < 600 FROM t").await, ["true true"]);
    whole.run(&task(UPSERT)).await;
    divided.run(&task(UPSERT)).await;
    assert_eq!(divided.rows("t").await, whole.rows("t").await);
}

#[tokio::test]
async fn a_run_that_loses_the_race_for_a_part_does_not_repeat_it() {
    let lake = lake_with(&append(0, 1000)).await;
    within(&lake, &copy(), 4000).await;
    let racing = Faults::on(&lake, "t", [Fault::Run(copy().into())]).await;
    assert_eq!(within(&racing, &copy(), 4000).await.write_state, WriteState::Unchanged);
    assert_eq!(lake.rows("t").await, lake.rows("s").await);
}

#[tokio::test]
async fn a_partly_applied_snapshot_that_is_rolled_back_asks_for_a_reset() {
    let lake = lake_with(&append(0, 1)).await;
    lake.run(&copy()).await;
    lake.sql(&append(1, 1000)).await;
    within(&lake, &copy(), 4000).await;
    lake.roll_back("s", 1).await;
    lake.sql(&append(5000, 5001)).await;
    assert_says(&lake.failure(&copy()).await, &["partly applied", "serac reset"]);
}

#[tokio::test]
async fn random_budgets_appends_and_rollbacks_lose_and_double_nothing() {
    for seed in seeds(3) {
        let mut random = StdRng::seed_from_u64(seed);
        let lake = lake_with(&append(0, 900)).await;
        let mut next = 900;
        for _ in 0..20 {
            let versions =
                lake.table("t").await.metadata().current_snapshot().and_then(|head| head.parent_snapshot_id());
            match (random.random_range(0..6), versions) {
                (0 | 1, _) => {
                    let from = next;
                    next += random.random_range(1..600);
                    lake.sql(&append(from, next)).await;
                }
                (2, Some(parent)) => lake.roll_back("t", parent).await,
                _ => assert_eq!(within(&lake, &copy(), random.random_range(1..12_000)).await.status, Status::Succeeded),
            }
        }
        lake.run(&copy()).await;
        assert_eq!(lake.rows("t").await, lake.rows("s").await, "seed {seed}");
    }
}

/// The pace of a first round follows from the aim alone, and the stop is far away, so no clock decides these tests.
fn hurried() -> RunOptions {
    let deadline = Deadline { aim: Deadline::after(Duration::ZERO).aim, ..Deadline::after(Duration::from_secs(3600)) };
    RunOptions { deadline: Some(deadline), ..RunOptions::default() }
}

#[tokio::test]
async fn a_deadline_divides_what_it_may_and_tries_the_rest_whole() {
    let lake = lake_with(&append(0, 1000)).await;
    let report = lake.try_run(&copy(), hurried()).await;
    assert_eq!((report.status, report.rows.inserted), (Status::Succeeded, 1));
    assert_eq!(report.source.unwrap().partial.map(|partial| partial.rows), Some(1));

    let lake = lake_with(&append(0, 1000)).await;
    let report = lake.try_run(&task("INSERT INTO t SELECT count(*), 'all' FROM s"), hurried()).await;
    assert_eq!((report.source.unwrap().pending_snapshots, lake.rows("t").await), (0, vec!["1000 all".into()]));
}

#[tokio::test]
async fn rounds_that_memory_keeps_small_add_up_in_one_report() {
    let lake = lake_with(&append(0, 200_000)).await;
    let small = lake.reopened(Some(16 << 20));
    let budget = source_bytes(&lake).await * 9 / 10;
    let report = within(&small, &task(UPSERT), budget).await;
    let applied = report.source.unwrap().partial.unwrap().rows;
    assert!((179_000..=180_000).contains(&applied), "{applied}");
    assert_eq!((report.rows.inserted, lake.sql("SELECT count(*) FROM t").await), (applied, vec![applied.to_string()]));
    assert!(lake.table("t").await.metadata().snapshots().len() >= 3);
}

#[tokio::test]
async fn a_deadline_that_comes_first_fails_with_the_reason() {
    let lake = lake_with(&append(0, 200_000)).await;
    let endless = workload(&guest_task("loop", "latest.key = 'id'\nlimits.call_time = '1h'"));
    endless.tasks[0].task.validate(&lake.engine, &Default::default()).await.unwrap();
    let deadline = Some(Deadline::after(Duration::from_secs(2)));
    let report = lake.try_run(&endless, RunOptions { deadline, ..RunOptions::default() }).await;
    let error = report.error.unwrap();
    assert_says(&error.message, &["the deadline came before anything was published"]);
    assert_eq!(
        (report.status, report.write_state, error.kind),
        (Status::Failed, WriteState::NotPublished, ErrorKind::Limit)
    );
}

#[tokio::test]
async fn a_later_task_that_the_deadline_leaves_no_time_is_skipped() {
    let lake = lake_with(&append(0, 10)).await;
    let first = "track.table = 's'\nsql = 'INSERT INTO t SELECT * FROM s'";
    let text = workload_text(first) + "\n[[task]]\nname = 'later'\n" + &first.replace("INTO t", "INTO d");
    let deadline = Some(Deadline {
        allowed: Duration::from_secs(60),
        margin: Duration::from_secs(60),
        ..Deadline::after(Duration::ZERO)
    });
    let options = RunOptions { deadline, ..RunOptions::default() };
    let report = Workload::parse(&text, "".as_ref()).unwrap().run(&lake.engine, &options, &mut ()).await;
    assert_eq!(report.tasks.iter().map(|task| task.status).collect::<Vec<_>>(), [Status::Failed, Status::Skipped]);
}
