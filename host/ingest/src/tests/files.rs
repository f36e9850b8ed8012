use arrow::datatypes::DataType::Int64;

use super::{csv, file, gzip, nullable};
use crate::{Options, decode_text};

#[test]
fn a_byte_order_mark_names_the_encoding_and_gzip_is_unpacked() {
    let text = "id,city\n1,Zürich €\n";
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(bytes));
    for content in [
        utf16(&format!("\u{feff}{text}"), u16::to_le_bytes),
        utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
        gzip(utf16(&format!("\u{feff}{text}"), u16::to_le_bytes)),
        format!("\u{feff}{text}").into_bytes(),
        [gzip("id,city\n"), gzip("1,Zürich €\n")].concat(),
    ] {
        assert_eq!(file("export", content).rows(), ["1|Zürich €"]);
    }
    assert_eq!(csv(format!("\u{feff}{text}")).with("encoding", "shift_jis").rows(), ["1|Zürich €"]);
}

#[test]
fn a_character_across_two_reads_stays_whole() {
    for length in (64 << 10) - 8..64 << 10 {
        let value = format!("{}€€", "a".repeat(length));
        assert_eq!(csv(format!("v\n{value}")).rows(), [value]);
    }
}

#[test]
fn an_encoding_without_a_mark_is_refused_until_named() {
    let advice = "save the file as UTF-8, or set encoding=NAME, such as windows-1252 or utf-16le";
    let polish = b"city\nGdynia\nWroc\xb3aw\n";
    assert_eq!(csv(polish).error(), format!("t.csv, line 3: the text is not valid UTF-8; {advice}"));
    assert_eq!(csv(polish).with("encoding", "windows-1250").rows(), ["Gdynia", "Wrocław"]);
    let cut = file("t.jsonl", b"{}\n{\"a\": \"\xc3");
    assert_eq!(cut.error(), format!("t.jsonl, line 2: the text is not valid UTF-8; {advice}"));

    let utf16 = Vec::from_iter("\r\ncity\r\nOslo\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(csv(&utf16).error(), format!("t.csv, line 1: the text has zero bytes, as UTF-16 has; {advice}"));
    assert_eq!(csv(&utf16).with("encoding", "utf-16le").rows(), ["Oslo"]);
    assert_eq!(csv("v\na\0b\n").rows(), ["a\0b"]);
}

#[test]
fn text_without_options_is_utf8_or_has_a_mark() {
    let marked = Vec::from_iter("\u{feff}é\r\n".encode_utf16().flat_map(u16::to_be_bytes));
    assert_eq!(decode_text("s.sql", marked).unwrap(), "é\r\n");
    assert_eq!(decode_text("s.sql", Vec::new()).unwrap(), "");
    assert_eq!(
        decode_text("s.sql", b"a\r\nb\r\n\xe9".to_vec()).unwrap_err().to_string(),
        "s.sql, line 3: the text is not valid UTF-8; save it as UTF-8"
    );
}

#[test]
fn gzip_cut_at_any_byte_is_refused() {
    let whole = gzip(format!("id\n{}", "12345\n".repeat(200)));
    for length in 2..whole.len() {
        assert_eq!(csv(&whole[..length]).error(), "t.csv: the gzip data ends early; copy or export the file again");
    }
}

#[test]
fn empty_and_foreign_files_are_named_as_such() {
    assert_eq!(csv("").into_table([nullable("id", Int64)]).notices(), ["t.csv: the file has no rows"]);
    assert_eq!(
        csv(b"PK\x03\x04").error(),
        "t.csv: the file is a zip archive or an Excel workbook; save it as CSV, JSON Lines or Parquet"
    );
    let mut device = csv("");
    device.files[0].set_extension("d");
    std::os::unix::fs::symlink("/dev/null", &device.files[0]).unwrap();
    assert_eq!(device.error(), "t.d: cannot open the file: it is a pipe or a device; name a regular file");
}

#[test]
fn bad_options_are_refused_with_the_choices() {
    let error = |key, value| Options::default().set(key, value).unwrap_err().to_string();
    assert_eq!(
        error("mode", "x"),
        "unknown option \"mode\"; the options are dateFormat, dateOrder, decimalMark, delimiter (or sep), encoding, \
         escape, format, header, inferSchema, nullValue, quote, roundFloats, skipEmptyRows, skipFooter, \
         skipRepeatedHeaders, skipRows, timestampFormat, trim"
    );
    for (key, value, reason) in [
        ("header", "1", "use true or false"),
        ("sep", "||", "use one ASCII character, or tab"),
        ("format", "orc", "use csv, json, jsonl or parquet"),
        ("dateFormat", "YYYY-MM-dd", "YYYY is not supported; write a pattern such as dd/MM/yyyy HH:mm:ss.SSS"),
        ("dateFormat", "yyyy-mm-dd", "the pattern needs a year (yyyy), a month (MM) and a day (dd)"),
        ("timestampFormat", "yyyy-MM-dd hh:mm", "hh goes with a (AM or PM); HH is the hour of the day"),
    ] {
        assert_eq!(error(key, value), format!("option {key}={value} is not valid: {reason}"));
    }
}
