use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serac_core::units::counted;
use serac_core::{Error, ErrorKind, Result};
use serac_lake::without_password;
use serac_source::postgres::{Database, FoundTable};
use serac_spark::{Settings, Sql, quoted};
use serac_sql::{Engine, Scope, Session};
use serac_task::{RunOptions, Workload};

use super::run::Manner;
use crate::output::note;
use crate::{home, signals};

const MAINTENANCE: &str = "# A snapshot expires once it is this old and not among the newest.\n\
                           [maintenance]\nexpire_after = \"1h\"\nkeep_snapshots = 100\n";

#[derive(clap::Args)]
pub struct Arguments {
    /// A postgresql:// URL, or the name of a connection in serac.toml
    database: String,
    /// The tables to mirror, such as 'public.*'
    #[arg(long, value_name = "PATTERN", value_delimiter = ',', default_value = "public.*")]
    tables: Vec<String>,
    /// Tables to leave out
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    exclude: Vec<String>,
    /// The namespace of the mirrors, which is created if need be
    #[arg(long, value_name = "NAMESPACE")]
    into: String,
    /// Where to write the workload. The default is NAMESPACE.toml
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Keep running, and apply new transactions as they come
    #[arg(long)]
    follow: bool,
}

impl Arguments {
    pub async fn run(self) -> Result<bool> {
        home::check_no_server("a mirror is set up here; unset it, or deploy the workload's file")?;
        // The file gets no password, so this run has the whole URL as a connection of that name.
        let written = without_password(&self.database);
        let engine = home::engine_with_connection(&written, &self.database)?;
        let scope = Scope::new(&engine, &Settings::default(), &Arc::default());
        let tables = Database::open(&scope.access(), &written).await?.tables(&self.tables, &self.exclude).await?;
        self.check(&tables)?;

        let (catalog, namespace) = scope.namespace(&Sql::table_name(&self.into));
        let text = self.workload(&written, &catalog, &namespace, &tables)?;
        let file = self.file.clone().unwrap_or_else(|| format!("{}.toml", self.into).into());
        save(&file, &text)?;
        note(format_args!("wrote {}, which mirrors {}", file.display(), counted(tables.len(), "table")));
        if written != self.database {
            note("note: it has no password; for later runs, set PGPASSWORD or use ~/.pgpass");
        }
        create_namespace(&engine, &self.into).await?;
        let manner = Manner { json: false, is_dry: false, poll: self.follow.then_some(Duration::from_secs(1)) };
        let options = RunOptions { cancellation: signals::cancellation()?, ..RunOptions::default() };
        manner.run(&Workload::parse(&text, Path::new(""))?, &engine, &options).await
    }

    fn check(&self, tables: &[FoundTable]) -> Result<()> {
        if tables.is_empty() {
            return Err(Error::new(ErrorKind::NotFound, format!("no table matches {}", self.tables.join(", "))));
        }
        let faults: Vec<_> = tables.iter().filter_map(|table| Some(format!("\n  {}", table.fault.as_ref()?))).collect();
        if faults.is_empty() {
            return Ok(());
        }
        let count = counted(faults.len(), "table");
        Err(Error::invalid(format!(
            "{count} cannot be mirrored; mend each, or name it in --exclude:{}",
            faults.concat()
        )))
    }

    fn workload(&self, database: &str, catalog: &str, namespace: &str, tables: &[FoundTable]) -> Result<String> {
        let string = |text: &str| toml::Value::from(text).to_string();
        let has_one_schema = tables.iter().all(|table| table.schema == tables[0].schema);
        let mut targets = std::collections::HashSet::new();
        let mut text = format!("name = {}\n\n{MAINTENANCE}", string(&self.into));
        for table in tables {
            let target = if has_one_schema { table.name.clone() } else { format!("{}_{}", table.schema, table.name) };
            if !targets.insert(target.to_lowercase()) {
                return Err(Error::invalid(format!(
                    "two tables would both be mirrored as `{target}`; name one in --exclude"
                )));
            }
            _ = write!(
                text,
                "\n[[task]]\nname = {}\ncatalog = {}\nnamespace = {}\ntrack = {{ postgres = {}, table = {} }}\n\
                 component = \"builtin:cdc\"\ntarget = {}\ncreate = true\nnew_columns = \"add\"\n",
                string(&format!("{}.{}", table.schema, table.name)),
                string(catalog),
                string(namespace),
                string(database),
                string(&table.written),
                string(&quoted(&target)),
            );
        }
        Ok(text)
    }
}

/// The same command can be given again, and an edited file is never replaced.
fn save(file: &Path, text: &str) -> Result<()> {
    let name = file.display();
    match std::fs::read(file) {
        Ok(found) if found == text.as_bytes() => Ok(()),
        Ok(_) => Err(Error::new(
            ErrorKind::AlreadyExists,
            format!(
                "{name} exists and differs. \
                 Run it with `serac run {name}`, or remove it to write it anew; tasks keep their progress"
            ),
        )),
        Err(_) => std::fs::write(file, text).map_err(|cause| Error::invalid(format!("cannot write {name}: {cause}"))),
    }
}

async fn create_namespace(engine: &Engine, name: &str) -> Result<()> {
    let create = Sql::single(&format!("CREATE NAMESPACE IF NOT EXISTS {}", Sql::quoted_table_name(name)))?;
    Ok(Session::new(engine).execute(&create, &Arc::default()).await.map(drop)?)
}
