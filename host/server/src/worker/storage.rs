//! Listing a tenant's storage. Between two listings, its stored bytes follow from what workers say that they wrote.

use std::time::Instant;

use serac_core::Cancellation;

use super::{Ended, Job, Worker};
use crate::error::Result;
use crate::model::{Stored, Tenant, Time};
use crate::server::Server;

impl Server {
    /// Lets files that have been deleted count as room, if the tenant is anywhere near its quota.
    pub async fn make_room(&self, tenant: &Tenant) {
        let stored = async { self.store.read().await?.stored(&tenant.name).await };
        let may_matter = |stored: Stored| stored.bytes > tenant.quotas.stored_bytes / 10 && stored.is_worth_measuring();
        if stored.await.is_ok_and(may_matter) {
            // Without it the figure is only too high.
            _ = self.measure(tenant).await;
        }
    }

    pub async fn measure(&self, tenant: &Tenant) -> Result<Stored> {
        let begin = |stored: &mut Stored| {
            stored.tried_at = Some(Time::now());
            stored.is_in_doubt = false;
        };
        let before = self.change_stored(tenant, begin).await?;
        let started = Instant::now();
        let worker =
            Worker { server: self, tenant, compute: self.settings.compute(None)?, time: self.settings.query_timeout };
        let listed = match worker.run::<u64>(Job::Measure, &Cancellation::default()).await.0 {
            Ended::Done(bytes) => Ok(bytes),
            Ended::Failed(cause) | Ended::CutOff { cause, .. } => Err(cause),
        };
        let finish = |stored: &mut Stored| {
            stored.listing_time = started.elapsed();
            // What was written meanwhile may have been listed too.
            stored.is_in_doubt |= listed.is_err() || stored.bytes != before.bytes;
            if let Ok(bytes) = listed {
                stored.bytes = bytes + stored.bytes.saturating_sub(before.bytes);
                stored.measured_at = Some(Time::now());
            }
        };
        let stored = self.change_stored(tenant, finish).await?;
        Ok(listed.map(|_| stored)?)
    }

    async fn change_stored(&self, tenant: &Tenant, change: impl FnOnce(&mut Stored)) -> Result<Stored> {
        let mut db = self.store.lock(&tenant.name).await?;
        let stored = db.change_stored(&tenant.name, change).await?;
        db.commit().await.map(|()| stored)
    }
}
