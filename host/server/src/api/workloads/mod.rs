mod definition;
mod revisions;
mod sent;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serac_core::SnapshotId;
use serac_core::report::{SourceKind, SourceProgress, Status};
use serac_core::spec::Spec;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::auth::{Reader, Writer};
use super::extract::{Document, Path, Query};
use super::page::{Page, Paging};
use super::{Routes, Shared};
use crate::Standings;
use crate::error::{ApiError, Result};
use crate::model::{Lag, Tenant, Time, Workload};
use crate::scheduler::Queue;
use crate::server::Server;
use crate::store::Db;
use crate::worker::Job;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_workloads))
        .routes(routes!(get_workload, definition::put_workload, delete_workload))
        .routes(routes!(definition::validate_workload))
        .routes(routes!(revisions::list_revisions))
        .routes(routes!(revisions::roll_back_workload))
        .routes(routes!(pause_workload))
        .routes(routes!(resume_workload))
        .routes(routes!(workload_status))
        .routes(routes!(reset_workload))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Workload)]
pub struct WorkloadView {
    name: String,
    revision: u64,
    paused: bool,
    #[schema(value_type = Spec)]
    spec: serde_json::Value,
    created_at: Time,
    updated_at: Time,
    next_run_at: Option<Time>,
    /// As of the last look at its sources.
    lag_seconds: Option<u64>,
    /// Dry and skipped runs aside.
    last_run: Option<LastRun>,
}

#[derive(Serialize, ToSchema)]
struct LastRun {
    id: String,
    status: Status,
    created_at: Time,
    finished_at: Option<Time>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ResetRequest {
    /// Needed if the workload has several.
    task: Option<String>,
    /// `all`, `now`, `after_snapshot=ID`, `after_time=TIME` or `recorded`.
    #[schema(example = "now")]
    to: String,
    /// Needed to apply all of the source to a target that has rows.
    #[serde(default)]
    confirm: bool,
}

#[derive(Serialize, ToSchema)]
struct Reset {
    task: String,
    /// The last source snapshot that now counts as read.
    snapshot: Option<SnapshotId>,
    kind: SourceKind,
}

impl WorkloadView {
    async fn of(db: &mut Db, tenant: &Tenant, workload: Workload) -> Result<Self> {
        let Workload { name, revision, paused, spec, created_at, updated_at, next_run_at, lag, .. } = workload;
        let last_run = db.last_run(&tenant.name, &name).await?.map(|run| LastRun {
            id: run.id,
            status: run.status,
            created_at: run.created_at,
            finished_at: run.finished_at,
        });
        let lag_seconds = lag.map(Lag::seconds);
        Ok(Self { name, revision, paused, spec, created_at, updated_at, next_run_at, lag_seconds, last_run })
    }
}

/// List workloads
#[utoipa::path(get, path = "/workloads", tag = "workloads", params(Paging), responses((status = 200, description = "OK", body = Page<WorkloadView>)))]
async fn list_workloads(
    Reader(tenant): Reader,
    State(server): Shared,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<WorkloadView>>> {
    let mut db = server.store.read().await?;
    let mut views = Vec::new();
    for workload in db.workloads(&tenant.name, paging.window()?).await? {
        views.push(WorkloadView::of(&mut db, &tenant, workload).await?);
    }
    Ok(Json(paging.page(views, |view| view.name.clone())))
}

/// Get a workload
#[utoipa::path(get, path = "/workloads/{name}", tag = "workloads", responses((status = 200, description = "OK", body = WorkloadView)))]
async fn get_workload(
    Reader(tenant): Reader,
    State(server): Shared,
    Path(name): Path<String>,
) -> Result<Json<WorkloadView>> {
    let mut db = server.store.read().await?;
    let workload = db.workload(&tenant.name, &name).await?;
    WorkloadView::of(&mut db, &tenant, workload).await.map(Json)
}

/// Delete a workload and its runs. Its tables stay, with the progress in them
#[utoipa::path(delete, path = "/workloads/{name}", tag = "workloads", responses((status = 204, description = "Deleted")))]
async fn delete_workload(
    Writer(tenant): Writer,
    State(server): Shared,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    let mut queue = Queue::lock(&server, &tenant.name).await?;
    queue.db.workload(&tenant.name, &name).await?;
    for open in queue.db.open_runs(&tenant.name, &name).await? {
        if open.run.started_at.is_some() {
            return Err(ApiError::conflict(format!("run {} has not finished; cancel it or wait for it", open.run.id)));
        }
        queue.cancel(open, "The workload was deleted").await?;
    }
    queue.db.delete_workload(&tenant.name, &name).await?;
    queue.commit().await.map(|()| StatusCode::NO_CONTENT)
}

/// Keep its schedule from starting a workload. Open runs go on, and it can still be started by hand
#[utoipa::path(post, path = "/workloads/{name}/pause", tag = "workloads", responses((status = 200, description = "OK", body = WorkloadView)))]
async fn pause_workload(
    Writer(tenant): Writer,
    State(server): Shared,
    Path(name): Path<String>,
) -> Result<Json<WorkloadView>> {
    set_paused(&server, &tenant, &name, true).await.map(Json)
}

/// Let its schedule start a workload again
#[utoipa::path(post, path = "/workloads/{name}/resume", tag = "workloads", responses((status = 200, description = "OK", body = WorkloadView)))]
async fn resume_workload(
    Writer(tenant): Writer,
    State(server): Shared,
    Path(name): Path<String>,
) -> Result<Json<WorkloadView>> {
    set_paused(&server, &tenant, &name, false).await.map(Json)
}

async fn set_paused(server: &Server, tenant: &Tenant, name: &str, paused: bool) -> Result<WorkloadView> {
    let mut db = server.store.lock(&tenant.name).await?;
    let mut workload = db.workload(&tenant.name, name).await?;
    if workload.paused != paused {
        workload.paused = paused;
        workload.forget_sources();
        workload.arm()?;
        db.save_workload(&tenant.name, &workload).await?;
    }
    let view = WorkloadView::of(&mut db, tenant, workload).await?;
    db.commit().await.map(|()| view)
}

/// How far each task has read, as its tables say now
#[utoipa::path(get, path = "/workloads/{name}/status", tag = "workloads", responses((status = 200, description = "OK", body = Standings)))]
async fn workload_status(
    Reader(tenant): Reader,
    State(server): Shared,
    Path(name): Path<String>,
) -> Result<Json<Standings>> {
    let spec = server.store.read().await?.workload(&tenant.name, &name).await?.spec;
    let [standings] = server.query(&tenant, Job::Standings { specs: vec![spec] }).await?;
    Ok(Json(standings))
}

/// Move a task's progress, and no row
#[utoipa::path(
    post, path = "/workloads/{name}/reset", tag = "workloads", request_body = ResetRequest,
    responses((status = 200, description = "OK", body = Reset))
)]
async fn reset_workload(
    Writer(tenant): Writer,
    State(server): Shared,
    Path(name): Path<String>,
    Document(ResetRequest { task, to, confirm }): Document<ResetRequest>,
) -> Result<Json<Reset>> {
    let mut db = server.store.read().await?;
    let workload = db.workload(&tenant.name, &name).await?;
    // A run that starts from now on is no danger: it and the reset commit against the same head, so one comes first.
    if let Some(open) = db.open_runs(&tenant.name, &name).await?.first() {
        return Err(ApiError::conflict(format!("run {} has not finished; cancel it or wait for it", open.run.id)));
    }
    drop(db);
    let task = workload.outline()?.step(task.as_deref())?.name.clone();
    let place: SourceProgress =
        server.query(&tenant, Job::Reset { spec: workload.spec, task: task.clone(), to, confirm }).await?;
    let mut db = server.store.lock(&tenant.name).await?;
    if let Some(mut workload) = db.find_workload(&tenant.name, &name).await? {
        workload.forget_sources();
        db.save_workload(&tenant.name, &workload).await?;
    }
    db.commit().await.map(|()| Json(Reset { task, snapshot: place.from_snapshot, kind: place.kind }))
}
