//! Work that a request waits for.

use std::convert::Infallible;
use std::time::Duration;

use serac_core::report::Failure;
use serac_core::{Cancellation, ErrorKind};
use serde::de::DeserializeOwned;
use tokio::sync::OwnedMutexGuard;

use super::{Ended, Job, Listener, Process, Worker};
use crate::error::{ApiError, Result};
use crate::load::Permit;
use crate::model::{Tenant, Usage};
use crate::script::KeyedWrite;
use crate::server::Server;

impl Server {
    /// How soon a query sees that its tenant is suspended.
    pub const SUSPENSION_LOOK: Duration = Duration::from_millis(500);

    /// What has been committed under the key. Another request with it waits until the first part is dropped.
    pub async fn take_key(
        &self,
        tenant: &Tenant,
        key: Option<&str>,
    ) -> Result<(Option<OwnedMutexGuard<()>>, Vec<KeyedWrite>)> {
        let Some(key) = key else { return Ok((None, Vec::new())) };
        let turn = self.load.take_turn(&tenant.name, key).await;
        Ok((Some(turn), self.store.read().await?.keyed_writes(&tenant.name, key).await?))
    }

    /// Within the tenant's quota of queries.
    pub async fn query<T: DeserializeOwned>(&self, tenant: &Tenant, job: Job) -> Result<T> {
        let slot = self.load.admit_query(tenant).await?;
        self.query_in(&slot, tenant, job).await
    }

    pub async fn query_in<T: DeserializeOwned>(&self, slot: &Permit, tenant: &Tenant, job: Job) -> Result<T> {
        self.query_with(slot, tenant, &mut Process::start(self, tenant)?, job, &mut ()).await
    }

    pub async fn query_with<T: DeserializeOwned>(
        &self,
        _slot: &Permit,
        tenant: &Tenant,
        process: &mut Process,
        job: Job,
        listener: &mut impl Listener,
    ) -> Result<T> {
        let is_sql = matches!(job, Job::Sql(_));
        let may_write = job.may_write();
        let is_keyed = job.idempotency_key().is_some();
        self.store.read().await?.check_active(tenant).await?;
        if may_write {
            self.make_room(tenant).await;
        }
        let stop = Cancellation::default();
        let worker =
            Worker { server: self, tenant, compute: self.settings.compute(None)?, time: self.settings.query_timeout };
        let (ended, usage) = tokio::select! {
            done = worker.run_in(process, job, &stop, listener) => done,
            never = self.stop_when_suspended(tenant, &stop) => match never {},
        };
        self.count_usage(tenant, Usage { queries: is_sql.into(), ..usage }).await;
        if usage.bytes_written > 0 {
            _ = self.events.tables_changed.send(tenant.name.clone());
        }
        let (cause, is_in_doubt) = match ended {
            Ended::Done(answer) => return Ok(answer),
            Ended::Failed(cause) => (cause, false),
            Ended::CutOff { may_have_committed, .. } if stop.is_cancelled() => {
                (ApiError::suspended().error, may_have_committed)
            }
            Ended::CutOff { cause, may_have_committed } => (cause, may_have_committed),
        };
        if is_in_doubt && may_write {
            return Err(Failure { message: cause.message + "; what it wrote may have been committed", ..cause }.into());
        }
        // Sent again without a key, it would repeat what it has written.
        let may_repeat = !is_keyed && (is_sql && usage.bytes_written > 0 || cause.kind == ErrorKind::UnknownOutcome);
        Err(Failure { retryable: cause.retryable && !may_repeat, ..cause }.into())
    }

    /// The answer may tell of a commit, which matters more than its count.
    async fn count_usage(&self, tenant: &Tenant, usage: Usage) {
        let count = async {
            let mut db = self.store.lock(&tenant.name).await?;
            db.add_usage(&tenant.name, &usage).await?;
            db.commit().await
        };
        if !tenant.is_operator() && count.await.is_err() {
            self.load.owe(&tenant.name, &usage);
        }
    }

    /// Returns once the tenant is suspended or gone.
    pub async fn suspension(&self, tenant: &Tenant) {
        loop {
            tokio::time::sleep(Self::SUSPENSION_LOOK).await;
            if let Ok(mut db) = self.store.read().await
                && db.check_active(tenant).await.is_err_and(|error| error.error.kind == ErrorKind::Forbidden)
            {
                return;
            }
        }
    }

    async fn stop_when_suspended(&self, tenant: &Tenant, stop: &Cancellation) -> Infallible {
        self.suspension(tenant).await;
        stop.cancel();
        std::future::pending().await
    }
}
