//! From what a worker says of a script to the answer. Rows pass through in small pieces, as fast as the client takes them.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use serac_core::results::ResultFormat;
use serde_json::{Value, json};
use tokio::sync::{OwnedMutexGuard, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::accept::media_type;
use crate::error::{ApiError, Result};
use crate::load::Permit;
use crate::model::Tenant;
use crate::script::{KeyedWrite, ScriptEvent, StatementOutcome};
use crate::server::Server;
use crate::worker::{AnswerForm, Job, Listener, Process, SqlJob};

const STATEMENTS_HEADER: HeaderName = HeaderName::from_static("serac-statements");
/// Proxies refuse long headers.
const STATEMENTS_IN_HEADER: usize = 50;
/// Lets what has been written reach the socket before that is closed.
const FLUSH_PAUSE: Duration = Duration::from_millis(50);

enum Event {
    Statement(StatementOutcome),
    Rows(Bytes),
    End(Result<()>),
}

struct Relay {
    events: mpsc::Sender<Event>,
    under_way: Option<StatementOutcome>,
}

impl Listener for Relay {
    fn begun(&mut self, outcome: StatementOutcome) {
        self.under_way = Some(outcome);
    }

    async fn ended(&mut self, outcome: StatementOutcome) {
        self.under_way = None;
        _ = self.events.send(Event::Statement(outcome)).await;
    }

    async fn rows(&mut self, bytes: Bytes) {
        _ = self.events.send(Event::Rows(bytes)).await;
    }
}

/// What a script holds while it runs.
pub(super) struct Admitted {
    /// Of its idempotency key.
    turn: Option<OwnedMutexGuard<()>>,
    pub earlier: Vec<KeyedWrite>,
    slot: Permit,
    pub process: Process,
}

impl Admitted {
    pub async fn new(server: &Server, tenant: &Tenant, key: Option<&str>) -> Result<Self> {
        let (turn, earlier) = server.take_key(tenant, key).await?;
        let slot = server.load.admit_query(tenant).await?;
        Ok(Self { turn, earlier, slot, process: Process::start(server, tenant)? })
    }
}

/// Dropping it ends the work.
pub(super) struct Running {
    events: mpsc::Receiver<Event>,
    _work: AbortOnDropHandle<()>,
}

impl Running {
    /// The work is a task of its own, since a body that is not polled must hold none of the database's locks.
    pub fn start(server: Arc<Server>, tenant: Arc<Tenant>, job: SqlJob, admitted: Admitted) -> Self {
        let (sender, events) = mpsc::channel(1);
        let work = async move {
            let mut relay = Relay { events: sender, under_way: None };
            let Admitted { turn, slot, mut process, .. } = admitted;
            let end = server.query_with(&slot, &tenant, &mut process, Job::Sql(job), &mut relay).await;
            drop(process);
            drop(slot);
            drop(turn);
            if let Some(cut_off) = relay.under_way.take() {
                relay.ended(cut_off).await;
            }
            _ = relay.events.send(Event::End(end)).await;
        };
        Self { events, _work: AbortOnDropHandle::new(tokio::spawn(work)) }
    }

    async fn next(&mut self) -> Event {
        self.events.recv().await.unwrap_or_else(|| Event::End(Err(ApiError::internal("the work has vanished"))))
    }

    /// The status waits for the first rows, so that a failure before them is an ordinary one.
    pub async fn answer(mut self, form: AnswerForm) -> Result<Response> {
        let mut statements = Vec::new();
        let first = loop {
            match self.next().await {
                Event::Statement(outcome) if !matches!(form, AnswerForm::Script(_)) => statements.push(outcome),
                Event::End(Err(error)) => return Err(ApiError { statements, ..error }),
                other => break other,
            }
        };
        let mut response = match (form, first) {
            (AnswerForm::File(_), Event::End(_)) => StatusCode::NO_CONTENT.into_response(),
            (_, first) => ([(header::CONTENT_TYPE, media_type(form))], self.body(first, form)).into_response(),
        };
        if matches!(form, AnswerForm::File(_)) {
            response.headers_mut().insert(STATEMENTS_HEADER, in_brief(&statements)?);
        }
        Ok(response)
    }

    fn events_from(self, first: Event) -> impl Stream<Item = Event> {
        stream::unfold(Some((self, Some(first))), async |state| {
            let (mut running, known) = state?;
            let event = match known {
                Some(event) => event,
                None => running.next().await,
            };
            let rest = (!matches!(event, Event::End(_))).then_some((running, None));
            Some((event, rest))
        })
    }

    fn body(self, first: Event, form: AnswerForm) -> Body {
        let pieces = self.events_from(first).flat_map(move |event| {
            stream::iter(if matches!(form, AnswerForm::Script(_)) { as_script(event) } else { as_file(event, form) })
        });
        Body::from_stream(pieces.then(async |piece| {
            if piece.is_err() {
                tokio::time::sleep(FLUSH_PAUSE).await;
            }
            piece
        }))
    }
}

/// A failure cuts the connection.
type Piece = std::io::Result<Bytes>;

fn as_script(event: Event) -> Vec<Piece> {
    let line = |event| Ok((serde_json::to_string(&event)? + "\n").into());
    match event {
        Event::Rows(bytes) => vec![line(ScriptEvent::Rows(bytes.len())), Ok(bytes)],
        Event::Statement(outcome) => vec![line(ScriptEvent::Statement(outcome.into()))],
        Event::End(end) => vec![line(ScriptEvent::End(end.err().map(|failure| failure.error)))],
    }
}

fn as_file(event: Event, form: AnswerForm) -> Vec<Piece> {
    match event {
        Event::Rows(bytes) => vec![Ok(bytes)],
        Event::End(Err(failure)) => {
            vec![Ok(spoiler(form, &failure.error.message)), Err(std::io::ErrorKind::Other.into())]
        }
        Event::Statement(_) | Event::End(Ok(())) => Vec::new(),
    }
}

/// An ending that gives the cause, and makes a reader fail if the result is saved in spite of the cut.
fn spoiler(form: AnswerForm, message: &str) -> Bytes {
    // A quote that is never closed, or a message that is longer than the stream.
    let opening: &[u8] = match form {
        AnswerForm::File(ResultFormat::Arrow) => &[0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0x10, 0],
        _ => b"\"",
    };
    let text = format!("error: the result is incomplete: {}", message.replace('"', "'").replace(['\n', '\r'], " "));
    [opening, text.as_bytes()].concat().into()
}

fn in_brief(statements: &[StatementOutcome]) -> Result<HeaderValue> {
    let last = &statements[statements.len().saturating_sub(STATEMENTS_IN_HEADER)..];
    let brief = |each: &StatementOutcome| json!({"number": each.number, "status": each.status, "changed": each.changed, "repeated": each.repeated});
    last.iter().map(brief).collect::<Value>().to_string().try_into().map_err(ApiError::internal)
}
