//! Keeping a catalog with a root away from tables and namespaces outside it. The server would act on any name.

use serac_core::{ErrorKind, Result, TableName};
use serde::Deserialize;
use serde_json::Value;

use super::RestCatalog;
use super::http::Answer;
use crate::error::Redacted;

impl RestCatalog {
    pub(super) async fn check_table_in_root(&self, name: &TableName) -> Result<()> {
        if !self.storage.is_confined() {
            return Ok(());
        }
        self.check_served_in_root(name, &self.client.get(&self.client.table_route(name)?).await?)
    }

    pub(super) fn check_served_in_root(&self, name: &TableName, answer: &Answer) -> Result<()> {
        self.check_location_served_in_root(answer, &format!("table `{name}`"))
    }

    /// It reads no more than the location, so that a table or view that Serac cannot open can still be dropped.
    pub(super) fn check_location_served_in_root(&self, answer: &Answer, subject: &str) -> Result<()> {
        #[derive(Deserialize)]
        struct Served {
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        struct Metadata {
            location: String,
        }
        if !self.storage.is_confined() {
            return Ok(());
        }
        let served: Served = answer.json()?;
        self.check_in_root(&served.metadata.location, subject)
    }

    /// A namespace that has no location lies nowhere.
    pub(super) async fn check_namespace_in_root(&self, namespace: &str) -> Result<()> {
        if !self.storage.is_confined() {
            return Ok(());
        }
        let location = self.namespace_location(namespace).await?;
        location.map_or(Ok(()), |location| self.check_in_root(&location, &format!("namespace `{namespace}`")))
    }

    pub(super) async fn namespace_location(&self, namespace: &str) -> Result<Option<String>> {
        let served: Value = self.client.get(&self.in_namespace(namespace, "")).await?.json()?;
        Ok(served["properties"]["location"].as_str().filter(|location| !location.is_empty()).map(String::from))
    }

    /// The error leaves the location out, since it may be another party's.
    pub(super) fn check_in_root(&self, location: &str, subject: &str) -> Result<()> {
        if self.storage.is_confined() && self.storage.locate(location).is_err() {
            return Err(ErrorKind::Forbidden.error(format!("{subject} lies outside the catalog's root")));
        }
        Ok(())
    }
}
