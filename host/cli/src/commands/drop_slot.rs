use std::path::PathBuf;

use serac_core::{Error, Result};

use crate::home;
use crate::output::line;
use crate::variables::Variables;

#[derive(clap::Args)]
pub struct Arguments {
    /// A workload's file
    file: PathBuf,
    #[command(flatten)]
    variables: Variables,
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let (workload, engine) = home::workload(&self.file, &self.variables).await?;
        let slots = workload.drop_slots(&engine).await?;
        if slots.is_empty() {
            return Err(Error::invalid("no task of the workload tracks a PostgreSQL table"));
        }
        for (name, was_there) in slots {
            line(if was_there { format!("dropped the slot {name}") } else { format!("there is no slot {name}") })?;
        }
        Ok(())
    }
}
