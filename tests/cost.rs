//! What a statement reads. These count work; none measures time.

use crate::support::{Lake, workload};

/// Data files opened, and rows in the pages that were decoded.
async fn read_by(lake: &Lake, script: &str) -> (u64, u64) {
    let scanned = lake.meter(script).await.scans.totals();
    (scanned.files, scanned.rows)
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
    let scans = lake.meter("SELECT * FROM table_changes('t', 3)").await.scans.totals();
    let whole = lake.meter("SELECT * FROM t").await.scans.totals().bytes;
    assert!(scans.bytes * 8 < whole, "{scans:?} against {whole}");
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

#[tokio::test]
async fn a_merge_fetches_a_small_part_of_a_file_and_says_what_it_skipped() {
    let lake = Lake::with("CREATE TABLE t AS SELECT id, md5(string(id)) AS text, 0 AS n FROM range(100000)").await;
    let merge = "MERGE INTO t USING VALUES (7), (70000) AS s(id) ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = 1";
    let scanned = lake.meter(merge).await.scans.totals();
    assert_eq!(scanned.pages, 4, "two of `id` and two of `text`");
    assert!(scanned.pages_skipped > 200 && scanned.bytes * 10 < scanned.bytes_skipped, "{scanned:?}");
}

#[tokio::test]
async fn a_small_change_leaves_a_large_delete_file_as_it_is() {
    let lake = Lake::with("CREATE TABLE t AS SELECT id FROM range(60000); DELETE FROM t WHERE id % 3 = 0").await;
    let deletes = async || lake.sql("SELECT record_count FROM t.files WHERE content = 1").await;
    lake.sql("DELETE FROM t WHERE id = 1; DELETE FROM t WHERE id = 2").await;
    assert_eq!(deletes().await, ["2", "20000"]);
    assert_eq!(lake.sql("SELECT id, _change_type FROM table_changes('t', 4)").await, ["2 delete"]);
    lake.sql("DELETE FROM t WHERE id >= 45000").await;
    assert_eq!(deletes().await, ["10002", "20000"]);
    lake.sql("DELETE FROM t WHERE id = 4").await;
    assert_eq!(lake.sql("SELECT count(*), min(id) FROM t").await, ["29997 5"]);
    // Standing deletes count towards rewriting the file.
    lake.sql("DELETE FROM t WHERE id >= 20000").await;
    assert_eq!(lake.sql("SELECT content, record_count FROM t.files").await, ["0 13330"]);
}

#[tokio::test]
async fn a_fold_leaves_a_file_that_outweighs_all_the_others() {
    let lake = Lake::with(
        "CREATE TABLE t TBLPROPERTIES ('serac.maintenance.max-small-files' = '4') AS SELECT id FROM range(20000);
         INSERT INTO t VALUES (-1); INSERT INTO t VALUES (-2); CREATE TABLE s AS SELECT -3L AS id",
    )
    .await;
    lake.run(&workload("track.table = 's'\nsql = 'INSERT INTO t SELECT * FROM s'")).await;
    assert_eq!(lake.sql("SELECT record_count FROM t.files").await, ["20000", "3"]);
}

#[tokio::test]
async fn a_merge_reads_no_manifest_of_other_partitions_and_all_the_deletes_of_its_own() {
    for partitioning in ["p", "truncate(10, p)", "bucket(1000, p)", "n, p"] {
        let lake = Lake::with(&format!(
            "CREATE TABLE t PARTITIONED BY ({partitioning}) AS SELECT 50 AS p, id, 0 AS n FROM range(9)"
        ))
        .await;
        let table = lake.table("t").await;
        let others = table.manifests(table.metadata().current_snapshot().unwrap()).await.unwrap();
        lake.sql(
            "INSERT INTO t SELECT 1, id, 0 FROM range(9); INSERT INTO t SELECT NULL, id, 0 FROM range(9);
             DELETE FROM t WHERE p = 1 AND id = 2; DELETE FROM t WHERE p IS NULL AND id = 2",
        )
        .await;
        let (path, aside) = (others[0].manifest_path.trim_start_matches("file://"), lake.path("aside"));
        std::fs::rename(path, &aside).unwrap();
        lake.sql(
            "MERGE INTO t USING VALUES (1, 2), (1, 3), (NULL, 2), (NULL, 3) AS s(p, id) ON t.p <=> s.p AND t.id = s.id
             WHEN MATCHED THEN UPDATE SET n = 1 WHEN NOT MATCHED THEN INSERT (p, id, n) VALUES (s.p, s.id, 2)",
        )
        .await;
        std::fs::rename(&aside, path).unwrap();
        assert_eq!(lake.sql("SELECT n, count(*) FROM t GROUP BY n").await, ["0 23", "1 2", "2 2"], "{partitioning}");
    }
}

#[tokio::test]
async fn workers_that_share_a_row_group_read_each_row_once_and_count_each_page_once() {
    let lake = Lake::with(
        "CREATE TABLE t TBLPROPERTIES ('write.parquet.row-group-size-bytes' = '300000') CLUSTER BY (id)
         AS SELECT id, 0 AS n FROM range(600000)",
    )
    .await;
    let merge = "MERGE INTO t USING (SELECT id * 2 AS id FROM range(40960)) s ON t.id = s.id
                 WHEN MATCHED THEN UPDATE SET n = n + 1";
    let scanned = lake.meter(merge).await.scans.totals();
    assert_eq!(scanned.rows, 81920);
    assert!(scanned.pages <= 62 && scanned.pages_skipped < 3 * scanned.pages, "{scanned:?}");
    assert_eq!(lake.sql("SELECT count(*), sum(n), sum(id * n) FROM t").await, ["600000 40960 1677680640"]);
}

#[tokio::test]
async fn columns_that_are_decoded_on_several_cores_stay_with_their_rows() {
    let lake = Lake::with(
        "CREATE TABLE t TBLPROPERTIES ('format-version' = '3') AS
         SELECT id, array(id, id + 1) AS pair, named_struct('text', md5(string(id))) AS nested FROM range(40000);
         ALTER TABLE t ADD COLUMN later INT; DELETE FROM t WHERE id % 7 = 0",
    )
    .await;
    let agree = "later IS NULL AND pair[1] = id + 1 AND nested.text = md5(string(id))";
    assert_eq!(lake.sql(&format!("SELECT count(*), count_if({agree}) FROM t")).await, ["34285 34285"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_join_reads_only_the_pages_that_its_smaller_side_can_match() {
    let lake = Lake::with(
        "CREATE TABLE t AS SELECT id, id * 2 AS n FROM range(200000);
         CREATE TABLE s AS SELECT * FROM VALUES (7L), (150000L), (-1L), (NULL) AS v(id)",
    )
    .await;
    let queries = [
        ("s JOIN t USING (id)", "2", true),
        ("t JOIN s USING (id) WHERE n > 14", "1", true),
        ("s LEFT JOIN (SELECT id AS k FROM t) ON id = k", "4", true),
        ("s WHERE NOT EXISTS (SELECT 1 FROM t WHERE t.id = s.id)", "2", true),
        ("t WHERE id IN (SELECT id FROM s)", "2", true),
        ("t JOIN (SELECT * FROM s WHERE id = 8) USING (id)", "0", true),
        ("t LEFT JOIN s USING (id)", "200000", false),
        ("t FULL JOIN s USING (id)", "200002", false),
        ("t LEFT ANTI JOIN s USING (id)", "199998", false),
        ("s JOIN (SELECT * FROM t ORDER BY id LIMIT 100000) USING (id)", "1", false),
        ("s JOIN (SELECT id, row_number() OVER (ORDER BY id) AS r FROM t) USING (id) WHERE r = id + 1", "2", false),
    ];
    for (from, count, skips) in queries {
        let query = format!("SELECT count(*) FROM {from}");
        assert_eq!(lake.sql(&query).await, [count], "{query}");
        assert_eq!(read_by(&lake, &query).await.1 < 10_000, skips, "{query}");
    }
}

#[tokio::test]
async fn a_statement_on_one_partition_opens_no_manifest_of_another() {
    let lake = Lake::with("CREATE TABLE t (id BIGINT, p INT) PARTITIONED BY (p)").await;
    for p in 0..12 {
        lake.sql(&format!("INSERT INTO t SELECT id, {p} FROM range(10)")).await;
    }
    lake.sql("DELETE FROM t WHERE id = 0").await;
    let table = lake.table("t").await;
    let manifests = table.manifests(table.metadata().current_snapshot().unwrap()).await.unwrap();
    std::fs::remove_file(manifests.last().unwrap().manifest_path.trim_start_matches("file://")).unwrap();

    lake.sql("UPDATE t SET id = 100 WHERE p = 5 AND id = 1; DELETE FROM t WHERE id = 2 AND p IN (5, 6)").await;
    assert_eq!(lake.sql("SELECT count(*), sum(id) FROM t WHERE p = 5").await, ["8 142"]);
    assert!(lake.try_sql("SELECT count(*) FROM t").await.is_err());
}
