//! Tenants, with their quotas, catalogs and grants. Only the operator gets here.

mod life;
mod separation;

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serac_core::ErrorKind;
use serac_core::spec::Limits;
use serac_lake::Grants;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use self::separation::{Claims, check_catalogs, check_grants, claims, prefix_claims};
use super::auth::ByOperator;
use super::extract::{Document, Path, Query};
use super::page::{Page, Paging};
use super::{Routes, Shared};
use crate::error::{ApiError, Result};
use crate::model::{Catalogs, OPERATOR, Quotas, Role, Tenant, Time, Token, check_name};
use crate::server::Server;
use crate::store::Db;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_tenants, add_tenant))
        .routes(routes!(get_tenant, change_tenant, life::delete_tenant))
        .routes(routes!(life::suspend_tenant))
        .routes(routes!(life::resume_tenant))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Tenant)]
pub struct TenantView {
    name: String,
    created_at: Time,
    suspended: bool,
    quotas: Quotas,
    limits: BTreeMap<String, String>,
    catalogs: BTreeMap<String, CatalogView>,
    grants: GrantsView,
    cloud_identity: bool,
}

/// A catalog's other settings may hold secrets, and are never shown.
#[derive(Serialize, ToSchema)]
struct CatalogView {
    root: String,
}

/// The names of what a tenant may read, and the root of each prefix and catalog.
#[derive(Serialize, ToSchema)]
pub struct GrantsView {
    connections: Vec<String>,
    prefixes: BTreeMap<String, String>,
    catalogs: BTreeMap<String, String>,
}

#[derive(Serialize, ToSchema)]
struct NewTenant {
    #[serde(flatten)]
    tenant: TenantView,
    /// An admin's token, which is shown only now.
    token: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TenantSettings {
    /// Of a new tenant. It cannot be changed.
    #[schema(pattern = "^[a-z0-9][a-z0-9_-]{0,62}$")]
    name: Option<String>,
    /// Those that are to change.
    #[serde(default)]
    quotas: BTreeMap<String, u64>,
    /// Ceilings for its tasks' `limits`, as far as they are to change. An empty one is removed.
    #[serde(default)]
    limits: BTreeMap<String, String>,
    /// Each with the keys of a catalog in `serac.toml`. They take the place of all that it has been given.
    #[schema(value_type = Option<BTreeMap<String, BTreeMap<String, String>>>)]
    catalogs: Option<Catalogs>,
    /// `connections`, `prefixes` and `catalogs` that it may read, each by name. They take the place of all earlier ones.
    #[schema(value_type = Option<BTreeMap<String, BTreeMap<String, BTreeMap<String, String>>>>)]
    grants: Option<Grants>,
    /// Whether it may use the server's own cloud credentials where it has no keys.
    cloud_identity: Option<bool>,
}

impl GrantsView {
    pub fn of(tenant: &Tenant) -> Result<Self> {
        let roots = |claims: Claims| claims.into_iter().map(|(name, claim)| (name, claim.root)).collect();
        Ok(Self {
            connections: tenant.grants.connections.keys().cloned().collect(),
            prefixes: roots(prefix_claims(&tenant.grants.prefixes)?),
            catalogs: roots(claims(&tenant.grants.catalogs)?),
        })
    }
}

impl TenantView {
    fn of(server: &Server, tenant: Tenant) -> Result<Self> {
        let catalogs = claims(&tenant.own_catalogs(&server.home))?.into_iter();
        Ok(Self {
            catalogs: catalogs.map(|(name, claim)| (name, CatalogView { root: claim.root })).collect(),
            grants: GrantsView::of(&tenant)?,
            name: tenant.name,
            created_at: tenant.created_at,
            suspended: tenant.is_suspended,
            quotas: tenant.quotas,
            limits: tenant.limits,
            cloud_identity: tenant.has_cloud_identity,
        })
    }
}

impl TenantSettings {
    async fn save(self, server: &Server, db: &mut Db, mut tenant: Tenant) -> Result<Tenant> {
        if self.name.is_some_and(|name| name != tenant.name) {
            return Err(ApiError::malformed("a tenant's `name` cannot be changed"));
        }
        tenant.quotas = tenant.quotas.changed(&self.quotas)?;
        tenant.limits.extend(self.limits);
        tenant.limits.retain(|_, ceiling| !ceiling.is_empty());
        Limits::default().with(&tenant.limits).map_err(ApiError::malformed)?;
        tenant.has_cloud_identity = self.cloud_identity.unwrap_or(tenant.has_cloud_identity);
        tenant.grants = self.grants.unwrap_or(tenant.grants);
        let has_new_catalogs = self.catalogs.is_some();
        tenant.catalogs = self.catalogs.unwrap_or(tenant.catalogs);
        check_grants(server, &tenant)?;
        if has_new_catalogs {
            check_catalogs(server, db, &tenant).await?;
            std::fs::create_dir_all(tenant.folder(&server.home))?;
        }
        db.save_tenant(&tenant).await.map(|()| tenant)
    }
}

/// List tenants
#[utoipa::path(get, path = "/tenants", tag = "tenants", params(Paging), responses((status = 200, description = "OK", body = Page<TenantView>)))]
async fn list_tenants(
    _: ByOperator,
    State(server): Shared,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<TenantView>>> {
    let tenants = server.store.read().await?.tenants(paging.window()?).await?;
    let views = tenants.into_iter().map(|tenant| TenantView::of(&server, tenant)).collect::<Result<_>>()?;
    Ok(Json(paging.page(views, |view| view.name.clone())))
}

/// Make a tenant, and its first token
#[utoipa::path(post, path = "/tenants", tag = "tenants", request_body = TenantSettings, responses((status = 201, description = "Made", body = NewTenant)))]
async fn add_tenant(
    _: ByOperator,
    State(server): Shared,
    Document(mut settings): Document<TenantSettings>,
) -> Result<(StatusCode, Json<NewTenant>)> {
    let name = settings.name.clone().unwrap_or_default();
    check_name("tenant", &name)?;
    settings.catalogs.get_or_insert_default();
    let mut db = server.store.lock(OPERATOR).await?;
    if db.find_tenant(&name).await?.is_some() {
        let message = format!("there is already a tenant `{name}`");
        return Err(ApiError::new(StatusCode::CONFLICT, ErrorKind::AlreadyExists, message));
    }
    // A last request of an earlier tenant of this name may have left something.
    db.delete_tenant(&name).await?;
    let tenant = settings.save(&server, &mut db, Tenant::new(name)).await?;
    let token = db.add_token(&Token::new(Some(&tenant.name), Role::Admin, "first".into())).await?;
    db.commit().await?;
    Ok((StatusCode::CREATED, Json(NewTenant { tenant: TenantView::of(&server, tenant)?, token })))
}

/// Get a tenant
#[utoipa::path(get, path = "/tenants/{name}", tag = "tenants", responses((status = 200, description = "OK", body = TenantView)))]
async fn get_tenant(_: ByOperator, State(server): Shared, Path(name): Path<String>) -> Result<Json<TenantView>> {
    TenantView::of(&server, server.store.read().await?.tenant(&name).await?).map(Json)
}

/// Change a tenant's quotas, ceilings, catalogs or grants
#[utoipa::path(
    patch, path = "/tenants/{name}", tag = "tenants", request_body = TenantSettings,
    responses((status = 200, description = "OK", body = TenantView))
)]
async fn change_tenant(
    _: ByOperator,
    State(server): Shared,
    Path(name): Path<String>,
    Document(change): Document<TenantSettings>,
) -> Result<Json<TenantView>> {
    let mut db = server.store.lock(OPERATOR).await?;
    let known = db.tenant(&name).await?;
    let tenant = change.save(&server, &mut db, known).await?;
    db.commit().await?;
    server.events.queue_changed.notify_one();
    TenantView::of(&server, tenant).map(Json)
}
