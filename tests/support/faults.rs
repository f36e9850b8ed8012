//! The real catalog, with something happening at the moment of a commit.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serac_core::{Error, ErrorKind, Result, TableName};
use serac_lake::{Catalog, CommitOutcome, Metadata, Storage, Stored, TableChange};
use serac_task::Workload;

use super::Lake;

#[derive(Clone)]
pub enum Fault {
    /// Another process runs these statements first.
    Sql(&'static str),
    /// Another process runs this workload first.
    Run(Box<Workload>),
    LostReply,
    LostRequest,
    /// The commit gets no answer, and lands just before the next one.
    LateLanding,
    /// The process dies before the commit.
    Death,
}

pub struct Faults {
    inner: Arc<dyn Catalog>,
    other: Lake,
    table: String,
    coming: Mutex<VecDeque<Fault>>,
    late: Mutex<Option<TableChange>>,
}

impl Faults {
    /// The same lake, where each of the next commits to `table` meets a fault.
    pub async fn on(lake: &Lake, table: &str, faults: impl IntoIterator<Item = Fault>) -> Lake {
        let faulty = lake.reopened(None);
        let inner = lake.engine.lake().catalog("local").await.unwrap();
        let coming = Mutex::new(faults.into_iter().collect());
        let catalog = Self { inner, other: lake.reopened(None), table: table.into(), coming, late: Mutex::default() };
        faulty.engine.lake().replace_catalog("local", Arc::new(catalog)).await;
        faulty
    }
}

impl std::fmt::Debug for Faults {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Faults")
    }
}

#[async_trait]
impl Catalog for Faults {
    async fn commit(&self, change: &TableChange) -> Result<CommitOutcome> {
        if change.name.name != self.table {
            return self.inner.commit(change).await;
        }
        let late = self.late.lock().unwrap().take();
        if let Some(late) = late {
            _ = self.inner.commit(&late).await?;
        }
        let fault = self.coming.lock().unwrap().pop_front();
        match &fault {
            Some(Fault::Sql(script)) => _ = self.other.sql(script).await,
            Some(Fault::Run(workload)) => _ = self.other.run(workload).await,
            Some(Fault::LostReply) => _ = self.inner.commit(change).await?,
            Some(Fault::LateLanding) => *self.late.lock().unwrap() = Some(change.clone()),
            Some(Fault::Death) => return Err(Error::new(ErrorKind::Catalog, "the process died")),
            Some(Fault::LostRequest) | None => {}
        }
        match fault {
            Some(Fault::Sql(_) | Fault::Run(_)) | None => self.inner.commit(change).await,
            Some(_) => Ok(CommitOutcome::Unknown(Error::new(ErrorKind::Catalog, "the connection was lost"))),
        }
    }

    async fn namespaces(&self, parent: Option<&str>) -> Result<Vec<String>> {
        self.inner.namespaces(parent).await
    }

    async fn create_namespace(&self, namespace: &str, properties: &HashMap<String, String>) -> Result<()> {
        self.inner.create_namespace(namespace, properties).await
    }

    async fn drop_namespace(&self, namespace: &str) -> Result<()> {
        self.inner.drop_namespace(namespace).await
    }

    async fn tables(&self, namespace: &str) -> Result<Vec<String>> {
        self.inner.tables(namespace).await
    }

    async fn draft_table(&self, name: &TableName, wanted: Metadata, has_files: bool) -> Result<(Metadata, Storage)> {
        self.inner.draft_table(name, wanted, has_files).await
    }

    async fn load_table(&self, name: &TableName) -> Result<Option<(Stored, Storage)>> {
        self.inner.load_table(name).await
    }

    async fn register_table(&self, name: &TableName, metadata_location: &str) -> Result<()> {
        self.inner.register_table(name, metadata_location).await
    }

    async fn sharer(&self, name: &TableName, table: &Stored) -> Result<Option<String>> {
        self.inner.sharer(name, table).await
    }

    async fn rename_table(&self, from: &TableName, to: &TableName) -> Result<()> {
        self.inner.rename_table(from, to).await
    }

    async fn drop_table(&self, name: &TableName, purge: bool) -> Result<()> {
        self.inner.drop_table(name, purge).await
    }
}
