//! `serac load` and `COPY INTO`. How files are read is tested beside the reader.

use crate::support::{Lake, assert_says};

#[tokio::test]
async fn a_load_creates_its_table_and_takes_all_its_files_in_one_commit() {
    let lake = Lake::new();
    lake.write("a.csv", "\u{feff}Zip;Amount;Day\r\n01234;1,5;31.01.2026\r\n\r\n");
    lake.write("b.jsonl", "{\"zip\": \"00007\", \"amount\": 2}\n");
    assert_eq!(lake.serac(&["load", "t", "a.csv", "b.jsonl"], 0).err, "2 rows loaded into t\n");
    assert_eq!(lake.rows("t").await, ["00007 2.0 NULL", "01234 1.5 2026-01-31"]);
    assert_eq!(lake.sql("SELECT count(*) FROM t.snapshots").await, ["1"]);
}

#[tokio::test]
async fn an_ambiguous_file_loads_nothing_until_an_option_settles_it() {
    let lake = Lake::with("CREATE TABLE t (id INT, day DATE) PARTITIONED BY (month(day))").await;
    lake.write("good.csv", "id,day\n1,2026-01-01\n");
    lake.write("unclear.csv", "id,day\n2,01/02/2026\n");
    assert_says(
        &lake.serac(&["load", "t", "good.csv", "unclear.csv"], 1).err,
        &["unclear.csv, line 2", "\"day\"", "dateOrder"],
    );
    assert_eq!((lake.head("t").await, lake.data_files("t")), (None, 0));
    lake.serac(&["load", "t", "unclear.csv", "-o", "dateOrder=dmy"], 0);
    lake.serac(&["sql", "COPY INTO t FROM 'unclear.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('dateOrder' = 'mdy')"], 0);
    assert_eq!(lake.rows("t").await, ["2 2026-01-02", "2 2026-02-01"]);
}

#[tokio::test]
async fn a_parquet_file_is_cast_to_the_table_and_a_failed_load_creates_none() {
    let lake = Lake::with("CREATE TABLE s AS SELECT 1 AS ID, array(struct('a' AS k)) AS l; CREATE TABLE t (own STRING, l ARRAY<STRUCT<K: STRING>>, id BIGINT)").await;
    let file = lake.sql("SELECT file_path FROM s.files").await.remove(0);
    lake.sql(&format!("COPY INTO t FROM '{file}'")).await;
    assert_eq!(lake.rows("t").await, [r#"NULL [{"K":"a"}] 1"#]);
    lake.write("ragged.csv", "a,b\n1,2\n3\n");
    assert_says(&lake.serac(&["load", "new", "ragged.csv"], 1).err, &["line 3"]);
    lake.write("empty.csv", "");
    assert_says(&lake.serac(&["load", "new", "empty.csv"], 1).err, &["empty.csv: the file is empty"]);
    assert!(lake.sql("SHOW TABLES LIKE 'new'").await.is_empty());
}

#[tokio::test]
async fn csv_output_loads_back_with_its_nulls_and_spaces() {
    let lake = Lake::with(
        "CREATE TABLE s (a STRING, b STRING);
         INSERT INTO s VALUES (NULL, NULL), ('', NULL), ('a', ' '), ('NULL', ''), (NULL, NULL)",
    )
    .await;
    for (table, columns) in [("one", "a"), ("two", "a, b")] {
        let query = format!("SELECT {columns} FROM s");
        lake.write("out.csv", lake.serac(&["sql", "--format", "csv", &query], 0).out);
        lake.serac(&["load", table, "out.csv"], 0);
        let as_json =
            |table| lake.serac(&["sql", "--format", "jsonl", &format!("SELECT {columns} FROM {table}")], 0).out;
        assert_eq!(as_json(table), as_json("s"));
    }
}

#[tokio::test]
async fn a_file_that_is_named_twice_is_loaded_once() {
    let lake = Lake::new();
    lake.write("a.csv", "id\n1\n");
    assert_says(&lake.serac(&["load", "t", "a.csv", "./a.csv"], 0).err, &["is loaded once", "1 row loaded"]);
    lake.serac(&["sql", "COPY INTO t FROM '.' FILES = ('a.csv', 'a.csv')"], 0);
    assert_eq!(lake.rows("t").await, ["1", "1"]);
}

#[tokio::test]
async fn nanoseconds_make_a_table_of_version_3() {
    let lake = Lake::new();
    lake.write("fine.jsonl", r#"{"at": ["2031-07-09T10:00:00.000000001"]}"#);
    assert_says(&lake.serac(&["load", "t", "fine.jsonl"], 0).err, &["format version 3"]);
    let file = lake.sql("SELECT file_path FROM t.files").await.remove(0);
    lake.serac(&["load", "copy", file.trim_start_matches("file://")], 0);
    assert_eq!(lake.rows("copy").await, [r#"["2031-07-09T10:00:00.000000001"]"#]);
}

#[tokio::test]
async fn a_json_row_without_a_key_gets_the_write_default() {
    let lake = Lake::with("CREATE TABLE t (id INT, v STRING) TBLPROPERTIES ('format-version' = '3')").await;
    // No statement of ours sets a default.
    let location = lake.table("t").await.metadata_location().unwrap().trim_start_matches("file://").to_owned();
    let mut metadata: serde_json::Value = serde_json::from_slice(&std::fs::read(&location).unwrap()).unwrap();
    metadata["schemas"][0]["fields"][1]["write-default"] = "unset".into();
    std::fs::write(&location, metadata.to_string()).unwrap();

    lake.write("a.jsonl", r#"{"id": 1} {"id": 2, "v": null} {"id": 3, "v": "own"}"#);
    lake.write("b.jsonl", r#"{"id": 4}"#);
    lake.serac(&["load", "t", "a.jsonl", "b.jsonl"], 0);
    let rows = lake.serac(&["sql", "--format", "csv", "SELECT * FROM t ORDER BY id"], 0).out;
    assert_eq!(rows, "id,v\n1,unset\n2,\n3,own\n4,unset\n");
}

#[test]
fn every_text_file_is_utf8_or_has_a_byte_order_mark() {
    let lake = Lake::new();
    let latin = b"\n# caf\xe9\n";
    lake.write("text", latin);
    let refusal = ["text, line 2: the text is not valid UTF-8"];
    assert_says(&lake.serac(&["sql", "-f", "text"], 1).err, &refusal);
    assert_says(&lake.serac(&["run", "./text"], 1).err, &refusal);
    assert_says(&lake.serac(&["load", "t", "text"], 1).err, &[refusal[0], "encoding=NAME"]);
    let piped = lake.command(&["sql"]).stdin(std::fs::File::open(lake.path("text")).unwrap()).output().unwrap();
    assert_says(&String::from_utf8_lossy(&piped.stderr), &["standard input, line 2"]);

    lake.write("home/serac.toml", latin);
    assert_says(&lake.serac(&["sql", "SELECT 1"], 1).err, &["serac.toml, line 2: the text is not valid UTF-8"]);
    lake.write("home/serac.toml", Vec::from_iter("\u{feff}# café\n".encode_utf16().flat_map(u16::to_le_bytes)));
    assert_eq!(lake.serac(&["sql", "--format", "csv", "SELECT 1 AS a"], 0).out, "a\n1\n");
}
