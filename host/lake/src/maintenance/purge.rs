//! Dropping a table together with its files.

use serac_core::Result;

use crate::{Lake, Table};

impl Table {
    /// Returns how many files could not be deleted.
    pub async fn purge(&self, lake: &Lake) -> Result<usize> {
        self.check_owns_its_files().await.map_err(|error| error.context("cannot PURGE"))?;
        let named = self.reachable().await?;
        let named_count = named.locations().count();
        let own = named.owned_by(self);
        // A catalog's purge takes whatever the manifests name, also files that were added in place.
        let catalog_may_purge = own.locations().count() == named_count;
        let may_delete = self.storage().check_may_delete(self.metadata().location());
        if !catalog_may_purge {
            may_delete
                .clone()
                .map_err(|error| error.context("cannot PURGE a table that names files outside its folders"))?;
        }
        lake.catalog(&self.name().catalog).await?.drop_table(self.name(), catalog_may_purge).await?;
        if may_delete.is_err() {
            return Ok(0);
        }
        let locations = own.locations().map(String::from).collect();
        Ok(self.storage().delete_all(locations).await.len())
    }
}
