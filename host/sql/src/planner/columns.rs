//! The target's columns, as things to assign to.

use arrow::datatypes::Field;
use serac_lake::Table;
use serac_lake::evolve::find_field;
use serac_lake::spec::NestedFieldRef;
use serac_lake::types::{arrow_field, struct_path};
use serac_spark::ast::{self, Form};
use serac_spark::{Analyzer, Assignment, Error, Expr, Output, Result, Type};

use super::defaults;

pub(crate) struct Columns<'a> {
    table: &'a Table,
    assignment: Assignment,
}

impl<'a> Columns<'a> {
    pub fn new(table: &'a Table, assignment: Assignment) -> Self {
        Self { table, assignment }
    }

    pub fn all(&self) -> &'a [NestedFieldRef] {
        self.table.schema().as_struct().fields()
    }

    /// A column's name, without the table's name or alias before it.
    pub fn unqualified<'n>(&self, name: &'n [String], table: &[String]) -> &'n [String] {
        let after_alias = name
            .iter()
            .take(name.len() - 1)
            .position(|part| table.last().is_some_and(|alias| self.assignment.case.same(part, alias)))
            .map(|index| (index, &name[index + 1..]));
        match after_alias {
            Some((0, rest)) if self.path(rest).is_ok() || self.path(name).is_err() => rest,
            Some((index, rest)) if self.names_the_namespace(&name[..index]) && self.path(name).is_err() => rest,
            _ => name,
        }
    }

    fn names_the_namespace(&self, parts: &[String]) -> bool {
        let written = parts.join(".");
        let name = self.table.name();
        self.assignment.case.same(&written, &name.namespace)
            || self.assignment.case.same(&written, &format!("{}.{}", name.catalog, name.namespace))
    }

    /// The column's number, and then those of the members that lead to the field.
    pub fn path(&self, name: &[String]) -> Result<Vec<usize>> {
        let field = find_field(self.all(), name, self.assignment.case)
            .map_err(|error| error.context(format!("table `{}`", self.table.name())));
        let inside = || Error::unsupported(format!("assigning to `{}`, inside an array or a map,", name.join(".")));
        struct_path(self.all(), field?.id).ok_or_else(inside)
    }

    fn stored(&self, path: &[usize]) -> &'a NestedFieldRef {
        let member = |field: &'a NestedFieldRef, index: &usize| serac_lake::types::children(&field.field_type)[*index];
        path[1..].iter().fold(&self.all()[path[0]], member)
    }

    pub fn field(&self, path: &[usize]) -> Result<Field> {
        Ok(arrow_field(self.stored(path))?)
    }

    /// What a statement assigns to a column or a member, given the columns that it may name.
    pub fn value(
        &self,
        analyzer: &mut Analyzer,
        path: &[usize],
        written: &ast::Expr,
        visible: &[Output],
    ) -> Result<Expr> {
        if let Form::Default = written.form {
            return defaults::value(self.stored(path));
        }
        let value = analyzer.value(written, visible)?;
        // A parameter has no type of its own.
        let is_parameter = matches!(written.form, Form::Parameter(_));
        if is_parameter { analyzer.cast(&value, &Type::of(&self.field(path)?)?) } else { Ok(value) }
    }

    /// Fails unless each value fits its place, and no place is set twice.
    pub fn check<'p>(&self, values: impl IntoIterator<Item = (&'p [usize], &'p Type)>) -> Result<()> {
        let mut earlier: Vec<&[usize]> = Vec::new();
        for (path, value) in values {
            let field = self.field(path)?;
            if earlier.iter().any(|other| other.starts_with(path) || path.starts_with(other)) {
                return Err(Error::invalid(format!("`{}` is assigned twice", field.name())));
            }
            self.assignment.check(&value.field(""), &field)?;
            earlier.push(path);
        }
        Ok(())
    }

    /// Fails if a new row would lack a value that it must have.
    pub fn check_complete(&self, is_set: impl Fn(usize) -> bool) -> Result<()> {
        let lacking = self
            .all()
            .iter()
            .enumerate()
            .find(|(column, field)| field.required && field.write_default.is_none() && !is_set(*column));
        match lacking {
            Some((_, field)) => Err(Error::invalid(format!(
                "column `{}` of `{}` is NOT NULL, and is given no value",
                field.name,
                self.table.name()
            ))),
            None => Ok(()),
        }
    }

    pub fn assignment(&self) -> Assignment {
        self.assignment
    }
}
