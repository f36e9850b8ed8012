//! Tables that other engines wrote, from the folder that `SERAC_FIXTURES` names.
//!
//! Its `tables.json` lists them: `name` (a folder), `metadata` (a file), `locations` (prefixes that stand for the
//! folder), `format_version`, a `select` list, and the `rows` that it gives.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::support::Lake;

#[derive(Deserialize)]
struct Fixture {
    name: String,
    metadata: String,
    locations: Vec<String>,
    format_version: u8,
    select: String,
    rows: Vec<serde_json::Value>,
}

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => std::fs::write(to.join(entry.file_name()), std::fs::read(entry.path()).unwrap()).unwrap(),
        }
    }
}

/// Each fixture of at least this format version, copied and registered as `t`.
async fn registered(format_version: u8) -> Vec<(Fixture, Lake)> {
    let folder = PathBuf::from(std::env::var("SERAC_FIXTURES").expect("set SERAC_FIXTURES"));
    let fixtures: Vec<Fixture> = serde_json::from_slice(&std::fs::read(folder.join("tables.json")).unwrap()).unwrap();
    let mut all = Vec::new();
    for fixture in fixtures.into_iter().filter(|fixture| fixture.format_version >= format_version) {
        let lake = Lake::new();
        copy(&folder.join(&fixture.name), &lake.path(&fixture.name));
        let moves = fixture.locations.iter().map(|old| format!("'{old}' = '{}'\n", lake.path(&fixture.name).display()));
        lake.write("home/serac.toml", format!("[storage.relocate]\n{}", moves.collect::<String>()));
        let lake = lake.reopened(None);
        lake.sql(&format!("CALL system.register_table('t', '{}')", lake.path(&fixture.metadata).display())).await;
        all.push((fixture, lake));
    }
    assert!(!all.is_empty());
    all
}

#[tokio::test]
async fn each_table_gives_its_rows() {
    for (fixture, lake) in registered(1).await {
        let out = lake.serac(&["sql", "--format", "jsonl", &format!("SELECT {} FROM t", fixture.select)], 0).out;
        let values = |line| {
            serde_json::from_str::<serde_json::Map<_, _>>(line)
                .unwrap()
                .into_values()
                .collect::<serde_json::Value>()
                .to_string()
        };
        let (mut rows, mut expected): (Vec<_>, Vec<_>) =
            (out.lines().map(values).collect(), fixture.rows.iter().map(ToString::to_string).collect());
        rows.sort();
        expected.sort();
        assert_eq!(rows, expected, "{}", fixture.name);
    }
}

#[tokio::test]
async fn replaying_the_feed_rebuilds_every_snapshot() {
    for (fixture, lake) in registered(2).await {
        let table = lake.table("t").await;
        let mut history: Vec<_> = table.ancestry(table.metadata().current_snapshot()).cloned().collect();
        history.reverse();
        // Through a branch, a snapshot is read with today's columns, as the feed is.
        let rows_at = async |id: i64| {
            lake.sql(&format!(
                "ALTER TABLE t CREATE OR REPLACE BRANCH past AS OF VERSION {id}; SELECT * FROM t.branch_past"
            ))
            .await
        };
        let mut rows = Vec::new();
        for snapshot in history {
            let version = snapshot.sequence_number();
            let changes = |types: &str| {
                format!(
                    "SELECT * EXCEPT (_change_type, _commit_version, _commit_timestamp) FROM table_changes('t', {version}, {version}) WHERE _change_type IN ({types})"
                )
            };
            for left in lake.sql(&changes("'delete', 'update_preimage'")).await {
                rows.remove(rows.iter().position(|row| *row == left).expect("a row that leaves was there"));
            }
            rows.extend(lake.sql(&changes("'insert', 'update_postimage'")).await);
            rows.sort();
            assert_eq!(rows, rows_at(snapshot.snapshot_id()).await, "{}, version {version}", fixture.name);
        }
    }
}

#[tokio::test]
async fn an_update_of_every_row_keeps_the_rows() {
    for (fixture, lake) in registered(2).await {
        let before = lake.rows("t").await;
        let column = serac_spark::quoted(&lake.table("t").await.schema().as_struct().fields()[0].name);
        lake.sql(&format!("MERGE INTO t USING (SELECT DISTINCT {column} AS k FROM t) s ON t.{column} <=> k WHEN MATCHED THEN UPDATE SET {column} = k")).await;
        assert_eq!(lake.rows("t").await, before, "{}", fixture.name);
    }
}
