use std::path::{Path, PathBuf};

use reqwest::Method;
use serac_core::Result;
use serde_json::{Value, json};

use crate::client::{Client, Remote, escaped};
use crate::output::{line, note};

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
    List {
        /// Those that the operator publishes to all tenants
        #[arg(long)]
        shared: bool,
    },
    /// Add a version. The first is promoted
    Upload { name: String, file: PathBuf },
    /// Make a version the one that unpinned tasks run, if their workloads are valid with it
    Promote {
        name: String,
        version: u32,
        #[command(flatten)]
        checks: Checks,
    },
    /// Undo the latest promotion, with the same checks
    Rollback {
        name: String,
        #[command(flatten)]
        checks: Checks,
    },
}

#[derive(clap::Args)]
struct Checks {
    /// Go on though a workload fails its validation, or all of them are pinned
    #[arg(long)]
    force: bool,
}

pub async fn upload(client: &Client, name: &str, file: &Path) -> Result<Value> {
    let component = serac_task::component(&file.to_string_lossy(), Path::new(""))?;
    client.send(Method::PUT, &format!("/components/{}", escaped(name)), None, component.bytes().into()).await
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let client = self.remote.required()?;
        let answer: Value = match self.action {
            Action::List { shared } => {
                return client.print_list("/components", &[("shared", shared.then_some("true"))]).await;
            }
            Action::Upload { name, file } => upload(&client, &name, &file).await?,
            Action::Promote { name, version, checks } => {
                client
                    .post(
                        &format!("/components/{}/promote", escaped(&name)),
                        json!({"version": version, "force": checks.force}),
                    )
                    .await?
            }
            Action::Rollback { name, checks } => {
                client.post(&format!("/components/{}/rollback", escaped(&name)), json!({"force": checks.force})).await?
            }
        };
        for pin in answer["pinned"].as_array().into_iter().flatten() {
            let workload = pin["workload"].as_str().unwrap_or_default();
            note(format_args!("note: the workload `{workload}` is pinned to version {}, and stays so", pin["version"]));
        }
        line(answer).map(drop)
    }
}
