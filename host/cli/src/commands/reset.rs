use std::path::PathBuf;
use std::sync::Arc;

use serac_core::report::SourceKind;
use serac_core::spec::{Resume, parse_resume};
use serac_core::{Result, SnapshotId};
use serde::Deserialize;
use serde_json::json;

use super::deploy::route_of;
use crate::client::Remote;
use crate::output::line;
use crate::variables::Variables;
use crate::{home, summary};

#[derive(clap::Args)]
pub struct Arguments {
    /// A workload's file, or on a server its name
    file: PathBuf,
    /// Needed if the workload has several tasks
    #[arg(long, value_name = "NAME")]
    task: Option<String>,
    /// Where the next run begins: all, now, after_snapshot=ID, after_time=TIME, or recorded to confirm the
    /// last progress. The target's rows stay as they are
    #[arg(long, value_name = "START", value_parser = |text: &str| parse_resume(text).map(|start| (start, text.to_string())))]
    to: (Resume, String),
    /// Confirm that all of the source is to be applied to a target that has rows
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Deserialize)]
struct Reset {
    task: String,
    kind: SourceKind,
    snapshot: Option<SnapshotId>,
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let (start, written) = self.to;
        let Reset { task, kind, snapshot } = match self.remote.client()? {
            Some(client) => {
                client
                    .post(
                        &format!("{}/reset", route_of(&client, &self.file, &self.variables).await?),
                        json!({"task": self.task, "to": written, "confirm": self.yes}),
                    )
                    .await?
            }
            None => {
                let (workload, engine) = home::workload(&self.file, &self.variables).await?;
                let task = workload.task(self.task.as_deref())?;
                let place = task.task.reset(&engine, start, self.yes, &Arc::default()).await?;
                Reset { task: task.name.clone(), kind: place.kind, snapshot: place.from_snapshot }
            }
        };
        line(format_args!("{task}: the next run goes on from {}", summary::position(kind, snapshot))).map(drop)
    }
}
