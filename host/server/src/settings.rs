//! The sections `[server]` and `[compute]` of `serac.toml`.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use serac_core::cluster::Access;
use serac_core::{Error, Result, units};
use serac_lake::Config;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use url::Url;
use utoipa::ToSchema;

pub const DEFAULT_COMPUTE: &str = "default";
/// Below this no worker can start.
pub const LEAST_MEMORY_BYTES: u64 = 64 << 20;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSettings {
    /// For each workload.
    pub keep_runs: NonZeroUsize,
    #[serde(deserialize_with = "duration")]
    pub keep_runs_for: Duration,
    #[serde(deserialize_with = "duration")]
    pub watch_every: Duration,
    /// How long a run's server may be silent before another takes the run over.
    #[serde(deserialize_with = "duration")]
    pub lease: Duration,
    #[serde(deserialize_with = "duration")]
    pub query_timeout: Duration,
    #[serde(deserialize_with = "duration")]
    pub run_timeout: Duration,
    #[serde(deserialize_with = "duration")]
    pub shutdown_grace: Duration,
    /// How long a client may neither send nor take any part of a body.
    #[serde(deserialize_with = "duration")]
    pub stall_timeout: Duration,
    #[serde(deserialize_with = "size")]
    pub max_push: u64,
    /// The URLs below which tenants' webhooks may lie.
    #[serde(deserialize_with = "urls")]
    pub webhooks: Vec<Url>,
    #[serde(skip)]
    pub compute: BTreeMap<String, Compute>,
}

/// A named pool of places for runs.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Compute {
    pub name: String,
    /// Runs at once, on each server.
    pub slots: usize,
    pub threads: usize,
    /// For each run.
    pub memory_bytes: u64,
    /// The scheduler that computes its writes. Tenants are not shown it.
    #[serde(skip)]
    pub cluster: Option<Access>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct ComputeSection {
    slots: Option<NonZeroUsize>,
    threads: Option<NonZeroUsize>,
    memory: Option<String>,
    cluster: Option<String>,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            keep_runs: NonZeroUsize::MIN.saturating_add(999),
            keep_runs_for: Duration::from_secs(30 * 24 * 60 * 60),
            watch_every: Duration::from_secs(5),
            lease: Duration::from_secs(15),
            query_timeout: Duration::from_secs(5 * 60),
            run_timeout: Duration::from_secs(6 * 60 * 60),
            shutdown_grace: Duration::from_secs(20),
            stall_timeout: Duration::from_secs(60),
            max_push: 4 << 30,
            webhooks: Vec::new(),
            compute: BTreeMap::new(),
        }
    }
}

impl ServerSettings {
    pub fn of(config: &Config) -> Result<Self> {
        let unfit =
            |section: &str, problem: String| Error::invalid(format!("serac.toml, [{section}]: {}", problem.trim_end()));
        let mut settings =
            Self::deserialize(config.server.clone()).map_err(|error| unfit("server", error.to_string()))?;
        if settings.watch_every.is_zero() || settings.lease < Duration::from_millis(100) {
            return Err(unfit("server", "`watch_every` must be above zero, and `lease` at least 100ms".into()));
        }
        let mut sections = config.compute.clone();
        sections.entry(DEFAULT_COMPUTE).or_insert(toml::Table::new().into());
        for (name, section) in sections {
            let pool = Compute::new(&name, section).map_err(|problem| unfit(&format!("compute.{name}"), problem))?;
            settings.compute.insert(name, pool);
        }
        Ok(settings)
    }

    pub fn compute(&self, name: Option<&str>) -> Result<&Compute> {
        let name = name.unwrap_or(DEFAULT_COMPUTE);
        self.compute.get(name).ok_or_else(|| {
            let known = self.compute.keys().cloned().collect::<Vec<_>>().join(", ");
            Error::invalid(format!("there is no compute `{name}`; this server has {known}"))
        })
    }
}

impl Compute {
    fn new(name: &str, section: toml::Value) -> Result<Self, String> {
        let ComputeSection { slots, threads, memory, cluster } =
            section.try_into().map_err(|error| error.to_string())?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let memory_bytes = memory.as_deref().map_or(Ok(2 << 30), units::size)? as u64;
        if memory_bytes < LEAST_MEMORY_BYTES {
            return Err("`memory` must be at least 64MB".into());
        }
        let cluster = cluster.as_deref().map(cluster_access).transpose().map_err(|error| error.message)?;
        Ok(Self {
            name: name.into(),
            // A small run spends much of its time waiting for its catalog and its files.
            slots: slots.map_or((2 * cores).max(4), usize::from),
            threads: threads.map_or(cores.min(4), usize::from),
            memory_bytes,
            cluster,
        })
    }
}

fn cluster_access(address: &str) -> Result<Access> {
    Access::from_environment(address.parse()?)
}

fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    Ok(units::size(&String::deserialize(deserializer)?).map_err(D::Error::custom)? as u64)
}

fn urls<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Url>, D::Error> {
    let parse = |text: String| {
        let url =
            Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none());
        url.ok_or_else(|| D::Error::custom("a webhook's address begins with http:// or https://, and has no query"))
    };
    Vec::deserialize(deserializer)?.into_iter().map(parse).collect()
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    units::duration(&String::deserialize(deserializer)?).map_err(D::Error::custom)
}
