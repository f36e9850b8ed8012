use std::sync::Arc;

use serac_core::units::counted;
use serac_core::{Result, units};
use serac_merge::Meter;
use serac_sql::Session;

use crate::home;
use crate::output::note;
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Arguments {
    table: String,
    /// Files, folders or globs, as paths or URLs. All go into one commit. Any file may be gzipped
    #[arg(required = true)]
    files: Vec<String>,
    /// How to read the files, where their content does not settle it
    #[arg(short, long = "option", value_name = "KEY=VALUE", value_parser = key_and_value)]
    options: Vec<(String, String)>,
    /// What sorting the rows may hold, such as 2GB
    #[arg(long, value_name = "SIZE", value_parser = units::size)]
    memory: Option<usize>,
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write KEY=VALUE")
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        home::check_no_server("a server takes no files; unset it to load here")?;
        let session = Session::new(&home::engine(self.memory)?);
        let meter = Arc::<Meter>::default();
        let progress = Progress::show(&self.table, &meter);
        let loaded = session.load(&self.table, self.files, self.options, &meter).await;
        drop(progress);
        meter.notices().iter().for_each(|notice| note(format_args!("note: {notice}")));
        note(format_args!("{} loaded into {}", counted(loaded?.inserted as usize, "row"), self.table));
        Ok(())
    }
}
