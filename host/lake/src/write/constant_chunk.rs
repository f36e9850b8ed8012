//! A column chunk that repeats one text. The usual writer would hash and compare it for every row.

use parquet::basic::Encoding::{PLAIN, RLE, RLE_DICTIONARY};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, SerializedRowGroupWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use serac_core::Result;

use super::page_checksums::{self, push_varint};
use crate::error::from_parquet;

/// Appends a required column as a dictionary of one entry, and a page with one run of it.
pub(super) fn append(
    group: &mut SerializedRowGroupWriter<Vec<u8>>,
    column: ColumnDescPtr,
    text: &str,
    rows: u32,
) -> Result<()> {
    let entry = [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let dictionary = Page::DictionaryPage { buf: entry.into(), num_values: 1, encoding: PLAIN, is_sorted: false };
    let data = Page::DataPage {
        buf: run_of_zeros(rows).into(),
        num_values: rows,
        encoding: RLE_DICTIONARY,
        def_level_encoding: RLE,
        rep_level_encoding: RLE,
        statistics: None,
    };
    let mut chunk = TrackedWrite::new(Vec::new());
    let mut write = |page: Page| {
        let length = page.buffer().len();
        SerializedPageWriter::new(&mut chunk).write_page(CompressedPage::new(page, length))
    };
    write(dictionary).map_err(from_parquet)?;
    let data_offset = write(data).map_err(from_parquet)?.offset;
    let chunk = chunk.into_inner().map_err(from_parquet)?;

    let metadata = ColumnChunkMetaData::builder(column)
        .set_encodings(vec![PLAIN, RLE, RLE_DICTIONARY])
        .set_num_values(rows.into())
        .set_total_compressed_size(chunk.len() as i64)
        .set_total_uncompressed_size(chunk.len() as i64)
        .set_dictionary_page_offset(Some(0))
        .set_data_page_offset(data_offset as i64)
        .set_statistics(Statistics::byte_array(Some(text.into()), Some(text.into()), None, Some(0), false))
        .build()
        .map_err(from_parquet)?;
    let closed = ColumnCloseResult {
        bytes_written: chunk.len() as u64,
        rows_written: rows.into(),
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    page_checksums::append(group, &chunk, closed)
}

/// The width of a dictionary index in bits, twice the run's length as a varint, and the index.
fn run_of_zeros(length: u32) -> Vec<u8> {
    let mut bytes = vec![1];
    push_varint(&mut bytes, u64::from(length) << 1);
    bytes.push(0);
    bytes
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::AsArray;
    use bytes::Bytes;
    use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
    use parquet::file::writer::SerializedFileWriter;
    use parquet::schema::parser::parse_message_type;

    use super::*;

    #[test]
    fn every_row_reads_back_as_the_text() {
        for rows in [1, 63, 64, 8191, 8192, 70_000] {
            let schema = parse_message_type("message m { required binary path (STRING); }").unwrap();
            let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), Arc::default()).unwrap();
            let column = file.schema_descr().column(0);
            let mut group = file.next_row_group().unwrap();
            append(&mut group, column, "s3://b/é", rows).unwrap();
            group.close().unwrap();

            let reader = ParquetRecordBatchReader::try_new(Bytes::from(file.into_inner().unwrap()), 100_000).unwrap();
            let batch = reader.into_iter().next().unwrap().unwrap();
            let read: Vec<_> = batch.column(0).as_string::<i32>().iter().collect();
            assert_eq!(read, vec![Some("s3://b/é"); rows as usize]);
        }
    }
}
