//! Arrow lets a map hold one key twice. Engines that read such a map disagree about its value, or fail.

use arrow::array::{Array, ArrayData, MapArray};
use arrow::datatypes::DataType;

use super::types::value_width;

pub(super) fn has_duplicate_key(maps: &MapArray) -> bool {
    let keys = maps.keys().to_data();
    let mut identities = Vec::new();
    let mut spans = Vec::new();
    maps.value_offsets().windows(2).enumerate().filter(|(row, _)| maps.is_valid(*row)).any(|(_, bounds)| {
        identities.clear();
        spans.clear();
        for index in bounds[0] as usize..bounds[1] as usize {
            let start = identities.len();
            write_identity(&keys, index, &mut identities);
            spans.push(start..identities.len());
        }
        spans.sort_unstable_by_key(|span| &identities[span.clone()]);
        spans.windows(2).any(|pair| identities[pair[0].clone()] == identities[pair[1].clone()])
    })
}

/// Bytes that are equal exactly when two values are. `data` is validated, and not sliced.
fn write_identity(data: &ArrayData, index: usize, out: &mut Vec<u8>) {
    out.push(data.is_valid(index).into());
    if data.is_null(index) {
        return;
    }
    let mut span = || {
        let offsets = data.buffer::<i32>(0);
        out.extend((offsets[index + 1] - offsets[index]).to_le_bytes());
        offsets[index] as usize..offsets[index + 1] as usize
    };
    match data.data_type() {
        DataType::Utf8 | DataType::Binary => {
            let span = span();
            out.extend_from_slice(&data.buffers()[1].as_slice()[span]);
        }
        DataType::List(_) | DataType::Map(..) => span().for_each(|at| write_identity(&data.child_data()[0], at, out)),
        DataType::Struct(_) => data.child_data().iter().for_each(|child| write_identity(child, index, out)),
        other => match value_width(other) {
            Some(width) => out.extend_from_slice(&data.buffers()[0].as_slice()[index * width..][..width]),
            None => out.push(data.buffers()[0].as_slice()[index / 8] >> (index % 8) & 1),
        },
    }
}
