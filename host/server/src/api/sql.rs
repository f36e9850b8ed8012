use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::auth::{Caller, Reader};
use super::extract::Document;
use super::{Routes, Shared};
use crate::SqlAnswer;
use crate::error::{ApiError, Result};
use crate::limits::{RESULT_ROWS, SQL_BYTES};
use crate::model::Role;
use crate::worker::{Job, SqlJob};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(run_sql))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SqlRequest {
    /// Statements, separated by `;`. Each commits by itself, and a `SET` or `USE` lasts for this request.
    #[schema(example = "SELECT 1 AS one")]
    sql: String,
    /// The text that each `:name` stands for. It is never read as SQL.
    #[serde(default)]
    parameters: BTreeMap<String, String>,
    catalog: Option<String>,
    namespace: Option<String>,
    /// With it, a result that is too large is cut instead of refused.
    #[schema(minimum = 1, maximum = 10000)]
    max_rows: Option<usize>,
}

/// Run SQL
#[utoipa::path(post, path = "/sql", tag = "sql", request_body = SqlRequest, responses((status = 200, description = "OK", body = SqlAnswer)))]
async fn run_sql(
    Reader(tenant): Reader,
    caller: Caller,
    State(server): Shared,
    Document(SqlRequest { sql, parameters, catalog, namespace, max_rows }): Document<SqlRequest>,
) -> Result<Json<SqlAnswer>> {
    if sql.len() > SQL_BYTES {
        return Err(ApiError::too_large(format!("the SQL is longer than {} KiB", SQL_BYTES >> 10)));
    }
    if max_rows.is_some_and(|rows| !(1..=RESULT_ROWS).contains(&rows)) {
        return Err(ApiError::malformed(format!("`max_rows` must be from 1 to {RESULT_ROWS}")));
    }
    let job = SqlJob { sql, parameters, catalog, namespace, max_rows, may_write: caller.role >= Role::Write };
    server.query(&tenant, Job::Sql(job)).await.map(Json)
}
