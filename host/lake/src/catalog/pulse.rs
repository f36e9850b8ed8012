//! A cheap sign of whether any table of a SQL catalog has had a commit. It opens no table.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use serac_core::lock;
use sqlx::{Executor, Row};

use super::database::{Database, in_time};
use super::{Type, checked_type};
use crate::CatalogKeys;
use crate::connect::Properties;

/// Where SQLite's header says how it journals, and counts its commits.
const WRITE_VERSION_AT: usize = 18;
const ROLLBACK_JOURNAL: u8 = 1;
const CHANGE_COUNTER_AT: usize = 24;

const ALL_POINTERS: &str = "
    SELECT COALESCE(md5(string_agg(table_namespace || '.' || table_name || metadata_location, ','
                                   ORDER BY table_namespace, table_name)), '')
    FROM iceberg_tables WHERE catalog_name = $1";

/// By address, so that catalogs in one database take one connection.
static DATABASES: Mutex<BTreeMap<String, Weak<Database>>> = Mutex::new(BTreeMap::new());

pub struct Pulse {
    catalog: String,
    database: Arc<Database>,
}

impl Pulse {
    /// `None` for a REST catalog, which has no such sign.
    pub fn of(name: &str, keys: &CatalogKeys) -> Option<Self> {
        let properties = Properties::from_keys(keys.clone());
        let Ok(Type::Sql) = checked_type(&properties) else { return None };
        let uri = properties.get("uri")?;
        let mut known = lock(&DATABASES);
        known.retain(|_, database| database.strong_count() > 0);
        let database = match known.get(uri).and_then(Weak::upgrade) {
            Some(database) => database,
            None => Arc::new(Database::new(uri).ok()?),
        };
        known.insert(uri.into(), Arc::downgrade(&database));
        Some(Self { catalog: properties.get("catalog-name").unwrap_or(name).into(), database })
    }

    /// It differs after any commit. `None` if it cannot be read.
    pub async fn read(&self) -> Option<String> {
        if let Some(path) = self.database.path() {
            return change_counter(&path);
        }
        let mut connection = self.database.connection().await.ok()?;
        let row = in_time(connection.fetch_one(sqlx::query(ALL_POINTERS).bind(&self.catalog))).await.ok()?;
        row.try_get(0).ok()
    }
}

fn change_counter(path: &Path) -> Option<String> {
    let file = File::open(path).ok()?;
    let mut header = [0; CHANGE_COUNTER_AT + 4];
    file.read_exact_at(&mut header, 0).ok()?;
    let found = file.metadata().ok()?;
    // With a write-ahead log, a commit leaves the file as it is.
    (header[WRITE_VERSION_AT] == ROLLBACK_JOURNAL)
        .then(|| format!("{:?} {} {}", &header[CHANGE_COUNTER_AT..], found.ino(), found.mtime_nsec()))
}
