//! How large a table's rows are, for a planner that must choose a batch size. Manifests have only compressed sizes.

use std::cmp::Reverse;
use std::sync::Arc;

use futures::future::try_join_all;
use iceberg::spec::{NestedFieldRef, PrimitiveType};
use serac_core::{Error, Result};

use super::parquet_file::ParquetFile;
use super::{Filter, Scan, ScanFile, ScanStats};
use crate::Table;

/// For each of two measures: the most rows, and the most stored bytes in a row.
const SAMPLED_FILES: usize = 2;
/// No batch size is smaller than this on account of a few rows.
const MIN_ROWS: u64 = 128;

impl Table {
    /// By the footers of a few of these files. It is 0 where that cannot matter.
    pub async fn sample_row_bytes(
        &self,
        mut files: Vec<&ScanFile>,
        fields: &[NestedFieldRef],
        stats: &Arc<ScanStats>,
    ) -> Result<usize> {
        let varies = |field: &NestedFieldRef| {
            let primitive = field.field_type.as_primitive_type();
            primitive.is_none_or(|own| {
                matches!(own, PrimitiveType::String | PrimitiveType::Binary | PrimitiveType::Fixed(_))
            })
        };
        let rows = files.iter().map(|file| file.data.file.rows).fold(0, u64::saturating_add);
        if rows < MIN_ROWS || !fields.iter().any(varies) {
            return Ok(0);
        }
        files.sort_by_key(|file| Reverse(file.data.file.rows));
        let mut others = files.split_off(SAMPLED_FILES.min(files.len()));
        others.sort_by_key(|file| Reverse(file.data.file.size / file.data.file.rows.max(MIN_ROWS)));
        files.extend(others.into_iter().take(SAMPLED_FILES));

        let scan = &Scan::new(self, &Arc::default(), Filter::EVERYTHING, stats.clone())?;
        let widths = files.into_iter().map(|file| async move {
            let parquet = ParquetFile::open(scan, &file.data).await?;
            Ok::<_, Error>(parquet.average_row_bytes(fields))
        });
        Ok(try_join_all(widths.collect::<Vec<_>>()).await?.into_iter().max().unwrap_or(0))
    }
}
