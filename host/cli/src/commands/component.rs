use std::path::{Path, PathBuf};

use reqwest::Method;
use serac_core::Result;
use serde_json::{Value, json};

use crate::client::{Client, Remote, escaped};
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
    /// Print a line of JSON for each component
    List,
    /// Add a version. The first is promoted
    Upload { name: String, file: PathBuf },
    /// Make a version the one that unpinned tasks run
    Promote { name: String, version: u32 },
    /// Undo the latest promotion
    Rollback { name: String },
}

pub async fn upload(client: &Client, name: &str, file: &Path) -> Result<Value> {
    let component = serac_task::component(&file.to_string_lossy(), Path::new(""))?;
    client.send(Method::PUT, &format!("/components/{}", escaped(name)), None, component.bytes().into()).await
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let client = self.remote.required()?;
        let answer: Value = match self.action {
            Action::List => return client.print_list("/components", &[]).await,
            Action::Upload { name, file } => upload(&client, &name, &file).await?,
            Action::Promote { name, version } => {
                client.post(&format!("/components/{}/promote", escaped(&name)), json!({"version": version})).await?
            }
            Action::Rollback { name } => {
                client.post(&format!("/components/{}/rollback", escaped(&name)), json!({})).await?
            }
        };
        line(answer).map(drop)
    }
}
