use arrow::array::{ArrayRef, new_empty_array};
use arrow::datatypes::FieldRef;
use serac_core::report::Counters;

use crate::columns::decode_columns;
use crate::counters::take_counters;
use crate::wire::{self, kind};
use crate::{Error, Result, TaskBatch};

/// A guest's answer to a batch, checked against every rule of the interface that one batch can show.
#[derive(Clone, Debug, PartialEq)]
pub struct Actions {
    /// In the guest's order. Rows that it keeps as they are have none.
    pub actions: Vec<Action>,
    /// The plan's written columns, with the data types of the target's schema.
    pub values: Vec<ArrayRef>,
    /// Batch rows, each with its reason.
    pub rejects: Vec<(u32, String)>,
    /// What to add to each counter.
    pub counters: Counters,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Action {
    /// A row of the batch. For an update or a delete, it is a matched one.
    pub row: u32,
    pub verb: Verb,
    /// Whether to take the plan's copied columns from the source row.
    pub copy: bool,
    /// The row of [`Actions::values`] to write. It wins over a copied value.
    pub value_row: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Update,
    Insert,
    Delete,
}

impl Actions {
    pub(crate) fn decode(mut answer: wire::Actions, batch: &TaskBatch, written: &[FieldRef]) -> Result<Self> {
        let counters = take_counters(&mut answer.options)?;
        wire::refuse_options(&answer.options)?;
        let named_rows = named_rows(&answer, batch.matched.len())?;
        let mut claims = Claims::new(batch);
        let mut actions = Vec::new();
        let mut rejected = Vec::new();
        let mut value_rows = 0;
        for (position, &kind) in (0u32..).zip(&answer.kinds) {
            let row = named_rows.get(position as usize).map_or(position, |bytes| u32::from_le_bytes(*bytes));
            claims.check_range(row)?;
            let copy = kind & kind::COPY != 0;
            let write = kind & kind::WRITE != 0;
            if !batch.has_source && (copy || kind == kind::REJECT) {
                return Err(row_error(row, "has no source row to copy or reject"));
            }
            let verb = match (kind & !(kind::COPY | kind::WRITE), copy || write) {
                (kind::KEEP, false) => continue,
                (kind::REJECT, false) => {
                    claims.reject(row)?;
                    rejected.push(row);
                    continue;
                }
                (kind::UPDATE, true) => Verb::Update,
                (kind::INSERT, true) => Verb::Insert,
                (kind::DELETE, false) => Verb::Delete,
                (kind::UPDATE | kind::INSERT, false) => {
                    return Err(row_error(row, "has an update or insert with neither COPY nor WRITE"));
                }
                _ => return Err(row_error(row, &format!("has an action of the unknown kind {kind}"))),
            };
            claims.act(row, verb)?;
            actions.push(Action { row, verb, copy, value_row: write.then_some(value_rows) });
            value_rows += u32::from(write);
        }

        if answer.reasons.len() != rejected.len() {
            let rows = rejected.len();
            let reasons = answer.reasons.len();
            return Err(Error::invalid_output(format!("it rejects {rows} rows and gives {reasons} reasons")));
        }
        let values = if value_rows == 0 && answer.values.is_empty() {
            written.iter().map(|field| new_empty_array(field.data_type())).collect()
        } else {
            decode_columns(answer.values, written, value_rows as usize)?
        };
        Ok(Self { actions, values, rejects: rejected.into_iter().zip(answer.reasons).collect(), counters })
    }
}

/// The row of each action; empty if the actions follow the batch's rows one for one.
fn named_rows(answer: &wire::Actions, batch_rows: usize) -> Result<&[[u8; 4]]> {
    let actions = answer.kinds.len();
    let bytes = answer.rows.len();
    match answer.rows.as_chunks() {
        (rows, []) if rows.len() == actions => Ok(rows),
        ([], []) if actions == batch_rows => Ok(&[]),
        ([], []) => Err(Error::invalid_output(format!(
            "it gives {actions} actions for {batch_rows} rows, and does not say which row each is for"
        ))),
        _ => Err(Error::invalid_output(format!("it gives {actions} actions and {bytes} bytes of row numbers"))),
    }
}

/// What the actions so far have done to each row, to find those that contradict each other.
struct Claims<'a> {
    batch: &'a TaskBatch,
    rows: Vec<RowClaim>,
}

#[derive(Clone, Copy, Default)]
struct RowClaim {
    /// The first row of this row's run of repeats, which stands for the target row that they share.
    group: usize,
    acted: bool,
    rejected: bool,
    target_changed: bool,
}

impl<'a> Claims<'a> {
    fn new(batch: &'a TaskBatch) -> Self {
        let mut group = 0;
        let unclaimed = |row| {
            if !batch.repeats.as_ref().is_some_and(|repeats| repeats.value(row)) {
                group = row;
            }
            RowClaim { group, ..RowClaim::default() }
        };
        Self { batch, rows: (0..batch.matched.len()).map(unclaimed).collect() }
    }

    fn check_range(&self, row: u32) -> Result<()> {
        if row as usize >= self.rows.len() {
            return Err(Error::invalid_output(format!("it names row {row} in a batch of {} rows", self.rows.len())));
        }
        Ok(())
    }

    fn reject(&mut self, row: u32) -> Result<()> {
        let claim = &mut self.rows[row as usize];
        if claim.acted || claim.rejected {
            return Err(row_error(row, "is rejected and has another action"));
        }
        claim.rejected = true;
        Ok(())
    }

    fn act(&mut self, row: u32, verb: Verb) -> Result<()> {
        let claim = &mut self.rows[row as usize];
        if claim.rejected {
            return Err(row_error(row, "is rejected and has another action"));
        }
        claim.acted = true;
        if verb == Verb::Insert {
            return Ok(());
        }
        if !self.batch.matched.value(row as usize) {
            return Err(row_error(row, "has no target row to update or delete"));
        }
        let group = claim.group;
        if std::mem::replace(&mut self.rows[group].target_changed, true) {
            return Err(row_error(row, "updates or deletes a target row that already has an update or delete"));
        }
        Ok(())
    }
}

fn row_error(row: u32, problem: &str) -> Error {
    Error::invalid_output(format!("row {row} of the batch {problem}"))
}
