//! A tenant's components, or for the operator the shared ones.

mod release;
mod upload;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::auth::Caller;
use super::extract::{Path, Query};
use super::page::{Page, Paging};
use super::{Routes, Shared};
use crate::error::{ApiError, Result};
use crate::model::{Component, OPERATOR, Reference, Role, Version};
use crate::server::Server;
use crate::store::{Db, Window};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_components))
        .routes(routes!(get_component, upload::upload_component, delete_component))
        .routes(routes!(release::promote_component))
        .routes(routes!(release::roll_back_component))
        .routes(routes!(delete_version))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Component)]
pub struct ComponentView {
    name: String,
    /// What a task gets that names no version.
    promoted: Option<u32>,
    /// What a rollback would promote.
    previous: Option<u32>,
    /// Newest first.
    versions: Vec<Version>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Whose {
    /// Those that the operator publishes to all tenants, in place of one's own.
    #[serde(default)]
    shared: bool,
}

impl Whose {
    fn owner(&self, caller: Caller) -> Result<String> {
        let own = caller.into_owner(Role::Read)?;
        Ok(if self.shared { OPERATOR.into() } else { own.name.clone() })
    }
}

impl From<Component> for ComponentView {
    fn from(component: Component) -> Self {
        let promoted = component.promoted();
        let previous = component.previous();
        Self { name: component.name, promoted, previous, versions: component.versions.into_iter().rev().collect() }
    }
}

/// List components
#[utoipa::path(get, path = "/components", tag = "components", params(Whose, Paging), responses((status = 200, description = "OK", body = Page<ComponentView>)))]
async fn list_components(
    caller: Caller,
    State(server): Shared,
    Query(whose): Query<Whose>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ComponentView>>> {
    let components = server.store.read().await?.components(&whose.owner(caller)?, paging.window()?).await?;
    Ok(Json(paging.page(components.into_iter().map(ComponentView::from).collect(), |view| view.name.clone())))
}

/// Get a component's versions
#[utoipa::path(get, path = "/components/{name}", tag = "components", params(Whose), responses((status = 200, description = "OK", body = ComponentView)))]
async fn get_component(
    caller: Caller,
    Query(whose): Query<Whose>,
    State(server): Shared,
    Path(name): Path<String>,
) -> Result<Json<ComponentView>> {
    Ok(Json(server.store.read().await?.component(&whose.owner(caller)?, &name).await?.into()))
}

/// Delete every version of a component that no workload uses
#[utoipa::path(delete, path = "/components/{name}", tag = "components", responses((status = 204, description = "Deleted")))]
async fn delete_component(caller: Caller, State(server): Shared, Path(name): Path<String>) -> Result<StatusCode> {
    delete(&server, &caller.into_owner(Role::Write)?.name, &name, None).await
}

/// Delete a version that is neither promoted nor pinned
#[utoipa::path(delete, path = "/components/{name}/versions/{version}", tag = "components", responses((status = 204, description = "Deleted")))]
async fn delete_version(
    caller: Caller,
    State(server): Shared,
    Path((name, version)): Path<(String, u32)>,
) -> Result<StatusCode> {
    delete(&server, &caller.into_owner(Role::Write)?.name, &name, Some(version)).await
}

/// With no version, all of them.
async fn delete(server: &Server, owner: &str, name: &str, version: Option<u32>) -> Result<StatusCode> {
    let mut db = server.store.lock(owner).await?;
    let mut component = db.component(owner, name).await?;
    let doomed: Vec<_> =
        component.versions.iter().filter(|each| version.is_none_or(|only| only == each.version)).cloned().collect();
    match version {
        Some(number) if doomed.is_empty() => return Err(ApiError::missing("version", format!("{name}@{number}"))),
        Some(number) if component.promoted() == version => {
            return Err(ApiError::conflict(format!("`{name}@{number}` is promoted; promote another version first")));
        }
        _ => check_unused(&mut db, owner, name, &doomed).await?,
    }
    doomed.iter().for_each(|each| component.remove(each.version));
    db.save_component(owner, &component).await?;
    let kept = db.components(owner, Window::ALL).await?;
    let is_kept = |digest: &str| kept.iter().flat_map(|other| &other.versions).any(|other| other.digest == digest);
    for each in doomed.iter().filter(|each| !is_kept(&each.digest)) {
        db.delete_component_file(owner, &each.digest).await?;
    }
    db.commit().await?;
    for each in &doomed {
        server.forget_component_file(owner, &each.digest).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

async fn check_unused(db: &mut Db, owner: &str, name: &str, versions: &[Version]) -> Result<()> {
    let component = Reference::to(owner, name);
    let is_doomed = |used: Reference| {
        used.is_to_same_component(component) && versions.iter().any(|each| Some(each.version) == used.version)
    };
    for user in db.workloads_within_reach(owner).await? {
        let mut used = db.resolve_components(&user.tenant, &user.workload.outline()?, &[]).await?;
        used.extend(
            db.open_runs(&user.tenant, &user.workload.name).await?.into_iter().flat_map(|open| open.run.components),
        );
        if let Some(used) = used.iter().find(|used| is_doomed(used.pinned())) {
            return Err(ApiError::conflict(format!("the workload `{}` uses `{}`", user.shown, used.pinned())));
        }
    }
    Ok(())
}
