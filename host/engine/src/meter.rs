use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serac_lake::scan::ScanStats;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ClusterUse;

/// Where a write is. Locating, deciding and writing stream into each other, and count as `Apply`.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    #[default]
    Plan,
    Source,
    Apply,
    Publish,
    Maintain,
    /// Building key indexes. It happens within other stages, and is taken out of their time.
    Index,
}

/// What a statement or a task has done so far. It can be read while the work goes on.
#[derive(Debug, Default)]
pub struct Meter {
    pub scans: Arc<ScanStats>,
    clock: Mutex<Clock>,
    notices: Mutex<Vec<String>>,
    /// What a validation spent inside its component. A run says so in its report.
    pub(crate) opening_time: Mutex<Duration>,
    pub(crate) cluster: Mutex<Option<ClusterUse>>,
}

#[derive(Debug, Default)]
struct Clock {
    current: Option<(Stage, Instant)>,
    spent: BTreeMap<Stage, Duration>,
}

impl Meter {
    pub fn stage(&self) -> Stage {
        lock(&self.clock).current.map_or(Stage::Plan, |(stage, _)| stage)
    }

    pub(crate) fn enter(&self, stage: Stage) {
        // Maintenance has stages of its own, which are not the run's.
        self.force(if self.stage() == Stage::Maintain { Stage::Maintain } else { stage });
    }

    pub(crate) fn begin_round(&self) {
        self.force(Stage::Plan);
    }

    fn force(&self, stage: Stage) {
        let mut clock = lock(&self.clock);
        if let Some((previous, since)) = clock.current.replace((stage, Instant::now())) {
            let indexing = self.scans.indexing_time();
            let counted = if indexing.is_zero() { None } else { clock.spent.insert(Stage::Index, indexing) };
            let newly_indexing = indexing.saturating_sub(counted.unwrap_or_default());
            *clock.spent.entry(previous).or_default() += since.elapsed().saturating_sub(newly_indexing);
        }
    }

    pub fn timings(&self) -> BTreeMap<Stage, Duration> {
        self.enter(self.stage());
        lock(&self.clock).spent.clone()
    }

    pub fn opening_time(&self) -> Duration {
        *lock(&self.opening_time)
    }

    pub fn cluster(&self) -> Option<ClusterUse> {
        *lock(&self.cluster)
    }

    /// Until then, nothing that stops the work can leave a commit in doubt.
    pub fn has_begun_publishing(&self) -> bool {
        let clock = lock(&self.clock);
        clock.spent.contains_key(&Stage::Publish) || clock.current.is_some_and(|(stage, _)| stage >= Stage::Publish)
    }

    /// Something that the user should know, though nothing failed.
    pub(crate) fn notice(&self, text: impl Into<String>) {
        let (mut notices, text) = (lock(&self.notices), text.into());
        // A write that is planned again would say the same again.
        if !notices.contains(&text) {
            notices.push(text);
        }
    }

    pub fn notices(&self) -> Vec<String> {
        lock(&self.notices).clone()
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
