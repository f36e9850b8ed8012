use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serac_core::lock;
use serac_core::report::{ClusterUse, Stage};
use serac_core::spec::Limits;
use serac_lake::scan::ScanStats;
use serac_sandbox::{Component, RunLog};

use crate::FunctionUse;

/// What a statement or a task has done so far. It can be read while the work goes on.
#[derive(Debug, Default)]
pub struct Meter {
    pub scans: Arc<ScanStats>,
    clock: Mutex<Clock>,
    notices: Mutex<Vec<String>>,
    cluster: Mutex<Option<ClusterUse>>,
    is_repeated: AtomicBool,
    functions: Arc<Mutex<Vec<FunctionUse>>>,
}

#[derive(Debug, Default)]
struct Clock {
    current: Option<(Stage, Instant)>,
    spent: BTreeMap<Stage, Duration>,
}

impl Meter {
    /// For work that has no stages or notices of its own, and whose scans and functions count here.
    pub fn beside(&self) -> Arc<Self> {
        Arc::new(Self { scans: self.scans.clone(), functions: self.functions.clone(), ..Self::default() })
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

    /// The log for a function, which it shares with the others of its component that have the same limits.
    pub fn function_log(&self, name: &str, component: &Component, limits: &Limits) -> RunLog {
        let mut all = lock(&self.functions);
        let is_same = |known: &FunctionUse| known.component.digest() == component.digest() && known.limits == *limits;
        let index = all.iter().position(is_same).unwrap_or(all.len());
        if index == all.len() {
            let log = RunLog::new(limits);
            all.push(FunctionUse { component: component.clone(), limits: limits.clone(), log, names: Vec::new() });
        }
        if !all[index].names.iter().any(|known| known == name) {
            all[index].names.push(name.into());
        }
        all[index].log.clone()
    }

    pub fn functions(&self) -> Vec<FunctionUse> {
        lock(&self.functions).clone()
    }

    /// A notice for each component whose functions have printed something.
    pub fn function_output(&self) -> Vec<String> {
        let logs = self.functions().into_iter().map(|used| (used.component, used.log.text()));
        let printed = logs.filter(|(_, text)| !text.trim().is_empty());
        printed
            .map(|(component, text)| format!("component {} printed:\n{}", component.name(), text.trim_end()))
            .collect()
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
