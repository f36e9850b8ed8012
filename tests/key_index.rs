//! The key index saves work, and never changes a result.

use std::path::PathBuf;

use serac_core::report::{Scanned, Stage};

use crate::support::{Lake, assert_says, workload};

/// 6,000 rows in three files, in no order of `k`.
async fn scattered(key: &str) -> Lake {
    let rows = |file: u32| format!("SELECT {key} AS k, id, 0 AS n FROM range({}, {})", file * 2000, file * 2000 + 2000);
    let [first, second, third] = [0, 1, 2].map(rows);
    Lake::with(&format!("CREATE TABLE t AS {first}; INSERT INTO t {second}; INSERT INTO t {third}")).await
}

const TOKEN: &str = "md5(string(id))";

fn bump(key: &str, ids: &str, on: &str) -> String {
    format!(
        "MERGE INTO t USING (SELECT {key} AS k, id FROM VALUES {ids} AS v(id)) s ON {on}
         WHEN MATCHED THEN UPDATE SET n = n + 1 WHEN NOT MATCHED THEN INSERT (k, id, n) VALUES (s.k, s.id, 100)"
    )
}

async fn bump_tokens(lake: &Lake, ids: &str) -> Scanned {
    lake.meter(&bump(TOKEN, ids, "t.k = s.k")).await.scans.totals()
}

async fn changed(lake: &Lake) -> Vec<String> {
    lake.sql("SELECT id, n FROM t WHERE n > 0").await
}

#[tokio::test]
async fn the_first_search_builds_it_and_later_ones_open_only_the_files_with_a_key() {
    let lake = scattered(TOKEN).await;
    assert_eq!(bump_tokens(&lake, "(7), (2500)").await.rows_indexed, 6000);
    let later = bump_tokens(&lake.reopened(None), "(8), (9), (7000)").await;
    assert_eq!((later.rows_indexed, later.files_skipped), (0, 2));
    // The two rows that the first merge wrote are too few for an index.
    assert!(later.rows <= 4 && later.pages_skipped > 0, "{later:?}");
    assert_eq!(changed(&lake).await, ["2500 1", "7 1", "7000 100", "8 1", "9 1"]);
}

#[tokio::test]
async fn keys_of_every_kind_are_found() {
    let keys = [
        "hash(id)",
        "CAST(hash(id) AS BIGINT) * 7",
        "CAST(hash(id) AS DECIMAL(20, 2))",
        "unhex(md5(string(id)))",
        "date_add(DATE '2000-01-01', CAST(id * 1999 % 7001 AS INT))",
        "timestamp_seconds(hash(id))",
    ];
    for key in keys {
        let lake = scattered(&key.replace("(id)", "(int(id))")).await;
        let scanned = lake.meter(&bump(key, "(1), (5999), (6000)", "t.k = s.k")).await.scans.totals();
        assert_eq!((scanned.rows_indexed, scanned.rows), (6000, 2), "{key}");
        assert_eq!(changed(&lake).await, ["1 1", "5999 1", "6000 100"], "{key}");
    }
}

#[tokio::test]
async fn a_composite_key_has_one_index_whatever_its_order_and_null_matches_where_it_should() {
    let key = "IF(id % 2 = 0, NULL, id % 3 = 0)";
    let lake = scattered(key).await;
    let mut indexed = Vec::new();
    for on in ["t.k <=> s.k AND t.id = s.id", "t.id = s.id AND t.k <=> s.k", "t.id = s.id AND t.k = s.k"] {
        indexed.push(lake.meter(&bump(key, "(2), (3)", on)).await.scans.totals().rows_indexed);
    }
    assert_eq!(indexed, [2000, 0, 0]);
    assert_eq!(changed(&lake).await, ["2 100", "2 2", "3 3"]);
}

#[tokio::test]
async fn it_stays_right_after_deletes_rewrites_and_changes_of_schema() {
    let lake = scattered("hash(int(id))").await;
    let merge = |ids| bump("hash(id)", ids, "t.k = s.k");
    lake.sql(&merge("(1)")).await;
    lake.sql(&format!("DELETE FROM t WHERE id = 2; {}", merge("(1), (2)"))).await;
    lake.sql(&format!("ALTER TABLE t ALTER COLUMN k TYPE BIGINT; {}", merge("(1), (3)"))).await;
    lake.sql(&format!("CALL system.rewrite_data_files('t'); {}", merge("(1), (4)"))).await;
    assert_eq!(changed(&lake).await, ["1 4", "2 100", "3 1", "4 1"]);
    lake.sql(&format!("ALTER TABLE t DROP COLUMN k; ALTER TABLE t ADD COLUMN k BIGINT; {}", merge("(5)"))).await;
    assert_eq!(lake.sql("SELECT n FROM t WHERE id = 5").await, ["0", "100"]);
}

#[tokio::test]
async fn a_damaged_index_is_built_again() {
    type Damage = fn(Vec<u8>, Vec<u8>) -> Vec<u8>;
    let damages: [Damage; 4] = [
        |own, _| vec![0; own.len()],
        |own, _| own[..own.len() / 2].into(),
        |own, _| own.iter().map(|byte| byte ^ 4).collect(),
        |_, other| other,
    ];
    let lake = scattered(TOKEN).await;
    bump_tokens(&lake, "(1)").await;
    for (damage, id) in damages.into_iter().zip(2..) {
        let paths = lake.cached();
        let contents: Vec<_> = paths.iter().map(|path| std::fs::read(path).unwrap()).collect();
        for (place, path) in paths.iter().enumerate() {
            std::fs::write(path, damage(contents[place].clone(), contents[(place + 1) % 3].clone())).unwrap();
        }
        assert_eq!(bump_tokens(&lake, &format!("({id})")).await.rows_indexed, 6000);
    }
    assert_eq!(changed(&lake).await, ["1 1", "2 1", "3 1", "4 1", "5 1"]);
}

#[tokio::test]
async fn merges_go_on_with_a_cache_that_is_off_too_small_or_cannot_be_written() {
    let lake = scattered(TOKEN).await;
    let merge = |size: &str| {
        let mut command = lake.command(&["sql", &bump(TOKEN, "(1)", "t.k = s.k")]);
        command.env("SERAC_CACHE_SIZE", size).output().unwrap()
    };
    assert!(merge("0").status.success() && merge("20KB").status.success());
    assert_eq!(lake.cached(), [] as [PathBuf; 0]);
    assert_says(&String::from_utf8_lossy(&merge("much").stderr), &["SERAC_CACHE_SIZE", "not a size"]);
    lake.write("home/cache", "not a folder");
    assert_eq!(bump_tokens(&lake, "(1)").await.rows_indexed, 0);
    assert_eq!(changed(&lake).await, ["1 3"]);
}

#[tokio::test]
async fn a_sorted_key_and_a_large_source_need_none() {
    let lake = Lake::with("CREATE TABLE t AS SELECT id AS k, id, 0 AS n FROM range(20000)").await;
    lake.sql(&bump("id", "(1), (19999)", "t.k = s.k")).await;
    assert_eq!(lake.cached().len(), 0);

    let lake = scattered(TOKEN).await;
    lake.sql("MERGE INTO t USING (SELECT k FROM t WHERE id < 1000) s ON t.k = s.k WHEN MATCHED THEN DELETE").await;
    assert_eq!(lake.cached().len(), 0);
}

#[tokio::test]
async fn a_run_indexes_the_files_that_it_writes_and_reports_the_time() {
    let lake = Lake::with(&format!(
        "CREATE TABLE s AS SELECT {TOKEN} AS k, id, 0 AS n FROM range(3000); CREATE TABLE t (k STRING, id BIGINT, n INT)"
    ))
    .await;
    let upsert = workload("track.table = 's'\ncomponent = 'builtin:upsert'\ntarget = 't'\non = 'k'");
    let first = lake.run(&upsert).await;
    assert_eq!((first.scanned.rows_indexed, first.milliseconds.contains_key(&Stage::Index)), (3000, true));
    lake.sql(&format!("INSERT INTO s SELECT {TOKEN}, id, 1 FROM range(5, 6)")).await;
    let second = lake.run(&upsert).await;
    assert_eq!((second.scanned.rows_indexed, second.scanned.rows), (0, 2));
    assert_eq!(changed(&lake).await, ["5 1"]);
}

#[tokio::test]
async fn a_key_that_most_rows_have_is_found_by_a_scan() {
    let lake = Lake::with("CREATE TABLE t AS SELECT id, int(id % 3 > 0) AS k FROM range(120000)").await;
    let merge = "MERGE INTO t USING VALUES (1) AS s(k) ON t.k = s.k WHEN MATCHED AND id > 3 THEN DELETE";
    assert_eq!(lake.meter(merge).await.scans.totals().rows, 120000);
    assert_eq!(lake.sql("SELECT count(*), sum(k) FROM t").await, ["40002 2"]);
}
