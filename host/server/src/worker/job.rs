//! Having a worker do a job.

use std::time::Duration;

use serac_core::report::Failure;
use serac_core::{Cancellation, Error, ErrorKind};
use serde::de::DeserializeOwned;

use super::exchange::{Exchange, Listener, Payer};
use super::process::Process;
use super::protocol::{Job, Order, Outcome};
use crate::error::{ApiError, Result};
use crate::model::{Tenant, Usage};
use crate::server::Server;
use crate::settings::Compute;

/// What a worker is allowed.
pub struct Worker<'a> {
    pub server: &'a Server,
    pub tenant: &'a Tenant,
    pub compute: &'a Compute,
    /// Without the time for which it waits for a client.
    pub time: Duration,
}

pub enum Ended<T> {
    Done(T),
    Failed(Failure),
    CutOff { cause: Failure, may_have_committed: bool },
}

impl Worker<'_> {
    /// For the server's own checks. If one is dropped half way, the tenant owes nothing for it.
    pub async fn run<T: DeserializeOwned>(&self, job: Job, stop: &Cancellation) -> (Ended<T>, Usage) {
        match Process::start(self.server, self.tenant) {
            Ok(mut process) => self.carry_out(&mut process, job, stop, &mut (), Payer::Server).await,
            Err(error) => (Ended::Failed(error.error), Usage::default()),
        }
    }

    /// A task that is told to stop has some time to say what it has written. Any other job ends at once.
    pub async fn run_in<T: DeserializeOwned>(
        &self,
        process: &mut Process,
        job: Job,
        stop: &Cancellation,
        listener: &mut impl Listener,
    ) -> (Ended<T>, Usage) {
        self.carry_out(process, job, stop, listener, Payer::Tenant).await
    }

    async fn carry_out<T: DeserializeOwned>(
        &self,
        process: &mut Process,
        job: Job,
        stop: &Cancellation,
        listener: &mut impl Listener,
        payer: Payer,
    ) -> (Ended<T>, Usage) {
        let _counted = self.server.load.count_worker(&self.tenant.name);
        let order = match self.order(job).await {
            Ok(order) => order,
            Err(error) => return (Ended::Failed(error.error), Usage::default()),
        };
        let exchange = Exchange::new(self.server, self.tenant, &order, self.time, payer);
        let (outcome, usage) = exchange.carry_out(process, stop, listener).await;
        let ended = match outcome {
            Outcome::Done(answer) => serde_json::from_str(answer.get()).map_or_else(
                |error| Ended::CutOff { cause: ApiError::internal(error).error, may_have_committed: true },
                Ended::Done,
            ),
            Outcome::Failed(cause) => Ended::Failed(cause),
            Outcome::CutOff { cause, may_have_committed } => Ended::CutOff { cause, may_have_committed },
        };
        (ended, usage)
    }

    async fn order(&self, job: Job) -> Result<Order> {
        let Self { server, tenant, compute, .. } = self;
        let home = tenant.folder(&server.home);
        // A new, empty catalog here would look as if the tenant's tables were gone.
        if tenant.has_own_folder_as_catalog() && !home.is_dir() {
            let message = "the tenant's catalog `local` is not in this server's home; servers that share a database \
                           must share their `tenants` folder too, or give each tenant a `local` that all can reach";
            return Err(Error::new(ErrorKind::Catalog, message).into());
        }
        let mut room = None;
        if job.may_write() {
            room = Some(server.store.read().await?.stored(&tenant.name).await?.room(tenant.quotas.stored_bytes, 0));
        }
        let mut sandbox_time = Duration::ZERO;
        if job.may_run_guests() {
            sandbox_time = server.store.read().await?.sandbox_time_left(tenant).await?;
        }
        Ok(Order {
            tenant: tenant.name.clone(),
            home,
            catalogs: tenant.own_catalogs(&server.home),
            grants: tenant.grants.clone(),
            has_cloud_identity: tenant.has_cloud_identity,
            limits: tenant.limits.clone(),
            cache_bytes: server.cache_bytes,
            compiled: server.compiled.clone(),
            own_compiled: server.compiled_folder(&tenant.name),
            memory_bytes: compute.memory_bytes.min(tenant.quotas.memory_bytes),
            temporary_bytes: tenant.quotas.temporary_bytes,
            room,
            sandbox_time,
            threads: compute.threads,
            cluster: compute.cluster.clone(),
            job,
        })
    }
}
