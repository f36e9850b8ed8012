use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serac_engine::{Meter, Result};
use serac_workload::{Failure, Workload, units};
use serde_json::json;

use crate::output::{line, note};
use crate::{home, summary};

#[derive(clap::Args)]
pub struct Arguments {
    /// A workload
    file: PathBuf,
    /// Exit with 1 if a commit has been unread for longer than this, such as 15m
    #[arg(long, value_name = "DURATION", value_parser = units::duration)]
    max_lag: Option<Duration>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub async fn run(self) -> Result<bool> {
        let (workload, engine) = (Workload::load(&self.file)?, home::engine(None)?);
        let (mut tasks, mut is_well) = (Vec::new(), true);
        for task in &workload.tasks {
            let (name, meter) = (&task.name, Arc::<Meter>::default());
            let status = task.task.status(&engine, &meter).await;
            meter.notices().iter().for_each(|notice| note(format_args!("note: {notice}")));
            let source = status.clone().ok().flatten();
            let is_late = source.zip(self.max_lag).is_some_and(|(source, max)| {
                source.pending_snapshots > 0 && Duration::from_secs(source.lag_seconds) >= max
            });
            match &status {
                Err(error) => note(format_args!("error: task `{name}`: {error}")),
                Ok(_) if self.json => {}
                Ok(None) => _ = line(format_args!("{name}: tracks no table"))?,
                Ok(Some(source)) => {
                    _ = line(format_args!(
                        "{name}: at {}; {}",
                        summary::place(source.from_snapshot),
                        summary::backlog(source)
                    ))?
                }
            }
            if is_late {
                note(format_args!("error: task `{name}` is further behind than --max-lag allows"));
            }
            is_well &= status.is_ok() && !is_late;
            tasks.push(json!({"name": name, "source": source, "error": status.err().map(Failure::from)}));
        }
        if self.json {
            line(json!({"tasks": tasks}))?;
        }
        Ok(is_well)
    }
}
