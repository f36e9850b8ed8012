//! What the name of a task's source stands for.

use std::sync::Arc;

use serac_source::Interval;
use serac_spark::{Plan, Relation};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Tracked {
    pub interval: Arc<dyn Interval>,
    pub selection: Selection,
    /// A name for the interval. That of a catalog's table is its name too.
    pub alias: Option<String>,
}

impl Tracked {
    pub(crate) fn relation(&self, rows: Plan) -> Relation {
        let rows = Relation::from(rows);
        self.interval.metadata_column().into_iter().fold(rows, Relation::with_metadata_column)
    }
}

/// Which of an interval's rows the task's logic gets.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub enum Selection {
    #[default]
    All,
    /// All, and the logic depends on the order of those that are equal in these columns.
    InOrder(Vec<String>),
    Latest(Latest),
}

impl Selection {
    pub fn latest(&self) -> Option<&Latest> {
        if let Self::Latest(latest) = self { Some(latest) } else { None }
    }
}

/// Expressions over the tracked table. Of the rows that share a `key`, the one with the highest `by` is kept.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Latest {
    pub key: Vec<String>,
    pub by: Vec<String>,
    /// Whether a tie goes to the earliest commit, not the latest.
    pub keeps_earliest: bool,
    /// Whether rewritten files are taken to hold their rows in commit order.
    pub trusts_file_order: bool,
}
