use serac_sdk::{Actions, Batch, Context, Error, Fill, Input, Output, Plan, Result, Task};

use crate::Config;
use crate::honest::upsert;

/// An upsert that also takes the target rows that no source row matches. Its mode says what it does with those.
pub(crate) struct Unmatched {
    deed: Deed,
    /// The first source column, which must be NULL in such a row.
    source: Input,
}

enum Deed {
    Delete,
    Negate { before: Input, after: Output },
    WronglyCopy,
    WronglyReject,
}

impl Task for Unmatched {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let mut plan = Plan::new();
        plan.copy_by_name(context)?;
        plan.take_unmatched_target();
        let deed = match context.config::<Config>()?.mode.as_str() {
            "unmatched-delete" => Deed::Delete,
            "unmatched-delete-current" => {
                plan.filter_target(context.target().column("is_current")?, true)?;
                Deed::Delete
            }
            "unmatched-delete-repeats" => {
                plan.take_repeats();
                Deed::Delete
            }
            "unmatched-update" => {
                let n = context.target().column("n")?;
                Deed::Negate { before: plan.read(n), after: plan.write(n)? }
            }
            "unmatched-copy" => Deed::WronglyCopy,
            "unmatched-reject" => Deed::WronglyReject,
            mode => return Err(Error::new(format!("the test guest has no mode `{mode}`"))),
        };
        let source = plan.read(&context.source().columns()[0]);
        Ok((Self { deed, source }, plan))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        let mut actions = Actions::new(batch);
        for group in batch.groups() {
            let row = group.end - 1;
            if batch.has_source(row) {
                upsert(&mut actions, batch, row, Fill::Copy);
                continue;
            }
            if group.len() > 1 || !batch.has_target(row) || !batch.column(self.source).is_null(row) {
                return Err(Error::new("the host sent a row without a source that breaks the interface's rules"));
            }
            match self.deed {
                Deed::Delete => actions.delete(row),
                Deed::Negate { before, after } => {
                    let n = batch.column(before).typed::<i64>()?.get(row);
                    actions.update(row, Fill::Write);
                    actions.push(after, n.map(i64::wrapping_neg))?;
                }
                Deed::WronglyCopy => actions.update(row, Fill::Copy),
                Deed::WronglyReject => actions.reject(row, "no source row matches"),
            }
        }
        Ok(actions)
    }
}
