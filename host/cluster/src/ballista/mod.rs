mod client;
mod executor;
mod plan;
mod scheduler;

use std::fmt::Display;

use serac_engine::Error;
use serac_lake::ErrorKind;

pub use self::client::connect;
pub use self::executor::execute;
pub use self::scheduler::schedule;

/// An order holds its tables' metadata, and an answer the descriptions of its files.
const MESSAGE_BYTES: u32 = 512 << 20;
/// The scheduler's one route of our own. It gives the number of executors.
const EXECUTORS_ROUTE: &str = "/serac/executors";
const HEARTBEAT_SECONDS: u64 = 1;

fn failed(what: impl Display, cause: impl Display) -> Error {
    Error::new(ErrorKind::Cluster, format!("{what}: {cause}"))
}
