//! When commits were made, and when a branch reached them. A time that is still to come proves only a wrong clock.

use std::collections::HashMap;

use chrono::Utc;
use iceberg::spec::{MAIN_BRANCH, Snapshot, SnapshotRef};
use serac_core::{Result, SnapshotId};

use crate::Table;
use crate::metadata::SnapshotLog;

/// In a summary, our clock's time, where the snapshot's own had to follow an earlier one from a clock that is ahead.
pub(crate) const CLOCK_KEY: &str = "serac.clock-ms";
/// Clocks may differ by this much, as Java's library allows.
pub(crate) const CLOCK_SKEW_MS: i64 = 60_000;

impl Table {
    /// What the writer's clock said.
    pub fn clock_time_ms(snapshot: &Snapshot) -> i64 {
        let own = snapshot.summary().additional_properties.get(CLOCK_KEY).and_then(|time| time.parse().ok());
        own.unwrap_or(snapshot.timestamp_ms())
    }

    /// For each snapshot, a time by which it had been made.
    pub(crate) fn commit_times_ms(&self) -> HashMap<i64, i64> {
        let mut snapshots: Vec<_> = self.metadata().snapshots().collect();
        snapshots.sort_by_key(|snapshot| snapshot.sequence_number());
        let times = believable(snapshots.iter().map(|snapshot| Self::clock_time_ms(snapshot)).collect());
        snapshots.iter().map(|snapshot| snapshot.snapshot_id()).zip(times).collect()
    }

    /// Each head that `main` has had, oldest first, with a time by which it had it.
    pub fn moves_of_main(&self) -> Vec<(SnapshotId, i64)> {
        let heads = self.metadata().history().iter().map(|entry| SnapshotId(entry.snapshot_id));
        heads.zip(believable(self.logged_times_ms())).collect()
    }

    fn logged_times_ms(&self) -> Vec<i64> {
        self.metadata().history().iter().map(|entry| self.logged_time_ms(entry)).collect()
    }

    fn logged_time_ms(&self, entry: &SnapshotLog) -> i64 {
        let snapshot = self.snapshot(SnapshotId(entry.snapshot_id));
        let made_then = snapshot.filter(|snapshot| snapshot.timestamp_ms() == entry.timestamp_ms);
        made_then.map_or(entry.timestamp_ms, |snapshot| Self::clock_time_ms(snapshot))
    }

    /// When `main` moved to a snapshot, unless an earlier move may have brought it. It parses no other snapshot.
    fn first_reached_ms(&self, snapshot: &Snapshot) -> Option<i64> {
        let metadata = self.metadata();
        let may_bring =
            |entry: &&SnapshotLog| metadata.sequence_number_of(entry.snapshot_id) >= Some(snapshot.sequence_number());
        let first = metadata.history().iter().find(may_bring)?;
        (first.snapshot_id == snapshot.snapshot_id()).then(|| self.logged_time_ms(first))
    }

    /// A branch's snapshots, oldest first, each with a time by which the branch had reached it.
    pub(crate) fn timeline(&self, branch: &str) -> Result<Vec<(&SnapshotRef, i64)>> {
        let (snapshots, times): (Vec<_>, Vec<_>) = self.stated_timeline(branch)?.into_iter().unzip();
        let in_order = believable(times).into_iter().scan(i64::MIN, |latest, time| {
            *latest = time.max(*latest);
            Some(*latest)
        });
        Ok(snapshots.into_iter().zip(in_order).collect())
    }

    /// Only `main` has a log. For other branches, and before the log begins, a snapshot's own time is all there is.
    fn stated_timeline(&self, branch: &str) -> Result<Vec<(&SnapshotRef, i64)>> {
        let mut timeline: Vec<_> = self.ancestry(self.head(branch)?).map(|s| (s, Self::clock_time_ms(s))).collect();
        timeline.reverse();
        if branch != MAIN_BRANCH {
            return Ok(timeline);
        }
        let indexes: HashMap<_, _> = timeline.iter().zip(0..).map(|((s, _), index)| (s.snapshot_id(), index)).collect();
        let mut reached: Option<usize> = None;
        for (entry, time) in self.metadata().history().iter().zip(self.logged_times_ms()) {
            // A head that was rolled back still brought its ancestors.
            let mut brought = self.ancestry(self.snapshot(SnapshotId(entry.snapshot_id)));
            let Some(index) = brought.find_map(|snapshot| indexes.get(&snapshot.snapshot_id()).copied()) else {
                continue;
            };
            let first = reached.map_or(index, |reached| reached + 1);
            timeline.iter_mut().take(index + 1).skip(first).for_each(|(_, own)| *own = time);
            reached = reached.max(Some(index));
        }
        Ok(timeline)
    }

    /// For how long a branch has had a snapshot. Where a wrong clock hides that, it is the longest that it can be.
    pub(crate) fn age_on_branch_ms(&self, branch: &str, snapshot: &Snapshot) -> i64 {
        let now = Utc::now().timestamp_millis();
        if let Some(time) = self.first_reached_ms(snapshot).filter(|time| branch == MAIN_BRANCH && *time <= now) {
            return now.saturating_sub(time);
        }
        let timeline = self.stated_timeline(branch).unwrap_or_default();
        let up_to_it = timeline.iter().rev().skip_while(|(own, _)| own.snapshot_id() != snapshot.snapshot_id());
        let earlier_files = self.metadata().metadata_log().iter().rev().map(|file| file.timestamp_ms);
        let mut times = up_to_it.map(|(_, time)| *time).chain(earlier_files);
        times.find(|time| *time <= now + CLOCK_SKEW_MS).map_or(0, |time| now.saturating_sub(time).max(0))
    }
}

/// Times in the order of their events. One that is still to come becomes the next one that is not.
fn believable(mut times: Vec<i64>) -> Vec<i64> {
    let now = Utc::now().timestamp_millis();
    let mut next = now;
    for time in times.iter_mut().rev() {
        if *time > now + CLOCK_SKEW_MS {
            *time = next;
        }
        next = *time;
    }
    times
}
