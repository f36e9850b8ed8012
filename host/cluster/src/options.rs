use std::net::SocketAddr;
use std::str::FromStr;
use std::time::Duration;

use serac_engine::{Error, Result};
use url::Url;

/// Where a scheduler is.
#[derive(Clone, Debug)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

#[derive(Debug)]
pub struct SchedulerOptions {
    pub listen: SocketAddr,
    /// The host by which executors reach it.
    pub host: String,
    pub executor_timeout: Duration,
}

#[derive(Debug)]
pub struct ExecutorOptions {
    pub scheduler: Address,
    /// For answers. It takes its pieces on the next port.
    pub listen: SocketAddr,
    /// The host by which the scheduler and coordinators reach it.
    pub host: String,
    /// Is told of each piece that begins.
    pub on_piece: fn(usize, usize),
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_plain = |url: &Url| url.scheme() == "http" && url.path() == "/" && url.authority().find('@').is_none();
        let url = Url::parse(text).ok().filter(is_plain);
        let address =
            url.and_then(|url| Some(Self { host: url.host_str()?.into(), port: url.port_or_known_default()? }));
        address.ok_or_else(|| Error::invalid("a cluster is its scheduler's address, such as http://10.0.0.5:50050"))
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "http://{}:{}", self.host, self.port)
    }
}
