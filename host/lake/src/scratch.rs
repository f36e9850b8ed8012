//! A cluster's folder for rows that are on their way from one round of a job to the next. It belongs to no table.

use std::collections::BTreeMap;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use serac_core::names::DEFAULT_CATALOG;
use serac_core::{ErrorKind, Hint, Result};
use uuid::Uuid;

use crate::connect::Connections;
use crate::error::Redacted;
use crate::metadata::folders::{data_folder, metadata_folder};
use crate::storage::{Location, NewFile, Staging, Storage};
use crate::{Config, Lake, Table};

const ENDING: &str = ".scratch";

/// Each file's name begins with the lease that it was written under.
#[derive(Clone, Debug)]
pub struct Scratch {
    folder: String,
    storage: Storage,
    lease: Uuid,
}

impl Scratch {
    /// The folder is reached with the storage keys of the default catalog in `config`, and `lake` counts the traffic.
    pub fn open(folder: &str, config: &Config, lake: &Lake) -> Result<Self> {
        Location::parse(folder)?;
        let keys = config.catalogs.get(DEFAULT_CATALOG).cloned().unwrap_or_default();
        let connections = Connections::new(&keys, &lake.traffic);
        let storage = Storage::new(&BTreeMap::new()).counted_in(lake.volume()).within(Some(folder))?;
        Ok(Self { folder: folder.into(), storage: storage.configured(keys, connections), lease: Uuid::nil() })
    }

    /// Whoever may read a table's folders must not find another table's rows there.
    pub fn check_outside(folder: &str, table: &Table) -> Result<()> {
        let scratch = Location::parse(folder)?;
        let metadata = table.metadata();
        let places = [metadata.location().into(), data_folder(metadata), metadata_folder(metadata)];
        let holds_it = |place: &String| Location::parse(place).is_ok_and(|place| place.holds(&scratch));
        if places.iter().any(holds_it) {
            return Err(ErrorKind::InvalidInput
                .error(format!(
                    "the cluster's scratch folder lies in that of `{}`, whose readers would see the source's rows",
                    table.name()
                ))
                .with_hint(Hint::OtherScratchFolder));
        }
        Ok(())
    }

    #[must_use]
    pub fn for_lease(&self, lease: Uuid) -> Self {
        Self { lease, ..self.clone() }
    }

    pub fn folder(&self) -> &str {
        &self.folder
    }

    /// It reaches nothing outside the folder.
    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    pub fn create(&self) -> Result<NewFile> {
        Staging::new(&self.storage).create(&format!("{}/{}_{}{ENDING}", self.folder, self.lease, Uuid::new_v4()))
    }

    /// Returns the new file's location.
    pub async fn write(&self, bytes: Vec<u8>) -> Result<String> {
        let mut file = self.create()?;
        let location = file.location().to_string();
        file.write(bytes).await?;
        file.finish().await?;
        Ok(location)
    }

    /// Deletes the files of every lease that is not held. That is asked after the listing, so a new lease loses nothing.
    pub async fn sweep(&self, is_held: impl Fn(Uuid) -> bool) -> Result<()> {
        if let Some(path) = self.storage.locate(&self.folder)?.on_disk() {
            let failed = |error| ErrorKind::Storage.error(format!("cannot create {}: {error}", self.folder));
            create_private_folder(&path).map_err(failed)?;
        }
        let listed = self.storage.list(&self.folder).await?;
        let mut unheld: Vec<_> = listed.into_iter().map(|file| file.location).collect();
        unheld.retain(|location| self.lease_of(location).is_some_and(|lease| !is_held(lease)));
        self.storage.delete_all(unheld).await.into_iter().next().map_or(Ok(()), Err)
    }

    /// `None` for a file that is not ours.
    fn lease_of(&self, location: &str) -> Option<Uuid> {
        let name = location.strip_prefix(&self.folder)?.strip_prefix('/')?;
        let (lease, rest) = name.split_once('_')?;
        // A half-written file has a number after its ending.
        lease.parse().ok().filter(|_| rest.contains(ENDING))
    }
}

fn create_private_folder(path: &Path) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
