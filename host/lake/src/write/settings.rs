//! The table properties that shape Parquet files.

use std::collections::{HashMap, HashSet};

use parquet::basic::{BrotliLevel, Compression, GzipLevel, ZstdLevel};
use parquet::file::properties::{BloomFilterPosition, DEFAULT_CREATED_BY, WriterProperties, WriterPropertiesBuilder};
use serac_core::Result;

use crate::Table;
use crate::footer_checksums::WRITER_SUFFIX;

const MIB: usize = 1 << 20;
/// A row group is one worker's unit of a scan.
const ROW_GROUP_ROWS: usize = 512 * 1024;
/// A merge decodes the whole page around each row that it wants.
const PAGE_ROWS: usize = 4096;
const PAGE_BYTES: usize = 16 << 10;
/// A page's size is checked after this many values, so long values still share a page and compress together.
const VALUES_PER_CHECK: usize = 256;

/// How much a manifest says about a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum MetricsMode {
    None,
    Counts,
    /// Bounds too, with strings and binaries cut to this length.
    Bounds(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct WriteSettings {
    pub target_file_size: usize,
    compression: Compression,
    row_group_bytes: usize,
    page_bytes: usize,
    page_rows: usize,
    pub bloom_filtered: HashSet<i32>,
    default_metrics: MetricsMode,
    column_metrics: HashMap<i32, MetricsMode>,
}

fn size_property(table: &Table, key: &str, default: usize) -> Result<usize> {
    Ok(table.parsed_property::<std::num::NonZeroUsize>(key)?.map_or(default, usize::from))
}

pub fn target_file_size(table: &Table) -> Result<usize> {
    size_property(table, "write.target-file-size-bytes", 512 * MIB)
}

/// Fails on a property that would stop a write.
pub fn check_settings(table: &Table) -> Result<()> {
    WriteSettings::new(table).map(drop)
}

impl WriteSettings {
    pub fn new(table: &Table) -> Result<Self> {
        let size = |key, default| size_property(table, key, default);
        let mut bloom_filtered = HashSet::new();
        let mut column_metrics = HashMap::new();
        for key in table.metadata().properties().keys() {
            let column = |prefix: &str| table.schema().field_id_by_name(key.strip_prefix(prefix)?);
            if let Some(id) = column("write.parquet.bloom-filter-enabled.column.") {
                bloom_filtered.extend((table.parsed_property(key)? == Some(true)).then_some(id));
            } else if let Some(id) = column("write.metadata.metrics.column.") {
                column_metrics.insert(id, metrics_mode(table, key)?);
            }
        }
        Ok(Self {
            target_file_size: target_file_size(table)?,
            compression: compression(table)?,
            row_group_bytes: size("write.parquet.row-group-size-bytes", 128 * MIB)?.min(table.storage().buffer_bytes()),
            page_bytes: size("write.parquet.page-size-bytes", PAGE_BYTES)?,
            page_rows: size("write.parquet.page-row-limit", PAGE_ROWS)?,
            bloom_filtered,
            default_metrics: metrics_mode(table, "write.metadata.metrics.default")?,
            column_metrics,
        })
    }

    pub(crate) fn metrics_mode(&self, field_id: i32) -> MetricsMode {
        self.column_metrics.get(&field_id).copied().unwrap_or(self.default_metrics)
    }

    /// Only plain and dictionary encodings: Spark's vectorized Iceberg reader long refused the others.
    pub fn parquet(&self) -> WriterPropertiesBuilder {
        WriterProperties::builder()
            .set_created_by(format!("{DEFAULT_CREATED_BY} {WRITER_SUFFIX}"))
            // Checksums are taken from the end of the file.
            .set_bloom_filter_position(BloomFilterPosition::End)
            .set_compression(self.compression)
            .set_max_row_group_row_count(Some(ROW_GROUP_ROWS))
            .set_max_row_group_bytes(Some(self.row_group_bytes))
            .set_data_page_size_limit(self.page_bytes)
            .set_data_page_row_count_limit(self.page_rows)
            .set_write_batch_size(self.page_rows.min(VALUES_PER_CHECK))
            // A file's bounds are built from these, so they must be whole values.
            .set_statistics_truncate_length(None)
    }
}

fn compression(table: &Table) -> Result<Compression> {
    const CODEC: &str = "write.parquet.compression-codec";
    const LEVEL: &str = "write.parquet.compression-level";
    let level = table.parsed_property::<u32>(LEVEL)?;
    let compression = match table.parsed_property::<String>(CODEC)?.as_deref().unwrap_or("zstd") {
        "zstd" => ZstdLevel::try_new(level.unwrap_or(1) as i32).map(Compression::ZSTD),
        "gzip" => GzipLevel::try_new(level.unwrap_or(6)).map(Compression::GZIP),
        "brotli" => BrotliLevel::try_new(level.unwrap_or(1)).map(Compression::BROTLI),
        "snappy" => Ok(Compression::SNAPPY),
        "lz4" | "lz4_raw" => Ok(Compression::LZ4_RAW),
        "uncompressed" | "none" => Ok(Compression::UNCOMPRESSED),
        _ => return Err(table.bad_property(CODEC)),
    };
    compression.map_err(|_| table.bad_property(LEVEL))
}

fn metrics_mode(table: &Table, key: &str) -> Result<MetricsMode> {
    match table.parsed_property::<String>(key)?.as_deref().unwrap_or("truncate(16)") {
        "none" => Ok(MetricsMode::None),
        "counts" => Ok(MetricsMode::Counts),
        "full" => Ok(MetricsMode::Bounds(usize::MAX)),
        other => {
            let length = other.strip_prefix("truncate(").and_then(|rest| rest.strip_suffix(')')?.parse().ok());
            length.filter(|length| *length > 0).map(MetricsMode::Bounds).ok_or_else(|| table.bad_property(key))
        }
    }
}
