//! Expressions over a source row and a target row.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{FieldRef, Schema, SchemaRef};
use datafusion::common::{DFSchema, DFSchemaRef, TableReference};
use datafusion::logical_expr::{Expr, ExprSchemable};
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};
use serac_spark::{Error, Result, as_condition, settle};

use crate::Context;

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
    pub schema: DFSchemaRef,
    source_width: usize,
}

impl Sides {
    pub fn new(source: &DFSchema, target: &DFSchema) -> Result<Self> {
        // An unqualified column could not be told from the other side's column of that name.
        let qualified = |(table, field): (Option<&TableReference>, &FieldRef)| {
            (table.cloned().or_else(|| Some(TableReference::bare("__source"))), field.clone())
        };
        let schema = DFSchema::new_with_metadata(
            source.iter().chain(target.iter()).map(qualified).collect(),
            Default::default(),
        );
        let schema =
            schema.map_err(|_| Error::invalid("the source and the target have the same name; give one an alias"))?;
        Ok(Self { schema: Arc::new(schema), source_width: source.fields().len() })
    }

    pub fn column(&self, input: Input) -> Expr {
        let index = match input {
            Input::Source(column) => column,
            Input::Target(column) => self.source_width + column,
        };
        Expr::Column(self.schema.qualified_field(index).into())
    }

    pub fn settle_condition(&self, condition: Expr, context: &Context) -> Result<Expr> {
        as_condition(settle(condition, &self.schema, &context.state)?, &self.schema)
    }

    pub fn formula(&self, expr: Expr, context: &Context) -> Result<Formula> {
        self.compile(settle(expr, &self.schema, &context.state)?, context)
    }

    pub fn compile(&self, settled: Expr, context: &Context) -> Result<Formula> {
        let indexes = settled.column_refs().into_iter().map(|column| self.schema.index_of_column(column));
        let indexes: BTreeSet<usize> = indexes.collect::<Result<_, _>>()?;
        let used = indexes
            .iter()
            .map(|index| self.schema.qualified_field(*index))
            .map(|(table, field)| (table.cloned(), field.clone()));
        let narrow = DFSchema::new_with_metadata(used.collect(), Default::default())?;
        let input = |index: usize| index.checked_sub(self.source_width).map_or(Input::Source(index), Input::Target);
        let optional = narrow.fields().iter().map(|field| field.as_ref().clone().with_nullable(true));
        Ok(Formula {
            inputs: indexes.into_iter().map(input).collect(),
            field: settled.to_field(&narrow)?.1,
            physical: create_physical_expr(&settled, &narrow, context.state.execution_props())?,
            schema: Arc::new(Schema::new(optional.collect::<Vec<_>>())),
            expr: settled,
        })
    }
}

#[derive(Clone, Debug)]
pub struct Formula {
    pub expr: Expr,
    pub field: FieldRef,
    /// The columns that it reads, ascending.
    pub inputs: Vec<Input>,
    schema: SchemaRef,
    physical: Arc<dyn PhysicalExpr>,
}

impl Formula {
    /// `inputs` holds the values of [`Self::inputs`].
    pub fn evaluate(&self, inputs: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef> {
        let batch = RecordBatch::try_new_with_options(
            self.schema.clone(),
            inputs,
            &RecordBatchOptions::new().with_row_count(Some(rows)),
        )?;
        Ok(self.physical.evaluate(&batch)?.into_array(rows)?)
    }

    /// The column, if the formula is no more than that.
    pub fn column(&self) -> Option<Input> {
        matches!(self.expr, Expr::Column(_)).then(|| self.inputs.first().copied())?
    }

    pub fn reads_source(&self) -> bool {
        self.inputs.iter().any(|input| input.source().is_some())
    }

    pub fn reads_target(&self) -> bool {
        self.inputs.iter().any(|input| input.target().is_some())
    }
}
