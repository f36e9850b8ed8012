//! Where a task goes on from, after whatever has happened to its source and its target.

use std::sync::Arc;

use serac_core::report::WriteState;
use serac_core::spec::{Resume, Start};
use serac_task::{RunOptions, Workload};

use crate::support::{Lake, assert_says, workload};

const TABLES: &str = "CREATE TABLE s (n INT); CREATE TABLE t (n INT);";

/// Appends, so that a row which is read twice or never shows in the target.
fn copy(track: &str) -> Workload {
    workload(&format!("track = {{ table = 's'{track} }}\nsql = 'INSERT INTO t SELECT n FROM s'"))
}

async fn append(lake: &Lake, numbers: impl IntoIterator<Item = i32>) {
    for n in numbers {
        lake.sql(&format!("INSERT INTO s VALUES ({n})")).await;
    }
}

/// A lake in which source versions 1 to `last` were each applied by a run of their own.
async fn applied(last: i32) -> Lake {
    let lake = Lake::with(TABLES).await;
    for n in 1..=last {
        append(&lake, [n]).await;
        lake.run(&copy("")).await;
    }
    lake
}

#[tokio::test]
async fn a_run_commits_only_if_the_source_has_moved() {
    let lake = Lake::with(TABLES).await;
    assert_eq!(lake.run(&copy("")).await.write_state, WriteState::Unchanged);
    assert_eq!(lake.head("t").await, None);
    append(&lake, [1]).await;
    let report = lake.run(&copy("")).await;
    assert_eq!((report.write_state, report.source.unwrap().to_snapshot), (WriteState::Published, lake.head("s").await));
    let idle = lake.run(&copy("")).await;
    assert_eq!(
        (idle.write_state, idle.scanned.files, lake.head("t").await),
        (WriteState::Unchanged, 0, report.snapshot)
    );
}

#[tokio::test]
async fn a_first_run_reads_the_source_as_it_stands() {
    let lake =
        Lake::with(&format!("{TABLES} INSERT INTO s VALUES (1), (2), (3); UPDATE s SET n = 9 WHERE n = 1")).await;
    lake.run(&copy("")).await;
    assert_eq!(lake.rows("t").await, ["2", "3", "9"]);
    let key = format!("serac.reader.workload/task@{}", lake.table("t").await.metadata().uuid());
    assert_says(lake.table("s").await.property(&key).unwrap(), &[r#""name":"t""#]);
}

#[tokio::test]
async fn each_form_of_start_skips_what_came_before_it() {
    for (start, expected) in [
        ("'now'", &["4"][..]),
        ("{ after_snapshot = 'ID' }", &["2", "3", "4"]),
        ("{ after_time = 2001-01-01 }", &["1", "2", "3", "4"]),
    ] {
        let lake = Lake::with(TABLES).await;
        append(&lake, [1]).await;
        let task = copy(&format!(", start = {}", start.replace("ID", &lake.head("s").await.unwrap().to_string())));
        append(&lake, [2, 3]).await;
        assert_eq!(lake.run(&task).await.write_state, WriteState::Published);
        append(&lake, [4]).await;
        lake.run(&task).await;
        assert_eq!(lake.rows("t").await, expected, "{start}");
    }
}

#[tokio::test]
async fn starting_now_on_an_empty_source_loses_no_later_row() {
    let lake = Lake::with(TABLES).await;
    let task = copy(", start = 'now'");
    assert_eq!(lake.run(&task).await.write_state, WriteState::Published);
    append(&lake, [1]).await;
    lake.run(&task).await;
    assert_eq!(lake.rows("t").await, ["1"]);
}

#[tokio::test]
async fn a_backlog_drains_in_bounded_steps() {
    let lake = applied(1).await;
    append(&lake, 2..=4).await;
    for (pending, rows) in [(1, 3), (0, 4)] {
        let report = lake.try_run(&copy(""), RunOptions { max_snapshots: Some(2), ..RunOptions::default() }).await;
        assert_eq!((report.source.unwrap().pending_snapshots, lake.rows("t").await.len()), (pending, rows));
    }
}

#[tokio::test]
async fn a_branch_is_followed_apart_from_main() {
    let lake = Lake::with(&format!("{TABLES} INSERT INTO s VALUES (1); ALTER TABLE s CREATE BRANCH b")).await;
    lake.run(&copy(", branch = 'b'")).await;
    lake.sql("INSERT INTO s VALUES (2); INSERT INTO s.branch_b VALUES (3)").await;
    lake.run(&copy(", branch = 'b'")).await;
    assert_eq!(lake.rows("t").await, ["1", "3"]);
    assert_says(&lake.failure(&copy("")).await, &["branch `b`", "serac reset"]);
}

#[tokio::test]
async fn a_rewrite_of_the_source_stops_the_task_unless_it_is_to_be_skipped() {
    let lake = applied(1).await;
    lake.sql("UPDATE s SET n = 7; INSERT INTO s VALUES (2)").await;
    assert_says(&lake.failure(&copy("")).await, &["reads = \"changes\"", "skip_rewrites"]);
    lake.run(&copy(", skip_rewrites = true")).await;
    assert_eq!(lake.rows("t").await, ["1", "2"]);
}

#[tokio::test]
async fn expiry_of_what_was_read_does_no_harm() {
    let lake = applied(3).await;
    append(&lake, [4]).await;
    lake.expire("s", &[1, 2, 3]).await;
    lake.run(&copy("")).await;
    assert_eq!(lake.rows("t").await, ["1", "2", "3", "4"]);
}

#[tokio::test]
async fn our_own_expiry_keeps_what_was_not_read() {
    let lake = applied(2).await;
    append(&lake, [3, 4]).await;
    lake.sql("CALL system.expire_snapshots('s', TIMESTAMP '2999-01-01', 1)").await;
    assert_eq!(lake.sql("SELECT count(*) FROM s.snapshots").await, ["3"]);
    lake.run(&copy("")).await;
    assert_eq!(lake.rows("t").await, ["1", "2", "3", "4"]);
}

#[tokio::test]
async fn expiry_of_what_was_not_read_stops_the_task_until_a_reset() {
    let lake = applied(1).await;
    let task = copy("");
    append(&lake, [2, 3]).await;
    lake.expire("s", &[1, 2]).await;
    assert_says(&lake.failure(&task).await, &["expired before they were read", "serac reset"]);
    task.tasks[0].task.reset(&lake.engine, Resume::At(Start::Now), false, &Arc::default()).await.unwrap();
    append(&lake, [4]).await;
    lake.run(&task).await;
    assert_eq!(lake.rows("t").await, ["1", "4"]);
}

#[tokio::test]
async fn a_rolled_back_or_recreated_source_stops_the_task() {
    let lake = applied(2).await;
    lake.roll_back("s", 1).await;
    assert_says(&lake.failure(&copy("")).await, &["rolled back", "serac reset"]);
    append(&lake, [3]).await;
    assert_says(&lake.failure(&copy("")).await, &["rolled back"]);
    lake.sql("DROP TABLE s; CREATE TABLE s (n INT); INSERT INTO s VALUES (1)").await;
    assert_says(&lake.failure(&copy("")).await, &["recreated", "serac reset"]);
}

#[tokio::test]
async fn progress_follows_a_rollback_of_the_target() {
    let lake = applied(3).await;
    lake.roll_back("t", 1).await;
    assert_eq!(lake.run(&copy("")).await.rows.read, 2);
    assert_eq!(lake.rows("t").await, ["1", "2", "3"]);
}

#[tokio::test]
async fn a_rollback_to_before_the_first_run_starts_the_task_again() {
    let lake = Lake::with(&format!("{TABLES} INSERT INTO t VALUES (0); INSERT INTO s VALUES (1)")).await;
    lake.run(&copy("")).await;
    lake.roll_back("t", 1).await;
    lake.run(&copy("")).await;
    assert_eq!(lake.rows("t").await, ["0", "1"]);
}

#[tokio::test]
async fn progress_outlives_the_snapshot_that_recorded_it() {
    let lake = applied(1).await;
    lake.sql("INSERT INTO t VALUES (8); INSERT INTO t VALUES (9)").await;
    lake.expire("t", &[1]).await;
    assert!(lake.run(&copy("")).await.notices.is_empty());
    lake.expire("t", &[2]).await;
    let report = lake.run(&copy("")).await;
    assert_eq!(report.write_state, WriteState::Unchanged);
    assert!(report.notices.is_empty());
    assert_eq!(lake.rows("t").await, ["1", "8", "9"]);
}

#[tokio::test]
async fn a_rollback_of_the_target_is_not_hidden_by_later_expiry() {
    let lake = applied(2).await;
    lake.roll_back("t", 1).await;
    lake.sql("INSERT INTO t VALUES (8)").await;
    lake.expire("t", &[1]).await;
    lake.sql("INSERT INTO t VALUES (9)").await;
    lake.expire("t", &[2, 3]).await;
    lake.run(&copy("")).await;
    assert_eq!(lake.rows("t").await, ["1", "2", "8", "9"]);
}

#[tokio::test]
async fn a_marker_of_an_unknown_version_is_refused() {
    let lake = Lake::with(&format!("{TABLES} INSERT INTO s VALUES (1)")).await;
    let marker = [("serac.progress.workload/task".to_string(), r#"{"version":99}"#.to_string())];
    _ = lake.table("t").await.changed(|table| table.set_properties(marker.into())).unwrap().commit().await.unwrap();
    assert_says(&lake.failure(&copy("")).await, &["format version 99", "upgrade Serac"]);
}

#[tokio::test]
async fn a_renamed_task_keeps_its_progress_by_id_and_otherwise_must_say_where_to_start() {
    let lake = applied(1).await;
    append(&lake, [2]).await;
    let renamed = |id: &str| {
        let text = format!(
            "name = 'workload'\n[[task]]\nname = 'new'\n{id}\ntrack.table = 's'\nsql = 'INSERT INTO t SELECT n FROM s'"
        );
        Workload::parse(&text, "".as_ref()).unwrap()
    };
    assert_says(&lake.failure(&renamed("")).await, &["workload/task", "`start`"]);
    lake.run(&renamed("id = 'task'")).await;
    assert_eq!(lake.rows("t").await, ["1", "2"]);
}

#[tokio::test]
async fn whole_reads_the_tracked_table_as_it_was_at_the_end_of_the_interval() {
    let lake = Lake::with(&format!("{TABLES} INSERT INTO s VALUES (1)")).await;
    let total = workload("track.table = 's'\nsql = \"INSERT OVERWRITE t SELECT sum(n) FROM whole('s')\"");
    lake.run(&total).await;
    append(&lake, [10, 100]).await;
    lake.try_run(&total, RunOptions { max_snapshots: Some(1), ..RunOptions::default() }).await;
    assert_eq!(lake.rows("t").await, ["11"]);
}

#[tokio::test]
async fn a_snapshot_records_what_made_it() {
    let lake = Lake::with(&format!("{TABLES} CREATE TABLE other AS SELECT 1 AS n; INSERT INTO s VALUES (1)")).await;
    lake.run(&workload("track.table = 's'\ncomponent = 'builtin:upsert'\ntarget = 't'\nsource = 'SELECT n FROM s JOIN other USING (n)'\non = 'n'")).await;
    let recorded = "SELECT left(summary['serac.spec'], 7), left(summary['serac.component'], 7), summary['serac.read.default.other'] FROM t.snapshots";
    assert_eq!(lake.sql(recorded).await, [format!("sha256: sha256: {}", lake.head("other").await.unwrap())]);
}

#[tokio::test]
async fn a_task_that_reads_only_the_whole_table_follows_deletes() {
    for track in ["", "track.skip_rewrites = true"] {
        let lake = Lake::with(&format!("{TABLES} INSERT INTO s VALUES (1), (2)")).await;
        let mirror = "MERGE INTO t USING whole('s') s ON t.n = s.n WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE THEN DELETE";
        let mirror = workload(&format!("track.table = 's'\n{track}\nsql = \"{mirror}\""));
        lake.run(&mirror).await;
        lake.sql("DELETE FROM s WHERE n = 1").await;
        lake.run(&mirror).await;
        assert_eq!(lake.rows("t").await, ["2"]);
    }
}
