//! What one of Serac's commits did to each row.
//!
//! It lies in the header of the snapshot's manifest list, in Base64, so no engine's clean-up can part the two. A summary
//! that has the same key names a file that holds it instead.
//!
//! The record is `SERAC-CHANGES`, a version byte, its entries, and a CRC-32 of all that. An entry is a byte for the
//! change type, a data file's path after its length, and a 64-bit roaring bitmap of positions. Numbers are
//! little-endian.

use std::collections::{BTreeMap, HashMap};

use base64::prelude::{BASE64_STANDARD, Engine};
use iceberg::spec::{Snapshot, SnapshotRef};
use roaring::RoaringTreemap;
use serac_core::{ErrorKind, Result};

use super::{ChangeType, Part};
use crate::Table;
use crate::commit::{Publication, RECORD_KEY, is_ours};
use crate::error::{Redacted, corrupt, is_missing_file};
use crate::scan::ScanFile;

const MAGIC: &[u8] = b"SERAC-CHANGES";
const VERSION: u8 = 1;

/// Positions by change type and data file. Rows that a rewrite carried over are in none of them.
#[derive(Debug, Default)]
pub struct ChangeRecord(BTreeMap<(ChangeType, String), RoaringTreemap>);

impl ChangeRecord {
    pub fn add(&mut self, change: ChangeType, path: &str, positions: &RoaringTreemap) {
        if !positions.is_empty() {
            *self.0.entry((change, path.to_string())).or_default() |= positions;
        }
    }

    pub fn extend(&mut self, other: Self) {
        other.0.iter().for_each(|((change, path), positions)| self.add(*change, path, positions));
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = [MAGIC, &[VERSION]].concat();
        for ((change, path), positions) in &self.0 {
            bytes.push(*change as u8);
            bytes.extend((path.len() as u32).to_le_bytes());
            bytes.extend(path.as_bytes());
            positions.serialize_into(&mut bytes).map_err(|error| ErrorKind::Internal.error(error.to_string()))?;
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }

    pub fn add_to(&self, publication: &mut Publication) -> Result<()> {
        publication.record = Some(BASE64_STANDARD.encode(self.encode()?));
        Ok(())
    }

    pub(crate) fn location(snapshot: &Snapshot) -> Option<&String> {
        snapshot.summary().additional_properties.get(RECORD_KEY)
    }

    /// Without one, comparing the rows still gives the same changes, though an update may come as a delete and an insert.
    pub(super) async fn read(table: &Table, snapshot: &SnapshotRef) -> Result<Option<Self>> {
        let subject =
            format!("the record of which rows version {} of `{}` updated", snapshot.sequence_number(), table.name());
        let damaged = || corrupt(format!("{subject} is damaged"));
        let bytes = match Self::location(snapshot) {
            Some(location) => match table.storage().read(location).await {
                Err(error) if is_missing_file(&error) => return Ok(None),
                read => read?.to_vec(),
            },
            None if !is_ours(snapshot) => return Ok(None),
            None => match table.list_header(snapshot, RECORD_KEY).await? {
                Some(text) => BASE64_STANDARD.decode(text).map_err(|_| damaged())?,
                None => return Ok(None),
            },
        };
        match bytes.strip_prefix(MAGIC).and_then(<[u8]>::first) {
            Some(version) if *version != VERSION => {
                Err(ErrorKind::Unsupported.error(format!("{subject} has format version {version}; upgrade Serac")))
            }
            _ => Self::decode(&bytes).map(Some).ok_or_else(damaged),
        }
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (body, checksum) = bytes.split_last_chunk::<4>()?;
        let mut rest =
            body.strip_prefix(MAGIC)?.get(1..).filter(|_| crc32fast::hash(body).to_le_bytes() == *checksum)?;
        let mut record = Self::default();
        while let Some(change) = rest.split_off_first() {
            let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
            let path = std::str::from_utf8(rest.split_off(..length as usize)?).ok()?;
            record.add(
                *ChangeType::ALL.get(*change as usize)?,
                path,
                &RoaringTreemap::deserialize_from(&mut rest).ok()?,
            );
        }
        Some(record)
    }

    pub(super) fn parts(self, before: &[ScanFile], after: &[ScanFile]) -> Result<Vec<Part>> {
        let files: HashMap<_, _> = before.iter().chain(after).map(|file| (&file.data.file.path, file)).collect();
        let mut by_change: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for ((change, path), positions) in self.0 {
            let file =
                files.get(&path).ok_or_else(|| corrupt(format!("a commit changed {path}, which it does not list")))?;
            by_change.entry(change).or_default().push((*file, positions));
        }
        Ok(by_change.into_iter().map(|(change, rows)| Part::at(change, rows)).collect())
    }
}
