//! Whole files that an overwrite takes out of the table.

use std::collections::HashSet;
use std::sync::Arc;

use futures::TryStreamExt;
use serac_lake::ContentFile;
use serac_lake::commit::Publication;
use serac_lake::scan::{Filter, Scan};
use serac_spark::{Error, Result};

use crate::{Context, Target};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Replaces {
    Nothing,
    Everything,
    /// The partitions that get a new row.
    WrittenPartitions,
}

impl Replaces {
    pub async fn check(self, target: &Target) -> Result<()> {
        let spec = target.table.metadata().default_partition_spec_id();
        if self == Self::WrittenPartitions
            && target.files().await?.list().iter().any(|file| file.data.file.spec_id != spec)
        {
            let error = Error::unsupported("a dynamic overwrite of a table that has files of an earlier partitioning");
            return Err(error.advise("use DELETE and INSERT, or MERGE"));
        }
        Ok(())
    }

    /// Removes the files that the publication's added ones replace, and returns how many rows they held.
    pub(crate) async fn remove(self, target: &Target, context: &Context, publication: &mut Publication) -> Result<u64> {
        let Some(head) = target.table.head(&target.branch)?.filter(|_| self != Self::Nothing) else { return Ok(0) };
        let written: HashSet<_> = publication.added.iter().map(|file| (file.spec_id, file.partition.clone())).collect();
        let is_replaced =
            |file: &ContentFile| self == Self::Everything || written.contains(&(file.spec_id, file.partition.clone()));
        publication
            .removed
            .extend(target.table.live_entries(head).await?.into_iter().filter(|entry| is_replaced(&entry.file)));

        let files = target.files().await?.list().clone();
        let (whole, thinned): (Vec<_>, Vec<_>) = (files.iter().filter(|file| is_replaced(&file.data.file)).cloned())
            .partition(|file| file.position_deletes.is_empty() && file.equality_deletes.is_empty());
        let scan = Scan::new(&target.table, &thinned.into(), Filter::EVERYTHING, context.meter.scans.clone())?;
        let live = scan.slices(scan.split(1).concat()).map_ok(|slice| slice.read_live(&Arc::default())).try_flatten();
        let unread: u64 = whole.iter().map(|file| file.data.file.rows).sum();
        Ok(live.try_fold(unread, |count, rows| std::future::ready(Ok(count + rows.positions.len() as u64))).await?)
    }
}
