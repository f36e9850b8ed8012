//! A plan, with the names that a statement knows its columns by.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::execution::TaskContext;

use crate::display::ZONE_KEY;
use crate::expr::{Column, Expr};
use crate::physical::{self, Exec};
use crate::plan::Plan;
use crate::time::Zone;
use crate::{Error, Result};

/// Some steps copy a part of a plan, which could otherwise double again and again.
const MAX_PLAN_SIZE: usize = 200_000;

#[derive(Clone, Debug)]
pub struct Relation {
    pub plan: Plan,
    /// A column may stand more than once.
    pub outputs: Vec<Output>,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub column: Column,
    /// As the statement spells it.
    pub name: Arc<str>,
    pub(crate) lower_case: Arc<str>,
    /// What a result calls it. That is the table's own spelling, unless there is an alias.
    pub heading: Arc<str>,
    /// The names that may stand before it.
    pub qualifier: Arc<[String]>,
    /// The other side's key of a `USING` join is found only with its qualifier.
    pub is_hidden: bool,
    /// A hidden column that is found by its name alone, and that no `*` stands for.
    pub(crate) is_metadata: bool,
}

impl Output {
    pub fn new(name: &str, column: Column) -> Self {
        let lower_case = name.to_lowercase().into();
        Self {
            column,
            name: name.into(),
            lower_case,
            heading: name.into(),
            qualifier: Arc::default(),
            is_hidden: false,
            is_metadata: false,
        }
    }

    pub fn of(column: &Column) -> Self {
        Self::new(column.name(), column.clone())
    }

    fn outlasts_renaming(&self) -> bool {
        !self.is_hidden || self.is_metadata
    }

    pub fn expr(&self) -> Expr {
        self.column.expr()
    }

    pub fn field(&self) -> Field {
        self.column.data_type().field(&self.heading)
    }
}

/// Each column under its own name.
impl From<Plan> for Relation {
    fn from(plan: Plan) -> Self {
        Self { outputs: plan.columns().iter().map(Output::of).collect(), plan }
    }
}

impl Relation {
    pub fn visible(&self) -> impl Iterator<Item = &Output> + Clone {
        self.outputs.iter().filter(|output| !output.is_hidden)
    }

    pub fn columns(&self) -> Vec<Column> {
        self.visible().map(|output| output.column.clone()).collect()
    }

    #[must_use]
    pub fn qualified(mut self, qualifier: &[String]) -> Self {
        let qualifier: Arc<[String]> = qualifier.into();
        self.outputs.retain(Output::outlasts_renaming);
        self.outputs.iter_mut().for_each(|output| output.qualifier = qualifier.clone());
        self
    }

    /// The output of this name becomes a metadata column.
    #[must_use]
    pub fn with_metadata_column(mut self, name: &str) -> Self {
        for output in self.outputs.iter_mut().filter(|output| &*output.name == name) {
            output.is_hidden = true;
            output.is_metadata = true;
        }
        self
    }

    /// The same rows in new columns, so that they can be joined with these.
    #[must_use]
    pub fn fresh(&self) -> Self {
        let kept = || self.outputs.iter().filter(|output| output.outlasts_renaming());
        let outputs: Vec<_> = kept()
            .map(|own| Output { column: Column::new(&*own.name, own.column.data_type().clone()), ..own.clone() })
            .collect();
        let copies = outputs.iter().zip(kept()).map(|(new, old)| (new.column.clone(), old.expr()));
        Self { plan: self.plan.project(copies), outputs }
    }

    /// The outputs with these numbers.
    #[must_use]
    pub fn select(&self, numbers: &[usize]) -> Self {
        Self { plan: self.plan.clone(), outputs: numbers.iter().map(|number| self.outputs[*number].clone()).collect() }
    }

    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(self.visible().map(Output::field).collect::<Vec<_>>()))
    }

    /// For a result whose timestamps are shown in a zone.
    pub fn schema_in(&self, zone: Zone) -> SchemaRef {
        let field = |output: &Output| {
            let mut field = output.field();
            field.metadata_mut().extend((zone != Zone::UTC).then(|| (ZONE_KEY.into(), zone.to_string())));
            field
        };
        Arc::new(Schema::new(self.visible().map(field).collect::<Vec<_>>()))
    }

    pub(crate) fn within_limits(self) -> Result<Self> {
        if self.plan.size() > MAX_PLAN_SIZE {
            return Err(Error::limit("plan_size", format!("the query's plan has more than {MAX_PLAN_SIZE} steps")));
        }
        Ok(self)
    }

    pub fn physical(&self, context: &TaskContext) -> Result<Exec> {
        self.physical_as(self.schema(), context)
    }

    pub fn physical_as(&self, schema: SchemaRef, context: &TaskContext) -> Result<Exec> {
        if let Some(column) = self.plan.outer().first() {
            return Err(Error::unsupported(format!("a subquery that reads `{}` from this place", column.name())));
        }
        physical::lower(&self.plan, &self.columns(), schema, context)
    }
}
