use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// In one run of a task. Each name becomes a series of a server's metrics.
pub const MAX_COUNTERS: usize = 32;

/// What a component has counted, by name.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize, ToSchema)]
pub struct Counters(pub BTreeMap<String, u64>);

impl Counters {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, more: &Self) {
        for (name, amount) in &more.0 {
            let total = self.0.entry(name.clone()).or_default();
            *total = total.saturating_add(*amount);
        }
    }
}
