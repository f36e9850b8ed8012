//! What happens because time has passed: schedules fire, lag grows, leases run out, and old records go.

use std::time::{Duration, Instant};

use super::{Queue, log_failure};
use crate::error::Result;
use crate::model::{AlertBody, Lag, OPERATOR, RunRequest, Time, Trigger};
use crate::server::Server;

const LOOK_EVERY: Duration = Duration::from_millis(500);
const MEASURE_LOOK: Duration = Duration::from_secs(10);

pub(super) async fn start_due_runs(server: &Server) {
    loop {
        let round = async {
            let due = server.store.read().await?.due_workloads().await?;
            for (tenant, name) in due {
                log_failure("start a scheduled run", start_if_due(server, &tenant, &name).await);
                log_failure("announce lag", announce_lag_if_due(server, &tenant, &name).await);
            }
            Ok(())
        };
        log_failure("look at schedules", round.await);
        record_owed_usage(server).await;
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

/// The run is added and the time moves on together, so of several servers one does it. Missed times give one run.
async fn start_if_due(server: &Server, tenant: &str, name: &str) -> Result<()> {
    let mut queue = Queue::lock(server, tenant).await?;
    let found = queue.db.find_workload(tenant, name).await?;
    if let Some(mut workload) = found.filter(|workload| workload.next_run_at.is_some_and(|at| at <= Time::now())) {
        workload.arm()?;
        queue.db.save_workload(tenant, &workload).await?;
        queue.add(&workload, Trigger::Schedule, RunRequest::default(), None).await?;
    }
    queue.commit().await
}

async fn announce_lag_if_due(server: &Server, tenant: &str, name: &str) -> Result<()> {
    let mut db = server.store.lock(tenant).await?;
    let found = db.find_workload(tenant, name).await?;
    if let Some(mut workload) = found.filter(|workload| workload.lag_alert_at().is_some_and(|at| at <= Time::now()))
        && let Some(notify) = workload.outline()?.notify
    {
        workload.is_lag_announced = true;
        db.save_workload(tenant, &workload).await?;
        db.add_alert(notify.webhook, AlertBody::of_lag(tenant, name, workload.lag.map_or(0, Lag::seconds))).await?;
    }
    db.commit().await
}

pub(super) async fn measure_storage(server: &Server) {
    loop {
        tokio::time::sleep(MEASURE_LOOK).await;
        let due = async { server.store.read().await?.tenants_to_measure().await };
        for name in due.await.unwrap_or_default() {
            let measure = async {
                let Some(tenant) = server.store.read().await?.find_tenant(&name).await? else { return Ok(()) };
                server.measure(&tenant).await.map(drop)
            };
            log_failure("measure a tenant's storage", measure.await);
        }
    }
}

pub async fn record_owed_usage(server: &Server) {
    for (tenant, usage) in server.load.take_owed() {
        let record = async {
            let mut db = server.store.lock(&tenant).await?;
            if db.find_tenant(&tenant).await?.is_some() {
                db.add_usage(&tenant, &usage).await?;
                // Nobody heard the end of what such a worker wrote.
                db.change_stored(&tenant, |stored| stored.is_in_doubt = true).await?;
            }
            db.commit().await
        };
        if record.await.is_err() {
            server.load.owe(&tenant, &usage);
        }
    }
}

pub(super) async fn keep_house(server: &Server) {
    let lease = server.settings.lease;
    let mut last_answer = Instant::now();
    loop {
        let round = async {
            let mut db = server.store.lock(OPERATOR).await?;
            db.forget_runs_older_than(server.settings.keep_runs_for).await?;
            db.forget_batches_without_runs().await?;
            db.forget_old_keyed_writes().await?;
            db.commit().await?;
            // While the database was away nobody could renew a lease, so all get a round to do it.
            let was_away = std::mem::replace(&mut last_answer, Instant::now()).elapsed() > lease * 2 / 3;
            if was_away { Ok(()) } else { take_over(server, Time::now().millis()).await }
        };
        log_failure("remove old runs and take over lapsed ones", round.await);
        tokio::time::sleep(lease / 3).await;
    }
}

/// Puts back in the queue each running run whose lease ends before this time.
pub(super) async fn take_over(server: &Server, millis: i64) -> Result<()> {
    let lapsed = server.store.read().await?.runs_leased_before(millis).await?;
    for run in lapsed {
        let mut queue = Queue::lock(server, &run.0).await?;
        if queue.db.runs_leased_before(millis).await?.contains(&run) {
            let stored = queue.db.run(&run.0, &run.1).await?;
            queue.put_back(stored).await?;
        }
        queue.commit().await?;
    }
    Ok(())
}
