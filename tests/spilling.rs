//! Work that is larger than the memory limit.

use serac_core::ErrorKind;

use crate::support::{Lake, assert_says, guest_task, workload};

const WIDE_ROWS: &str = "SELECT id, concat(id, repeat('x', 400)) AS text FROM range(250000)";
const SMALL_MEMORY: usize = 64 << 20;
/// Less than the source of [`TABLES`].
const TINY_MEMORY: usize = 8 << 20;

/// Half of the source's keys are in the target, and a third of the target's are not in the source.
const TABLES: &str = "
    CREATE TABLE s AS SELECT id, id % 7 AS n, concat(id, repeat('x', 300)) AS text FROM range(10000, 50000);
    CREATE TABLE t AS SELECT id, -1L AS n, 'old' AS text FROM range(30000)";
const TOTALS: &str = "SELECT count(*), count(DISTINCT id), sum(id * n), sum(hash(id, n, text)) FROM t";
const UPSERT: &str = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";

fn has_spilled(notices: &[String]) -> bool {
    notices.iter().any(|notice| notice.contains("temporary folder"))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_partitioned_write_and_a_feed_spill() {
    let lake = Lake::new().reopened(Some(SMALL_MEMORY));
    lake.sql(&format!("CREATE TABLE t PARTITIONED BY (bucket(20, id)) AS {WIDE_ROWS}")).await;
    assert_eq!(lake.sql("SELECT count(*), sum(record_count) FROM t.files").await, ["20 250000"]);
    lake.sql("INSERT OVERWRITE t SELECT * FROM t WHERE id <> 7").await;
    assert_eq!(lake.sql("SELECT _change_type, id FROM table_changes('t', 2)").await, ["delete 7"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_merge_whose_source_spills_gives_the_rows_that_it_gives_in_memory() {
    let by_source = "WHEN NOT MATCHED BY SOURCE";
    let rows = "SELECT id, n, text";
    let merges = [
        ("s".into(), format!("t.id = s.id {UPSERT}"), 50000),
        ("s".into(), format!("t.id = s.id {UPSERT} {by_source} THEN DELETE"), 40000),
        (
            "s".into(),
            format!("t.id = s.id AND s.n > t.n + 1 {UPSERT} {by_source} AND t.id > 5 THEN UPDATE SET n = 9"),
            52857,
        ),
        // Most keys are NULL, as in the usual merge for a history table.
        ("(SELECT *, IF(n = 0, id, NULL) AS k FROM s) s".into(), format!("t.id = s.k {UPSERT}"), 67143),
        (
            "(SELECT id, n, concat(md5(text), text) AS text, md5(cast(id AS STRING)) AS k FROM s) s".into(),
            format!("md5(cast(t.id AS STRING)) = s.k AND t.id % 2 <=> s.id % 2 {UPSERT}"),
            50000,
        ),
        // Zero and minus zero are one key.
        (format!("({rows}, (10000 - id) * -1D AS k FROM s) s"), format!("t.id - 10000D = s.k {UPSERT}"), 50000),
    ];
    let lake = Lake::with(TABLES).await;
    for (source, rest, count) in merges {
        let merge = format!("MERGE INTO t USING {source} ON {rest}");
        let mut totals = Vec::new();
        for memory in [None, Some(TINY_MEMORY)] {
            assert_eq!(has_spilled(&lake.reopened(memory).meter(&merge).await.notices()), memory.is_some());
            totals.extend(lake.sql(TOTALS).await);
            lake.roll_back("t", 1).await;
        }
        assert_eq!(totals[0], totals[1], "{merge}");
        assert!(totals[0].starts_with(&format!("{count} ")), "{merge}: {totals:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn rows_of_one_key_meet_however_far_apart_they_came() {
    let lake = Lake::with(&format!("{TABLES}; INSERT INTO s VALUES (10000, 0, 'again')")).await;
    let merge = format!("MERGE INTO t USING s ON t.id = s.id {UPSERT}");
    let error = lake.reopened(Some(TINY_MEMORY)).try_sql(&merge).await.unwrap_err();
    assert_says(&error.message, &["multiple source rows", "id = 10000"]);
    assert_eq!(lake.data_files("t"), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_component_gets_the_rows_of_a_key_in_commit_order() {
    let lake = Lake::with(
        "CREATE TABLE s AS SELECT id, concat(id, repeat('x', 300)) AS v, TIMESTAMP '2026-01-01' AS at FROM range(30000);
         INSERT INTO s SELECT id, 'last', TIMESTAMP '2026-01-02' FROM range(1000);
         CREATE TABLE t (id BIGINT, v STRING, start_date TIMESTAMP, end_date TIMESTAMP, is_current BOOLEAN)",
    )
    .await;
    let task = workload(
        "track.table = 's'\ncomponent = 'builtin:scd2'\ntarget = 't'\non = 'id'\nconfig.time_column = 'at'\nnew_columns = 'ignore'",
    );
    let report = lake.reopened(Some(TINY_MEMORY)).run(&task).await;
    assert!(has_spilled(&report.notices));
    assert_eq!(report.rows.read, 31000);
    assert_eq!(
        lake.sql("SELECT is_current, v = 'last', count(*) FROM t GROUP BY 1, 2").await,
        ["false false 1000", "true false 29000", "true true 1000"]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn every_part_keeps_its_rejected_rows() {
    let lake = Lake::with(
        "CREATE TABLE s AS SELECT id, -1 - id AS n, repeat('x', 300) AS text FROM range(30000);
         CREATE TABLE t AS SELECT * FROM s WHERE false",
    )
    .await;
    let task = workload(&guest_task("reject-negative", "on = 'id'\nrejects = 'bad'"));
    let report = lake.reopened(Some(TINY_MEMORY)).run(&task).await;
    assert!(has_spilled(&report.notices));
    assert_eq!(lake.sql("SELECT count(*), count(DISTINCT reason) FROM bad").await, ["30000 30000"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_source_that_cannot_be_divided_by_key_fails_clearly() {
    let lake = Lake::with(TABLES).await.reopened(Some(TINY_MEMORY));
    for on in ["t.id = s.id % 1", "t.id > s.id"] {
        let merge = format!("MERGE INTO t USING s ON {on} WHEN NOT MATCHED THEN INSERT *");
        let error = lake.try_sql(&merge).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Limit);
        assert_says(&error.to_string(), &["--memory"]);
        assert_eq!(lake.data_files("t"), 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_join_of_two_large_tables_gives_the_rows_that_it_gives_in_memory() {
    let lake = Lake::with(
        "CREATE TABLE a AS SELECT IF(id % 9 = 0, NULL, id) AS k, concat(id, repeat('a', 150)) AS x FROM range(150000);
         CREATE TABLE b AS SELECT IF(id % 7 = 0, NULL, id DIV 2 + 100000) AS k, concat(id, repeat('b', 150)) AS y FROM range(140000)",
    )
    .await;
    let small = lake.reopened(Some(24 << 20));
    for (kind, columns) in [("INNER", "x, y"), ("LEFT", "x, y"), ("FULL", "x, y"), ("LEFT ANTI", "x")] {
        let query = format!("SELECT count(*), sum(hash({columns})) FROM a {kind} JOIN b ON a.k = b.k AND x < y");
        assert_eq!(small.sql(&query).await, lake.sql(&query).await, "{kind}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn distinct_values_are_counted_beside_other_aggregates() {
    let lake = Lake::with(TABLES).await;
    let small = lake.reopened(Some(2 * TINY_MEMORY));
    assert_eq!(small.sql("SELECT count(*), count(DISTINCT text) FROM s").await, ["40000 40000"]);
    let lake = lake.reopened(Some(6 * TINY_MEMORY));
    let counts = "count(*), count(DISTINCT text), sum(DISTINCT n), count(DISTINCT n) FILTER (WHERE id % 7 > 4)";
    assert_eq!(lake.sql(&format!("SELECT {counts} FROM s")).await, ["40000 40000 21 2"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_large_first_load_keeps_its_order() {
    let lake = Lake::with("CREATE TABLE t (id BIGINT, version BIGINT, text STRING)").await;
    let source = "SELECT id, id AS version, repeat('x', 10000) AS text FROM range(22000)";
    let keys = "component = 'builtin:upsert'\ntarget = 't'\non = 'id'\nconfig.version_column = 'version'";
    lake.run(&workload(&format!("{keys}\nsource = \"{source}\""))).await;
    assert_eq!(lake.sql("SELECT count(*), count(DISTINCT id) FROM t").await, ["22000 22000"]);
    let scanned = lake.meter("SELECT version FROM t WHERE id = 15000").await.scans.totals();
    assert!(scanned.rows < 10_000, "{scanned:?}");
}
