//! A SQL catalog's views. As in Iceberg's JDBC catalog, they are rows among the tables', with a type of their own.

use serac_core::{Result, TableName};

use super::database::from_sqlx;
use super::sql::{SqlCatalog, THIS_TABLE, folder_name};
use super::{CommitOutcome, metadata_file};
use crate::view::metadata::ViewMetadata;
use crate::view::{self, View};
use crate::{Staging, ViewDefinition};

const IS_VIEW: &str = "iceberg_type = 'VIEW'";
const OLD_LAYOUT: &str = "its table `iceberg_tables` has the older layout, without views. \
                          In that database, run ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5)";

impl SqlCatalog {
    pub(super) async fn list_views(&self, namespace: &str) -> Result<Vec<String>> {
        if !self.has_type_column {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT table_name FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2 AND {IS_VIEW} ORDER BY 1"
        );
        self.texts(&sql, Some(&[namespace])).await
    }

    /// Where its metadata file is.
    pub(super) async fn locate_view(&self, name: &TableName) -> Result<Option<String>> {
        if !self.has_type_column {
            return Ok(None);
        }
        let sql = format!("SELECT metadata_location FROM iceberg_tables WHERE {THIS_TABLE} AND {IS_VIEW}");
        Ok(self.texts(&sql, Some(&[&name.namespace, &name.name])).await?.pop())
    }

    pub(super) async fn check_no_view(&self, name: &TableName) -> Result<()> {
        self.locate_view(name).await?.map_or(Ok(()), |_| Err(view::no_name_for_table(name)))
    }

    pub(super) async fn read_view(&self, name: &TableName) -> Result<Option<ViewDefinition>> {
        let Some(location) = self.locate_view(name).await? else { return Ok(None) };
        metadata_file::read_view(&self.storage, &location).await?.definition(name).map(Some)
    }

    pub(super) async fn commit_view(&self, view: &View, may_replace: bool) -> Result<CommitOutcome> {
        let name = &view.name;
        if !self.has_type_column {
            return Err(view::not_kept(name, OLD_LAYOUT));
        }
        let base = self.locate_view(name).await?;
        let next = match &base {
            Some(_) if !may_replace => return Err(view::already_exists(name)),
            Some(location) => metadata_file::read_view(&self.storage, location).await?.replaced_by(view)?,
            None => self.new_view(view)?,
        };
        let staging = Staging::new(&self.storage);
        let outcome = async {
            let (location, _) =
                metadata_file::write_next(&staging, &next.folder(), base.as_deref(), serde_json::to_vec(&next)).await?;
            self.swap(name, "VIEW", base.as_deref(), &location).await
        }
        .await;
        if matches!(outcome, Ok(CommitOutcome::Conflict) | Err(_)) {
            staging.discard().await;
        }
        outcome
    }

    /// Its folder is one that no table will be given.
    fn new_view(&self, view: &View) -> Result<ViewMetadata> {
        let mut metadata = ViewMetadata::new(view)?;
        let namespace = folder_name(&view.name.namespace);
        let name = folder_name(&view.name.name);
        metadata.location = format!("{}/{namespace}/{name}-{}", self.warehouse, metadata.view_uuid);
        Ok(metadata)
    }

    /// Its metadata files stay, since a copy of the catalog may point at them.
    pub(super) async fn delete_view(&self, name: &TableName) -> Result<()> {
        if self.locate_view(name).await?.is_none() {
            return Err(view::missing(name));
        }
        self.check_in_root(name).await?;
        let sql = format!("DELETE FROM iceberg_tables WHERE {THIS_TABLE} AND {IS_VIEW}");
        self.change(&sql, &[&name.namespace, &name.name]).await?.map(drop).map_err(from_sqlx)
    }
}
