//! Validating, creating and editing a workload.

use axum::Json;
use axum::extract::{FromRequest, Request, State};
use axum::http::StatusCode;
use serac_engine::Error;
use serac_workload::{Failure, Outline, Schedule, Spec};
use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;

use super::WorkloadView;
use crate::api::Shared;
use crate::api::auth::Writer;
use crate::api::extract::{self, Path, Query};
use crate::error::{ApiError, Result};
use crate::limits::{DOCUMENT_BYTES, SQL_BYTES, TASKS};
use crate::model::{Tenant, Time, Validation, Watch, Workload, check_workload_name};
use crate::server::Server;
use crate::store::Window;
use crate::worker::Job;

/// A spec in its JSON form, however it was sent.
pub struct Sent(Value);

impl<S: Sync> FromRequest<S> for Sent {
    type Rejection = ApiError;

    /// No TOML begins with a brace, so the content type need not be right.
    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let bytes = extract::read(request.into_body(), DOCUMENT_BYTES).await?;
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        if bytes.trim_ascii_start().starts_with(b"{") {
            return extract::parse_json(bytes).map(Self);
        }
        let text =
            std::str::from_utf8(bytes).map_err(|_| ApiError::malformed("the body must be JSON or TOML, in UTF-8"))?;
        Ok(Self(Spec::toml_to_json(text)?))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Condition {
    /// Refuses unless the workload is at this revision. 0 means that it must not exist.
    if_revision: Option<u64>,
}

/// All that can be said of a spec without a look at its SQL or its tables.
fn outline(server: &Server, name: &str, spec: &Value) -> Result<Outline> {
    check_workload_name(name)?;
    let tasks = spec["task"].as_array().map_or(&[][..], Vec::as_slice);
    let mut statements = tasks.iter().flat_map(|task| [&task["sql"], &task["source"]]).filter_map(Value::as_str);
    if tasks.len() > TASKS || statements.any(|sql| sql.len() > SQL_BYTES) {
        let kibibytes = SQL_BYTES >> 10;
        return Err(ApiError::too_large(format!(
            "a workload has at most {TASKS} tasks, each with {kibibytes} KiB of SQL"
        )));
    }
    let outline = Spec::from_json(spec)?.outline()?;
    server.settings.compute(outline.compute.as_deref())?;
    let longest = server.settings.run_timeout;
    let problem = match outline.schedule.clone()? {
        _ if outline.name != name => format!("the spec's `name` is `{}`, and the path says `{name}`", outline.name),
        _ if outline.policy.timeout > Some(longest) => format!("`timeout` may be at most {longest:?} on this server"),
        Schedule::OnChange if !outline.steps.iter().any(|step| step.is_tracking) => {
            "`schedule` is \"on-change\", and no task has a `track`".into()
        }
        _ => return Ok(outline),
    };
    Err(Error::invalid(problem).into())
}

async fn validate(server: &Server, tenant: &Tenant, outline: &Outline, spec: &Value) -> Result<Validation> {
    let used = server.store.read().await?.resolve_components(&tenant.name, outline, &[]).await?;
    let mut components = Vec::new();
    for each in &used {
        components.push(server.component_file(&tenant.name, each).await?);
    }
    server.query(tenant, Job::Validate { spec: spec.clone(), components }).await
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
    Sent(spec): Sent,
) -> Result<Json<Validation>> {
    validate(&server, &tenant, &outline(&server, &name, &spec)?, &spec).await.map(Json)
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
    Sent(spec): Sent,
) -> Result<(StatusCode, Json<WorkloadView>)> {
    let outline = outline(&server, &name, &spec)?;
    let validation = validate(&server, &tenant, &outline, &spec).await?;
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
    let (name, revision) = (&outline.name, earlier.map_or(0, |earlier| earlier.revision));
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
