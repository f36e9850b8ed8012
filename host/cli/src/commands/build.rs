use std::path::{Path, PathBuf};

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
        serac_author::build(&self.dir).map_err(|error| Error::invalid(error.to_string())).and_then(inspected)
    }
}

/// Fails if the file is no component, or imports what Serac does not grant.
pub fn inspected(path: PathBuf) -> Result<PathBuf> {
    serac_task::component(&path.to_string_lossy(), Path::new(""))?.inspect()?;
    Ok(path)
}
