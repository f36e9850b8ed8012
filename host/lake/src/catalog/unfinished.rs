//! The mark on a table that was created empty, and waits for its rows.

use serac_core::{Result, TableName};

use crate::{Metadata, Update};

/// Its value tells one creation from another.
pub(crate) const MARK: &str = "serac.unfinished-creation";

/// A draft that needs a placeholder.
pub(crate) fn marked(draft: Metadata) -> Result<Metadata> {
    let mark = [(MARK.to_string(), uuid::Uuid::new_v4().to_string())];
    draft.updated(None, &[Update::SetProperties { updates: mark.into() }])
}

/// Another engine knows no mark, and once it has written to the table, the table is real.
pub(crate) fn mark_of(table: &Metadata) -> Option<&String> {
    table.properties().get(MARK).filter(|_| table.snapshots().next().is_none())
}

pub(crate) fn explanation(name: &TableName) -> String {
    format!(
        "table `{name}` is being created, or its creation was cut short. \
         If no one is creating it, drop it and create it again"
    )
}
