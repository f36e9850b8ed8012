//! What every way of starting a run is given. Each setting has a variable, for where there is no command line.

use std::num::NonZeroUsize;
use std::time::Duration;

use serac_core::report::Report;
use serac_core::{Cancellation, Error, Result, units};
use serac_sql::Engine;
use serac_task::{Deadline, Location, RunOptions, Workload};

use crate::bundle::Bundle;
use crate::home;
use crate::placement::Placement;
use crate::variables::Variables;

#[derive(clap::Args)]
pub struct Invocation {
    /// A workload's path or URL, which `@sha256:HEX` pins; on a server, its name. In a bundle, its own is the default
    #[arg(env = "SERAC_WORKLOAD", required = !matches!(Bundle::own(), Ok(Some(_)) | Err(_)))]
    pub file: Option<String>,
    /// Leave any further source snapshots for the next run
    #[arg(long, env = "SERAC_MAX_SNAPSHOTS", value_name = "N")]
    pub max_snapshots: Option<NonZeroUsize>,
    /// Take on at most this much of each source's data files, such as 200MB
    #[arg(long, env = "SERAC_MAX_BYTES", value_name = "SIZE", value_parser = units::size)]
    pub max_bytes: Option<usize>,
    /// Publish what can be done in this time, such as 5m, and leave the rest pending
    #[arg(long, env = "SERAC_DEADLINE", value_name = "DURATION", value_parser = units::duration)]
    pub deadline: Option<Duration>,
    /// What queries and merges may hold, such as 2GB
    #[arg(long, env = "SERAC_MEMORY", value_name = "SIZE", value_parser = units::size)]
    pub memory: Option<usize>,
    #[command(flatten)]
    pub variables: Variables,
    #[command(flatten)]
    pub placement: Placement,
}

impl Invocation {
    pub fn location(&self) -> Result<Location> {
        match &self.file {
            Some(written) => Ok(Location::new(written)),
            None => {
                let bundle =
                    Bundle::own()?.ok_or_else(|| Error::invalid("name a workload, here or in SERAC_WORKLOAD"))?;
                Ok(Location::new(&bundle.workload().to_string_lossy()))
            }
        }
    }

    /// The time counts from now.
    pub fn options(&self, time: Option<Duration>, cancellation: &Cancellation) -> RunOptions {
        RunOptions {
            max_snapshots: self.max_snapshots.map(usize::from),
            max_bytes: self.max_bytes.map(|bytes| bytes as u64),
            deadline: self.deadline.into_iter().chain(time).min().map(Deadline::after),
            cancellation: cancellation.clone(),
            ..RunOptions::default()
        }
    }

    /// A store that does not answer must not take the run past its deadline.
    pub async fn workload(&self, engine: &Engine, options: &RunOptions) -> Result<Workload> {
        let place = self.location()?;
        let time = options.deadline.map_or(Duration::MAX, Deadline::time_left);
        let late = |_| Error::new(serac_core::ErrorKind::Storage, format!("the deadline came before {place} was read"));
        tokio::time::timeout(time, Workload::load(&place, engine.lake(), &self.variables.given()))
            .await
            .map_err(late)?
    }
}

/// A workload that a platform starts, any number of times and several at once.
pub struct Function {
    pub invocation: Invocation,
    engine: Engine,
}

impl Function {
    pub fn new(invocation: Invocation) -> Result<Self> {
        Ok(Self { engine: home::engine(invocation.memory)?, invocation })
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The workload is read each time, so a warm instance does what a new one would. The report is logged too.
    pub async fn run(&self, options: &RunOptions) -> Report {
        let open = async {
            let workload = self.invocation.workload(&self.engine, options).await?;
            workload.check_repeatable("a duplicate invocation")?;
            Ok((self.invocation.placement.place(self.engine.clone(), workload.outline.compute.as_deref())?, workload))
        };
        let report = match open.await {
            Ok((engine, workload)) => workload.run(&engine, options, &mut ()).await,
            Err(error) => Report::refused(error, false),
        };
        // The rows matter more than the words about them.
        _ = serde_json::to_string(&report).map(crate::output::line);
        report
    }
}
