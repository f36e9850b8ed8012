//! A body of rows, which goes to disk.

use std::path::Path;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use futures::{Stream, StreamExt, TryStreamExt};
use serac_core::ErrorKind;
use tokio::io::{AsyncWriteExt, BufWriter};

use super::extract;
use crate::error::{ApiError, Result};
use crate::model::Tenant;
use crate::server::Server;

const WRITE_BYTES: usize = 256 << 10;

/// It ends with an error at the first limit that it passes, or if the client stalls.
pub fn chunks(server: &Server, tenant: &Tenant, body: Body) -> Result<impl Stream<Item = Result<Bytes>> + use<>> {
    let limits = [
        (server.settings.max_push, "the server's `max_push`"),
        (tenant.quotas.temporary_bytes, "the quota `temporary_bytes`"),
    ];
    let (most_bytes, limit) = limits[0].min(limits[1]);
    let name_limit =
        move |error: ApiError| if error.status == StatusCode::PAYLOAD_TOO_LARGE { error.context(limit) } else { error };
    let chunks = extract::chunks(body, most_bytes).map_err(name_limit)?.map_err(name_limit);
    let patience = server.settings.stall_timeout;
    Ok(futures::stream::try_unfold(chunks.boxed(), move |mut chunks| async move {
        let stalled = |_| {
            let message = format!("no part of the body came for {patience:?}");
            ApiError::new(StatusCode::REQUEST_TIMEOUT, ErrorKind::Limit, message)
        };
        let chunk = tokio::time::timeout(patience, chunks.try_next()).await.map_err(stalled)??;
        Ok(chunk.map(|chunk| (chunk, chunks)))
    }))
}

pub async fn save(chunks: impl Stream<Item = Result<Bytes>>, path: &Path) -> Result<()> {
    let no_room = |cause| ApiError::unavailable(format!("cannot keep the body in the temporary folder: {cause}"));
    let mut file = BufWriter::with_capacity(WRITE_BYTES, tokio::fs::File::create(path).await.map_err(no_room)?);
    let mut chunks = std::pin::pin!(chunks);
    while let Some(chunk) = chunks.try_next().await? {
        file.write_all(&chunk).await.map_err(no_room)?;
    }
    file.flush().await.map_err(no_room)
}
