//! Catalogs, namespaces, tables and snapshots.

use axum::Json;
use axum::extract::State;
use serac_core::TableName;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::auth::Reader;
use super::extract::{Path, Query};
use super::page::{Named, Page, Paging};
use super::{Routes, Shared};
use crate::error::{ApiError, Result};
use crate::protocol::{Snapshot, TableDetail};
use crate::store::Window;
use crate::worker::Job;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_catalogs))
        .routes(routes!(list_namespaces))
        .routes(routes!(list_tables))
        .routes(routes!(get_table))
        .routes(routes!(list_snapshots))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Parent {
    /// Lists the namespaces in this one.
    parent: Option<String>,
}

/// List catalogs
#[utoipa::path(get, path = "/catalogs", tag = "tables", params(Paging), responses((status = 200, description = "OK", body = Page<Named>)))]
async fn list_catalogs(
    Reader(tenant): Reader,
    State(server): Shared,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Named>>> {
    paging.page_of_names(tenant.all_catalogs(&server.home).into_keys().collect()).map(Json)
}

/// List namespaces
#[utoipa::path(
    get, path = "/catalogs/{catalog}/namespaces", tag = "tables", params(Parent, Paging),
    responses((status = 200, description = "OK", body = Page<Named>))
)]
async fn list_namespaces(
    Reader(tenant): Reader,
    State(server): Shared,
    Path(catalog): Path<String>,
    Query(Parent { parent }): Query<Parent>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Named>>> {
    let names = server.query(&tenant, Job::Namespaces { catalog, parent }).await.map_err(ApiError::about_the_path)?;
    paging.page_of_names(names).map(Json)
}

/// List tables
#[utoipa::path(
    get, path = "/catalogs/{catalog}/namespaces/{namespace}/tables", tag = "tables", params(Paging),
    responses((status = 200, description = "OK", body = Page<Named>))
)]
async fn list_tables(
    Reader(tenant): Reader,
    State(server): Shared,
    Path((catalog, namespace)): Path<(String, String)>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Named>>> {
    let names = server.query(&tenant, Job::Tables { catalog, namespace }).await.map_err(ApiError::about_the_path)?;
    paging.page_of_names(names).map(Json)
}

/// Describe a table, with each task's position in it
#[utoipa::path(
    get, path = "/catalogs/{catalog}/namespaces/{namespace}/tables/{table}", tag = "tables",
    responses((status = 200, description = "OK", body = TableDetail))
)]
async fn get_table(
    Reader(tenant): Reader,
    State(server): Shared,
    Path((catalog, namespace, table)): Path<(String, String, String)>,
) -> Result<Json<TableDetail>> {
    let workloads = server.store.read().await?.workloads(&tenant.name, Window::ALL).await?;
    let specs = workloads.into_iter().map(|workload| workload.spec).collect();
    let job = Job::Table { name: TableName { catalog, namespace, name: table }, specs };
    server.query(&tenant, job).await.map(Json).map_err(ApiError::about_the_path)
}

/// List a table's snapshots, newest first
#[utoipa::path(
    get, path = "/catalogs/{catalog}/namespaces/{namespace}/tables/{table}/snapshots", tag = "tables", params(Paging),
    responses((status = 200, description = "OK", body = Page<Snapshot>))
)]
async fn list_snapshots(
    Reader(tenant): Reader,
    State(server): Shared,
    Path((catalog, namespace, table)): Path<(String, String, String)>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Snapshot>>> {
    let window = paging.window()?;
    let after =
        Some(window.after).filter(|id| !id.is_empty()).map(str::parse).transpose().map_err(ApiError::malformed)?;
    let job =
        Job::Snapshots { name: TableName { catalog, namespace, name: table }, after, limit: window.limit as usize };
    let snapshots = server.query(&tenant, job).await.map_err(ApiError::about_the_path)?;
    Ok(Json(paging.page(snapshots, |snapshot: &Snapshot| snapshot.id.to_string())))
}
