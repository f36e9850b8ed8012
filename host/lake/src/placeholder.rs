//! Creating a table together with its rows, in a catalog that cannot stage one.
//!
//! The table is first created empty, with a mark, and the commit of its rows takes the mark off. Until then it counts
//! as missing, and its name as taken, so that a creation that was cut short never passes for a finished one.

use iceberg::spec::SchemaRef;
use serac_core::{ErrorKind, Result};

use crate::catalog::unfinished::{MARK, mark_of};
use crate::error::Redacted;
use crate::{CommitOutcome, Lake, Table};

/// An empty table that waits for its rows.
#[derive(Debug)]
pub struct Placeholder {
    table: Table,
    wanted_schema: SchemaRef,
}

impl Table {
    pub fn needs_placeholder(&self) -> bool {
        self.base.is_none() && mark_of(self.metadata()).is_some()
    }

    /// `None` if another table has taken the name.
    pub async fn create_placeholder(&self) -> Result<Option<Placeholder>> {
        let outcome = self.commit().await?;
        let own = self.reload().await?.filter(|stored| mark_of(stored.metadata()) == mark_of(self.metadata()));
        match (own, outcome) {
            (Some(table), _) => Ok(Some(Placeholder { table, wanted_schema: self.schema().clone() })),
            (None, CommitOutcome::Unknown(cause)) => Err(cause),
            (None, _) => Ok(None),
        }
    }

    /// A draft that needs a placeholder may have none yet, and its folders would be taken for this machine's.
    pub(crate) fn check_has_location(&self) -> Result<()> {
        if self.metadata().location().is_empty() {
            let name = self.name();
            let message = format!("`{name}` has no place for files until the catalog has created it");
            return Err(ErrorKind::Unsupported.error(message));
        }
        Ok(())
    }
}

impl Placeholder {
    /// The table to which the rows are committed, in the draft's place.
    pub fn unmarked(&self) -> Result<Table> {
        if self.table.schema().as_struct() != self.wanted_schema.as_struct() {
            let name = self.table.name();
            return Err(ErrorKind::Unsupported.error(format!(
                "the catalog gave `{name}` other columns than it was asked to; create the table first, and then insert"
            )));
        }
        self.table.changed(|table| table.remove_properties(&[MARK.to_string()]))
    }

    /// Drops the table, unless it has been changed or replaced since it was created.
    pub async fn abandon(self, lake: &Lake) -> Result<()> {
        let table = self.table;
        let is_untouched =
            |latest: Table| latest.has_base_of(&table) && mark_of(latest.metadata()) == mark_of(table.metadata());
        if !table.reload().await?.is_some_and(is_untouched) {
            return Ok(());
        }
        let catalog = lake.catalog(&table.name().catalog).await?;
        match catalog.drop_table(table.name(), false).await {
            // The catalog drops only with purge.
            Err(error) if error.kind == ErrorKind::Unsupported => return catalog.drop_table(table.name(), true).await,
            dropped => dropped?,
        }
        // It would make the folder look like another table's.
        if let Some(file) = table.metadata_location() {
            _ = table.storage().delete(file).await;
        }
        Ok(())
    }
}
