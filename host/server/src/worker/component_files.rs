//! Copies of uploaded components on this machine, named by digest, for workers to read. Each owner has its own.

use std::io::Write;
use std::path::PathBuf;

use serac_core::Error;
use serde_json::Value;

use super::{ComponentFile, Supplied};
use crate::error::{ApiError, Result};
use crate::model::{OPERATOR, Reference, Tenant, UsedComponent, secrets_of_tasks};
use crate::server::Server;

impl Server {
    pub fn copies_folder(&self, owner: &str) -> PathBuf {
        self.home.join("components").join(owner)
    }

    pub fn compiled_folder(&self, owner: &str) -> PathBuf {
        if owner == OPERATOR { self.compiled.clone() } else { self.compiled.join("tenants").join(owner) }
    }

    fn component_path(&self, owner: &str, digest: &str) -> PathBuf {
        self.copies_folder(owner).join(digest.replace(':', "-") + ".wasm")
    }

    pub async fn component_file(&self, tenant: &str, used: &UsedComponent) -> Result<ComponentFile> {
        let owner = used.pinned().owner(tenant);
        let path = self.component_path(owner, &used.digest);
        let file = ComponentFile { reference: used.reference.clone(), digest: used.digest.clone(), path: path.clone() };
        if path.exists() {
            return Ok(file);
        }
        let content = self.store.read().await?.component_file(owner, &used.digest).await?;
        let folder = self.copies_folder(owner);
        let write = move || {
            std::fs::create_dir_all(&folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(&content)?;
            draft.as_file().sync_all()?;
            draft.persist(path).map_err(|error| error.error)
        };
        tokio::task::spawn_blocking(write).await.map_err(ApiError::internal)??;
        Ok(file)
    }

    /// The one that a statement names.
    pub async fn named_component_file(&self, tenant: &str, written: &str) -> Result<ComponentFile> {
        let reference = Reference::parse(written)?;
        let reference = reference.ok_or_else(|| Error::invalid("no built-in component has functions"))?;
        let used = self.store.read().await?.resolve_component(tenant, written, reference).await?;
        self.component_file(tenant, &used).await
    }

    /// What a worker needs to run the spec's tasks with these components.
    pub async fn supplied(&self, tenant: &Tenant, spec: &Value, used: &[UsedComponent]) -> Result<Supplied> {
        let mut supplied = Supplied::default();
        for each in used {
            supplied.components.push(self.component_file(&tenant.name, each).await?);
        }
        let mut db = self.store.read().await?;
        for name in secrets_of_tasks(spec) {
            supplied.secrets.extend(db.secret_value(&tenant.name, name).await?.map(|value| (name.into(), value)));
        }
        Ok(supplied)
    }

    /// Removes the copy and its machine code, unless the owner still has those bytes.
    pub async fn forget_component_file(&self, owner: &str, digest: &str) -> Result<()> {
        if !self.store.read().await?.has_component_file(owner, digest).await? {
            _ = std::fs::remove_file(self.component_path(owner, digest));
            serac_core::compiled::forget_compiled(&self.compiled_folder(owner), digest);
        }
        Ok(())
    }
}
