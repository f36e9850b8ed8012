//! A workload's earlier specs.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::ToSchema;

use super::WorkloadView;
use super::definition::{Edit, save};
use super::sent::Sent;
use crate::api::Shared;
use crate::api::auth::{Reader, Writer};
use crate::api::extract::{Document, Path, Query};
use crate::api::page::{Page, Paging};
use crate::error::{ApiError, Result};
use crate::model::Revision;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkloadRollback {
    /// By default the one before the current one, or before the one that that restores.
    revision: Option<u64>,
    /// Refuses unless the workload is at this revision.
    if_revision: Option<u64>,
}

/// List a workload's latest revisions, newest first
#[utoipa::path(get, path = "/workloads/{name}/revisions", tag = "workloads", params(Paging), responses((status = 200, description = "OK", body = Page<Revision>)))]
pub async fn list_revisions(
    Reader(tenant): Reader,
    State(server): Shared,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Revision>>> {
    let after = Some(paging.window()?.after).filter(|after| !after.is_empty()).map(str::parse::<u64>).transpose();
    let after = after.map_err(|_| ApiError::malformed("`after` must be a revision"))?;
    let mut db = server.store.read().await?;
    let workload = db.workload(&tenant.name, &name).await?;
    let mut revisions = db.revisions(&tenant.name, &workload).await?;
    revisions.retain(|each| after.is_none_or(|after| each.revision < after));
    Ok(Json(paging.page(revisions, |each| each.revision.to_string())))
}

/// Save an earlier revision's spec as a new revision, if it is still valid. Rows and progress stay as they are
#[utoipa::path(
    post, path = "/workloads/{name}/rollback", tag = "workloads", request_body = Option<WorkloadRollback>,
    responses((status = 200, description = "OK", body = WorkloadView))
)]
pub async fn roll_back_workload(
    Writer(tenant): Writer,
    State(server): Shared,
    Path(name): Path<String>,
    Document(WorkloadRollback { revision, if_revision }): Document<WorkloadRollback>,
) -> Result<Json<WorkloadView>> {
    let mut db = server.store.read().await?;
    let workload = db.workload(&tenant.name, &name).await?;
    let kept = db.revisions(&tenant.name, &workload).await?;
    drop(db);
    let restored = match revision {
        Some(number) => kept
            .into_iter()
            .find(|each| each.revision == number)
            .ok_or_else(|| ApiError::missing("revision", number))?,
        None => {
            let standing = workload.restored_from.unwrap_or(workload.revision);
            let before = kept.into_iter().find(|each| each.revision < standing && each.spec != workload.spec);
            before.ok_or_else(|| ApiError::conflict(format!("`{name}` has no earlier revision to go back to")))?
        }
    };
    if restored.spec == workload.spec {
        return Err(ApiError::conflict(format!("`{name}` already has the spec of revision {}", restored.revision)));
    }
    let edit = Edit {
        if_revision: if_revision.or(Some(workload.revision)),
        key: None,
        restored_from: Some(restored.revision),
    };
    let sent = Sent::again(&server, &tenant, &name, restored.spec).await?;
    save(&server, &tenant, sent, edit).await.map(|(_, view)| view)
}
