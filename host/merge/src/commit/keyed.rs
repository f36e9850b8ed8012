//! A write with an idempotency key. The key goes into its commit, so the table itself shows whether it has landed.

use serac_core::WriteKey;
use serac_core::report::RowCounts;
use serac_lake::Table;
use serac_spark::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{Context, Written};

const SUMMARY_KEY: &str = "serac.write";
const FORMAT_VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
struct KeyedWrite {
    version: u32,
    #[serde(flatten)]
    key: WriteKey,
    rows: RowCounts,
}

impl Context {
    /// The counts of the commit that this write has made before, if the table has one.
    pub fn earlier_write(&self, table: &Table) -> Result<Option<RowCounts>> {
        let Some(own) = &self.write_key else { return Ok(None) };
        let entries = table
            .metadata()
            .snapshots()
            .filter_map(|snapshot| snapshot.summary().additional_properties.get(SUMMARY_KEY));
        let mut writes = entries.filter_map(|json| serde_json::from_str::<KeyedWrite>(json).ok());
        let Some(earlier) = writes.find(|write| write.key.key == own.key) else { return Ok(None) };
        own.check_repeats(&earlier.key.request)?;
        self.meter.mark_repeated();
        Ok(Some(earlier.rows))
    }

    pub(super) fn add_write_key(&self, written: &mut Written) -> Result<()> {
        let Some(key) = self.write_key.clone() else { return Ok(()) };
        let entry = KeyedWrite { version: FORMAT_VERSION, key, rows: written.result.counts };
        written.publication.summary.insert(SUMMARY_KEY.into(), serde_json::to_string(&entry).map_err(Error::internal)?);
        Ok(())
    }
}
