//! A tenant's secrets. No route gives a value back.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use serac_core::secrets::{LEAST_BYTES, name_in};
use utoipa_axum::routes;

use super::auth::{Reader, Writer};
use super::extract::{self, Path, Query};
use super::page::{Page, Paging};
use super::{Routes, Shared};
use crate::error::{ApiError, Result};
use crate::limits::{SECRET_BYTES, SECRETS_OF_A_TENANT};
use crate::model::{Secret, Time, check_name, secrets_of_tasks};
use crate::store::Window;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_secrets)).routes(routes!(put_secret, delete_secret))
}

/// List the names of secrets
#[utoipa::path(get, path = "/secrets", tag = "secrets", params(Paging), responses((status = 200, description = "OK", body = Page<Secret>)))]
async fn list_secrets(
    Reader(tenant): Reader,
    State(server): Shared,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Secret>>> {
    let secrets = server.store.read().await?.secrets(&tenant.name, paging.window()?).await?;
    Ok(Json(paging.page(secrets, |secret| secret.name.clone())))
}

/// Set a secret to the body's text
#[utoipa::path(
    put, path = "/secrets/{name}", tag = "secrets", request_body(content = String, content_type = "text/plain"),
    responses((status = 200, description = "OK", body = Secret))
)]
async fn put_secret(
    Writer(tenant): Writer,
    State(server): Shared,
    Path(name): Path<String>,
    body: Body,
) -> Result<Json<Secret>> {
    check_name("secret", &name)?;
    let value =
        String::from_utf8(extract::read(body, SECRET_BYTES).await?).ok().filter(|value| value.len() >= LEAST_BYTES);
    let value = value
        .ok_or_else(|| ApiError::malformed(format!("a secret is text in UTF-8, of at least {LEAST_BYTES} bytes")))?;
    let mut db = server.store.lock(&tenant.name).await?;
    db.check_active(&tenant).await?;
    let known = db.secrets(&tenant.name, Window::ALL).await?;
    if known.iter().filter(|other| other.name != name).count() >= SECRETS_OF_A_TENANT {
        return Err(ApiError::conflict(format!("a tenant has at most {SECRETS_OF_A_TENANT} secrets; delete some")));
    }
    let secret = Secret { name, updated_at: Time::now() };
    db.save_secret(&tenant.name, &secret, &value).await?;
    db.commit().await.map(|()| Json(secret))
}

/// Delete a secret that no workload uses
#[utoipa::path(delete, path = "/secrets/{name}", tag = "secrets", responses((status = 204, description = "Deleted")))]
async fn delete_secret(Writer(tenant): Writer, State(server): Shared, Path(name): Path<String>) -> Result<StatusCode> {
    let mut db = server.store.lock(&tenant.name).await?;
    for workload in db.workloads(&tenant.name, Window::ALL).await? {
        if secrets_of_tasks(&workload.spec).contains(&*name) || name_in(&workload.spec["notify"]["url"]) == Some(&name)
        {
            return Err(ApiError::conflict(format!("the workload `{}` uses the secret `{name}`", workload.name)));
        }
    }
    db.delete_secret(&tenant.name, &name).await?;
    db.commit().await.map(|()| StatusCode::NO_CONTENT)
}
