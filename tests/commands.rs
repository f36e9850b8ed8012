//! The command line: what goes where, and the exit codes.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Lake, assert_says, workload_text};

const TABLES: &str = "CREATE TABLE s (n INT); CREATE TABLE t (n INT); INSERT INTO s VALUES (1), (2)";
const COPY: &str = "track.table = 's'\nsql = 'INSERT INTO t SELECT n FROM s'";

#[test]
fn the_demo_ends_with_the_latest_readings_and_touches_no_home() {
    let lake = Lake::new();
    assert_says(
        &lake.serac(&["demo"], 0).out,
        &["| Icefall   | 97      | 3       |", "| North Col | 140     | 1       |", "unchanged"],
    );
    assert!(!lake.path("home").exists());
}

#[test]
fn results_go_to_standard_output_in_each_format_and_all_else_to_standard_error() {
    let lake = Lake::new();
    let made = lake.serac(
        &[
            "sql",
            "CREATE TABLE t (Id INT, v STRING) USING DELTA; INSERT INTO t VALUES (1, 'a,\"b\"'), (2, ''), (3, NULL)",
        ],
        0,
    );
    assert_eq!(
        (&*made.out, &*made.err),
        ("", "note: USING DELTA makes an Iceberg table here\n3 inserted, 0 updated, 0 deleted\n")
    );
    let shown = |format| lake.serac(&["sql", "--format", format, "SELECT id, v FROM t ORDER BY id"], 0).out;
    assert_eq!(shown("csv"), "Id,v\n1,\"a,\"\"b\"\"\"\n2,\"\"\n3,\n");
    assert_eq!(shown("jsonl"), "{\"Id\":1,\"v\":\"a,\\\"b\\\"\"}\n{\"Id\":2,\"v\":\"\"}\n{\"Id\":3,\"v\":null}\n");
    assert_says(&shown("table"), &["| Id | v     |", "| 3  | NULL  |"]);
}

#[test]
fn a_script_comes_from_standard_input_or_a_file_with_a_byte_order_mark() {
    let lake = Lake::new();
    let script = "-- a comment; with a semicolon\r\nSELECT 'é;' AS a";
    lake.write(
        "utf16.sql",
        [0xfeff].into_iter().chain(script.encode_utf16()).flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    assert_eq!(lake.serac(&["sql", "--format", "csv", "-f", "utf16.sql"], 0).out, "a\né;\n");
    assert_eq!(lake.serac(&["sql", "--format", "csv", script], 0).out, "a\né;\n");
    let mut piped =
        lake.command(&["sql", "--format", "csv"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    piped.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
    assert_eq!(piped.wait_with_output().unwrap().stdout, "a\né;\n".as_bytes());
}

#[tokio::test]
async fn a_syntax_error_anywhere_in_a_script_stops_all_of_it() {
    let lake = Lake::new();
    assert_says(&lake.serac(&["sql", "CREATE TABLE t (n INT);\nSELEC 1"], 1).err, &["SELEC", " 2 | "]);
    assert_eq!(lake.sql("SHOW TABLES").await.len(), 0);
}

#[test]
fn wrong_usage_exits_with_2() {
    let lake = Lake::new();
    for arguments in [
        &["merge"][..],
        &["run"],
        &["run", "w.toml", "--max-snapshots", "0"],
        &["sql", "--frmat"],
        &["reset", "w.toml", "--to", "soon"],
    ] {
        assert_says(&lake.serac(arguments, 2).err, &["error: "]);
    }
}

#[tokio::test]
async fn the_report_has_its_stable_fields_on_success_and_on_failure() {
    let lake = Lake::with(TABLES).await;
    let more = "[[task]]\nname = 'last'\nafter = 'broken'\nsql = 'DELETE FROM t'\n[[task]]\nname = 'broken'\nsql = 'INSERT INTO t VALUES (1 DIV 0)'";
    lake.write("w.toml", workload_text(&format!("{COPY}\n{more}")));
    let report: Value = serde_json::from_str(&lake.serac(&["run", "w.toml", "--json"], 1).out).unwrap();
    let stable = |task: usize| {
        ["name", "status", "write_state", "source", "rows", "error"].map(|field| report["tasks"][task][field].clone())
    };
    let source = json!({"from_snapshot": null, "to_snapshot": lake.head("s").await.unwrap().to_string(), "pending_snapshots": 0, "lag_seconds": 0});
    let rows = |n| json!({"read": n, "inserted": n, "updated": 0, "deleted": 0, "rejected": 0});
    let message = "division by zero\n 1 | INSERT INTO t VALUES (1 DIV 0)\n   |                      ^";
    let error = json!({"kind": "bad-value", "message": message, "retryable": false});
    assert_eq!(report["status"], "failed");
    assert_eq!(json!(stable(0)), json!(["task", "succeeded", "published", source, rows(2), null]));
    assert_eq!(json!(stable(1)), json!(["broken", "failed", "not-published", null, rows(0), error]));
    assert_eq!(json!(stable(2)), json!(["last", "skipped", "not-published", null, rows(0), null]));

    let unread: Value = serde_json::from_str(&lake.serac(&["run", "absent.toml", "--json"], 1).out).unwrap();
    assert_eq!(
        (&unread["status"], &unread["tasks"], &unread["error"]["retryable"]),
        (&json!("failed"), &json!([]), &json!(false))
    );
}

#[tokio::test]
async fn status_shows_the_backlog_and_reset_moves_progress_without_rows() {
    let lake = Lake::with(TABLES).await;
    lake.write("w.toml", workload_text(COPY));
    assert_eq!(lake.serac(&["validate", "w.toml"], 0).out, "task: valid\n");
    assert_says(
        &lake.serac(&["status", "w.toml", "--max-lag", "1h"], 0).out,
        &["at the beginning; 1 snapshot pending"],
    );
    assert_says(&lake.serac(&["status", "w.toml", "--max-lag", "0s"], 1).err, &["--max-lag"]);
    assert_says(
        &lake.serac(&["run", "w.toml"], 0).out,
        &["source  from the beginning to snapshot", "target  published: 2 read, 2 inserted"],
    );
    assert_says(&lake.serac(&["status", "w.toml", "--max-lag", "0s"], 0).out, &["nothing pending"]);

    let first = lake.head("s").await.unwrap();
    lake.sql("INSERT INTO s VALUES (3)").await;
    lake.serac(&["reset", "w.toml", "--to", "now"], 0);
    assert_says(&lake.serac(&["run", "w.toml"], 0).out, &["unchanged"]);
    lake.serac(&["reset", "w.toml", "--task", "task", "--to", &format!("after_snapshot={first}")], 0);
    lake.serac(&["run", "w.toml"], 0);
    assert_eq!(lake.rows("t").await, ["1", "2", "3"]);
}

#[tokio::test]
async fn explain_tells_how_a_merge_would_run_and_runs_nothing() {
    let lake = Lake::with(TABLES).await;
    let plan = lake
        .sql("EXPLAIN MERGE INTO t USING s ON t.n = s.n AND t.n > 0 WHEN NOT MATCHED THEN INSERT *")
        .await
        .join("\n");
    assert_says(&plan, &["Scan default.s: 1 of 1 files", "key: t.n = s.n", "target filter: t.n > ", "merge-on-read"]);
    assert_eq!(lake.head("t").await, None);
}

#[tokio::test]
async fn explain_analyze_runs_a_statement_and_keeps_nothing() {
    let lake = Lake::with(TABLES).await;
    let analyzed = async |statement: &str| lake.sql(&format!("EXPLAIN ANALYZE {statement}")).await.join("\n");
    let merge = analyzed("MERGE INTO t USING s ON t.n = s.n WHEN NOT MATCHED THEN INSERT *").await;
    let counts = ["Rows: 2 read, 2 inserted", "Files: 1 read, 0 skipped", "Pages: 1 read", "Nothing was committed"];
    assert_says(&merge, &[&counts[..], &["Locate by key", "Time: plan ", ", apply "]].concat());
    assert_eq!((lake.head("t").await, lake.data_files("t")), (None, 0));
    assert_says(&analyzed("SELECT * FROM s WHERE n > 99").await, &["Rows: 0", "Files: 0 read, 1 skipped"]);
    analyzed("CREATE TABLE u AS SELECT * FROM s").await;
    assert_eq!((lake.sql("SHOW TABLES").await.len(), lake.data_files("u")), (2, 0));
    assert_says(&lake.try_sql("EXPLAIN ANALYZE DROP TABLE s").await.unwrap_err().message, &["EXPLAIN of this kind"]);
}

#[tokio::test]
async fn purge_removes_every_file_and_a_plain_drop_leaves_a_table_that_can_be_registered() {
    let lake = Lake::with(TABLES).await;
    let metadata = lake.table("s").await.metadata_location().unwrap().to_string();
    lake.sql(&format!(
        "DROP TABLE s; CALL system.register_table(table => 'default.again', metadata_file => '{metadata}')"
    ))
    .await;
    assert_eq!(lake.rows("again").await, ["1", "2"]);
    lake.sql("ALTER TABLE again SET TBLPROPERTIES ('gc.enabled' = 'true')").await;
    lake.sql("DELETE FROM again WHERE n = 1; DROP TABLE again PURGE").await;
    assert_eq!(
        (lake.data_files("s"), std::fs::read_dir(lake.path("home/warehouse/default/s/metadata")).unwrap().count()),
        (0, 0)
    );
}

#[test]
fn inspect_shows_the_interface_and_the_size() {
    assert_says(
        &Lake::new().serac(&["inspect", "builtin:upsert"], 0).out,
        &["interface  serac:task@", " bytes", "imports"],
    );
}

#[tokio::test]
async fn verbose_shows_the_stages_of_a_task_on_standard_error() {
    let lake = Lake::with("CREATE TABLE s (n INT); CREATE TABLE t (n INT); INSERT INTO s VALUES (1)").await;
    let merge = "track.table = 's'\nsql = 'MERGE INTO t USING s ON t.n = s.n WHEN NOT MATCHED THEN INSERT *'";
    lake.write("w.toml", workload_text(merge));

    let verbose = lake.serac(&["run", "w.toml", "--verbose", "--json"], 0);
    assert_says(&verbose.err, &[":round:recall", ":plan", ":run{", ":publish", ":commit{", "committed", "time.busy"]);
    assert!(serde_json::from_str::<Value>(&verbose.out).unwrap().is_object());

    lake.sql("INSERT INTO s VALUES (2)").await;
    assert_eq!(lake.serac(&["run", "w.toml", "--json"], 0).err, "");
}

#[cfg(not(feature = "cluster"))]
#[tokio::test]
async fn a_build_without_the_cluster_says_so_and_writes_nothing() {
    let lake = Lake::with(TABLES).await;
    let refused = lake.serac(&["sql", "--cluster", "http://127.0.0.1:1", "INSERT INTO t VALUES (1)"], 1);
    assert_says(&refused.err, &["cannot use a cluster", "--features cluster"]);
    assert_eq!(lake.rows("t").await, [""; 0]);
}
