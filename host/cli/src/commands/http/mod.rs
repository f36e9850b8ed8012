mod append;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures::FutureExt;
use serac_core::report::{Report, Status};
use serac_core::{Cancellation, Error, ErrorKind, Result};
use serac_server::Loaded;
use serde::Serialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::sync::Mutex;

use self::append::{Append, status_of};
use crate::invocation::{Function, Invocation};
use crate::output::note;
use crate::signals;

/// Cloud Run and Knative give a request five minutes unless they are told otherwise.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(280);

#[derive(clap::Args)]
#[command(mut_arg("file", |workload| workload.required(false)))]
pub struct Arguments {
    #[command(flatten)]
    invocation: Invocation,
    #[command(flatten)]
    append: Append,
    /// The default is 127.0.0.1:8080, or every address if the platform sets PORT. Off loopback it needs SERAC_TRIGGER_TOKEN
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// Listen off loopback without SERAC_TRIGGER_TOKEN, because the platform lets only the right callers through
    #[arg(long, env = "SERAC_PLATFORM_CHECKS_CALLERS")]
    platform_checks_callers: bool,
}

/// Who may start a run, and read a report that can quote rows.
enum Callers {
    WithToken(Vec<u8>),
    CheckedByPlatform,
    OnThisMachine,
}

struct Trigger {
    function: Function,
    has_workload: bool,
    append: Append,
    callers: Callers,
    /// Two runs at once would do the same work, in twice the memory.
    turn: Mutex<()>,
    cancellation: Cancellation,
}

impl Callers {
    fn admits(&self, headers: &HeaderMap) -> bool {
        match self {
            Self::WithToken(token) => {
                let header = headers.get(header::AUTHORIZATION);
                let given = header.and_then(|value| value.as_bytes().strip_prefix(b"Bearer ")).unwrap_or_default();
                // Hashes have one length, so the time shows nothing of the token's either.
                Sha256::digest(given)[..].ct_eq(&Sha256::digest(token)[..]).into()
            }
            Self::CheckedByPlatform => true,
            // Any web page can have a browser on this machine post to loopback, and the browser then names the page.
            Self::OnThisMachine => !headers.contains_key(header::ORIGIN),
        }
    }
}

impl Arguments {
    fn address(&self) -> String {
        let port = std::env::var("PORT").ok().filter(|port| !port.is_empty());
        let by_platform = port.map(|port| format!("0.0.0.0:{port}"));
        self.listen.clone().or(by_platform).unwrap_or("127.0.0.1:8080".into())
    }

    fn callers(&self, addresses: &[SocketAddr]) -> Result<Callers> {
        let token = std::env::var_os("SERAC_TRIGGER_TOKEN").unwrap_or_default();
        // A secret that was made from a file often ends in a line break, which no header can hold.
        let token = token.as_encoded_bytes().trim_ascii();
        if !token.is_empty() {
            return Ok(Callers::WithToken(token.into()));
        }
        if self.platform_checks_callers {
            return Ok(Callers::CheckedByPlatform);
        }
        match addresses.iter().find(|address| !address.ip().to_canonical().is_loopback()) {
            None => Ok(Callers::OnThisMachine),
            Some(open) => Err(Error::invalid(format!(
                "whoever reaches {open} could start runs and read their reports; set SERAC_TRIGGER_TOKEN, or if the \
                 platform lets only the right callers through, pass --platform-checks-callers"
            ))),
        }
    }

    pub async fn run(self) -> Result<()> {
        let address = self.address();
        let cannot_listen = |error: std::io::Error| Error::invalid(format!("cannot listen on {address}: {error}"));
        let addresses: Vec<_> = tokio::net::lookup_host(&address).await.map_err(cannot_listen)?.collect();
        let workload = self.invocation.location();
        let has_workload = if self.append.table.is_some() { workload.is_ok() } else { workload.map(|_| true)? };
        let trigger = Arc::new(Trigger {
            callers: self.callers(&addresses)?,
            has_workload,
            append: self.append,
            function: Function::new(self.invocation)?,
            turn: Mutex::new(()),
            cancellation: signals::cancellation()?,
        });
        let routes =
            Router::new().route("/", post(start)).route("/healthz", get(async || "ok")).with_state(trigger.clone());
        let serve = async {
            let listener = tokio::net::TcpListener::bind(&addresses[..]).await?;
            let stop = trigger.cancellation.clone();
            note(format_args!("listening on {}", listener.local_addr()?));
            axum::serve(listener, routes).with_graceful_shutdown(async move { stop.cancelled().await }).await
        };
        serve.await.map_err(cannot_listen)?;
        // A run may have outlived its request.
        drop(trigger.turn.lock().await);
        Ok(())
    }
}

impl Trigger {
    async fn answer(&self, request: Request) -> Response {
        let invocation = &self.function.invocation;
        let time = invocation.deadline.unwrap_or(DEFAULT_DEADLINE);
        let options = invocation.options(Some(time), &self.cancellation);
        let (parts, body) = request.into_parts();
        let appended = match self.append.append(self.function.engine(), &parts, body).boxed().await {
            Err(error) => return (status_of(&error), Json(Report::refused(error, false))).into_response(),
            Ok(appended) if !self.has_workload => return Json(appended).into_response(),
            Ok(appended) => appended,
        };
        let (status, report) = match tokio::time::timeout(time / 2, self.turn.lock()).await {
            Ok(_turn) => {
                let report = self.function.run(&options).boxed().await;
                (
                    if report.status == Status::Succeeded { StatusCode::OK } else { StatusCode::INTERNAL_SERVER_ERROR },
                    report,
                )
            }
            Err(_) => {
                let error = Error::new(ErrorKind::Conflict, "other runs took half of this one's time");
                (StatusCode::TOO_MANY_REQUESTS, Report::refused(error, false))
            }
        };
        // A sender that is told of a failure sends the same rows again.
        let has_rows = appended.as_ref().is_some_and(|appended| appended.rows > 0);
        let status = if has_rows && status != StatusCode::OK { StatusCode::ACCEPTED } else { status };
        (status, Json(Answer { report, appended })).into_response()
    }
}

#[derive(Serialize)]
struct Answer {
    #[serde(flatten)]
    report: Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    appended: Option<Loaded>,
}

fn refusal(status: StatusCode, kind: ErrorKind, message: &str) -> Response {
    (status, Json(Report::refused(Error::new(kind, message), false))).into_response()
}

async fn start(State(trigger): State<Arc<Trigger>>, request: Request) -> Response {
    if !trigger.callers.admits(request.headers()) {
        return refusal(
            StatusCode::UNAUTHORIZED,
            ErrorKind::Unauthorized,
            "send SERAC_TRIGGER_TOKEN as a bearer token",
        );
    }
    // A caller that hangs up must not end a run in the middle.
    let run = tokio::spawn(async move { trigger.answer(request).await });
    run.await
        .unwrap_or_else(|fault| refusal(StatusCode::INTERNAL_SERVER_ERROR, ErrorKind::Internal, &fault.to_string()))
}
