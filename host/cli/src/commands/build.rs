use std::path::PathBuf;

use serac_core::{Error, Result};

use crate::output::line;

#[derive(clap::Args)]
pub struct Arguments {
    /// The component's folder
    #[arg(default_value = ".")]
    pub dir: PathBuf,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        line(self.build()?.display()).map(drop)
    }

    /// The component's path.
    pub fn build(&self) -> Result<PathBuf> {
        serac_author::build(&self.dir).map_err(|error| Error::invalid(error.to_string()))
    }
}
