//! Where a new data or delete file goes.

use iceberg::spec::{Datum, PrimitiveLiteral, Transform};
use iceberg::transform::create_transform_function;
use serac_core::{ErrorKind, Result};

use crate::Table;
use crate::error::{Redacted, from_iceberg};

const HASH_BITS: usize = 20;

impl Table {
    /// With `write.object-storage.enabled`, a hash in the path spreads the files over the store's partitions, as
    /// Java's library lays them out.
    pub(super) fn new_data_location(&self, file_name: &str) -> Result<String> {
        self.check_has_location()?;
        let folder = self.data_folder();
        if self.parsed_property("write.object-storage.enabled")? != Some(true) {
            return Ok(format!("{folder}/{file_name}"));
        }
        let hash = hash_folders(file_name)?;
        let location = self.metadata().location().trim_end_matches('/');
        if !folder.starts_with(location) {
            // Other tables may share the folder, so the path says whose file it is.
            let mut parts = location.rsplit('/');
            let table = parts.next().unwrap_or_default();
            let parent = parts.next().filter(|parent| !parent.is_empty());
            let owner = parent.map_or_else(|| table.to_string(), |parent| format!("{parent}/{table}"));
            return Ok(format!("{folder}/{hash}/{owner}/{file_name}"));
        }
        let has_last_folder = self.parsed_property("write.object-storage.partitioned-paths")? != Some(false);
        let separator = if has_last_folder { '/' } else { '-' };
        Ok(format!("{folder}/{hash}{separator}{file_name}"))
    }
}

/// The low bits of the name's Murmur3 hash, which are also its bucket, in the form `0101/0110/1001/10110010`.
fn hash_folders(file_name: &str) -> Result<String> {
    let transform = create_transform_function(&Transform::Bucket(1 << HASH_BITS)).map_err(from_iceberg)?;
    let bucket = transform.transform_literal(&Datum::string(file_name)).map_err(from_iceberg)?;
    let Some(PrimitiveLiteral::Int(hash)) = bucket.as_ref().map(Datum::literal) else {
        return Err(ErrorKind::Internal.error("a file's name has no hash"));
    };
    let bits = format!("{hash:0HASH_BITS$b}");
    Ok([&bits[..4], &bits[4..8], &bits[8..12], &bits[12..]].join("/"))
}
