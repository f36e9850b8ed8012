use std::cell::RefCell;

use super::binding::Binding;
use super::{GroupActions, RowActions, TargetActions, TypedRow};
use crate::{Actions, Batch, Context, Error, Plan, Result, Task};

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

    /// Decides a target row that no source row matched. It is called only if `open` has called
    /// [`Plan::take_unmatched_target`].
    fn unmatched_target(&self, _target: Self::Target, _row: TargetActions<Self::Written>) -> Result<()> {
        Err(no_method())
    }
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

    /// Decides a target row that no source row matched. It is called only if `open` has called
    /// [`Plan::take_unmatched_target`].
    fn unmatched_target(&self, _target: Self::Target, _row: TargetActions<Self::Written>) -> Result<()> {
        Err(no_method())
    }
}

fn no_method() -> Error {
    Error::new("the task takes unmatched target rows, so it must implement `unmatched_target`")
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
            let actions = RowActions::new(&actions, &binding.written, row);
            match reader.target(row)? {
                Some(target) if !batch.has_source(row) => task.unmatched_target(target, TargetActions(actions))?,
                target => task.apply(reader.source(row)?, target, actions)?,
            }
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
            let group = GroupActions::new(&actions, &binding.written, rows.clone());
            match reader.target(rows.start)? {
                Some(target) if !batch.has_source(rows.start) => {
                    task.unmatched_target(target, TargetActions(group.row(0)))?;
                }
                target => {
                    let sources = rows.map(|row| reader.source(row)).collect::<Result<_>>()?;
                    task.apply(sources, target, group)?;
                }
            }
        }
        Ok(actions.into_inner())
    }
}
