//! Running a script.

mod accept;
mod answer;
mod parts;

use std::collections::BTreeMap;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Version};
use axum::response::Response;
use serac_core::results::ResultFormat;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use self::answer::{Admitted, Running};
use self::parts::{Files, SqlParts};
use super::auth::{Caller, Reader};
use super::extract::{self, Binary, IdempotencyKey};
use super::{Routes, Shared, large_body};
use crate::error::{ApiError, Result};
use crate::limits::{RESULT_ROWS, SQL_BYTES};
use crate::model::Role;
use crate::script::SqlAnswer;
use crate::worker::{AnswerForm, SqlJob};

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
    /// With it, a JSON result that is too large is cut instead of refused.
    #[schema(minimum = 1, maximum = 10000)]
    max_rows: Option<usize>,
    /// For CSV: a byte order mark, and a `'` before text that a spreadsheet would take for a formula.
    #[serde(default)]
    for_spreadsheet: bool,
}

impl SqlRequest {
    fn form(&self, headers: &HeaderMap, version: Version) -> Result<AnswerForm> {
        if self.sql.len() > SQL_BYTES {
            return Err(ApiError::too_large(format!("the SQL is longer than {} KiB", SQL_BYTES >> 10)));
        }
        if self.max_rows.is_some_and(|rows| !(1..=RESULT_ROWS).contains(&rows)) {
            return Err(ApiError::malformed(format!("`max_rows` must be from 1 to {RESULT_ROWS}")));
        }
        let form = accept::preferred(headers)?;
        let problem = match form {
            AnswerForm::Document if !self.for_spreadsheet => return Ok(form),
            _ if self.for_spreadsheet && form != AnswerForm::File(ResultFormat::Csv) => "`for_spreadsheet` is for CSV",
            _ if self.max_rows.is_some() => "`max_rows` is for a JSON answer; add a LIMIT instead",
            _ if version < Version::HTTP_11 => "a streamed result needs HTTP/1.1, or a failure would pass for its end",
            _ if self.for_spreadsheet => return Ok(AnswerForm::File(ResultFormat::SpreadsheetCsv)),
            _ => return Ok(form),
        };
        Err(ApiError::malformed(problem))
    }
}

/// Run SQL
///
/// `Accept` chooses the form of the last statement's rows. All but JSON are streamed, and may be of any size.
#[utoipa::path(
    post, path = "/sql", tag = "sql", 
    request_body(content((SqlRequest = "application/json"), (SqlParts = "multipart/form-data"))),
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "With it, each statement is committed once")),
    responses(
        (status = 200, description = "OK", content(
            (SqlAnswer = "application/json"),
            (String = "text/csv"),
            (String = "application/x-ndjson"),
            (Binary = "application/vnd.apache.arrow.stream"),
            (Binary = "application/vnd.apache.parquet"),
            (Binary = "application/vnd.serac.script"),
        )),
        (status = 204, description = "A file was asked for, and the last statement gives no rows"),
    )
)]
async fn run_sql(
    Reader(tenant): Reader,
    caller: Caller,
    State(server): Shared,
    IdempotencyKey(key): IdempotencyKey,
    headers: HeaderMap,
    version: Version,
    body: Body,
) -> Result<Response> {
    let (request, files, admitted) = match parts::boundary(&headers) {
        None => (extract::document::<SqlRequest>(body).await?, Files::default(), None),
        // The place comes before the body, so that it bounds what a tenant's requests hold on disk.
        Some(boundary) => {
            let chunks = large_body::chunks(&server, &tenant, body)?;
            let admitted = Admitted::new(&server, &tenant, key.as_deref()).await?;
            let (request, files) = tokio::select! {
                received = parts::receive(chunks, boundary, admitted.process.folder()) => received?,
                () = server.suspension(&tenant) => return Err(ApiError::suspended()),
            };
            (request, files, Some(admitted))
        }
    };
    let form = request.form(&headers, version)?;
    let mut admitted = match admitted {
        Some(admitted) => admitted,
        None => Admitted::new(&server, &tenant, key.as_deref()).await?,
    };
    let SqlRequest { sql, parameters, catalog, namespace, max_rows, .. } = request;
    let job = SqlJob {
        sql,
        parameters,
        data: files.data,
        typed_parameters: files.parameters,
        catalog,
        namespace,
        max_rows,
        may_write: caller.role.includes(Role::Write),
        form,
        key,
        earlier: std::mem::take(&mut admitted.earlier),
    };
    Running::start(server, tenant, job, admitted).answer(form).await
}
