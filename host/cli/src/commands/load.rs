use std::sync::Arc;

use serac_core::report::RowCounts;
use serac_core::units::counted;
use serac_core::{Result, units};
use serac_merge::Meter;
use serac_server::Loaded;
use serac_source::files::load_key;
use serac_sql::Session;

use crate::client::{Remote, idempotency_key};
use crate::home;
use crate::output::{changed, note};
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
    #[arg(long, value_name = "SIZE", value_parser = units::size, conflicts_with = "server")]
    memory: Option<usize>,
    /// If the same files are loaded again with this key, their rows are not appended twice
    #[arg(long, value_name = "KEY", value_parser = idempotency_key)]
    idempotency_key: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write KEY=VALUE")
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let session = Session::new(&home::engine(self.memory)?);
        let meter = Arc::<Meter>::default();
        let progress = Progress::show(&self.table, &meter);
        let loaded = self.load(&session, &meter).await;
        drop(progress);
        let from_server = loaded.iter().flat_map(|loaded| loaded.notices.clone());
        meter.notices().into_iter().chain(from_server).for_each(|notice| note(format_args!("note: {notice}")));
        let Loaded { rows, repeated, .. } = loaded?;
        let before = if repeated { " before, under the same idempotency key" } else { "" };
        let text = format!("{} loaded into {}{before}", counted(rows as usize, "row"), self.table);
        changed(text, RowCounts { read: rows, inserted: rows, ..RowCounts::default() }, repeated);
        Ok(())
    }

    async fn load(&self, session: &Session, meter: &Arc<Meter>) -> Result<Loaded> {
        let Self { table, options, .. } = self;
        let key = self.idempotency_key.as_deref();
        let files = session.find_files(table, &self.files, meter).await?;
        if let Some(server) = self.remote.connection()? {
            return server.push(table, &files, options, key).await;
        }
        let key = load_key(key, table, &files, options).await?;
        let rows = session.load(table, files, options, key, meter).await?;
        Ok(Loaded { rows: rows.inserted, repeated: meter.is_repeated(), notices: Vec::new() })
    }
}
