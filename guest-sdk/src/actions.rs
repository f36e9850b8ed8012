use crate::raw::{self, kind};
use crate::{ArrayBuf, Batch, Error, Output, Result, Value};

/// Where an update or an insert gets its values. Other columns keep their value in an update, and get their default
/// or NULL in an insert.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fill {
    /// The plan's copied columns, from the source row.
    Copy,
    /// The plan's written columns, from the next value pushed to each.
    Write,
    /// Both. Where both set a column, the written value wins.
    CopyAndWrite,
}

impl Fill {
    pub(crate) fn flags(self) -> u8 {
        match self {
            Self::Copy => kind::COPY,
            Self::Write => kind::WRITE,
            Self::CopyAndWrite => kind::COPY | kind::WRITE,
        }
    }
}

/// What to do about a batch. A row with no action is kept as it is.
///
/// A row may have any number of inserts, and a target row one update or delete. Every written column needs exactly
/// one value for each action that writes, in the order of those actions.
#[derive(Debug)]
pub struct Actions {
    batch_rows: usize,
    kinds: Vec<u8>,
    rows: Vec<usize>,
    pub(crate) values: Vec<ArrayBuf>,
    reasons: Vec<String>,
    counters: Vec<(String, u64)>,
}

impl Actions {
    pub fn new(batch: &Batch) -> Self {
        let batch_rows = batch.rows().len();
        Self {
            batch_rows,
            kinds: Vec::with_capacity(batch_rows),
            rows: Vec::with_capacity(batch_rows),
            values: batch.written.iter().map(|column| ArrayBuf::new(column.field())).collect(),
            reasons: Vec::new(),
            counters: Vec::new(),
        }
    }

    /// Changes the target row that `row` matched.
    #[inline]
    pub fn update(&mut self, row: usize, fill: Fill) {
        self.add(row, kind::UPDATE | fill.flags());
    }

    #[inline]
    pub fn insert(&mut self, row: usize, fill: Fill) {
        self.add(row, kind::INSERT | fill.flags());
    }

    /// Deletes the target row that `row` matched.
    #[inline]
    pub fn delete(&mut self, row: usize) {
        self.add(row, kind::DELETE);
    }

    /// Refuses a source row, which may then have no other action.
    pub fn reject(&mut self, row: usize, reason: impl Into<String>) {
        self.add(row, kind::REJECT);
        self.reasons.push(reason.into());
    }

    /// Adds to one of the run's counters, which appear in its report.
    ///
    /// A name is a lower-case ASCII letter, then such letters, digits and `_`: at most 64 bytes. A run may have 32 names.
    pub fn count(&mut self, name: &str, amount: u64) {
        match self.counters.iter_mut().find(|(known, _)| known == name) {
            // The host refuses a total long before it is this large.
            Some((_, total)) => *total = total.saturating_add(amount),
            None => self.counters.push((name.into(), amount)),
        }
    }

    /// Adds the next value of a written column. See [`ArrayBuf::push`].
    pub fn push<'a>(&mut self, output: Output, value: impl Into<Value<'a>>) -> Result<()> {
        self.column(output).push(value)
    }

    /// The values of a written column so far, for building nested ones.
    pub fn column(&mut self, output: Output) -> &mut ArrayBuf {
        &mut self.values[output.position]
    }

    #[inline]
    fn add(&mut self, row: usize, kind: u8) {
        self.rows.push(row);
        self.kinds.push(kind);
    }

    pub(crate) fn into_raw(self) -> Result<raw::Actions> {
        let writes = self.kinds.iter().filter(|kind| *kind & kind::WRITE != 0).count();
        let mut values = Vec::new();
        for column in self.values {
            let (name, count) = (column.field.name(), column.length);
            if count != writes {
                return Err(Error::new(format!("{writes} actions write, but `{name}` was given {count} values")));
            }
            column.into_raw(&mut values);
        }
        if let Some(row) = self.rows.iter().find(|row| **row >= self.batch_rows) {
            return Err(Error::new(format!("an action names row {row} in a batch of {} rows", self.batch_rows)));
        }

        // Most tasks act once on a row at most, and in order. Then a byte for each row says it all.
        let (kinds, rows) = if self.rows.is_sorted_by(|before, next| before < next) {
            let mut kinds = vec![kind::KEEP; self.batch_rows];
            std::iter::zip(self.rows, self.kinds).for_each(|(row, kind)| kinds[row] = kind);
            (kinds, Vec::new())
        } else {
            (self.kinds, self.rows.into_iter().flat_map(|row| (row as u32).to_le_bytes()).collect())
        };
        let as_option = |(name, total): &(String, u64)| (format!("{}{name}", raw::option::COUNT), total.to_string());
        let options = self.counters.iter().map(as_option).collect();
        Ok(raw::Actions { kinds, rows, values, reasons: self.reasons, options })
    }
}
