//! The rows that the host gives for a key: its new events, the logged ones that may follow them, and its versions.

use std::ops::Range;

use serac_sdk::{Array, Batch, Context, Error, Input, Plan, Result, Typed, Value};
use serde::Deserialize;

use crate::values::{compare, shown, shown_key};

/// Each name is that of a column which the source and the target both have, unless it says otherwise.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    /// All but the key.
    pub values: Vec<String>,
    pub ignores_nulls: bool,
    /// The target's column for a row's sequence.
    pub stored_sequence: Option<String>,
    /// The target's columns for a version's start and end.
    pub period: Option<[String; 2]>,
    pub untracked: Vec<String>,
}

/// The values of `__age`.
const VERSION: i32 = 0;
const NEW: i32 = 2;
/// The value of `__kind` for a delete.
const DELETE: i32 = 1;

pub(crate) struct EventColumns {
    key: Vec<Input>,
    sequence: Input,
    kind: Input,
    age: Input,
    digest: Input,
    /// Of only the columns that every logged event has.
    first_digest: Input,
}

pub(crate) struct Events<'a> {
    batch: &'a Batch,
    key: &'a [Input],
    sequence: Array<'a>,
    kind: Typed<'a, i32>,
    age: Typed<'a, i32>,
    digest: Typed<'a, i64>,
    first_digest: Typed<'a, i64>,
}

/// An event, however many copies of it there are.
#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub row: usize,
    pub is_delete: bool,
    /// Whether an earlier run has had it.
    pub is_logged: bool,
    /// Whether this run brings it, for the first time or again.
    pub has_arrived: bool,
}

impl EventColumns {
    pub(crate) fn new(context: &Context, plan: &mut Plan) -> Result<Self> {
        plan.take_repeats();
        let key = context.keys().map(|(source, _)| plan.read(source)).collect();
        let mut read = |name| context.source().column(name).map(|column| plan.read(column));
        Ok(Self {
            key,
            sequence: read("__sequence")?,
            kind: read("__kind")?,
            age: read("__age")?,
            digest: read("__digest")?,
            first_digest: read("__first_digest")?,
        })
    }

    pub(crate) fn of<'a>(&'a self, batch: &'a Batch) -> Result<Events<'a>> {
        Ok(Events {
            batch,
            key: &self.key,
            sequence: batch.column(self.sequence),
            kind: batch.column(self.kind).typed()?,
            age: batch.column(self.age).typed()?,
            digest: batch.column(self.digest).typed()?,
            first_digest: batch.column(self.first_digest).typed()?,
        })
    }
}

impl<'a> Events<'a> {
    pub(crate) fn sequence(&self, row: usize) -> Value<'a> {
        self.sequence.value(row)
    }

    pub(crate) fn is_version(&self, row: usize) -> bool {
        self.age.get(row) == Some(VERSION)
    }

    /// Fills `events` with those of one key, in order.
    pub(crate) fn in_order(&self, rows: Range<usize>, events: &mut Vec<Event>) -> Result<()> {
        events.clear();
        events.extend(rows.filter(|row| !self.is_version(*row)).map(|row| {
            let has_arrived = self.age.get(row) == Some(NEW);
            Event { row, is_delete: self.kind.get(row) == Some(DELETE), is_logged: !has_arrived, has_arrived }
        }));
        events.sort_by(|left, right| compare(self.sequence(left.row), self.sequence(right.row)));

        let mut rival = None;
        events.dedup_by(|copy, first| {
            if compare(self.sequence(copy.row), self.sequence(first.row)).is_ne() {
                return false;
            }
            let digest = if copy.is_logged || first.is_logged { &self.first_digest } else { &self.digest };
            let differs = copy.is_delete != first.is_delete || digest.get(copy.row) != digest.get(first.row);
            if differs && (copy.has_arrived || first.has_arrived) {
                rival = Some(copy.row);
            }
            first.is_logged |= copy.is_logged;
            first.has_arrived |= copy.has_arrived;
            true
        });
        rival.map_or(Ok(()), |row| Err(self.rivals(row)))
    }

    fn rivals(&self, row: usize) -> Error {
        Error::new(format!(
            "two different events have the key ({}) and the sequence ({}), so nothing says which came later. \
             Add a column that does to the sequence",
            shown_key(self.batch, self.key, row),
            shown(self.sequence(row))
        ))
    }
}
