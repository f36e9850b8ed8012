//! Source rows on disk, in buckets by their keys.

use arrow::array::{RecordBatch, UInt64Array};
use serac_spark::Result;
use serac_spark::expr::normalised;
use serac_spark::spill::{Spill, hashed};

use super::staged::evaluate;
use crate::join::{Key, keyless};

/// `batch` holds the source's columns that have these numbers. A row that can match nothing has no hash.
pub(super) fn hashes(batch: &RecordBatch, columns: &[usize], keys: &[Key]) -> Result<UInt64Array> {
    let values = keys.iter().map(|key| Ok(normalised(&evaluate(&key.source, columns, batch)?)));
    let values = values.collect::<Result<Vec<_>>>()?;
    Ok(UInt64Array::new(hashed(&values, batch.num_rows())?.into(), keyless(keys, &values)))
}

pub fn by_key(batches: &[RecordBatch], columns: &[usize], keys: &[Key], spill: &mut Spill) -> Result<()> {
    spill.write_by_hash(batches, |batch| hashes(batch, columns, keys))
}
