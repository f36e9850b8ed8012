use std::time::Duration;

use serac_core::report::SourceProgress;
use serac_core::spec::{Outline, Schedule, Spec};
use serde::{Deserialize, Serialize};

use super::Time;
use crate::error::Result;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Workload {
    pub name: String,
    /// Whose progress its tasks keep.
    pub id: String,
    pub revision: u64,
    pub paused: bool,
    pub spec: serde_json::Value,
    pub created_at: Time,
    pub updated_at: Time,
    pub next_run_at: Option<Time>,
    pub watch: Watch,
    /// None until its sources have been looked at.
    pub lag: Option<Lag>,
    /// The revision and the state of its sources that last started it, and when.
    pub started_by: Option<(u64, String, Time)>,
}

/// Why a workload's sources are looked at.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Watch {
    Never = 0,
    ForLag = 1,
    ForChanges = 2,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Lag {
    oldest_unread: Option<Time>,
}

impl Workload {
    pub fn outline(&self) -> Result<Outline> {
        Ok(Spec::from_json(&self.spec)?.outline()?)
    }

    /// Lets commits that have started it before start it again.
    pub fn forget_sources(&mut self) {
        self.started_by.iter_mut().for_each(|(_, state, _)| state.clear());
    }

    /// Sets what will start it next, from now on.
    pub fn arm(&mut self) -> Result<()> {
        let outline = self.outline()?;
        let schedule = if self.paused { Schedule::Manual } else { outline.schedule? };
        self.next_run_at = schedule.next_after(Time::now().0).map(Time);
        self.watch = match schedule {
            Schedule::OnChange => Watch::ForChanges,
            _ if outline.steps.iter().any(|step| step.is_tracking) => Watch::ForLag,
            _ => Watch::Never,
        };
        Ok(())
    }
}

impl Lag {
    /// That of the task that is furthest behind.
    pub fn of(sources: impl IntoIterator<Item = SourceProgress>) -> Option<Self> {
        let behind = sources.into_iter().map(|source| (source.pending_snapshots > 0).then_some(source.lag_seconds));
        behind
            .max()
            .map(|seconds| Self { oldest_unread: seconds.map(|seconds| Time::ago(Duration::from_secs(seconds))) })
    }

    pub fn seconds(self) -> u64 {
        self.oldest_unread.map_or(0, |time| time.elapsed().as_secs())
    }

    /// Ages come in whole seconds, so two looks at one commit do not quite agree.
    pub fn is_close_to(self, other: Self) -> bool {
        self.oldest_unread.is_some() == other.oldest_unread.is_some() && self.seconds().abs_diff(other.seconds()) <= 2
    }
}
