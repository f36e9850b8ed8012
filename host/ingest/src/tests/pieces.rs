//! A file in pieces gives what the whole file gives.

use super::{Load, csv, json};

fn outcome(load: &Load) -> String {
    match load.run() {
        Ok(_) => format!("{} {:?} {:?}", load.schema(), load.rows(), load.bad_lines()),
        Err(_) => load.error(),
    }
}

fn assert_same_in_pieces(mut load: Load) {
    let whole = outcome(&load);
    for bytes in (40..70).step_by(7) {
        load.piece_bytes = bytes;
        assert!(load.pieces(&load.files[0], None).unwrap().len() > 2);
        assert_eq!(outcome(&load), whole, "in pieces of {bytes} bytes");
    }
}

fn lines(first: &str, odd: &str, row: impl Fn(usize) -> String) -> String {
    let rows = (0..40).map(|number| if number == 30 { odd.into() } else { row(number) });
    [first.to_string()].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}

#[test]
fn csv_is_cut_only_between_rows() {
    let texts = ["plain", "\"two\nlines\"", "5\" disk", " \"a,\"\"\n\"\"b\"", "\"\"", "\"cr\rlf\r\n\""];
    let row = |number: usize| format!("{number},{},{}/2/2024", texts[number % texts.len()], number % 12 + 1);
    for odd in ["1.5,x,13/2/2024", "007,x,2/13/2024", "1,x", "1,\"x\"y,\"a\nb\"", "Total,3,13/2/2024", "n,text,day", ""]
    {
        let text = lines("\u{feff}\"n\",text,day", odd, row);
        assert_same_in_pieces(csv(&text));
        assert_same_in_pieces(csv(text.replace('\n', "\r\n")).with("dateOrder", "dmy").setting_aside());
    }
}

#[test]
fn json_is_cut_only_between_rows() {
    let row = |number: usize| match number % 3 {
        0 => format!("{{\"n\": {number}}}"),
        1 => format!("{{\"list\": [\n{{\"a\": {number}}},\n{{}}]}}"),
        _ => "{\"text\": \"}\\n{\"}".into(),
    };
    for odd in
        ["{\"n\": 1.5, \"new\": true}", "{\"list\": [{\"b\": \"2024-01-31\"}]}", "{\"n\": 1", "oops", "{\"N\": \"x\"}"]
    {
        let text = lines("{}", odd, row);
        assert_same_in_pieces(json(&text).setting_aside());
        assert_same_in_pieces(json(&text));
    }
}
