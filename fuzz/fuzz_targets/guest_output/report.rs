//! What the included modules need of `serac_core::report`.

use std::collections::BTreeMap;

pub const MAX_COUNTERS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counters(pub BTreeMap<String, u64>);

impl Counters {
    pub fn add(&mut self, more: &Self) {
        for (name, amount) in &more.0 {
            let total = self.0.entry(name.clone()).or_default();
            *total = total.saturating_add(*amount);
        }
    }
}
