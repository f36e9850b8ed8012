//! The values that have been picked from a column's pages, and the array that they make.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    ArrayData, ArrayRef, BinaryArray, BooleanArray, Decimal128Array, NullBufferBuilder, StringArray, make_array,
};
use arrow::buffer::{Buffer, MutableBuffer, OffsetBuffer};
use arrow::datatypes::DataType;
use bytes::Bytes;
use parquet::basic::Type as Physical;
use parquet::schema::types::ColumnDescriptor;
use serac_core::Result;

/// How a page stores a plain value.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Form {
    Bit,
    Fixed(usize),
    /// Its length, and then its bytes.
    Counted,
}

impl Form {
    /// `None` unless the stored bytes are the array's, or a decimal's digits.
    pub fn of(column: &ColumnDescriptor, data_type: &DataType) -> Option<Self> {
        use DataType::*;
        Some(match (column.physical_type(), data_type) {
            (Physical::BOOLEAN, Boolean) => Self::Bit,
            (Physical::INT32, Int32 | Date32 | Decimal128(..)) | (Physical::FLOAT, Float32) => Self::Fixed(4),
            (Physical::INT64, Int64 | Time64(_) | Timestamp(..) | Decimal128(..)) => Self::Fixed(8),
            (Physical::DOUBLE, Float64) => Self::Fixed(8),
            (Physical::FIXED_LEN_BYTE_ARRAY, FixedSizeBinary(width @ 1..)) => Self::Fixed(*width as usize),
            (Physical::BYTE_ARRAY, Utf8 | Binary) => Self::Counted,
            _ => return None,
        })
    }
}

pub(super) struct Dictionary {
    bytes: Bytes,
    /// Empty unless its values are counted.
    places: Vec<Range<usize>>,
}

impl Dictionary {
    pub fn new(bytes: Bytes, form: Form, count: u32) -> Option<Self> {
        let mut places: Vec<Range<usize>> = Vec::new();
        for _ in 0..if form == Form::Counted { count } else { 0 } {
            places.push(counted_at(&bytes, places.last().map_or(0, |last| last.end))?);
        }
        Some(Self { bytes, places })
    }
}

#[inline]
fn counted_at(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    let length = u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?);
    Some(at + 4..at + 4 + length as usize)
}

/// Each method that adds values gives `None` if its page does not hold them.
pub(super) struct Values {
    form: Form,
    /// A bit takes a byte here.
    bytes: MutableBuffer,
    ends: Vec<i32>,
    pub validity: NullBufferBuilder,
}

impl Values {
    pub fn new(form: Form, rows: usize) -> Self {
        let width = if let Form::Fixed(width) = form { width } else { 1 };
        let mut ends = Vec::with_capacity(if form == Form::Counted { rows + 1 } else { 1 });
        ends.push(0);
        Self { form, bytes: MutableBuffer::new(rows * width), ends, validity: NullBufferBuilder::new(rows) }
    }

    /// `indexes` ascend.
    pub fn add_plain(&mut self, page: &[u8], indexes: &[u32]) -> Option<()> {
        match self.form {
            Form::Fixed(width) => self.add_fixed(page, width, indexes),
            Form::Bit => {
                let bit = |index: &u32| Some(page.get(*index as usize / 8)? >> (index % 8) & 1);
                indexes.iter().try_for_each(|index| bit(index).map(|bit| self.bytes.push(bit)))
            }
            Form::Counted => {
                let mut place = 0..0;
                let mut passed = 0;
                for index in indexes {
                    for _ in passed..=*index {
                        place = counted_at(page, place.end)?;
                    }
                    passed = index + 1;
                    self.add_counted(page.get(place.clone())?)?;
                }
                Some(())
            }
        }
    }

    pub fn add_entries(&mut self, dictionary: &Dictionary, entries: &[u32]) -> Option<()> {
        if self.form != Form::Counted {
            return self.add_plain(&dictionary.bytes, entries);
        }
        let value = |entry: &u32| dictionary.bytes.get(dictionary.places.get(*entry as usize)?.clone());
        entries.iter().try_for_each(|entry| self.add_counted(value(entry)?))
    }

    pub fn add_bits(&mut self, bits: &[u32]) -> Option<()> {
        (self.form == Form::Bit).then(|| bits.iter().for_each(|bit| self.bytes.push(*bit as u8)))
    }

    fn add_fixed(&mut self, page: &[u8], width: usize, indexes: &[u32]) -> Option<()> {
        match width {
            4 => self.add_words::<4>(page, indexes),
            8 => self.add_words::<8>(page, indexes),
            _ => {
                let value = |index: &u32| page.get(*index as usize * width..)?.get(..width);
                indexes.iter().try_for_each(|index| value(index).map(|value| self.bytes.extend_from_slice(value)))
            }
        }
    }

    fn add_words<const WIDTH: usize>(&mut self, page: &[u8], indexes: &[u32]) -> Option<()> {
        let words = page.as_chunks::<WIDTH>().0;
        let start = self.bytes.len();
        self.bytes.extend_zeros(indexes.len() * WIDTH);
        for (slot, index) in self.bytes[start..].as_chunks_mut::<WIDTH>().0.iter_mut().zip(indexes) {
            *slot = *words.get(*index as usize)?;
        }
        Some(())
    }

    #[inline]
    fn add_counted(&mut self, value: &[u8]) -> Option<()> {
        self.ends.push(i32::try_from(self.bytes.len() + value.len()).ok()?);
        self.bytes.extend_from_slice(value);
        Some(())
    }

    /// `validity` has every row, and the values are those of the valid ones.
    pub fn finish(mut self, data_type: &DataType) -> Result<ArrayRef> {
        let rows = self.validity.len();
        let nulls = self.validity.finish();
        if let Some(nulls) = &nulls {
            self.spread(rows, nulls.valid_indices());
        }
        let bytes = Buffer::from(self.bytes);
        let offsets = || OffsetBuffer::new(self.ends.into());
        Ok(match (data_type, self.form) {
            (DataType::Boolean, _) => Arc::new(BooleanArray::new(bytes.iter().map(|bit| *bit != 0).collect(), nulls)),
            (DataType::Utf8, _) => Arc::new(StringArray::try_new(offsets(), bytes, nulls)?),
            (DataType::Binary, _) => Arc::new(BinaryArray::try_new(offsets(), bytes, nulls)?),
            (DataType::Decimal128(..), form) => {
                let digits = match form {
                    Form::Fixed(4) => bytes.typed_data::<i32>().iter().map(|digits| i128::from(*digits)).collect(),
                    _ => bytes.typed_data::<i64>().iter().map(|digits| i128::from(*digits)).collect(),
                };
                Arc::new(Decimal128Array::new(digits, nulls).with_data_type(data_type.clone()))
            }
            _ => make_array(ArrayData::builder(data_type.clone()).len(rows).add_buffer(bytes).nulls(nulls).build()?),
        })
    }

    /// Gives each NULL a slot.
    fn spread(&mut self, rows: usize, valid_rows: impl Iterator<Item = usize>) {
        let width = match self.form {
            Form::Bit => 1,
            Form::Fixed(width) => width,
            Form::Counted => {
                let mut ends = Vec::with_capacity(rows + 1);
                for (row, start) in valid_rows.chain([rows]).zip(&self.ends) {
                    ends.resize(row + 1, *start);
                }
                self.ends = ends;
                return;
            }
        };
        let mut slots = MutableBuffer::from_len_zeroed(rows * width);
        for (row, value) in valid_rows.zip(self.bytes.chunks_exact(width)) {
            slots[row * width..][..width].copy_from_slice(value);
        }
        self.bytes = slots;
    }
}
