//! Finding, saving and dropping the views of a lake's catalogs.

use serac_core::names::Case;
use serac_core::{ErrorKind, Result, TableName};

use crate::error::Redacted;
use crate::{CommitOutcome, Lake, View, view};

const MAX_ATTEMPTS: usize = 20;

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

    /// The name as the catalog spells it, also of a view that Serac cannot read.
    pub async fn find_view(&self, name: &TableName, case: Case) -> Result<Option<TableName>> {
        let catalog = self.catalog(&name.catalog).await?;
        if !catalog.keeps_views() {
            return Ok(None);
        }
        if catalog.has_view(name).await? {
            return Ok(Some(name.clone()));
        }
        self.find_listed_view(name, case).await
    }

    /// For a name that a table is to have.
    pub async fn check_no_view(&self, name: &TableName, case: Case) -> Result<()> {
        self.find_view(name, case).await?.map_or(Ok(()), |taken| Err(view::no_name_for_table(&taken)))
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
