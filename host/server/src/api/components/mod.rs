mod upload;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::auth::{Reader, Writer};
use super::extract::{Document, Path, Query};
use super::page::{Page, Paging};
use super::{Routes, Shared};
use crate::error::{ApiError, Result};
use crate::model::{Component, Reference, Tenant, Version};
use crate::server::Server;
use crate::store::{Db, Window};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_components))
        .routes(routes!(get_component, upload::upload_component, delete_component))
        .routes(routes!(promote_component))
        .routes(routes!(roll_back_component))
        .routes(routes!(delete_version))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Component)]
struct ComponentView {
    name: String,
    /// What a task gets that names no version.
    promoted: Option<u32>,
    /// What a rollback would promote.
    previous: Option<u32>,
    /// Newest first.
    versions: Vec<Version>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Promotion {
    version: u32,
}

impl From<Component> for ComponentView {
    fn from(component: Component) -> Self {
        let promoted = component.promoted();
        let previous = component.previous();
        Self { name: component.name, promoted, previous, versions: component.versions.into_iter().rev().collect() }
    }
}

/// List components
#[utoipa::path(get, path = "/components", tag = "components", params(Paging), responses((status = 200, description = "OK", body = Page<ComponentView>)))]
async fn list_components(
    Reader(tenant): Reader,
    State(server): Shared,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ComponentView>>> {
    let components = server.store.read().await?.components(&tenant.name, paging.window()?).await?;
    Ok(Json(paging.page(components.into_iter().map(ComponentView::from).collect(), |view| view.name.clone())))
}

/// Get a component's versions
#[utoipa::path(get, path = "/components/{name}", tag = "components", responses((status = 200, description = "OK", body = ComponentView)))]
async fn get_component(
    Reader(tenant): Reader,
    State(server): Shared,
    Path(name): Path<String>,
) -> Result<Json<ComponentView>> {
    Ok(Json(server.store.read().await?.component(&tenant.name, &name).await?.into()))
}

/// Make a version the one that unpinned tasks run
#[utoipa::path(
    post, path = "/components/{name}/promote", tag = "components", request_body = Promotion,
    responses((status = 200, description = "OK", body = ComponentView))
)]
async fn promote_component(
    Writer(tenant): Writer,
    State(server): Shared,
    Path(name): Path<String>,
    Document(Promotion { version }): Document<Promotion>,
) -> Result<Json<ComponentView>> {
    let promote = |component: &mut Component| {
        component.version(version).ok_or_else(|| ApiError::missing("version", format!("{name}@{version}")))?;
        component.promote(version);
        Ok(())
    };
    change(&server, &tenant, &name, promote).await
}

/// Undo the latest promotion
#[utoipa::path(post, path = "/components/{name}/rollback", tag = "components", responses((status = 200, description = "OK", body = ComponentView)))]
async fn roll_back_component(
    Writer(tenant): Writer,
    State(server): Shared,
    Path(name): Path<String>,
) -> Result<Json<ComponentView>> {
    let roll_back = |component: &mut Component| {
        component
            .previous()
            .ok_or_else(|| ApiError::conflict(format!("no other version of `{name}` was promoted before")))?;
        component.promotions.pop();
        Ok(())
    };
    change(&server, &tenant, &name, roll_back).await
}

async fn change(
    server: &Server,
    tenant: &Tenant,
    name: &str,
    edit: impl FnOnce(&mut Component) -> Result<()>,
) -> Result<Json<ComponentView>> {
    let mut db = server.store.lock(&tenant.name).await?;
    let mut component = db.component(&tenant.name, name).await?;
    edit(&mut component)?;
    db.save_component(&tenant.name, &component).await?;
    db.commit().await.map(|()| Json(component.into()))
}

/// Delete every version of a component that no workload uses
#[utoipa::path(delete, path = "/components/{name}", tag = "components", responses((status = 204, description = "Deleted")))]
async fn delete_component(
    Writer(tenant): Writer,
    State(server): Shared,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    delete(&server, &tenant, Reference { name: &name, version: None }).await
}

/// Delete a version that is neither promoted nor pinned
#[utoipa::path(delete, path = "/components/{name}/versions/{version}", tag = "components", responses((status = 204, description = "Deleted")))]
async fn delete_version(
    Writer(tenant): Writer,
    State(server): Shared,
    Path((name, version)): Path<(String, u32)>,
) -> Result<StatusCode> {
    delete(&server, &tenant, Reference { name: &name, version: Some(version) }).await
}

/// With no version, all of them.
async fn delete(server: &Server, tenant: &Tenant, Reference { name, version }: Reference<'_>) -> Result<StatusCode> {
    let mut db = server.store.lock(&tenant.name).await?;
    let mut component = db.component(&tenant.name, name).await?;
    let doomed: Vec<_> =
        component.versions.iter().filter(|each| version.is_none_or(|only| only == each.version)).cloned().collect();
    match version {
        Some(number) if doomed.is_empty() => return Err(ApiError::missing("version", format!("{name}@{number}"))),
        Some(number) if component.promoted() == version => {
            return Err(ApiError::conflict(format!("`{name}@{number}` is promoted; promote another version first")));
        }
        _ => check_unused(&mut db, tenant, name, &doomed).await?,
    }
    doomed.iter().for_each(|each| component.remove(each.version));
    db.save_component(&tenant.name, &component).await?;
    let kept = db.components(&tenant.name, Window::ALL).await?;
    let is_kept = |digest: &str| kept.iter().flat_map(|other| &other.versions).any(|other| other.digest == digest);
    for each in doomed.iter().filter(|each| !is_kept(&each.digest)) {
        db.delete_component_file(&tenant.name, &each.digest).await?;
    }
    db.commit().await?;
    for each in &doomed {
        server.forget_component_file(&each.digest).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

async fn check_unused(db: &mut Db, tenant: &Tenant, name: &str, versions: &[Version]) -> Result<()> {
    for workload in db.workloads(&tenant.name, Window::ALL).await? {
        let mut used = db.resolve_components(&tenant.name, &workload.outline()?, &[]).await?;
        used.extend(db.open_runs(&tenant.name, &workload.name).await?.into_iter().flat_map(|open| open.run.components));
        if let Some(used) =
            used.iter().find(|used| used.name == name && versions.iter().any(|each| each.version == used.version))
        {
            return Err(ApiError::conflict(format!("the workload `{}` uses `{name}@{}`", workload.name, used.version)));
        }
    }
    Ok(())
}
