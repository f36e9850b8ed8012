//! SCD type 2: the target has each version of a key's row, with the sequences at which it began and ended.
//!
//! A key's stored versions come as rows beside its events. The answer inserts each version that is new or has changed.
//! One that ends where it starts is to be removed.

use std::iter::zip;

use serac_sdk::{Actions, Batch, Context, Fill, Input, Output, Plan, Result, Value};

use crate::events::{Event, EventColumns, Events, Settings};
use crate::values::compare;

pub(crate) struct History {
    events: EventColumns,
    stored_end: Input,
    columns: Vec<ValueColumn>,
    period: [Output; 2],
    ignores_nulls: bool,
}

struct ValueColumn {
    read: Input,
    written: Output,
    is_tracked: bool,
}

#[derive(Clone)]
struct Version<'a> {
    start: Value<'a>,
    /// NULL while it is current.
    end: Value<'a>,
    values: Vec<Value<'a>>,
}

/// Something that happens at a sequence. Of those that share one, the last of these kinds counts.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Change {
    /// The ends of a stored version stand in for its events where the log has none, as in a history that was loaded.
    StoredEnd,
    StoredStart(usize),
    Delete,
    Put(usize),
}

impl History {
    pub(crate) fn new(settings: &Settings, period: &[String; 2], context: &Context, plan: &mut Plan) -> Result<Self> {
        context.keys().try_for_each(|(source, target)| plan.copy(source, target))?;
        let mut columns = Vec::new();
        for name in &settings.values {
            columns.push(ValueColumn {
                read: plan.read(context.source().column(name)?),
                written: plan.write(context.target().column(name)?)?,
                is_tracked: !settings.untracked.contains(name),
            });
        }
        let [start, end] = period.each_ref().map(|name| plan.write(context.target().column(name)?));
        Ok(Self {
            events: EventColumns::new(context, plan)?,
            stored_end: plan.read(context.source().column("__end")?),
            period: [start?, end?],
            ignores_nulls: settings.ignores_nulls,
            columns,
        })
    }

    pub(crate) fn apply(&self, batch: &Batch) -> Result<Actions> {
        let all = self.events.of(batch)?;
        let mut actions = Actions::new(batch);
        let mut events = Vec::new();
        for group in batch.groups() {
            all.in_order(group.clone(), &mut events)?;
            let Some(first_new) = events.iter().position(|event| event.has_arrived) else { continue };
            let version = |row| Version {
                start: all.sequence(row),
                end: batch.column(self.stored_end).value(row),
                values: self.values(batch, row).collect(),
            };
            let mut stored: Vec<_> = group.clone().filter(|row| all.is_version(*row)).map(version).collect();
            stored.sort_by(|left, right| compare(left.start, right.start));

            let replayed = self.replay(batch, &all, &stored, events.split_at(first_new));
            self.write_differences(&stored, &replayed, group.end - 1, &mut actions)?;
        }
        Ok(actions)
    }

    fn values<'a>(&self, batch: &'a Batch, row: usize) -> impl Iterator<Item = Value<'a>> {
        self.columns.iter().map(move |column| batch.column(column.read).value(row))
    }

    /// The versions that take the place of the stored ones. `later` begins with the first new event.
    fn replay<'a>(
        &self,
        batch: &'a Batch,
        all: &Events<'a>,
        stored: &[Version<'a>],
        (earlier, later): (&[Event], &[Event]),
    ) -> Vec<Version<'a>> {
        let from = all.sequence(later[0].row);
        let mut versions: Vec<_> = stored.iter().filter(|it| compare(it.start, from).is_lt()).cloned().collect();
        if let Some(open) = versions.last_mut() {
            open.end = Value::Null;
            self.restore_untracked(batch, open, earlier, later);
        }

        for (at, change) in changes(all, stored, later) {
            let open = versions.last_mut().filter(|last| matches!(last.end, Value::Null));
            let values: Option<Vec<_>> = match (change, &open) {
                (Change::StoredEnd | Change::Delete, _) => None,
                (Change::StoredStart(index), _) => Some(stored[index].values.clone()),
                (Change::Put(row), Some(open)) if self.ignores_nulls => {
                    let or_old =
                        |(new, old): (Value<'a>, &Value<'a>)| if matches!(new, Value::Null) { *old } else { new };
                    Some(zip(self.values(batch, row), &open.values).map(or_old).collect())
                }
                (Change::Put(row), _) => Some(self.values(batch, row).collect()),
            };
            match (open, values) {
                (Some(open), Some(values)) if self.tracks_no_change(&open.values, &values) => open.values = values,
                (open, values) => {
                    open.into_iter().for_each(|open| open.end = at);
                    versions.extend(values.map(|values| Version { start: at, end: Value::Null, values }));
                }
            }
        }
        versions
    }

    /// A stored version has the untracked values of its last event, which may come after the new ones.
    fn restore_untracked<'a>(&self, batch: &'a Batch, version: &mut Version<'a>, earlier: &[Event], later: &[Event]) {
        let since_delete = earlier.rsplit(|event| event.is_delete).next().unwrap_or_default();
        for (column, value) in zip(&self.columns, &mut version.values).filter(|(column, _)| !column.is_tracked) {
            let set_by = |event: &Event| {
                let given = batch.column(column.read).value(event.row);
                (!event.is_delete && (!self.ignores_nulls || !matches!(given, Value::Null))).then_some(given)
            };
            let is_set_later = || later.iter().any(|event| event.is_logged && set_by(event).is_some());
            match since_delete.iter().rev().find_map(set_by) {
                Some(given) => *value = given,
                None if !since_delete.is_empty() && is_set_later() => *value = Value::Null,
                None => {}
            }
        }
    }

    fn tracks_no_change(&self, old: &[Value<'_>], new: &[Value<'_>]) -> bool {
        zip(&self.columns, zip(old, new)).all(|(column, (old, new))| !column.is_tracked || old.is_same(*new))
    }

    /// Both are in order. The actions are for `row`, whose key they copy.
    fn write_differences(
        &self,
        old: &[Version<'_>],
        new: &[Version<'_>],
        row: usize,
        actions: &mut Actions,
    ) -> Result<()> {
        let find = |versions: &[Version<'_>], start| versions.binary_search_by(|it| compare(it.start, start)).ok();
        for version in new {
            let is_same = |stored: &Version<'_>| {
                stored.end.is_same(version.end) && zip(&stored.values, &version.values).all(|(a, b)| a.is_same(*b))
            };
            if !find(old, version.start).is_some_and(|index| is_same(&old[index])) {
                self.write(version, version.end, row, actions)?;
            }
        }
        let mut gone = old.iter().filter(|version| find(new, version.start).is_none());
        gone.try_for_each(|version| self.write(version, version.start, row, actions))
    }

    fn write(&self, version: &Version<'_>, end: Value<'_>, row: usize, actions: &mut Actions) -> Result<()> {
        actions.insert(row, Fill::CopyAndWrite);
        zip(&self.columns, &version.values).try_for_each(|(column, value)| actions.push(column.written, *value))?;
        zip(self.period, [version.start, end]).try_for_each(|(column, value)| actions.push(column, value))
    }
}

/// All that happens from the first of the events on, in order.
fn changes<'a>(all: &Events<'a>, stored: &[Version<'a>], events: &[Event]) -> Vec<(Value<'a>, Change)> {
    let from = all.sequence(events[0].row);
    let of_event = |it: &Event| (all.sequence(it.row), if it.is_delete { Change::Delete } else { Change::Put(it.row) });
    let of_version =
        |(index, it): (usize, &Version<'a>)| [(it.start, Change::StoredStart(index)), (it.end, Change::StoredEnd)];
    let mut changes: Vec<_> =
        events.iter().map(of_event).chain(stored.iter().enumerate().flat_map(of_version)).collect();
    changes.retain(|(at, _)| compare(*at, from).is_ge());
    changes.sort_by(|left, right| compare(left.0, right.0).then(right.1.cmp(&left.1)));
    changes.dedup_by(|left, right| compare(left.0, right.0).is_eq());
    changes
}
