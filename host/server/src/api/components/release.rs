//! Changing the promoted version, once the workloads that follow it are seen to be valid with the other.

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ComponentView;
use crate::api::Shared;
use crate::api::auth::Caller;
use crate::api::extract::{Document, Path};
use crate::error::{ApiError, Result};
use crate::model::{Component, Reference, Role, Tenant};
use crate::server::Server;
use crate::store::User;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Promotion {
    version: u32,
    /// Goes on though a workload fails its validation, or all of them are pinned.
    #[serde(default)]
    force: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollback {
    /// Refuses unless this is the version that would be promoted.
    version: Option<u32>,
    /// As for a promotion.
    #[serde(default)]
    force: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Release {
    #[serde(flatten)]
    component: ComponentView,
    /// The workloads that now run the promoted version, since they name none.
    following: Vec<String>,
    pinned: Vec<Pin>,
}

#[derive(PartialEq, Serialize, ToSchema)]
struct Pin {
    workload: String,
    version: u32,
}

/// Who uses a component.
#[derive(Default)]
struct Uses {
    following: Vec<User>,
    pinned: Vec<Pin>,
}

impl Uses {
    async fn of(server: &Server, owner: &str, name: &str) -> Result<Self> {
        let mut uses = Self::default();
        for user in server.store.read().await?.workloads_within_reach(owner).await? {
            let mut follows = false;
            for written in user.workload.outline()?.components() {
                let own = Reference::parse(written)?.filter(|own| own.is_to_same_component(Reference::to(owner, name)));
                let pin = own.and_then(|own| own.version).map(|version| Pin { workload: user.shown.clone(), version });
                follows |= own.is_some() && pin.is_none();
                uses.pinned.extend(pin.filter(|pin| !uses.pinned.contains(pin)));
            }
            uses.following.extend(follows.then_some(user));
        }
        Ok(uses)
    }

    fn check_reached_by(&self, next: Reference<'_>) -> Result<()> {
        if self.pinned.is_empty()
            || !self.following.is_empty()
            || self.pinned.iter().any(|pin| Some(pin.version) == next.version)
        {
            return Ok(());
        }
        let pins: Vec<_> =
            self.pinned.iter().map(|pin| format!("`{}` to version {}", pin.workload, pin.version)).collect();
        Err(ApiError::conflict(format!(
            "nothing would run `{next}`, since every workload that uses it is pinned: {}. \
             Edit or roll back those workloads, or force it",
            pins.join(", ")
        )))
    }

    async fn validate_with(&self, server: &Server, owner: &Tenant, next: Reference<'_>) -> Result<()> {
        for User { tenant, workload, shown } in &self.following {
            let tenant = server.store.read().await?.tenant(tenant).await?;
            if tenant.is_suspended {
                continue;
            }
            let slot = server.load.admit_query(owner).await?;
            let validation = server.validate(&slot, &tenant, &workload.spec, Some(next)).await;
            let valid = validation.and_then(|validation| validation.into_result());
            valid.map_err(|error| error.context(format!("the workload `{shown}` is not valid with `{next}`")))?;
        }
        Ok(())
    }
}

/// `edit` is tried first to see which version it promotes.
async fn release(
    server: &Server,
    owner: &Tenant,
    name: &str,
    is_forced: bool,
    edit: impl Fn(&mut Component) -> Result<()>,
) -> Result<Json<Release>> {
    let known = server.store.read().await?.component(&owner.name, name).await?;
    let mut edited = known.clone();
    edit(&mut edited)?;
    let uses = Uses::of(server, &owner.name, name).await?;
    if !is_forced && edited.promoted() != known.promoted() {
        let next = Reference { version: edited.promoted(), ..Reference::to(&owner.name, name) };
        uses.check_reached_by(next)?;
        uses.validate_with(server, owner, next).await?;
    }

    let mut db = server.store.lock(&owner.name).await?;
    let mut component = db.component(&owner.name, name).await?;
    edit(&mut component)?;
    if component.promoted() != edited.promoted() {
        return Err(ApiError::conflict(format!("another version of `{name}` was promoted meanwhile")));
    }
    db.save_component(&owner.name, &component).await?;
    db.commit().await?;
    let following = uses.following.into_iter().map(|user| user.shown).collect();
    Ok(Json(Release { component: component.into(), following, pinned: uses.pinned }))
}

/// Make a version the one that unpinned tasks run, if their workloads are valid with it
#[utoipa::path(
    post, path = "/components/{name}/promote", tag = "components", request_body = Promotion,
    responses((status = 200, description = "OK", body = Release))
)]
pub async fn promote_component(
    caller: Caller,
    State(server): Shared,
    Path(name): Path<String>,
    Document(Promotion { version, force }): Document<Promotion>,
) -> Result<Json<Release>> {
    let promote = |component: &mut Component| {
        component.version(version).ok_or_else(|| ApiError::missing("version", format!("{name}@{version}")))?;
        component.promote(version);
        Ok(())
    };
    release(&server, &*caller.into_owner(Role::Write)?, &name, force, promote).await
}

/// Undo the latest promotion, with the same checks
#[utoipa::path(
    post, path = "/components/{name}/rollback", tag = "components", request_body = Option<Rollback>,
    responses((status = 200, description = "OK", body = Release))
)]
pub async fn roll_back_component(
    caller: Caller,
    State(server): Shared,
    Path(name): Path<String>,
    Document(Rollback { version, force }): Document<Rollback>,
) -> Result<Json<Release>> {
    let roll_back = |component: &mut Component| {
        let none = || ApiError::conflict(format!("no other version of `{name}` was promoted before"));
        let previous = component.previous().ok_or_else(none)?;
        if let Some(expected) = version.filter(|expected| *expected != previous) {
            return Err(ApiError::conflict(format!("a rollback would now promote version {previous}, not {expected}")));
        }
        component.promotions.pop();
        Ok(())
    };
    release(&server, &*caller.into_owner(Role::Write)?, &name, force, roll_back).await
}
