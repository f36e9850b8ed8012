//! Functions that are written in SQL.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::Field;

use super::Analyzer;
use super::definitions::Definition;
use super::requests::Routine;
use super::scope::Clause;
use crate::expr::{Column, Expr};
use crate::plan::{JoinKind, Plan};
use crate::relation::{Output, Relation};
use crate::syntax::Parsed;
use crate::syntax::ast::{self, CreateFunction, Form, Returns};
use crate::types::Type;
use crate::types::coercion::is_storable;
use crate::{Error, Result};

/// Each parameter, with its argument.
type Bindings = Vec<(Column, Expr)>;

impl Analyzer {
    pub(super) fn routine(&self, name: &str) -> Option<Arc<Routine>> {
        self.tables.routines.get(name).filter(|_| !self.is_in_stored_view).cloned()
    }

    fn bind_arguments(&mut self, definition: &CreateFunction, written: &[ast::Expr]) -> Result<Bindings> {
        let names: Vec<_> = definition.parameters.iter().map(|(field, _)| field.name().as_str()).collect();
        let mut bindings = Vec::new();
        for ((field, default), given) in
            definition.parameters.iter().zip(super::calls::in_order(&definition.name, &names, written)?)
        {
            let missing = || Error::invalid(format!("`{}` needs its argument `{}`", definition.name, field.name()));
            let value = self.expression(given.or(default.as_ref()).ok_or_else(missing)?)?;
            let value = self.as_argument(&definition.name, field, &value)?;
            bindings.push((Column::new(field.name(), value.data_type().clone()), value));
        }
        Ok(bindings)
    }

    /// The value, cast to the type of a function's parameter.
    pub(super) fn as_argument(&self, function: &str, parameter: &Field, value: &Expr) -> Result<Expr> {
        let own = Type::of(parameter)?;
        let from = value.data_type();
        let may_convert = *from == Type::String || from.is_span() || (from.is_nested() && own.is_nested());
        if !is_storable(from, &own) && !may_convert {
            let name = parameter.name();
            return Err(Error::invalid(format!("`{function}` needs `{name}` to be {own}, and it is {from}")));
        }
        self.cast(value, &own)
    }

    fn in_routine<T>(
        &mut self,
        routine: &Routine,
        bindings: &Bindings,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let name = format!("function `{}`", routine.definition.name);
        self.within(name.clone(), &routine.saved, |analyzer| {
            let qualifier: Arc<[String]> = [routine.definition.name.clone()].into();
            let parameters =
                bindings.iter().map(|(column, _)| Output { qualifier: qualifier.clone(), ..Output::of(column) });
            analyzer.scope.enter(Clause::Other("in a function's body"), vec![parameters.collect()]);
            work(analyzer).map_err(|error| routine.saved.sql.point_at(error).context(name))
        })
    }

    pub(super) fn call_routine(&mut self, routine: &Routine, arguments: &[ast::Expr]) -> Result<Expr> {
        let bindings = self.bind_arguments(&routine.definition, arguments)?;
        self.scalar_body(routine, bindings)
    }

    fn scalar_body(&mut self, routine: &Routine, bindings: Bindings) -> Result<Expr> {
        let Returns::Value(returns) = &routine.definition.returns else {
            return Err(Error::invalid(format!("`{}` gives a table, so it belongs in FROM", routine.definition.name)));
        };
        let (body, definitions) = self.in_routine(routine, &bindings, |analyzer| {
            let body = analyzer.expression(&routine.definition.body)?;
            let result = returns.as_ref().map_or(Ok(body.data_type().clone()), Type::of)?;
            Ok((analyzer.cast(&body, &result)?, std::mem::take(&mut analyzer.scope.definitions)))
        })?;
        if definitions.is_empty() {
            let bind = |body: Expr, (parameter, value): (Column, Expr)| {
                value.bound(|value| Ok(body.substituted(&HashMap::from([(parameter, value.clone())]))))
            };
            return bindings.into_iter().rev().try_fold(body, bind);
        }
        // A subquery can read only columns, so each argument becomes one.
        self.scope.definitions.extend(definitions);
        bindings
            .into_iter()
            .for_each(|(parameter, value)| self.scope.definitions.insert(parameter, Definition::Value(value)));
        Ok(body)
    }

    pub(super) fn call_table_routine(&mut self, routine: &Routine, arguments: &[ast::Expr]) -> Result<Relation> {
        self.scoped(|analyzer| {
            let bindings = analyzer.bind_arguments(&routine.definition, arguments)?;
            analyzer.table_body(routine, bindings)
        })
    }

    fn table_body(&mut self, routine: &Routine, bindings: Bindings) -> Result<Relation> {
        let (Returns::Table(fields), Form::Subquery(query)) =
            (&routine.definition.returns, &routine.definition.body.form)
        else {
            return Err(Error::invalid(format!("`{}` gives no table", routine.definition.name)));
        };
        let rows = self.in_routine(routine, &bindings, |analyzer| {
            let rows = analyzer.query(query)?;
            analyzer.declared(rows, fields)
        })?;
        let values: Vec<_> = bindings.iter().map(|(_, value)| value.clone()).collect();
        let arguments = self.provide(&Plan::one_row()?, &values)?.project(bindings);
        let plan = arguments.join_laterally(&rows.plan, JoinKind::Inner, Expr::boolean(true))?;
        Ok(Relation { plan, ..rows }.qualified(std::slice::from_ref(&routine.definition.name)))
    }

    fn declared(&self, rows: Relation, fields: &[Field]) -> Result<Relation> {
        let given = rows.columns();
        if fields.is_empty() {
            return Ok(rows);
        }
        if fields.len() != given.len() {
            return Err(Error::invalid(format!(
                "it declares {} columns, and its query has {}",
                fields.len(),
                given.len()
            )));
        }
        let column = |(field, given): (&Field, &Column)| {
            let own = Type::of(field)?;
            Ok((Column::new(field.name(), own.clone()), self.cast(&given.expr(), &own)?))
        };
        Ok(rows.plan.project(fields.iter().zip(&given).map(column).collect::<Result<Vec<_>>>()?).into())
    }

    /// Notes what a function of the session names.
    pub fn load_function(&mut self, name: &str) -> Result<()> {
        self.load(&Parsed { tree: (), tables: Vec::new(), functions: vec![name.into()], has_parameters: false })
    }

    /// Fails if a function that is loaded could never be called.
    pub fn check_function(&mut self, name: &str) -> Result<()> {
        let routine = self.routine(name).ok_or_else(|| Error::internal("a function is not loaded"))?;
        let unknown = |(field, _): &(Field, _)| {
            Type::of(field).map(|own| (Column::new(field.name(), own.clone()), Expr::null(own)))
        };
        let bindings = routine.definition.parameters.iter().map(unknown).collect::<Result<_>>()?;
        match routine.definition.returns {
            Returns::Value(_) => self.scalar_body(&routine, bindings).map(drop),
            Returns::Table(_) => self.table_body(&routine, bindings).map(drop),
        }
    }
}
