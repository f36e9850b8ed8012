use std::sync::Arc;

use serac_lake::progress::{Marker, Start};
use serac_lake::{ErrorKind, SnapshotId};

use super::{Task, rejects};
use crate::binder::Binder;
use crate::pipeline::{Attempts, Job, Written};
use crate::{Engine, Error, Meter, Result};

impl Task {
    /// Moves progress on purpose, and changes no row. Returns the last source snapshot that now counts as read.
    pub async fn reset(&self, engine: &Engine, to: Start, meter: &Arc<Meter>) -> Result<Option<SnapshotId>> {
        let track =
            self.track.as_ref().ok_or_else(|| Error::invalid("the task tracks no table, so it has no progress"))?;
        let (scope, mut attempts) = (self.scope(engine, meter), Attempts::default());
        let outcome = async {
            loop {
                let target = self.target(&mut Binder::new(&scope)).await?;
                match self.marker(&scope, &target.table) {
                    Ok(Some(marker)) => rejects::finish(&scope, &self.id, &target.table, &marker).await?,
                    // Progress that cannot be read is what a reset repairs.
                    Err(error) if error.kind != ErrorKind::Progress => return Err(error),
                    _ => {}
                }
                let source = self.source(&scope, track, &target.table).await?;
                let reached = to.resolve(&source, &track.branch)?;
                self.announce(track, &source, &target.table).await;
                let stamp = |written: &mut Written, id| {
                    Ok(Marker::new(&source, &track.branch, reached, &written.target.table, id)
                        .add_to(&mut written.publication, &self.id)?)
                };
                if attempts.publish(&scope, Job::nothing(target), stamp, |_| Ok(false)).await?.is_some() {
                    return Ok(reached.map(|reached| reached.snapshot_id));
                }
            }
        };
        let outcome: Result<_> = outcome.await;
        outcome.map_err(|error| attempts.explain(error))
    }
}
