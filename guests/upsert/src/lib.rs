//! `builtin:upsert`: updates matched rows and inserts the others, copying columns by name.

mod version;

#[cfg(test)]
mod tests;

use serac_sdk::{Actions, Batch, Context, Error, Fill, Input, Plan, Result, Task};
use serde::Deserialize;

use crate::version::VersionColumn;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    version_column: Option<String>,
}

struct Upsert {
    version: Option<VersionColumn>,
    change_type: Option<Input>,
}

impl Task for Upsert {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let config: Config = context.config()?;
        let mut plan = Plan::new();
        plan.copy_by_name(context)?;
        let version = config.version_column.map(|name| VersionColumn::new(&name, context, &mut plan)).transpose()?;
        let change_type =
            if context.reads_changes() { Some(plan.read(context.source().column("_change_type")?)) } else { None };
        Ok((Self { version, change_type }, plan))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        let versions = self.version.as_ref().map(|version| version.in_batch(batch));
        let change_types = self.change_type.map(|input| batch.column(input).typed::<&str>()).transpose()?;
        let mut actions = Actions::new(batch);
        for row in batch.rows().filter(|&row| batch.has_source(row)) {
            let removed = match &change_types {
                Some(change_types) => is_removal(change_types.get(row))?,
                None => false,
            };
            match (removed, batch.has_target(row)) {
                (true, true) => actions.delete(row),
                (false, true) if versions.as_ref().is_none_or(|versions| versions.source_is_higher(row)) => {
                    actions.update(row, Fill::Copy);
                }
                (false, false) => actions.insert(row, Fill::Copy),
                _ => {}
            }
        }
        Ok(actions)
    }
}

fn is_removal(change_type: Option<&str>) -> Result<bool> {
    match change_type {
        Some("delete" | "update_preimage") => Ok(true),
        Some("insert" | "update_postimage") => Ok(false),
        other => Err(Error::new(format!(
            "a row's _change_type is {}; it must be insert, delete, update_preimage or update_postimage",
            other.unwrap_or("NULL")
        ))),
    }
}

serac_sdk::export!(Upsert);
