use crate::typed::{Access, fields_of};
use crate::{ArrayBuf, Error, Field, Result, TypedRow, Value, raw};

/// Rows in memory, for [`Harness::merge`](super::Harness::merge).
#[derive(Clone, Debug)]
pub struct Table {
    columns: Vec<ArrayBuf>,
}

impl Table {
    /// An empty table.
    pub fn new(fields: &[Field]) -> Self {
        Self { columns: fields.iter().map(ArrayBuf::new).collect() }
    }

    /// A table with the columns of a [`row!`](crate::row) struct.
    pub fn of<R: TypedRow>(rows: &[R]) -> Result<Self> {
        let mut table = Self::new(&fields_of::<R>());
        rows.iter().try_for_each(|row| row.push_members(&mut table.columns, |member| member))?;
        Ok(table)
    }

    pub fn fields(&self) -> Vec<Field> {
        self.columns.iter().map(|column| column.field.clone()).collect()
    }

    /// Adds a row, which has a value for every column, in order.
    pub fn push(&mut self, row: &[Value<'_>]) -> Result<()> {
        if row.len() != self.columns.len() {
            return Err(Error::new(format!("a row has {} values for {} columns", row.len(), self.columns.len())));
        }
        let length = self.length();
        let pushed = std::iter::zip(&mut self.columns, row).try_for_each(|(column, value)| column.push(*value));
        if pushed.is_err() {
            self.columns.iter_mut().for_each(|column| column.truncate(length));
        }
        pushed
    }

    pub fn rows(&self) -> Vec<Vec<Value<'_>>> {
        (0..self.length()).map(|row| self.columns.iter().map(|column| column.as_array().value(row)).collect()).collect()
    }

    /// The rows as structs, which may leave out columns.
    pub fn read<R: TypedRow>(&self) -> Result<Vec<R>> {
        let mut arrays = Vec::new();
        for member in R::MEMBERS {
            let column = self.columns.iter().find(|column| column.field.name() == member.name());
            let column = column.ok_or_else(|| Error::new(format!("the table has no column `{}`", member.name())))?;
            (member.check)(&column.field, Access::Read)?;
            arrays.push(column.as_array());
        }
        (0..self.length()).map(|row| R::read_members(|member| arrays[member].value(row))).collect()
    }

    pub(super) fn into_raw(self) -> Vec<raw::Array> {
        let mut flat = Vec::new();
        self.columns.into_iter().for_each(|column| column.into_raw(&mut flat));
        flat
    }

    fn length(&self) -> usize {
        self.columns.first().map_or(0, |column| column.length)
    }
}
