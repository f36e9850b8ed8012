//! Where a task with no progress begins.

use chrono::{DateTime, Utc};
use iceberg::spec::SnapshotRef;
use serac_core::spec::Start;
use serac_core::{ErrorKind, Result};

use super::Position;
use crate::error::Redacted;
use crate::{SnapshotIds, Table};

impl Table {
    /// The last snapshot that counts as read.
    pub fn position_at(&self, start: Start, branch: &str) -> Result<Option<Position>> {
        let head = self.head(branch)?;
        let found = match start {
            Start::All => None,
            Start::Now => head,
            Start::AfterSnapshot(id) => {
                let meant = self.version(id.0).map(|snapshot| snapshot.id());
                let found = self.ancestry(head).find(|snapshot| Some(snapshot.id()) == meant);
                let missing =
                    format!("version or snapshot {id} is not in the history of `{}`, branch `{branch}`", self.name());
                Some(found.ok_or_else(|| ErrorKind::NotFound.error(missing))?)
            }
            Start::AfterTime(time) => reached_by(self, branch, time)?,
        };
        Ok(found.map(|snapshot| Position::of(snapshot)))
    }
}

fn reached_by<'a>(source: &'a Table, branch: &str, time: DateTime<Utc>) -> Result<Option<&'a SnapshotRef>> {
    if time > Utc::now() {
        return Err(ErrorKind::InvalidInput.error(format!("`after_time` is {time}, which is still to come")));
    }
    let timeline = source.timeline(branch)?;
    if let Some((found, _)) = timeline.iter().rfind(|(_, reached)| *reached <= time.timestamp_millis()) {
        return Ok(Some(found));
    }
    match timeline.first() {
        Some((oldest, _)) if !source.begins_with(oldest) => {
            Err(ErrorKind::NotFound.error(format!("the snapshots of `{}` up to {time} have expired", source.name())))
        }
        _ => Ok(None),
    }
}
