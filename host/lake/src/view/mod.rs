//! Stored views, as version 1 of Iceberg's view specification has them.

pub(crate) mod metadata;

use std::collections::HashMap;

use iceberg::spec::NestedFieldRef;
use serac_core::names::Case;
use serac_core::{Error, ErrorKind, Result, TableName};
use serde::{Deserialize, Serialize};

use crate::error::Redacted;
use crate::{CommitOutcome, Lake};

const MAX_ATTEMPTS: usize = 20;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct View {
    /// As the catalog spells it.
    pub name: TableName,
    pub definition: ViewDefinition,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ViewDefinition {
    /// The query, in Spark's dialect.
    pub sql: String,
    /// The catalog of the query's names that give none. `None` means the view's own.
    pub catalog: Option<String>,
    /// The namespace of the query's names that give none. It may be empty.
    pub namespace: String,
    pub columns: Vec<NestedFieldRef>,
    /// What the query called each column when the view was saved. Empty if that is not known.
    pub query_columns: Vec<String>,
    pub properties: HashMap<String, String>,
}

impl Lake {
    /// `None` also if the namespace is missing, or the catalog keeps no views.
    pub async fn load_view(&self, name: &TableName, case: Case) -> Result<Option<View>> {
        let catalog = self.catalog(&name.catalog).await?;
        if !catalog.keeps_views() {
            return Ok(None);
        }
        if let Some(definition) = catalog.load_view(name).await? {
            return Ok(Some(View { name: name.clone(), definition }));
        }
        let Some(name) = self.find_listed_view(name, case).await? else { return Ok(None) };
        Ok(catalog.load_view(&name).await?.map(|definition| View { name, definition }))
    }

    /// The name as the catalog's list spells it. A list that is refused counts as empty.
    async fn find_listed_view(&self, name: &TableName, case: Case) -> Result<Option<TableName>> {
        let namespace = match self.namespace_of(name, case).await {
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(None),
            found => found?,
        };
        let mut views = match self.views(&name.catalog, &namespace).await {
            Err(error) if error.kind == ErrorKind::Forbidden => return Ok(None),
            listed => listed?,
        };
        let index = case.position(&name.name, &views);
        Ok(index.map(|index| TableName { catalog: name.catalog.clone(), namespace, name: views.swap_remove(index) }))
    }

    pub async fn views(&self, catalog: &str, namespace: &str) -> Result<Vec<String>> {
        self.catalog(catalog).await?.views(namespace).await
    }

    /// A view that is replaced keeps its earlier versions, and the properties that `view` does not set.
    pub async fn save_view(&self, view: &View, may_replace: bool) -> Result<()> {
        let name = &view.name;
        let catalog = self.catalog(&name.catalog).await?;
        for _ in 0..MAX_ATTEMPTS {
            if catalog.has_table(name).await? {
                let message = format!("`{name}` already exists as a table, so a view cannot have that name");
                return Err(ErrorKind::AlreadyExists.error(message));
            }
            match catalog.save_view(view, may_replace).await? {
                CommitOutcome::Committed => return Ok(()),
                CommitOutcome::Conflict => {}
                CommitOutcome::Unknown(cause) => {
                    return Err(cause.context(format!("view `{name}` may or may not have been saved")));
                }
            }
        }
        Err(ErrorKind::Conflict.error(format!("view `{name}` was not saved, because others kept changing it")))
    }

    /// The name is as the catalog spells it.
    pub async fn drop_view(&self, name: &TableName) -> Result<()> {
        self.catalog(&name.catalog).await?.drop_view(name).await
    }
}

pub(crate) fn missing(name: &TableName) -> Error {
    ErrorKind::NotFound.error(format!("view `{name}` does not exist")).with_missing(&name.name)
}

pub(crate) fn already_exists(name: &TableName) -> Error {
    ErrorKind::AlreadyExists.error(format!("view `{name}` already exists"))
}

pub(crate) fn no_name_for_table(name: &TableName) -> Error {
    ErrorKind::AlreadyExists.error(format!("`{name}` already exists as a view, so a table cannot have that name"))
}

pub(crate) fn not_kept(name: &TableName, reason: &str) -> Error {
    ErrorKind::Unsupported.error(format!("catalog `{}` cannot store the view `{name}`: {reason}", name.catalog))
}
