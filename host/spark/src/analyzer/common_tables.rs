//! `WITH`.

use super::Analyzer;
use crate::expr::Column;
use crate::plan::{JoinKind, Operator, Plan};
use crate::relation::Relation;
use crate::syntax::ast::{self, Body, SetKind, SetOperator};
use crate::types::Type;
use crate::types::coercion::{Widening, common};
use crate::{Error, Result};

const DEFAULT_MAX_LEVELS: usize = 100;

pub(super) struct CommonTable {
    name: String,
    /// A recursive one has none until its first part is known.
    rows: Option<Relation>,
}

impl Analyzer {
    /// Its tables may be named from here on.
    pub fn with(&mut self, with: &ast::With) -> Result<()> {
        let outer = self.common_tables.len();
        for table in &with.tables {
            let name = table.alias.name.clone();
            if self.common_tables[outer..].iter().any(|earlier| self.environment.case.same(&earlier.name, &name)) {
                return Err(Error::invalid(format!("WITH defines `{name}` twice")));
            }
            let rows = if with.is_recursive { self.recursive(table)? } else { self.query(&table.query)? };
            let rows = self.aliased(rows, &table.alias)?;
            self.common_tables.push(CommonTable { name, rows: Some(Relation { plan: rows.plan.shared(), ..rows }) });
        }
        Ok(())
    }

    pub(super) fn common_table(&self, name: &[String]) -> Result<Option<Relation>> {
        let is_named = |table: &&CommonTable| matches!(name, [only] if self.environment.case.same(&table.name, only));
        let Some(table) = self.common_tables.iter().rfind(is_named) else { return Ok(None) };
        let early =
            || Error::invalid(format!("`{}` can read itself only after the last UNION ALL of its query", table.name));
        table.rows.as_ref().map(|rows| Some(rows.fresh())).ok_or_else(early)
    }

    fn recursive(&mut self, table: &ast::CommonTable) -> Result<Relation> {
        let own = self.common_tables.len();
        self.common_tables.push(CommonTable { name: table.alias.name.clone(), rows: None });
        let rows = self.recursion(table, &table.query, own);
        self.common_tables.truncate(own);
        rows
    }

    fn recursion(&mut self, table: &ast::CommonTable, query: &ast::Query, own: usize) -> Result<Relation> {
        let is_bare = query.order.is_empty() && query.limit.is_none() && query.offset.is_none();
        let (first, earlier, last) = match &query.body {
            Body::Operations(first, rest) if is_bare && let Some(((operator, last), earlier)) = rest.split_last() => {
                if *operator != (SetOperator { kind: SetKind::Union, is_all: true }) {
                    return self.query(query);
                }
                (first, earlier, last)
            }
            Body::Relation(inner)
                if is_bare
                    && inner.steps.is_empty()
                    && let ast::Source::Query(inner) = &inner.source =>
            {
                self.with(&query.with)?;
                return self.recursion(table, inner, own);
            }
            _ => return self.query(query),
        };
        self.with(&query.with)?;
        let start = self.set_operations(first, earlier)?;
        let start = self.aliased(start, &table.alias)?.fresh();
        let marker = Column::new("__recursion", Type::Null);
        let copies = || start.columns().iter().map(Column::fresh).collect();
        let previous = Plan::new(Operator::Previous { marker: marker.clone() }, Vec::new(), copies());
        self.common_tables[own].rows =
            Some(Relation::from(previous).qualified(std::slice::from_ref(&table.alias.name)));
        let step = self.body(last)?;
        if !step.plan.outer().contains(&marker) {
            return self.union(vec![start, step]);
        }
        check_step(&step.plan, &marker)?;
        let mut values = Vec::new();
        for (column, next) in start.columns().iter().zip(self.alike(&start, &step)?) {
            if common(column.data_type(), next.data_type(), Widening::Text).as_ref() != Some(column.data_type()) {
                return Err(Error::invalid(format!(
                    "`{}` starts as {}, and goes on as {}",
                    column.name(),
                    column.data_type(),
                    next.data_type()
                )));
            }
            values.push((column.fresh(), self.cast(&next.expr(), column.data_type())?));
        }
        let operator = Operator::Recursion { marker, max_levels: table.max_levels.unwrap_or(DEFAULT_MAX_LEVELS) };
        Ok(Plan::new(operator, vec![start.plan.clone(), step.plan.project(values)], copies()).into())
    }
}

/// Each level is computed from the last one alone, which is right only for steps that treat each row by itself.
fn check_step(step: &Plan, marker: &Column) -> Result<()> {
    let mut reads = 0;
    let mut is_aggregated = false;
    let mut is_optional = false;
    step.for_each_node(&mut |node| {
        reads += usize::from(matches!(node.operator(), Operator::Previous { marker: own } if own == marker));
        let has_calls = matches!(node.operator(), Operator::Aggregate { calls, .. } if !calls.is_empty());
        is_aggregated |= has_calls && node.outer().contains(marker);
        is_optional |= optional_sides(node).iter().any(|side| side.outer().contains(marker));
    });
    if is_optional {
        return Err(Error::invalid(
            "a recursive query cannot read itself on the side of a join that may have no match",
        ));
    }
    if reads > 1 || is_aggregated {
        return Err(Error::unsupported("a recursive query that aggregates itself, or reads itself twice,"));
    }
    Ok(())
}

fn optional_sides(node: &Plan) -> &[Plan] {
    match node.operator() {
        Operator::Join { kind: JoinKind::Left | JoinKind::Anti, .. } => &node.inputs()[1..],
        Operator::Join { kind: JoinKind::Right, .. } => &node.inputs()[..1],
        Operator::Join { kind: JoinKind::Full, .. } => node.inputs(),
        _ => &[],
    }
}
