use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serac_core::Error;
use serac_core::report::Status;
use serac_core::spec::Spec;
use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::auth::{Reader, Writer};
use super::extract::{Binary, Document, IdempotencyKey, Path, Query};
use super::page::{Page, Paging};
use super::{Routes, Shared};
use crate::SqlAnswer;
use crate::error::{ApiError, Result};
use crate::model::{Reference, Run, RunRequest, Tenant, Trigger, Workload};
use crate::scheduler::Queue;
use crate::server::{Server, next_change};
use crate::store::RunFilter;
use crate::worker::Job;

/// How soon the end of a run is seen that another server carried out.
const LOOK_EVERY: Duration = Duration::from_millis(500);

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(start_run))
        .routes(routes!(list_runs))
        .routes(routes!(get_run))
        .routes(routes!(cancel_run))
        .routes(routes!(get_rejects))
        .routes(routes!(get_spec))
        .routes(routes!(get_batch))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Patience {
    /// Answers when the run has finished, or the server stops.
    #[serde(default)]
    wait: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    workload: Option<String>,
    #[param(inline)]
    status: Option<Status>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OfTask {
    task: String,
}

/// Start a run
#[utoipa::path(
    post, path = "/workloads/{name}/runs", tag = "runs", request_body = Option<RunRequest>,
    params(Patience, ("Idempotency-Key" = Option<String>, Header, nullable = false, description = "The same key gives the same run")),
    responses((status = 200, description = "Finished", body = Run), (status = 202, description = "Queued or running", body = Run))
)]
async fn start_run(
    Writer(tenant): Writer,
    State(server): Shared,
    Path(name): Path<String>,
    Query(Patience { wait }): Query<Patience>,
    IdempotencyKey(key): IdempotencyKey,
    Document(request): Document<RunRequest>,
) -> Result<(StatusCode, Json<Run>)> {
    let mut run = add_run(&server, &tenant, &name, request, key.as_deref()).await?;
    if wait && run.status.is_open() {
        run = finished(&server, &tenant, &run.id).await?;
    }
    Ok((if run.status.is_open() { StatusCode::ACCEPTED } else { StatusCode::OK }, Json(run)))
}

async fn add_run(server: &Server, tenant: &Tenant, name: &str, request: RunRequest, key: Option<&str>) -> Result<Run> {
    let mut queue = Queue::lock(server, &tenant.name).await?;
    let workload = queue.db.workload(&tenant.name, name).await?;
    if let Some(key) = key
        && let Some(earlier) = queue.db.run_with_key(&tenant.name, key).await?
    {
        let is_same = earlier.run.workload == name && earlier.request == request;
        let other = || ApiError::conflict(format!("that key started run {}, with another request", earlier.run.id));
        return if is_same { Ok(earlier.run) } else { Err(other()) };
    }
    check_request(&mut queue, &workload, &request).await?;
    let run = queue.add(&workload, Trigger::Manual, request, key).await?;
    queue.commit().await?;
    run.ok_or_else(|| ApiError::internal("a start by hand made no run"))
}

async fn check_request(queue: &mut Queue<'_>, workload: &Workload, request: &RunRequest) -> Result<()> {
    let mut outline = workload.outline()?;
    request.narrow(&mut outline)?;
    request.check()?;
    let used = queue.db.resolve_components(&queue.tenant.name, &outline, &request.components).await?;
    for written in &request.components {
        let is_tried = |trial: Reference| {
            used.iter().any(|used| used.pinned().is_to_same_component(trial) && Some(used.version) == trial.version)
        };
        if !Reference::parse(written)?.is_some_and(is_tried) {
            return Err(
                Error::invalid(format!("`{written}` is not NAME@VERSION of a component that the run uses")).into()
            );
        }
    }
    Ok(())
}

async fn finished(server: &Server, tenant: &Tenant, id: &str) -> Result<Run> {
    let mut changes = server.events.run_changed.subscribe();
    let halted = &server.events.halted;
    loop {
        let is_last_look = halted.is_cancelled();
        let run = server.store.read().await?.run(&tenant.name, id).await?.run;
        if is_last_look || !run.status.is_open() {
            return Ok(run);
        }
        halted.run_until_cancelled(next_change(&mut changes, id, LOOK_EVERY)).await;
    }
}

/// List runs, newest first, without their logs and previews
#[utoipa::path(get, path = "/runs", tag = "runs", params(Filter, Paging), responses((status = 200, description = "OK", body = Page<Run>)))]
async fn list_runs(
    Reader(tenant): Reader,
    State(server): Shared,
    Query(Filter { workload, status }): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Run>>> {
    let filter = RunFilter { workload: workload.as_deref(), status };
    let runs = server.store.read().await?.runs(&tenant.name, filter, paging.window()?).await?;
    Ok(Json(paging.page(runs, |run| run.id.clone())))
}

/// Get a run
#[utoipa::path(get, path = "/runs/{id}", tag = "runs", params(Patience), responses((status = 200, description = "OK", body = Run)))]
async fn get_run(
    Reader(tenant): Reader,
    State(server): Shared,
    Path(id): Path<String>,
    Query(Patience { wait }): Query<Patience>,
) -> Result<Json<Run>> {
    if wait {
        return finished(&server, &tenant, &id).await.map(Json);
    }
    Ok(Json(server.store.read().await?.run(&tenant.name, &id).await?.run))
}

/// Ask a run to stop. One that has finished stays as it is
#[utoipa::path(post, path = "/runs/{id}/cancel", tag = "runs", responses((status = 200, description = "OK", body = Run)))]
async fn cancel_run(Writer(tenant): Writer, State(server): Shared, Path(id): Path<String>) -> Result<Json<Run>> {
    let mut queue = Queue::lock(&server, &tenant.name).await?;
    let stored = queue.db.run(&tenant.name, &id).await?;
    let run = queue.cancel(stored, "Cancelled on request").await?;
    queue.commit().await.map(|()| Json(run))
}

/// The spec that a run has used
#[utoipa::path(get, path = "/runs/{id}/spec", tag = "runs", responses((status = 200, description = "OK", body = Spec)))]
async fn get_spec(Reader(tenant): Reader, State(server): Shared, Path(id): Path<String>) -> Result<Json<Value>> {
    match server.store.read().await?.run(&tenant.name, &id).await?.spec {
        Value::Null => Err(ApiError::missing("started run", id)),
        spec => Ok(Json(spec)),
    }
}

/// The batch on which a task's component failed, if the run was to save it
#[utoipa::path(
    get, path = "/runs/{id}/batch", tag = "runs", params(OfTask),
    responses((status = 200, description = "OK", body = Binary, content_type = "application/octet-stream"))
)]
async fn get_batch(
    Writer(tenant): Writer,
    State(server): Shared,
    Path(id): Path<String>,
    Query(OfTask { task }): Query<OfTask>,
) -> Result<Vec<u8>> {
    // It bounds how many are in memory at once.
    let _slot = server.load.admit_query(&tenant).await?;
    let mut db = server.store.read().await?;
    db.run(&tenant.name, &id).await?;
    db.batch(&tenant.name, &id, &task).await
}

/// The first rows that a task of a run rejected
#[utoipa::path(get, path = "/runs/{id}/rejects", tag = "runs", params(OfTask), responses((status = 200, description = "OK", body = SqlAnswer)))]
async fn get_rejects(
    Reader(tenant): Reader,
    State(server): Shared,
    Path(id): Path<String>,
    Query(OfTask { task }): Query<OfTask>,
) -> Result<Json<SqlAnswer>> {
    let stored = server.store.read().await?.run(&tenant.name, &id).await?;
    if stored.run.tasks.iter().all(|known| known.name != task) {
        return Err(ApiError::missing("task", task));
    }
    let job = Job::Rejects { spec: stored.spec, task, run_id: id };
    server.query(&tenant, job).await.map(Json).map_err(ApiError::about_the_path)
}
