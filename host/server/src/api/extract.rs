//! The parts of a request, each refused in the one shape of an error.

use std::pin::Pin;
use std::task::{Context, Poll};

use axum::body::{Body, Bytes};
use axum::extract::{self, FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use futures::{Stream, StreamExt};
use hyper::body::{Body as HttpBody, Frame, SizeHint};
use serac_core::{ErrorKind, WriteKey};
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

use crate::error::{ApiError, Result};
use crate::limits::{BODY_TIME, COMPONENT_BYTES, DOCUMENT_BYTES, HEADER_TIME};

pub struct Path<T>(pub T);
pub struct Query<T>(pub T);
/// A JSON object, whatever the content type says. No body counts as an empty object.
pub struct Document<T>(pub T);
pub struct IdempotencyKey(pub Option<String>);

/// Any bytes.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct Binary(#[expect(dead_code, reason = "it only describes a body")] Vec<u8>);

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let key = parts.headers.get("idempotency-key").map(|value| WriteKey::check(value.as_bytes())).transpose();
        let key = key.map_err(|error| ApiError::malformed(error.context("`Idempotency-Key`").message))?;
        Ok(Self(key.map(String::from)))
    }
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|refusal| ApiError::malformed(refusal.body_text()))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let query = extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|refusal| ApiError::malformed(refusal.body_text()))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Document<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        document(request.into_body()).await.map(Self)
    }
}

pub async fn document<T: DeserializeOwned>(body: Body) -> Result<T> {
    let bytes = read(body, DOCUMENT_BYTES).await?;
    parse_json(if bytes.is_empty() { b"{}" } else { &bytes })
}

pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    // serde would fill a struct from a list too.
    if !bytes.trim_ascii_start().starts_with(b"{") {
        return Err(ApiError::malformed("the body must be a JSON object"));
    }
    serde_json::from_slice(bytes).map_err(|error| ApiError::malformed(format!("the body is not as expected: {error}")))
}

/// A body that says that it is too large is refused before it is read.
pub fn chunks(body: Body, limit: u64) -> Result<impl Stream<Item = Result<Bytes>>> {
    let too_large = move || {
        let size = if limit >= 1 << 20 { format!("{} MiB", limit >> 20) } else { format!("{} KiB", limit >> 10) };
        ApiError::too_large(format!("the body is larger than {size}"))
    };
    if body.size_hint().lower() > limit {
        return Err(too_large());
    }
    let mut total = 0;
    Ok(body.into_data_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| ApiError::malformed(format!("the body was cut short: {error}")))?;
        total += chunk.len() as u64;
        if total > limit { Err(too_large()) } else { Ok(chunk) }
    }))
}

pub async fn read(body: Body, limit: usize) -> Result<Vec<u8>> {
    let mut chunks = std::pin::pin!(chunks(body, limit as u64)?);
    let mut bytes = Vec::new();
    let collect = async move {
        while let Some(chunk) = chunks.next().await {
            bytes.extend(chunk?);
        }
        Ok(bytes)
    };
    let late =
        |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, ErrorKind::Limit, format!("the body took over {BODY_TIME:?}"));
    tokio::time::timeout(BODY_TIME, collect).await.map_err(late)?
}

/// A body that is read on for a while after it is dropped, since a client that is cut off as it sends often never sees
/// the refusal.
pub struct Drained(pub Body);

impl HttpBody for Drained {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.0).poll_frame(context)
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl Drop for Drained {
    fn drop(&mut self) {
        if self.0.is_end_stream() {
            return;
        }
        let mut chunks = std::mem::take(&mut self.0).into_data_stream();
        let mut left = 2 * COMPONENT_BYTES;
        tokio::spawn(tokio::time::timeout(HEADER_TIME, async move {
            while let Some(Ok(chunk)) = chunks.next().await
                && chunk.len() <= left
            {
                left -= chunk.len();
            }
        }));
    }
}
