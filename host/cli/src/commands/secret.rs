use std::io::IsTerminal;

use reqwest::Method;
use serac_core::{Error, Result};
use serde_json::Value;

use crate::client::{Remote, escaped};
use crate::input::piped_text;
use crate::output::line;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Set a secret to the text on standard input, without its last line break
    Set { name: String },
    /// Print a line of JSON for each secret, without its value
    List,
    /// Delete a secret that no workload uses
    Delete { name: String },
}

fn value() -> Result<String> {
    if std::io::stdin().is_terminal() {
        return Err(Error::invalid("a terminal would show the secret; give it by a pipe or with `< FILE`"));
    }
    let text = piped_text()?;
    Ok(text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(&text).into())
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let client = self.remote.required()?;
        let route = |name: &str| format!("/secrets/{}", escaped(name));
        match self.action {
            Action::Set { name } => {
                line(client.send::<Value>(Method::PUT, &route(&name), None, value()?.into()).await?).map(drop)
            }
            Action::List => client.print_list("/secrets", &[]).await,
            Action::Delete { name } => client.delete(&route(&name)).await,
        }
    }
}
