//! How much of this server each tenant is using, and has lately used.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, OwnedMutexGuard};

use crate::error::{ApiError, Result};
use crate::limits::OPEN_REQUESTS_OF_A_TENANT;
use crate::model::{Tenant, Usage};

/// The times in which a tenant's past work comes to count for a third: for its place in the queue, and for its workers'
/// priority, which must fall before others have felt them for long.
const MEMORY_SECONDS: [f64; 2] = [30.0, 2.0];
const LOWEST_PRIORITY: f64 = 19.0;
/// A tenant may save up its request rate for this long.
const BURST_SECONDS: f64 = 2.0;
/// A page asks for several things at once, and each takes milliseconds.
const QUERY_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Load {
    shares: Mutex<HashMap<String, Share>>,
    released: Notify,
    /// Usage that is not yet in the database.
    owed: Mutex<HashMap<String, Usage>>,
    /// By tenant and idempotency key, for the requests that are under way.
    turns: Mutex<HashMap<[String; 2], Weak<tokio::sync::Mutex<()>>>>,
}

struct Share {
    at: Instant,
    /// Requests that the rate has not yet paid off.
    debt: f64,
    paid_at: Instant,
    /// How many workers it has had on average, over each of the two memories.
    workers: [f64; 2],
    held: [u64; 3],
}

#[derive(Clone, Copy)]
enum Kind {
    Request,
    Query,
    Worker,
}

/// Counts against its tenant until it is dropped.
pub struct Permit {
    load: Arc<Load>,
    tenant: String,
    kind: Kind,
}

impl Load {
    fn with<T>(&self, tenant: &str, act: impl FnOnce(&mut Share) -> T) -> T {
        let mut shares = self.shares.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        let share = shares.entry(tenant.into()).or_insert(Share {
            at: now,
            debt: 0.0,
            paid_at: now,
            workers: [0.0; 2],
            held: [0; 3],
        });
        let passed = (now - share.at).as_secs_f64();
        let at_work = share.held[Kind::Worker as usize] as f64;
        for (average, memory) in share.workers.iter_mut().zip(MEMORY_SECONDS) {
            *average = at_work + (*average - at_work) * (-passed / memory).exp();
        }
        share.at = now;
        act(share)
    }

    fn hold(self: &Arc<Self>, tenant: &str, kind: Kind, most: u64) -> Option<Permit> {
        let has_room = self.with(tenant, |share| {
            let has_room = share.held[kind as usize] < most;
            share.held[kind as usize] += u64::from(has_room);
            has_room
        });
        has_room.then(|| Permit { load: self.clone(), tenant: tenant.into(), kind })
    }

    pub fn admit_request(self: &Arc<Self>, tenant: &Tenant) -> Result<Permit> {
        let rate = tenant.quotas.requests_per_second;
        let is_within_rate = self.with(&tenant.name, |share| {
            let paid = (share.at - std::mem::replace(&mut share.paid_at, share.at)).as_secs_f64() * rate as f64;
            let most = rate as f64 * BURST_SECONDS;
            share.debt = (share.debt - paid).clamp(0.0, most);
            let has_room = share.debt + 1.0 <= most;
            share.debt += f64::from(has_room);
            has_room
        });
        if !is_within_rate {
            return Err(ApiError::quota("requests_per_second", rate));
        }
        let hold = self.hold(&tenant.name, Kind::Request, OPEN_REQUESTS_OF_A_TENANT);
        hold.ok_or_else(|| ApiError::quota("open requests", OPEN_REQUESTS_OF_A_TENANT))
    }

    /// A place for a request that needs a worker.
    pub async fn admit_query(self: &Arc<Self>, tenant: &Tenant) -> Result<Permit> {
        let most = tenant.quotas.concurrent_queries;
        let turn = async {
            loop {
                let released = self.released.notified();
                match self.hold(&tenant.name, Kind::Query, most) {
                    Some(hold) => return hold,
                    None => released.await,
                }
            }
        };
        tokio::time::timeout(QUERY_PATIENCE, turn).await.map_err(|_| ApiError::quota("concurrent_queries", most))
    }

    /// Waits until no other request with this key is under way on this server.
    pub async fn take_turn(&self, tenant: &str, key: &str) -> OwnedMutexGuard<()> {
        let turn = {
            let mut turns = self.turns.lock().unwrap_or_else(PoisonError::into_inner);
            turns.retain(|_, turn| turn.strong_count() > 0);
            let known = turns.entry([tenant.into(), key.into()]).or_default();
            let turn = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&turn);
            turn
        };
        turn.lock_owned().await
    }

    pub fn count_worker(self: &Arc<Self>, tenant: &str) -> Option<Permit> {
        self.hold(tenant, Kind::Worker, u64::MAX)
    }

    pub fn owe(&self, tenant: &str, usage: &Usage) {
        self.owed.lock().unwrap_or_else(PoisonError::into_inner).entry(tenant.into()).or_default().add(usage);
    }

    pub fn take_owed(&self) -> HashMap<String, Usage> {
        std::mem::take(&mut self.owed.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The time that the tenant's workers have run, with the recent past counting most.
    pub fn busy_seconds(&self, tenant: &str) -> f64 {
        self.with(tenant, |share| share.workers[0] * MEMORY_SECONDS[0])
    }

    /// For the system's scheduler. A tenant that keeps a worker busy has the lowest priority.
    pub fn niceness(&self, tenant: &str) -> i32 {
        (self.with(tenant, |share| share.workers[1]).min(1.0) * LOWEST_PRIORITY).round() as i32
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.load.with(&self.tenant, |share| share.held[self.kind as usize] -= 1);
        if matches!(self.kind, Kind::Query) {
            self.load.released.notify_waiters();
        }
    }
}
