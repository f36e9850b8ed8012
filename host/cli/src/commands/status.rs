use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serac_core::report::ViewSource;
use serac_core::{Result, units};
use serac_merge::Meter;
use serac_server::{Standings, TaskStanding};
use serde_json::json;

use super::deploy::route_of;
use crate::client::Remote;
use crate::output::{line, note};
use crate::variables::Variables;
use crate::{home, summary};

#[derive(clap::Args)]
pub struct Arguments {
    /// A workload's file, or on a server its name
    file: PathBuf,
    /// Exit with 1 if a commit has been unread for longer than this, such as 15m
    #[arg(long, value_name = "DURATION", value_parser = units::duration)]
    max_lag: Option<Duration>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    remote: Remote,
}

impl Arguments {
    pub async fn run(self) -> Result<bool> {
        let standings = match self.remote.client()? {
            Some(client) => {
                client
                    .get::<Standings>(&format!("{}/status", route_of(&client, &self.file, &self.variables).await?))
                    .await?
                    .tasks
            }
            None => self.standings_here().await?,
        };
        let mut tasks = Vec::new();
        let mut is_well = true;
        for TaskStanding { name, source, view_sources, target_table, error, .. } in standings {
            let is_late = source.zip(self.max_lag).is_some_and(|(source, max)| {
                source.pending_snapshots > 0 && Duration::from_secs(source.lag_seconds) >= max
            });
            match (&error, &source) {
                (Some(error), _) => note(format_args!("error: task `{name}`: {}", error.message)),
                _ if self.json => {}
                (_, None) => _ = line(format_args!("{name}: tracks no table"))?,
                (_, Some(source)) if let Some(each) = &view_sources => {
                    line(format_args!("{name}: {}", summary::backlog(source)))?;
                    for ViewSource { name, progress, .. } in each {
                        let position = summary::position(progress.kind, progress.from_snapshot);
                        line(format_args!("  {name}: at {position}; {}", summary::backlog(progress)))?;
                    }
                }
                (_, Some(source)) => {
                    let held = source.retained_wal_bytes.map(|bytes| {
                        format!("; the slot holds back {:.1} MB of WAL", bytes as f64 / f64::from(1 << 20))
                    });
                    let position = summary::position(source.kind, source.from_snapshot);
                    line(format_args!(
                        "{name}: at {position}; {}{}",
                        summary::backlog(source),
                        held.unwrap_or_default()
                    ))?;
                }
            }
            if is_late {
                note(format_args!("error: task `{name}` is further behind than --max-lag allows"));
            }
            is_well &= error.is_none() && !is_late;
            let mut task = json!({"name": name, "source": source, "error": error});
            if let Some(each) = view_sources {
                task["view_sources"] = json!(each);
                task["target_table"] = json!(target_table);
            }
            tasks.push(task);
        }
        if self.json {
            line(json!({"tasks": tasks}))?;
        }
        Ok(is_well)
    }

    async fn standings_here(&self) -> Result<Vec<TaskStanding>> {
        let (workload, engine) = home::workload(&self.file, &self.variables).await?;
        let mut standings = Vec::new();
        for task in workload.tasks {
            let meter = Arc::<Meter>::default();
            standings.push(TaskStanding::new(task.name, task.task.standing(&engine, &meter).await, engine.audience()));
            meter.notices().iter().for_each(|notice| note(format_args!("note: {notice}")));
        }
        Ok(standings)
    }
}
