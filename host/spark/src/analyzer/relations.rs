//! What a `FROM` clause reads.

use std::sync::Arc;

use arrow::array::RecordBatch;

use super::Analyzer;
use super::generators::{self, as_generator};
use super::requests::Resolved;
use super::scope::Clause;
use crate::expr::{Column, Expr};
use crate::functions::member;
use crate::plan::{Generator, Operator, Plan};
use crate::relation::{Output, Relation};
use crate::syntax::ast::{self, Form, Source, Step, TableReference};
use crate::types::Type;
use crate::types::coercion::{Widening, common_element};
use crate::value::Builder;
use crate::{Error, Result};

impl Analyzer {
    #[recursive::recursive]
    pub fn relation(&mut self, relation: &ast::Relation) -> Result<Relation> {
        let source = match &relation.source {
            Source::Table(reference) => self.table(reference).map_err(|error| error.at(reference.at))?,
            Source::Query(query) => self.query(query)?,
            Source::Values(rows) => self.scoped(|analyzer| analyzer.values(rows))?,
        };
        relation.steps.iter().try_fold(source, |rows, step| self.step(rows, step)?.within_limits())
    }

    fn step(&mut self, rows: Relation, step: &Step) -> Result<Relation> {
        match step {
            Step::Alias(alias) => self.aliased(rows, alias),
            Step::Limit(count) => Ok(Relation { plan: rows.plan.limit(0, Some(self.count(count)?)), ..rows }),
            Step::Join(join) => self.scoped(|analyzer| analyzer.join(rows, join)),
            Step::Pivot { aggregates, columns, values } => {
                self.scoped(|analyzer| analyzer.pivot(&rows, aggregates, columns, values))
            }
            Step::Unpivot(unpivot) => self.scoped(|analyzer| analyzer.unpivot(&rows, unpivot)),
            Step::LateralView { generator, is_outer, alias } => {
                let call = as_generator(generator).ok_or_else(|| {
                    Error::invalid("LATERAL VIEW needs a generator, such as explode").at(generator.at)
                })?;
                let generated = self.generated(&rows, &call.name, &call.arguments, *is_outer, &alias.columns);
                let generated =
                    generated.map_err(|error| error.at(generator.at))?.qualified(std::slice::from_ref(&alias.name));
                Ok(Relation { plan: generated.plan, outputs: [rows.outputs, generated.outputs].concat() })
            }
        }
    }

    /// Its plan has the rows' columns too, and its outputs are only the generator's.
    pub(super) fn generated(
        &mut self,
        rows: &Relation,
        name: &str,
        arguments: &[ast::Expr],
        is_outer: bool,
        aliases: &[String],
    ) -> Result<Relation> {
        self.scoped(|analyzer| {
            analyzer.scope.enter(Clause::Other("in a generator's arguments"), vec![rows.outputs.clone()]);
            let (generator, columns) = analyzer.generator(name, arguments, aliases)?;
            let input = analyzer.provide(&rows.plan, std::slice::from_ref(&generator.array))?;
            let outputs = columns.iter().map(Output::of).collect();
            Ok(Relation {
                plan: input.generate(Generator { is_outer: generator.is_outer || is_outer, ..generator }, columns),
                outputs,
            })
        })
    }

    pub(super) fn aliased(&self, rows: Relation, alias: &ast::Alias) -> Result<Relation> {
        let mut rows = rows.qualified(std::slice::from_ref(&alias.name));
        if alias.columns.is_empty() {
            return Ok(rows);
        }
        self.note_use_of_positions();
        rows.outputs.retain(|output| !output.is_hidden);
        if alias.columns.len() != rows.outputs.len() {
            return Err(Error::invalid(format!(
                "`{}` names {} columns, and has {}",
                alias.name,
                alias.columns.len(),
                rows.outputs.len()
            )));
        }
        for (output, name) in rows.outputs.iter_mut().zip(&alias.columns) {
            *output = Output { qualifier: output.qualifier.clone(), ..Output::new(name, output.column.clone()) };
        }
        Ok(rows.fresh())
    }

    fn table(&mut self, reference: &Arc<TableReference>) -> Result<Relation> {
        match self.tables.get(reference) {
            Some(Resolved::Rows(rows)) => return Ok(rows.fresh()),
            Some(Resolved::View(view)) => return self.view(&view),
            None if reference.version.is_some() => return Err(Error::invalid("only a table has versions")),
            None => {}
        }
        let name = reference.name.join(".").to_lowercase();
        let Some(arguments) = &reference.arguments else {
            return self
                .common_table(&reference.name)?
                .ok_or_else(|| Error::invalid(format!("the table `{name}` cannot be read here")));
        };
        match self.routine(&name) {
            Some(routine) => self.call_table_routine(&routine, arguments),
            None if generators::exists(&name) => self.generated(&Plan::one_row()?.into(), &name, arguments, false, &[]),
            None if name == "range" => self.range(arguments),
            None => Err(Error::unsupported(format!("the table function `{name}`"))),
        }
    }

    fn range(&mut self, arguments: &[ast::Expr]) -> Result<Relation> {
        let numbers =
            arguments.iter().map(|argument| self.argument(argument)?.integer()).collect::<Result<Vec<_>>>()?;
        let operator = match numbers[..] {
            [end] => Operator::Range { start: 0, end, step: 1 },
            [start, end] => Operator::Range { start, end, step: 1 },
            [start, end, step] | [start, end, step, _] if step != 0 => Operator::Range { start, end, step },
            _ => {
                return Err(Error::invalid("write range(end) or range(start, end[, step]), with a step that is not 0"));
            }
        };
        Ok(Plan::new(operator, Vec::new(), vec![Column::new("id", Type::BigInt)]).into())
    }

    fn values(&mut self, written: &[ast::Expr]) -> Result<Relation> {
        let rows = written.iter().map(|row| self.cells(row)).collect::<Result<Vec<_>>>()?;
        let width = rows[0].len();
        if let Some((row, cells)) = written.iter().zip(&rows).find(|(_, cells)| cells.len() != width) {
            return Err(
                Error::invalid(format!("this row has {} values, and the first has {width}", cells.len())).at(row.at)
            );
        }
        let mut columns = Vec::new();
        for index in 0..width {
            let mut types = rows.iter().map(|cells| cells[index].data_type());
            let shared = types.try_fold(Type::Null, |so_far, next| common_element(&so_far, next, Widening::Decimals));
            let unlike =
                || Error::invalid(format!("the values of column {} have no type in common; add a CAST", index + 1));
            columns.push(Column::new(format!("col{}", index + 1), shared.ok_or_else(unlike)?));
        }
        let cast = self.environment.cast();
        let converted = |cells: &Vec<Expr>| {
            cells.iter().zip(&columns).map(|(cell, own)| cell.converted(own.data_type(), cast)).collect::<Vec<_>>()
        };
        let rows: Vec<_> = rows.iter().map(converted).collect();
        if !rows.iter().flatten().all(Expr::is_constant) {
            let inputs = rows.into_iter().map(|cells| Ok((self.provide(&Plan::one_row()?, &cells)?, cells)));
            return Ok(Plan::union(inputs.collect::<Result<Vec<_>>>()?, columns).into());
        }
        let array = |(index, column): (usize, &Column)| {
            Builder::collect(
                column.data_type(),
                rows.iter().map(|cells| cells[index].constant()).collect::<Result<Vec<_>>>()?,
            )
        };
        let arrays = columns.iter().enumerate().map(array).collect::<Result<_>>()?;
        let schema = arrow::datatypes::Schema::new(
            columns.iter().map(|own| own.data_type().field(own.name())).collect::<Vec<_>>(),
        );
        Ok(Plan::values(RecordBatch::try_new(schema.into(), arrays)?)?.into())
    }

    /// A row of `VALUES` is a struct, or one value.
    fn cells(&mut self, row: &ast::Expr) -> Result<Vec<Expr>> {
        match &row.form {
            Form::Operator("struct", members) => self.each(members),
            Form::Call(call) if call.name == "struct" && !call.arguments.is_empty() => {
                let whole = self.expression(row)?;
                Ok((0..whole.data_type().members().len()).map(|index| member(&whole, index)).collect())
            }
            _ => Ok(vec![self.expression(row)?]),
        }
    }
}
