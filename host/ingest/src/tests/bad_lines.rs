//! Lines that are set aside, and columns that are known beforehand.

use arrow::datatypes::{DataType, Fields};

use super::{Load, csv, json, nullable};

impl Load {
    pub(super) fn setting_aside(mut self) -> Self {
        self.options.sets_bad_lines_aside = true;
        self
    }

    pub(super) fn bad_lines(&self) -> Vec<(u64, String)> {
        self.run().unwrap().2.into_iter().map(|bad| (bad.line, bad.text)).collect()
    }
}

fn lines(expected: &[(u64, &str)]) -> Vec<(u64, String)> {
    expected.iter().map(|(line, text)| (*line, text.to_string())).collect()
}

#[test]
fn a_bad_line_of_json_takes_no_neighbour_with_it() {
    let bad =
        [r#"{"v": 3, oops"#, r#"{"v":"#, r#"{"v": "cut"#, r#"{"v": [1,"#, r#"{"v": "x"}"#, "[INFO] up", "text", "7"];
    for (line, end) in bad.into_iter().flat_map(|line| [(line, "\n"), (line, "\r\n")]) {
        let load = json([r#"{"v": 1}"#, line, r#"{"v": 2}"#, r#"{"v": 3}"#, line].join(end));
        let load = load.into_column(DataType::Int32).setting_aside();
        assert_eq!(load.rows(), ["1", "2", "3"], "{line}");
        assert_eq!(load.bad_lines(), lines(&[(2, line), (5, line)]));
    }
}

#[test]
fn the_members_of_a_broken_object_are_no_rows() {
    let broken = "{\n  \"v\": \"cut\n  \"items\": [\n    {\"v\": 9}\n  ]\n}";
    let load = json(format!("{broken}\n{{\n  \"v\": 1\n}}\n")).into_column(DataType::Int32).setting_aside();
    assert_eq!(load.rows(), ["1"]);
    assert_eq!(load.bad_lines(), lines(&[(1, broken)]));
}

#[test]
fn a_bad_nested_value_leaves_the_other_rows_as_they_are() {
    let pair = DataType::Struct(vec![nullable("a", DataType::Int32), nullable("b", DataType::Int32)].into());
    let load =
        json("{\"v\": [{\"a\": 1}, {\"a\": 2, \"b\": \"x\"}, {}]}\n{\"v\": [{\"b\": 4}]}\n{\"v\": [5]}\n{\"v\": []}");
    let load = load.into_column(DataType::new_list(pair, true)).setting_aside();
    assert_eq!(load.rows(), ["[{a: NULL, b: 4}]", "[]"]);
    assert_eq!(load.bad_lines().len(), 2);
}

#[test]
fn bad_rows_of_csv_are_set_aside() {
    let load = csv("a,b\n1,2,3\n4,x\nfive,y\n6\n7,\"z\"z\n8,\"two\nlines\"\n9,\"cut");
    let load = load.into_table([nullable("a", DataType::Int32), nullable("b", DataType::Utf8)]).setting_aside();
    assert_eq!(load.rows(), ["4|x", "8|two\nlines"]);
    assert_eq!(load.bad_lines(), lines(&[(2, "1,2,3"), (4, "five,y"), (5, "6"), (6, "7,\"zz\""), (9, "9,\"cut\"")]));
}

#[test]
fn bytes_that_are_not_valid_spoil_only_their_own_row() {
    let load = json(b"{\"v\": \"a\"}\n{\"v\": \"\xE9\"}\n{\"v\": \"b\"}").setting_aside();
    assert_eq!(load.rows(), ["a", "b"]);
    assert_eq!(load.bad_lines(), lines(&[(2, "{\"v\": \"\u{fffd}\"}")]));
    let load = csv(b"v,n\na,1\n\xE9\xC3,2\nb,3").setting_aside();
    assert_eq!(load.rows(), ["a|1", "b|3"]);
    assert_eq!(load.bad_lines(), lines(&[(3, "??,2")]));
}

#[test]
fn a_new_key_and_a_quote_that_takes_in_other_rows_are_still_errors() {
    let error = json("{\"w\": 1}").into_column(DataType::Int32).setting_aside().error();
    assert!(error.contains("no such column"), "{error}");
    let error = csv("v,n\na,1\n\"b,2\nc,3\n").setting_aside().error();
    assert!(error.starts_with("t.csv, line 3: a quote opens here and is never closed"), "{error}");
}

#[test]
fn known_columns_keep_their_types_and_structs_get_new_members() {
    let address = DataType::Struct(vec![nullable("zip", DataType::Utf8)].into());
    let known = Fields::from(vec![nullable("id", DataType::Int32), nullable("address", address)]);
    let schema = json(r#"{"new": 1.5, "ID": "x", "address": {"zip": 1, "floor": 2}}"#).infer(&known).unwrap();
    let address = DataType::Struct(vec![nullable("zip", DataType::Utf8), nullable("floor", DataType::Int64)].into());
    let expected = [nullable("id", DataType::Int32), nullable("address", address), nullable("new", DataType::Float64)];
    assert_eq!(schema.fields(), &Fields::from(expected.to_vec()));
}

#[test]
fn new_columns_can_be_ignored() {
    for mut load in [json(r#"{"x": 0, "v": 1, "y": 2}"#), csv("x,v,y\n0,1,2")] {
        load.options.new_names = crate::NewNames::Ignore;
        assert_eq!(load.into_column(DataType::Int32).rows(), ["1"]);
    }
}

#[test]
fn folders_give_the_columns_that_a_row_lacks() {
    let folders = vec![("day".into(), Some("2026-01-31".into())), ("shop".into(), None)];
    let load = Load { folder_values: folders.clone(), ..csv("v\n1") };
    assert_eq!(load.schema(), "v: Int64, day: Date32, shop: Utf8");
    assert_eq!(load.rows(), ["1|2026-01-31|NULL"]);
    let load = Load { folder_values: folders, ..json("{\"v\": 1}\n{\"v\": 2, \"day\": \"2020-02-02\"}") };
    assert_eq!(load.rows(), ["1|2026-01-31|NULL", "2|2020-02-02|NULL"]);
}
