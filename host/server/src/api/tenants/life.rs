//! Suspending, resuming and deleting a tenant.

use std::io;
use std::path::Path as FilePath;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serac_core::{Cancellation, new_run_id};
use serde::Deserialize;
use utoipa::IntoParams;

use super::TenantView;
use crate::api::Shared;
use crate::api::auth::ByOperator;
use crate::api::extract::{Path, Query};
use crate::error::{ApiError, Result};
use crate::model::{OPERATOR, Tenant, Time};
use crate::scheduler::Queue;
use crate::server::Server;
use crate::store::Window;
use crate::worker::{Ended, Job, Worker};

/// A task that does not stop is killed well within this.
const STOP_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Deletion {
    /// Also deletes its tables, every file below its own catalogs' roots, and its replication slots.
    #[serde(default)]
    purge: bool,
}

async fn set_suspended(server: &Server, name: &str, is_suspended: bool) -> Result<Tenant> {
    let mut db = server.store.lock(OPERATOR).await?;
    let tenant = Tenant { is_suspended, ..db.tenant(name).await? };
    db.save_tenant(&tenant).await?;
    db.commit().await?;
    let mut queue = Queue::lock(server, name).await?;
    if is_suspended {
        queue.cancel_all("Cancelled, since the tenant is suspended").await?;
    } else {
        queue.forget_sources().await?;
    }
    queue.commit().await.map(|()| tenant)
}

/// Refuse a tenant's requests, end its work, and start none of its workloads
#[utoipa::path(post, path = "/tenants/{name}/suspend", tag = "tenants", responses((status = 200, description = "OK", body = TenantView)))]
pub async fn suspend_tenant(
    _: ByOperator,
    State(server): Shared,
    Path(name): Path<String>,
) -> Result<Json<TenantView>> {
    TenantView::of(&server, set_suspended(&server, &name, true).await?).map(Json)
}

/// Let a suspended tenant work again
#[utoipa::path(post, path = "/tenants/{name}/resume", tag = "tenants", responses((status = 200, description = "OK", body = TenantView)))]
pub async fn resume_tenant(_: ByOperator, State(server): Shared, Path(name): Path<String>) -> Result<Json<TenantView>> {
    TenantView::of(&server, set_suspended(&server, &name, false).await?).map(Json)
}

/// Delete a tenant. If that fails it is left suspended, and can be deleted again
#[utoipa::path(delete, path = "/tenants/{name}", tag = "tenants", params(Deletion), responses((status = 204, description = "Deleted")))]
pub async fn delete_tenant(
    _: ByOperator,
    State(server): Shared,
    Path(name): Path<String>,
    Query(Deletion { purge }): Query<Deletion>,
) -> Result<StatusCode> {
    let tenant = set_suspended(&server, &name, true).await?;
    // It goes on if the client hangs up.
    let delete = async move {
        wait_until_idle(&server, &name).await?;
        if purge {
            purge_data(&server, &tenant).await?;
        }
        remove_folders(&server, &tenant, purge).await?;
        let mut db = server.store.lock(&name).await?;
        db.delete_tenant(&name).await?;
        db.commit().await
    };
    tokio::spawn(delete).await.map_err(ApiError::internal)?.map(|()| StatusCode::NO_CONTENT)
}

/// A run whose lease has run out has no server, and so no worker.
async fn wait_until_idle(server: &Server, name: &str) -> Result<()> {
    let wait = async {
        // No server says which queries it has, so each gets the time to see the suspension.
        tokio::time::sleep(2 * Server::SUSPENSION_LOOK).await;
        while server.store.read().await?.has_leased_run(name, Time::now().millis()).await? {
            tokio::time::sleep(Server::SUSPENSION_LOOK).await;
        }
        Ok(())
    };
    let late = |_| ApiError::conflict("a run of the tenant has not stopped yet; it is suspended, so try again");
    tokio::time::timeout(STOP_PATIENCE, wait).await.map_err(late)?
}

async fn purge_data(server: &Server, tenant: &Tenant) -> Result<()> {
    // An earlier try may have removed it.
    std::fs::create_dir_all(tenant.folder(&server.home))?;
    let workloads = server.store.read().await?.workloads(&tenant.name, Window::ALL).await?;
    let job = Job::Purge { specs: workloads.into_iter().map(|workload| workload.spec).collect() };
    let worker = Worker { server, tenant, compute: server.settings.compute(None)?, time: server.settings.run_timeout };
    match worker.run(job, &Cancellation::default()).await.0 {
        Ended::Done(()) => Ok(()),
        Ended::Failed(cause) | Ended::CutOff { cause, .. } => {
            Err(ApiError::from(cause).context("the tenant is suspended, and not deleted, since its purge failed"))
        }
    }
}

/// Tables that are kept are moved aside, where a later tenant of this name does not find them.
async fn remove_folders(server: &Server, tenant: &Tenant, purge: bool) -> Result<()> {
    let folder = tenant.folder(&server.home);
    let aside = server.home.join("deleted").join(format!("{}-{}", tenant.name, new_run_id()));
    let caches = [server.copies_folder(&tenant.name), server.compiled_folder(&tenant.name), folder.join("cache")];
    let remove = move || {
        caches.iter().try_for_each(|cache| remove_if_there(cache))?;
        if purge || !folder.exists() {
            return remove_if_there(&folder);
        }
        std::fs::create_dir_all(aside.parent().unwrap_or(&aside))?;
        std::fs::rename(folder, aside)
    };
    Ok(tokio::task::spawn_blocking(remove).await.map_err(ApiError::internal)??)
}

fn remove_if_there(folder: &FilePath) -> io::Result<()> {
    std::fs::remove_dir_all(folder)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
