use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::time::Duration;

use serac_cluster::{Address, ExecutorOptions, SchedulerOptions};
use serac_engine::{Error, Result};
use serac_workload::units;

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
        /// Whoever reaches it can use the executors' storage, so keep it on a private network
        #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:50050")]
        listen: SocketAddr,
        /// How long an executor may be silent before its work goes to another
        #[arg(long, value_name = "DURATION", value_parser = units::duration, default_value = "30s")]
        executor_timeout: Duration,
    },
    /// Read, decide and write rows, with the storage keys of this machine's serac.toml and environment
    Executor {
        #[arg(long, env = "SERAC_CLUSTER", value_name = "URL", default_value = "http://127.0.0.1:50050")]
        cluster: Address,
        /// It listens on the next port too. Keep both on a private network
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
        match self.role {
            Role::Scheduler { listen, executor_timeout } => {
                let options = SchedulerOptions { listen, host: host(listen)?, executor_timeout };
                let stop = signals::cancellation()?;
                note(format_args!("Starting a scheduler on {listen}"));
                tokio::select! {
                    outcome = serac_cluster::schedule(options) => outcome,
                    () = stop.cancelled() => Ok(()),
                }
            }
            Role::Executor { cluster, listen, threads, memory } => {
                let (host, engine) = (host(listen)?, home::engine_with(memory, threads.map(usize::from))?);
                note(format_args!("Starting an executor on {listen}, for the scheduler at {cluster}"));
                let on_piece = |piece, of| note(format_args!("Beginning piece {} of {of}", piece + 1));
                serac_cluster::execute(engine, ExecutorOptions { scheduler: cluster, listen, host, on_piece }).await
            }
        }
    }
}
