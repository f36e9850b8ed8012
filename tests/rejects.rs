//! A rejected row reaches the rejects table exactly once.

use serac_core::report::WriteState;
use serac_task::{RunOptions, Workload};

use crate::support::{Fault, Faults, Lake, assert_says, guest_task, workload};

const TABLES: &str = "
    CREATE TABLE s (id INT, n BIGINT); CREATE TABLE t (id INT, n BIGINT);
    INSERT INTO t VALUES (2, 0), (2, 0); INSERT INTO s VALUES (1, 1), (2, -2), (3, -3)";
const REASONS: &str = "SELECT reason FROM bad";
const BOTH: [&str; 2] = ["n is negative: -2", "n is negative: -3"];

fn task(keys: &str) -> Workload {
    workload(&guest_task("reject-negative", &format!("on = 'id'\n{keys}")))
}

/// With its rejects table made, so that the next commit to that table is an append.
async fn prepared() -> Lake {
    Lake::with(&format!("{TABLES}; CREATE TABLE bad (reason STRING, `row` STRING, run_id STRING, source_snapshot_id STRING, rejected_at TIMESTAMP, rejected_by STRING, stage STRING, retry_id STRING)")).await
}

#[tokio::test]
async fn rejected_rows_are_kept_with_their_reason_run_and_snapshot_and_the_others_go_through() {
    let lake = Lake::with(TABLES).await;
    let report = task("rejects = 'bad'").run(&lake.engine, &RunOptions::default(), &mut ()).await;
    assert_eq!(
        (report.tasks[0].rows.rejected, lake.rows("t").await),
        (2, ["1 1", "2 0", "2 0"].map(String::from).into())
    );
    let run = report.id;
    let snapshot = lake.head("s").await.unwrap();
    let expected = [2, 3].map(|n| format!(r#"n is negative: -{n} {{"id":{n},"n":-{n}}} {run} {snapshot} true"#));
    assert_eq!(
        lake.sql("SELECT reason, `row`, run_id, source_snapshot_id, rejected_at <= now() FROM bad").await,
        expected
    );
}

#[tokio::test]
async fn a_reject_fails_the_run_without_a_table_for_it_or_past_the_limit() {
    let lake = Lake::with(TABLES).await;
    assert_says(&lake.failure(&task("")).await, &["n is negative: -2", r#"{"id":2,"n":-2}"#, "`rejects`"]);
    assert_says(&lake.failure(&task("rejects = 'bad'\nmax_rejects = 1")).await, &["`max_rejects` of 1"]);
    assert_eq!((lake.rows("bad").await.len(), lake.data_files("bad")), (0, 0));
    lake.run(&task("rejects = 'bad'\nmax_rejects = 2")).await;
}

#[tokio::test]
async fn the_next_run_finishes_the_append_that_a_dead_one_left() {
    let lake = prepared().await;
    let task = task("rejects = 'bad'");
    let report = Faults::on(&lake, "bad", [Fault::Death]).await.try_run(&task, RunOptions::default()).await;
    assert_eq!(
        (report.write_state, report.error.is_some(), lake.rows("bad").await.len()),
        (WriteState::Published, true, 0)
    );
    lake.sql("INSERT INTO s VALUES (4, -4)").await;
    for _ in 0..2 {
        lake.run(&task).await;
        assert_eq!(lake.sql(REASONS).await, [BOTH[0], BOTH[1], "n is negative: -4"]);
    }
}

#[tokio::test]
async fn races_and_lost_answers_on_either_table_double_no_reject() {
    let task = task("rejects = 'bad'");
    for table in ["t", "bad"] {
        for fault in [Fault::Run(task.clone().into()), Fault::LostReply, Fault::LostRequest, Fault::LateLanding] {
            let lake = prepared().await;
            Faults::on(&lake, table, [fault]).await.run(&task).await;
            assert_eq!(lake.sql(REASONS).await, BOTH);
        }
    }
}

#[tokio::test]
async fn rejects_that_were_cleared_stay_cleared() {
    let lake = prepared().await;
    let task = task("rejects = 'bad'");
    lake.run(&task).await;
    lake.sql("DELETE FROM bad").await;
    lake.run(&task).await;
    assert_eq!(lake.rows("bad").await.len(), 0);
}

#[tokio::test]
async fn tasks_of_one_name_with_two_targets_share_a_rejects_table() {
    let lake = Lake::with(&format!("{TABLES}; CREATE TABLE u (id INT, n BIGINT)")).await;
    let keys = guest_task("reject-negative", "on = 'id'\nrejects = 'bad'");
    for keys in [keys.clone(), keys.replace("target = 't'", "target = 'u'")].iter().cycle().take(4) {
        lake.run(&workload(keys)).await;
    }
    assert_eq!(lake.rows("bad").await.len(), 2 * BOTH.len());
}
