use crate::schema::Side;
use crate::{ArrayBuf, Column, Context, Error, Field, Result, Value, raw};

/// A column that the task reads. [`Batch::column`](crate::Batch::column) gives its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Input {
    pub(crate) side: Side,
    pub(crate) position: usize,
}

/// A target column that the task writes. [`Actions::push`](crate::Actions::push) takes its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Output {
    pub(crate) position: usize,
}

/// The columns that a task reads, writes and copies. No others enter the sandbox.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    shape: Shape,
    copied: Vec<(u32, u32)>,
    takes_repeats: bool,
    takes_unmatched_target: bool,
    filters: Vec<raw::TargetFilter>,
}

/// The columns that cross in each batch and each answer, in order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    pub(crate) source: Vec<Column>,
    pub(crate) target: Vec<Column>,
    pub(crate) written: Vec<Column>,
}

impl Plan {
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks for a column of the source or of the target in every batch.
    pub fn read(&mut self, column: &Column) -> Input {
        let list = match column.side {
            Side::Source => &mut self.shape.source,
            Side::Target => &mut self.shape.target,
        };
        Input { side: column.side, position: position_or_add(list, column) }
    }

    /// Promises a value of this target column for each action that writes.
    pub fn write(&mut self, target: &Column) -> Result<Output> {
        expect_side(target, Side::Target)?;
        Ok(Output { position: position_or_add(&mut self.shape.written, target) })
    }

    /// Has the host fill `target` from `source` for each action that copies, casting as an `INSERT` would. The
    /// values never enter the sandbox, so this is much cheaper than reading and writing them.
    pub fn copy(&mut self, source: &Column, target: &Column) -> Result<()> {
        expect_side(source, Side::Source)?;
        expect_side(target, Side::Target)?;
        match self.copied.iter().find(|(_, to)| *to == target.number) {
            None => self.copied.push((source.number, target.number)),
            Some((from, _)) if *from == source.number => {}
            Some(_) => {
                let (from, to) = (source.name(), target.name());
                return Err(Error::new(format!("both `{from}` and another source column would be copied to `{to}`")));
            }
        }
        Ok(())
    }

    /// Copies every source column that has a target column of the same name. There must be one at least.
    pub fn copy_by_name(&mut self, context: &Context) -> Result<()> {
        let mut any = false;
        for source in context.source().columns() {
            if let Some(target) = context.target().find(source.name())? {
                self.copy(source, target)?;
                any = true;
            }
        }
        if any { Ok(()) } else { Err(Error::new("the source and the target have no column name in common")) }
    }

    /// Lets several source rows share a key, which otherwise fails the run. See [`Batch::groups`](crate::Batch::groups).
    pub fn take_repeats(&mut self) {
        self.takes_repeats = true;
    }

    /// Also asks for the target rows that no source row matches. See [`Batch::has_source`](crate::Batch::has_source).
    ///
    /// The host allows it where SQL may say `WHEN NOT MATCHED BY SOURCE`. Rows that a
    /// [filter](Self::filter_target) leaves out do not come.
    pub fn take_unmatched_target(&mut self) {
        self.takes_unmatched_target = true;
    }

    /// Leaves out of the join every target row whose column does not equal `value`. [`Value::Null`] selects the NULLs.
    pub fn filter_target<'a>(&mut self, target: &Column, value: impl Into<Value<'a>>) -> Result<()> {
        expect_side(target, Side::Target)?;
        let mut array = ArrayBuf::new(&Field::optional(target.name(), target.data_type().clone()));
        array.push(value)?;
        let mut flat = Vec::new();
        array.into_raw(&mut flat);
        let Ok([value]) = <[_; 1]>::try_from(flat) else {
            return Err(Error::new(format!("cannot filter on `{}`, which is a {}", target.name(), target.data_type())));
        };
        self.filters.push(raw::TargetFilter { column: target.number, value });
        Ok(())
    }

    pub(crate) fn into_raw(self) -> (raw::Plan, Shape) {
        let numbers = |columns: &[Column]| columns.iter().map(|column| column.number).collect();
        let mut options = Vec::new();
        if self.takes_unmatched_target {
            options.push((raw::option::UNMATCHED_TARGET.into(), "true".into()));
        }
        let plan = raw::Plan {
            source_columns: numbers(&self.shape.source),
            target_columns: numbers(&self.shape.target),
            written_columns: numbers(&self.shape.written),
            copied_columns: self.copied,
            takes_repeats: self.takes_repeats,
            target_filters: self.filters,
            options,
        };
        (plan, self.shape)
    }
}

fn position_or_add(list: &mut Vec<Column>, column: &Column) -> usize {
    list.iter().position(|listed| listed.number == column.number).unwrap_or_else(|| {
        list.push(column.clone());
        list.len() - 1
    })
}

fn expect_side(column: &Column, side: Side) -> Result<()> {
    if column.side != side {
        let (name, actual) = (column.name(), column.side);
        return Err(Error::new(format!("the plan needs a {side} column here, and was given the {actual}'s `{name}`")));
    }
    Ok(())
}
