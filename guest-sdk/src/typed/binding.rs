//! Finds the columns that a task's structs name, and reads them.

use super::{Access, TypedRow};
use crate::{Array, Batch, Column, Context, Error, Input, Output, Plan, Result, Schema};

pub(super) struct Binding {
    source: Vec<Input>,
    target: Vec<Input>,
    pub(super) written: Vec<Output>,
}

impl Binding {
    pub(super) fn new<S: TypedRow, T: TypedRow, W: TypedRow>(context: &Context, plan: &mut Plan) -> Result<Self> {
        let mut read = |columns: Vec<&Column>| columns.into_iter().map(|column| plan.read(column)).collect();
        let source = read(columns_of::<S>(context.source(), Access::Read)?);
        let target = read(columns_of::<T>(context.target(), Access::Read)?);
        let written = columns_of::<W>(context.target(), Access::Write)?.into_iter().map(|column| plan.write(column));
        Ok(Self { source, target, written: written.collect::<Result<_>>()? })
    }

    pub(super) fn reader<'a>(&self, batch: &'a Batch) -> Reader<'a> {
        let arrays = |inputs: &[Input]| inputs.iter().map(|&input| batch.column(input)).collect();
        Reader { batch, source: arrays(&self.source), target: arrays(&self.target) }
    }
}

/// The column of each of `R`'s fields, with its type checked.
fn columns_of<R: TypedRow>(schema: &Schema, access: Access) -> Result<Vec<&Column>> {
    let mut columns = Vec::new();
    for member in R::MEMBERS {
        let column = schema.column(member.name())?;
        let in_table = |problem| Error::new(format!("in the {}, {problem}", column.side));
        (member.check)(column.field(), access).map_err(in_table)?;
        if access == Access::Write && columns.contains(&column) {
            return Err(in_table(Error::new(format!("`{}` would be written from two fields", column.name()))));
        }
        columns.push(column);
    }
    Ok(columns)
}

pub(super) struct Reader<'a> {
    batch: &'a Batch,
    source: Vec<Array<'a>>,
    target: Vec<Array<'a>>,
}

impl Reader<'_> {
    pub(super) fn source<R: TypedRow>(&self, row: usize) -> Result<R> {
        R::read_members(|member| self.source[member].value(row))
            .map_err(|error| Error::new(format!("in the source, {error}")))
    }

    pub(super) fn target<R: TypedRow>(&self, row: usize) -> Result<Option<R>> {
        let read = || R::read_members(|member| self.target[member].value(row));
        self.batch.has_target(row).then(read).transpose().map_err(|error| Error::new(format!("in the target, {error}")))
    }
}
