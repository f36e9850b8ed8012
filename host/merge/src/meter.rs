use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serac_core::lock;
use serac_core::report::{ClusterUse, Stage};
use serac_lake::scan::ScanStats;

/// What a statement or a task has done so far. It can be read while the work goes on.
#[derive(Debug, Default)]
pub struct Meter {
    pub scans: Arc<ScanStats>,
    clock: Mutex<Clock>,
    notices: Mutex<Vec<String>>,
    cluster: Mutex<Option<ClusterUse>>,
    is_repeated: AtomicBool,
}

#[derive(Debug, Default)]
struct Clock {
    current: Option<(Stage, Instant)>,
    spent: BTreeMap<Stage, Duration>,
}

impl Meter {
    /// For work that has no stages or notices of its own, and whose scans count here.
    pub fn beside(&self) -> Arc<Self> {
        Arc::new(Self { scans: self.scans.clone(), ..Self::default() })
    }

    pub fn stage(&self) -> Stage {
        lock(&self.clock).current.map_or(Stage::Plan, |(stage, _)| stage)
    }

    pub fn enter(&self, stage: Stage) {
        // Maintenance has stages of its own, which are not the run's.
        self.force(if self.stage() == Stage::Maintain { Stage::Maintain } else { stage });
    }

    pub fn begin_round(&self) {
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

    /// Whether the write was found to have landed before, under the same idempotency key.
    pub fn is_repeated(&self) -> bool {
        self.is_repeated.load(Ordering::Relaxed)
    }

    pub(crate) fn mark_repeated(&self) {
        self.is_repeated.store(true, Ordering::Relaxed);
    }

    pub fn count_cluster_use(&self, count: impl FnOnce(&mut ClusterUse)) {
        count(lock(&self.cluster).get_or_insert_default());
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
    pub fn notice(&self, text: impl Into<String>) {
        let mut notices = lock(&self.notices);
        let text = text.into();
        // A write that is planned again would say the same again.
        if !notices.contains(&text) {
            tracing::debug!(notice = text);
            notices.push(text);
        }
    }

    /// For a notice of which one example is enough. They all begin with `opening`.
    pub fn notice_once(&self, opening: &str, text: String) {
        if !lock(&self.notices).iter().any(|known| known.starts_with(opening)) {
            self.notice(text);
        }
    }

    /// Forgets the notices of a pass that is done again.
    pub fn keep_notices(&self, count: usize) {
        lock(&self.notices).truncate(count);
    }

    pub fn notices(&self) -> Vec<String> {
        lock(&self.notices).clone()
    }
}
