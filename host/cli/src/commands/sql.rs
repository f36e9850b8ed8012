use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use serac_core::{Result, units};
use serac_sql::{InputFiles, Session};

use super::shell;
use crate::backend::{Backend, Script};
use crate::client::{Remote, idempotency_key};
use crate::input::piped_text;
use crate::output::Format;
use crate::placement::Placement;
use crate::{home, variables};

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
    /// An Arrow file of one row, whose columns are typed values for `:NAME`
    #[arg(long, value_name = "FILE")]
    parameters: Option<PathBuf>,
    /// An Arrow file, which statements read as the temporary view NAME. May be repeated
    #[arg(long, value_name = "NAME=FILE", value_parser = name_and_file)]
    data: Vec<(String, PathBuf)>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Print only the last statement's rows
    #[arg(long)]
    last: bool,
    /// If the same statements are sent again with this key, the rows that they have written are not written twice
    #[arg(long, value_name = "KEY", value_parser = idempotency_key)]
    idempotency_key: Option<String>,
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
        let mut backend = match self.remote.connection()? {
            Some(server) => Backend::on(server),
            None => Backend::Here(Session::new(&home::engine(None)?).into()),
        };
        let named: Vec<_> = arguments.keys().map(|name| format!("`{name}` => :`{name}`")).collect();
        let text = &format!("CALL system.{name}({})", named.join(", "));
        backend.run(Script::new(text, &arguments.into(), self.format)).await
    }
}

/// A script may begin with a comment, which looks like a flag but for its line break.
fn statements(text: &str) -> Result<String, &'static str> {
    if text.starts_with('-') && !text.contains('\n') { Err("there is no such flag") } else { Ok(text.into()) }
}

fn name_and_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    let both = text.split_once('=').filter(|(name, _)| !name.is_empty());
    both.map(|(name, file)| (name.into(), file.into())).ok_or("write NAME=FILE")
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let mut backend = match self.remote.connection()? {
            Some(server) => self.placement.check_unset().map(|()| Backend::on(server))?,
            None => Backend::Here(Session::new(&self.placement.place(home::engine(self.memory)?, None)?).into()),
        };
        let variables = Arc::new(self.variables.into_iter().collect());
        let inputs = InputFiles { data: self.data, parameters: self.parameters };
        let script = match (self.text, self.file) {
            (Some(text), _) => text,
            (_, Some(file)) => serac_ingest::read_text(&file)?,
            _ if std::io::stdin().is_terminal() && self.idempotency_key.is_none() && inputs.is_empty() => {
                return shell::run(&mut backend, &variables, self.format).await;
            }
            _ => piped_text()?,
        };
        let idempotency_key = self.idempotency_key.as_deref();
        let plain = Script::new(&script, &variables, self.format);
        backend.run(Script { idempotency_key, inputs, prints_last: self.last, ..plain }).await
    }
}
