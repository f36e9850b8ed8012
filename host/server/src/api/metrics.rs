//! Metrics, read from the database, so that they outlive a restart and every server gives the same.

use std::sync::atomic::AtomicU64;

use axum::extract::State;
use axum::http::{HeaderName, header};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};
use utoipa_axum::routes;

use super::auth::Caller;
use super::{Routes, Shared};
use crate::error::{ApiError, Result};
use crate::model::{DailyUsage, Totals, Workload};
use crate::store::Window;

const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = Vec<(&'static str, String)>;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(metrics))
}

fn family<M: Default>(registry: &mut Registry, name: &str, help: &str) -> Family<Labels, M>
where
    Family<Labels, M>: Metric + Clone,
{
    let family = Family::default();
    registry.register(name, help, family.clone());
    family
}

fn labels(tenant: &str, other: Option<(&'static str, &str)>) -> Labels {
    [("tenant", tenant)].into_iter().chain(other).map(|(key, value)| (key, value.into())).collect()
}

fn add_usage(registry: &mut Registry, totals: &[DailyUsage]) {
    let [runs, rows, bytes, queries]: [Family<_, Counter>; 4] = [
        ("runs", "Finished runs"),
        ("rows", "Source rows read, and rows published"),
        ("bytes", "Bytes from and to tenants' storage"),
        ("queries", "SQL requests"),
    ]
    .map(|(name, help)| family(registry, name, help));
    let [sandbox, compute]: [Family<_, Counter<f64, AtomicU64>>; 2] =
        [("sandbox_seconds", "Processor time inside components"), ("compute_seconds", "Time for which workers ran")]
            .map(|(name, help)| family(registry, name, help));
    for DailyUsage { tenant, usage, .. } in totals {
        let counts = [
            (&runs, Some(("status", "succeeded")), usage.runs_succeeded),
            (&runs, Some(("status", "failed")), usage.runs_failed),
            (&runs, Some(("status", "cancelled")), usage.runs_cancelled),
            (&rows, Some(("direction", "read")), usage.rows_read),
            (&rows, Some(("direction", "written")), usage.rows_written),
            (&bytes, Some(("direction", "read")), usage.bytes_read),
            (&bytes, Some(("direction", "written")), usage.bytes_written),
            (&queries, None, usage.queries),
        ];
        for (family, label, count) in counts {
            family.get_or_create(&labels(tenant, label)).inc_by(count);
        }
        for (family, milliseconds) in [(&sandbox, usage.sandbox_ms), (&compute, usage.compute_ms)] {
            family.get_or_create(&labels(tenant, None)).inc_by(milliseconds as f64 / 1000.0);
        }
    }
}

struct WorkloadMetrics {
    runs: Family<Labels, Counter>,
    rejected_rows: Family<Labels, Counter>,
    counted: Family<Labels, Counter>,
    lag: Family<Labels, Gauge>,
}

impl WorkloadMetrics {
    fn new(registry: &mut Registry) -> Self {
        Self {
            runs: family(registry, "workload_runs", "A workload's finished runs, without the dry ones"),
            rejected_rows: family(registry, "rejected_rows", "Rows that a workload has rejected"),
            counted: family(registry, "counted", "What a task's component has counted"),
            lag: family(registry, "lag_seconds", "The age of a workload's oldest unread commit"),
        }
    }

    fn add(&self, tenant: &str, workload: &Workload) {
        let own = labels(tenant, Some(("workload", &workload.name)));
        let Totals { succeeded, failed, cancelled, rejected_rows, ref counters } = workload.totals;
        for (status, count) in [("succeeded", succeeded), ("failed", failed), ("cancelled", cancelled)] {
            self.runs.get_or_create(&[own.clone(), vec![("status", status.into())]].concat()).inc_by(count);
        }
        self.rejected_rows.get_or_create(&own).inc_by(rejected_rows);
        for (task, counters) in counters {
            for (name, count) in &counters.0 {
                let more = vec![("task", task.clone()), ("name", name.clone())];
                self.counted.get_or_create(&[own.clone(), more].concat()).inc_by(*count);
            }
        }
        if let Some(lag) = workload.lag {
            self.lag.get_or_create(&own).set(lag.seconds() as i64);
        }
    }
}

/// Metrics for Prometheus: every tenant's for the operator, and otherwise one's own
#[utoipa::path(
    get, path = "/metrics", tag = "service",
    responses((status = 200, description = "OK", body = String, content_type = "application/openmetrics-text"))
)]
async fn metrics(caller: Caller, State(server): Shared) -> Result<([(HeaderName, &'static str); 1], String)> {
    let only = caller.subject(None)?;
    let mut db = server.store.read().await?;
    let mut registry = Registry::with_prefix("serac");
    let totals = db.total_usage(only).await?;
    add_usage(&mut registry, &totals);
    let open: Family<_, Gauge> = family(&mut registry, "open_runs", "Runs that are queued or running");
    for (each, status) in totals.iter().flat_map(|each| [(each, "queued"), (each, "running")]) {
        open.get_or_create(&labels(&each.tenant, Some(("status", status)))).set(0);
    }
    for (tenant, status) in
        db.all_open_runs().await?.iter().filter(|(tenant, _)| only.is_none_or(|only| only == tenant))
    {
        open.get_or_create(&labels(tenant, Some(("status", status)))).inc();
    }
    let stored: Family<_, Gauge> = family(&mut registry, "stored_bytes", "The size of a tenant's files");
    for (tenant, held) in db.all_stored(only).await? {
        stored.get_or_create(&labels(&tenant, None)).set(held.bytes as i64);
    }
    let by_workload = WorkloadMetrics::new(&mut registry);
    for tenant in db.tenants_with_workloads(only).await? {
        db.workloads(&tenant, Window::ALL).await?.iter().for_each(|workload| by_workload.add(&tenant, workload));
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).map_err(ApiError::internal)?;
    Ok(([(header::CONTENT_TYPE, MEDIA_TYPE)], text))
}
