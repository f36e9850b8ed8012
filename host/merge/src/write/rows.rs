//! Whole rows in the table's own types, from the values that a statement or a component gave.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StructArray, new_null_array};
use arrow::datatypes::{DataType, Field};
use serac_lake::spec::NestedFieldRef;
use serac_lake::values::{self, DefaultKind};
use serac_lake::write::Layout;
use serac_spark::expr::{first_failure, with_row};
use serac_spark::{Assignment, Error, Result, Type};

use crate::actions::Value;

pub(super) struct RowBuilder {
    pub layout: Arc<Layout>,
    assignment: Assignment,
}

impl RowBuilder {
    pub fn new(layout: &Arc<Layout>, assignment: Assignment) -> Self {
        Self { layout: layout.clone(), assignment }
    }

    /// The table's columns, without lineage.
    pub fn columns(&self) -> &[NestedFieldRef] {
        self.layout.table().schema().as_struct().fields()
    }

    /// The layout's columns. Later values are set over earlier ones, and a column with none gets its default.
    pub fn rows(&self, len: usize, given: Vec<Value>) -> Result<Vec<ArrayRef>> {
        self.build(len, &given).map_err(|error| self.naming_the_row(error, len, &given))
    }

    fn naming_the_row(&self, error: Error, len: usize, given: &[Value]) -> Error {
        let attempt = |rows: Range<usize>| {
            let part = |value: &Value| Value {
                path: value.path.clone(),
                values: value.values.slice(rows.start, rows.len()),
                field: value.field.clone(),
            };
            self.build(rows.len(), &given.iter().map(part).collect::<Vec<_>>()).map(drop)
        };
        let Some((row, error)) = first_failure(&error, len, attempt) else { return error };
        let last = |column: usize| given.iter().rfind(|value| value.path == [column]);
        let shown = self.columns().iter().enumerate().filter_map(|(column, field)| {
            let value = last(column)?;
            Some((field.name.as_str(), Type::of(&value.field).ok()?, &value.values))
        });
        let shown: Vec<_> = shown.collect();
        with_row(error, shown.iter().map(|(name, data_type, values)| (*name, data_type, *values)), row)
    }

    fn build(&self, len: usize, given: &[Value]) -> Result<Vec<ArrayRef>> {
        let mut columns: Vec<Option<ArrayRef>> = vec![None; self.layout.fields.len()];
        for value in given {
            let column = value.path[0];
            let members = &value.path[1..];
            columns[column] =
                Some(self.set(columns[column].take(), self.layout.schema.field(column), members, value)?);
        }
        let complete = |(column, field): (Option<ArrayRef>, &NestedFieldRef)| {
            let column = column
                .map_or_else(|| values::repeated(field.write_default.as_ref(), field, len, DefaultKind::Write), Ok)?;
            if field.required && column.logical_null_count() > 0 {
                let table = self.layout.table().name();
                return Err(Error::bad_value(format!(
                    "column `{}` of `{table}` is NOT NULL, and a row would have NULL in it",
                    field.name
                )));
            }
            Ok(column)
        };
        columns.into_iter().zip(self.layout.fields.iter()).map(complete).collect()
    }

    /// As in Spark, setting a member of a NULL struct makes a struct whose other members are NULL.
    fn set(&self, old: Option<ArrayRef>, field: &Field, members: &[usize], value: &Value) -> Result<ArrayRef> {
        let (DataType::Struct(fields), [member, deeper @ ..]) = (field.data_type(), members) else {
            return self.assignment.apply(&value.values, &value.field, field);
        };
        let old = old.unwrap_or_else(|| new_null_array(field.data_type(), value.values.len()));
        let mut parts = (0..fields.len()).map(|index| values::member(&old, &[index])).collect::<Result<Vec<_>, _>>()?;
        parts[*member] = self.set(Some(parts[*member].clone()), &fields[*member], deeper, value)?;
        let whole = StructArray::try_new(fields.clone(), parts, None);
        Ok(Arc::new(
            whole.map_err(|_| Error::bad_value(format!("a NOT NULL part of `{}` would be NULL", field.name())))?,
        ))
    }
}
