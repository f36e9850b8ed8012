//! Looks at the sources of workloads, to know their lag and to start those that run on a change.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serac_core::Cancellation;
use tokio::task::JoinSet;
use tokio::time::MissedTickBehavior;

use super::quiet::QuietTenants;
use super::{Queue, log_failure};
use crate::error::{ApiError, Result};
use crate::model::{Lag, RunRequest, Standings, Time, Trigger, Watch, Workload};
use crate::server::Server;
use crate::worker::{Ended, Job, Worker};

/// Of so many rounds, one looks at every tracking workload.
const ROUNDS_FOR_LAG: u64 = 12;
const TENANTS_AT_ONCE: usize = 4;
/// A look that takes longer is waiting for a catalog, and holds up no other tenant's.
const USUAL_LOOK_TIME: Duration = Duration::from_secs(2);
const LOOK_TIME: Duration = Duration::from_secs(60);
/// How long a workload that did not catch up rests before the same commits start it again.
const REST: Duration = Duration::from_secs(5 * 60);
/// How long a tenant goes without a look, if its catalogs show no commit.
const LONGEST_QUIET: Duration = Duration::from_secs(60 * 60);

pub(super) async fn run(server: &Arc<Server>) {
    let mut ticks = tokio::time::interval(server.settings.watch_every);
    let mut changes = server.events.tables_changed.subscribe();
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut looks, mut under_way) = (JoinSet::new(), HashMap::<_, (String, Instant)>::new());
    // Tenants in the order of their turns, each with the most loosely watched workloads that are to be looked at.
    let mut wanted: Vec<(String, Watch)> = Vec::new();
    let mut rounds = 0..;
    let quiet = Arc::<QuietTenants>::default();
    loop {
        let (tenants, least) = tokio::select! {
            _ = ticks.tick() => {
                let is_for_lag = rounds.next().is_some_and(|round: u64| round.is_multiple_of(ROUNDS_FOR_LAG));
                let least = if is_for_lag { Watch::ForLag } else { Watch::ForChanges };
                let tenants = async { server.store.read().await?.watched_tenants(least).await };
                (quiet.stirred(tenants.await.unwrap_or_default(), least).await, least)
            }
            Ok(tenant) = changes.recv() => (vec![tenant], Watch::ForChanges),
            Some(ended) = looks.join_next_with_id() => {
                under_way.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
                (Vec::new(), Watch::ForChanges)
            }
        };
        for tenant in tenants {
            match wanted.iter_mut().find(|(known, _)| *known == tenant) {
                Some((_, known)) => *known = least.min(*known),
                None => wanted.push((tenant, least)),
            }
        }
        while under_way.values().filter(|(_, since)| since.elapsed() < USUAL_LOOK_TIME).count() < TENANTS_AT_ONCE
            && let Some(next) = wanted.iter().position(|(tenant, _)| under_way.values().all(|(busy, _)| busy != tenant))
        {
            let (tenant, least) = wanted.remove(next);
            let server = server.clone();
            let quiet = quiet.clone();
            let name = tenant.clone();
            let task =
                looks.spawn(async move { log_failure("look at sources", look(&server, &quiet, &tenant, least).await) });
            under_way.insert(task.id(), (name, Instant::now()));
        }
    }
}

async fn look(server: &Server, quiet: &QuietTenants, name: &str, least: Watch) -> Result<()> {
    let mut db = server.store.read().await?;
    let edits = db.edits(name).await?;
    let mut workloads = db.watched_workloads(name, Watch::ForLag).await?;
    // A look that leaves none out stands for one at all of them.
    let least = if workloads.iter().all(|workload| workload.watch >= least) { Watch::ForLag } else { least };
    workloads.retain(|workload| workload.watch >= least);
    if workloads.is_empty() {
        return Ok(());
    }
    let tenant = db.tenant(name).await?;
    let began = Time::now();
    drop(db);
    if tenant.is_suspended {
        return Ok(());
    }
    let look = quiet.begin_look(name, &tenant.all_catalogs(&server.home), edits, least).await;
    let job = Job::Standings { specs: workloads.iter().map(|workload| workload.spec.clone()).collect() };
    let worker = Worker { server, tenant: &tenant, compute: server.settings.compute(None)?, time: LOOK_TIME };
    let all: Vec<Standings> = match worker.run(job, &Cancellation::default()).await.0 {
        Ended::Done(all) => all,
        Ended::Failed(cause) | Ended::CutOff { cause, .. } => return Err(ApiError::from(cause)),
    };
    let mut queue = Queue::lock(server, name).await?;
    let mut rest = LONGEST_QUIET;
    for (seen, standings) in workloads.iter().zip(&all) {
        let current = queue.db.find_workload(name, &seen.name).await?;
        if let Some(workload) = current.filter(|current| current.spec == seen.spec) {
            rest = rest.min(act_on(&mut queue, workload, standings, began).await?);
        }
    }
    queue.commit().await?;
    quiet.end_look(name, look, &all, rest);
    Ok(())
}

/// Returns how long the workload can do without another look, if neither it nor its tables change.
async fn act_on(
    queue: &mut Queue<'_>,
    mut workload: Workload,
    standings: &Standings,
    seen_at: Time,
) -> Result<Duration> {
    let tenant = queue.tenant.name.clone();
    let last = queue.db.last_run(&tenant, &workload.name).await?;
    // A run has moved progress since the look began.
    if last.as_ref().and_then(|run| run.finished_at).is_some_and(|finished| finished.millis() >= seen_at.millis()) {
        return Ok(Duration::ZERO);
    }
    let is_open = last.is_some_and(|run| run.status.is_open());
    let sources: Vec<_> = standings.tasks.iter().filter_map(|task| task.source).collect();
    let lag = Lag::of(sources.iter().copied());
    let has_new_lag = lag.is_some_and(|lag| workload.lag.is_none_or(|known| !known.is_close_to(lag)));
    lag.into_iter().for_each(|lag| workload.set_lag(lag));

    // A source that cannot be read starts a run too, so that the fault shows in the history.
    let is_behind = standings.tasks.iter().any(|task| task.error.is_some())
        || sources.iter().any(|source| source.pending_snapshots > 0);
    let positions = standings.tasks.iter().flat_map(|task| task.in_each_source());
    let state = format!("{:?}", positions.map(|source| (source.from_snapshot, source.to_snapshot)).collect::<Vec<_>>());
    let is_due = match &workload.started_by {
        Some((revision, known, at)) if *revision == workload.revision => {
            is_behind && (*known != state || at.elapsed() >= REST)
        }
        // A first run records where the tasks start, even with nothing to read.
        _ => true,
    };
    let is_on_change = workload.watch == Watch::ForChanges;
    let starts = is_on_change && is_due && !is_open && !queue.tenant.is_suspended && !queue.is_full().await?;
    if starts {
        workload.started_by = Some((workload.revision, state, Time::now()));
    }
    if starts || has_new_lag {
        queue.db.save_workload(&tenant, &workload).await?;
    }
    if starts {
        queue.add(&workload, Trigger::SourceChange, RunRequest::default(), None).await?;
    }
    Ok(match &workload.started_by {
        _ if !is_on_change => LONGEST_QUIET,
        _ if is_due && !is_open => Duration::ZERO,
        Some((_, _, at)) if is_behind => REST.saturating_sub(at.elapsed()),
        _ => LONGEST_QUIET,
    })
}
