//! A catalog that reads another, and refuses every change.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use serac_core::{ErrorKind, Result, TableName};

use super::{Catalog, CommitOutcome, Stored, TableChange};
use crate::error::Redacted;
use crate::{Metadata, Storage, View, ViewDefinition};

#[derive(Debug)]
pub(super) struct ReadOnly {
    pub name: String,
    pub real: Arc<dyn Catalog>,
}

impl ReadOnly {
    fn refusal<T>(&self) -> Result<T> {
        Err(ErrorKind::Forbidden.error(format!("the catalog `{}` is read-only", self.name)))
    }
}

#[async_trait]
impl Catalog for ReadOnly {
    async fn namespaces(&self, parent: Option<&str>) -> Result<Vec<String>> {
        self.real.namespaces(parent).await
    }

    async fn has_namespace(&self, namespace: &str) -> Result<bool> {
        self.real.has_namespace(namespace).await
    }

    async fn tables(&self, namespace: &str) -> Result<Vec<String>> {
        self.real.tables(namespace).await
    }

    async fn has_table(&self, name: &TableName) -> Result<bool> {
        self.real.has_table(name).await
    }

    async fn load_table(&self, name: &TableName) -> Result<Option<(Stored, Storage)>> {
        self.real.load_table(name).await
    }

    async fn prefetch_table(&self, name: &TableName) {
        self.real.prefetch_table(name).await;
    }

    fn keeps_views(&self) -> bool {
        self.real.keeps_views()
    }

    async fn views(&self, namespace: &str) -> Result<Vec<String>> {
        self.real.views(namespace).await
    }

    async fn has_view(&self, name: &TableName) -> Result<bool> {
        self.real.has_view(name).await
    }

    async fn load_view(&self, name: &TableName) -> Result<Option<ViewDefinition>> {
        self.real.load_view(name).await
    }

    async fn create_namespace(&self, _: &str, _: &HashMap<String, String>) -> Result<()> {
        self.refusal()
    }

    async fn drop_namespace(&self, _: &str) -> Result<()> {
        self.refusal()
    }

    async fn draft_table(&self, _: &TableName, _: Metadata, _: bool) -> Result<(Metadata, Storage)> {
        self.refusal()
    }

    async fn commit(&self, _: &TableChange) -> Result<CommitOutcome> {
        self.refusal()
    }

    async fn register_table(&self, _: &TableName, _: &str) -> Result<()> {
        self.refusal()
    }

    async fn rename_table(&self, _: &TableName, _: &TableName) -> Result<()> {
        self.refusal()
    }

    async fn drop_table(&self, _: &TableName, _: bool) -> Result<()> {
        self.refusal()
    }

    async fn save_view(&self, _: &View, _: bool) -> Result<CommitOutcome> {
        self.refusal()
    }

    async fn drop_view(&self, _: &TableName) -> Result<()> {
        self.refusal()
    }
}
