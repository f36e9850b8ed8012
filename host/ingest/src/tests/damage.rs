use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, RecordBatch, StringArray, TimestampNanosecondArray};
use arrow::datatypes::Int64Type;
use parquet::file::properties::WriterProperties;

use super::{file, parquet_bytes};

/// Three plain numbers from pyarrow, with `write_page_checksum=True`. The parquet crate writes no checksums.
const WITH_CHECKSUMS: &[u8] = include_bytes!("checksums.parquet");

#[test]
fn a_flipped_bit_under_a_page_checksum_is_refused() {
    assert_eq!(file("t.parquet", WITH_CHECKSUMS).rows(), ["1000001", "1000002", "1000003"]);
    let start = WITH_CHECKSUMS.windows(8).position(|bytes| bytes == 1_000_001_i64.to_le_bytes()).unwrap();
    for bit in 0..3 * 64 {
        let mut content = WITH_CHECKSUMS.to_vec();
        content[start + bit / 8] ^= 1 << (bit % 8);
        let error = file("t.parquet", content).error();
        assert!(error.starts_with("t.parquet: the file is damaged") && error.contains("checksum"), "{error}");
    }
}

fn sample() -> Vec<u8> {
    let names = StringArray::from_iter_values((0..20).map(|row| format!("n{}", row % 7)));
    let times = TimestampNanosecondArray::from_iter((0..20).map(|row| (row % 3 > 0).then_some(row)));
    let lists = ListArray::from_iter_primitive::<Int64Type, _, _>((0..20).map(|row| Some((0..row % 3).map(Some))));
    let columns = [("name", Arc::new(names) as ArrayRef), ("time", Arc::new(times)), ("list", Arc::new(lists))];
    parquet_bytes(columns, WriterProperties::new())
}

#[test]
fn damage_to_any_byte_of_parquet_gives_all_rows_or_an_error() {
    let whole = sample();
    let mut panics_contained = 0;
    for index in 0..whole.len() {
        for mask in [0x15, 0x80, 0xFF] {
            let mut content = whole.clone();
            content[index] ^= mask;
            match file("t.parquet", content).run() {
                Ok((batches, ..)) => {
                    assert_eq!(batches.iter().map(RecordBatch::num_rows).sum::<usize>(), 20, "{index}")
                }
                Err(error) => panics_contained += usize::from(error.to_string().contains("its data cannot be decoded")),
            }
        }
    }
    assert!(panics_contained > 0);
}

#[test]
fn parquet_cut_at_any_byte_is_refused() {
    let whole = sample();
    for length in 0..whole.len() {
        assert!(file("t.parquet", &whole[..length]).error().starts_with("t.parquet: the file is damaged"), "{length}");
    }
}
