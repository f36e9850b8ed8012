//! Tenants, with their quotas and catalogs. Only the operator gets here.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serac_core::ErrorKind;
use serac_core::names::DEFAULT_CATALOG;
use serac_lake::Claim;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::auth::ByOperator;
use super::extract::{Document, Path, Query};
use super::page::{Page, Paging};
use super::{Routes, Shared};
use crate::error::{ApiError, Result};
use crate::model::{Catalogs, Quotas, Role, Tenant, Time, check_name};
use crate::server::Server;
use crate::store::{Db, OPERATOR, Window};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_tenants, add_tenant)).routes(routes!(get_tenant, change_tenant))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Tenant)]
struct TenantView {
    name: String,
    created_at: Time,
    quotas: Quotas,
    catalogs: BTreeMap<String, CatalogView>,
}

/// A catalog's other settings may hold secrets, and are never shown.
#[derive(Serialize, ToSchema)]
struct CatalogView {
    root: String,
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
struct TenantRequest {
    #[schema(pattern = "^[a-z0-9][a-z0-9_-]{0,62}$")]
    name: String,
    /// Those that are to differ from their defaults.
    #[serde(default)]
    quotas: BTreeMap<String, u64>,
    /// Each with the keys of a catalog in `serac.toml`.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, BTreeMap<String, String>>)]
    catalogs: Catalogs,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TenantChange {
    /// Those that are to change.
    #[serde(default)]
    quotas: BTreeMap<String, u64>,
    /// Takes the place of all that the tenant has been given.
    #[schema(value_type = Option<BTreeMap<String, BTreeMap<String, String>>>)]
    catalogs: Option<Catalogs>,
}

fn claims(server: &Server, tenant: &Tenant) -> Result<Vec<(String, Claim)>> {
    let catalogs = tenant.all_catalogs(&server.home).into_iter();
    catalogs.map(|(name, keys)| Ok((name.clone(), Claim::new(&name, &keys)?))).collect()
}

fn view(server: &Server, tenant: Tenant) -> Result<TenantView> {
    let catalogs =
        claims(server, &tenant)?.into_iter().map(|(name, claim)| (name, CatalogView { root: claim.root })).collect();
    Ok(TenantView { name: tenant.name, created_at: tenant.created_at, quotas: tenant.quotas, catalogs })
}

/// Confinement keeps a tenant within its roots, which is worth nothing if another's lie there too.
async fn save_apart_from_others(server: &Server, db: &mut Db, tenant: &Tenant) -> Result<()> {
    tenant.catalogs.keys().try_for_each(|name| check_name("catalog", name))?;
    let own = claims(server, tenant)?;
    let is_own_folder = |name: &str| name == DEFAULT_CATALOG && tenant.has_own_folder_as_catalog();
    for (name, claim) in &own {
        let overlaps = |folder: &std::path::PathBuf| {
            std::path::absolute(folder).is_ok_and(|path| claim.overlaps(&path.to_string_lossy()))
        };
        if !is_own_folder(name) && (overlaps(&server.home) || overlaps(&server.compiled)) {
            return Err(ApiError::conflict(format!("the root of catalog `{name}` overlaps the server's home")));
        }
        if own.iter().any(|(_, other)| claim.holds_catalog_of(other)) {
            return Err(ApiError::conflict(format!("the root of catalog `{name}` holds a catalog's own file")));
        }
    }
    for other in db.tenants(Window::ALL).await?.iter().filter(|other| other.name != tenant.name) {
        for ((name, claim), (_, theirs)) in
            claims(server, other)?.iter().flat_map(|theirs| own.iter().map(move |ours| (ours, theirs)))
        {
            let problem = match () {
                () if claim.shares_files_with(theirs) => "has a root that overlaps one",
                () if claim.holds_catalog_of(theirs) => "has a root that holds the file of one",
                () if theirs.holds_catalog_of(claim) => "has its file in the root of one",
                () if claim.shares_tables_with(theirs) => "would share its tables with one",
                () => continue,
            };
            return Err(ApiError::conflict(format!("catalog `{name}` {problem} of the tenant `{}`", other.name)));
        }
    }
    std::fs::create_dir_all(tenant.folder(&server.home))?;
    db.save_tenant(tenant).await
}

/// List tenants
#[utoipa::path(get, path = "/tenants", tag = "tenants", params(Paging), responses((status = 200, description = "OK", body = Page<TenantView>)))]
async fn list_tenants(
    _: ByOperator,
    State(server): Shared,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<TenantView>>> {
    let tenants = server.store.read().await?.tenants(paging.window()?).await?;
    let views = tenants.into_iter().map(|tenant| view(&server, tenant)).collect::<Result<_>>()?;
    Ok(Json(paging.page(views, |view| view.name.clone())))
}

/// Make a tenant, and its first token
#[utoipa::path(post, path = "/tenants", tag = "tenants", request_body = TenantRequest, responses((status = 201, description = "Made", body = NewTenant)))]
async fn add_tenant(
    _: ByOperator,
    State(server): Shared,
    Document(TenantRequest { name, quotas, catalogs }): Document<TenantRequest>,
) -> Result<(StatusCode, Json<NewTenant>)> {
    check_name("tenant", &name)?;
    let tenant = Tenant { name, created_at: Time::now(), quotas: Quotas::default().changed(&quotas)?, catalogs };
    let mut db = server.store.lock(OPERATOR).await?;
    if db.find_tenant(&tenant.name).await?.is_some() {
        let message = format!("there is already a tenant `{}`", tenant.name);
        return Err(ApiError::new(StatusCode::CONFLICT, ErrorKind::AlreadyExists, message));
    }
    save_apart_from_others(&server, &mut db, &tenant).await?;
    let (_, token) = db.add_token(Some(&tenant.name), Role::Admin, "first".into()).await?;
    db.commit().await?;
    Ok((StatusCode::CREATED, Json(NewTenant { tenant: view(&server, tenant)?, token })))
}

/// Get a tenant
#[utoipa::path(get, path = "/tenants/{name}", tag = "tenants", responses((status = 200, description = "OK", body = TenantView)))]
async fn get_tenant(_: ByOperator, State(server): Shared, Path(name): Path<String>) -> Result<Json<TenantView>> {
    view(&server, server.store.read().await?.tenant(&name).await?).map(Json)
}

/// Change a tenant's quotas or catalogs
#[utoipa::path(
    patch, path = "/tenants/{name}", tag = "tenants", request_body = TenantChange,
    responses((status = 200, description = "OK", body = TenantView))
)]
async fn change_tenant(
    _: ByOperator,
    State(server): Shared,
    Path(name): Path<String>,
    Document(TenantChange { quotas, catalogs }): Document<TenantChange>,
) -> Result<Json<TenantView>> {
    let mut db = server.store.lock(OPERATOR).await?;
    let mut tenant = db.tenant(&name).await?;
    tenant.quotas = tenant.quotas.changed(&quotas)?;
    match catalogs {
        Some(catalogs) => {
            tenant.catalogs = catalogs;
            save_apart_from_others(&server, &mut db, &tenant).await?;
        }
        None => db.save_tenant(&tenant).await?,
    }
    db.commit().await?;
    server.events.queue_changed.notify_one();
    view(&server, tenant).map(Json)
}
