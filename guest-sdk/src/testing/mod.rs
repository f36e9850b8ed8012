//! Runs a task or a function natively, on rows written out in a test.
//!
//! Values take the same route as under the host, but the host's own checks and limits do not apply.

mod counters;
mod function;
mod merge;
mod table;

pub use function::call;
pub use table::Table;

use self::counters::Counters;
use crate::raw::{self, Opened, kind, option, side};
use crate::{Array, ArrayBuf, Column, Error, Field, Fill, Result, Task, Value};

/// The schemas and settings that a task is opened with.
#[derive(Clone, Debug)]
pub struct Setup {
    source: Vec<Field>,
    target: Vec<Field>,
    keys: Vec<String>,
    config: String,
    run_timestamp_micros: i64,
    options: Vec<(String, String)>,
}

impl Setup {
    pub fn new(source: &[Field], target: &[Field]) -> Self {
        let (source, target) = (source.to_vec(), target.to_vec());
        Self { source, target, keys: Vec::new(), config: "{}".into(), run_timestamp_micros: 0, options: Vec::new() }
    }

    /// Adds a key column, which both schemas must have.
    pub fn on(mut self, column: &str) -> Self {
        self.keys.push(column.into());
        self
    }

    pub fn config(mut self, json: &str) -> Self {
        self.config = json.into();
        self
    }

    /// Microseconds since 1970. Without this, it is 0.
    pub fn run_timestamp_micros(mut self, micros: i64) -> Self {
        self.run_timestamp_micros = micros;
        self
    }

    pub fn case_sensitive(mut self) -> Self {
        self.options.push(("case-sensitive".into(), "true".into()));
        self
    }

    pub fn reads_changes(mut self) -> Self {
        self.options.push(("reads".into(), "changes".into()));
        self
    }

    pub fn open<T: Task>(&self) -> Result<Harness<T>> {
        let number = |fields: &[Field], key: &str| match fields.iter().position(|field| field.name() == key) {
            Some(position) => Ok(position as u32),
            None => Err(Error::new(format!("the key `{key}` is not in both schemas"))),
        };
        let keys = self.keys.iter().map(|key| Ok((number(&self.source, key)?, number(&self.target, key)?)));
        let keys: Vec<_> = keys.collect::<Result<_>>()?;
        let (opened, plan) = Opened::new(raw::Context {
            source: Field::flatten(&self.source),
            target: Field::flatten(&self.target),
            keys: keys.clone(),
            config: self.config.clone(),
            run_id: "test".into(),
            run_timestamp: self.run_timestamp_micros,
            options: self.options.clone(),
        })?;
        Ok(Harness { opened, setup: self.clone(), keys, plan, counters: Counters::default() })
    }
}

/// One row of a batch. Each side has a value for every column of its schema, in order.
#[derive(Clone, Debug)]
pub struct Row<'a> {
    source: Option<Vec<Value<'a>>>,
    target: Option<Vec<Value<'a>>>,
    repeat: bool,
}

impl<'a> Row<'a> {
    pub fn matched(source: &[Value<'a>], target: &[Value<'a>]) -> Self {
        Self { source: Some(source.to_vec()), target: Some(target.to_vec()), repeat: false }
    }

    pub fn unmatched(source: &[Value<'a>]) -> Self {
        Self { source: Some(source.to_vec()), target: None, repeat: false }
    }

    /// A target row that no source row matches, for a task that [takes those](crate::Plan::take_unmatched_target).
    pub fn unmatched_target(target: &[Value<'a>]) -> Self {
        Self { source: None, target: Some(target.to_vec()), repeat: false }
    }

    /// Marks the row as having the same key and target row as the one before it.
    pub fn repeat(self) -> Self {
        Self { repeat: true, ..self }
    }

    fn sides(&self) -> u8 {
        let source = if self.source.is_some() { side::SOURCE } else { 0 };
        let target = if self.target.is_some() { side::TARGET } else { 0 };
        let repeat = if self.repeat { side::REPEAT } else { 0 };
        source | target | repeat
    }
}

/// An opened task.
pub struct Harness<T> {
    opened: Opened<T>,
    setup: Setup,
    keys: Vec<(u32, u32)>,
    plan: raw::Plan,
    counters: Counters,
}

impl<T: Task> Harness<T> {
    /// The names of the source and target columns that the plan copies.
    pub fn copied_columns(&self) -> Vec<(&str, &str)> {
        let Setup { source, target, .. } = &self.setup;
        self.plan
            .copied_columns
            .iter()
            .map(|&(from, to)| (source[from as usize].name(), target[to as usize].name()))
            .collect()
    }

    /// What the task has [counted](crate::Actions::count) since it was opened, in the order of the names.
    pub fn counters(&self) -> Vec<(&str, u64)> {
        self.counters.totals()
    }

    pub fn apply(&mut self, rows: &[Row<'_>]) -> Result<Answer> {
        if !self.takes_unmatched_target() && rows.iter().any(|row| row.source.is_none()) {
            return Err(Error::new("a row has no source, and the task takes no unmatched target rows"));
        }
        let answer = self.opened.apply(raw::Batch {
            length: rows.len() as u32,
            sides: rows.iter().map(Row::sides).collect(),
            source: encode(&self.opened.shape.source, rows.iter().map(|row| row.source.as_deref()))?,
            target: encode(&self.opened.shape.target, rows.iter().map(|row| row.target.as_deref()))?,
            options: Vec::new(),
        })?;
        self.counters.add(&answer.options)?;
        let actions = decode_actions(&answer);
        if actions.iter().any(|action| action.needs_source() && rows[action.row()].source.is_none()) {
            return Err(Error::new("a target row that no source row matched has an action that copies or rejects"));
        }
        let mut flat = answer.values.into_iter();
        let written = self.opened.shape.written.iter().map(|column| ArrayBuf::from_raw(column.field(), &mut flat));
        Ok(Answer { actions, written: written.collect::<Result<_>>()? })
    }

    fn takes_unmatched_target(&self) -> bool {
        self.plan.options.iter().any(|(key, _)| key == option::UNMATCHED_TARGET)
    }
}

/// What a task answered to one batch.
#[derive(Debug)]
pub struct Answer {
    actions: Vec<Action>,
    written: Vec<ArrayBuf>,
}

impl Answer {
    pub fn actions(&self) -> &[Action] {
        &self.actions
    }

    /// The values of a written column, one for each action that writes.
    pub fn written(&self, column: &str) -> Option<Array<'_>> {
        self.written.iter().find(|array| array.field.name() == column).map(ArrayBuf::as_array)
    }
}

/// An action, with the row of the batch that it is for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    Update(usize, Fill),
    Insert(usize, Fill),
    Delete(usize),
    Reject(usize, String),
}

impl Action {
    fn row(&self) -> usize {
        let (Self::Update(row, _) | Self::Insert(row, _) | Self::Delete(row) | Self::Reject(row, _)) = self;
        *row
    }

    fn needs_source(&self) -> bool {
        match self {
            Self::Update(_, fill) | Self::Insert(_, fill) => *fill != Fill::Write,
            Self::Delete(_) => false,
            Self::Reject(..) => true,
        }
    }
}

fn encode<'a>(
    columns: &[Column],
    rows: impl Iterator<Item = Option<&'a [Value<'a>]>> + Clone,
) -> Result<Vec<raw::Array>> {
    let mut flat = Vec::new();
    for column in columns {
        // Even a required column is NULL in a row that lacks its side.
        let mut array = ArrayBuf::new(&Field::optional(column.name(), column.data_type().clone()));
        for row in rows.clone() {
            let value = row.map_or(Some(&Value::Null), |values| values.get(column.number as usize));
            array.push(*value.ok_or_else(|| Error::new(format!("a row has no value for `{}`", column.name())))?)?;
        }
        array.into_raw(&mut flat);
    }
    Ok(flat)
}

fn decode_actions(answer: &raw::Actions) -> Vec<Action> {
    let named_rows = answer.rows.as_chunks().0;
    let mut reasons = answer.reasons.iter().cloned();
    let decode = |(position, &byte): (usize, &u8)| {
        let row = named_rows.get(position).map_or(position, |bytes| u32::from_le_bytes(*bytes) as usize);
        let flags = byte & (kind::COPY | kind::WRITE);
        let fill = [Fill::Copy, Fill::Write, Fill::CopyAndWrite].into_iter().find(|fill| fill.flags() == flags);
        match byte & !flags {
            kind::UPDATE => fill.map(|fill| Action::Update(row, fill)),
            kind::INSERT => fill.map(|fill| Action::Insert(row, fill)),
            kind::DELETE => Some(Action::Delete(row)),
            kind::REJECT => reasons.next().map(|reason| Action::Reject(row, reason)),
            _ => None,
        }
    };
    answer.kinds.iter().enumerate().filter_map(decode).collect()
}
