//! The copy of an integer key spares reading it, and never changes a result.

use crate::support::Lake;

const ROWS: u64 = 100_000;

async fn lake_with(key: &str) -> Lake {
    Lake::with(&format!("CREATE TABLE t AS SELECT {key} AS k, id, 0 AS n FROM range({ROWS}) ORDER BY id")).await
}

/// Upserts the rows with these ids, and says how many pages were read.
async fn bump(lake: &Lake, key: &str, ids: impl Iterator<Item = u64>) -> u64 {
    let ids = ids.map(|id| format!("({id}L)")).collect::<Vec<_>>().join(", ");
    let merge = format!(
        "MERGE INTO t USING (SELECT {key} AS k, id FROM VALUES {ids} AS v(id)) s ON t.k = s.k
         WHEN MATCHED THEN UPDATE SET k = s.k, id = s.id, n = 1 WHEN NOT MATCHED THEN INSERT VALUES (s.k, s.id, 100)"
    );
    lake.meter(&merge).await.scans.totals().pages
}

async fn changed(lake: &Lake) -> Vec<String> {
    lake.sql("SELECT id % 1000, count(*), sum(n) FROM t WHERE n > 0 GROUP BY 1").await
}

#[tokio::test]
async fn a_search_that_reads_most_of_a_key_spares_the_next() {
    for key in ["id", "int(id)", "id * 50 + pmod(hash(id), 50) - 9000000000"] {
        let lake = lake_with(key).await;
        let first = bump(&lake, key, (1..100_000).step_by(1_000)).await;
        let second = bump(&lake, key, (2..101_000).step_by(1_000)).await;
        assert!(first >= ROWS / 4096 && second <= 1, "{key}: {first} pages, and then {second}");
        assert_eq!(changed(&lake).await, ["1 100 100", "2 101 200"], "{key}");
        assert_eq!(lake.sql("SELECT count(*), count(DISTINCT id) FROM t").await, ["100001 100001"], "{key}");
    }
}

#[tokio::test]
async fn a_search_of_few_pages_makes_none() {
    let lake = lake_with("id").await;
    assert_eq!(bump(&lake, "id", (1..100_000).step_by(50_000)).await, 2);
    assert!(lake.cached().is_empty());
}

#[tokio::test]
async fn it_stays_right_after_deletes_damage_and_a_wider_type() {
    let lake = lake_with("int(id)").await;
    bump(&lake, "int(id)", (1..100_000).step_by(1_000)).await;
    lake.sql("DELETE FROM t WHERE id = 5002").await;
    bump(&lake, "int(id)", (2..100_000).step_by(1_000)).await;
    assert!(!lake.cached().is_empty());
    for path in lake.cached() {
        let mut bytes = std::fs::read(&path).unwrap();
        bytes[4] ^= 1;
        std::fs::write(path, bytes).unwrap();
    }
    bump(&lake, "int(id)", (3..100_000).step_by(1_000)).await;
    lake.sql("ALTER TABLE t ALTER COLUMN k TYPE BIGINT").await;
    bump(&lake, "id", (4..100_000).step_by(1_000)).await;
    assert_eq!(changed(&lake).await, ["1 100 100", "2 100 199", "3 100 100", "4 100 100"]);
    assert_eq!(lake.sql("SELECT count(*), count(DISTINCT id) FROM t").await, ["100000 100000"]);
}

#[tokio::test]
async fn a_null_is_not_taken_for_a_number_where_the_manifest_does_not_count_them() {
    let lake = Lake::with(&format!(
        "CREATE TABLE t TBLPROPERTIES ('write.metadata.metrics.default' = 'none')
         AS SELECT nullif(id, 0) AS k, id, 0 AS n FROM range({ROWS}) ORDER BY id"
    ))
    .await;
    bump(&lake, "id", (0..100_000).step_by(1_000)).await;
    assert_eq!(changed(&lake).await, ["0 100 199"]);
}
