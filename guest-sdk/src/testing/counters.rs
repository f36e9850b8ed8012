//! Sums a task's counters, under the rules of `wit/task.wit`.

use std::collections::BTreeMap;

use crate::raw::{Options, option};
use crate::{Error, Result};

const MOST_NAMES: usize = 32;
const LONGEST_NAME: usize = 64;

#[derive(Default)]
pub(super) struct Counters(BTreeMap<String, i64>);

impl Counters {
    pub(super) fn add(&mut self, options: &Options) -> Result<()> {
        for (key, amount) in options {
            let Some(name) = key.strip_prefix(option::COUNT) else { continue };
            check_name(name)?;
            let total = self.0.entry(name.into()).or_default();
            let sum = amount.parse().ok().and_then(|amount| total.checked_add(amount));
            *total = sum.ok_or_else(|| Error::new(format!("the counter `{name}` is above 2^63 - 1")))?;
        }
        if self.0.len() > MOST_NAMES {
            return Err(Error::new(format!("a run may have {MOST_NAMES} counters, and the task has more")));
        }
        Ok(())
    }

    pub(super) fn totals(&self) -> Vec<(&str, u64)> {
        self.0.iter().map(|(name, total)| (name.as_str(), total.unsigned_abs())).collect()
    }
}

fn check_name(name: &str) -> Result<()> {
    let starts_well = name.starts_with(|first: char| first.is_ascii_lowercase());
    let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    if starts_well && is_plain && name.len() <= LONGEST_NAME {
        return Ok(());
    }
    Err(Error::new(format!(
        "`{name}` cannot name a counter: use up to {LONGEST_NAME} of a-z, 0-9 and _, with a letter first"
    )))
}
