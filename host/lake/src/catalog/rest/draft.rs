//! Preparing a new table, also where the catalog cannot stage one or chooses no location.

use http::{Method, StatusCode};
use serac_core::{ErrorKind, Result, TableName};

use super::http::Answer;
use super::{RestCatalog, create};
use crate::catalog::unfinished;
use crate::error::Redacted;
use crate::{Metadata, Storage};

impl Answer {
    /// As Glue does, to a request that names none.
    pub(super) fn asks_for_location(&self) -> bool {
        self.status == StatusCode::BAD_REQUEST && self.mentions("location")
    }

    fn refuses_staging(&self) -> bool {
        match self.status.as_u16() {
            400 => self.mentions("stage") || self.mentions("staging"),
            405 | 406 | 501 => true,
            _ => false,
        }
    }
}

impl RestCatalog {
    pub(super) async fn draft(
        &self,
        name: &TableName,
        mut wanted: Metadata,
        has_files: bool,
    ) -> Result<(Metadata, Storage)> {
        self.storage.check_holds(&wanted)?;
        // Under a root, the location must be known before the table exists.
        let needs_location = |table: &Metadata| self.storage.is_confined() && table.location().is_empty();
        if !has_files && !needs_location(&wanted) {
            return Ok((wanted, self.storage.clone()));
        }
        let mut answer = self.stage(name, &wanted).await?;
        if answer.asks_for_location() && wanted.location().is_empty() {
            wanted = wanted.at(&self.required_location(name).await?);
            answer = self.stage(name, &wanted).await?;
        }
        if !answer.refuses_staging() {
            let (staged, storage) =
                self.opened(name, &answer).map_err(|error| error.context(format!("cannot create `{name}`")))?;
            return Ok((staged.metadata()?, storage));
        }
        if needs_location(&wanted) {
            wanted = wanted.at(&self.required_location(name).await?);
        }
        let draft = if has_files { unfinished::marked(wanted)? } else { wanted };
        Ok((draft, self.storage.clone()))
    }

    async fn stage(&self, name: &TableName, table: &Metadata) -> Result<Answer> {
        let route = self.in_namespace(&name.namespace, "/tables");
        self.client.send_for_access(Method::POST, &route, Some(&create::request(name, table, true))).await
    }

    /// A folder in the namespace's location that no other table has had, whatever its name.
    pub(super) async fn required_location(&self, name: &TableName) -> Result<String> {
        let Some(parent) = self.namespace_location(&name.namespace).await? else {
            return Err(ErrorKind::InvalidInput.error(format!(
                "`{name}` needs a location in this catalog, and its namespace has none; \
                 give the namespace the property `location`, or create the table with a LOCATION"
            )));
        };
        let folder = name.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        Ok(format!("{}/{folder}-{}", parent.trim_end_matches('/'), uuid::Uuid::new_v4().simple()))
    }
}
