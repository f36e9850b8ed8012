use serac_core::Result;
use serde_json::{Value, json};

use crate::client::{Remote, escaped};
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
    /// Print a line of JSON for each workload
    List,
    /// Keep its schedule from starting a workload
    Pause { name: String },
    /// Let its schedule start a workload again
    Resume { name: String },
    /// Delete a workload and its runs, and leave its tables
    Delete { name: String },
    /// Print a line of JSON for each revision that is kept, newest first
    Revisions { name: String },
    /// Go back to an earlier revision's spec, by default the one before. Rows and progress stay
    Rollback { name: String, revision: Option<u64> },
    /// Print a line of JSON for each run, newest first
    Runs { name: String },
    /// Ask a run to stop
    Cancel { run_id: String },
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let client = self.remote.required()?;
        let route = match self.action {
            Action::List => return client.print_list("/workloads", &[]).await,
            Action::Runs { name } => {
                client.get::<Value>(&format!("/workloads/{}", escaped(&name))).await?;
                return client.print_list("/runs", &[("workload", Some(&name))]).await;
            }
            Action::Revisions { name } => {
                return client.print_list(&format!("/workloads/{}/revisions", escaped(&name)), &[]).await;
            }
            Action::Rollback { name, revision } => {
                let route = format!("/workloads/{}/rollback", escaped(&name));
                return line(client.post::<Value>(&route, json!({"revision": revision})).await?).map(drop);
            }
            Action::Delete { name } => return client.delete(&format!("/workloads/{}", escaped(&name))).await,
            Action::Pause { name } => format!("/workloads/{}/pause", escaped(&name)),
            Action::Resume { name } => format!("/workloads/{}/resume", escaped(&name)),
            Action::Cancel { run_id } => format!("/runs/{}/cancel", escaped(&run_id)),
        };
        line(client.post::<Value>(&route, json!({})).await?).map(drop)
    }
}
