//! Running a script here or on a server, with the same output.

use std::io::IsTerminal;
use std::sync::Arc;

use serac_core::report::RowCounts;
use serac_core::results::ResultFormat;
use serac_core::{Error, Result, WriteKey};
use serac_merge::Meter;
use serac_server::StatementStatus;
use serac_spark::ast::Statement;
use serac_spark::{Sql, Variables};
use serac_sql::{Outcome, Session};
use serde_json::json;

use crate::client::{Connection, ScriptAnswer};
use crate::output::{self, Format, note};
use crate::progress::Progress;
use crate::summary;

pub enum Backend {
    Here(Box<Session>),
    Server(RemoteSession),
}

/// Of a session, only its `USE` outlasts a request.
pub struct RemoteSession {
    server: Connection,
    catalog: Option<String>,
    namespace: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Script<'a> {
    pub text: &'a str,
    pub variables: &'a Variables,
    pub format: Format,
    pub idempotency_key: Option<&'a str>,
}

impl Backend {
    pub fn on(server: Connection) -> Self {
        Self::Server(RemoteSession { server, catalog: None, namespace: None })
    }

    pub fn prompt(&self) -> &str {
        match self {
            Self::Here(session) => session.namespace(),
            Self::Server(session) => session.namespace.as_deref().unwrap_or("server"),
        }
    }

    /// Stops at the first statement that fails. A syntax error anywhere stops it before the first.
    pub async fn run(&mut self, script: Script<'_>) -> Result<()> {
        match self {
            Self::Here(session) => script.run_here(session).await,
            Self::Server(session) => session.run(script).await,
        }
    }
}

fn print_notices(notices: &[String]) {
    notices.iter().for_each(|notice| note(format_args!("note: {notice}")));
}

fn print_changes(rows: Option<RowCounts>, is_repeated: bool) {
    if is_repeated {
        note("note: the statement was committed before, under the same idempotency key");
    }
    rows.iter().for_each(|rows| note(summary::changes(rows)));
}

/// Only a commit of rows can hold the key. A rollback that was repeated would undo the writes that then are not.
fn check_takes_a_key(statement: &Sql) -> Result<()> {
    if statement.only_reads()? || matches!(statement.statement()?, Statement::Write(_)) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "without a server, --idempotency-key covers only statements that read or write rows; run line {} apart",
        statement.line()
    )))
}

impl Script<'_> {
    pub async fn run_here(self, session: &mut Session) -> Result<()> {
        let statements = Sql::script(self.text, self.variables)?;
        statements.iter().try_for_each(Sql::check_syntax)?;
        self.idempotency_key.map_or(Ok(()), |_| statements.iter().try_for_each(check_takes_a_key))?;
        let key = self.idempotency_key.map(|key| WriteKey::new(key, &(self.text, self.variables)));
        for (statement, number) in statements.iter().zip(1..) {
            let meter: Arc<Meter> = Arc::default();
            let progress = Progress::show("", &meter);
            let outcome =
                session.execute_once(statement, key.as_ref().map(|key| key.of_statement(number)), &meter).await;
            drop(progress);
            print_notices(&meter.notices());
            match outcome? {
                Outcome::Rows(rows) => output::rows(rows, self.format).await?,
                Outcome::Changed(rows) => print_changes(Some(rows), meter.is_repeated()),
                Outcome::Done => {}
            }
        }
        Ok(())
    }
}

async fn copy_file(answer: &ScriptAnswer, format: ResultFormat) -> Result<()> {
    let Some(mut bytes) = answer.bytes().await? else { return Ok(()) };
    output::begin_file(format)?;
    while output::data(&bytes)?
        && let Some(next) = answer.bytes().await?
    {
        bytes = next;
    }
    Ok(())
}

impl RemoteSession {
    async fn run(&mut self, script: Script<'_>) -> Result<()> {
        let request = json!({"sql": script.text, "parameters": script.variables, "catalog": self.catalog, "namespace": self.namespace});
        // A terminal's text is escaped, for which it must not be cut within a character.
        let file = script.format.of_file().filter(|_| !std::io::stdout().is_terminal());
        let answer =
            self.server.start_script(request, file.unwrap_or(ResultFormat::Arrow), script.idempotency_key).await?;
        let count = Sql::split(script.text)?.len();
        for number in 1.. {
            if let Some(format) = file {
                copy_file(&answer, format).await?;
            } else if let Some(rows) = answer.rows().await? {
                output::rows(rows, script.format).await?;
            }
            // If the output is no longer read, nothing is gained by fetching the rest.
            if number == count && answer.has_unread_rows().await {
                break;
            }
            let Some(outcome) = answer.outcome().await? else { break };
            print_notices(&outcome.notices);
            if outcome.status == StatementStatus::Committed {
                print_changes(outcome.changed, outcome.repeated);
            }
            self.catalog = Some(outcome.catalog);
            self.namespace = Some(outcome.namespace);
        }
        Ok(())
    }
}
