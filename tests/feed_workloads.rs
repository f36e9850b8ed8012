//! Tasks that follow a change feed.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serac_core::report::Status;
use serac_task::{RunOptions, Workload};

use crate::support::{Lake, assert_says, repository, seeds, workload, workload_text};

const MIRROR: &str = "track = { table = 's', reads = 'changes' }\nlatest.key = 'id'\ncomponent = 'builtin:upsert'\ntarget = 't'\non = 'id'";
const TABLES: &str = "
    CREATE TABLE s (id INT, v INT) TBLPROPERTIES (delta.enableChangeDataFeed = true); CREATE TABLE t (id INT, v INT);
    INSERT INTO s VALUES (1, 1), (2, 2)";

/// A statement that keeps `booking` unique.
fn random_change(random: &mut StdRng, new_key: u32) -> String {
    let some = format!("booking % 4 = {}", random.random_range(0..4));
    let hut = ["'Col'", "'Tarn'", "NULL"].choose(random).unwrap();
    let beds = random.random_range(1..4);
    let old_key = random.random_range(1..8);
    match random.random_range(0..7) {
        0 => format!("INSERT INTO bronze VALUES ({new_key}, {hut}, {beds}), ({new_key} + 1, 'Col', NULL)"),
        1 => format!("UPDATE bronze SET beds = {beds} WHERE {some}"),
        2 => format!("UPDATE bronze SET hut = {hut} WHERE {some}"),
        3 => format!("UPDATE bronze SET booking = {new_key} WHERE booking = {old_key}"),
        4 => format!("DELETE FROM bronze WHERE {some}"),
        5 => format!("INSERT OVERWRITE bronze SELECT booking, hut, IF({some}, 9, beds) FROM bronze"),
        _ => format!(
            "MERGE INTO bronze t USING (SELECT id AS booking, string({hut}) AS hut, {beds} AS beds FROM range({old_key})) s ON t.booking = s.booking
             WHEN MATCHED AND t.beds = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        ),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_medallion_tables_are_the_same_wherever_intervals_are_cut() {
    let read = |name: &str| std::fs::read_to_string(repository().join("tests/bookings").join(name)).unwrap();
    // Two sets of tables follow one bronze table, so that commit times agree too.
    let in_namespace = |namespace: &str| {
        let text = read("workload.toml").replace("[[task]]", &format!("[[task]]\nnamespace = '{namespace}'"));
        Workload::parse(
            &text
                .replace("table = \"bronze\"", "table = \"default.bronze\"")
                .replace("FROM bronze", "FROM default.bronze"),
            "".as_ref(),
        )
        .unwrap()
    };
    let often = in_namespace("default");
    let seldom = in_namespace("seldom");
    for seed in seeds(4) {
        let random = &mut StdRng::seed_from_u64(seed);
        let lake = Lake::with(&format!("{0} CREATE NAMESPACE seldom; USE seldom; {0}", read("setup.sql"))).await;
        let mode = ["merge-on-read", "copy-on-write"][seed as usize % 2];
        let version = 2 + seed / 2 % 2;
        let is_recorded = seed % 3 == 0;
        let modes =
            ["merge", "update", "delete"].map(|operation| format!("'write.{operation}.mode' = '{mode}'")).join(", ");
        lake.sql(&format!("ALTER TABLE bronze SET TBLPROPERTIES ({modes}, 'format-version' = '{version}', delta.enableChangeDataFeed = {is_recorded})")).await;
        let run = async |workload: &Workload| {
            let report = workload.run(&lake.engine, &RunOptions::default(), &mut ()).await;
            assert_eq!(report.status, Status::Succeeded, "seed {seed}: {report:?}");
        };
        for step in 0..=10 {
            if step > 0 {
                lake.sql(&random_change(random, 100 + 2 * step)).await;
            }
            run(&often).await;
            if step % 10 == 0 || random.random_bool(0.2) {
                run(&seldom).await;
            }
        }
        for table in ["silver", "history", "audit", "gold"] {
            assert_eq!(lake.rows(table).await, lake.rows(&format!("seldom.{table}")).await, "seed {seed}, {table}");
        }
        let bronze = lake.rows("bronze").await;
        assert_eq!(lake.rows("silver").await, bronze, "seed {seed}");
        assert_eq!(lake.sql("SELECT booking, hut, beds FROM history WHERE is_current").await, bronze, "seed {seed}");
        assert_eq!(
            lake.rows("gold").await,
            lake.sql("SELECT hut, count(*), sum(nvl(beds, 0)) FROM bronze GROUP BY hut").await,
            "seed {seed}"
        );
    }
}

#[tokio::test]
async fn a_sql_task_mirrors_a_feed() {
    let lake = Lake::with(TABLES).await;
    let task = workload(
        "track = { table = 's', reads = 'changes' }\nlatest.key = 'id'\nsql = '''MERGE INTO t USING s ON t.id = s.id
         WHEN MATCHED AND _change_type IN ('delete', 'update_preimage') THEN DELETE WHEN MATCHED THEN UPDATE SET *
         WHEN NOT MATCHED AND _change_type IN ('insert', 'update_postimage') THEN INSERT *'''",
    );
    lake.run(&task).await;
    lake.sql("UPDATE s SET id = 3 - id; INSERT INTO s VALUES (3, 3); DELETE FROM s WHERE id > 1").await;
    lake.run(&task).await;
    assert_eq!(lake.rows("t").await, ["1 2"]);
}

#[tokio::test]
async fn a_time_range_includes_both_ends() {
    let lake = Lake::with("CREATE TABLE t (n INT)").await;
    for n in 0..3 {
        // Commit times are in milliseconds.
        tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        lake.sql(&format!("INSERT INTO t VALUES ({n})")).await;
    }
    let times = lake.sql("SELECT committed_at FROM t.snapshots").await;
    assert_eq!(
        lake.sql(&format!("SELECT n FROM table_changes('t', '{}', '{}')", times[0], times[1])).await,
        ["0", "1"]
    );
    assert_eq!(lake.sql(&format!("SELECT n FROM t CHANGES FROM TIMESTAMP '{}'", times[1])).await, ["1", "2"]);
}

#[tokio::test]
async fn an_expired_range_is_refused_with_the_range_that_is_left() {
    let lake = Lake::with(&format!("{TABLES}; DELETE FROM s WHERE id = 1; INSERT INTO s VALUES (3, 3)")).await;
    lake.expire("s", &[1]).await;
    let error = lake.try_sql("SELECT * FROM table_changes('s', 1)").await.unwrap_err();
    assert_says(&error.message, &["version 1 has expired", "has versions 2 (", ") to 3 ("]);
    assert_eq!(lake.sql("SELECT _change_type, id FROM table_changes('s', 2)").await, ["delete 1", "insert 3"]);
}

#[tokio::test]
async fn the_record_of_updates_is_no_file_that_another_engine_would_take_for_an_orphan() {
    let lake = Lake::with(&format!("{TABLES}; UPDATE s SET v = 0 WHERE id = 1")).await;
    assert_eq!(lake.sql("SELECT summary['serac.changes'] FROM s.snapshots").await, ["NULL", "NULL"]);
    let changes = lake.sql("SELECT _change_type, v FROM table_changes('s', 2)").await;
    assert_eq!(changes, ["update_postimage 0", "update_preimage 1"]);
}

#[tokio::test]
async fn a_follower_applies_commits_as_they_come_and_stops_at_a_lasting_fault() {
    let lake = Lake::with(TABLES).await;
    lake.write("w.toml", workload_text(MIRROR));
    let mut follower = lake
        .command(&["run", "w.toml", "--follow", "--poll", "20ms", "--json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut reports = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_says(&reports.next().unwrap(), &[r#""inserted":2"#]);
    lake.sql("DELETE FROM s WHERE id = 1").await;
    assert_says(&reports.next().unwrap(), &[r#""deleted":1"#]);
    assert_eq!(lake.rows("t").await, ["2 2"]);
    lake.sql("DROP TABLE s").await;
    assert_says(&reports.next().unwrap(), &["does not exist"]);
    assert_eq!(follower.wait().unwrap().code(), Some(1));
}
