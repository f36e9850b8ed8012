//! Rebuilds arrays from a guest's buffers. Types come from the host's schema alone, and a length is believed only
//! once a buffer of that size is in hand.

use arrow::array::{ArrayData, ArrayRef, AsArray, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::datatypes::{DataType, Decimal128Type, Field, FieldRef, Time64MicrosecondType};

use super::map_keys::has_duplicate_key;
use super::types::{children, value_width};
use crate::{Error, Result, wire};

const MICROS_PER_DAY: i64 = 86_400_000_000;

/// `flat` must hold exactly `fields`, flattened in pre-order, with `rows` rows in each.
pub(crate) fn decode_columns(flat: Vec<wire::Array>, fields: &[FieldRef], rows: usize) -> Result<Vec<ArrayRef>> {
    let given = flat.len();
    let needed = flattened_count(fields);
    if given != needed {
        return Err(Error::invalid_output(format!("it gives {given} arrays where its columns need {needed}")));
    }
    let mut flat = flat.into_iter();
    let column = |field: &FieldRef| Place { field, path: field.name().clone(), rows }.decode(&mut flat, None);
    fields.iter().map(column).collect()
}

pub(crate) fn flattened_count(fields: &[FieldRef]) -> usize {
    fields.iter().map(|field| 1 + flattened_count(children(field.data_type()))).sum()
}

/// A column or a part of one, and how many values it must have.
struct Place<'a> {
    field: &'a Field,
    path: String,
    rows: usize,
}

impl Place<'_> {
    /// `parent` holds the NULLs of the struct around this field. They hide whatever the field has there.
    fn decode(&self, flat: &mut std::vec::IntoIter<wire::Array>, parent: Option<&NullBuffer>) -> Result<ArrayRef> {
        let array = flat.next().ok_or_else(|| self.error("has no array"))?;
        if array.length as usize != self.rows {
            return Err(self.error(format!("has {} values where {} are needed", array.length, self.rows)));
        }
        let nulls = NullBuffer::union(self.validity(array.validity)?.as_ref(), parent);
        let null_count = |nulls: Option<&NullBuffer>| nulls.map_or(0, NullBuffer::null_count);
        if !self.field.is_nullable() && null_count(nulls.as_ref()) > null_count(parent) {
            return Err(self.error("is required, but has a NULL"));
        }

        let data_type = self.field.data_type();
        let offsets = array.offsets;
        let values = array.values;
        let (buffers, child_data) = match data_type {
            DataType::Utf8 | DataType::Binary => {
                let end = self.last_offset(&offsets)?;
                self.expect_size("values", &values, end)?;
                (vec![offsets, values], Vec::new())
            }
            DataType::List(_) | DataType::Map(..) => {
                let end = self.last_offset(&offsets)?;
                self.expect_size("values", &values, 0)?;
                let mut child_data = self.decode_children(flat, end, None)?;
                if let DataType::Map(entries, _) = data_type {
                    let pairs = ArrayData::try_new(entries.data_type().clone(), end, None, 0, Vec::new(), child_data);
                    child_data = vec![pairs.map_err(|error| self.malformed(error))?];
                }
                (vec![offsets], child_data)
            }
            DataType::Struct(_) => {
                self.expect_size("offsets", &offsets, 0)?;
                self.expect_size("values", &values, 0)?;
                (Vec::new(), self.decode_children(flat, self.rows, nulls.as_ref())?)
            }
            _ => {
                // Booleans are the one type left that has no width in bytes.
                let size =
                    value_width(data_type).map_or(self.rows.div_ceil(8), |width| self.rows.saturating_mul(width));
                self.expect_size("offsets", &offsets, 0)?;
                self.expect_size("values", &values, size)?;
                (vec![values], Vec::new())
            }
        };
        let data = ArrayData::builder(data_type.clone())
            .len(self.rows)
            .nulls(nulls)
            .buffers(buffers.into_iter().map(Buffer::from_vec).collect())
            .child_data(child_data)
            .align_buffers(true)
            .build();
        let array = make_array(data.map_err(|error| self.malformed(error))?);
        self.check_values(&array)?;
        Ok(array)
    }

    fn decode_children(
        &self,
        flat: &mut std::vec::IntoIter<wire::Array>,
        rows: usize,
        parent: Option<&NullBuffer>,
    ) -> Result<Vec<ArrayData>> {
        let child = |field: &FieldRef| {
            let place = Place { field, path: format!("{}.{}", self.path, field.name()), rows };
            Ok(place.decode(flat, parent)?.to_data())
        };
        children(self.field.data_type()).iter().map(child).collect()
    }

    fn validity(&self, bits: Vec<u8>) -> Result<Option<NullBuffer>> {
        if bits.is_empty() {
            return Ok(None);
        }
        self.expect_size("validity", &bits, self.rows.div_ceil(8))?;
        Ok(Some(NullBuffer::new(BooleanBuffer::new(Buffer::from_vec(bits), 0, self.rows))))
    }

    fn last_offset(&self, offsets: &[u8]) -> Result<usize> {
        self.expect_size("offsets", offsets, self.rows.saturating_add(1).saturating_mul(4))?;
        let mut offsets = offsets.as_chunks().0.iter().map(|bytes| i32::from_le_bytes(*bytes));
        let first = offsets.next().filter(|first| *first == 0);
        let last = first.and_then(|first| offsets.try_fold(first, |before, next| (next >= before).then_some(next)));
        last.map(|last| last as usize).ok_or_else(|| self.error("has offsets that do not rise from 0"))
    }

    fn expect_size(&self, buffer_name: &str, buffer: &[u8], size: usize) -> Result<()> {
        if buffer.len() != size {
            return Err(self.error(format!("has {} bytes of {buffer_name} where {size} are needed", buffer.len())));
        }
        Ok(())
    }

    /// Arrow's own validation lets these through, and other engines would fail to read them back.
    fn check_values(&self, array: &ArrayRef) -> Result<()> {
        match array.data_type() {
            DataType::Decimal128(precision, _) => {
                let bound = 10u128.saturating_pow(u32::from(*precision));
                if array.as_primitive::<Decimal128Type>().iter().flatten().any(|value| value.unsigned_abs() >= bound) {
                    return Err(self.error(format!("has a value of more than {precision} digits")));
                }
            }
            DataType::Time64(_) => {
                let mut times = array.as_primitive::<Time64MicrosecondType>().iter().flatten();
                if let Some(micros) = times.find(|micros| !(0..MICROS_PER_DAY).contains(micros)) {
                    return Err(self.error(format!("has a time of {micros} microseconds, which is not within a day")));
                }
            }
            DataType::Map(..) if has_duplicate_key(array.as_map()) => {
                return Err(self.error("has a map with the same key twice"));
            }
            _ => {}
        }
        Ok(())
    }

    fn malformed(&self, error: arrow::error::ArrowError) -> Error {
        self.error(format!("is malformed: {error}"))
    }

    fn error(&self, problem: impl std::fmt::Display) -> Error {
        Error::invalid_output(format!("column `{}` {problem}", self.path))
    }
}
