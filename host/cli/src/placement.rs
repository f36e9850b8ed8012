//! Whether writes are computed here or on a cluster.

use serac_core::cluster::{Access, Address};
use serac_core::{Error, Result};
use serac_sql::Engine;

#[derive(clap::Args)]
pub struct Placement {
    /// Have writes computed by the executors of this scheduler, such as http://10.0.0.5:50050
    #[arg(long, env = "SERAC_CLUSTER", value_name = "URL")]
    pub cluster: Option<Address>,
}

impl Placement {
    /// Without the flag, the `cluster` of this pool in serac.toml counts.
    pub fn place(&self, engine: Engine, pool: Option<&str>) -> Result<Engine> {
        let pool = pool.unwrap_or(serac_server::DEFAULT_COMPUTE);
        let configured = engine.lake().config().compute.get(pool).and_then(|section| section.get("cluster"));
        let parse = |value: &toml::Value| {
            let parsed = value.as_str().unwrap_or_default().parse();
            parsed.map_err(|error: Error| error.context(format!("serac.toml, [compute.{pool}]")))
        };
        let address = self.cluster.clone().map(Ok).or(configured.map(parse)).transpose()?;
        let access = address.map(Access::from_environment).transpose()?;
        Ok(engine.on(access.as_ref().map(serac_cluster::connect).transpose()?))
    }

    pub fn check_unset(&self) -> Result<()> {
        let message = "on a server, a workload's `compute` chooses the cluster, not --cluster or SERAC_CLUSTER";
        if self.cluster.is_some() { Err(Error::invalid(message)) } else { Ok(()) }
    }
}
