//! The sizes of rows in memory, by which batches are cut.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType;

/// What a batch should hold at most. A single row may be larger.
pub const BATCH_BYTES: usize = 4 << 20;

/// The most that a batch has, however small they are.
pub const BATCH_ROWS: usize = 8192;

/// What some columns hold together. They may be small slices of large buffers.
pub fn total_bytes(columns: &[ArrayRef]) -> usize {
    columns.iter().map(|column| bytes_of(column, 0..column.len())).sum()
}

/// What one row holds in these columns.
pub fn row_bytes(columns: &[ArrayRef], row: usize) -> usize {
    columns.iter().map(|column| bytes_of(column, row..row + 1)).sum()
}

/// No row of these columns holds more.
pub fn largest_row(columns: &[ArrayRef]) -> usize {
    let longest = |offsets: &[i32]| offsets.windows(2).map(|pair| (pair[1] - pair[0]) as usize).max().unwrap_or(0);
    let largest = |column: &ArrayRef| match column.data_type() {
        DataType::Utf8 => longest(column.as_string::<i32>().value_offsets()) + size_of::<i32>(),
        DataType::Binary => longest(column.as_binary::<i32>().value_offsets()) + size_of::<i32>(),
        other if other.is_primitive() || *other == DataType::Boolean => other.primitive_width().unwrap_or(1),
        _ => (0..column.len()).map(|row| bytes_of(column, row..row + 1)).max().unwrap_or(0),
    };
    columns.iter().map(largest).sum()
}

pub(crate) fn bytes_of(array: &dyn Array, rows: Range<usize>) -> usize {
    let inner = |offsets: &[i32]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    let of_views = |views: &[u128]| views[rows.clone()].iter().map(|view| *view as u32 as usize).sum();
    let content = match array.data_type() {
        DataType::Utf8 => inner(array.as_string::<i32>().value_offsets()).len(),
        DataType::Binary => inner(array.as_binary::<i32>().value_offsets()).len(),
        DataType::Utf8View => of_views(array.as_string_view().views()),
        DataType::BinaryView => of_views(array.as_binary_view().views()),
        DataType::List(_) => bytes_of(array.as_list::<i32>().values(), inner(array.as_list::<i32>().value_offsets())),
        DataType::Map(..) => bytes_of(array.as_map().entries(), inner(array.as_map().value_offsets())),
        DataType::Struct(_) => array.as_struct().columns().iter().map(|member| bytes_of(member, rows.clone())).sum(),
        DataType::FixedSizeBinary(width) => return rows.len() * *width as usize,
        other => match other.primitive_width() {
            Some(width) => return rows.len() * width,
            None => array.get_buffer_memory_size() / array.len().max(1) * rows.len(),
        },
    };
    content + rows.len() * size_of::<i32>()
}

/// Divides rows of these sizes into runs of at most `max_bytes`. Each run has at least one row.
pub fn runs(sizes: impl Iterator<Item = usize>, max_bytes: usize) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut room = 0;
    for (row, size) in sizes.enumerate() {
        match runs.last_mut() {
            Some(run) if size <= room => run.end = row + 1,
            _ => {
                runs.push(row..row + 1);
                room = max_bytes;
            }
        }
        room = room.saturating_sub(size);
    }
    runs
}

/// Divides the rows of some columns into runs of at most `max_bytes`.
pub fn runs_of(columns: &[ArrayRef], rows: usize, max_bytes: usize) -> Vec<Range<usize>> {
    if total_bytes(columns) <= max_bytes {
        return std::iter::once(0..rows).collect();
    }
    let mut runs = Vec::new();
    let mut start = 0;
    while start < rows {
        let fits = |end: usize| columns.iter().map(|column| bytes_of(column, start..end)).sum::<usize>() <= max_bytes;
        let mut ends = start + 1..rows + 1;
        while ends.len() > 1 {
            let middle = ends.start + ends.len() / 2;
            if fits(middle) { ends.start = middle } else { ends.end = middle }
        }
        runs.push(start..ends.start);
        start = ends.start;
    }
    runs
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{ListBuilder, StringBuilder};

    use super::*;

    #[test]
    fn a_row_that_is_too_large_has_a_run_of_its_own() {
        assert_eq!(runs([2, 3, 9, 1, 4, 1].into_iter(), 5), [0..2, 2..3, 3..5, 5..6]);
    }

    #[test]
    fn a_slice_counts_only_its_own_nested_values() {
        let mut lists = ListBuilder::new(StringBuilder::new());
        lists.append_value([Some("x".repeat(1000))]);
        lists.append_value([Some("ab"), Some("c")]);
        let lists: ArrayRef = Arc::new(lists.finish());
        assert_eq!(total_bytes(&[lists.slice(1, 1)]), 3 + 3 * 4);
    }
}
