//! Validating, creating and editing a workload.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use serac_core::spec::{Outline, Spec};
use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;

use super::WorkloadView;
use super::sent::{Sent, bytes_in_memory};
use crate::Validation;
use crate::api::Shared;
use crate::api::auth::Writer;
use crate::api::extract::{IdempotencyKey, Path, Query};
use crate::error::{ApiError, Result};
use crate::limits::SPEC_BYTES_OF_A_TENANT;
use crate::model::{Tenant, Time, Watch, Workload};
use crate::server::Server;
use crate::store::Window;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Condition {
    /// Refuses unless the workload is at this revision. 0 means that it must not exist.
    if_revision: Option<u64>,
}

/// How a spec comes to be saved.
pub struct Edit {
    pub if_revision: Option<u64>,
    pub key: Option<String>,
    pub restored_from: Option<u64>,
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
    let mut validation = Sent::receive(&server, &tenant, &name, body).await?.validate(&server, &tenant).await?;
    if server.store.read().await?.find_workload(&tenant.name, &name).await?.is_none() {
        for task in validation.tasks.iter_mut().filter(|task| task.progress.is_some()) {
            task.notices.push(format!(
                "the target already has progress of a task `{}` of a workload with this id, so it will go on from there, \
                 whatever `start` says. To read all again, use a full refresh or a reset",
                task.name
            ));
        }
    }
    Ok(Json(validation))
}

/// Create or edit a workload, if its spec is valid
#[utoipa::path(
    put, path = "/workloads/{name}", tag = "workloads",
    params(Condition, ("Idempotency-Key" = Option<String>, Header, nullable = false, description = "A repeat of the latest save succeeds, whatever `if_revision` says")),
    request_body(content((Spec = "application/json"), (String = "application/toml"))),
    responses((status = 200, description = "Edited", body = WorkloadView), (status = 201, description = "Created", body = WorkloadView))
)]
pub async fn put_workload(
    Writer(tenant): Writer,
    State(server): Shared,
    Path(name): Path<String>,
    Query(Condition { if_revision }): Query<Condition>,
    IdempotencyKey(key): IdempotencyKey,
    body: Body,
) -> Result<(StatusCode, Json<WorkloadView>)> {
    let sent = Sent::receive(&server, &tenant, &name, body).await?;
    save(&server, &tenant, sent, Edit { if_revision, key, restored_from: None }).await
}

pub async fn save(
    server: &Server,
    tenant: &Tenant,
    sent: Sent,
    edit: Edit,
) -> Result<(StatusCode, Json<WorkloadView>)> {
    sent.validate(server, tenant).await?.into_result()?;
    let Sent { spec, outline, .. } = sent;
    let mut db = server.store.lock(&tenant.name).await?;
    // A version may have been deleted since it was validated.
    db.resolve_components(&tenant.name, &outline, &[]).await?;
    let (mut own, others): (Vec<_>, Vec<_>) =
        db.workloads(&tenant.name, Window::ALL).await?.into_iter().partition(|known| known.name == outline.name);
    let earlier = own.pop();
    let is_repeat =
        earlier.as_ref().is_some_and(|it| edit.key.is_some() && it.saved_with == edit.key && it.spec == spec);
    check_place(tenant, &outline, earlier.as_ref(), &others, edit.if_revision.filter(|_| !is_repeat))?;
    if others.iter().map(|other| &other.spec).chain([&spec]).map(bytes_in_memory).sum::<usize>()
        > SPEC_BYTES_OF_A_TENANT
    {
        let mebibytes = SPEC_BYTES_OF_A_TENANT >> 20;
        return Err(ApiError::too_large(format!("a tenant's specs together may take at most {mebibytes} MiB")));
    }
    let status = if earlier.is_some() { StatusCode::OK } else { StatusCode::CREATED };
    let workload = match earlier {
        Some(same) if same.spec == spec && edit.restored_from.is_none() => same,
        Some(earlier) => {
            db.keep_revision(&tenant.name, &earlier).await?;
            revised(Some(earlier), outline, spec, edit)?
        }
        None => revised(None, outline, spec, edit)?,
    };
    db.save_workload(&tenant.name, &workload).await?;
    let view = WorkloadView::of(&mut db, tenant, workload).await?;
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

fn revised(earlier: Option<Workload>, outline: Outline, spec: Value, edit: Edit) -> Result<Workload> {
    let now = Time::now();
    let mut workload = Workload {
        name: outline.name,
        id: outline.id,
        revision: earlier.as_ref().map_or(0, |earlier| earlier.revision) + 1,
        paused: earlier.as_ref().is_some_and(|earlier| earlier.paused),
        spec,
        totals: earlier.as_ref().map(|earlier| earlier.totals.clone()).unwrap_or_default(),
        created_at: earlier.map_or(now, |earlier| earlier.created_at),
        updated_at: now,
        next_run_at: None,
        watch: Watch::Never,
        lag: None,
        started_by: None,
        restored_from: edit.restored_from,
        saved_with: edit.key,
        lag_limit: None,
        is_lag_announced: false,
    };
    workload.arm().map(|()| workload)
}
