//! How a machine finds a cluster, and proves that it belongs.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::{Error, Result};

/// Where a scheduler is.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

/// All that a machine needs to use a cluster, or to join it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Access {
    pub scheduler: Address,
    pub secret: Secret,
}

impl Access {
    pub fn from_environment(scheduler: Address) -> Result<Self> {
        Ok(Self { scheduler, secret: Secret::from_environment()? })
    }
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

const SHORTEST: usize = 16;

/// Empty where none is set, which only a cluster on loopback allows.
#[derive(Clone, Deserialize, Serialize)]
pub struct Secret(String);

impl Secret {
    pub const VARIABLE: &str = "SERAC_CLUSTER_SECRET";

    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn from_environment() -> Result<Self> {
        let value = std::env::var_os(Self::VARIABLE).unwrap_or_default();
        let value = value.to_string_lossy();
        // A secret that was made from a file often ends in a line break.
        let secret = value.trim_ascii();
        let is_fit = secret.len() >= SHORTEST && secret.bytes().all(|byte| byte.is_ascii_graphic());
        if !secret.is_empty() && !is_fit {
            return Err(Error::invalid(format!(
                "{} must be at least {SHORTEST} ASCII characters with no space, as `openssl rand -hex 32` gives",
                Self::VARIABLE
            )));
        }
        Ok(Self(secret.into()))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}
