use arrow::datatypes::DataType::{Int32, Utf8};
use arrow::datatypes::Field;

use super::{csv, nullable};

#[test]
fn files_as_people_save_them_load_like_a_clean_one() {
    for content in [
        "id,name\n1,Ada\n2,Bo\n",
        "id,name\r\n1,Ada\r2,Bo",
        "id;name\n1;Ada\n2;Bo\n",
        "id\tname\n1\tAda\n2\tBo\n",
        "id|name|\n1|Ada|\n2|Bo|\n",
        "sep=:\r\nid:name\r\n1:Ada\r\n2:Bo\r\n",
        "\u{feff}\"id\",\"name\"\n\"1\",\"Ada\"\n\"2\",\"Bo\"\n",
        "id , name\n1, \"Ada\" \n2,  Bo \n",
        "\nid,name\n\n1,Ada\n  \n,\n2,Bo\n,\n\n",
        "Staff list\nid,name\n1,Ada\n2,Bo\n",
        "Staff, by number\n\nid;name\n1;Ada\n2;Bo\n",
        "# Exported: today\n# Rows: 2\nid,name\n1,Ada\n2,Bo\n",
        ",,\n,id,name\n,1,Ada\n,2,Bo\n",
        "id,name\n1,Ada\nid,name\n2,Bo\n",
    ] {
        assert_eq!(csv(content).schema(), "id: Int64, name: Utf8", "{content:?}");
        assert_eq!(csv(content).rows(), ["1|Ada", "2|Bo"], "{content:?}");
        let table = [nullable("id", Int32), nullable("name", Utf8)];
        assert_eq!(csv(content).into_table(table).rows(), ["1|Ada", "2|Bo"], "{content:?}");
    }
}

#[test]
fn whatever_is_left_out_gets_a_notice() {
    assert_eq!(
        csv("Staff\n\nid,name\n1, Ada\n\n2, Bo\nid,name\nn/a,Cy\n").notices(),
        [
            "t.csv, line 1: skipped a title, from here down to the header; skipRows=N sets how many lines to skip",
            "t.csv, line 5: skipped an empty row, and any later ones",
            "t.csv, line 4, column \"name\": removed spaces around unquoted values; trim=false keeps them",
            "t.csv, line 7: skipped a repeat of the header, and any later ones",
            "t.csv, line 8, column \"id\": read NULL, \\N, NA, N/A or #N/A as NULL in columns that are not text",
        ]
    );
    assert!(csv("id,name\n1,Ada\n\n").notices().is_empty());
}

#[test]
fn quotes_keep_delimiters_line_ends_spaces_and_empty_text() {
    let content = "id,note\n1,\"a,\r\n\"\"b\"\"\"\n2,\" c \"\n3,\"\"\n4,\n5,6\" nail\n";
    assert_eq!(csv(content).rows(), ["1|a,\r\n\"b\"", "2| c ", "3|", "4|NULL", "5|6\" nail"]);
    assert_eq!(csv("\"id\",\"note\"\n\"1\",\"\"\n").rows(), ["1|NULL"]);
}

#[test]
fn options_overrule_detection() {
    assert_eq!(csv("a,b\n1,\"x\\\"y\\\\\\n\"\n").with("escape", "\\").rows(), ["1|x\"y\\\\n"]);
    assert_eq!(csv("a,b\n1,\"x\n").with("quote", "none").rows(), ["1|\"x"]);
    assert_eq!(csv("a,b\n1,'x,y'\n").with("quote", "'").rows(), ["1|x,y"]);
    assert_eq!(csv("a,b\n1, x \n").with("trim", "false").rows(), ["1| x "]);
    assert_eq!(csv("a,b\n-,-\n1,\"-\"\n").with("null_value", "-").rows(), ["NULL|NULL", "1|-"]);
    assert_eq!(csv("x,\"y\nz\na,b\n1,2\nend\n").with("skip-rows", "2").with("SkipFooter", "1").rows(), ["1|2"]);
    assert_eq!(csv("1;a,b\n").with("sep", ";").with("header", "false").schema(), "_c0: Int64, _c1: Utf8");
    assert_eq!(csv("a,2024\nx,1\n").with("header", "true").schema(), "a: Utf8, 2024: Int64");
}

#[test]
fn a_single_column_is_not_split_at_other_delimiters() {
    assert_eq!(csv("note\na;b\nc\nd|e\n").rows(), ["a;b", "c", "d|e"]);
}

#[test]
fn a_data_frame_index_gets_a_name() {
    assert_eq!(csv(",a,b\n0,x,y\n1,z,w\n").schema(), "_c0: Int64, a: Utf8, b: Utf8");
}

#[test]
fn broken_rows_are_refused_with_their_line() {
    let too_many = "quote values that hold the delimiter, or set delimiter=C or skipRows=N";
    for (content, message) in [
        ("a,b\r\n1,\"x\r\ny\"\r\n2,y,\r\n", format!("line 4: found 3 fields split at ',', not 2; {too_many}")),
        ("a,b\n1,x,y\n2,x,y\n", format!("line 2: found 3 fields split at ',', not 2; {too_many}")),
        ("price\n12,5\n13,5\n", format!("line 2: found 2 fields split at ',', not 1; {too_many}")),
        (
            "a;b\n1\n2;y\n",
            "line 2: found 1 field split at ';', not 2; give each row all its fields, empty or not".into(),
        ),
        (
            "a,b\n1,x\n2",
            "line 3: found 1 field split at ',', not 2; \
             the file may be cut short; if the line is a footer, set skipFooter=1"
                .into(),
        ),
        ("a,b\n1,\"x\n2,y\n", "line 2: a quote opens here and is never closed; close it, or set quote=none".into()),
        (
            "a,b\n1,\"x\n2,\"y\"\n",
            "line 2: field 2 goes on after its closing quote; close or double the quote, \
             or set escape=\\ or quote=none"
                .into(),
        ),
        (
            "a,,c,\n1,2,3,4\n",
            "line 2: field 2 holds \"2\" but has no name in the header on line 1; \
             name it, or set skipRows=N if the header comes later"
                .into(),
        ),
        ("a,A\n1,2\n", "line 1: \"a\" and \"A\" name the same column; rename or remove one".into()),
    ] {
        assert_eq!(csv(content).error(), format!("t.csv, {message}"));
    }
}

#[test]
fn an_ambiguous_layout_names_the_option_that_settles_it() {
    for (content, message) in [
        ("a,b;c\n1,2;3\n", ": both ',' and ';' could separate the fields; set delimiter=, or delimiter=;"),
        (
            "1,Ada\n2,Bo\n",
            ", line 1: \"1\" looks like a value, not a column name; set header=false if the file has no header, \
             header=true if this is it, or skipRows=N if it comes later",
        ),
        (
            "name\nLovelace, Ada\nHopper, Grace\n",
            ", line 1: \"name\" could be a title or the header; set skipRows=1 for a title, \
             or skipRows=0 for the header",
        ),
        (
            "part,mass\n,kg\nnut,1\nbolt,2\n",
            ", line 2: \"kg\" stands above numbers, like a unit; remove the line, or set header=true if it is data",
        ),
        (
            "Source,Shop\n\npart,mass\nnut,1\nbolt,2\n",
            ", line 3: \"part\" could start the real header; set skipRows=2 if so, or set header=true if it is data",
        ),
        (
            "part,mass\nnut,1\nTotal,1\n",
            ", line 3: the last row, \"Total\", looks like a sum of the others; \
             set skipFooter=1 to leave it out, or skipFooter=0 to load it",
        ),
    ] {
        assert_eq!(csv(content).error(), format!("t.csv{message}"));
    }
    assert_eq!(csv("firm,staff\nTotal,1\n").with("skipFooter", "0").rows(), ["Total|1"]);
}

fn orders() -> [Field; 3] {
    [Field::new("id", Int32, false), nullable("customer_name", Utf8), nullable("note", Utf8)]
}

#[test]
fn batches_hold_the_matched_columns_under_the_tables_names() {
    let load = csv("Customer Name, ID \nAda,1\n").into_table(orders());
    let schema = load.run().unwrap().0[0].schema();
    assert_eq!(schema.fields(), &vec![nullable("id", Int32), nullable("customer_name", Utf8)].into());
    assert_eq!(load.rows(), ["1|Ada"]);
    assert_eq!(csv("1,Ada,x\n").with("header", "false").into_table(orders()).rows(), ["1|Ada|x"]);
    assert_eq!(csv("a,A\n1,x\n").into_table([nullable("A", Utf8), nullable("a", Int32)]).rows(), ["x|1"]);
}

#[test]
fn columns_that_do_not_suit_the_table_are_refused() {
    let error = |content: &str| csv(content).into_table(orders()).error();
    assert_eq!(
        error("id,customername\n"),
        "t.csv, line 1, column \"customername\": the table has no such column; did you mean \"customer_name\"?"
    );
    assert_eq!(
        error("id,zip\n"),
        "t.csv, line 1, column \"zip\": the table has no such column; it has id, customer_name, note"
    );
    assert_eq!(
        error("id,note\n1,a\n,b\n"),
        "t.csv, line 3, column \"id\": the value is missing, and the column is NOT NULL"
    );
    assert_eq!(
        csv("1,Ada\n").with("header", "false").into_table(orders()).error(),
        "t.csv, line 1: with header=false a row needs one field for each of the table's columns: found 2, not 3"
    );
}
