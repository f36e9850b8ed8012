//! `SELECT`. Its clauses are read first, and then put together in the order in which they apply.

use super::Analyzer;
use super::definitions::Definition;
use super::generators::as_generator;
use super::naming::name_of;
use super::scope::{Clause, find};
use super::set_operations::distinct;
use crate::expr::{Column, Expr};
use crate::plan::{Generator, Plan, SortKey};
use crate::relation::{Output, Relation};
use crate::syntax::ast::{self, Form};
use crate::types::Type;
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct SelectList<'a> {
    pub outputs: Vec<Output>,
    /// For each output, how it is written, unless a `*` or a generator gave it.
    pub written: Vec<Option<&'a ast::Expr>>,
    generators: Vec<(Generator, Vec<Column>)>,
}

/// The item at a position, if the expression is a number that is written out.
pub(super) fn ordinal<'a, T>(value: &ast::Expr, items: &'a [T]) -> Result<Option<&'a T>> {
    let Form::Literal(number, Type::Int) = &value.form else { return Ok(None) };
    let found = usize::try_from(number.integer() - 1).ok().and_then(|index| items.get(index));
    let missing = || Error::invalid(format!("the select list has no position {}", number.integer())).at(value.at);
    found.map(Some).ok_or_else(missing)
}

/// Such a key makes a column that the select list names, so the error would otherwise be about that name.
fn refuse_time_window(key: &ast::Expr) -> Result<()> {
    match &key.form {
        Form::Call(call) if matches!(call.name.as_str(), "window" | "session_window") => {
            Err(Error::unsupported(format!("the function `{}`", call.name)).advise("group by date_trunc").at(key.at))
        }
        _ => Ok(()),
    }
}

impl Analyzer {
    /// It takes the present scope for its own.
    pub(super) fn select(&mut self, select: &ast::Select, order: &[ast::SortItem]) -> Result<Relation> {
        let input = match &select.from {
            Some(from) => self.relation(from)?,
            None => Plan::one_row()?.into(),
        };
        self.scope.input = input.outputs.clone();
        self.scope.windows = select.windows.clone();
        let mut plan = input.plan.clone();
        if let Some(condition) = &select.filter {
            self.scope.enter(Clause::Other("in WHERE"), vec![input.outputs.clone()]);
            let condition = self.boolean(condition)?;
            plan = self.filter(&plan, &condition)?;
        }
        select.grouping.iter().flat_map(|grouping| &grouping.keys).try_for_each(refuse_time_window)?;
        let mut list = self.select_list(&select.items, &input)?;
        let keys = self.keys(select.grouping.as_ref(), &list)?;
        let mut having = select.having.as_ref().map(|condition| self.having(condition, &list, &keys)).transpose()?;
        let is_grouped = select.grouping.is_some() || having.is_some() || !self.scope.aggregates.is_empty();
        self.scope.enter(Clause::Select, vec![input.outputs.clone(), list.outputs.clone()]);
        let mut qualify = select.qualify.as_ref().map(|condition| self.boolean(condition)).transpose()?;
        let is_grouped = is_grouped || !self.scope.aggregates.is_empty();
        let mut order = self.select_order(order, &list, select.is_distinct)?;
        if is_grouped {
            let others = having.iter_mut().chain(&mut qualify).chain(order.iter_mut().map(|key| &mut key.value));
            plan = self.group(&plan, &keys, others.chain(list.generators.iter_mut().map(|(own, _)| &mut own.array)))?;
        } else if !self.scope.aggregates.is_empty() || !self.scope.groupings.is_empty() {
            return Err(Error::invalid(
                "this aggregate needs a query that has GROUP BY, or aggregates in its select list",
            ));
        }
        let plan = having.map_or(Ok(plan.clone()), |condition| self.filter(&plan, &condition))?;
        let plan = self.finish_select(plan, &list, qualify, order, select.is_distinct)?;
        if let Some(loose) = input.outputs.iter().find(|output| plan.outer().contains(&output.column)) {
            let message = format!("`{}` must be in GROUP BY, or inside an aggregate", loose.name);
            return Err(if is_grouped {
                Error::invalid(message)
            } else {
                Error::invalid(format!("`{}` must be in the select list", loose.name))
            });
        }
        Ok(Relation { plan, outputs: list.outputs })
    }

    fn finish_select(
        &self,
        mut plan: Plan,
        list: &SelectList<'_>,
        qualify: Option<Expr>,
        order: Vec<SortKey>,
        is_distinct: bool,
    ) -> Result<Plan> {
        for (generator, columns) in &list.generators {
            plan = self
                .provide(&plan, std::slice::from_ref(&generator.array))?
                .generate(generator.clone(), columns.clone());
        }
        plan = self.provide(&plan, &self.scope.definitions.windows())?;
        if let Some(condition) = qualify {
            plan = self.filter(&plan, &condition)?;
        }
        let mut columns: Vec<_> = list.outputs.iter().map(|output| output.column.clone()).collect();
        columns.sort();
        columns.dedup();
        let values: Vec<_> = columns.iter().map(Column::expr).collect();
        plan = self.provide(&plan, &values)?;
        if is_distinct {
            plan = distinct(Relation { plan, outputs: list.outputs.clone() })?.plan;
        }
        let keys: Vec<_> = order.iter().map(|key| key.value.clone()).collect();
        Ok(self.provide(&plan, &keys)?.sort(order).project(columns.into_iter().zip(values)))
    }

    fn select_list<'a>(&mut self, items: &'a [ast::Item], input: &Relation) -> Result<SelectList<'a>> {
        let mut list = SelectList::default();
        // The second layer has the aliases so far.
        self.scope.enter(Clause::Select, vec![input.outputs.clone(), Vec::new()]);
        for ast::Item { value, aliases } in items {
            let outputs =
                self.select_item(value, aliases, &input.plan, &mut list).map_err(|error| error.at(value.at))?;
            if !aliases.is_empty() {
                self.scope.layers[1].extend(outputs.iter().cloned());
            }
            let is_plain = as_generator(value).is_none() && !matches!(value.form, Form::Star { .. });
            list.written.extend(outputs.iter().map(|_| is_plain.then_some(value)));
            list.outputs.extend(outputs);
        }
        if list.outputs.is_empty() {
            return Err(Error::unsupported("a select list with no column"));
        }
        Ok(list)
    }

    fn select_item(
        &mut self,
        value: &ast::Expr,
        aliases: &[String],
        input: &Plan,
        list: &mut SelectList<'_>,
    ) -> Result<Vec<Output>> {
        let is_hidden = |name| self.routine(name).is_some() || self.external(name).is_some();
        if let Some(call) = as_generator(value).filter(|call| !is_hidden(&call.name)) {
            let (generator, columns) = self.generator(&call.name, &call.arguments, aliases)?;
            let outputs = columns.iter().map(Output::of).collect();
            list.generators.push((generator, columns));
            return Ok(outputs);
        }
        let named = match (&value.form, aliases) {
            (Form::Star { of, except }, []) => self.star(of, except)?,
            (_, [_, _, ..]) => return Err(Error::invalid("only a generator can have several names")),
            _ => {
                let computed = self.expression(value)?;
                let name = aliases.first().cloned().unwrap_or_else(|| name_of(value));
                let mut output = Output::new(&name, Column::new("", Type::Null));
                if let (Form::Name(parts), []) = (&value.form, aliases)
                    && let Some((own, _)) = self.find(parts)?.filter(|(_, length)| *length == parts.len())
                {
                    output.heading = own.heading.clone();
                    output.qualifier = own.qualifier.clone();
                }
                vec![(output, computed)]
            }
        };
        Ok(named
            .into_iter()
            .map(|(output, value)| Output { column: self.column_for(&output.name, value, input), ..output })
            .collect())
    }

    /// An input's column stays itself, so that it is the same one under either name.
    fn column_for(&mut self, name: &str, value: Expr, input: &Plan) -> Column {
        if let Some(column) = value.as_column().filter(|column| input.has(column) && self.scope.has(column)) {
            return column.clone();
        }
        let column = Column::new(name, value.data_type().clone());
        self.scope.definitions.insert(column.clone(), Definition::Value(value));
        column
    }

    /// A name is the input's if that is a key, and otherwise the select list's.
    fn having(
        &mut self,
        condition: &ast::Expr,
        list: &SelectList<'_>,
        keys: &super::aggregation::Keys,
    ) -> Result<Expr> {
        let input = self.scope.input.clone();
        let is_key = |output: &&Output| keys.values.iter().any(|key| key.as_column() == Some(&output.column));
        let is_hidden_by_alias = |output: &Output| {
            let found = find(&list.outputs, &[output.name.to_string()], self.environment.case);
            !is_key(&output) && matches!(found, Ok(Some((own, _))) if own.column != output.column)
        };
        if input.iter().any(is_hidden_by_alias) {
            self.scope.written_keys = keys.written.clone();
        }
        self.scope
            .enter(Clause::Having, vec![input.iter().filter(is_key).cloned().collect(), list.outputs.clone(), input]);
        let condition = self.boolean(condition)?;
        let windows = self.scope.definitions.windows();
        let reached = self.scope.definitions.reached(condition.columns(), |_| false);
        if windows.iter().filter_map(Expr::as_column).any(|window| reached.contains(window)) {
            return Err(Error::invalid("a window function cannot stand in HAVING; use QUALIFY"));
        }
        Ok(condition)
    }

    fn select_order(
        &mut self,
        items: &[ast::SortItem],
        list: &SelectList<'_>,
        is_distinct: bool,
    ) -> Result<Vec<SortKey>> {
        self.scope.enter(Clause::Select, vec![list.outputs.clone(), self.scope.input.clone()]);
        let keys = self.order(items, &list.outputs)?;
        if !is_distinct {
            return Ok(keys);
        }
        // Only the outputs are left by then.
        let output_for = |value: &Expr| {
            list.outputs
                .iter()
                .find(|output| self.scope.definitions.value_of(&output.column) == Some(value))
                .map(Output::expr)
        };
        Ok(keys.iter().map(|key| key.mapped(&mut |value| value.replaced(&mut |part| output_for(part)))).collect())
    }
}
