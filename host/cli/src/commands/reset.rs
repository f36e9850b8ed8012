use std::path::PathBuf;
use std::sync::Arc;

use serac_engine::Result;
use serac_lake::progress::Start;
use serac_workload::{Workload, parse_start};

use crate::output::line;
use crate::{home, summary};

#[derive(clap::Args)]
pub struct Arguments {
    /// A workload
    file: PathBuf,
    /// Needed if the workload has several tasks
    #[arg(long, value_name = "NAME")]
    task: Option<String>,
    /// Where the next run begins: all, now, after_snapshot=ID or after_time=TIME. The target's rows stay as they are
    #[arg(long, value_name = "START", value_parser = parse_start)]
    to: Start,
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let workload = Workload::load(&self.file)?;
        let task = workload.task(self.task.as_deref())?;
        let reached = task.task.reset(&home::engine(None)?, self.to, &Arc::default()).await?;
        line(format_args!("{}: the next run goes on from {}", task.name, summary::place(reached))).map(drop)
    }
}
