use axum::Json;
use axum::extract::State;
use chrono::{Datelike, NaiveDate};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::auth::{Caller, Reader};
use super::extract::Query;
use super::page::{Page, Paging};
use super::tokens::OfTenant;
use super::{Routes, Shared};
use crate::error::{ApiError, Result};
use crate::model::{DailyUsage, Time};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_usage)).routes(routes!(get_storage))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Days {
    /// The first day, in UTC.
    #[param(format = Date)]
    from: Option<String>,
    /// The last day.
    #[param(format = Date)]
    to: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Storage {
    bytes: u64,
    quota: u64,
    /// When its files were last listed. What it has written since is counted too.
    measured_at: Option<Time>,
}

/// What the tenant has stored
#[utoipa::path(get, path = "/storage", tag = "tenants", responses((status = 200, description = "OK", body = Storage)))]
async fn get_storage(Reader(tenant): Reader, State(server): Shared) -> Result<Json<Storage>> {
    let mut stored = server.store.read().await?.stored(&tenant.name).await?;
    if stored.is_worth_measuring() {
        let _slot = server.load.admit_query(&tenant).await?;
        stored = server.measure(&tenant).await?;
    }
    Ok(Json(Storage { bytes: stored.bytes, quota: tenant.quotas.stored_bytes, measured_at: stored.measured_at }))
}

fn day(text: &str) -> Result<String> {
    let day = text.parse::<NaiveDate>().ok().filter(|day| (0..=9999).contains(&day.year()));
    day.map(|day| day.to_string())
        .ok_or_else(|| ApiError::malformed(format!("`{text}` is not a day, such as 2026-01-31")))
}

/// Usage by day and tenant, oldest first
#[utoipa::path(
    get, path = "/usage", tag = "tenants", params(OfTenant, Days, Paging),
    responses((status = 200, description = "OK", body = Page<DailyUsage>))
)]
async fn list_usage(
    caller: Caller,
    State(server): Shared,
    Query(OfTenant { tenant }): Query<OfTenant>,
    Query(Days { from, to }): Query<Days>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<DailyUsage>>> {
    let first = day(from.as_deref().unwrap_or("0000-01-01"))?;
    let last = day(to.as_deref().unwrap_or("9999-12-31"))?;
    let tenant = caller.subject(tenant.as_deref())?;
    let days = server.store.read().await?.daily_usage(tenant, [&first, &last], paging.window()?).await?;
    Ok(Json(paging.page(days, |each| format!("{}/{}", each.day, each.tenant))))
}
