//! Other commits, and lost answers, at the moment of a commit.

use serac_core::ErrorKind;
use serac_core::report::WriteState;
use serac_task::{RunOptions, Workload};

use crate::support::{Fault, Faults, Lake, workload};

const TABLES: &str = "
    CREATE TABLE s (id INT, n INT); CREATE TABLE t (id INT, n INT);
    INSERT INTO t VALUES (1, 1), (2, 2); INSERT INTO s VALUES (1, 10), (3, 30)";
const ADD: &str =
    "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = t.n + s.n WHEN NOT MATCHED THEN INSERT *";
const COMPACT: &str = "CALL system.rewrite_data_files('t', options => map('rewrite-all', 'true'))";
const ADDED_ONCE: [&str; 3] = ["1 11", "2 2", "3 30"];

fn add() -> Workload {
    workload(&format!("track.table = 's'\nsql = '{ADD}'"))
}

/// The target after one run that meets `faults`, and how many data files the run opened.
async fn after(faults: impl IntoIterator<Item = Fault>) -> (Vec<String>, u64) {
    let lake = Lake::with(TABLES).await;
    let report = Faults::on(&lake, "t", faults).await.run(&add()).await;
    assert_eq!(lake.run(&add()).await.write_state, WriteState::Unchanged);
    (lake.rows("t").await, report.scanned.files)
}

#[tokio::test]
async fn work_is_reused_after_commits_that_cannot_affect_it() {
    let (rows, files) =
        after([Fault::Sql("INSERT INTO t VALUES (8, 0)"), Fault::Sql("INSERT INTO t VALUES (9, 0)")]).await;
    assert_eq!(rows, ["1 11", "2 2", "3 30", "8 0", "9 0"]);
    assert_eq!(files, after([]).await.1);
}

#[tokio::test]
async fn work_is_done_again_after_a_commit_that_may_affect_it() {
    let cases = [
        ("INSERT INTO t VALUES (3, 3)", &["1 11", "2 2", "3 33"][..]),
        ("UPDATE t SET n = 5 WHERE id = 1", &["1 15", "2 2", "3 30"]),
        ("DELETE FROM t WHERE id = 2", &["1 11", "3 30"]),
        ("INSERT OVERWRITE t SELECT * FROM t", &ADDED_ONCE),
        (COMPACT, &ADDED_ONCE),
        ("ALTER TABLE t ALTER COLUMN n FIRST", &["11 1", "2 2", "30 3"]),
        ("DROP TABLE t; CREATE TABLE t (id INT, n INT)", &["1 10", "3 30"]),
    ];
    for (other, expected) in cases {
        assert_eq!(after([Fault::Sql(other)]).await.0, expected, "{other}");
    }
}

#[tokio::test]
async fn a_run_that_loses_a_race_for_its_interval_applies_nothing_and_leaves_no_file() {
    let lake = Lake::with(TABLES).await;
    let alone = Lake::with(TABLES).await;
    let report = Faults::on(&lake, "t", [Fault::Run(add().into())]).await.run(&add()).await;
    assert_eq!(
        (report.write_state, lake.rows("t").await),
        (WriteState::Unchanged, ADDED_ONCE.map(String::from).into())
    );
    alone.run(&add()).await;
    assert_eq!(lake.data_files("t"), alone.data_files("t"));
}

#[tokio::test]
async fn a_commit_with_no_answer_is_applied_once() {
    let histories = [
        vec![Fault::LostReply],
        vec![Fault::LostRequest],
        vec![Fault::LateLanding],
        vec![Fault::LostRequest, Fault::LostReply],
    ];
    for faults in histories {
        assert_eq!(after(faults.clone()).await.0, ADDED_ONCE);
        let lake = Lake::with(TABLES).await;
        Faults::on(&lake, "t", faults).await.sql(ADD).await;
        assert_eq!(lake.rows("t").await, ADDED_ONCE);
    }
}

#[tokio::test]
async fn an_outcome_that_stays_open_is_called_unknown_and_keeps_its_files() {
    let lake = Lake::with(TABLES).await;
    let faulty = Faults::on(&lake, "t", vec![Fault::LostRequest; 3].into_iter().chain([Fault::LateLanding])).await;
    let report = faulty.try_run(&add(), RunOptions::default()).await;
    let error = report.error.unwrap();
    assert_eq!(
        (report.write_state, error.kind, error.retryable),
        (WriteState::Unknown, ErrorKind::UnknownOutcome, true)
    );
    // The lost commit lands now, during the next run.
    assert_eq!(faulty.run(&add()).await.write_state, WriteState::Unchanged);
    assert_eq!(lake.rows("t").await, ADDED_ONCE);
}

#[tokio::test]
async fn two_insert_only_merges_of_one_key_leave_one_row() {
    const FIRST: &str = "MERGE INTO t USING (SELECT 1 AS id, 'a' AS p) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *";
    for partitioning in ["", "PARTITIONED BY (p)"] {
        let lake = Lake::with(&format!("CREATE TABLE t (id INT, p STRING) {partitioning}")).await;
        Faults::on(&lake, "t", [Fault::Sql(FIRST)]).await.sql(&FIRST.replace("'a'", "'b'")).await;
        assert_eq!(lake.rows("t").await, ["1 a"]);
    }
}

#[tokio::test]
async fn a_statement_that_depends_on_the_whole_target_sees_a_concurrent_append() {
    let cases = [
        ("INSERT INTO t SELECT 0, count(*) FROM t", &["0 3", "1 1", "2 2", "9 9"][..]),
        ("MERGE INTO t USING s ON t.id = s.id WHEN NOT MATCHED BY SOURCE THEN DELETE", &["1 1"]),
        ("DELETE FROM t WHERE id > 1", &["1 1"]),
        ("INSERT OVERWRITE t VALUES (5, 5)", &["5 5"]),
    ];
    for (statement, expected) in cases {
        let lake = Lake::with(TABLES).await;
        Faults::on(&lake, "t", [Fault::Sql("INSERT INTO t VALUES (9, 9)")]).await.sql(statement).await;
        assert_eq!(lake.rows("t").await, expected, "{statement}");
    }
}

#[tokio::test]
async fn a_rewrite_does_not_bring_back_a_row_that_was_deleted_meanwhile() {
    for rewrite in ["INSERT OVERWRITE t SELECT * FROM t", COMPACT] {
        for version in [2, 3] {
            let lake =
                Lake::with(&format!("{TABLES}; ALTER TABLE t SET TBLPROPERTIES ('format-version' = '{version}')"))
                    .await;
            Faults::on(&lake, "t", [Fault::Sql("DELETE FROM t WHERE id = 2")]).await.sql(rewrite).await;
            assert_eq!(lake.rows("t").await, ["1 1"], "{rewrite}");
        }
    }
}

#[tokio::test]
async fn an_update_keeps_the_row_id_that_another_commit_gave_after_an_upgrade() {
    let lake = Lake::with(&format!("{TABLES}; ALTER TABLE t SET TBLPROPERTIES ('format-version' = '3')")).await;
    Faults::on(&lake, "t", [Fault::Sql("INSERT INTO t VALUES (9, 9)")]).await.sql(ADD).await;
    let changes = lake.sql("SELECT _change_type FROM table_changes('t', 3) WHERE id = 1").await;
    assert_eq!(changes, ["update_postimage", "update_preimage"]);
}

#[tokio::test]
async fn an_update_that_a_compaction_overtakes_leaves_its_row_once() {
    let lake = Lake::with(TABLES).await;
    Faults::on(&lake, "t", [Fault::Sql(COMPACT)]).await.sql("UPDATE t SET n = n + 1 WHERE id = 1").await;
    assert_eq!(lake.rows("t").await, ["1 2", "2 2"]);
}

#[tokio::test]
async fn a_steady_appender_of_keys_between_ours_does_not_make_a_run_start_again() {
    let lake = Lake::with(&TABLES.replace("(3, 30)", "(5, 50)")).await;
    let appends = vec![Fault::Sql("INSERT INTO t VALUES (0, 0), (3, 0), (9, 0)"); 8];
    let report = Faults::on(&lake, "t", appends).await.run(&add()).await;
    assert_eq!(lake.sql("SELECT * FROM t WHERE n > 0").await, ["1 11", "2 2", "5 50"]);
    assert_eq!(lake.sql("SELECT count(*) FROM t WHERE n = 0").await, ["24"]);
    // The source's file, the target's, and each appended file once.
    assert_eq!(report.scanned.files, after([]).await.1 + 8);
}

#[tokio::test]
async fn processes_that_race_or_are_killed_apply_each_row_once() {
    let lake = Lake::with(TABLES).await;
    lake.write(
        "w.toml",
        crate::support::workload_text(&format!("track.table = 's'\nlatest.key = 'id'\nsql = '{ADD}'")),
    );
    for round in 0..8 {
        let start = || lake.command(&["run", "w.toml"]).stdout(std::process::Stdio::null()).spawn().unwrap();
        let [mut killed, mut first, mut second] = [start(), start(), start()];
        std::thread::sleep(std::time::Duration::from_millis(round * 25));
        killed.kill().and_then(|()| killed.wait()).unwrap();
        assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
        lake.sql("INSERT INTO s VALUES (2, 100)").await;
    }
    assert_eq!(lake.rows("t").await, ["1 11", "2 702", "3 30"]);
}
