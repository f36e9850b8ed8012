use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, DictionaryArray, Int32Array, ListArray, StringArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::DataType::{Int64, Utf8};
use parquet::file::properties::WriterProperties;

use super::{Load, csv, file, json, nullable, parquet_bytes};
use crate::read;
use crate::sizes::BATCH_BYTES;

const LONG: usize = 1 << 20;

/// The rows and the bytes of text of the whole file, whose batches must each be small.
fn read_in_bounds(load: &Load) -> (usize, usize) {
    let table = load.table.clone().unwrap_or_else(|| load.infer(&Default::default()).unwrap());
    let mut rows = 0;
    let mut text_bytes = 0;
    let pieces = load.pieces(&load.files[0], Some(table)).unwrap();
    for batch in pieces.into_iter().flat_map(|piece| read(piece, &load.defaults).unwrap()) {
        let batch = batch.unwrap();
        // A buffer that grows by doubling may be half empty.
        assert!(batch.get_array_memory_size() <= 2 * (BATCH_BYTES + 2 * LONG), "{} rows", batch.num_rows());
        let column = batch.column(0).as_list_opt::<i32>().map_or(batch.column(0), |lists| lists.values());
        text_bytes += column.as_string::<i32>().iter().flatten().map(str::len).sum::<usize>();
        rows += batch.num_rows();
    }
    (rows, text_bytes)
}

#[test]
fn long_rows_of_text_come_in_small_batches() {
    let value = "x".repeat(100_000);
    let lines = csv(format!("v\n{}", format!("{value}\n").repeat(250))).with("sep", ",");
    assert_eq!(read_in_bounds(&lines.into_column(Utf8)), (250, 25_000_000));
}

#[test]
fn wide_rows_of_nulls_come_in_small_batches() {
    let names = Vec::from_iter((0..500).map(|index| format!("c{index}")));
    let first = Vec::from_iter(names.iter().map(|name| format!("\"{name}\": null"))).join(",");
    let table = names.iter().map(|name| nullable(name, if name == "c0" { Utf8 } else { Int64 }));
    let load = json(format!("{{{first}}}{}", "{}".repeat(8000))).into_table(table);
    assert_eq!(read_in_bounds(&load), (8001, 0));
}

#[test]
fn parquet_with_over_two_gigabytes_of_text_comes_in_small_batches() {
    let rows = 2100;
    let values =
        DictionaryArray::new(Int32Array::from_value(0, rows), Arc::new(StringArray::from(vec!["x".repeat(LONG)])));
    let properties = WriterProperties::builder().set_dictionary_page_size_limit(2 * LONG).build();
    let content = parquet_bytes([("v", Arc::new(values) as ArrayRef)], properties);
    // The footer's sizes do not show how large the values are.
    assert!(content.len() < 2 * LONG);
    assert_eq!(read_in_bounds(&file("t.parquet", content)), (rows, rows * LONG));
}

#[test]
fn long_items_after_many_short_ones_come_in_small_batches() {
    let lengths = || std::iter::repeat_n(1, 20_000).chain([LONG; 40]);
    let items = StringArray::from_iter_values(lengths().map(|length| "x".repeat(length)));
    let offsets = OffsetBuffer::from_repeated_length(1, 20_040);
    let lists = ListArray::new(nullable("item", Utf8).into(), offsets, Arc::new(items), None);
    let properties = WriterProperties::builder().set_dictionary_enabled(false).set_write_batch_size(1).build();
    let load = file("t.parquet", parquet_bytes([("v", Arc::new(lists) as ArrayRef)], properties));
    assert_eq!(read_in_bounds(&load), (20_040, lengths().sum()));
}
