use std::path::PathBuf;
use std::sync::Arc;

use serac_engine::{Meter, Result};
use serac_workload::Workload;

use crate::home;
use crate::output::{line, note};

#[derive(clap::Args)]
pub struct Arguments {
    /// A workload
    file: PathBuf,
}

impl Arguments {
    pub async fn run(self) -> Result<bool> {
        let (workload, engine, mut is_valid) = (Workload::load(&self.file)?, home::engine(None)?, true);
        if workload.schedule.is_some() {
            note("note: `serac run` starts a workload once, whatever its `schedule`");
        }
        for task in &workload.tasks {
            let meter: Arc<Meter> = Arc::default();
            let outcome = task.task.validate(&engine, &meter).await;
            meter.notices().iter().for_each(|notice| note(format_args!("note: {notice}")));
            is_valid &= outcome.is_ok();
            match outcome {
                Ok(()) => _ = line(format_args!("{}: valid", task.name))?,
                Err(error) => note(format_args!("error: task `{}`: {error}", task.name)),
            }
        }
        Ok(is_valid)
    }
}
