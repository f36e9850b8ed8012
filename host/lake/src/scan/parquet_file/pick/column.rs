//! One column's values at some rows of a row group.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::offset_index::PageLocation;
use parquet::file::serialized_reader::SerializedPageReader;
use serac_core::{Error, Result};

use super::fetched::Fetched;
use super::hybrid::Hybrid;
use super::values::{Dictionary, Form, Values};
use crate::error::{corrupt, from_parquet};

pub(super) struct Picker {
    reader: SerializedPageReader<Fetched>,
    /// The rows of the data pages that the reader has not passed, last to first.
    unread: Vec<Range<u32>>,
    dictionary: Option<Dictionary>,
    page: Option<DataPage>,
    form: Form,
    data_type: DataType,
    is_optional: bool,
}

struct DataPage {
    rows: Range<u32>,
    /// For each row, the index of its value. Empty if no row is NULL.
    indexes: Vec<Option<u32>>,
    encoding: Encoding,
    values: Bytes,
}

fn damaged() -> Error {
    corrupt("a page does not hold the values that it should")
}

impl Picker {
    pub fn new(
        fetched: Arc<Fetched>,
        (chunk, pages): (&ColumnChunkMetaData, &[PageLocation]),
        rows: u32,
        data_type: &DataType,
    ) -> Result<Self> {
        let form = Form::of(chunk.column_descr(), data_type).ok_or_else(damaged)?;
        let mut reader =
            SerializedPageReader::new(fetched, chunk, rows as usize, Some(pages.into())).map_err(from_parquet)?;
        let mut dictionary = None;
        if reader.peek_next_page().map_err(from_parquet)?.is_some_and(|page| page.is_dict) {
            let Some(Page::DictionaryPage { buf, num_values, .. }) = reader.get_next_page().map_err(from_parquet)?
            else {
                return Err(damaged());
            };
            dictionary = Some(Dictionary::new(buf, form, num_values).ok_or_else(damaged)?);
        }
        let starts = || pages.iter().map(|page| page.first_row_index as u32);
        let mut unread: Vec<_> = starts().zip(starts().skip(1).chain([rows])).map(|(start, end)| start..end).collect();
        unread.reverse();
        let is_optional = chunk.column_descr().max_def_level() > 0;
        Ok(Self { reader, unread, dictionary, page: None, form, data_type: data_type.clone(), is_optional })
    }

    /// The rows ascend, also from one call to the next.
    pub fn pick(&mut self, mut rows: &[u32]) -> Result<ArrayRef> {
        let mut values = Values::new(self.form, rows.len());
        let mut indexes = Vec::new();
        while let Some(first) = rows.first() {
            let page = match self.page.take() {
                Some(page) if page.rows.contains(first) => page,
                _ => self.page_of(*first)?,
            };
            let (own, later) = rows.split_at(rows.partition_point(|row| *row < page.rows.end));
            indexes.clear();
            page.find(own, &mut indexes, &mut values);
            page.add(&mut indexes, self.dictionary.as_ref(), &mut values).ok_or_else(damaged)?;
            self.page = Some(page);
            rows = later;
        }
        values.finish(&self.data_type)
    }

    fn page_of(&mut self, row: u32) -> Result<DataPage> {
        while let Some(rows) = self.unread.pop() {
            if rows.contains(&row) {
                let page = self.reader.get_next_page().map_err(from_parquet)?;
                return page.and_then(|page| DataPage::new(page, rows, self.is_optional)).ok_or_else(damaged);
            }
            self.reader.skip_next_page().map_err(from_parquet)?;
        }
        Err(damaged())
    }
}

impl DataPage {
    fn new(page: Page, rows: Range<u32>, is_optional: bool) -> Option<Self> {
        let levels = match &page {
            _ if page.num_values() as usize != rows.len() => return None,
            Page::DataPage { .. } if !is_optional => 0..0,
            Page::DataPage { buf, def_level_encoding: Encoding::RLE, .. } => {
                4..4 + u32::from_le_bytes(*buf.first_chunk()?) as usize
            }
            Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
                *rep_levels_byte_len as usize..*rep_levels_byte_len as usize + *def_levels_byte_len as usize
            }
            _ => return None,
        };
        let mut defined = Hybrid::new(page.buffer().get(levels.clone())?, 1)?;
        let mut indexes = Vec::new();
        if is_optional && !defined.begins_with(1, rows.len()) {
            let mut count = 0;
            for row in 0..rows.len() {
                let level = defined.get(row)?;
                indexes.push((level == 1).then_some(count));
                count += level;
            }
        }
        Some(Self { rows, indexes, encoding: page.encoding(), values: page.buffer().slice(levels.end..) })
    }

    /// Notes which of these rows are NULL, and gives the indexes of the others' values.
    fn find(&self, rows: &[u32], indexes: &mut Vec<u32>, values: &mut Values) {
        let rows = rows.iter().map(|row| row - self.rows.start);
        if self.indexes.is_empty() {
            values.validity.append_n_non_nulls(rows.len());
            return indexes.extend(rows);
        }
        for index in rows.map(|row| self.indexes[row as usize]) {
            values.validity.append(index.is_some());
            indexes.extend(index);
        }
    }

    fn add(&self, indexes: &mut [u32], dictionary: Option<&Dictionary>, values: &mut Values) -> Option<()> {
        match self.encoding {
            _ if indexes.is_empty() => Some(()),
            Encoding::PLAIN => values.add_plain(&self.values, indexes),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let (width, entries) = self.values.split_first()?;
                look_up(indexes, Hybrid::new(entries, *width)?)?;
                values.add_entries(dictionary?, indexes)
            }
            Encoding::RLE => {
                look_up(indexes, Hybrid::new(self.values.get(4..)?, 1)?)?;
                values.add_bits(indexes)
            }
            _ => None,
        }
    }
}

/// Puts in each index's place the number that it leads to.
fn look_up(indexes: &mut [u32], mut numbers: Hybrid) -> Option<()> {
    for index in indexes {
        *index = numbers.get(*index as usize)?;
    }
    Some(())
}
