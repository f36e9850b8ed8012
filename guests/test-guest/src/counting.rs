use std::collections::BTreeMap;

use serac_sdk::raw::{self, option};
use serac_sdk::{Actions, Batch, Context, Fill, Input, Plan, Result, Task};

use crate::Config;
use crate::honest::upsert;

/// An upsert that counts `matched` and `unmatched` rows. In `count-names`, a row's `name` is its counter.
pub(crate) struct Counting {
    name: Option<Input>,
}

impl Task for Counting {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let mut plan = Plan::new();
        plan.copy_by_name(context)?;
        let name = match context.config::<Config>()?.mode.as_str() {
            "count-names" => Some(plan.read(context.source().column("name")?)),
            _ => None,
        };
        Ok((Self { name }, plan))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        let names = self.name.map(|name| batch.column(name).typed::<&str>()).transpose()?;
        let mut actions = Actions::new(batch);
        for row in batch.rows() {
            let name = match names {
                Some(names) => names.get(row).unwrap_or_default(),
                None if batch.has_target(row) => "matched",
                None => "unmatched",
            };
            actions.count(name, 1);
            upsert(&mut actions, batch, row, Fill::Copy);
        }
        Ok(actions)
    }
}

pub(crate) fn add_unchecked(counters: &BTreeMap<String, String>, actions: &mut raw::Actions) {
    for (name, amount) in counters {
        actions.options.push((format!("{}{name}", option::COUNT), amount.clone()));
    }
}
