use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Range;

use super::TypedRow;
use super::binding::Binding;
use crate::{Actions, Batch, Context, Fill, Output, Plan, Result, Task};

/// A task that decides one row at a time. Export it as [`Rows<T>`](Rows).
///
/// The three structs come from [`row!`](crate::row), and are checked against the tables when the task opens.
pub trait RowTask: Sized + 'static {
    /// The source columns to read.
    type Source: TypedRow;
    /// The target columns to read, or `()`.
    type Target: TypedRow;
    /// The target columns that an update or an insert sets, or `()` if it only copies.
    type Written: TypedRow;

    /// Reads the config, and adds copied columns or target filters to the plan.
    fn open(context: &Context, plan: &mut Plan) -> Result<Self>;

    /// `target` is the row that `source` matched. With no action, it stays as it is.
    fn apply(&self, source: Self::Source, target: Option<Self::Target>, row: RowActions<Self::Written>) -> Result<()>;
}

/// A task that takes repeats, and decides all rows of a key at once. Export it as [`Groups<T>`](Groups).
pub trait GroupTask: Sized + 'static {
    /// The source columns to read.
    type Source: TypedRow;
    /// The target columns to read, or `()`.
    type Target: TypedRow;
    /// The target columns that an update or an insert sets, or `()` if it only copies.
    type Written: TypedRow;

    /// Reads the config, and adds copied columns or target filters to the plan.
    fn open(context: &Context, plan: &mut Plan) -> Result<Self>;

    /// `sources` is never empty, and is in the task's `order_by` and then in commit order. `target` may be updated or
    /// deleted once.
    fn apply(
        &self,
        sources: Vec<Self::Source>,
        target: Option<Self::Target>,
        group: GroupActions<Self::Written>,
    ) -> Result<()>;
}

/// What to do about one source row and the target row that it matched.
pub struct RowActions<'a, W> {
    actions: &'a RefCell<Actions>,
    outputs: &'a [Output],
    row: usize,
    written: PhantomData<W>,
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
    /// The actions of one of the key's source rows, by its index. As with a slice, one past the end panics.
    pub fn row(&self, index: usize) -> RowActions<'a, W> {
        assert!(index < self.rows.len(), "row {index} is past the end of a group of {}", self.rows.len());
        RowActions { actions: self.actions, outputs: self.outputs, row: self.rows.start + index, written: PhantomData }
    }
}

/// Makes a [`Task`] of a [`RowTask`].
pub struct Rows<T>(T, Binding);

impl<T: RowTask> Task for Rows<T> {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let mut plan = Plan::new();
        let binding = Binding::new::<T::Source, T::Target, T::Written>(context, &mut plan)?;
        Ok((Self(T::open(context, &mut plan)?, binding), plan))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        let Self(task, binding) = self;
        let (reader, actions) = (binding.reader(batch), RefCell::new(Actions::new(batch)));
        for row in batch.rows() {
            let actions = RowActions { actions: &actions, outputs: &binding.written, row, written: PhantomData };
            task.apply(reader.source(row)?, reader.target(row)?, actions)?;
        }
        Ok(actions.into_inner())
    }
}

/// Makes a [`Task`] of a [`GroupTask`].
pub struct Groups<T>(T, Binding);

impl<T: GroupTask> Task for Groups<T> {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let mut plan = Plan::new();
        plan.take_repeats();
        let binding = Binding::new::<T::Source, T::Target, T::Written>(context, &mut plan)?;
        Ok((Self(T::open(context, &mut plan)?, binding), plan))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        let Self(task, binding) = self;
        let (reader, actions) = (binding.reader(batch), RefCell::new(Actions::new(batch)));
        for rows in batch.groups() {
            let sources = rows.clone().map(|row| reader.source(row)).collect::<Result<_>>()?;
            let target = reader.target(rows.start)?;
            let actions = GroupActions { actions: &actions, outputs: &binding.written, rows, written: PhantomData };
            task.apply(sources, target, actions)?;
        }
        Ok(actions.into_inner())
    }
}
