//! What a build without Ballista does.

use std::sync::Arc;

use serac_core::cluster::Access;
use serac_core::{Error, ErrorKind, Result};
use serac_lake::Lake;
use serac_sql::{Cluster, Engine};

use crate::{ExecutorOptions, SchedulerOptions};

fn refuse<T>() -> Result<T> {
    Err(Error::new(ErrorKind::Unsupported, "this binary cannot use a cluster; build Serac with --features cluster"))
}

pub fn connect(_: &Access) -> Result<Arc<dyn Cluster>> {
    refuse()
}

pub async fn schedule(_: &Lake, _: SchedulerOptions) -> Result<()> {
    refuse()
}

pub async fn execute(_: Engine, _: ExecutorOptions) -> Result<()> {
    refuse()
}
