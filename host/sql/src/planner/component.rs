//! A component's task: a merge on its key columns, or without them a transform.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema, SchemaRef};
use serac_core::ErrorKind;
use serac_core::names::{Case, suggestion};
use serac_core::spec::NewColumns;
use serac_lake::types::{FieldIds, arrow_field, arrow_schema, iceberg_field};
use serac_merge::{
    Append, ComponentDecider, Formula, Guest, Input, Job, Join, Merge, RejectStage, Sides, Step, Target,
};
use serac_sandbox::{Plan, TaskContext};
use serac_source::iceberg::feed;
use serac_spark::ast::Statement;
use serac_spark::expr::Comparison;
use serac_spark::{Error, Expr, Reader, Relation, Result, Sql, Type, type_name};

use super::checked;
use super::columns::Columns;
use super::evolve::{EVOLUTION_PROPERTY, allows_evolution, evolved};
use super::merge::{check_lone_targets, columns_of};
use crate::binder::{Binder, adds_a_row};
use crate::{ComponentLogic, mistakes};

#[tracing::instrument(level = "debug", skip_all, fields(component = logic.component.name()))]
pub async fn plan(
    binder: &mut Binder,
    mut target: Target,
    logic: &ComponentLogic,
    source: &Sql,
    guest: &Guest,
    run_id: &str,
) -> Result<Job> {
    let scope = binder.scope.clone();
    binder.bind_terms(&logic.order_by).await?;
    let mut query = source_query(binder, source).await.map_err(|error| source.point_at(error).context("`source`"))?;
    if let Some(retried) = binder.screen.retried.as_ref().filter(|retried| retried.stage == RejectStage::Component) {
        query = retried.rows(&query.schema(), false)?.into();
    }
    let opener = Opener { binder, logic, guest, run_id, query: &query, source: seen_schema(binder, &query)? };
    let mut decider = opener.open(&target).await?;

    let new = opener.new_columns(&target, &decider.plan);
    let evolves_schema = logic.new_columns == NewColumns::Add;
    let copied = decider.plan.copied_columns.iter().map(|(from, _)| opener.source.field(*from).clone());
    let shared = copied.filter(|field| is_column(&target, field.name(), scope.case)).collect();
    let schema_id = target.table.metadata().current_schema_id();
    target = with_new_columns(target, new, shared, logic.new_columns, scope.case)?;
    if target.table.metadata().current_schema_id() != schema_id {
        decider = opener.open(&target).await?;
    }

    let columns = Columns::new(&target.table, scope.assignment(evolves_schema));
    let copies: Vec<_> =
        decider.plan.copied_columns.iter().map(|(from, to)| ([*to], query.outputs[*from].column.data_type())).collect();
    columns.check(copies.iter().map(|(path, field)| (&path[..], *field)))?;
    let keys = opener.keys(&target)?;
    if decider.plan.takes_unmatched_target {
        let asker = format!("a component that asks for unmatched target rows, as {} does,", logic.component.name());
        if keys.is_empty() {
            return Err(Error::invalid(format!("{asker} needs `on`")));
        }
        check_lone_targets(binder, &asker)?;
    }
    let step = if keys.is_empty() {
        Step::Append(Append { query, decider: Arc::new(decider) })
    } else {
        let copied: Vec<_> = decider.plan.copied_columns.iter().map(|(from, _)| *from).collect();
        binder.warnings.extend(mistakes::overwritten_total(binder, &query, &target.table, &copied));
        Step::Merge(Box::new(merge(binder, &columns, logic, query, &keys, decider)?))
    };
    checked(binder, Job { evolves_schema, ..Job::new(target, vec![step]) })
}

/// Does what `new_columns` says about columns that the target lacks. If it adds them, it widens the `shared` ones too.
pub(crate) fn with_new_columns(
    target: Target,
    new: Vec<Field>,
    shared: Vec<Field>,
    new_columns: NewColumns,
    case: Case,
) -> Result<Target> {
    let name = target.table.name().clone();
    match (new_columns, new.first()) {
        (NewColumns::Fail, Some(field)) => Err(Error::invalid(format!(
            "the source has a column `{}` that `{name}` lacks; set the task's `new_columns` to \"add\" or \"ignore\"",
            field.name(),
        ))),
        (NewColumns::Fail | NewColumns::Ignore, _) => Ok(target),
        (NewColumns::Add, _) => {
            let schema_id = target.table.metadata().current_schema_id();
            let target = evolved(target, &[new, shared].concat(), case)?;
            if target.table.metadata().current_schema_id() != schema_id && !allows_evolution(&target.table)? {
                return Err(Error::invalid(format!(
                    "`{name}` needs a new schema, and its `{EVOLUTION_PROPERTY}` is false"
                )));
            }
            Ok(target)
        }
    }
}

pub(crate) async fn source_query(binder: &mut Binder, sql: &Sql) -> Result<Relation> {
    let parsed = sql.parse()?;
    let Statement::Query(query) = &parsed.tree else { return Err(Error::invalid("it must be a query")) };
    binder.bind(&parsed).await?;
    let mut rows = binder.analyzer.query(query)?;
    rows.outputs.retain(|output| !output.is_hidden);
    Ok(rows)
}

/// The query's columns under their written names, and in Iceberg's types where they have one.
fn seen_schema(binder: &Binder, query: &Relation) -> Result<SchemaRef> {
    let mut fields: Vec<Field> = Vec::new();
    for output in &query.outputs {
        let named = output.field();
        if fields.iter().any(|earlier| binder.scope.case.same(earlier.name(), named.name())) {
            return Err(Error::invalid(format!("`source` has two columns named `{}`", named.name())));
        }
        fields.push(
            iceberg_field(&named, &mut FieldIds::default()).and_then(|field| arrow_field(&field)).unwrap_or(named),
        );
    }
    Ok(Arc::new(Schema::new(fields)))
}

fn is_column(target: &Target, name: &str, case: Case) -> bool {
    target.table.schema().as_struct().fields().iter().any(|column| case.same(&column.name, name))
}

struct Opener<'a> {
    binder: &'a Binder,
    logic: &'a ComponentLogic,
    guest: &'a Guest,
    run_id: &'a str,
    query: &'a Relation,
    source: SchemaRef,
}

impl Opener<'_> {
    async fn open(&self, target: &Target) -> Result<ComponentDecider> {
        let scope = &self.binder.scope;
        let context = TaskContext {
            source: self.source.clone(),
            target: arrow_schema(target.table.schema().as_struct().fields())?,
            keys: self.keys(target)?,
            config: self.logic.config.to_string(),
            run_id: self.run_id.into(),
            run_timestamp_micros: scope.now.timestamp_micros(),
            case_sensitive: scope.case == Case::Sensitive,
            reads_changes: self.binder.tracked.as_ref().is_some_and(|tracked| tracked.interval.has_change_types()),
        };
        let source = self.query.schema();
        ComponentDecider::open(self.guest, context, source, self.logic.keeps_rejects, scope.workers).await
    }

    fn keys(&self, target: &Target) -> Result<Vec<(usize, usize)>> {
        let source: Vec<_> = self.source.fields().iter().map(|field| field.name()).collect();
        let own: Vec<_> = target.table.schema().as_struct().fields().iter().map(|field| &field.name).collect();
        let index = |key: &String, names: &[&String], side: &str| {
            let missing = || format!("`on` names `{key}`, and the {side} has no such column{}", suggestion(key, names));
            self.binder
                .scope
                .case
                .position(key, names)
                .ok_or_else(|| Error::new(ErrorKind::NotFound, missing()).with_missing(key))
        };
        self.logic.on.iter().map(|key| Ok((index(key, &source, "source")?, index(key, &own, "target")?))).collect()
    }

    /// The source columns that would be lost: the component copies rows, and neither reads these nor has a place for them.
    fn new_columns(&self, target: &Target, plan: &Plan) -> Vec<Field> {
        let case = self.binder.scope.case;
        let is_used = |column: usize| {
            plan.source_columns.contains(&column) || plan.copied_columns.iter().any(|(from, _)| *from == column)
        };
        let is_known =
            |name: &str| is_column(target, name, case) || feed::fields().iter().any(|own| case.same(&own.name, name));
        let fields = self.source.fields().iter().enumerate().filter(|_| !plan.copied_columns.is_empty());
        fields
            .filter(|(column, field)| !is_used(*column) && !is_known(field.name()))
            .map(|(_, field)| field.as_ref().clone())
            .collect()
    }
}

fn merge(
    binder: &Binder,
    columns: &Columns,
    logic: &ComponentLogic,
    source: Relation,
    keys: &[(usize, usize)],
    decider: ComponentDecider,
) -> Result<Merge> {
    let sides = Sides::new(source.columns(), columns_of(columns.all())?);
    let mut conditions = Vec::new();
    for (from, to) in keys {
        check_key(&source.outputs[*from].field(), &columns.field(&[*to])?)?;
        let both = vec![sides.column(Input::Target(*to)), sides.column(Input::Source(*from))];
        conditions.push(binder.analyzer.call("=", both).map_err(|error| error.context("`on`"))?);
    }
    let mut filters = Vec::new();
    for (column, value) in &decider.plan.target_filters {
        let column = sides.column(Input::Target(*column));
        let value = Expr::literal(Reader::new(value)?.get(0).owned(), column.data_type().clone());
        filters.push(column.compare(Comparison::Same, &value));
    }
    conditions.extend(filters.clone());
    let join = Join::new(&Expr::all(conditions), &sides, columns.all())?;
    if join.residual.is_some() {
        return Err(Error::invalid("`on` names a column whose types in the source and the target cannot be compared"));
    }
    let order = order(binder, logic, &source, &sides).map_err(|error| error.context("`order_by`"))?;
    let order = if decider.plan.takes_repeats { order } else { Vec::new() };
    let target_fields = columns.all().into();
    // The rows that its filters leave out take no part at all.
    let lone_targets = decider.plan.takes_unmatched_target.then(|| sides.target_filter(&filters, columns.all()));
    let decider = Arc::new(decider.with_target_filter(sides.formula(Expr::all(filters))?));
    Ok(Merge {
        source,
        target_fields,
        join,
        order,
        lone_targets,
        decider,
        offers_latest: binder.reads_interval(),
        held_bytes: binder.tracked().and_then(|tracked| tracked.interval.held_bytes()),
    })
}

/// A key that changes when it is stored would never find its row again, and would be inserted by every run.
fn check_key(source: &Field, target: &Field) -> Result<()> {
    let from = Type::of(source)?;
    let to = Type::of(target)?;
    let is_exact = |own: &Type| own.is_integral() || own.is_decimal();
    let is_kept = match (&from, &to) {
        (Type::Null, _) | (Type::Float, Type::Double) => true,
        _ if from.is_date_or_timestamp() && to.is_timestamp() => to.has_nanoseconds() || !from.has_nanoseconds(),
        _ if is_exact(&from) && is_exact(&to) => from.scale() <= to.scale(),
        _ => source.data_type() == target.data_type() || (from.is_nested() && to.is_nested()),
    };
    let name = target.name();
    let from = type_name(source);
    let to = type_name(target);
    let unfit = || {
        Error::invalid(format!(
            "`on` names `{name}`, which is {from} in the source and {to} in the target; CAST it in the task's `source`"
        ))
    };
    if is_kept { Ok(()) } else { Err(unfit()) }
}

/// `order_by`, and then a change feed's own order, which a query may have disturbed.
fn order(binder: &Binder, logic: &ComponentLogic, source: &Relation, sides: &Sides) -> Result<Vec<Formula>> {
    let mut order = binder.terms(&logic.order_by, &source.outputs)?;
    let column = |name: &str| source.outputs.iter().find(|output| binder.scope.case.same(&output.name, name));
    if let (Some(version), Some(change)) = (column(feed::COMMIT_VERSION), column(feed::CHANGE_TYPE)) {
        order.extend([version.expr(), adds_a_row(&binder.analyzer.cast(&change.expr(), &Type::String)?)]);
    }
    order.into_iter().map(|expr| sides.formula(expr)).collect()
}
