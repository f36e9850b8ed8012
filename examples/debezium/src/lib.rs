//! Mirrors a table from Debezium's events, which may come late, twice, or with placeholders for unchanged values.
//!
//! Each column holds the value of the newest event that had one for it, and the row remembers that event's LSN. So
//! any order of arrival gives the same row.

mod event;

#[cfg(test)]
mod tests;

use serac_sdk::{Actions, Batch, Context, Error, Fill, Input, Output, Plan, Result, Task, Value};

use crate::event::{Envelope, Event};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    placeholder: Option<String>,
}

/// A target column that is read, and written back.
struct Stored {
    input: Input,
    output: Output,
}

struct Debezium {
    envelope: Envelope,
    placeholder: String,
    /// Named as the fields of `after` are.
    columns: Vec<(String, Stored)>,
    deleted: Stored,
    lsn: Stored,
    column_lsns: Stored,
}

impl Task for Debezium {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let config: Config = context.config()?;
        let mut plan = Plan::new();
        plan.take_repeats();
        context.keys().try_for_each(|(source, target)| plan.copy(source, target))?;
        let envelope = Envelope::new(context, &mut plan)?;
        let mut stored = |name: &str| -> Result<Stored> {
            let column = context.target().column(name)?;
            Ok(Stored { input: plan.read(column), output: plan.write(column)? })
        };
        let mut columns = Vec::new();
        for field in context.source().column("after")?.data_type().children() {
            let column = context.target().column(field.name())?;
            if context.keys().all(|(_, key)| key != column) {
                columns.push((field.name().to_owned(), stored(field.name())?));
            }
        }
        let task = Self {
            envelope,
            placeholder: config.placeholder.unwrap_or_else(|| "__debezium_unavailable_value".into()),
            columns,
            deleted: stored("_deleted")?,
            lsn: stored("_lsn")?,
            column_lsns: stored("_column_lsns")?,
        };
        Ok((task, plan))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        let mut actions = Actions::new(batch);
        for group in batch.groups() {
            let mut events = Vec::new();
            for row in group {
                match self.envelope.event(batch, row) {
                    Ok(event) => events.push(event),
                    Err(reason) => actions.reject(row, reason),
                }
            }
            if !events.is_sorted_by_key(|event| event.lsn) {
                return Err(Error::new("a key's events are not sorted; set order_by = \"lsn\""));
            }
            self.fold(batch, &events, &mut actions)?;
        }
        Ok(actions)
    }
}

impl Debezium {
    /// `events` are those of one key, oldest first. Where it has no row yet, every stored value is NULL.
    fn fold(&self, batch: &Batch, events: &[Event<'_>], actions: &mut Actions) -> Result<()> {
        let Some(newest) = events.last() else { return Ok(()) };
        let stored = |column: &Stored| batch.column(column.input).value(newest.row);

        let row_lsn = batch.column(self.lsn.input).typed::<i64>()?.get(newest.row);
        let mut changed = Some(newest.lsn) > row_lsn;
        let deleted = if changed { newest.is_delete().into() } else { stored(&self.deleted) };
        let mut values = Vec::new();
        for (name, column) in &self.columns {
            let stored_lsn = lsn_of(name, stored(&self.column_lsns));
            let mut newer = events.iter().rev().take_while(|event| Some(event.lsn) > stored_lsn);
            let found = newer.find_map(|event| Some((event.value(name, &self.placeholder)?, Some(event.lsn))));
            changed |= found.is_some();
            values.push((name, column, found.unwrap_or((stored(column), stored_lsn))));
        }
        if !changed {
            return Ok(());
        }

        if batch.has_target(newest.row) {
            actions.update(newest.row, Fill::Write);
        } else {
            actions.insert(newest.row, Fill::CopyAndWrite);
        }
        actions.push(self.deleted.output, deleted)?;
        actions.push(self.lsn.output, row_lsn.max(Some(newest.lsn)))?;
        values.iter().try_for_each(|(_, column, (value, _))| actions.push(column.output, *value))?;
        actions.column(self.column_lsns.output).push_map(|names, lsns| {
            values.iter().try_for_each(|(name, _, (_, lsn))| names.push(name.as_str()).and(lsns.push(*lsn)))
        })
    }
}

fn lsn_of(name: &str, column_lsns: Value<'_>) -> Option<i64> {
    let Value::Map { keys, values } = column_lsns else { return None };
    values.typed().ok()?.get(keys.iter().position(|key| key == name.into())?)
}

serac_sdk::export!(Debezium);
