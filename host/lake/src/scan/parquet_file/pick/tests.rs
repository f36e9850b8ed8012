use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, StringArray, UInt32Array};
use arrow::compute::{cast, concat, take};
use arrow::datatypes::{DataType, TimeUnit};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaDataReader};
use parquet::file::properties::{WriterProperties, WriterVersion};

use super::*;

const ROWS: u32 = 3000;

fn columns(is_null: impl Fn(i64) -> bool) -> Vec<ArrayRef> {
    let numbers =
        || (0..i64::from(ROWS)).map(|row| (!is_null(row)).then_some(row * row % 701 / (1 + row / 2000 * 999) - 9));
    let longs: ArrayRef = Arc::new(numbers().collect::<Int64Array>());
    let texts: ArrayRef =
        Arc::new(numbers().map(|n| Some("é".repeat(n?.rem_euclid(40) as usize))).collect::<StringArray>());
    let ints = cast(&longs, &DataType::Int32).unwrap();
    let fixed = numbers().map(|number| Some([number? as u8; 3]));
    vec![
        Arc::new(numbers().map(|number| Some(number? % 3 == 0)).collect::<BooleanArray>()),
        Arc::new(arrow::array::FixedSizeBinaryArray::try_from_sparse_iter_with_size(fixed, 3).unwrap()),
        cast(&ints, &DataType::Date32).unwrap(),
        cast(&longs, &DataType::Float32).unwrap(),
        cast(&longs, &DataType::Float64).unwrap(),
        cast(&longs, &DataType::Timestamp(TimeUnit::Microsecond, None)).unwrap(),
        cast(&longs, &DataType::Decimal128(7, 2)).unwrap(),
        cast(&longs, &DataType::Decimal128(15, 2)).unwrap(),
        cast(&texts, &DataType::Binary).unwrap(),
        texts,
        ints,
        longs,
    ]
}

fn written(column: &ArrayRef, version: WriterVersion, dictionary_bytes: usize) -> Bytes {
    let batch = RecordBatch::try_from_iter([("c", column.clone())]).unwrap();
    let mut properties = WriterProperties::builder()
        .set_writer_version(version)
        .set_dictionary_enabled(dictionary_bytes > 0)
        .set_dictionary_page_size_limit(dictionary_bytes.max(1))
        .set_data_page_row_count_limit(300)
        .set_write_batch_size(50);
    if *column.data_type() != DataType::Boolean {
        properties = properties.set_encoding(Encoding::PLAIN);
    }
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap().into()
}

fn picked(file: &Bytes, intact: &Bytes, data_type: &DataType, rows: &[u32]) -> Result<ArrayRef> {
    let footer = ParquetMetaDataReader::new().with_page_index_policy(PageIndexPolicy::Required);
    let footer = footer.parse_and_finish(intact).unwrap();
    let chunk = footer.row_group(0).column(0);
    assert!(has_plain_pages(chunk));
    let pages = footer.offset_index().unwrap()[0][0].page_locations();
    let page = |bytes: Range<u64>| (bytes.start, file.slice(bytes.start as usize..bytes.end as usize));
    let fetched = Fetched(wanted_bytes(chunk, pages, rows).into_iter().map(page).collect());
    let mut picker = Picker::new(fetched.into(), (chunk, pages), ROWS, data_type)?;
    let batches = rows.chunks(70).map(|rows| picker.pick(rows)).collect::<Result<Vec<_>>>()?;
    Ok(concat(&batches.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

#[test]
fn any_rows_of_any_flat_column_are_those_that_were_written() {
    let null_patterns: [fn(i64) -> bool; 4] = [|_| false, |_| true, |row| row % 7 == 0, |row| row / 450 % 2 == 0];
    let selections: [Vec<u32>; 4] =
        [(0..ROWS).collect(), (3..ROWS).step_by(7).collect(), (0..ROWS).step_by(899).collect(), vec![ROWS - 1]];
    for column in null_patterns.into_iter().flat_map(columns) {
        for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
            // No dictionary, one that fills up midway, and one for all rows.
            for file in [0, 600, 1 << 20].map(|bytes| written(&column, version, bytes)) {
                for rows in &selections {
                    let expected = take(&column, &UInt32Array::from(rows.clone()), None).unwrap();
                    assert_eq!(&picked(&file, &file, column.data_type(), rows).unwrap(), &expected);
                }
            }
        }
    }
}

#[test]
fn text_that_is_not_utf8_is_refused() {
    let column: ArrayRef = Arc::new(StringArray::from_iter_values((0..ROWS).map(|row| format!("row {row}"))));
    let intact = written(&column, WriterVersion::PARQUET_1_0, 0);
    let mut file = intact.to_vec();
    let at = file.windows(6).position(|bytes| bytes == b"row 17").unwrap();
    file[at] = 0xff;
    assert!(picked(&file.clone().into(), &intact, &DataType::Utf8, &[17]).is_err());
    file[at - 1] = 0x7f;
    assert!(picked(&file.into(), &intact, &DataType::Utf8, &[18]).is_err());
}
