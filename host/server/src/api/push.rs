//! Rows that come in a request's body. The server only puts the body on disk, for a worker to read.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use utoipa_axum::routes;

use super::auth::Pusher;
use super::extract::{Binary, IdempotencyKey, Path, Query};
use super::{Routes, Shared, large_body};
use crate::error::{ApiError, Result};
use crate::script::Loaded;
use crate::worker::{Job, Process, PushJob};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(push_rows))
}

/// Append a file's rows to a table in one commit, and create the table if there is none
///
/// The query may also have any option of `serac load`.
#[utoipa::path(
    post, path = "/tables/{table}/rows", tag = "tables",
    params(
        ("table" = String, Path, description = "A name as SQL writes it"),
        ("name" = Option<String>, Query, description = "What messages call the file"),
        ("Idempotency-Key" = Option<String>, Header, nullable = false, description = "With it, the rows land once"),
    ),
    request_body(content(
        (String = "text/csv"),
        (String = "application/x-ndjson"),
        (Binary = "application/vnd.apache.parquet"),
        (Binary = "application/vnd.apache.arrow.stream"),
        (Binary = "application/octet-stream"),
        (Object = "multipart/form-data"),
    )),
    responses((status = 200, description = "OK", body = Loaded))
)]
async fn push_rows(
    Pusher(tenant): Pusher,
    State(server): Shared,
    Path(table): Path<String>,
    Query(query): Query<Vec<(String, String)>>,
    IdempotencyKey(key): IdempotencyKey,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Loaded>> {
    let chunks = large_body::chunks(&server, &tenant, body)?;
    let (_turn, earlier) = server.take_key(&tenant, key.as_deref()).await?;
    let slot = server.load.admit_query(&tenant).await?;
    let mut process = Process::start(&server, &tenant)?;
    let body = process.folder().join("body");
    tokio::select! {
        saved = large_body::save(chunks, &body) => saved?,
        () = server.suspension(&tenant) => return Err(ApiError::suspended()),
    }
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).map(String::from);
    let job = Job::Push(PushJob { table, body, content_type, query, key, earlier });
    server.query_with(&slot, &tenant, &mut process, job, &mut ()).await.map(Json)
}
