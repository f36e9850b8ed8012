//! What a run leaves in its snapshot's summary, so that it can be accounted for if its report is lost.

use std::sync::Arc;

use serac_lake::{ErrorKind, SnapshotId};
use serde::{Deserialize, Serialize};

use super::{SourceProgress, Task, TaskRun, WriteState};
use crate::binder::Binder;
use crate::pipeline::Written;
use crate::{Engine, Error, Meter, Result, RowCounts};

const RUN_KEY: &str = "serac.run";
const RECEIPT_KEY: &str = "serac.receipt";
const FORMAT_VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
struct Receipt {
    version: u32,
    task: String,
    rows: RowCounts,
    source: Option<SourceProgress>,
}

impl Task {
    pub(super) fn add_receipt(
        &self,
        written: &mut Written,
        run_id: &str,
        source: Option<SourceProgress>,
    ) -> Result<()> {
        let receipt =
            Receipt { version: FORMAT_VERSION, task: self.id.to_string(), rows: written.result.counts, source };
        let json =
            serde_json::to_string(&receipt).map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))?;
        written.publication.summary.extend([(RUN_KEY.into(), run_id.into()), (RECEIPT_KEY.into(), json)]);
        Ok(())
    }

    /// What this task published in a run, if its target shows it. `None` proves nothing, since a commit can land late.
    pub async fn find_published(&self, engine: &Engine, run_id: &str) -> Result<Option<TaskRun>> {
        let scope = self.scope(engine, &Arc::<Meter>::default());
        let target = match self.target(&mut Binder::new(&scope)).await {
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(None),
            found => found?.table,
        };
        let mut snapshots: Vec<_> = target.metadata().snapshots().collect();
        snapshots.sort_by_key(|snapshot| snapshot.sequence_number());
        let rounds = snapshots.into_iter().filter_map(|snapshot| {
            let summary = &snapshot.summary().additional_properties;
            summary.get(RUN_KEY).filter(|id| *id == run_id)?;
            let receipt: Receipt = serde_json::from_str(summary.get(RECEIPT_KEY)?).ok()?;
            (receipt.version == FORMAT_VERSION && receipt.task == self.id.to_string()).then(|| TaskRun {
                write_state: WriteState::Published,
                source: receipt.source,
                rows: receipt.rows,
                snapshot: Some(SnapshotId::of(snapshot)),
                ..TaskRun::default()
            })
        });
        Ok(rounds.reduce(TaskRun::followed_by))
    }
}
