//! Each mistake gets one message with its cause, exit code 1, and no change to the target.

use crate::support::{Lake, assert_says, guest_task, workload_text};

const TABLES: &str = "
    CREATE TABLE s (id BIGINT, name STRING); CREATE TABLE t (id INT, name STRING NOT NULL);
    INSERT INTO t VALUES (1, 'a'); INSERT INTO s VALUES (2, 'b')";
const UPSERT: &str = "track.table = 's'\ncomponent = 'builtin:upsert'\ntarget = 't'\non = 'id'";
const COPY: &str = "track.table = 's'\nsql = 'INSERT INTO t SELECT * FROM s'";

async fn assert_refused(lake: &Lake, commands: &[&str], spec: &str, expected: &[&str]) {
    let before = lake.table("t").await;
    lake.write("w.toml", spec);
    for command in commands {
        let message = lake.serac(&[command, "w.toml"], 1).err;
        assert_says(&message, expected);
        assert_eq!(message.lines().filter(|line| line.starts_with("error: ")).count(), 1, "{message}");
    }
    assert!(lake.table("t").await.has_base_of(&before));
    assert_eq!(lake.data_files("t"), 1);
}

#[tokio::test]
async fn a_wrong_workload_is_refused_by_validate_and_by_run() {
    let lake = Lake::with(TABLES).await;
    lake.write("text.wasm", "not a component");
    let cases = [
        (format!("{COPY}\ntargte = 't'"), &["line 6", "unknown field `targte`", "`target`"][..]),
        (format!("{COPY}\non = 'id'"), &["`on` is for a task with a `component`"]),
        (format!("{COPY}\nafter = 'task'"), &["cycle"]),
        (format!("{COPY}\nafter = 'tsak'"), &["Did you mean `task`"]),
        (format!("{COPY}\ntrack.start = 'later'"), &["`track.start`", "after_snapshot"]),
        (format!("{COPY}\ntrack.branch = 'dev'"), &["no branch or tag `dev`"]),
        (format!("{COPY}\nlatest.key = 'di'"), &["`latest`", "no column `di`"]),
        (format!("{COPY}\nnamespace = 'nowhere'"), &["namespace `nowhere` does not exist"]),
        (format!("{COPY}\ncatalog = 'prod'"), &["no catalog `prod`"]),
        (COPY.replace("'s'", "'ss'"), &["`track`", "`default.ss` does not exist", "Did you mean `s`"]),
        (COPY.replace("'s'", "'t'"), &["its own target"]),
        (COPY.replace("*", "id, nmae"), &["Did you mean `name`", "^"]),
        (COPY.replace("*", "name, name"), &["column `id`", "add a CAST"]),
        (COPY.replace("FROM s", "FORM s"), &["syntax error", "^"]),
        (COPY.replace("* FROM s", "1, 2"), &["does not read that table"]),
        (COPY.replace("INTO", "OVERWRITE"), &["INSERT OVERWRITE from an interval", "whole("]),
        ("track.table = 's'\nsql = 'DELETE FROM t'".into(), &["a MERGE or an INSERT"]),
        (
            "track.table = 's'\nsql = 'MERGE INTO t USING s ON t.id = s.id WHEN NOT MATCHED BY SOURCE THEN DELETE'"
                .into(),
            &["BY SOURCE over an interval"],
        ),
        ("track.table = 's'".into(), &["either `sql` or `component`"]),
        (format!("{COPY}\nlatest = {{ key = 'id', by = 'max(id)' }}"), &["`latest`", "aggregate"]),
        (format!("{COPY}\ntrack.start.after_time = 2999-01-01"), &["still to come"]),
        (
            format!("{UPSERT}\nsource = 'SELECT id / 2 AS id, name FROM s'"),
            &["double in the source and int in the target"],
        ),
        (UPSERT.replace("'id'", "'key'"), &["`on` names `key`"]),
        (UPSERT.replace("builtin:upsert", "builtin:upsret"), &["upsret", "builtin:upsert"]),
        (UPSERT.replace("builtin:upsert", "absent.wasm"), &["cannot read absent.wasm"]),
        (UPSERT.replace("builtin:upsert", "text.wasm"), &["text.wasm"]),
        (format!("{UPSERT}\nconfig.version_colum = 'id'"), &["version_colum"]),
        (format!("{UPSERT}\nlimits.memory = 'lots'"), &["`limits.memory`", "512MB"]),
        (format!("{UPSERT}\nrejects = 's'"), &["`rejects` must name a table other than"]),
        (format!("{UPSERT}\nsource = 'SELECT id, array(name) AS name FROM s'"), &["column `name`", "does not fit"]),
    ];
    for (keys, expected) in cases {
        assert_refused(&lake, &["validate", "run"], &workload_text(&keys), expected).await;
    }
    assert_refused(&lake, &["validate", "run", "status"], "", &["w.toml", "missing field `name`"]).await;
}

#[tokio::test]
async fn a_bad_row_or_a_trap_fails_the_run_and_the_next_run_goes_on() {
    let lake = Lake::with(TABLES).await;
    let cases = [
        (format!("{UPSERT}\nsource = 'SELECT id * 3000000000 AS id, name FROM s'"), &["column `id`", "overflow"][..]),
        (format!("{UPSERT}\nsource = 'SELECT id, nullif(name, name) AS name FROM s'"), &["`name`", "NOT NULL"]),
        (guest_task("trap", "on = 'id'"), &["misbehave"]),
    ];
    for (keys, expected) in cases {
        assert_refused(&lake, &["run"], &workload_text(&keys), expected).await;
    }
    lake.write("w.toml", workload_text(UPSERT));
    lake.serac(&["run", "w.toml"], 0);
    assert_eq!(lake.rows("t").await, ["1 a", "2 b"]);
}

#[tokio::test]
async fn a_damaged_or_missing_file_of_a_table_is_named() {
    for (folder, ending) in [("data", ".parquet"), ("metadata", ".avro"), ("metadata", ".json")] {
        for content in [None, Some(&b""[..]), Some(b"PAR1 Obj\x01 { not what it should be PAR1")] {
            let lake = Lake::with(TABLES).await;
            let files = std::fs::read_dir(lake.path("home/warehouse/default/s").join(folder))
                .unwrap()
                .map(|entry| entry.unwrap().path());
            for file in files.filter(|file| file.to_string_lossy().ends_with(ending)) {
                content.map_or_else(|| std::fs::remove_file(&file), |bytes| std::fs::write(&file, bytes)).unwrap();
            }
            assert_refused(&lake, &["run"], &workload_text(COPY), &[ending]).await;
        }
    }
}

#[test]
fn a_statement_too_deep_to_plan_is_refused_and_a_long_one_is_planned() {
    let lake = Lake::new();
    let nested = format!("SELECT {}1{}", "(".repeat(5000), ")".repeat(5000));
    let chained = |terms| format!("SELECT true{}", " AND true".repeat(terms));
    assert_says(&lake.serac(&["sql", &nested], 1).err, &["nested too deeply"]);
    assert_says(&lake.serac(&["sql", &format!("SELECT 1{}", " + 1".repeat(5000))], 1).err, &["too many operators"]);
    assert_says(&lake.serac(&["sql", "--format", "csv", &format!("{} AS n", chained(5000))], 0).out, &["n\ntrue\n"]);
}
