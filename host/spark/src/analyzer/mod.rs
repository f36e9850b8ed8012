//! From a statement's queries to DataFusion's plans.
//!
//! A statement is read twice. The first reading, a [`Survey`], finds its tables, which the caller then supplies. The
//! second spells every name one way, since DataFusion compares names exactly.

mod calls;
mod constants;
mod context;
mod factors;
mod rewrite;
mod spelling;
mod survey;
mod using;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{FieldRef, Schema};
use chrono::{DateTime, Utc};
use datafusion::catalog::TableProvider;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan};
use datafusion::physical_expr::create_physical_expr;
use datafusion::sql::planner::PlannerContext;
use serac_core::TableName;
use serac_core::names::Case;
use sqlparser::ast::{self, Query, VisitMut};
use sqlparser::tokenizer::Location;

pub use self::calls::own_name;
pub use self::constants::{integer_of, text_of, time_of};
use self::rewrite::Rewriter;
pub use self::spelling::Spelling;
pub use self::survey::{Factor, Survey, Version};
use crate::column_names::written_name;
use crate::syntax::ast::Statement;
use crate::{Error, Result, Sql, range, semantics};

pub struct Analyzer {
    pub spelling: Spelling,
    state: Arc<SessionState>,
    case: Case,
    /// The value of `current_timestamp()`.
    now: DateTime<Utc>,
    /// The tables whose full names may stand before a column.
    tables: Vec<TableName>,
    /// Indexes into `providers`, by where their names stand in the statement.
    relations: HashMap<Location, usize>,
    providers: Vec<Arc<dyn TableProvider>>,
    /// The names of the outermost query's columns, as the statement spells them.
    headings: Vec<String>,
    /// What the statement calls tables and queries, other than by their own names.
    table_aliases: Vec<String>,
}

impl Analyzer {
    pub fn new(state: Arc<SessionState>, case: Case, now: DateTime<Utc>) -> Self {
        Self {
            spelling: Spelling::new(case),
            state,
            case,
            now,
            tables: Vec::new(),
            relations: HashMap::new(),
            providers: Vec::new(),
            headings: Vec::new(),
            table_aliases: Vec::new(),
        }
    }

    pub fn survey(&self, sql: &Sql) -> Result<Survey> {
        let mut survey = Survey::new(self.case);
        sql.statement()?.visit(&mut survey)?;
        Ok(survey)
    }

    pub fn add_table_name(&mut self, name: TableName) {
        self.tables.push(name);
    }

    /// Supplies the rows of the survey's factor at this location.
    pub fn add_relation(&mut self, at: Location, provider: Arc<dyn TableProvider>) {
        self.relations.insert(at, self.providers.len());
        self.providers.push(provider);
    }

    /// The rows of `range(...)`.
    pub fn range(&mut self, arguments: &[ArrayRef]) -> Result<Arc<dyn TableProvider>> {
        let numbers = match arguments {
            [end] => 0..integer_of(end)?,
            [start, end] => integer_of(start)?..integer_of(end)?,
            _ => return Err(Error::invalid("write range(end) or range(start, end)")),
        };
        range::provider(self.spelling.spell("id"), numbers)
    }

    /// The statement, in the form that the other methods take. Each factor of the survey must have been supplied.
    pub fn bind(&mut self, sql: &Sql, survey: Survey) -> Result<Statement> {
        for alias in &survey.aliases {
            self.spelling.spell(alias);
        }
        self.headings = survey.headings;
        self.table_aliases = survey.table_aliases;
        let mut statement = sql.respelt(|word| self.spelling.spell(word)).statement()?;
        statement.visit(&mut Rewriter::new(self))?;
        Ok(statement)
    }

    pub fn query(&self, query: Query) -> Result<LogicalPlan> {
        self.finish(self.draft(query)?)
    }

    /// Gives a plan Spark's meaning, and settles its types.
    pub fn finish(&self, draft: LogicalPlan) -> Result<LogicalPlan> {
        let state = &self.state;
        let plan =
            state.analyzer().execute_and_check(semantics::rewrite_plan(draft)?, state.config_options(), |_, _| {})?;
        semantics::check_no_lossy_coercion(&plan)?;
        semantics::replace_windows(plan)
    }

    fn draft(&self, query: Query) -> Result<LogicalPlan> {
        Ok(self.planner().sql_statement_to_plan(ast::Statement::Query(Box::new(query)))?)
    }

    /// An expression for a plan that is yet to be finished. Each of its columns is qualified as in `schema`.
    pub fn expression(&self, expr: ast::Expr, schema: &DFSchema) -> Result<Expr> {
        let qualify = |expr: Expr| match &expr {
            Expr::Column(column) => {
                Ok(Transformed::yes(Column::from(schema.qualified_field_from_column(column)?).into()))
            }
            _ => Ok(Transformed::no(expr)),
        };
        let unambiguous = |expr: Expr| match &expr {
            Expr::Column(Column { relation: None, name, .. }) => {
                schema.qualified_field_with_unqualified_name(name).and_then(|_| qualify(expr))
            }
            _ => qualify(expr),
        };
        Ok(self.planner().sql_to_expr(expr, schema, &mut PlannerContext::new())?.transform_up(unambiguous)?.data)
    }

    /// An expression from outside the statement, in the form that [`Self::expression`] takes.
    pub fn bind_expression(&mut self, text: &str) -> Result<ast::Expr> {
        let sql = Sql::single(text)?;
        let bound = sql
            .respelt(|word| self.spelling.spell(word))
            .expression()
            .and_then(|mut expr| self.rewrite(&mut expr).map(|()| expr));
        bound.map_err(|error| sql.point_at(error))
    }

    fn rewrite(&mut self, node: &mut impl VisitMut) -> Result<()> {
        node.visit(&mut Rewriter::new(self)).break_value().map_or(Ok(()), Err)
    }

    /// What a column of the outermost query is called in a result or a new table.
    pub fn heading(&self, column: &str) -> String {
        let name = written_name(column);
        let index = self.case.position(name, &self.headings);
        index.map_or(name, |index| &self.headings[index]).to_string()
    }

    /// The value of a constant, as an array of one.
    pub fn argument(&mut self, mut expr: ast::Expr) -> Result<ArrayRef> {
        self.rewrite(&mut expr)?;
        let (value, _) = self.constant(expr)?;
        if value.logical_null_count() > 0 { Err(Error::invalid("this argument cannot be NULL")) } else { Ok(value) }
    }

    /// The value of an expression that reads no column, as an array of one.
    pub fn constant(&self, expr: ast::Expr) -> Result<(ArrayRef, FieldRef)> {
        let no_columns = Arc::new(DFSchema::empty());
        let expr = self.expression(expr, &no_columns)?;
        if let Expr::Literal(value, None) = &expr {
            return Ok((value.to_array()?, expr.to_field(&*no_columns)?.1));
        }
        let expr = semantics::settle(expr, &no_columns, &self.state)?;
        let (_, field) = expr.to_field(&*no_columns)?;
        let one_row = RecordBatchOptions::new().with_row_count(Some(1));
        let batch = RecordBatch::try_new_with_options(Arc::new(Schema::empty()), Vec::new(), &one_row)?;
        let value = create_physical_expr(&expr, &no_columns, self.state.execution_props())?.evaluate(&batch)?;
        Ok((value.into_array(1)?, field))
    }
}
