use super::csv;

#[test]
fn a_column_gets_a_type_that_keeps_every_value() {
    for (values, data_type, rows) in [
        ("1\n-2\nNA", "Int64", "1 -2 NULL"),
        ("1\n2.5\nNaN", "Float64", "1.0 2.5 NaN"),
        ("0.30000000000000004\n1e300", "Float64", "0.30000000000000004 1e300"),
        ("1\n(2)", "Int64", "1 -2"),
        ("12\n007", "Utf8", "12 007"),
        ("+4930123456", "Utf8", "+4930123456"),
        ("192.168.100.200", "Utf8", "192.168.100.200"),
        ("Nan", "Utf8", "Nan"),
        ("12345678901234567890123", "Decimal128(38, 0)", "12345678901234567890123"),
        ("9007199254740993\n0.5", "Decimal128(38, 1)", "9007199254740993.0 0.5"),
        ("1234567890123456789012345678901234567891", "Utf8", "1234567890123456789012345678901234567891"),
        ("TRUE\nno", "Boolean", "true false"),
        ("NO\nNA", "Utf8", "NO NA"),
        ("2024-01-31", "Date32", "2024-01-31"),
        ("01/02/2024\nsoon", "Utf8", "01/02/2024 soon"),
        ("2024-01-31\n2024-01-31 10:00", "Timestamp(µs)", "2024-01-31T00:00:00 2024-01-31T10:00:00"),
        ("2024-01-31T10:00:00+01:00", "Timestamp(µs, \"+00:00\")", "2024-01-31T09:00:00Z"),
        ("2024-01-31T10:00:00.0000001", "Timestamp(ns)", "2024-01-31T10:00:00.000000100"),
        ("10:30:00", "Time64(µs)", "10:30:00"),
        ("10:30", "Utf8", "10:30"),
        ("2024-01-31T10:00+01:00\n2024-01-31T10:00", "Utf8", "2024-01-31T10:00+01:00 2024-01-31T10:00"),
        ("", "Utf8", "NULL"),
    ] {
        let load = csv(format!("v\n{values}\n"));
        assert_eq!((load.schema(), load.rows().join(" ")), (format!("v: {data_type}"), rows.to_owned()));
    }
}

#[test]
fn the_last_row_of_a_long_file_counts() {
    let load = csv(format!("n,day\n{}x,13/02/2024\n", "1,01/02/2024\n".repeat(20_000)));
    assert_eq!(load.schema(), "n: Utf8, day: Date32");
    let (batches, ..) = load.run().unwrap();
    assert_eq!(Vec::from_iter(batches.iter().map(|batch| batch.num_rows())), [8192, 8192, 3617]);
    let rows = load.rows();
    assert_eq!([&rows[0], &rows[20_000]], ["1|2024-02-01", "x|2024-02-13"]);
}

#[test]
fn files_add_their_columns_and_keep_their_own_conventions() {
    let load = csv("id,unit price\n1,1.250\n")
        .and("u.csv", "ID;Unit_Price\n2;1.250\n3;0,5\n")
        .and("v.json", r#"{"id": 4, "note": "x"}"#);
    assert_eq!(load.schema(), "id: Int64, unit price: Float64, note: Utf8");
    assert_eq!(load.rows(), ["1|1.25", "2|1250.0", "3|0.5", "4|NULL|x"]);
}

#[test]
fn similar_names_in_one_header_stay_apart() {
    assert_eq!(csv("a b,a_b\n1,x\n").schema(), "a b: Int64, a_b: Utf8");
}

#[test]
fn a_decimal_comma_between_commas_needs_the_option() {
    let load = || csv("id,v\n1,\"1,2\"\n");
    assert_eq!(
        load().error(),
        "t.csv, line 2, column \"v\": \"1,2\" could be 1.2 or a list; \
         set decimalMark=comma for the number, or decimalMark=point to keep it as text"
    );
    assert_eq!(load().with("decimalMark", "comma").rows(), ["1|1.2"]);
    assert_eq!(load().with("decimalMark", "point").rows(), ["1|1,2"]);
}

#[test]
fn without_inference_every_column_is_text() {
    assert_eq!(csv("a,b\n1.50,01/02/2024\n").with("inferSchema", "false").rows(), ["1.50|01/02/2024"]);
}
