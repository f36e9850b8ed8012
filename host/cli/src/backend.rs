//! Running a script here or on a server, with the same output.

use std::io::IsTerminal;
use std::sync::Arc;

use futures::TryStreamExt;
use serac_core::report::RowCounts;
use serac_core::results::ResultFormat;
use serac_core::{Error, Result};
use serac_merge::Meter;
use serac_server::StatementStatus;
use serac_spark::ast::Statement;
use serac_spark::{Sql, Variables};
use serac_sql::{InputFiles, Outcome, Session};
use serde_json::json;

use crate::client::{Connection, ScriptAnswer};
use crate::output::{self, Format, Messages, note};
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

pub struct Script<'a> {
    pub text: &'a str,
    pub variables: &'a Variables,
    pub format: Format,
    pub idempotency_key: Option<&'a str>,
    pub inputs: InputFiles,
    /// Whether only the last statement's rows are printed.
    pub prints_last: bool,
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
    if is_repeated && !Messages::are_json() {
        note("note: the statement was committed before, under the same idempotency key");
    }
    rows.iter().for_each(|rows| output::changed(summary::changes(rows), *rows, is_repeated));
}

/// Only a commit of rows can hold the key. A rollback that was repeated would undo the writes that then are not.
fn check_takes_a_key(statement: &Sql) -> Result<()> {
    let is_safe = match statement.statement()? {
        // A second refresh finds nothing to do.
        Statement::Materialize(statement) => statement.is_refresh(),
        other => matches!(other, Statement::Write(_)),
    };
    if is_safe || statement.only_reads()? {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "without a server, --idempotency-key covers only statements that read or write rows; run line {} apart",
        statement.line()
    )))
}

impl<'a> Script<'a> {
    pub fn new(text: &'a str, variables: &'a Variables, format: Format) -> Self {
        Self { text, variables, format, idempotency_key: None, inputs: InputFiles::default(), prints_last: false }
    }

    pub async fn run_here(self, session: &mut Session) -> Result<()> {
        let statements = session.prepare(self.text, self.variables, &self.inputs).await?;
        statements.iter().try_for_each(Sql::check_syntax)?;
        self.idempotency_key.map_or(Ok(()), |_| statements.iter().try_for_each(check_takes_a_key))?;
        let key = self.inputs.write_key(self.idempotency_key, &(self.text, self.variables)).await?;
        for (statement, number) in statements.iter().zip(1..) {
            let meter: Arc<Meter> = Arc::default();
            let progress = Progress::show("", &meter);
            let outcome =
                session.execute_once(statement, key.as_ref().map(|key| key.of_statement(number)), &meter).await;
            drop(progress);
            print_notices(&meter.notices());
            match outcome? {
                // A later row may fail, and that must stop the script.
                Outcome::Rows(mut rows) if self.prints_last && number < statements.len() => {
                    while rows.batches.try_next().await?.is_some() {}
                }
                Outcome::Rows(rows) => output::rows(rows, self.format).await?,
                Outcome::Changed(rows) => print_changes(Some(rows), meter.is_repeated()),
                Outcome::Done => {}
            }
            print_notices(&meter.function_output());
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
        let rows = file.unwrap_or(ResultFormat::Arrow);
        let answer = self.server.start_script(request, &script.inputs, rows, script.idempotency_key).await?;
        let count = Sql::split(script.text)?.len();
        for number in 1.. {
            match file {
                _ if script.prints_last && number < count => {}
                Some(format) => copy_file(&answer, format).await?,
                None if let Some(rows) = answer.rows().await? => output::rows(rows, script.format).await?,
                None => {}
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
