use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use serac_core::{Result, units};
use serac_sql::Session;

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
    #[arg(long, value_enum, default_value_t)]
    format: Format,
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
        backend.run(Script { text, variables: &arguments.into(), format: self.format, idempotency_key: None }).await
    }
}

/// A script may begin with a comment, which looks like a flag but for its line break.
fn statements(text: &str) -> Result<String, &'static str> {
    if text.starts_with('-') && !text.contains('\n') { Err("there is no such flag") } else { Ok(text.into()) }
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let mut backend = match self.remote.connection()? {
            Some(server) => self.placement.check_unset().map(|()| Backend::on(server))?,
            None => Backend::Here(Session::new(&self.placement.place(home::engine(self.memory)?, None)?).into()),
        };
        let variables = Arc::new(self.variables.into_iter().collect());
        let script = match (self.text, self.file) {
            (Some(text), _) => text,
            (_, Some(file)) => serac_ingest::read_text(&file)?,
            _ if std::io::stdin().is_terminal() && self.idempotency_key.is_none() => {
                return shell::run(&mut backend, &variables, self.format).await;
            }
            _ => piped_text()?,
        };
        let idempotency_key = self.idempotency_key.as_deref();
        backend.run(Script { text: &script, variables: &variables, format: self.format, idempotency_key }).await
    }
}
