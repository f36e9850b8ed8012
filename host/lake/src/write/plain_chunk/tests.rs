use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch, StringArray};
use arrow::datatypes::TimeUnit;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::ZstdLevel;
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::writer::SerializedFileWriter;
use twox_hash::XxHash64;

use super::*;

fn properties(page_rows: usize) -> WriterProperties {
    WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(LEVEL).unwrap()))
        .set_dictionary_enabled(false)
        .set_data_page_row_count_limit(page_rows)
        .set_write_batch_size(50)
        .set_statistics_truncate_length(None)
        .build()
}

fn batch(column: &ArrayRef) -> RecordBatch {
    RecordBatch::try_from_iter([("c", column.clone())]).unwrap()
}

fn ours(column: &ArrayRef, page_rows: usize, batch_rows: usize) -> Bytes {
    let schema = ArrowSchemaConverter::new().convert(&batch(column).schema()).unwrap();
    let mut chunk = PlainChunk::new(schema.column(0), column.data_type(), &properties(page_rows)).unwrap();
    for start in (0..column.len()).step_by(batch_rows) {
        chunk.write(&column.slice(start, batch_rows.min(column.len() - start))).unwrap();
    }
    let mut file = SerializedFileWriter::new(Vec::new(), schema.root_schema_ptr(), Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    chunk.append_to(&mut group).unwrap();
    group.close().unwrap();
    file.into_inner().unwrap().into()
}

fn the_crates(column: &ArrayRef, page_rows: usize) -> Bytes {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch(column).schema(), Some(properties(page_rows))).unwrap();
    writer.write(&batch(column)).unwrap();
    writer.into_inner().unwrap().into()
}

fn footer(file: &Bytes) -> ParquetMetaData {
    ParquetMetaDataReader::new().with_page_index_policy(PageIndexPolicy::Required).parse_and_finish(file).unwrap()
}

fn page_bounds(footer: &ParquetMetaData) -> Vec<String> {
    let index = &footer.column_index().unwrap()[0][0];
    let describe = |page: usize| {
        let range = match index {
            ColumnIndexMetaData::INT32(own) => format!("{:?}", (own.min_value(page), own.max_value(page))),
            ColumnIndexMetaData::INT64(own) => format!("{:?}", (own.min_value(page), own.max_value(page))),
            ColumnIndexMetaData::BYTE_ARRAY(own) => format!("{:?}", (own.min_value(page), own.max_value(page))),
            other => panic!("{other:?}"),
        };
        format!("{range} {:?} {}", index.null_count(page), index.is_null_page(page))
    };
    (0..index.num_pages() as usize).map(describe).collect()
}

fn random(row: i64) -> i64 {
    XxHash64::oneshot(0, &row.to_le_bytes()) as i64
}

#[test]
fn values_and_statistics_are_those_of_the_crates_writer() {
    let null_patterns: [fn(i64) -> bool; 4] = [|_| false, |_| true, |row| row % 7 == 0, |row| row / 450 % 2 == 0];
    for is_null in null_patterns {
        let numbers = || (0..2001).map(|row| (!is_null(row)).then_some(random(row) % 9999));
        let longs: ArrayRef = Arc::new(numbers().collect::<Int64Array>());
        let text = |number: i64| {
            format!("{}{}", "é".repeat(number as usize % 2), number.to_string().repeat(number as usize % 17))
        };
        let texts: ArrayRef = Arc::new(numbers().map(|number| Some(text(number?.abs()))).collect::<StringArray>());
        let dates = cast(&cast(&longs, &DataType::Int32).unwrap(), &DataType::Date32).unwrap();
        let times = cast(&longs, &DataType::Timestamp(TimeUnit::Microsecond, None)).unwrap();
        for column in [cast(&texts, &DataType::Binary).unwrap(), texts, dates, times, longs] {
            let expected = footer(&the_crates(&column, 300));
            for file in [1, 77, 5000].map(|batch_rows| ours(&column, 300, batch_rows)) {
                let read = ParquetRecordBatchReader::try_new(file.clone(), 5000).unwrap().next().unwrap().unwrap();
                assert_eq!(read.column(0), &column);
                let own = footer(&file);
                let [own_chunk, expected_chunk] = [&own, &expected].map(|footer| footer.row_group(0).column(0));
                assert_eq!(own_chunk.statistics(), expected_chunk.statistics());
                assert_eq!(
                    own_chunk.unencoded_byte_array_data_bytes(),
                    expected_chunk.unencoded_byte_array_data_bytes()
                );
                if *column.data_type() != DataType::Utf8 {
                    assert_eq!(page_bounds(&own), page_bounds(&expected));
                }
            }
        }
    }
}

#[test]
fn a_pages_short_bounds_enclose_its_long_text() {
    let values = ["é".repeat(100), format!("{}z", "é".repeat(100))];
    let footer = footer(&ours(&(Arc::new(StringArray::from_iter_values(&values)) as ArrayRef), 300, 300));
    let ColumnIndexMetaData::BYTE_ARRAY(index) = &footer.column_index().unwrap()[0][0] else { panic!() };
    assert_eq!(index.min_value(0).unwrap(), "é".repeat(64).as_bytes());
    assert_eq!(index.max_value(0).unwrap(), format!("{}ê", "é".repeat(63)).as_bytes());
}

#[test]
fn no_column_is_much_larger_than_the_crate_makes_it() {
    let rows = || 0..40_000;
    let columns: [ArrayRef; 4] = [
        Arc::new(Int64Array::from_iter_values(rows())),
        Arc::new(Int64Array::from_iter_values(rows().map(|row| random(row).abs() % 100_000))),
        Arc::new(StringArray::from_iter_values(rows().map(|row| format!("{:016x}{:016x}", random(row), random(!row))))),
        Arc::new(StringArray::from_iter_values(rows().map(|row| format!("customer-{}", random(row) % 1_000_000)))),
    ];
    for column in columns {
        assert!(ours(&column, 1000, 8192).len() <= the_crates(&column, 1000).len() * 9 / 8);
    }
}

#[test]
fn a_damaged_page_fails_its_checksum() {
    let column: ArrayRef = Arc::new(Int64Array::from_iter_values((0..500).map(random)));
    let mut file = ours(&column, 300, 300).to_vec();
    file[100] ^= 1;
    let error = ParquetRecordBatchReader::try_new(Bytes::from(file), 500).unwrap().next().unwrap().unwrap_err();
    assert!(error.to_string().contains("CRC"), "{error}");
}
