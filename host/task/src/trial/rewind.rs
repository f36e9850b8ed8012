//! Taking a target back, in a rehearsal, so that its source's last commits are unread again.

use std::sync::Arc;

use serac_core::ErrorKind;
use serac_core::spec::Start;
use serac_core::units::counted;
use serac_lake::Table;
use serac_lake::spec::MAIN_BRANCH;
use serac_merge::Meter;
use serac_spark::{Error, Result};
use serac_sql::{Binder, Engine, Scope};

use crate::open::LOOKING;
use crate::task::Track;
use crate::{RunOptions, Task};

enum Origin {
    Snapshot(i64),
    /// The task's first commit was the target's first.
    Empty,
}

impl Task {
    /// Returns the options for the dry run that follows.
    pub(crate) async fn rewind(
        &self,
        rehearsal: &Engine,
        commits: usize,
        options: RunOptions,
        meter: &Arc<Meter>,
    ) -> Result<RunOptions> {
        let Some(track) = &self.track else { return Ok(options) };
        if track.postgres().is_some() {
            return Err(Error::unsupported("trying the last commits of PostgreSQL, whose log is not kept,"));
        }
        let scope = self.scope(rehearsal, meter);
        let target = match self.target(&mut Binder::new(&scope)).await {
            Err(missing) if missing.kind == ErrorKind::NotFound => return Ok(options),
            found => found?.table,
        };
        match self.origin_of_last(&scope, track, &target, commits).await? {
            Some(Origin::Snapshot(id)) => {
                _ = target.changed(|table| table.move_branch(MAIN_BRANCH, id))?.commit().await?
            }
            Some(Origin::Empty) => return Ok(RunOptions { is_full_refresh: true, ..options }),
            None => {}
        }
        Ok(options)
    }

    /// The target's latest state that had at least so many commits still to read, or else its earliest that can be used.
    async fn origin_of_last(
        &self,
        scope: &Scope,
        track: &Track,
        target: &Table,
        wanted: usize,
    ) -> Result<Option<Origin>> {
        let mut earliest = None;
        let mut has_all_markers = true;
        for found in target.markers(&self.id) {
            let (snapshot, marker) = found?;
            let commits = match self.unread(scope, track, target, Some(&marker), LOOKING).await {
                Ok(unread) => unread.commits(),
                Err(error) if error.kind == ErrorKind::Progress && earliest.is_some() => {
                    has_all_markers = false;
                    break;
                }
                Err(error) => return Err(error),
            };
            if commits >= wanted {
                scope.meter.notice(format!("it is tried on the last {}", counted(commits, unit(track))));
                return Ok(Some(Origin::Snapshot(snapshot.snapshot_id())));
            }
            earliest = Some((snapshot, commits));
        }
        let Some((first, commits)) = earliest else { return Ok(None) };
        let before_first = match first.parent_snapshot_id() {
            _ if !has_all_markers || track.start.is_some_and(|start| start != Start::All) => None,
            None => (first.sequence_number() == 1).then_some(Origin::Empty),
            // An expired snapshot further back may have had a marker.
            Some(parent) => {
                let oldest = target.ancestry(Some(first)).last();
                oldest.is_some_and(|oldest| oldest.sequence_number() == 1).then_some(Origin::Snapshot(parent))
            }
        };
        scope.meter.notice(match before_first {
            Some(_) => "it is tried on all of its source".into(),
            None => format!(
                "it is tried on the last {}, since the history reaches no further",
                counted(commits, unit(track))
            ),
        });
        Ok(before_first.or(Some(Origin::Snapshot(first.snapshot_id()))))
    }
}

fn unit(track: &Track) -> &'static str {
    if matches!(track.origin, crate::task::Origin::Files(_)) { "file" } else { "commit" }
}
