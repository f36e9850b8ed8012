use std::path::PathBuf;

use serac_core::Result;
use serac_task::RunOptions;
use serde_json::json;

use super::deploy::route_of;
use super::run::{Manner, finished};
use crate::client::Remote;
use crate::variables::Variables;
use crate::{home, signals};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Apply a task's rejected rows once, as they now stand in its rejects table. Those that fail again stay there
    Retry(Retry),
}

#[derive(clap::Args)]
struct Retry {
    /// A workload's file, or on a server its name
    file: PathBuf,
    /// Needed if the workload has several tasks
    #[arg(long, value_name = "NAME")]
    task: Option<String>,
    /// A SQL condition over the rejects table, for the rows to take
    #[arg(long = "where", value_name = "CONDITION", default_value = "true", allow_hyphen_values = true)]
    condition: String,
    /// Print the run's report as JSON, on one line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    remote: Remote,
}

impl Arguments {
    pub async fn run(self) -> Result<bool> {
        let Action::Retry(Retry { file, task, condition, json, variables, remote }) = self.action;
        let manner = Manner { json, is_dry: false, poll: None };
        let cancellation = signals::cancellation()?;
        if let Some(client) = remote.client()? {
            let route = format!("{}/runs", route_of(&client, &file, &variables).await?);
            let run = client.post(&route, json!({"task": task, "retry_rejects": condition})).await?;
            return manner.print_run(&finished(&client, run, &cancellation).await?);
        }
        let (mut workload, engine) = home::workload(&file, &variables).await?;
        workload.narrow_to(task.as_deref())?;
        workload.task(None)?.task.check_retriable()?;
        manner
            .run(&workload, &engine, &RunOptions { retry: Some(condition), cancellation, ..RunOptions::default() })
            .await
    }
}
