//! The server itself, and who one is to it.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::auth::Caller;
use super::tenants::GrantsView;
use super::{Routes, Shared};
use crate::error::{ApiError, Result};
use crate::model::{Quotas, Role};
use crate::settings::Compute;

pub fn health() -> Routes {
    Routes::new().routes(routes!(check_health))
}

pub fn identity() -> Routes {
    Routes::new().routes(routes!(me))
}

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
}

#[derive(Serialize, ToSchema)]
struct Identity {
    tenant: Option<String>,
    role: Role,
    version: &'static str,
    quotas: Option<Quotas>,
    /// The operator's ceilings for its tasks' `limits`.
    limits: BTreeMap<String, String>,
    grants: Option<GrantsView>,
    compute: Vec<Compute>,
    /// Whether the operator allows any address in `notify`.
    has_webhooks: bool,
}

/// Whether the server can take work
#[utoipa::path(get, path = "/healthz", tag = "service", security(()), responses((status = 200, description = "OK", body = Health)))]
async fn check_health(State(server): Shared) -> Result<Json<Health>> {
    if server.events.draining.is_cancelled() {
        return Err(ApiError::unavailable("the server is stopping"));
    }
    server.store.read().await?.ping().await.map(|()| Json(Health { status: "ok" }))
}

/// The token's tenant and role, and the compute that there is
#[utoipa::path(get, path = "/me", tag = "service", responses((status = 200, description = "OK", body = Identity)))]
async fn me(caller: Caller, State(server): Shared) -> Result<Json<Identity>> {
    let tenant = caller.tenant.as_deref();
    Ok(Json(Identity {
        tenant: tenant.map(|tenant| tenant.name.clone()),
        role: caller.role,
        version: env!("CARGO_PKG_VERSION"),
        quotas: tenant.map(|tenant| tenant.quotas),
        limits: tenant.map(|tenant| tenant.limits.clone()).unwrap_or_default(),
        grants: tenant.filter(|_| caller.role.includes(Role::Read)).map(GrantsView::of).transpose()?,
        compute: server.settings.compute.values().cloned().collect(),
        has_webhooks: !server.settings.webhooks.is_empty(),
    }))
}
