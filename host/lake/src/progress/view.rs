//! What a materialized view records with each refresh, besides its place in each source.

use serac_core::TaskId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct ViewCheckpoint {
    /// A digest of all that the rows depend on, other than the sources' rows.
    pub fingerprint: String,
    /// Its sources, and those of the views among them.
    pub bases: Vec<Base>,
}

/// One state of an Iceberg or a Delta table.
#[derive(Clone, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Base {
    pub id: String,
    /// Or its location. A table that is dropped and created again has this, and another id.
    pub name: String,
    /// A snapshot's id or a version. With none, the table had no snapshot.
    pub state: Option<String>,
}

impl ViewCheckpoint {
    /// The name under which a view has its marker. No workload has this id.
    pub fn task() -> TaskId {
        TaskId { workload: String::new(), task: "view".into() }
    }
}
