//! `MERGE INTO`.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::Field;
use serac_core::names::suggestion;
use serac_lake::scan::Filter;
use serac_lake::spec::NestedFieldRef;
use serac_lake::types::arrow_field;
use serac_merge::{Clause, Clauses, Job, Join, Merge, Setter, Side, Sides, Step, Target};
use serac_source::iceberg::{feed, optional};
use serac_spark::ast::{self, ClauseAction};
use serac_spark::{Analyzer, Column, Error, Expr, Output, Relation, Result, Type};

use super::columns::Columns;
use super::evolve::{allows_evolution, evolved_if_allowed, narrowed};
use super::insert::check_width;
use super::repeatable_condition;
use super::subqueries::Subqueries;
use crate::binder::Binder;
use crate::mistakes;

pub(super) async fn plan(binder: &mut Binder, mut target: Target, name: &[String], merge: &ast::Merge) -> Result<Job> {
    let scope = binder.scope.clone();
    let mut source = binder.analyzer.relation(&merge.source)?;
    let is_asked = merge.evolves_schema || scope.settings.evolves_schemas();
    let evolves_schema = is_asked && allows_evolution(&target.table)?;
    if is_asked {
        let assigned = assigned_source_fields(binder, &target, name, &source, &merge.clauses);
        target = evolved_if_allowed(&scope, target, &assigned)?;
    }
    let columns = Columns::new(&target.table, scope.assignment(evolves_schema));
    let target_fields = optional(columns.all(), scope.case)?;
    let own = columns_of(&target_fields)?;
    let mut target_outputs: Vec<_> = own.iter().map(Output::of).collect();
    target_outputs.iter_mut().for_each(|output| output.qualifier = name.into());

    let both = [&source.outputs[..], &target_outputs].concat();
    let on = repeatable_condition(&mut binder.analyzer, &merge.on, &both)?;
    let planner = ClausePlanner { columns, name, source: &source.outputs, target: &target_outputs, both: &both };
    let clauses = merge.clauses.iter().map(|clause| planner.clause(&mut binder.analyzer, clause));
    let clauses = clauses.collect::<Result<Vec<_>>>()?;

    let expressions: Vec<_> = clauses.iter().flat_map(AnalyzedClause::expressions).chain([&on]).cloned().collect();
    source.outputs.iter_mut().for_each(|output| output.is_hidden = false);
    let Subqueries { source, lookups } = Subqueries::new(binder, source, (&target, &own), &on, &expressions).await?;
    let [shown_source, shown_target] =
        [&source.outputs, &target_outputs].map(|side| side.iter().map(shown).collect::<Vec<_>>());
    let pairs = source.columns().into_iter().chain(own).zip(shown_source.iter().chain(&shown_target).map(Column::expr));
    let shown: HashMap<_, _> = pairs.collect();
    let settled = |expr: &Expr| expr.substituted(&lookups).substituted(&shown);
    let sides = Sides::new(shown_source, shown_target);
    let join = Join::new(&settled(&on), &sides, &target_fields)?;
    let formula = |expr: Expr| sides.formula(settled(&expr));
    let compiled = |AnalyzedClause { side, condition, values }| {
        let setter = |(path, value)| Ok(Setter { path, value: formula(value)? });
        let setters = values.map(|values: Values| values.into_iter().map(setter).collect::<Result<_>>());
        Ok(Clause { side, condition: condition.map(formula).transpose()?, setters: setters.transpose()? })
    };
    let clauses = clauses.into_iter().map(compiled).collect::<Result<Vec<_>>>()?;

    let overwriting = mistakes::overwriting(&clauses);
    binder.warnings.extend(mistakes::overwritten_total(binder, &source, &target.table, &overwriting));
    let lone_targets = lone_targets(&clauses, &sides, &target_fields);
    if lone_targets.is_some() {
        check_lone_targets(binder, "NOT MATCHED BY SOURCE")?;
    }
    let merge = Merge {
        source,
        target_fields: target_fields.into(),
        join,
        order: Vec::new(),
        lone_targets,
        decider: Arc::new(Clauses(clauses)),
        offers_latest: binder.reads_interval(),
        held_bytes: binder.tracked().and_then(|tracked| tracked.interval.held_bytes()),
    };
    // A lookup holds what it found in this state of the target, and in all of the source.
    let reads_target = !lookups.is_empty();
    Ok(Job { evolves_schema, reads_target, ..Job::new(target, vec![Step::Merge(Box::new(merge))]) })
}

/// For logic that acts on the target rows that the source lacks.
pub(super) fn check_lone_targets(binder: &mut Binder, logic: &str) -> Result<()> {
    if binder.screen.sets_aside {
        binder.warnings.push(format!("a rejected row counts as missing, so {logic} acts on its key's row"));
    }
    if binder.reads_interval() {
        let error = Error::unsupported(format!("{logic} over an interval of the tracked table"));
        return Err(error
            .advise("a row that is absent from an interval is not deleted. Read all of the table with whole('name')"));
    }
    Ok(())
}

pub(super) fn columns_of(fields: &[NestedFieldRef]) -> Result<Vec<Column>> {
    fields.iter().map(|field| Ok(Column::new(&field.name, Type::of(&arrow_field(field)?)?))).collect()
}

/// A column in the place of this one, which errors and plans show with the name of its side.
fn shown(output: &Output) -> Column {
    let side = output.qualifier.last().map(|side| format!("{side}.")).unwrap_or_default();
    Column::new(format!("{side}{}", output.heading), output.column.data_type().clone())
}

fn lone_targets(clauses: &[Clause], sides: &Sides, fields: &[NestedFieldRef]) -> Option<Filter> {
    let filter = |clause: &Clause| {
        let condition: Vec<_> = clause.condition.iter().map(|condition| condition.expr.clone()).collect();
        sides.target_filter(&condition, fields)
    };
    let filters: Vec<_> = clauses.iter().filter(|clause| clause.side == Side::TargetOnly).map(filter).collect();
    (!filters.is_empty()).then_some(Filter::Any(filters))
}

/// The source's columns, or parts of them, that the clauses assign to the target's of the same name.
fn assigned_source_fields(
    binder: &Binder,
    target: &Target,
    name: &[String],
    source: &Relation,
    clauses: &[ast::Clause],
) -> Vec<Field> {
    let case = binder.scope.case;
    let columns = Columns::new(&target.table, binder.scope.assignment(true));
    let all: Vec<_> = source.visible().map(Output::field).collect();
    let is_of_feed =
        |field: &Field| binder.reads_feed && feed::fields().iter().any(|own| case.same(&own.name, field.name()));
    let mut fields = Vec::new();
    for clause in clauses {
        match &clause.action {
            ClauseAction::AssignByName => fields.extend(all.iter().filter(|field| !is_of_feed(field)).cloned()),
            ClauseAction::Assign(assignments) => fields.extend(assignments.iter().filter_map(|assignment| {
                let name = columns.unqualified(&assignment.column, name);
                let names = assignment.value.own_name().zip(name.last());
                let is_copy = names.is_some_and(|(value, column)| case.same(value, column));
                narrowed(&all, name, case).filter(|_| is_copy || columns.path(name).is_err())
            })),
            ClauseAction::Delete | ClauseAction::AssignInOrder(_) => {}
        }
    }
    fields
}

/// Each with the path of the column or the member that it is for.
type Values = Vec<(Vec<usize>, Expr)>;

struct AnalyzedClause {
    side: Side,
    condition: Option<Expr>,
    /// With none, the clause deletes.
    values: Option<Values>,
}

impl AnalyzedClause {
    fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.values.iter().flatten().map(|(_, value)| value).chain(&self.condition)
    }
}

struct ClausePlanner<'a> {
    columns: Columns<'a>,
    /// The target's.
    name: &'a [String],
    source: &'a [Output],
    target: &'a [Output],
    both: &'a [Output],
}

impl ClausePlanner<'_> {
    fn clause(&self, analyzer: &mut Analyzer, clause: &ast::Clause) -> Result<AnalyzedClause> {
        let (side, visible) = match clause.side {
            ast::Side::Matched => (Side::Matched, self.both),
            ast::Side::SourceOnly => (Side::SourceOnly, self.source),
            ast::Side::TargetOnly => (Side::TargetOnly, self.target),
        };
        let condition = clause.condition.as_ref().map(|condition| repeatable_condition(analyzer, condition, visible));
        let condition = condition.transpose()?;
        let mut value = |path: Vec<usize>, written| {
            self.columns.value(analyzer, &path, written, visible).map(|value| (path, value))
        };
        let values: Values = match &clause.action {
            ClauseAction::Delete => return Ok(AnalyzedClause { side, condition, values: None }),
            ClauseAction::AssignByName => self.by_name()?,
            ClauseAction::AssignInOrder(values) => {
                check_width(&self.columns, &(0..self.columns.all().len()).collect::<Vec<_>>(), values.len())?;
                values
                    .iter()
                    .enumerate()
                    .map(|(column, written)| value(vec![column], written))
                    .collect::<Result<_>>()?
            }
            ClauseAction::Assign(assignments) => {
                let path = |name: &[String]| self.columns.path(self.columns.unqualified(name, self.name));
                assignments.iter().map(|it| value(path(&it.column)?, &it.value)).collect::<Result<_>>()?
            }
        };
        self.columns.check(values.iter().map(|(path, value)| (&path[..], value.data_type())))?;
        if side == Side::SourceOnly {
            self.columns.check_complete(|column| values.iter().any(|(path, _)| path[0] == column))?;
        }
        Ok(AnalyzedClause { side, condition, values: Some(values) })
    }

    /// What `*` stands for.
    fn by_name(&self) -> Result<Values> {
        let rules = self.columns.assignment();
        let visible = || self.source.iter().filter(|output| !output.is_hidden);
        let mut values = Vec::new();
        for (column, field) in self.columns.all().iter().enumerate() {
            let mut named = visible().filter(|output| rules.case.same(&output.name, &field.name));
            match (named.next(), named.next()) {
                (Some(output), None) => values.push((vec![column], output.expr())),
                (None, _) if rules.is_evolving => {}
                (None, _) => {
                    let near = suggestion(&field.name, visible().map(|output| &output.heading));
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
