//! Gives free slots to queued runs.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use super::queue::Claimed;
use super::{Queue, execute, log_failure};
use crate::error::Result;
use crate::server::Server;
use crate::store::Candidate;

/// How soon a run is seen that another server queued, or left room for.
const LOOK_EVERY: Duration = Duration::from_millis(500);

struct Dispatcher {
    server: Arc<Server>,
    tracker: TaskTracker,
    slots: HashMap<String, Arc<Semaphore>>,
}

/// It is never dropped halfway, so a run that it has claimed is always carried out.
pub(super) async fn run(server: Arc<Server>, tracker: TaskTracker) {
    let pools = server.settings.compute.values();
    let slots =
        pools.map(|pool| (pool.name.clone(), Semaphore::new(pool.slots.min(Semaphore::MAX_PERMITS)).into())).collect();
    let dispatcher = Dispatcher { server: server.clone(), tracker, slots };
    let events = &server.events;
    while !events.draining.is_cancelled() {
        log_failure("start queued runs", dispatcher.fill_slots().await);
        let wait = tokio::time::timeout(LOOK_EVERY, events.queue_changed.notified());
        events.draining.run_until_cancelled(wait).await;
    }
}

impl Dispatcher {
    async fn fill_slots(&self) -> Result<()> {
        let mut db = self.server.store.read().await?;
        let mut waiting = db.candidates().await?;
        let mut running: HashMap<String, usize> = HashMap::new();
        if !waiting.is_empty() {
            let open = db.all_open_runs().await?.into_iter().filter(|(_, status)| status == "running");
            open.for_each(|(tenant, _)| *running.entry(tenant).or_default() += 1);
        }
        drop(db);
        let mut full = HashSet::new();
        while let Some(candidate) = self.take_next(&mut waiting, &running) {
            if full.contains(&candidate.tenant) || self.server.events.draining.is_cancelled() {
                continue;
            }
            match self.start(&candidate).await {
                Ok(Claimed::Run(_)) => *running.entry(candidate.tenant).or_default() += 1,
                Ok(Claimed::TenantIsFull) => _ = full.insert(candidate.tenant),
                Ok(Claimed::NotThisOne) => {}
                // One tenant's trouble must not hold up the rest.
                Err(error) => log_failure("start a run", Err(error)),
            }
        }
        Ok(())
    }

    /// The tenant with the fewest running runs goes first, then the one that has lately used least, then the oldest run.
    fn take_next(&self, waiting: &mut Vec<Candidate>, running: &HashMap<String, usize>) -> Option<Candidate> {
        waiting.retain(|each| self.slots.get(&each.compute).is_none_or(|slots| slots.available_permits() > 0));
        let rank = |each: &Candidate| {
            let busy = self.server.load.busy_seconds(&each.tenant) as u64;
            (running.get(&each.tenant).copied().unwrap_or(0), busy, each.id.clone())
        };
        let (index, _) = waiting.iter().enumerate().min_by_key(|(_, each)| rank(each))?;
        Some(waiting.swap_remove(index))
    }

    async fn start(&self, candidate: &Candidate) -> Result<Claimed> {
        // Only this task takes slots, so the one that it saw is still free. Unknown compute has none, and fails the run.
        let slot = self.slots.get(&candidate.compute).and_then(|slots| slots.clone().try_acquire_owned().ok());
        let mut queue = Queue::lock(&self.server, &candidate.tenant).await?;
        let claimed = queue.claim(candidate).await?;
        let tenant = queue.tenant.clone();
        queue.commit().await?;
        if let Claimed::Run(stored) = &claimed {
            let server = self.server.clone();
            let stored = stored.clone();
            self.tracker.spawn(async move {
                execute::run(&server, &tenant, &stored).await;
                drop(slot);
                server.events.queue_changed.notify_one();
            });
        }
        Ok(claimed)
    }
}
