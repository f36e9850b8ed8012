//! Rows that come in a request's body. The server only puts the body on disk, for a worker to read.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use futures::{Stream, StreamExt};
use serac_core::ErrorKind;
use tokio::io::{AsyncWriteExt, BufWriter};
use utoipa_axum::routes;

use super::auth::Pusher;
use super::extract::{self, Binary, IdempotencyKey, Path, Query};
use super::{Routes, Shared};
use crate::error::{ApiError, Result};
use crate::script::Loaded;
use crate::server::Server;
use crate::worker::{Job, Process, PushJob};

const WRITE_BYTES: usize = 256 << 10;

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
    let limits = [
        (server.settings.max_push, "the server's `max_push`"),
        (tenant.quotas.temporary_bytes, "the quota `temporary_bytes`"),
    ];
    let (most_bytes, limit) = limits[0].min(limits[1]);
    let name_limit =
        |error: ApiError| if error.status == StatusCode::PAYLOAD_TOO_LARGE { error.context(limit) } else { error };
    let chunks = extract::chunks(body, most_bytes).map_err(name_limit)?;
    let (_turn, earlier) = server.take_key(&tenant, key.as_deref()).await?;
    let slot = server.load.admit_query(&tenant).await?;
    let mut process = Process::start(&server, &tenant)?;
    let body = process.folder().join("body");
    tokio::select! {
        saved = save(&server, chunks, &body) => saved.map_err(name_limit)?,
        () = server.suspension(&tenant) => return Err(ApiError::suspended()),
    }
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).map(String::from);
    let job = Job::Push(PushJob { table, body, content_type, query, key, earlier });
    server.query_with(&slot, &tenant, &mut process, job, &mut ()).await.map(Json)
}

async fn save(server: &Server, chunks: impl Stream<Item = Result<bytes::Bytes>>, path: &std::path::Path) -> Result<()> {
    let patience = server.settings.stall_timeout;
    let stalled = |_| {
        ApiError::new(
            StatusCode::REQUEST_TIMEOUT,
            ErrorKind::Limit,
            format!("no part of the body came for {patience:?}"),
        )
    };
    let no_room = |cause| ApiError::unavailable(format!("cannot keep the body in the temporary folder: {cause}"));
    let mut file = BufWriter::with_capacity(WRITE_BYTES, tokio::fs::File::create(path).await.map_err(no_room)?);
    let mut chunks = std::pin::pin!(chunks);
    while let Some(chunk) = tokio::time::timeout(patience, chunks.next()).await.map_err(stalled)? {
        file.write_all(&chunk?).await.map_err(no_room)?;
    }
    file.flush().await.map_err(no_room)
}
