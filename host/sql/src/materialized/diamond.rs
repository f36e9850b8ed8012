//! Sources that share a base, as two views of one table do. A view must see one state of that base through all of them.

use std::collections::{BTreeSet, HashSet};

use serac_core::TableName;
use serac_lake::Table;

use super::query::Query;

/// The views that are being brought to the same states of their bases.
#[derive(Default)]
pub(super) struct Alignment {
    /// The ids of those bases.
    pub shared: BTreeSet<String>,
    pub refreshed: HashSet<TableName>,
}

impl Query {
    /// The ids of the bases that several sources have, and whether all see each in the same state.
    fn shared_bases(&self) -> (BTreeSet<String>, bool) {
        let bases: Vec<_> = self.sources.iter().flat_map(|source| &source.bases).collect();
        let mut shared = BTreeSet::new();
        let mut agree = true;
        for (index, one) in bases.iter().enumerate() {
            for other in bases[..index].iter().filter(|other| one.id == other.id || one.name == other.name) {
                shared.extend([one.id.clone(), other.id.clone()]);
                agree &= one.id == other.id && one.state == other.state;
            }
        }
        (shared, agree)
    }

    pub fn sees_one_state(&self) -> bool {
        self.shared_bases().1
    }

    /// The views among its sources that must be refreshed before it is.
    pub fn to_align(&self, alignment: &mut Alignment) -> Vec<Table> {
        let (shared, sees_one_state) = self.shared_bases();
        if !sees_one_state || !alignment.shared.is_empty() {
            alignment.shared.extend(shared);
        }
        let sharing = self
            .sources
            .iter()
            .filter(|source| source.bases[1..].iter().any(|base| alignment.shared.contains(&base.id)));
        sharing
            .filter_map(|source| source.view())
            .filter(|view| !alignment.refreshed.contains(view.name()))
            .cloned()
            .collect()
    }
}
