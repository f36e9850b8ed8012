use std::path::PathBuf;

use serac_author::{Kind, Language};
use serac_core::{Error, Result};

use crate::output::note;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that is new or empty
    dir: PathBuf,
    #[arg(long, value_enum, default_value = "rust")]
    lang: Lang,
    #[arg(long, value_enum, default_value = "task")]
    kind: World,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Lang {
    Rust,
    Python,
    Typescript,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum World {
    /// The logic of a merge
    Task,
    /// Functions that SQL can call
    Function,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let language = match self.lang {
            Lang::Rust => Language::Rust,
            Lang::Python => Language::Python,
            Lang::Typescript => Language::TypeScript,
        };
        let (kind, made) = match self.kind {
            World::Task => (Kind::Task, "a task"),
            World::Function => (Kind::Function, "a function"),
        };
        serac_author::create(&self.dir, language, kind).map_err(|error| Error::invalid(error.to_string()))?;
        note(format_args!("Made {made} in {0}. Try it with: serac test {0}", self.dir.display()));
        Ok(())
    }
}
