//! Plans from their parts.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::Schema;

use super::{Generator, JoinKind, Operator, Plan, SortKey, Table, WindowCall, WindowFunction};
use crate::Result;
use crate::aggregates::Aggregate;
use crate::expr::{Column, Expr};
use crate::types::Type;

fn columns_of(schema: &Schema) -> Result<Vec<Column>> {
    schema.fields().iter().map(|field| Ok(Column::new(field.name(), Type::of(field)?))).collect()
}

/// A column, defined as itself.
pub fn kept(column: &Column) -> (Column, Expr) {
    (column.clone(), column.expr())
}

impl Plan {
    pub fn scan(table: Arc<dyn Table>) -> Result<Self> {
        let columns = columns_of(&table.schema())?;
        Ok(Self::new(Operator::Scan { table, conditions: Vec::new() }, Vec::new(), columns))
    }

    pub fn values(rows: RecordBatch) -> Result<Self> {
        let columns = columns_of(rows.schema_ref())?;
        Ok(Self::new(Operator::Values(rows), Vec::new(), columns))
    }

    /// It has no column.
    pub fn one_row() -> Result<Self> {
        let options = RecordBatchOptions::new().with_row_count(Some(1));
        Self::values(RecordBatch::try_new_with_options(Schema::empty().into(), Vec::new(), &options)?)
    }

    fn over(&self, operator: Operator, own: Vec<Column>) -> Self {
        Self::new(operator, vec![self.clone()], own)
    }

    pub fn project(&self, definitions: impl IntoIterator<Item = (Column, Expr)>) -> Self {
        let (own, values) = definitions.into_iter().unzip();
        self.over(Operator::Project(values), own)
    }

    /// Its columns, and these.
    pub fn extend(&self, definitions: Vec<(Column, Expr)>) -> Self {
        if definitions.is_empty() {
            self.clone()
        } else {
            self.project(self.columns().iter().map(kept).chain(definitions))
        }
    }

    /// Its columns as these, by position.
    pub fn in_columns(&self, columns: &[Column]) -> Self {
        self.project(columns.iter().cloned().zip(self.columns().iter().map(Column::expr)))
    }

    /// Only these columns, each under a new identity.
    pub fn renamed(&self, columns: &[Column]) -> Self {
        self.project(columns.iter().map(|column| (column.fresh(), column.expr())))
    }

    pub fn filter(&self, conditions: impl IntoIterator<Item = Expr>) -> Self {
        let condition = Expr::all(conditions.into_iter().flat_map(|condition| condition.conjuncts()));
        if condition.conjuncts().is_empty() { self.clone() } else { self.over(Operator::Filter(condition), Vec::new()) }
    }

    /// `right` must read none of this plan's columns.
    pub fn join(&self, right: &Self, kind: JoinKind, condition: Expr) -> Self {
        let mark = (kind == JoinKind::Mark).then(|| Column::new("__matched", Type::Boolean));
        Self::new(Operator::Join { kind, condition }, vec![self.clone(), right.clone()], mark.into_iter().collect())
    }

    pub fn aggregate(&self, keys: Vec<(Column, Expr)>, calls: Vec<(Column, Aggregate)>) -> Self {
        let (key_columns, keys): (Vec<_>, _) = keys.into_iter().unzip();
        let (call_columns, calls): (Vec<_>, _) = calls.into_iter().unzip();
        self.over(Operator::Aggregate { keys, calls }, [key_columns, call_columns].concat())
    }

    /// Only these columns, which must differ.
    pub fn distinct(&self, columns: &[Column]) -> Self {
        self.aggregate(columns.iter().map(kept).collect(), Vec::new())
    }

    pub fn window(&self, partition: Vec<Expr>, order: Vec<SortKey>, calls: Vec<(Column, WindowCall)>) -> Self {
        let (own, calls) = calls.into_iter().unzip();
        self.over(Operator::Window { partition, order, ties: Vec::new(), calls }, own)
    }

    pub fn generate(&self, generator: Generator, columns: Vec<Column>) -> Self {
        self.over(Operator::Generate(generator), columns)
    }

    pub fn sort(&self, keys: Vec<SortKey>) -> Self {
        if keys.is_empty() { self.clone() } else { self.over(Operator::Sort(keys), Vec::new()) }
    }

    /// The same rows, and if they are sorted, a key that holds their order through later operators.
    pub fn with_order(&self) -> (Self, Vec<SortKey>) {
        if !self.is_sorted() {
            return (self.clone(), Vec::new());
        }
        let number = Column::new("__order", Type::Int);
        let call = (number.clone(), WindowCall::new(WindowFunction::RowNumber));
        (self.window(Vec::new(), Vec::new(), vec![call]), vec![SortKey::ascending(number.expr())])
    }

    pub fn limit(&self, skip: usize, fetch: Option<usize>) -> Self {
        self.over(Operator::Limit { skip, fetch }, Vec::new())
    }

    /// Each input comes with a value for each of the columns.
    pub fn union(inputs: impl IntoIterator<Item = (Self, Vec<Expr>)>, columns: Vec<Column>) -> Self {
        let lined_up =
            |(input, values): (Self, Vec<Expr>)| input.project(columns.iter().map(Column::fresh).zip(values));
        Self::new(Operator::Union, inputs.into_iter().map(lined_up).collect(), columns)
    }

    /// For a plan that may stand in several places. One that reads outer columns cannot be computed ahead.
    pub fn shared(&self) -> Self {
        let is_shared = matches!(self.operator(), Operator::Shared);
        if is_shared || !self.outer().is_empty() { self.clone() } else { self.over(Operator::Shared, Vec::new()) }
    }

    /// The same node over other inputs, with some columns replaced in its expressions.
    pub(super) fn rebuilt(&self, inputs: Vec<Self>, values: &HashMap<Column, Expr>) -> Self {
        Self::new(self.operator().mapped(&mut |expr| expr.substituted(values)), inputs, self.own_columns().into())
    }
}
