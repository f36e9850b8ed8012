//! `MERGE INTO`.

use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion::common::{DFSchema, TableReference};
use datafusion::logical_expr::Expr;
use serac_core::names::suggestion;
use serac_lake::scan::Filter;
use serac_lake::types::arrow_schema;
use serac_merge::{Clause, Clauses, Input, Job, Join, Merge, Setter, Side, Sides, Step, Target};
use serac_source::iceberg::{pruning, respelt};
use serac_spark::ast::{self, ClauseAction};
use serac_spark::{Error, Result, own_name};

use super::columns::Columns;
use super::evolve::{evolved, narrowed};
use super::insert::check_width;
use crate::binder::Binder;

pub(super) fn plan(binder: &mut Binder, mut target: Target, alias: &str, merge: ast::Merge) -> Result<Job> {
    let scope = binder.scope.clone();
    let source = binder.analyzer.query(*merge.source)?;
    let evolves_schema = merge.evolves_schema || scope.settings.evolves_schemas();
    if evolves_schema {
        let assigned = assigned_source_fields(binder, &target, alias, source.schema(), &merge.clauses);
        target = evolved(target, &assigned, scope.case)?;
    }
    let columns = Columns::new(&target.table, scope.case, evolves_schema);
    let target_fields = respelt(columns.all(), &mut binder.analyzer.spelling)?;
    let target_schema =
        DFSchema::try_from_qualified_schema(TableReference::bare(alias), &*arrow_schema(&target_fields)?)?;
    let sides = Sides::new(source.schema(), &target_schema)?;
    let join = Join::new(binder.analyzer.expression(merge.on, &sides.schema)?, &sides, &target_fields, &scope)?;

    let source_schema = Sides::new(source.schema(), &DFSchema::empty())?.schema;
    let planner = ClausePlanner {
        binder,
        columns,
        alias,
        sides: &sides,
        source: &source_schema,
        target: &target_schema,
        evolves_schema,
    };
    let clauses = merge.clauses.into_iter().map(|clause| planner.clause(clause)).collect::<Result<Vec<_>>>()?;

    let by_source = clauses.iter().filter(|clause| clause.side == Side::TargetOnly).map(|clause| {
        let condition: Vec<_> = clause.condition.iter().map(|condition| condition.expr.clone()).collect();
        pruning::filter(&condition, &target_fields, &*scope.state)
    });
    let lone_targets =
        Some(by_source.collect::<Result<Vec<_>>>()?).filter(|filters| !filters.is_empty()).map(Filter::Any);
    if lone_targets.is_some() && binder.reads_interval() {
        let error = Error::unsupported("NOT MATCHED BY SOURCE over an interval of the tracked table");
        return Err(error
            .advise("a row that is absent from an interval is not deleted. Read all of the table with whole('name')"));
    }
    let decider = Arc::new(Clauses(clauses));
    let offers_latest = binder.reads_interval();
    let merge = Merge {
        source,
        target_fields: target_fields.into(),
        join,
        order: Vec::new(),
        lone_targets,
        decider,
        offers_latest,
    };
    Ok(Job { evolves_schema, ..Job::new(target, vec![Step::Merge(Box::new(merge))]) })
}

/// The source's columns, or parts of them, that the clauses assign to the target's of the same name.
fn assigned_source_fields(
    binder: &Binder,
    target: &Target,
    alias: &str,
    source: &DFSchema,
    clauses: &[ast::Clause],
) -> Vec<Field> {
    let case = binder.scope.case;
    let mut fields = Vec::new();
    let columns = Columns::new(&target.table, case, true);
    let all: Vec<_> = source
        .fields()
        .iter()
        .map(|field| field.as_ref().clone().with_name(binder.analyzer.heading(field.name())))
        .collect();
    for clause in clauses {
        match &clause.action {
            ClauseAction::AssignByName => fields.extend(all.clone()),
            ClauseAction::Assign(assignments) => fields.extend(assignments.iter().filter_map(|assignment| {
                let name = columns.unqualified(&assignment.column, alias);
                let is_copy = own_name(&assignment.value)
                    .zip(name.last())
                    .is_some_and(|(value, column)| case.same(&value, column));
                narrowed(&all, name, case).filter(|_| is_copy || columns.path(name).is_err())
            })),
            ClauseAction::Delete | ClauseAction::AssignInOrder(_) => {}
        }
    }
    fields
}

struct ClausePlanner<'a> {
    binder: &'a Binder,
    columns: Columns<'a>,
    alias: &'a str,
    sides: &'a Sides,
    source: &'a DFSchema,
    target: &'a DFSchema,
    evolves_schema: bool,
}

impl ClausePlanner<'_> {
    fn clause(&self, ast::Clause { side, condition, action }: ast::Clause) -> Result<Clause> {
        let scope = &self.binder.scope;
        let side = match side {
            ast::Side::Matched => Side::Matched,
            ast::Side::SourceOnly => Side::SourceOnly,
            ast::Side::TargetOnly => Side::TargetOnly,
        };
        let visible = match side {
            Side::Matched => &self.sides.schema,
            Side::SourceOnly => self.source,
            Side::TargetOnly => self.target,
        };
        let expression = |expr| self.binder.analyzer.expression(expr, visible);
        let condition = condition
            .map(|condition| self.sides.compile(self.sides.settle_condition(expression(condition)?, scope)?, scope));
        let condition = condition.transpose()?;
        let values: Vec<(Vec<usize>, Expr)> = match action {
            ClauseAction::Delete => return Ok(Clause { side, condition, setters: None }),
            ClauseAction::AssignByName => self.by_name()?,
            ClauseAction::AssignInOrder(values) => {
                check_width(&self.columns, &(0..self.columns.all().len()).collect::<Vec<_>>(), values.len())?;
                values
                    .into_iter()
                    .enumerate()
                    .map(|(column, value)| Ok((vec![column], expression(value)?)))
                    .collect::<Result<_>>()?
            }
            ClauseAction::Assign(assignments) => {
                let path = |name: &[String]| self.columns.path(self.columns.unqualified(name, self.alias));
                assignments
                    .into_iter()
                    .map(|it| Ok((path(&it.column)?, expression(it.value)?)))
                    .collect::<Result<_>>()?
            }
        };
        let setters =
            values.into_iter().map(|(path, value)| Ok(Setter { path, value: self.sides.formula(value, scope)? }));
        let setters = setters.collect::<Result<Vec<_>>>()?;
        self.columns.check(setters.iter().map(|setter| (&setter.path[..], &setter.value.field)))?;
        if side == Side::SourceOnly {
            self.columns.check_complete(|column| setters.iter().any(|setter| setter.path[0] == column))?;
        }
        Ok(Clause { side, condition, setters: Some(setters) })
    }

    /// What `*` stands for.
    fn by_name(&self) -> Result<Vec<(Vec<usize>, Expr)>> {
        let names: Vec<_> =
            self.source.fields().iter().map(|field| self.binder.analyzer.heading(field.name())).collect();
        let mut values = Vec::new();
        for (column, field) in self.columns.all().iter().enumerate() {
            let mut indexes = (0..names.len()).filter(|index| self.binder.scope.case.same(&names[*index], &field.name));
            match (indexes.next(), indexes.next()) {
                (Some(index), None) => values.push((vec![column], self.sides.column(Input::Source(index)))),
                (None, _) if self.evolves_schema => {}
                (None, _) => {
                    let near = suggestion(&field.name, &names);
                    return Err(Error::invalid(format!(
                        "`*` needs each column of the target, and the source has no `{}`{near}",
                        field.name
                    )));
                }
                (Some(_), Some(_)) => {
                    return Err(Error::invalid(format!("the source has two columns named `{}`", field.name)));
                }
            }
        }
        Ok(values)
    }
}
