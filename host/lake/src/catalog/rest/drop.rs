//! Dropping a table. Some catalogs never purge, some always do, and some ask for a further right.

use http::{Method, StatusCode};
use serac_core::{ErrorKind, Result, TableName};

use super::RestCatalog;
use super::http::Answer;
use crate::Catalog;
use crate::error::Redacted;

impl RestCatalog {
    pub(super) async fn drop_keeping_files(&self, name: &TableName) -> Result<()> {
        self.check_table_in_root(name).await?;
        let answer = self.send_drop(name, false).await?;
        if answer.refuses_choice_of_purge() {
            return Err(ErrorKind::Unsupported.error(format!(
                "the catalog drops a table only together with its files. To delete them for good, add PURGE: \
                 DROP TABLE {name} PURGE ({})",
                answer.error()
            )));
        }
        answer.check().map_err(|error| error.context(format!("the catalog did not drop `{name}`")))
    }

    /// The caller then deletes the files, if it may. Under a root, it has checked that all of them lie inside.
    pub(super) async fn drop_with_files(&self, name: &TableName) -> Result<()> {
        let Some((stored, storage)) = self.load_table(name).await? else {
            return Err(ErrorKind::NotFound.error(format!("table `{name}` does not exist")));
        };
        let caller_deletes = storage.check_may_delete(stored.metadata.location()).is_ok();
        // Our own deletes cannot leave the root, and the catalog's could.
        if caller_deletes && self.storage.is_confined() {
            return self.drop_keeping_files(name).await;
        }
        let answer = self.send_drop(name, true).await?;
        if caller_deletes && answer.refuses_choice_of_purge() {
            return self.drop_keeping_files(name).await;
        }
        answer.check().map_err(|error| match error.kind {
            ErrorKind::Forbidden => error.context(format!(
                "the catalog does not allow purging `{name}`, so nothing was dropped. \
                 DROP TABLE without PURGE keeps the files"
            )),
            _ => error.context(format!("the catalog did not drop `{name}`")),
        })
    }

    async fn send_drop(&self, name: &TableName, purge: bool) -> Result<Answer> {
        let route = format!("{}?purgeRequested={purge}", self.client.table_route(name)?);
        Ok(self.client.send(Method::DELETE, &route, None, None).await?)
    }
}

impl Answer {
    /// Glue refuses to purge in this way, and S3 Tables to drop without.
    fn refuses_choice_of_purge(&self) -> bool {
        self.status == StatusCode::BAD_REQUEST && self.mentions("purge")
    }
}
