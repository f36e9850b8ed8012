//! Keeping the target a mirror of a change feed's table, copying columns by name.

use std::ops::Range;

use serac_sdk::{Actions, Batch, Context, Error, Fill, Input, Plan, Result, Typed};

use crate::values::shown_key;

pub(crate) struct Mirror {
    change_type: Input,
    /// The source's key columns.
    key: Vec<Input>,
}

impl Mirror {
    pub(crate) fn new(context: &Context, plan: &mut Plan) -> Result<Self> {
        if !context.reads_changes() {
            return Err(Error::new(
                "it mirrors a change feed; set reads = \"changes\" in the task's `track`, or for change events \
                 `sequence_by` in its config",
            ));
        }
        plan.copy_by_name(context)?;
        let change_type = plan.read(context.source().column("_change_type")?);
        let key: Vec<_> = context.keys().map(|(source, _)| plan.read(source)).collect();
        if !key.is_empty() {
            plan.take_repeats();
        }
        Ok(Self { change_type, key })
    }

    pub(crate) fn apply(&self, batch: &Batch) -> Result<Actions> {
        let change_types = batch.column(self.change_type).typed::<&str>()?;
        let mut actions = Actions::new(batch);
        for changes in batch.groups() {
            let last = changes.end - 1;
            let is_stored = batch.has_target(last);
            match (is_stored, self.leaves_a_row(batch, &change_types, changes)?) {
                (true, true) => actions.update(last, Fill::Copy),
                (true, false) => actions.delete(last),
                (false, true) if self.key.iter().any(|part| batch.column(*part).is_null(last)) => {
                    actions.reject(last, "its key is NULL, so no later change of it could find it");
                }
                (false, true) => actions.insert(last, Fill::Copy),
                (false, false) => {}
            }
        }
        Ok(actions)
    }

    /// Whether a key has a row after these changes of it.
    fn leaves_a_row(&self, batch: &Batch, change_types: &Typed<'_, &str>, changes: Range<usize>) -> Result<bool> {
        let mut has_row = batch.has_target(changes.start);
        for row in changes {
            has_row = match change_types.get(row) {
                Some("insert") if has_row => return Err(self.repeated_key(batch, row)),
                Some("insert" | "update_postimage") => true,
                Some("delete" | "update_preimage") => false,
                other => {
                    return Err(Error::new(format!(
                        "a row's _change_type is {}; it must be insert, delete, update_preimage or update_postimage",
                        other.unwrap_or("NULL")
                    )));
                }
            };
        }
        Ok(has_row)
    }

    /// With two rows of one key, a later delete could not say which of them goes.
    fn repeated_key(&self, batch: &Batch, row: usize) -> Error {
        Error::new(format!(
            "the source inserts the key ({}), which already has a row. `on` must name columns that are unique in the \
             source, and only the task may put their rows in the target",
            shown_key(batch, &self.key, row)
        ))
    }
}
