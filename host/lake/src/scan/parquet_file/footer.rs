//! Reading a Parquet file's footer.

use std::sync::Arc;

use arrow::datatypes::{DataType, Fields, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type as Physical;
use parquet::file::metadata::{FooterTail, ParquetMetaDataReader};
use serac_core::{ErrorKind, Result};

use super::source::Source;
use crate::error::{Redacted, corrupt, from_parquet};
use crate::footer_checksums::{self, TRAILER_BYTES};
use crate::scan::conform;

pub(super) async fn load(source: &Source, size: u64) -> Result<(ArrowReaderMetadata, ArrowReaderOptions)> {
    let too_short = || corrupt("it is too short for its footer");
    let end = size.checked_sub(TRAILER_BYTES as u64).ok_or_else(too_short)?;
    let trailer = FooterTail::try_from(&source.fetch_one(end..size).await?[..]).map_err(from_parquet)?;
    if trailer.is_encrypted_footer() {
        return Err(ErrorKind::Unsupported.error("it is encrypted; only plain Parquet is read"));
    }
    let start = end.checked_sub(trailer.metadata_length() as u64).ok_or_else(too_short)?;
    let bytes = source.fetch_one(start..end).await?;
    let footer = Arc::new(ParquetMetaDataReader::decode_metadata(&bytes).map_err(from_parquet)?);
    footer_checksums::check_footer(&bytes, &footer)?;

    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let metadata = ArrowReaderMetadata::try_new(footer.clone(), options.clone()).map_err(from_parquet)?;
    if metadata.parquet_schema().columns().iter().all(|column| column.physical_type() != Physical::INT96) {
        return Ok((metadata, options));
    }
    // As nanoseconds, INT96 timestamps outside the years 1678 to 2262 would wrap.
    let fields = metadata.schema().fields().iter().map(|field| conform::with_leaves(field, in_microseconds));
    let options = options.with_schema(Arc::new(Schema::new(fields.collect::<Fields>())));
    Ok((ArrowReaderMetadata::try_new(footer, options.clone()).map_err(from_parquet)?, options))
}

fn in_microseconds(leaf: &DataType) -> DataType {
    match leaf {
        DataType::Timestamp(TimeUnit::Nanosecond, None) => DataType::Timestamp(TimeUnit::Microsecond, None),
        other => other.clone(),
    }
}
