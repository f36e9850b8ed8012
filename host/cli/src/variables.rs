//! `--var`, and the environment's values for a workload's variables.

use serac_core::spec::GivenValues;
use serac_core::{Error, Result};

#[derive(clap::Args, Clone, Default)]
pub struct Variables {
    /// A value for `${NAME}` in the workload, and for `:NAME` in its SQL. May be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = parse)]
    named: Vec<(String, String)>,
}

pub fn parse(text: &str) -> Result<(String, String), &'static str> {
    let named = text.split_once('=').filter(|(name, _)| !name.is_empty());
    named.map(|(name, value)| (name.into(), value.into())).ok_or("write NAME=VALUE")
}

pub fn environment() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

impl Variables {
    pub fn given(&self) -> GivenValues {
        GivenValues { named: self.named.iter().cloned().collect(), environment: environment().collect() }
    }

    /// For a workload that is given by its name on a server.
    pub fn check_unset(&self) -> Result<()> {
        if self.named.is_empty() {
            return Ok(());
        }
        Err(Error::invalid(
            "on a server, a workload has the values that it was deployed with; give --var to `serac deploy`",
        ))
    }
}
