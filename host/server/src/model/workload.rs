use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serac_core::report::{Counters, MAX_COUNTERS, SourceProgress, Status, WriteState};
use serac_core::secrets;
use serac_core::spec::{Outline, Schedule, Spec};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Run, Time};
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
    /// The revision whose spec a rollback has given it.
    pub restored_from: Option<u64>,
    /// The idempotency key of the request that made this revision.
    pub saved_with: Option<String>,
    /// Its `notify.lag`.
    pub lag_limit: Option<Duration>,
    #[serde(default)]
    pub is_lag_announced: bool,
    #[serde(default)]
    pub totals: Totals,
}

/// Of its runs that were not dry.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Totals {
    pub succeeded: u64,
    pub failed: u64,
    pub cancelled: u64,
    pub rejected_rows: u64,
    /// What each task's component has counted.
    #[serde(default)]
    pub counters: BTreeMap<String, Counters>,
}

#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct Revision {
    pub revision: u64,
    pub created_at: Time,
    pub restored_from: Option<u64>,
    #[schema(value_type = Spec)]
    pub spec: serde_json::Value,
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

    pub fn as_revision(&self) -> Revision {
        Revision {
            revision: self.revision,
            created_at: self.updated_at,
            restored_from: self.restored_from,
            spec: self.spec.clone(),
        }
    }

    pub fn set_lag(&mut self, lag: Lag) {
        self.lag = Some(lag);
        self.is_lag_announced &= self.lag_passes_limit_at().is_some_and(|time| time <= Time::now());
    }

    fn lag_passes_limit_at(&self) -> Option<Time> {
        Some(self.lag?.oldest_unread?.after(self.lag_limit?))
    }

    pub fn lag_alert_at(&self) -> Option<Time> {
        self.lag_passes_limit_at().filter(|_| !self.is_lag_announced)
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
        self.lag_limit = outline.notify.and_then(|notify| notify.lag);
        self.watch = match schedule {
            Schedule::OnChange => Watch::ForChanges,
            _ if outline.steps.iter().any(|step| step.is_tracking) => Watch::ForLag,
            _ => Watch::Never,
        };
        Ok(())
    }
}

impl Totals {
    pub fn count(&mut self, run: &Run, outline: &Outline) {
        self.succeeded += u64::from(run.status == Status::Succeeded);
        self.failed += u64::from(run.status == Status::Failed);
        self.cancelled += u64::from(run.status == Status::Cancelled);
        let published = run.tasks.iter().filter(|task| task.write_state == WriteState::Published);
        self.rejected_rows += published.map(|task| task.rows.rejected).sum::<u64>();
        for task in &run.tasks {
            let is_kept = matches!(task.write_state, WriteState::Published | WriteState::Unchanged);
            if let Some(component) = task.component.as_ref().filter(|it| is_kept && !it.counters.is_empty()) {
                self.add_counters(&task.name, &component.counters);
            }
        }
        self.counters.retain(|task, _| outline.steps.iter().any(|step| step.name == *task));
    }

    /// Where new names pass the bound, those that this run did not count make room.
    fn add_counters(&mut self, task: &str, counted: &Counters) {
        let totals = self.counters.entry(task.into()).or_default();
        totals.add(counted);
        let surplus = totals.0.len().saturating_sub(MAX_COUNTERS);
        totals.0.extract_if(.., |name, _| !counted.0.contains_key(name)).take(surplus).for_each(drop);
    }
}

/// The secrets that a spec's tasks name in their configs.
pub fn secrets_of_tasks(spec: &serde_json::Value) -> BTreeSet<&str> {
    spec["task"].as_array().into_iter().flatten().flat_map(|task| secrets::names_in(&task["config"])).collect()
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
