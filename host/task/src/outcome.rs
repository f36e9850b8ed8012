use std::collections::BTreeMap;

use serac_core::report::{Counters, Preview, Refresh, RowCounts, SourceProgress, WriteState};
use serac_core::{Error, SnapshotId};
use serac_sandbox::RunUsage;

/// What a run of a task did. It is filled in as far as the run came.
#[derive(Clone, Debug, Default)]
pub struct TaskRun {
    pub write_state: WriteState,
    pub source: Option<SourceProgress>,
    pub lag_at_start_seconds: Option<u64>,
    pub refresh: Option<Refresh>,
    pub rows: RowCounts,
    pub counters: Counters,
    pub expectations: BTreeMap<String, u64>,
    pub snapshot: Option<SnapshotId>,
    pub preview: Vec<Preview>,
    /// What the component printed and used.
    pub guest: Option<(String, RunUsage)>,
    pub error: Option<Error>,
    /// Whether the error is that the deadline came before anything was published.
    pub is_overdue: bool,
}

impl TaskRun {
    /// This round, which has published, and the next as one.
    pub fn followed_by(self, mut next: Self) -> Self {
        match next.write_state {
            WriteState::Published => {
                for (name, rows) in self.expectations {
                    *next.expectations.entry(name).or_default() += rows;
                }
                next.counters.add(&self.counters);
                let from_snapshot = self.source.and_then(|source| source.from_snapshot);
                Self {
                    source: next.source.map(|source| SourceProgress { from_snapshot, ..source }),
                    lag_at_start_seconds: self.lag_at_start_seconds,
                    rows: self.rows + next.rows,
                    ..next
                }
            }
            WriteState::Unknown => Self { write_state: WriteState::Unknown, error: next.error, ..self },
            WriteState::Unchanged | WriteState::NotPublished => Self { error: next.error, ..self },
        }
    }

    /// The deadline is no failure of a run that has published something.
    pub fn meet_deadline(&mut self, advice: Option<String>) {
        self.is_overdue = self.write_state != WriteState::Published;
        let advice = advice.unwrap_or("allow more time".into());
        let error = Error::limit("deadline", format!("the deadline came before anything was published: {advice}"));
        self.error = self.is_overdue.then_some(error);
    }
}
