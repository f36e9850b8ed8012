use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serac_engine::{Cancellation, Error, Result};
use serac_lake::ErrorKind;
use serac_workload::{Report, Status};
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use crate::invocation::{Function, Invocation};
use crate::output::note;
use crate::signals;

/// Cloud Run and Knative give a request five minutes unless they are told otherwise.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(280);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    invocation: Invocation,
    /// The default is 127.0.0.1:8080, or every address if the platform sets PORT
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
}

struct Trigger {
    function: Function,
    token: Option<String>,
    /// Two runs at once would do the same work, in twice the memory.
    turn: Mutex<()>,
    cancellation: Cancellation,
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let by_platform = variable("PORT").map(|port| format!("0.0.0.0:{port}"));
        let address = self.listen.or(by_platform).unwrap_or("127.0.0.1:8080".into());
        let (function, cancellation) = (Function::new(self.invocation)?, signals::cancellation()?);
        let trigger = Trigger { function, token: variable("SERAC_TRIGGER_TOKEN"), turn: Mutex::new(()), cancellation };
        let trigger = Arc::new(trigger);
        let routes =
            Router::new().route("/", post(start)).route("/healthz", get(async || "ok")).with_state(trigger.clone());
        let serve = async {
            let (listener, stop) = (tokio::net::TcpListener::bind(&address).await?, trigger.cancellation.clone());
            note(format_args!("listening on {}", listener.local_addr()?));
            axum::serve(listener, routes).with_graceful_shutdown(async move { stop.cancelled().await }).await
        };
        serve.await.map_err(|error| Error::invalid(format!("cannot listen on {address}: {error}")))?;
        // A run may have outlived its request.
        drop(trigger.turn.lock().await);
        Ok(())
    }
}

fn refusal(status: StatusCode, kind: ErrorKind, message: &str) -> Response {
    (status, Json(Report::refused(Error::new(kind, message), false))).into_response()
}

async fn start(State(trigger): State<Arc<Trigger>>, headers: HeaderMap) -> Response {
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    // Comparing hashes shows nothing of the token by the time that it takes.
    if trigger.token.as_ref().is_some_and(|token| given.map(Sha256::digest) != Some(Sha256::digest(token))) {
        return refusal(
            StatusCode::UNAUTHORIZED,
            ErrorKind::Unauthorized,
            "send SERAC_TRIGGER_TOKEN as a bearer token",
        );
    }
    // A caller that hangs up must not end a run in the middle.
    let run = tokio::spawn(async move {
        let invocation = &trigger.function.invocation;
        let time = invocation.deadline.unwrap_or(DEFAULT_DEADLINE);
        let options = invocation.options(Some(time), &trigger.cancellation);
        let Ok(_turn) = tokio::time::timeout(time / 2, trigger.turn.lock()).await else {
            return refusal(
                StatusCode::TOO_MANY_REQUESTS,
                ErrorKind::Conflict,
                "other runs took half of this one's time",
            );
        };
        let report = trigger.function.run(&options).await;
        let status =
            if report.status == Status::Succeeded { StatusCode::OK } else { StatusCode::INTERNAL_SERVER_ERROR };
        (status, Json(report)).into_response()
    });
    run.await
        .unwrap_or_else(|fault| refusal(StatusCode::INTERNAL_SERVER_ERROR, ErrorKind::Internal, &fault.to_string()))
}
