//! What a run leaves in its snapshot's summary, so that it can be accounted for if its report is lost.

use std::collections::HashMap;
use std::sync::Arc;

use serac_core::ErrorKind;
use serac_core::report::{Counters, Refresh, RowCounts, SourceProgress, WriteState};
use serac_lake::SnapshotIds;
use serac_merge::{Meter, Written};
use serac_spark::{Error, Result};
use serac_sql::{Engine, Scope};
use serde::{Deserialize, Serialize};

use crate::outcome::TaskRun;
use crate::task::Task;

const RUN_KEY: &str = "serac.run";
const RECEIPT_KEY: &str = "serac.receipt";
const FORMAT_VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
struct Receipt {
    version: u32,
    task: String,
    rows: RowCounts,
    source: Option<SourceProgress>,
    #[serde(default, skip_serializing_if = "Counters::is_empty")]
    counters: Counters,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    refresh: Option<Refresh>,
}

impl Receipt {
    fn find(summary: &HashMap<String, String>) -> Option<Self> {
        let receipt: Self = serde_json::from_str(summary.get(RECEIPT_KEY)?).ok()?;
        (receipt.version == FORMAT_VERSION).then_some(receipt)
    }
}

/// Where the commit with this summary leaves its task.
pub(crate) fn progress_in(summary: &HashMap<String, String>) -> Option<SourceProgress> {
    Receipt::find(summary)?.source
}

impl Task {
    pub(crate) fn add_receipt(
        &self,
        scope: &Scope,
        written: &mut Written,
        run_id: &str,
        source: Option<SourceProgress>,
        refresh: Option<&Refresh>,
    ) -> Result<()> {
        let receipt = Receipt {
            version: FORMAT_VERSION,
            task: self.id.to_string(),
            rows: written.result.counts,
            source,
            counters: written.result.counters.clone(),
            refresh: refresh.cloned(),
        };
        scope.add_function_digests(written);
        let json = serde_json::to_string(&receipt).map_err(Error::internal)?;
        written.publication.summary.insert(RUN_KEY.into(), run_id.into());
        written.publication.summary.insert(RECEIPT_KEY.into(), json);
        Ok(())
    }

    /// What this task published in a run, if its target shows it. `None` proves nothing, since a commit can land late.
    pub(crate) async fn find_published(&self, engine: &Engine, run_id: &str) -> serac_core::Result<Option<TaskRun>> {
        // A procedure leaves no receipt.
        if self.target_name().is_err() {
            return Ok(None);
        }
        let scope = self.scope(engine, &Arc::<Meter>::default());
        let target = match self.written_table(&scope).await {
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(None),
            found => found?,
        };
        let mut snapshots: Vec<_> = target.metadata().snapshots().collect();
        snapshots.sort_by_key(|snapshot| snapshot.sequence_number());
        let rounds = snapshots.into_iter().filter_map(|snapshot| {
            let summary = &snapshot.summary().additional_properties;
            summary.get(RUN_KEY).filter(|id| *id == run_id)?;
            let receipt = Receipt::find(summary).filter(|receipt| receipt.task == self.id.to_string())?;
            Some(TaskRun {
                write_state: WriteState::Published,
                source: receipt.source,
                rows: receipt.rows,
                counters: receipt.counters,
                refresh: receipt.refresh,
                snapshot: Some(snapshot.id()),
                ..TaskRun::default()
            })
        });
        Ok(rounds.reduce(TaskRun::followed_by))
    }
}
