//! A table that is a materialized view. A property holds its definition.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::Field;
use iceberg::spec::{NestedField, NestedFieldRef};
use serac_core::spec::RefreshPolicy;
use serac_core::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use crate::Table;
use crate::error::Redacted;
use crate::types::{FieldIds, iceberg_field};
use crate::versioned::Versioned;

pub const VIEW_PROPERTY: &str = "serac.view";
const FORMAT_VERSION: u32 = 1;
/// No schema reaches this id, and those that Iceberg reserves lie far above it.
const BEFORE_FIRST_TOTAL: i32 = 2_000_000_000;

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Materialization {
    pub query: String,
    /// What the statement had between the view's name and `AS`.
    pub clauses: String,
    /// Names for the query's columns, if it is not to give them.
    pub columns: Vec<String>,
    pub policy: RefreshPolicy,
    /// Where short names are looked up, if not in the view's own catalog.
    pub catalog: Option<String>,
    pub namespace: String,
    pub zone: String,
    pub case_sensitive: bool,
}

#[derive(Deserialize, Serialize)]
struct Stored {
    #[serde(flatten)]
    definition: Materialization,
    /// Columns that data files have, and the schema lacks. To other engines they look like dropped ones.
    totals: Vec<NestedFieldRef>,
    last_total_id: i32,
}

impl Table {
    pub fn is_materialized_view(&self) -> bool {
        self.property(VIEW_PROPERTY).is_some()
    }

    pub fn check_is_materialized_view(&self) -> Result<()> {
        if self.is_materialized_view() {
            return Ok(());
        }
        let name = self.name();
        Err(Error::invalid(format!("`{name}` is a table, and not a materialized view")).with_table(name))
    }

    pub fn check_is_no_materialized_view(&self) -> Result<()> {
        if !self.is_materialized_view() {
            return Ok(());
        }
        let name = self.name();
        let message = format!("`{name}` is a materialized view, which only its query may change");
        Err(Error::invalid(message).with_table(name).advise("change its sources and refresh it, or replace the view"))
    }

    fn stored_view(&self) -> Result<Option<Stored>> {
        let Some(json) = self.property(VIEW_PROPERTY) else { return Ok(None) };
        let subject = format!("the definition of the materialized view `{}`", self.name());
        let damaged = |cause| {
            let error = ErrorKind::CorruptTable.error(format!("{subject} is damaged ({cause})"));
            error.with_table(self.name()).advise("drop the view, and create it again")
        };
        let Versioned { version, content } = serde_json::from_str(json).map_err(damaged)?;
        if version != FORMAT_VERSION {
            let message = format!("{subject} has format version {version}; upgrade Serac");
            return Err(ErrorKind::Unsupported.error(message).with_table(self.name()));
        }
        serde_json::from_value(content).map_err(damaged)
    }

    pub fn materialization(&self) -> Result<Option<Materialization>> {
        Ok(self.stored_view()?.map(|stored| stored.definition))
    }

    /// The columns in which a view keeps the totals of its groups. A row that another engine has rewritten has NULLs there.
    pub fn total_fields(&self) -> Result<Vec<NestedFieldRef>> {
        Ok(self.stored_view()?.map(|stored| stored.totals).unwrap_or_default())
    }

    /// This state as a view of this definition. Totals of other types get new ids, which older files do not have.
    pub fn materializing(&self, definition: &Materialization, totals: &[Field]) -> Result<Self> {
        let before = self.stored_view()?;
        let mut last_total_id = before.as_ref().map_or(0, |stored| stored.last_total_id).max(BEFORE_FIRST_TOTAL);
        let wanted = totals.iter().map(|total| iceberg_field(total, &mut FieldIds::default()));
        let wanted = wanted.collect::<Result<Vec<_>>>()?;
        let mut totals = before.map(|stored| stored.totals).unwrap_or_default();
        if !totals.iter().map(|field| &field.field_type).eq(wanted.iter().map(|field| &field.field_type)) {
            totals.clear();
            for field in wanted {
                last_total_id = last_total_id.saturating_add(1);
                totals.push(Arc::new(NestedField { id: last_total_id, ..field }));
            }
        }
        let content = Stored { definition: definition.clone(), totals, last_total_id };
        let json = serde_json::to_string(&Versioned { version: FORMAT_VERSION, content }).map_err(Error::internal)?;
        if self.property(VIEW_PROPERTY) == Some(&json) {
            return Ok(self.clone());
        }
        self.changed(|table| table.set_properties(HashMap::from([(VIEW_PROPERTY.into(), json)])))
    }
}
