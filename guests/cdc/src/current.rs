//! SCD type 1: the target has each key's row as its last event left it.

use serac_sdk::{Actions, Batch, Context, Fill, Input, Output, Plan, Result, Value};

use crate::events::{Event, EventColumns, Events, Settings};
use crate::values::compare;

pub(crate) struct Current {
    events: EventColumns,
    /// For a row that no event in the log has made, such as one of a first copy.
    stored_sequence: Option<Input>,
    /// Empty unless a NULL leaves a value as it is. Otherwise no value enters the sandbox.
    partial: Vec<PartialColumn>,
}

struct PartialColumn {
    new: Input,
    old: Input,
    written: Output,
}

impl Current {
    pub(crate) fn new(settings: &Settings, context: &Context, plan: &mut Plan) -> Result<Self> {
        context.keys().try_for_each(|(source, target)| plan.copy(source, target))?;
        let mut partial = Vec::new();
        for name in &settings.values {
            let source = context.source().column(name)?;
            let target = context.target().column(name)?;
            if settings.ignores_nulls {
                partial.push(PartialColumn {
                    new: plan.read(source),
                    old: plan.read(target),
                    written: plan.write(target)?,
                });
            } else {
                plan.copy(source, target)?;
            }
        }
        let stored_sequence =
            settings.stored_sequence.as_ref().map(|name| context.target().column(name)).transpose()?;
        let stored_sequence = stored_sequence.map(|column| plan.read(column));
        Ok(Self { events: EventColumns::new(context, plan)?, stored_sequence, partial })
    }

    pub(crate) fn apply(&self, batch: &Batch) -> Result<Actions> {
        let all = self.events.of(batch)?;
        let mut actions = Actions::new(batch);
        let mut events = Vec::new();
        for group in batch.groups() {
            all.in_order(group, &mut events)?;
            let Some(&last) = events.last() else { continue };
            match (batch.has_target(last.row), last.is_delete) {
                (true, _) if self.is_older_than_target(batch, &all, last) => {}
                (true, true) => actions.delete(last.row),
                (false, true) => {}
                _ if !self.partial.is_empty() => self.fill(batch, &events, last.row, &mut actions)?,
                (true, false) if last.is_logged => {}
                (true, false) => actions.update(last.row, Fill::Copy),
                (false, false) => actions.insert(last.row, Fill::Copy),
            }
        }
        Ok(actions)
    }

    fn is_older_than_target(&self, batch: &Batch, all: &Events<'_>, event: Event) -> bool {
        let stored = self.stored_sequence.map(|stored| batch.column(stored).value(event.row));
        stored.is_some_and(|stored| compare(all.sequence(event.row), stored).is_lt())
    }

    /// A column that none of the events has set or deleted keeps what earlier ones gave it, which the target has.
    fn fill(&self, batch: &Batch, events: &[Event], row: usize, actions: &mut Actions) -> Result<()> {
        let since_delete = events.rsplit(|event| event.is_delete).next().unwrap_or_default();
        let value = |column: &PartialColumn| {
            let mut given = since_delete.iter().rev().map(|event| batch.column(column.new).value(event.row));
            let old =
                if since_delete.len() == events.len() { batch.column(column.old).value(row) } else { Value::Null };
            given.find(|value| !matches!(value, Value::Null)).unwrap_or(old)
        };
        let is_kept = |column: &PartialColumn| value(column).is_same(batch.column(column.old).value(row));
        match batch.has_target(row) {
            true if self.partial.iter().all(is_kept) => return Ok(()),
            true => actions.update(row, Fill::CopyAndWrite),
            false => actions.insert(row, Fill::CopyAndWrite),
        }
        self.partial.iter().try_for_each(|column| actions.push(column.written, value(column)))
    }
}
