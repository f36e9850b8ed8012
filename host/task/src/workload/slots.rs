//! The replication slots that a workload's tasks share.

use std::sync::Arc;
use std::time::Duration;

use serac_core::report::{TaskReport, WriteState};
use serac_core::{ErrorKind, Result};
use serac_lake::progress::Checkpoint;
use serac_source::postgres::Slot;
use serac_sql::{Binder, Engine, Scope};

use super::Workload;
use crate::{RunOptions, Task};

impl Workload {
    /// Moves each slot up to the earliest progress that a target is seen to hold, if some task has published. It
    /// returns a notice if that fails, which only keeps log for longer.
    pub async fn release(&self, engine: &Engine, options: &RunOptions, reports: &[TaskReport]) -> Option<String> {
        let has_published =
            |name: &str| reports.iter().any(|it| it.name == name && it.write_state == WriteState::Published);
        if !self.slot_readers.iter().any(|reader| has_published(&reader.name)) {
            return None;
        }
        let time = options.deadline.map_or(Duration::MAX, |deadline| deadline.time_left());
        let advanced =
            tokio::time::timeout(time, options.cancellation.interrupt(Box::pin(self.advance(engine, options))));
        let error = advanced.await.ok()?.err().filter(|error| error.kind != ErrorKind::Cancelled)?;
        Some(format!("the replication slot was not moved, so PostgreSQL keeps its log for now: {error}"))
    }

    async fn advance(&self, engine: &Engine, options: &RunOptions) -> Result<()> {
        let mut checkpoints = Vec::new();
        for reader in &self.slot_readers {
            checkpoints.extend(reader.task.held_checkpoints(&reader.task.scope(engine, &Arc::default())).await?);
        }
        for slot in self.slots(engine, options).await? {
            slot.advance(&checkpoints).await?;
        }
        Ok(())
    }

    /// Drops the slots and their publications. Returns each name, and whether there was such a slot.
    pub async fn drop_slots(&self, engine: &Engine) -> Result<Vec<(String, bool)>> {
        let mut dropped = Vec::new();
        for slot in self.slots(engine, &RunOptions::default()).await? {
            dropped.push((slot.name.clone(), slot.remove().await?));
        }
        Ok(dropped)
    }

    async fn slots(&self, engine: &Engine, options: &RunOptions) -> Result<Vec<Slot>> {
        let mut slots = Vec::new();
        for task in self.slot_readers.iter().map(|reader| &reader.task) {
            let Some(tracked) = task.track.as_ref().and_then(|track| track.postgres()) else { continue };
            let mut scope = task.scope(engine, &Arc::default());
            scope.cache = options.cache.clone();
            let slot = tracked.slot(&scope.access(), &task.id.workload).await?;
            if !slots.contains(&slot) {
                slots.push(slot);
            }
        }
        Ok(slots)
    }
}

impl Task {
    /// A task that has not begun holds none, since it begins with a copy.
    async fn held_checkpoints(&self, scope: &Scope) -> serac_spark::Result<Vec<Checkpoint>> {
        let (Some(track), target) = (&self.track, self.target(&mut Binder::new(scope)).await) else {
            return Ok(Vec::new());
        };
        let target = match target {
            Err(missing) if missing.kind == ErrorKind::NotFound => return Ok(Vec::new()),
            target => target?.table,
        };
        let marker = track.marker(target.progress(&self.id).await?.progress)?;
        Ok(marker.map(|marker| marker.sources).unwrap_or_default())
    }
}
