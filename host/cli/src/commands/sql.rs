use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use serac_core::{Error, Result, units};
use serac_merge::Meter;
use serac_server::SqlAnswer;
use serac_spark::{Sql, Variables};
use serac_sql::{Outcome, Session};
use serde_json::json;

use super::shell;
use crate::client::{Client, Remote};
use crate::output::{self, Format, note};
use crate::placement::Placement;
use crate::progress::Progress;
use crate::{home, summary, variables};

#[derive(clap::Args)]
pub struct Arguments {
    /// Statements, separated by `;`. With neither these nor a file, they are read from standard input
    #[arg(allow_hyphen_values = true, value_parser = statements)]
    text: Option<String>,
    /// Read the statements from a file
    #[arg(short, long, conflicts_with = "text")]
    file: Option<PathBuf>,
    /// The text that `:NAME` stands for. It is never read as SQL. May be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variables::parse)]
    variables: Vec<(String, String)>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// What queries and merges may hold, such as 2GB
    #[arg(long, value_name = "SIZE", value_parser = units::size, conflicts_with = "server")]
    memory: Option<usize>,
    #[command(flatten)]
    placement: Placement,
    #[command(flatten)]
    remote: Remote,
}

/// The flags of a command that stands for a procedure.
#[derive(clap::Args)]
pub struct Procedure {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    remote: Remote,
}

impl Procedure {
    pub async fn call(self, name: &str, arguments: BTreeMap<String, String>) -> Result<()> {
        let mut backend = match self.remote.client()? {
            Some(client) => Backend::Server(client),
            None => Backend::Here(Session::new(&home::engine(None)?).into()),
        };
        let named: Vec<_> = arguments.keys().map(|name| format!("`{name}` => :`{name}`")).collect();
        backend.run(&format!("CALL system.{name}({})", named.join(", ")), &arguments.into(), self.format).await
    }
}

/// Where statements run.
pub enum Backend {
    Here(Box<Session>),
    /// It gives the last statement's result only, and forgets `USE` and `SET` after each script.
    Server(Client),
}

/// A script may begin with a comment, which looks like a flag but for its line break.
fn statements(text: &str) -> Result<String, &'static str> {
    if text.starts_with('-') && !text.contains('\n') { Err("there is no such flag") } else { Ok(text.into()) }
}

fn piped_script() -> Result<String> {
    let mut bytes = Vec::new();
    let read = std::io::Read::read_to_end(&mut std::io::stdin(), &mut bytes);
    read.map_err(|error| Error::invalid(format!("cannot read standard input: {error}")))?;
    serac_ingest::decode_text("standard input", bytes)
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let mut backend = match self.remote.client()? {
            Some(client) => self.placement.check_unset().map(|()| Backend::Server(client))?,
            None => Backend::Here(Session::new(&self.placement.place(home::engine(self.memory)?, None)?).into()),
        };
        let variables = Arc::new(self.variables.into_iter().collect());
        let script = match (self.text, self.file) {
            (Some(text), _) => text,
            (_, Some(file)) => serac_ingest::read_text(&file)?,
            _ if std::io::stdin().is_terminal() => return shell::run(&mut backend, &variables, self.format).await,
            _ => piped_script()?,
        };
        backend.run(&script, &variables, self.format).await
    }
}

impl Backend {
    pub fn prompt(&self) -> &str {
        match self {
            Self::Here(session) => session.namespace(),
            Self::Server(_) => "server",
        }
    }

    pub async fn run(&mut self, script: &str, variables: &Variables, format: Format) -> Result<()> {
        let answer: SqlAnswer = match self {
            Self::Here(session) => return run_script(session, script, variables, format).await,
            Self::Server(client) => client.post("/sql", json!({"sql": script, "parameters": variables})).await?,
        };
        answer.notices.iter().for_each(|notice| note(format_args!("note: {notice}")));
        answer.changed.iter().for_each(|rows| note(summary::changes(rows)));
        if answer.columns.is_empty() { Ok(()) } else { output::answer(&answer, format).await }
    }
}

/// Stops at the first statement that fails. A syntax error anywhere stops it before the first.
pub async fn run_script(session: &mut Session, script: &str, variables: &Variables, format: Format) -> Result<()> {
    let statements = Sql::script(script, variables)?;
    statements.iter().try_for_each(Sql::check_syntax)?;
    for statement in &statements {
        let meter: Arc<Meter> = Arc::default();
        let progress = Progress::show("", &meter);
        let outcome = session.execute(statement, &meter).await;
        drop(progress);
        meter.notices().iter().for_each(|notice| note(format_args!("note: {notice}")));
        match outcome? {
            Outcome::Rows(rows) => output::rows(rows, format).await?,
            Outcome::Changed(rows) => note(summary::changes(&rows)),
            Outcome::Done => {}
        }
    }
    Ok(())
}
