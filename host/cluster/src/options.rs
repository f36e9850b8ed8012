use std::net::SocketAddr;
use std::time::Duration;

use serac_core::cluster::{Access, Secret};
use serac_core::{Cancellation, Error};

#[derive(Debug)]
pub struct SchedulerOptions {
    pub listen: SocketAddr,
    /// The host by which executors reach it.
    pub host: String,
    pub secret: Secret,
    /// Where jobs keep rows between their rounds. Only a scheduler on loopback has a default.
    pub scratch: Option<String>,
    pub executor_timeout: Duration,
    /// Is told of scratch files that could not be deleted.
    pub on_failure: fn(&Error),
}

#[derive(Debug)]
pub struct ExecutorOptions {
    pub cluster: Access,
    pub listen: SocketAddr,
    /// The host by which the scheduler and coordinators reach it.
    pub host: String,
    /// Is told of each piece that begins.
    pub on_piece: fn(usize, usize),
    pub stop: Cancellation,
}
