//! What the pipeline does with a component's plan and actions.

use serac_core::report::WriteState;
use serac_task::{RunOptions, Workload};

use crate::support::{Lake, assert_says, guest_task, workload};

fn upsert(keys: &str) -> Workload {
    workload(&format!("track.table = 's'\ncomponent = 'builtin:upsert'\ntarget = 't'\non = 'id'\n{keys}"))
}

#[tokio::test]
async fn every_type_passes_through_the_sandbox_unchanged() {
    let columns = "(id INT, b BOOLEAN, l BIGINT, f FLOAT, d DOUBLE, m DECIMAL(20, 3), dt DATE, tm TIME, ts TIMESTAMP, ntz TIMESTAMP_NTZ_NS,
        u UUID, fx FIXED(1), bin BINARY, deep STRUCT<Tags: ARRAY<STRING>, by_name: MAP<STRING, STRUCT<n: INT>>>) TBLPROPERTIES ('format-version' = '3')";
    let lake = Lake::with(&format!(
        "CREATE TABLE s {columns}; CREATE TABLE t {columns}; INSERT INTO t (id, b) VALUES (1, false), (2, true); INSERT INTO s (id) VALUES (2), (3);
         INSERT INTO s VALUES (1, true, -1, 0.5, 1e300, 1.001, '1969-01-01', '23:59:59.5', '2026-01-01', '2026-01-01 00:00:00.000000001',
           'f79c3e09-677c-4bbd-a479-3f349cb785e7', X'00', X'ff00', struct(array('é', NULL), map('k', struct(1), 'none', NULL)))"
    ))
    .await;
    lake.run(&workload(&guest_task("echo", "on = 'id'"))).await;
    assert_eq!(lake.rows("t").await, lake.rows("s").await);
}

#[tokio::test]
async fn an_upsert_matches_names_in_any_case_casts_values_and_keeps_other_columns() {
    let lake = Lake::with(
        "CREATE TABLE s (ID INT, Amount DECIMAL(4, 1)); CREATE TABLE t (own STRING, amount DOUBLE, id BIGINT);
         INSERT INTO t VALUES ('a', 0, 1), ('b', 0, 1); INSERT INTO s VALUES (1, 1.5), (2, NULL), (NULL, 3), (NULL, 3)",
    )
    .await;
    lake.run(&upsert("")).await;
    assert_eq!(lake.rows("t").await, ["NULL 3.0 NULL", "NULL 3.0 NULL", "NULL NULL 2", "a 1.5 1", "b 1.5 1"]);
}

#[tokio::test]
async fn a_repeated_key_fails_even_if_it_matches_nothing() {
    let lake =
        Lake::with("CREATE TABLE s (id INT); CREATE TABLE t (id INT); INSERT INTO s VALUES (41), (5), (41)").await;
    assert_says(&lake.failure(&upsert("")).await, &["multiple source rows", "id = 41", "latest"]);
}

#[tokio::test]
async fn a_new_source_column_fails_or_is_ignored_or_is_added() {
    let lake = Lake::with(
        "CREATE TABLE s (id INT, Extra STRING, p STRUCT<a: INT>); CREATE TABLE t (id INT, p STRUCT<a: INT>); INSERT INTO s VALUES (1, 'x', struct(1))",
    )
    .await;
    assert_says(&lake.failure(&upsert("")).await, &["`Extra`", "new_columns"]);
    lake.run(&upsert("new_columns = 'ignore'")).await;
    lake.sql("ALTER TABLE s ADD COLUMN p.b INT; INSERT INTO s VALUES (2, 'y', struct(2, 3))").await;
    lake.run(&upsert("new_columns = 'add'")).await;
    assert_eq!(lake.rows("t").await, [r#"1 {"a":1,"b":null} NULL"#, r#"2 {"a":2,"b":3} y"#]);
    assert_eq!(lake.sql("SHOW COLUMNS IN t").await, ["Extra", "id", "p"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_repeats_of_a_key_come_in_one_batch_however_many_they_are() {
    let lake = Lake::with(
        "CREATE TABLE t AS SELECT id, 1000000L AS n FROM range(2); CREATE TABLE s AS SELECT IF(id % 2 = 0, id % 8, id) AS id, 1L AS n FROM range(160000);
         INSERT INTO s VALUES (NULL, 1), (NULL, 1)",
    )
    .await;
    lake.run(&workload(&guest_task("sum-repeats", "on = 'id'"))).await;
    assert_eq!(
        lake.sql("SELECT * FROM t WHERE id < 4 OR id IS NULL").await,
        ["0 1020000", "1 1000001", "2 20000", "3 1", "NULL 1", "NULL 1"]
    );
    assert_eq!(lake.sql("SELECT count(*), sum(n) FROM t").await, ["80006 2160002"]);
}

#[tokio::test]
async fn repeats_follow_order_by_and_then_commit_order() {
    let lake = Lake::with(
        "CREATE TABLE s (id INT, v STRING, seq INT, at TIMESTAMP);
         CREATE TABLE t (id INT, v STRING, start_date TIMESTAMP, end_date TIMESTAMP, is_current BOOLEAN);
         INSERT INTO s VALUES (1, 'second', 2, '2026-01-02'); INSERT INTO s VALUES (1, 'third', 2, '2026-01-03'), (1, 'first', 1, '2026-01-01')",
    )
    .await;
    lake.run(&workload("track.table = 's'\ncomponent = 'builtin:scd2'\ntarget = 't'\non = 'id'\norder_by = 'SEQ'\nconfig.time_column = 'at'\nnew_columns = 'ignore'")).await;
    assert_eq!(
        lake.sql("SELECT v, day(start_date), day(end_date) FROM t").await,
        ["first 1 2", "second 2 3", "third 3 NULL"]
    );
}

#[tokio::test]
async fn a_target_filter_confines_the_join_and_one_row_may_cause_two_actions() {
    let lake = Lake::with(
        "CREATE TABLE s (id INT, v STRING); CREATE TABLE t (id INT, v STRING, is_current BOOLEAN);
         INSERT INTO t VALUES (1, 'a', false), (1, 'b', true), (2, 'c', false); INSERT INTO s VALUES (1, 'x'), (2, 'y')",
    )
    .await;
    let rows = lake.run(&workload(&guest_task("history", "on = 'id'"))).await.rows;
    assert_eq!((rows.inserted, rows.updated), (2, 1));
    assert_eq!(lake.rows("t").await, ["1 a false", "1 b false", "1 x true", "2 c false", "2 y true"]);
}

#[tokio::test]
async fn a_transform_only_appends() {
    let lake = Lake::with("CREATE TABLE s (id INT); CREATE TABLE t (id INT, n INT); INSERT INTO t VALUES (1, 0); INSERT INTO s VALUES (1), (1)").await;
    lake.run(&workload(&guest_task("echo", "source = 'SELECT id, 7Y AS n FROM s'"))).await;
    assert_eq!(lake.rows("t").await, ["1 0", "1 7", "1 7"]);
}

#[tokio::test]
async fn a_dry_run_shows_the_actions_and_makes_nothing() {
    let lake = Lake::with(
        "CREATE TABLE s (id INT, n BIGINT, more INT); CREATE TABLE t (id INT, n BIGINT, own STRING);
         INSERT INTO t VALUES (1, 0, 'kept'); INSERT INTO s VALUES (1, 5, 0), (2, 6, 0), (3, -1, 0)",
    )
    .await;
    let before = lake.table("t").await;
    let task = workload(&guest_task("reject-negative", "on = 'id'\nrejects = 'bad'\nnew_columns = 'add'"));
    let report = lake.try_run(&task, RunOptions { is_dry: true, ..RunOptions::default() }).await;
    let shown: Vec<_> = report.preview.iter().map(|shown| format!("{} {}", shown.action, shown.row)).collect();
    let expected = [
        r#"update {"id":1,"n":5,"own":"kept","more":0}"#,
        r#"insert {"id":2,"n":6,"own":null,"more":0}"#,
        r#"reject {"reason":"n is negative: -1","row":{"id":3,"n":-1,"more":0}}"#,
    ];
    assert_eq!((shown, report.write_state), (expected.map(String::from).into(), WriteState::NotPublished));
    assert!(lake.table("t").await.has_base_of(&before));
    assert_eq!((lake.data_files("t"), lake.sql("SHOW TABLES").await.len()), (1, 2));
}
