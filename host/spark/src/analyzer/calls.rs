//! Calls: which kind of function a name is, and what may be written around each kind.

use serac_core::ErrorKind;
use serac_core::names::suggestion;

use super::scope::Clause;
use super::{Analyzer, generators, windows};
use crate::aggregates::{self, Aggregate, Modifiers};
use crate::expr::{Column, Expr};
use crate::functions::{self, Call, GROUPS, HIGHER_ORDER, LambdaCall};
use crate::relation::Output;
use crate::syntax::ast::{self, Form};
use crate::syntax::parse_schema;
use crate::types::Type;
use crate::{Error, Result};

/// Each casts its argument to the type of its name.
const CASTS: &str = "boolean tinyint smallint int bigint float double decimal string binary date time timestamp";
const MASK_PARAMETERS: [&str; 5] = ["str", "upperChar", "lowerChar", "digitChar", "otherChar"];

/// The built-in functions and operators, in groups with headings.
pub fn function_groups() -> Vec<(&'static str, Vec<&'static str>)> {
    fn names(lists: impl IntoIterator<Item = &'static str>) -> Vec<&'static str> {
        let mut names: Vec<_> = lists.into_iter().flat_map(|list| list.split(' ')).collect();
        names.sort_unstable();
        names
    }
    let scalars =
        GROUPS.iter().map(|(heading, files)| (*heading, names(files.iter().copied().flatten().map(|(own, _)| *own))));
    let aggregates = aggregates::FUNCTIONS.iter().copied().flatten().map(|(own, _)| *own);
    let others = [
        ("Casts", names([CASTS, "cast try_cast"])),
        ("With a lambda", names(HIGHER_ORDER.iter().map(|(own, _)| *own))),
        ("Aggregates", names(aggregates.chain(["grouping grouping_id"]))),
        ("Windows", names([windows::NAMES])),
        ("Generators", names([generators::NAMES])),
    ];
    scalars.chain(others).collect()
}

/// The argument for each parameter, if it is given: by position, or as `name => value`.
pub(super) fn in_order<'a>(
    function: &str,
    parameters: &[&str],
    written: &'a [ast::Expr],
) -> Result<Vec<Option<&'a ast::Expr>>> {
    let mut given = vec![None; parameters.len()];
    for (position, argument) in written.iter().enumerate() {
        let (index, value) = match &argument.form {
            Form::Named(name, value) => (parameters.iter().position(|own| own.eq_ignore_ascii_case(name)), &**value),
            _ => (Some(position), argument),
        };
        match index.and_then(|index| given.get_mut(index)) {
            Some(slot @ None) => *slot = Some(value),
            _ => {
                return Err(Error::invalid(format!("`{function}` takes ({}), each once", parameters.join(", ")))
                    .at(argument.at));
            }
        }
    }
    Ok(given)
}

impl Analyzer {
    pub(super) fn written_call(&mut self, call: &ast::Call) -> Result<Expr> {
        let name = call.name.as_str();
        let routine = self.routine(name);
        let external = self.external(name);
        if let Some(over) = &call.over {
            if external.is_some() {
                return Err(Error::invalid(format!(
                    "`{name}` is no aggregate or window function, so it takes no OVER"
                )));
            }
            return self.window(call, over);
        }
        if routine.is_none() && external.is_none() && aggregates::find(name).is_some() {
            let aggregate = self.aggregate(call)?;
            return self.register_aggregate(aggregate);
        }
        let value = match (name, routine) {
            (_, Some(routine)) => self.call_routine(&routine, &call.arguments)?,
            _ if let Some(external) = external => self.call_external(external, &call.arguments)?,
            ("grouping" | "grouping_id", _) => self.grouping(call)?,
            ("struct", _) => self.structure(&call.arguments)?,
            ("arrays_zip", _) => self.arrays_zip(&call.arguments)?,
            ("mask", _) => self.mask(&call.arguments)?,
            _ if CASTS.split(' ').any(|own| own == name) => match &self.arguments(&call.arguments)?[..] {
                [value] => self.explicit_cast(value, &parse_schema(name)?, false)?,
                _ => return Err(Error::invalid(format!("`{name}` takes one argument"))),
            },
            _ if functions::exists(name) => {
                let arguments = self.arguments(&call.arguments)?;
                self.call(name, arguments)?
            }
            _ => self.higher_order(call)?,
        };
        if call.is_distinct || call.filter.is_some() || call.ignores_nulls.is_some() || !call.within_group.is_empty() {
            return Err(Error::invalid(format!(
                "`{name}` is no aggregate, so it takes no DISTINCT, FILTER or the like"
            )));
        }
        Ok(value)
    }

    pub(super) fn unknown_function(&self, name: &str) -> Error {
        let groups = function_groups();
        let known = groups
            .iter()
            .flat_map(|(_, names)| names.iter().copied())
            .chain(self.settings.functions.keys().map(String::as_str))
            .chain(self.external_names());
        match groups.iter().find(|(_, names)| names.contains(&name)).map(|(heading, _)| *heading) {
            Some("Windows") => Error::invalid(format!("`{name}` needs OVER")),
            Some("Generators") => {
                Error::invalid(format!("`{name}` must be a whole item of a select list, or stand in FROM"))
            }
            Some(_) => Error::invalid(format!("`{name}` cannot stand here")),
            None => Error::new(
                ErrorKind::Unsupported,
                format!("the function `{name}` is not supported{}", suggestion(name, known)),
            ),
        }
    }

    /// Its members have the names of the columns that it is given.
    fn arrays_zip(&mut self, written: &[ast::Expr]) -> Result<Expr> {
        let (names, arguments): (Vec<_>, Vec<_>) = self.named_arguments(written)?.into_iter().unzip();
        let zipped = self.call("arrays_zip", arguments)?;
        let numbered = zipped.data_type().element();
        let members = numbered
            .members()
            .iter()
            .zip(names)
            .map(|(own, name)| (name.unwrap_or(own.name.clone()), own.data_type.clone()));
        self.cast(&zipped, &Type::array(Type::structure(members)))
    }

    fn mask(&mut self, written: &[ast::Expr]) -> Result<Expr> {
        let defaults =
            [None, Some(Expr::text("X")), Some(Expr::text("x")), Some(Expr::text("n")), Some(Expr::null(Type::String))];
        let mut arguments = Vec::new();
        for (given, default) in in_order("mask", &MASK_PARAMETERS, written)?.into_iter().zip(defaults) {
            let value = given.map(|value| self.expression(value)).transpose()?.or(default);
            arguments.push(value.ok_or_else(|| Error::invalid("`mask` needs its text"))?);
        }
        self.call("mask", arguments)
    }

    fn higher_order(&mut self, call: &ast::Call) -> Result<Expr> {
        let mut known = HIGHER_ORDER
            .iter()
            .filter_map(|(names, build)| Some((names.split(' ').find(|own| *own == call.name)?, build)));
        let (name, build) = known.next().ok_or_else(|| self.unknown_function(&call.name))?;
        let count = if matches!(name, "zip_with" | "map_zip_with" | "aggregate" | "reduce") { 2 } else { 1 };
        let (values, lambdas) = call.arguments.split_at(count.min(call.arguments.len()));
        let environment = self.environment.clone();
        let call = Call { name, arguments: self.each(values)?, environment: &environment };
        build(LambdaCall {
            call,
            lambdas: lambdas.len(),
            bind: &mut |number, types| self.lambda(&lambdas[number], types),
        })
    }

    fn lambda(&mut self, written: &ast::Expr, types: &[Type]) -> Result<Expr> {
        // Spark takes any expression for a lambda that ignores what it is given.
        let (names, body) = match &written.form {
            Form::Lambda(names, body) => (names.clone(), &**body),
            _ => (vec![String::new(); types.len()], written),
        };
        if names.len() > types.len() {
            return Err(
                Error::invalid(format!("this lambda can have at most {} parameters", types.len())).at(written.at)
            );
        }
        let is_repeated =
            |index: usize| names[..index].iter().any(|own| self.environment.case.same(own, &names[index]));
        if let Some(index) = (0..names.len()).find(|index| !names[*index].is_empty() && is_repeated(*index)) {
            return Err(
                Error::invalid(format!("this lambda has two parameters named `{}`", names[index])).at(written.at)
            );
        }
        let columns: Vec<_> = names.iter().zip(types).map(|(name, own)| Column::new(name, own.clone())).collect();
        let outer = self.scope.parameters.len();
        self.scope.parameters.extend(columns.iter().map(Output::of));
        let body = self.expression(body);
        self.scope.parameters.truncate(outer);
        Ok(Expr::lambda(&columns, &body?))
    }

    /// With the names that an aggregate's arguments have.
    fn inside_aggregate<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let clause = std::mem::replace(&mut self.scope.clause, Clause::Other("inside an aggregate"));
        let input = vec![if self.scope.input.is_empty() {
            self.scope.layers.first().cloned().unwrap_or_default()
        } else {
            self.scope.input.clone()
        }];
        let layers = std::mem::replace(&mut self.scope.layers, input);
        let result = work(self);
        self.scope.enter(clause, layers);
        result
    }

    pub(super) fn aggregate(&mut self, call: &ast::Call) -> Result<Aggregate> {
        self.inside_aggregate(|analyzer| analyzer.aggregate_as_written(call))
    }

    pub(super) fn aggregate_as_written(&mut self, call: &ast::Call) -> Result<Aggregate> {
        let (name, build) = aggregates::find(&call.name).ok_or_else(|| self.unknown_function(&call.name))?;
        let arguments = match &call.arguments[..] {
            [ast::Expr { form: Form::Star { of, except }, .. }]
                if name == "count" && !call.is_distinct && except.is_empty() =>
            {
                if !of.is_empty() {
                    return Err(Error::invalid("write count(*), or name the columns that must not be NULL"));
                }
                vec![Expr::int(1)]
            }
            written => self.arguments(written)?,
        };
        let order =
            self.sort_keys(&call.within_group)?.into_iter().map(|key| (key.value, key.descending, key.nulls_first));
        let mut modifiers = Modifiers { ignores_nulls: call.ignores_nulls, order: order.collect() };
        let is_by_others = modifiers.order.iter().any(|(key, ..)| Some(key) != arguments.first());
        let aggregate = build(Call { name, arguments, environment: &self.environment }, &mut modifiers)?;
        if modifiers.ignores_nulls == Some(true) || !modifiers.order.is_empty() || (call.is_distinct && is_by_others) {
            return Err(Error::invalid(format!("`{name}` takes no such WITHIN GROUP or IGNORE NULLS")));
        }
        if aggregate.arguments.iter().any(Expr::is_volatile) {
            return Err(Error::invalid(format!("`{name}` cannot take a random value; compute it in a subquery")));
        }
        let filter = call.filter.as_ref().map(|filter| self.boolean(filter)).transpose()?;
        Ok(Aggregate { filter, is_distinct: call.is_distinct, ..aggregate })
    }

    /// An aggregate that reads only an outer query's columns is that query's.
    fn register_aggregate(&mut self, aggregate: Aggregate) -> Result<Expr> {
        let read: Vec<_> = aggregate.expressions().flat_map(Expr::columns).collect();
        if self.scope.parameters.iter().any(|parameter| read.contains(&&parameter.column)) {
            return Err(Error::invalid("an aggregate cannot take a lambda's parameter"));
        }
        let mut scopes = [&mut self.scope].into_iter().chain(self.outer_scopes.iter_mut().rev());
        let owner = scopes.find(|scope| read.is_empty() || read.iter().any(|column| scope.has(column)));
        let scope = owner.ok_or_else(|| Error::invalid("an aggregate cannot take another"))?;
        if let Clause::Other(place) = scope.clause {
            return Err(Error::invalid(format!("the aggregate `{}` cannot stand {place}", aggregate.name)));
        }
        if let Some((column, _)) = scope.aggregates.iter().find(|(_, known)| *known == aggregate) {
            return Ok(column.expr());
        }
        let column = Column::new(format!("{aggregate:?}"), aggregate.fold.result.clone());
        scope.aggregates.push((column.clone(), aggregate));
        Ok(column.expr())
    }

    pub(super) fn grouping(&mut self, call: &ast::Call) -> Result<Expr> {
        let is_id = call.name == "grouping_id";
        if matches!(self.scope.clause, Clause::Other(_)) || (!is_id && call.arguments.len() != 1) {
            return Err(Error::invalid(format!("`{}` needs keys of grouping sets, and cannot stand here", call.name)));
        }
        let keys = self.inside_aggregate(|analyzer| analyzer.each(&call.arguments))?;
        let column = Column::new(&call.name, if is_id { Type::BigInt } else { Type::TinyInt });
        self.scope.groupings.push((column.clone(), keys));
        Ok(column.expr())
    }
}
