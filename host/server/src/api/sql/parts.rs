//! A script that comes with Arrow data, as `multipart/form-data`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::Bytes;
use axum::http::{HeaderMap, header};
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use multer::Multipart;
use utoipa::ToSchema;

use super::SqlRequest;
use crate::api::extract::{Binary, parse_json};
use crate::api::large_body;
use crate::error::{ApiError, Result};
use crate::limits::DOCUMENT_BYTES;

const MOST_DATA: usize = 100;
/// The parser holds in memory whatever comes before a part's content.
const MOST_HELD_BYTES: usize = 4 << 20;

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes a body")]
pub(super) struct SqlParts {
    request: SqlRequest,
    /// An Arrow stream of one row, whose columns are the typed values of `:name`.
    parameters: Option<Binary>,
    /// Arrow streams. Statements read each as a temporary view, under its file name.
    data: Option<Vec<Binary>>,
}

#[derive(Default)]
pub(super) struct Files {
    pub data: Vec<(String, PathBuf)>,
    pub parameters: Option<PathBuf>,
}

/// `None` if the body is of another type.
pub(super) fn boundary(headers: &HeaderMap) -> Option<String> {
    multer::parse_boundary(headers.get(header::CONTENT_TYPE)?.to_str().ok()?).ok()
}

/// Carries the body's own error through the parser.
#[derive(Debug)]
struct BodyError(ApiError);

impl std::error::Error for BodyError {}

impl std::fmt::Display for BodyError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.error.message)
    }
}

fn refusal(error: multer::Error) -> ApiError {
    match &error {
        multer::Error::StreamReadFailed(cause) if let Some(BodyError(own)) = cause.downcast_ref() => own.clone(),
        _ => ApiError::malformed(format!("the body is not multipart/form-data: {error}")),
    }
}

/// The files go in the folder.
pub(super) async fn receive(
    chunks: impl Stream<Item = Result<Bytes>> + Send + 'static,
    boundary: String,
    folder: &Path,
) -> Result<(SqlRequest, Files)> {
    let held = Arc::new(AtomicUsize::new(0));
    let mut body = Multipart::new(paced(chunks, held.clone()), boundary);
    let mut request = None;
    let mut files = Files::default();
    for number in 0.. {
        let Some(part) = body.next_field().await.map_err(refusal)? else { break };
        let path = folder.join(format!("part-{number}"));
        match (part.name(), part.file_name()) {
            (Some("request"), _) if request.is_none() => request = Some(path.clone()),
            (Some("parameters"), _) if files.parameters.is_none() => files.parameters = Some(path.clone()),
            (Some("data"), Some(name)) if !name.is_empty() && files.data.len() < MOST_DATA => {
                files.data.push((name.into(), path.clone()));
            }
            _ => {
                return Err(ApiError::malformed(format!(
                    "the parts are one `request`, at most one `parameters`, and at most {MOST_DATA} `data` with file names"
                )));
            }
        }
        large_body::save(part.map_err(refusal).inspect(|_| held.store(0, Ordering::Relaxed)), &path).await?;
    }

    let request = request.ok_or_else(|| ApiError::malformed("the body has no part `request`"))?;
    if request.metadata()?.len() > DOCUMENT_BYTES as u64 {
        return Err(ApiError::too_large(format!("the part `request` is larger than {} KiB", DOCUMENT_BYTES >> 10)));
    }
    Ok((parse_json(&tokio::fs::read(request).await?)?, files))
}

/// The parser takes all chunks that are ready, so it gets one at a time. `held` counts their bytes.
fn paced(
    chunks: impl Stream<Item = Result<Bytes>> + Send + 'static,
    held: Arc<AtomicUsize>,
) -> impl Stream<Item = Result<Bytes, BodyError>> {
    let counted = move |chunk: Result<Bytes>| {
        let chunk = chunk.map_err(BodyError)?;
        if held.fetch_add(chunk.len(), Ordering::Relaxed) > MOST_HELD_BYTES {
            return Err(BodyError(ApiError::malformed("the body is not multipart/form-data with that boundary")));
        }
        Ok(chunk)
    };
    // The end waits too: if that comes with the first chunk, the parser may take the body for incomplete.
    let after_a_pause = |mut chunks: BoxStream<'static, _>| async {
        tokio::task::yield_now().await;
        chunks.next().await.map(|chunk| (chunk, chunks))
    };
    futures::stream::unfold(chunks.boxed(), after_a_pause).map(counted)
}
