mod client;
mod executor;
mod guard;
mod http;
mod lease;
mod leases;
mod performer;
mod plan;
mod scheduler;
mod tasks;

use std::fmt::Display;
use std::time::Duration;

use serac_core::{Error, ErrorKind};

pub use self::client::connect;
pub use self::executor::execute;
pub use self::scheduler::schedule;

/// An order holds its tables' metadata, and an answer the descriptions of its files.
const MESSAGE_BYTES: u32 = 512 << 20;
/// It gives the number of executors.
const EXECUTORS_ROUTE: &str = "/serac/executors";
const LEASES_ROUTE: &str = "/serac/leases";
const PATIENCE: Duration = Duration::from_secs(60);
const HEARTBEAT_SECONDS: u64 = 1;

fn failed(what: impl Display, cause: impl Display) -> Error {
    Error::new(ErrorKind::Cluster, format!("{what}: {cause}"))
}
