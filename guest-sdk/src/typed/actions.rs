//! What a typed task may do about its rows.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Range;

use super::TypedRow;
use crate::{Actions, Fill, Output, Result};

/// What to do about one source row and the target row that it matched.
pub struct RowActions<'a, W> {
    actions: &'a RefCell<Actions>,
    outputs: &'a [Output],
    row: usize,
    written: PhantomData<W>,
}

impl<'a, W> RowActions<'a, W> {
    pub(super) fn new(actions: &'a RefCell<Actions>, outputs: &'a [Output], row: usize) -> Self {
        Self { actions, outputs, row, written: PhantomData }
    }
}

impl<W: TypedRow> RowActions<'_, W> {
    /// Sets the plan's copied columns from the source row, and then the written ones.
    pub fn update(&self, written: W) -> Result<()> {
        self.write(&written)?;
        self.actions.borrow_mut().update(self.row, Self::FILL);
        Ok(())
    }

    /// Like [`update`](Self::update), but leaves the copied columns as they are.
    pub fn update_without_copy(&self, written: W) -> Result<()> {
        self.write(&written)?;
        self.actions.borrow_mut().update(self.row, Fill::Write);
        Ok(())
    }

    /// Adds a row of the copied and the written columns. A source row may add any number.
    pub fn insert(&self, written: W) -> Result<()> {
        self.write(&written)?;
        self.actions.borrow_mut().insert(self.row, Self::FILL);
        Ok(())
    }

    pub fn delete(&self) -> Result<()> {
        self.actions.borrow_mut().delete(self.row);
        Ok(())
    }

    /// Refuses the source row, which may then have no other action.
    pub fn reject(&self, reason: impl Into<String>) -> Result<()> {
        self.actions.borrow_mut().reject(self.row, reason);
        Ok(())
    }

    /// See [`Actions::count`].
    pub fn count(&self, name: &str, amount: u64) {
        self.actions.borrow_mut().count(name, amount);
    }

    const FILL: Fill = if W::MEMBERS.is_empty() { Fill::Copy } else { Fill::CopyAndWrite };

    /// All or nothing, so that a task may catch the error and reject the row.
    fn write(&self, written: &W) -> Result<()> {
        let arrays = &mut self.actions.borrow_mut().values;
        let rows = self.outputs.first().map_or(0, |output| arrays[output.position].length);
        let pushed = written.push_members(arrays, |member| self.outputs[member].position);
        if pushed.is_err() {
            self.outputs.iter().for_each(|output| arrays[output.position].truncate(rows));
        }
        pushed
    }
}

/// What to do about the source rows of one key.
pub struct GroupActions<'a, W> {
    actions: &'a RefCell<Actions>,
    outputs: &'a [Output],
    rows: Range<usize>,
    written: PhantomData<W>,
}

impl<'a, W> GroupActions<'a, W> {
    pub(super) fn new(actions: &'a RefCell<Actions>, outputs: &'a [Output], rows: Range<usize>) -> Self {
        Self { actions, outputs, rows, written: PhantomData }
    }

    /// The actions of one of the key's source rows, by its index. As with a slice, one past the end panics.
    pub fn row(&self, index: usize) -> RowActions<'a, W> {
        assert!(index < self.rows.len(), "row {index} is past the end of a group of {}", self.rows.len());
        RowActions::new(self.actions, self.outputs, self.rows.start + index)
    }

    /// See [`Actions::count`].
    pub fn count(&self, name: &str, amount: u64) {
        self.actions.borrow_mut().count(name, amount);
    }
}

/// What to do about a target row that no source row matched.
pub struct TargetActions<'a, W>(pub(super) RowActions<'a, W>);

impl<W: TypedRow> TargetActions<'_, W> {
    /// Sets the written columns. There is no source row to copy from.
    pub fn update(&self, written: W) -> Result<()> {
        self.0.update_without_copy(written)
    }

    /// Adds a row of the written columns.
    pub fn insert(&self, written: W) -> Result<()> {
        self.0.write(&written)?;
        self.0.actions.borrow_mut().insert(self.0.row, Fill::Write);
        Ok(())
    }

    pub fn delete(&self) -> Result<()> {
        self.0.delete()
    }

    /// See [`Actions::count`].
    pub fn count(&self, name: &str, amount: u64) {
        self.0.count(name, amount);
    }
}
