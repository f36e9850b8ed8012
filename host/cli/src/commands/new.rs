use std::path::PathBuf;

use serac_author::Language;
use serac_core::{Error, Result};

use crate::output::note;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that is new or empty
    dir: PathBuf,
    #[arg(long, value_enum, default_value = "rust")]
    lang: Lang,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Lang {
    Rust,
    Python,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let language = match self.lang {
            Lang::Rust => Language::Rust,
            Lang::Python => Language::Python,
        };
        serac_author::create(&self.dir, language).map_err(|error| Error::invalid(error.to_string()))?;
        note(format_args!("Made a task in {0}. Try it with: serac test {0}", self.dir.display()));
        Ok(())
    }
}
