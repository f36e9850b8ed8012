//! Sets of target rows in a scratch file.

use std::ops::Range;

use roaring::RoaringTreemap;
use serac_core::ErrorKind;
use serac_lake::Scratch;
use serac_merge::stages::{FileId, RowsByFile};
use serac_spark::{Error, Result};
use serde::{Deserialize, Serialize};

use super::protocol::Piece;

#[derive(Clone, Deserialize, Serialize)]
pub struct StoredPositions {
    location: String,
    /// Each data file, and where its set lies.
    sets: Vec<(FileId, Range<u64>)>,
}

fn failed(cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Storage, format!("a scratch file of positions is damaged: {cause}"))
}

impl StoredPositions {
    /// `None` if there is no row.
    pub async fn write(positions: RowsByFile, scratch: &Scratch) -> Result<Option<Self>> {
        let mut bytes = Vec::new();
        let mut sets = Vec::new();
        for (file, set) in positions.into_iter().filter(|(_, set)| !set.is_empty()) {
            let start = bytes.len() as u64;
            set.serialize_into(&mut bytes).map_err(failed)?;
            sets.push((file, start..bytes.len() as u64));
        }
        if sets.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self { location: scratch.write(bytes).await?, sets }))
    }

    /// The sets of the piece's files.
    pub async fn read(&self, piece: Piece, scratch: &Scratch) -> Result<Vec<(FileId, RoaringTreemap)>> {
        let (files, ranges): (Vec<_>, Vec<_>) =
            self.sets.iter().filter(|(file, _)| piece.takes(file.index())).cloned().unzip();
        let sets = scratch.storage().read_ranges(&self.location, &ranges).await?;
        let sets = sets.iter().map(|bytes| RoaringTreemap::deserialize_from(&bytes[..]).map_err(failed));
        files.into_iter().zip(sets).map(|(file, set)| Ok((file, set?))).collect()
    }
}
