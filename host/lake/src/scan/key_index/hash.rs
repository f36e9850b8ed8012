//! The hash of a key. It is stored, so changing it takes a new version of the index.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType;
use serac_core::{ErrorKind, Result};
use twox_hash::XxHash64;

use crate::error::Redacted;

/// For each row, a hash of its values in these primitive columns.
pub(super) fn hashes(columns: &[ArrayRef], rows: usize) -> Result<Vec<u64>> {
    let mut hashes = vec![0; rows];
    for column in columns {
        match (column.data_type(), column.data_type().primitive_width()) {
            (DataType::Utf8, _) => mix(&mut hashes, column.as_string::<i32>().iter()),
            (DataType::Binary, _) => mix(&mut hashes, column.as_binary::<i32>().iter()),
            (DataType::FixedSizeBinary(_), _) => mix(&mut hashes, column.as_fixed_size_binary().iter()),
            (DataType::Boolean, _) => mix(&mut hashes, column.as_boolean().iter().map(|flag| Some([u8::from(flag?)]))),
            (_, Some(width)) => {
                let data = column.to_data();
                let values = data.buffers()[0].chunks_exact(width).skip(data.offset()).take(rows).enumerate();
                mix(&mut hashes, values.map(|(row, value)| data.is_valid(row).then_some(value)));
            }
            (other, None) => return Err(ErrorKind::Internal.error(format!("a key of type {other} was indexed"))),
        }
    }
    Ok(hashes)
}

fn mix(hashes: &mut [u64], values: impl Iterator<Item = Option<impl AsRef<[u8]>>>) {
    for (hash, value) in hashes.iter_mut().zip(values) {
        *hash = value.map_or(!*hash, |value| XxHash64::oneshot(*hash, value.as_ref()));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{Int32Array, StringArray};
    use arrow::buffer::NullBuffer;

    use super::*;

    #[test]
    fn a_string_has_the_published_hash() {
        assert_eq!(hashes(&[Arc::new(StringArray::from(vec![""]))], 1).unwrap(), [0xef46_db37_51d8_e999]);
    }

    #[test]
    fn neither_a_slice_nor_what_lies_under_a_null_changes_a_hash() {
        let masked: ArrayRef =
            Arc::new(Int32Array::new(vec![1, 2, 3].into(), Some(NullBuffer::from(vec![true, true, false]))));
        let plain: ArrayRef = Arc::new(Int32Array::from(vec![Some(2), None]));
        assert_eq!(hashes(&[masked.slice(1, 2)], 2).unwrap(), hashes(&[plain], 2).unwrap());
    }
}
