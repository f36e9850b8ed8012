//! Expressions over a source row and a target row.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::compute::cast;
use arrow::datatypes::FieldRef;
use serac_lake::scan::Filter;
use serac_lake::spec::NestedFieldRef;
use serac_source::iceberg::pruning;
use serac_spark::expr::{Report, Restriction, Rows};
use serac_spark::{Column, Error, Expr, Result};

/// A column of one side, by its number.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Input {
    Source(usize),
    Target(usize),
}

impl Input {
    pub fn source(self) -> Option<usize> {
        if let Self::Source(column) = self { Some(column) } else { None }
    }

    pub fn target(self) -> Option<usize> {
        if let Self::Target(column) = self { Some(column) } else { None }
    }
}

/// The columns that a formula may read: the source's, then the target's.
#[derive(Clone, Debug)]
pub struct Sides {
    source: Vec<Column>,
    target: Vec<Column>,
    inputs: HashMap<Column, Input>,
}

impl Sides {
    pub fn new(source: Vec<Column>, target: Vec<Column>) -> Self {
        let of_source = source.iter().cloned().zip((0..).map(Input::Source));
        let of_target = target.iter().cloned().zip((0..).map(Input::Target));
        Self { inputs: of_source.chain(of_target).collect(), source, target }
    }

    pub fn column(&self, input: Input) -> Expr {
        match input {
            Input::Source(column) => self.source[column].expr(),
            Input::Target(column) => self.target[column].expr(),
        }
    }

    pub fn formula(&self, expr: Expr) -> Result<Formula> {
        let input = |column: &Column| {
            let input = self.inputs.get(column).ok_or_else(|| Error::internal("a formula reads neither side"))?;
            Ok((*input, column.clone()))
        };
        let mut read = expr.columns().iter().map(input).collect::<Result<Vec<_>>>()?;
        read.sort();
        let (inputs, columns) = read.into_iter().unzip();
        Ok(Formula { field: Arc::new(expr.data_type().field("")), inputs, columns, expr })
    }

    /// Keeps every target row for which all of the conditions hold.
    pub fn target_filter(&self, conditions: &[Expr], fields: &[NestedFieldRef]) -> Filter {
        pruning::filter(&Restriction::of(conditions, &self.target), fields, fields)
    }
}

#[derive(Clone, Debug)]
pub struct Formula {
    pub expr: Expr,
    pub field: FieldRef,
    /// The columns that it reads, ascending.
    pub inputs: Vec<Input>,
    columns: Vec<Column>,
}

impl Formula {
    /// `inputs` holds the values of [`Self::inputs`].
    pub fn evaluate(&self, inputs: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef> {
        // A table's own type may have parts that are NOT NULL.
        let typed = |(column, values): (&Column, ArrayRef)| {
            let values =
                if values.data_type().is_nested() { cast(&values, &column.data_type().arrow())? } else { values };
            Ok((column.clone(), values))
        };
        let columns = self.columns.iter().zip(inputs).map(typed).collect::<Result<Vec<_>>>()?;
        Rows::new(rows, columns).naming_the_row(|rows| self.expr.evaluate(rows))
    }

    /// Reports the rows that it fails on. `origin` is the source's last column, and has this number.
    pub(crate) fn guard(&mut self, origin: &Column, number: usize, report: &Report) {
        self.expr = self.expr.guarded(origin, report);
        if self.expr.columns().contains(origin) {
            let index = self.inputs.partition_point(|input| input.source().is_some());
            self.inputs.insert(index, Input::Source(number));
            self.columns.insert(index, origin.clone());
        }
    }

    /// The column, if the formula is no more than that.
    pub fn column(&self) -> Option<Input> {
        self.expr.as_column().and(self.inputs.first().copied())
    }

    pub fn reads_source(&self) -> bool {
        self.inputs.iter().any(|input| input.source().is_some())
    }

    pub fn reads_target(&self) -> bool {
        self.inputs.iter().any(|input| input.target().is_some())
    }
}
