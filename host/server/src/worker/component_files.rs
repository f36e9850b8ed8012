//! Copies of uploaded components on this machine, named by digest, for workers to read.

use std::io::Write;
use std::path::PathBuf;

use super::ComponentFile;
use crate::error::{ApiError, Result};
use crate::model::UsedComponent;
use crate::server::Server;

impl Server {
    fn component_path(&self, digest: &str) -> PathBuf {
        self.home.join("components").join(digest.replace(':', "-") + ".wasm")
    }

    pub async fn component_file(&self, tenant: &str, used: &UsedComponent) -> Result<ComponentFile> {
        let path = self.component_path(&used.digest);
        if path.exists() {
            return Ok(ComponentFile { reference: used.reference.clone(), digest: used.digest.clone(), path });
        }
        let content = self.store.read().await?.component_file(tenant, &used.digest).await?;
        self.write_component_file(&used.reference, &used.digest, content).await
    }

    pub async fn write_component_file(
        &self,
        reference: &str,
        digest: &str,
        content: impl AsRef<[u8]> + Send + 'static,
    ) -> Result<ComponentFile> {
        let folder = self.home.join("components");
        let path = self.component_path(digest);
        let file = ComponentFile { reference: reference.into(), digest: digest.into(), path: path.clone() };
        let write = move || {
            std::fs::create_dir_all(&folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(content.as_ref())?;
            draft.as_file().sync_all()?;
            draft.persist(path).map_err(|error| error.error)
        };
        tokio::task::spawn_blocking(write).await.map_err(ApiError::internal)??;
        Ok(file)
    }

    /// Removes the copy and its machine code, unless some tenant has those bytes.
    pub async fn forget_component_file(&self, digest: &str) -> Result<()> {
        if !self.store.read().await?.has_component_file(digest).await? {
            _ = std::fs::remove_file(self.component_path(digest));
            serac_core::compiled::forget_compiled(&self.compiled, digest);
        }
        Ok(())
    }
}
