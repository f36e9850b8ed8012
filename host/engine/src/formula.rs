//! Expressions over a source row and a target row.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, DFSchemaRef, TableReference};
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, ExprSchemable, cast};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};

use crate::scope::Scope;
use crate::sql::types::type_name;
use crate::{Error, Result, spark};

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
        let place = match input {
            Input::Source(column) => column,
            Input::Target(column) => self.source_width + column,
        };
        Expr::Column(self.schema.qualified_field(place).into())
    }

    /// `expr` with Spark's meaning and settled types.
    pub fn settle(&self, expr: Expr, scope: &Scope) -> Result<Expr> {
        if expr.exists(|part| {
            Ok(matches!(part, Expr::Exists(_) | Expr::InSubquery(_) | Expr::ScalarSubquery(_) | Expr::SetComparison(_)))
        })? {
            return Err(
                Error::unsupported("a subquery here").advise("put it in a SELECT that gives the statement its rows")
            );
        }
        if expr
            .exists(|part| Ok(matches!(part, Expr::AggregateFunction(_) | Expr::WindowFunction(_) | Expr::Unnest(_))))?
        {
            return Err(Error::invalid("an aggregate, window or generator function cannot stand here"));
        }
        let context = SimplifyContext::builder()
            .with_schema(self.schema.clone())
            .with_config_options(scope.state.config_options().clone());
        let simplifier = ExprSimplifier::new(context.build());
        let coerced = simplifier.coerce(spark::rewrite_expr(expr, &self.schema)?, &self.schema)?;
        spark::check_no_lossy_cast(&coerced, &self.schema)?;
        Ok(simplifier.simplify(coerced)?)
    }

    pub fn settle_condition(&self, condition: Expr, scope: &Scope) -> Result<Expr> {
        Self::as_condition(self.settle(condition, scope)?, &self.schema)
    }

    pub fn as_condition(expr: Expr, schema: &DFSchema) -> Result<Expr> {
        let (_, field) = expr.to_field(schema)?;
        match field.data_type() {
            DataType::Boolean => Ok(expr),
            DataType::Null => Ok(cast(expr, DataType::Boolean)),
            _ => Err(Error::invalid(format!(
                "a condition must be a boolean, and this one has type {}",
                type_name(&field)
            ))),
        }
    }

    pub fn formula(&self, expr: Expr, scope: &Scope) -> Result<Formula> {
        self.compile(self.settle(expr, scope)?, scope)
    }

    pub fn compile(&self, settled: Expr, scope: &Scope) -> Result<Formula> {
        let places = settled.column_refs().into_iter().map(|column| self.schema.index_of_column(column));
        let places: BTreeSet<usize> = places.collect::<Result<_, _>>()?;
        let used = places
            .iter()
            .map(|place| self.schema.qualified_field(*place))
            .map(|(table, field)| (table.cloned(), field.clone()));
        let narrow = DFSchema::new_with_metadata(used.collect(), Default::default())?;
        let input = |place: usize| place.checked_sub(self.source_width).map_or(Input::Source(place), Input::Target);
        let optional = narrow.fields().iter().map(|field| field.as_ref().clone().with_nullable(true));
        Ok(Formula {
            inputs: places.into_iter().map(input).collect(),
            field: settled.to_field(&narrow)?.1,
            physical: create_physical_expr(&settled, &narrow, scope.state.execution_props())?,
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
    /// The value of an expression that reads no column, as an array of one.
    pub fn constant(expr: Expr, scope: &Scope) -> Result<(ArrayRef, FieldRef)> {
        if let Expr::Literal(value, None) = &expr {
            return Ok((value.to_array()?, expr.to_field(&DFSchema::empty())?.1));
        }
        let formula = Sides::new(&DFSchema::empty(), &DFSchema::empty())?.formula(expr, scope)?;
        Ok((formula.evaluate(Vec::new(), 1)?, formula.field))
    }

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
