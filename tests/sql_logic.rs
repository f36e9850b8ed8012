//! Views in tasks, parameters, and definitions as text.

use serac_core::report::Status;
use serac_task::RunOptions;

use crate::support::{Lake, assert_says, workload};

#[tokio::test]
async fn a_view_over_the_tracked_table_sees_the_interval() {
    let lake = Lake::with(
        "CREATE TABLE s (id BIGINT); CREATE TABLE t (id BIGINT);
         CREATE VIEW even AS SELECT * FROM s WHERE id % 2 = 0;
         CREATE VIEW tens AS SELECT id * 10 AS id FROM even;
         INSERT INTO s VALUES (1), (2)",
    )
    .await;
    let task = workload("track.table = 's'\nsql = 'INSERT INTO t SELECT * FROM tens'");
    lake.run(&task).await;
    lake.sql("INSERT INTO s VALUES (3), (4)").await;
    assert_eq!(lake.run(&task).await.rows.inserted, 1);
    assert_eq!(lake.rows("t").await, ["20", "40"]);
}

#[tokio::test]
async fn a_commit_is_divided_only_if_the_view_treats_each_row_by_itself() {
    for (view, status) in [("SELECT id FROM s", Status::Succeeded), ("SELECT max(id) AS id FROM s", Status::Failed)] {
        let lake = Lake::with(&format!(
            "CREATE TABLE s AS SELECT id, md5(string(id)) AS v FROM range(5000); CREATE TABLE t (id BIGINT);
             CREATE VIEW v AS {view}"
        ))
        .await;
        let task = workload("track.table = 's'\nsql = 'INSERT INTO t SELECT * FROM v'");
        let report = lake.try_run(&task, RunOptions { max_bytes: Some(20_000), ..RunOptions::default() }).await;
        assert_eq!(report.status, status, "{view}");
        assert!(report.rows.inserted < 5000);
    }
}

#[tokio::test]
async fn a_table_is_shown_as_it_was_declared() {
    let columns = "(id int NOT NULL DEFAULT -1, day date DEFAULT CAST('2026-01-02' AS date), \
                   home struct<city:string NOT NULL COMMENT 'where',zip:int>)";
    let lake = Lake::with(&format!("CREATE TABLE t {columns}")).await;
    assert_says(&lake.sql("SHOW CREATE TABLE t").await[0], &[columns]);
}

#[test]
fn a_parameter_is_a_value_or_a_name_and_never_sql() {
    let lake = Lake::new();
    let script = "CREATE TABLE IDENTIFIER(:table) (id INT, note STRING);
                  INSERT INTO IDENTIFIER(:table) VALUES (:id, :note);
                  SELECT id + 1 AS next, note FROM notes WHERE id = :id LIMIT :id";
    let values = ["--var", "table=notes", "--var", "id=7", "--var", "note=a=b'); DROP TABLE notes; --"];
    let output = lake.serac(&[&["sql", "--format", "jsonl", script], &values[..]].concat(), 0);
    assert_eq!(output.out, "{\"next\":8,\"note\":\"a=b'); DROP TABLE notes; --\"}\n");

    let smuggled = lake.serac(&["sql", "SELECT * FROM IDENTIFIER(:table)", "--var", "table=notes WHERE id = 7"], 1);
    assert_says(&smuggled.err, &["notes WHERE id = 7"]);
    assert_says(&lake.serac(&["sql", "SELECT :absent"], 1).err, &["absent"]);
    assert_says(&lake.serac(&["sql", "SELECT 1", "--var", "bare"], 2).err, &["NAME=VALUE"]);
    let stored = lake.serac(&["sql", "CREATE VIEW v AS SELECT :id AS id", "--var", "id=1"], 1);
    assert_says(&stored.err, &["a stored view cannot use a parameter"]);
}
