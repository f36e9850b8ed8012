//! The server itself, and who one is to it.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::auth::Caller;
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
    compute: Vec<Compute>,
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
async fn me(caller: Caller, State(server): Shared) -> Json<Identity> {
    Json(Identity {
        tenant: caller.tenant.as_ref().map(|tenant| tenant.name.clone()),
        role: caller.role,
        version: env!("CARGO_PKG_VERSION"),
        quotas: caller.tenant.map(|tenant| tenant.quotas),
        compute: server.settings.compute.values().cloned().collect(),
    })
}
