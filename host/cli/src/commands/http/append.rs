//! Appending a request's body to a table.

use std::sync::Arc;

use axum::body::Body as RequestBody;
use axum::extract::Query;
use axum::http::request::Parts;
use axum::http::{HeaderName, StatusCode, header};
use futures::TryStreamExt;
use serac_core::{Error, ErrorKind, Result, WriteKey, units};
use serac_merge::Meter;
use serac_server::Loaded;
use serac_source::files::{Body, Pushed, load_key};
use serac_sql::{Engine, Session};
use tokio::io::AsyncReadExt;
use tokio::sync::Semaphore;
use tokio_util::io::StreamReader;

/// More would only take memory, and conflict with each other.
static LOADS: Semaphore = Semaphore::const_new(4);

#[derive(clap::Args)]
pub struct Append {
    /// Append each request's body to this table, as `serac load` would, before any workload runs
    #[arg(long = "append", env = "SERAC_APPEND", value_name = "TABLE")]
    pub table: Option<String>,
    /// The header whose value makes a body land once, such as Webhook-Id
    #[arg(long, env = "SERAC_KEY_HEADER", value_name = "NAME", default_value = "Idempotency-Key")]
    key_header: HeaderName,
    #[arg(long, env = "SERAC_MAX_BODY", value_name = "SIZE", value_parser = units::size, default_value = "1GB")]
    max_body: usize,
}

const BODY_LIMIT: &str = "max-body";

pub fn status_of(error: &Error) -> StatusCode {
    match error.kind {
        ErrorKind::Limit if error.details.subject.limit.as_deref() == Some(BODY_LIMIT) => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::Conflict => StatusCode::CONFLICT,
        kind if kind.retryable() || kind == ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    }
}

impl Append {
    /// `None` if there is no table to append to.
    pub async fn append(&self, engine: &Engine, request: &Parts, body: RequestBody) -> Result<Option<Loaded>> {
        let Some(table) = &self.table else { return Ok(None) };
        let key = request.headers.get(&self.key_header).map(|value| WriteKey::check(value.as_bytes())).transpose()?;
        let Query(query) = Query::try_from_uri(&request.uri).map_err(|refusal| Error::invalid(refusal.body_text()))?;
        let content_type =
            request.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).map(String::from);
        let folder = tempfile::tempdir().map_err(unreceived)?;
        let path = folder.path().join("body");
        if self.save(body, &path).await? == 0 {
            return Ok(Some(Loaded { rows: 0, repeated: false, notices: Vec::new() }));
        }

        let _turn = LOADS.acquire().await;
        let Pushed { files, options } = Body { path, content_type, query }.open().await?;
        let key = load_key(key, table, &files, &options).await?;
        let meter = Arc::<Meter>::default();
        let rows = Session::new(engine).load(table, files, &options, key, &meter).await?;
        Ok(Some(Loaded { rows: rows.inserted, repeated: meter.is_repeated(), notices: meter.notices() }))
    }

    /// Returns its size.
    async fn save(&self, body: RequestBody, path: &std::path::Path) -> Result<u64> {
        let limit = self.max_body as u64;
        let mut bytes = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other)).take(limit + 1);
        let mut file = tokio::fs::File::create(path).await.map_err(unreceived)?;
        match tokio::io::copy_buf(&mut bytes, &mut file).await.map_err(unreceived)? {
            size if size > limit => {
                Err(Error::limit(BODY_LIMIT, format!("the body is larger than --max-body, {limit} bytes")))
            }
            size => Ok(size),
        }
    }
}

fn unreceived(cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot receive the body: {cause}"))
}
