//! Keeps large answers out of memory while their clients take them.

use std::io::{Seek, Write};

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use hyper::body::Body as _;
use tokio_util::io::ReaderStream;

use crate::error::{ApiError, Result};
use crate::limits::CHUNK_BYTES;

pub async fn if_large(response: Response) -> Response {
    let Some(size) = response.body().size_hint().exact().filter(|size| *size > 2 * CHUNK_BYTES as u64) else {
        return response;
    };
    let (mut parts, body) = response.into_parts();
    parts.headers.insert(header::CONTENT_LENGTH, size.into());
    match axum::body::to_bytes(body, usize::MAX).await {
        // The answer may tell of a commit, so a full disk does not take its place.
        Ok(bytes) => Response::from_parts(parts, from_file(bytes.clone()).await.unwrap_or(bytes.into())),
        Err(error) => ApiError::internal(error).into_response(),
    }
}

async fn from_file(bytes: Bytes) -> Result<Body> {
    let write = move || {
        let mut file = tempfile::tempfile()?;
        file.write_all(&bytes)?;
        file.rewind().map(|()| file)
    };
    let file = tokio::task::spawn_blocking(write).await.map_err(ApiError::internal)??;
    Ok(Body::from_stream(ReaderStream::with_capacity(tokio::fs::File::from_std(file), CHUNK_BYTES)))
}
