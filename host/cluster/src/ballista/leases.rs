//! The scheduler's care of the scratch folder: a file stays only while its job's coordinator renews a lease.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::StatusCode;
use axum::routing::put;
use serac_core::{Error, Result};
use serac_lake::Scratch;
use serde::Deserialize;
use uuid::Uuid;

use super::{LEASES_ROUTE, MESSAGE_BYTES};

pub struct Leases {
    scratch: Scratch,
    /// How long a lease lasts unless it is renewed.
    term: Duration,
    renewed: Mutex<HashMap<Uuid, Instant>>,
}

#[derive(Deserialize)]
struct Wanted {
    location: String,
}

type Answer<T> = Result<T, (StatusCode, String)>;

impl Leases {
    pub fn new(scratch: Scratch, term: Duration) -> Self {
        Self { scratch, term, renewed: Mutex::default() }
    }

    pub fn routes(self: &Arc<Self>) -> Router {
        Router::new()
            .route(&format!("{LEASES_ROUTE}/{{id}}"), put(renew).delete(end).post(write).get(read))
            .layer(DefaultBodyLimit::max(MESSAGE_BYTES as usize))
            .with_state(self.clone())
    }

    pub async fn sweep(&self) -> Result<()> {
        self.renewed().retain(|_, last| last.elapsed() < self.term);
        self.scratch.sweep(|lease| self.renewed().contains_key(&lease)).await
    }

    /// For the files of a coordinator that died, and of pieces that outlived their job.
    pub async fn keep_sweeping(&self, on_failure: fn(&Error)) -> Result<()> {
        loop {
            tokio::time::sleep(self.term).await;
            if let Err(error) = self.sweep().await {
                on_failure(&error.context("scratch files may be left"));
            }
        }
    }

    fn renewed(&self) -> MutexGuard<'_, HashMap<Uuid, Instant>> {
        self.renewed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn failure(cause: impl ToString) -> (StatusCode, String) {
    (StatusCode::INTERNAL_SERVER_ERROR, cause.to_string())
}

/// The first renewal begins a lease. The answer is the folder.
async fn renew(State(leases): State<Arc<Leases>>, Path(id): Path<Uuid>) -> String {
    leases.renewed().insert(id, Instant::now());
    leases.scratch.folder().into()
}

async fn end(State(leases): State<Arc<Leases>>, Path(id): Path<Uuid>) -> Answer<()> {
    leases.renewed().remove(&id);
    leases.sweep().await.map_err(failure)
}

async fn write(State(leases): State<Arc<Leases>>, Path(id): Path<Uuid>, body: Bytes) -> Answer<String> {
    leases.scratch.for_lease(id).write(body.into()).await.map_err(failure)
}

async fn read(State(leases): State<Arc<Leases>>, Query(wanted): Query<Wanted>) -> Answer<Bytes> {
    leases.scratch.storage().read(&wanted.location).await.map_err(failure)
}
