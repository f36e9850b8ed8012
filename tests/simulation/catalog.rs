//! One actor's way to the world's tables, behind its gate.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serac_core::{Error, ErrorKind, Result, TableName};
use serac_lake::{Catalog, CommitOutcome, Metadata, Storage, Stored, TableChange};

use super::gate::{Call, Fate, Gate};
use super::store::GatedStore;
use super::world::{Author, World};

pub struct GatedCatalog {
    pub world: Arc<World>,
    pub gate: Gate,
    pub author: Arc<Mutex<Author>>,
}

impl std::fmt::Debug for GatedCatalog {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("GatedCatalog")
    }
}

fn fault(fate: Fate) -> Error {
    Error::new(ErrorKind::Catalog, format!("simulated: {fate:?}"))
}

impl GatedCatalog {
    fn storage(&self) -> Storage {
        Storage::in_store(Arc::new(GatedStore { objects: self.world.objects.clone(), gate: self.gate.clone() }))
    }
}

#[async_trait]
impl Catalog for GatedCatalog {
    async fn load_table(&self, name: &TableName) -> Result<Option<(Stored, Storage)>> {
        let fate = self.gate.pass(Call::Load).await;
        let stored = self.world.state().tables.get(&name.name).cloned();
        if fate.is_answered() { Ok(stored.map(|stored| (stored, self.storage()))) } else { Err(fault(fate)) }
    }

    async fn commit(&self, change: &TableChange) -> Result<CommitOutcome> {
        let fate = self.gate.pass(Call::Commit).await;
        let author = *self.author.lock().unwrap();
        let has_landed = fate.has_effect() && self.world.commit(change, author).await;
        if fate == Fate::LandsLate {
            self.world.state().late.push((change.clone(), author));
        }
        match fate {
            Fate::Fails => Err(fault(fate)),
            _ if !fate.is_answered() => Ok(CommitOutcome::Unknown(fault(fate))),
            _ if has_landed => Ok(CommitOutcome::Committed),
            _ => Ok(CommitOutcome::Conflict),
        }
    }

    async fn draft_table(&self, name: &TableName, wanted: Metadata, _: bool) -> Result<(Metadata, Storage)> {
        Ok((wanted.at(&format!("s3://lake/{}", name.name)), self.storage()))
    }

    async fn namespaces(&self, _: Option<&str>) -> Result<Vec<String>> {
        Ok(vec!["default".into()])
    }

    async fn tables(&self, _: &str) -> Result<Vec<String>> {
        Ok(self.world.state().tables.keys().cloned().collect())
    }

    async fn create_namespace(&self, _: &str, _: &HashMap<String, String>) -> Result<()> {
        unreachable!("no actor does this")
    }

    async fn drop_namespace(&self, _: &str) -> Result<()> {
        unreachable!("no actor does this")
    }

    async fn register_table(&self, _: &TableName, _: &str) -> Result<()> {
        unreachable!("no actor does this")
    }

    async fn rename_table(&self, _: &TableName, _: &TableName) -> Result<()> {
        unreachable!("no actor does this")
    }

    async fn drop_table(&self, _: &TableName, _: bool) -> Result<()> {
        unreachable!("no actor does this")
    }
}
