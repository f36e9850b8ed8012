//! From a statement's queries and expressions to plans, with Spark's rules for names and types.
//!
//! The caller first answers a [`Request`] for each table that the statement names, also by way of a view, and a
//! [`FunctionRequest`] for each function.

mod aggregation;
mod calls;
mod common_tables;
mod constant;
mod definitions;
mod expression;
mod external;
mod generators;
mod joins;
mod naming;
mod pivot;
mod query;
mod relations;
mod requests;
mod routines;
mod scope;
mod select;
mod set_operations;
mod stars;
mod subqueries;
mod views;
mod windows;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use chrono::{DateTime, Utc};

pub use self::calls::function_groups;
use self::common_tables::CommonTable;
pub use self::constant::Constant;
use self::external::Externals;
pub use self::external::{External, FunctionRequest, is_built_in};
use self::requests::Tables;
pub use self::requests::{Found, Request};
use self::scope::{Clause, Scope};
use crate::expr::{Column, Expr};
use crate::functions::{Clock, Environment};
use crate::plan::Plan;
use crate::relation::Output;
use crate::settings::{Saved, Settings};
use crate::syntax::ast;
use crate::types::Type;
use crate::{Error, Result};

pub struct Analyzer {
    settings: Settings,
    /// Within a view or a function, it is what that was made in.
    environment: Arc<Environment>,
    tables: Tables,
    externals: Externals,
    /// The innermost query's, which can also name what the outer ones can.
    scope: Scope,
    outer_scopes: Vec<Scope>,
    common_tables: Vec<CommonTable>,
    /// The views and functions that are being expanded.
    expanding: Vec<String>,
    /// The innermost of them.
    expanded: Option<Saved>,
    expansions: usize,
    is_in_stored_view: bool,
    uses_positions: AtomicBool,
}

impl Analyzer {
    pub fn new(settings: &Settings, now: DateTime<Utc>) -> Self {
        let environment = Environment {
            zone: settings.zone(),
            zone_name: settings.zone_name().into(),
            clock: Arc::new(Clock::at(now.timestamp_micros())),
            dates_times: true,
            case: settings.case(),
            catalog: settings.catalog.clone(),
            namespace: settings.namespace.clone(),
        };
        Self {
            settings: settings.clone(),
            environment: Arc::new(environment),
            tables: Tables::default(),
            externals: Externals::default(),
            scope: Scope::default(),
            outer_scopes: Vec::new(),
            common_tables: Vec::new(),
            expanding: Vec::new(),
            expanded: None,
            expansions: 0,
            is_in_stored_view: false,
            uses_positions: AtomicBool::new(false),
        }
    }

    /// An expression of one row, which has these columns. Each subquery in it is a column that is yet to be
    /// [provided](Self::provide).
    pub fn value(&mut self, value: &ast::Expr, columns: &[Output]) -> Result<Expr> {
        self.scope.enter(Clause::Other("here"), vec![columns.into()]);
        self.expression(value)
    }

    pub fn condition(&mut self, condition: &ast::Expr, columns: &[Output]) -> Result<Expr> {
        self.scope.enter(Clause::Other("in a condition"), vec![columns.into()]);
        self.boolean(condition)
    }

    /// The plan, with the subqueries that these values read.
    pub fn provide(&self, plan: &Plan, values: &[Expr]) -> Result<Plan> {
        self.scope.definitions.provide(plan, values)
    }

    /// The plan's rows for which a condition holds.
    pub fn filter(&self, plan: &Plan, condition: &Expr) -> Result<Plan> {
        self.scope.definitions.filter(plan, condition)
    }

    /// If the column stands for a subquery, the columns of the row that it reads.
    pub fn read_by_subquery(&self, column: &Column) -> Option<Vec<Column>> {
        self.scope.definitions.read_by(column)
    }

    /// Text with only a time reads the clock as it is cast, which is too late for [`Self::reads_clock`] to tell.
    pub fn refuse_undated_times(&mut self) {
        Arc::make_mut(&mut self.environment).dates_times = false;
    }

    /// Whether any value so far depends on the present time.
    pub fn reads_clock(&self) -> bool {
        self.environment.clock.is_read()
    }

    /// Whether the order of a table's columns may have mattered so far, as it does to `*`.
    pub fn uses_positions(&self) -> bool {
        self.uses_positions.load(Ordering::Relaxed)
    }

    fn note_use_of_positions(&self) {
        self.uses_positions.store(true, Ordering::Relaxed);
    }

    /// A built-in function or operator.
    pub fn call(&self, name: &str, arguments: Vec<Expr>) -> Result<Expr> {
        self.environment.call(name, arguments)
    }

    pub fn cast(&self, value: &Expr, to: &Type) -> Result<Expr> {
        crate::cast::check_cast(value.data_type(), to)?;
        Ok(value.converted(to, self.environment.cast()))
    }

    fn boolean(&mut self, condition: &ast::Expr) -> Result<Expr> {
        let value = self.expression(condition)?;
        match value.data_type() {
            Type::Boolean | Type::Null => self.cast(&value, &Type::Boolean),
            other => Err(Error::invalid(format!("a condition must be a boolean, and this one has type {other}"))
                .at(condition.at)),
        }
    }

    /// Works in a new scope, inside the present one.
    #[recursive::recursive]
    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.outer_scopes.push(std::mem::take(&mut self.scope));
        let result = work(self);
        self.scope = self.outer_scopes.pop().unwrap_or_default();
        result
    }
}
