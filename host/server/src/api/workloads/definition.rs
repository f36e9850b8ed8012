//! Validating, creating and editing a workload.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use serac_core::report::Failure;
use serac_core::spec::{Outline, Spec};
use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;

use super::WorkloadView;
use super::sent::{Sent, bytes_in_memory};
use crate::Validation;
use crate::api::Shared;
use crate::api::auth::Writer;
use crate::api::extract::{Path, Query};
use crate::error::{ApiError, Result};
use crate::limits::SPEC_BYTES_OF_A_TENANT;
use crate::model::{Tenant, Time, Watch, Workload};
use crate::server::Server;
use crate::store::Window;
use crate::worker::Job;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Condition {
    /// Refuses unless the workload is at this revision. 0 means that it must not exist.
    if_revision: Option<u64>,
}

async fn validate(server: &Server, tenant: &Tenant, Sent { spec, outline, slot }: &Sent) -> Result<Validation> {
    let used = server.store.read().await?.resolve_components(&tenant.name, outline, &[]).await?;
    let mut components = Vec::new();
    for each in &used {
        components.push(server.component_file(&tenant.name, each).await?);
    }
    let sandbox_time = server.store.read().await?.sandbox_time_left(tenant).await?;
    server.query_in(slot, tenant, Job::Validate { spec: spec.clone(), components, sandbox_time }).await
}

/// Check a spec against the tables, and store nothing
#[utoipa::path(
    post, path = "/workloads/{name}/validate", tag = "workloads",
    request_body(content((Spec = "application/json"), (String = "application/toml"))),
    responses((status = 200, description = "OK", body = Validation))
)]
pub async fn validate_workload(
    Writer(tenant): Writer,
    State(server): Shared,
    Path(name): Path<String>,
    body: Body,
) -> Result<Json<Validation>> {
    validate(&server, &tenant, &Sent::receive(&server, &tenant, &name, body).await?).await.map(Json)
}

/// Create or edit a workload, if its spec is valid
#[utoipa::path(
    put, path = "/workloads/{name}", tag = "workloads", params(Condition),
    request_body(content((Spec = "application/json"), (String = "application/toml"))),
    responses((status = 200, description = "Edited", body = WorkloadView), (status = 201, description = "Created", body = WorkloadView))
)]
pub async fn put_workload(
    Writer(tenant): Writer,
    State(server): Shared,
    Path(name): Path<String>,
    Query(Condition { if_revision }): Query<Condition>,
    body: Body,
) -> Result<(StatusCode, Json<WorkloadView>)> {
    let sent = Sent::receive(&server, &tenant, &name, body).await?;
    let validation = validate(&server, &tenant, &sent).await?;
    let Sent { spec, outline, .. } = sent;
    if let Some((task, error)) = validation.tasks.into_iter().find_map(|task| Some((task.name, task.error?))) {
        return Err(Failure { message: format!("task `{task}`: {}", error.message), ..error }.into());
    }
    let mut db = server.store.lock(&tenant.name).await?;
    // A version may have been deleted since it was validated.
    db.resolve_components(&tenant.name, &outline, &[]).await?;
    let (mut own, others): (Vec<_>, Vec<_>) =
        db.workloads(&tenant.name, Window::ALL).await?.into_iter().partition(|known| known.name == name);
    let earlier = own.pop();
    check_place(&tenant, &outline, earlier.as_ref(), &others, if_revision)?;
    if others.iter().map(|other| &other.spec).chain([&spec]).map(bytes_in_memory).sum::<usize>()
        > SPEC_BYTES_OF_A_TENANT
    {
        let mebibytes = SPEC_BYTES_OF_A_TENANT >> 20;
        return Err(ApiError::too_large(format!("a tenant's specs together may take at most {mebibytes} MiB")));
    }
    let status = if earlier.is_some() { StatusCode::OK } else { StatusCode::CREATED };
    let workload = match earlier {
        Some(same) if same.spec == spec => same,
        earlier => revised(earlier, outline, spec)?,
    };
    db.save_workload(&tenant.name, &workload).await?;
    let view = WorkloadView::of(&mut db, &tenant, workload).await?;
    db.commit().await?;
    _ = server.events.tables_changed.send(tenant.name.clone());
    Ok((status, Json(view)))
}

fn check_place(
    tenant: &Tenant,
    outline: &Outline,
    earlier: Option<&Workload>,
    others: &[Workload],
    if_revision: Option<u64>,
) -> Result<()> {
    let name = &outline.name;
    let revision = earlier.map_or(0, |earlier| earlier.revision);
    match if_revision.filter(|expected| *expected != revision) {
        Some(0) => return Err(ApiError::conflict(format!("there is already a workload `{name}`"))),
        Some(expected) => {
            return Err(ApiError::conflict(format!("`{name}` is at revision {revision}, not {expected}")));
        }
        None => {}
    }
    if let Some(other) = others.iter().find(|other| other.id == outline.id) {
        let message = format!("the workload `{}` has the same id, and the two would share their progress", other.name);
        return Err(ApiError::conflict(message));
    }
    if earlier.is_none() && others.len() as u64 >= tenant.quotas.workloads {
        return Err(ApiError::quota("workloads", tenant.quotas.workloads));
    }
    Ok(())
}

fn revised(earlier: Option<Workload>, outline: Outline, spec: Value) -> Result<Workload> {
    let now = Time::now();
    let mut workload = Workload {
        name: outline.name,
        id: outline.id,
        revision: earlier.as_ref().map_or(0, |earlier| earlier.revision) + 1,
        paused: earlier.as_ref().is_some_and(|earlier| earlier.paused),
        spec,
        created_at: earlier.map_or(now, |earlier| earlier.created_at),
        updated_at: now,
        next_run_at: None,
        watch: Watch::Never,
        lag: None,
        started_by: None,
    };
    workload.arm().map(|()| workload)
}
