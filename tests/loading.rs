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
    assert_eq!(lake.sql("SHOW TABLES").await.len(), 2);
}
