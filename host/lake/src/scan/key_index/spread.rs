//! How well a file's own statistics lead to a key.

use arrow::array::{Array, make_comparator};
use arrow::compute::SortOptions;
use iceberg::spec::NestedFieldRef;
use serac_core::Result;

use crate::scan::Bounds;
use crate::scan::parquet_file::ParquetFile;
use crate::scan::statistics::{chunk_bounds, pages};

/// Decoding this many rows for each key is cheap enough to need no index.
const TOLERATED_ROWS: u64 = 32 * 1024;
const SAMPLES: usize = 16;

/// Whether, by every column of a key, the statistics leave many rows for each key.
pub(super) async fn is_scattered(file: &ParquetFile, fields: &[NestedFieldRef]) -> Result<bool> {
    let groups = file.row_group_count();
    let rows = file.entry.file.rows;
    for field in fields {
        let Some(of_groups) = chunk_bounds(file, 0..groups, field) else { continue };
        let Some(of_pages) = pages(file, groups / 2, field).await? else { continue };
        if rows as f64 * overlap(&of_groups)? * overlap(&of_pages.bounds)? <= TOLERATED_ROWS.min(rows / 2) as f64 {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The share of the zones that a typical zone overlaps, itself included.
fn overlap(Bounds { lower, upper, .. }: &Bounds) -> Result<f64> {
    let compare = make_comparator(lower, upper, SortOptions::default())?;
    let zones = lower.len();
    let reaches = |from: usize, to: usize| lower.is_null(from) || upper.is_null(to) || compare(from, to).is_le();
    let overlapped = |zone: usize| (0..zones).filter(|other| reaches(zone, *other) && reaches(*other, zone)).count();
    let mut counts: Vec<_> = (0..zones).step_by(zones.div_ceil(SAMPLES).max(1)).map(overlapped).collect();
    counts.sort_unstable();
    Ok(counts.get(counts.len() / 2).map_or(1.0, |median| *median as f64 / zones as f64))
}
