//! What a statement reads. These count work; none measures time.

use std::sync::atomic::Ordering::Relaxed;

use crate::support::Lake;

/// Data files opened, and rows in the pages that were decoded.
async fn read_by(lake: &Lake, script: &str) -> (u64, u64) {
    let scans = lake.meter(script).await.scans.clone();
    (scans.files_read.load(Relaxed), scans.rows_scanned.load(Relaxed))
}

fn upsert(source: &str) -> String {
    format!(
        "MERGE INTO t USING ({source}) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )
}

#[tokio::test]
async fn a_merge_opens_only_the_files_that_may_hold_its_keys() {
    let lake = Lake::with("CREATE TABLE t (id INT)").await;
    for file in 0..38 {
        lake.sql(&format!("INSERT INTO t SELECT id FROM range({}, {})", file * 10, file * 10 + 10)).await;
    }
    assert_eq!(read_by(&lake, &upsert("SELECT 1 AS id WHERE false")).await.0, 0);
    assert_eq!(read_by(&lake, &upsert("SELECT 205L AS id")).await.0, 1);
    // It is the set of keys that counts, not the range from the first to the last.
    assert_eq!(read_by(&lake, &upsert("SELECT * FROM VALUES (3), (377) AS v(id)")).await.0, 2);
}

#[tokio::test]
async fn a_merge_decodes_only_the_pages_that_may_hold_its_keys_and_rewrites_nothing() {
    let lake = Lake::with("CREATE TABLE t AS SELECT id, 0 AS n FROM range(200000)").await;
    let (_, rows) = read_by(&lake, &upsert("SELECT * FROM VALUES (7, 1), (150000, 1) AS v(id, n)")).await;
    assert!(rows < 10_000, "{rows}");
    assert_eq!(lake.sql("SELECT content, record_count FROM t.files").await, ["0 2", "0 200000", "1 2"]);
}

#[tokio::test]
async fn buckets_rule_out_files() {
    let lake = Lake::with("CREATE TABLE t PARTITIONED BY (bucket(8, id)) AS SELECT id FROM range(1000)").await;
    assert_eq!(read_by(&lake, &upsert("SELECT 500 AS id")).await.0, 1);
}

#[tokio::test]
async fn conditions_on_the_target_confine_a_by_source_clause_to_one_partition() {
    let lake = Lake::with("CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id % 3 AS p FROM range(9)").await;
    let merge = "MERGE INTO t USING (SELECT 5 AS id) s ON t.id = s.id AND t.p = 2 WHEN NOT MATCHED BY SOURCE AND p = 2 THEN DELETE";
    assert_eq!(read_by(&lake, merge).await.0, 1);
    assert_eq!(lake.sql("SELECT count(*), max(IF(p = 2, id, 0)) FROM t").await, ["7 5"]);
}

#[tokio::test]
async fn the_feed_reads_only_what_a_commit_touched() {
    let lake = Lake::with(
        "CREATE TABLE t AS SELECT id, rand() AS r FROM range(100000); INSERT INTO t SELECT id, rand() FROM range(100000, 200000)",
    )
    .await;
    lake.sql("DELETE FROM t WHERE id = 5").await;
    let scans = lake.meter("SELECT * FROM table_changes('t', 3)").await.scans.clone();
    let whole = lake.meter("SELECT * FROM t").await.scans.bytes_read.load(Relaxed);
    assert!(scans.bytes_read.load(Relaxed) * 8 < whole, "{scans:?} against {whole}");
    assert_eq!(
        read_by(&lake, "SELECT * FROM table_changes('t', 1) WHERE id = 150000 AND _change_type = 'insert'").await.0,
        1
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn many_composite_keys_merge_into_many_partitions() {
    let lake = Lake::with(
        "CREATE TABLE t PARTITIONED BY (p) AS SELECT id % 500 AS p, id DIV 500 AS k, 0 AS n FROM range(50000)",
    )
    .await;
    lake.sql("MERGE INTO t USING (SELECT id % 500 AS p, id DIV 500 AS k, 1 AS n FROM range(25000, 75000)) s ON t.p = s.p AND t.k = s.k
              WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *").await;
    assert_eq!(lake.sql("SELECT count(*), sum(n) FROM t").await, ["75000 50000"]);
    assert_eq!(lake.sql("SELECT count(*) FROM t.files WHERE content = 0").await, ["1000"]);
}
