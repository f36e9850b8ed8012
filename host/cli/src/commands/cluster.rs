use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::time::Duration;

use serac_cluster::{ExecutorOptions, SchedulerOptions};
use serac_core::cluster::{Access, Address, Secret};
use serac_core::{Error, Result, units};

use crate::output::note;
use crate::{home, signals};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    role: Role,
    /// The name or address by which the cluster's other machines reach this one, if not that of --listen
    #[arg(long, global = true, value_name = "HOST")]
    advertise: Option<String>,
}

#[derive(clap::Subcommand)]
enum Role {
    /// Give pieces of work to executors
    Scheduler {
        /// Off loopback it needs --scratch, and SERAC_CLUSTER_SECRET on every machine
        #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:50050")]
        listen: SocketAddr,
        /// Where jobs keep source rows between rounds, such as s3://private/serac. The default is in SERAC_HOME
        #[arg(long, env = "SERAC_CLUSTER_SCRATCH", value_name = "LOCATION")]
        scratch: Option<String>,
        /// How long an executor may be silent before its work goes to another
        #[arg(long, value_name = "DURATION", value_parser = units::duration, default_value = "30s")]
        executor_timeout: Duration,
    },
    /// Read, decide and write rows, with the storage keys of this machine's serac.toml and environment
    Executor {
        #[arg(long, env = "SERAC_CLUSTER", value_name = "URL", default_value = "http://127.0.0.1:50050")]
        cluster: Address,
        /// Off loopback it needs SERAC_CLUSTER_SECRET
        #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:50051")]
        listen: SocketAddr,
        /// By default, as many as the machine or its cgroup has
        #[arg(long, value_name = "N")]
        threads: Option<NonZeroUsize>,
        /// What queries and merges may hold, such as 2GB
        #[arg(long, env = "SERAC_MEMORY", value_name = "SIZE", value_parser = units::size)]
        memory: Option<usize>,
    },
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let host = |listen: SocketAddr| match self.advertise {
            Some(host) => Ok(host),
            None if listen.ip().is_unspecified() => {
                Err(Error::invalid(format!("others cannot reach {}; say what they can, with --advertise", listen.ip())))
            }
            None if listen.is_ipv6() => Ok(format!("[{}]", listen.ip())),
            None => Ok(listen.ip().to_string()),
        };
        let stop = signals::cancellation()?;
        match self.role {
            Role::Scheduler { listen, scratch, executor_timeout } => {
                let options = SchedulerOptions {
                    listen,
                    host: host(listen)?,
                    secret: Secret::from_environment()?,
                    scratch,
                    executor_timeout,
                    on_failure: |error| note(format_args!("note: {error}")),
                };
                let engine = home::engine(None)?;
                note(format_args!("Starting a scheduler on {listen}"));
                tokio::select! {
                    outcome = serac_cluster::schedule(engine.lake(), options) => outcome,
                    () = stop.cancelled() => Ok(()),
                }
            }
            Role::Executor { cluster, listen, threads, memory } => {
                let options = ExecutorOptions {
                    cluster: Access::from_environment(cluster.clone())?,
                    listen,
                    host: host(listen)?,
                    on_piece: |piece, of| note(format_args!("Beginning piece {} of {of}", piece + 1)),
                    stop,
                };
                let engine = home::engine_with(memory, threads.map(usize::from))?;
                note(format_args!("Starting an executor on {listen}, for the scheduler at {cluster}"));
                serac_cluster::execute(engine, options).await
            }
        }
    }
}
