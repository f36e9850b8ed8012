//! The second reading of a statement: puts it in the form that DataFusion plans rightly, and refuses the clauses
//! that DataFusion would pass over.

use std::ops::ControlFlow;

use sqlparser::ast::{
    Expr, Function, GroupByExpr, GroupByWithModifier, Ident, NamedWindowDefinition, NamedWindowExpr, ObjectName, Query,
    Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, SetOperator, SetQuantifier, TableAlias, TableFactor,
    VisitorMut, WindowType, visit_expressions, visit_expressions_mut,
};

use super::context::RELATION_PREFIX;
use super::{Analyzer, calls, factors, using};
use crate::column_names::numbered_if_shared;
use crate::{Error, Result};

pub(super) struct Rewriter<'a> {
    analyzer: &'a mut Analyzer,
}

pub(super) fn flow(result: Result<()>) -> ControlFlow<Error> {
    result.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

/// DataFusion passes over `WITH ROLLUP` and its like, so they are respelt as `ROLLUP (...)`.
fn apply_grouping_modifiers(group_by: &mut GroupByExpr) -> Result<()> {
    let (GroupByExpr::Expressions(_, modifiers) | GroupByExpr::All(modifiers)) = group_by;
    let modifiers = std::mem::take(modifiers);
    let singly = |keys: &mut Vec<Expr>| keys.drain(..).map(|key| vec![key]).collect();
    match (group_by, &modifiers[..]) {
        (_, []) => {}
        (GroupByExpr::Expressions(keys, _), [GroupByWithModifier::Rollup]) => *keys = vec![Expr::Rollup(singly(keys))],
        (GroupByExpr::Expressions(keys, _), [GroupByWithModifier::Cube]) => *keys = vec![Expr::Cube(singly(keys))],
        (GroupByExpr::Expressions(keys, _), [GroupByWithModifier::GroupingSets(sets)]) => *keys = vec![sets.clone()],
        (_, [.., other]) => return Err(Error::unsupported(format!("`{other}` here"))),
    }
    Ok(())
}

fn refuse_any(clauses: &[(&str, bool)]) -> Result<()> {
    clauses.iter().find(|(_, is_present)| *is_present).map_or(Ok(()), |(clause, _)| Err(Error::unsupported(clause)))
}

impl<'a> Rewriter<'a> {
    pub fn new(analyzer: &'a mut Analyzer) -> Self {
        Self { analyzer }
    }

    /// How many of a column's leading `parts` name the catalog and the namespace of the table that follows them.
    fn namespace_length(&self, parts: &[&str]) -> Result<usize> {
        let case = self.analyzer.case;
        let lengths = self.analyzer.tables.iter().flat_map(|name| {
            let full: Vec<&str> = [name.catalog.as_str()]
                .into_iter()
                .chain(name.namespace.split('.'))
                .chain([name.name.as_str()])
                .collect();
            let starts_with =
                |prefix: &[&str]| prefix.len() <= parts.len() && prefix.iter().zip(parts).all(|(a, b)| case.same(a, b));
            [&full[..], &full[1..]].into_iter().find(|prefix| starts_with(prefix)).map(|prefix| prefix.len() - 1)
        });
        let length = lengths.max().unwrap_or(0);
        // Without its namespace, the name must still mean the same table.
        let names = self.analyzer.tables.iter().map(|table| &table.name).chain(&self.analyzer.table_aliases);
        if length > 0 && names.filter(|name| case.same(name, parts[length])).count() > 1 {
            let error = Error::unsupported(format!(
                "`{}` before a column, while another table is called `{}`,",
                parts[..=length].join("."),
                parts[length]
            ));
            return Err(error.advise("give the tables aliases"));
        }
        Ok(length)
    }

    fn name_columns(&self, select: &mut Select) -> Result<()> {
        let name_of = |item: &SelectItem| match item {
            SelectItem::ExprWithAlias { alias, .. } => Some(alias.value.clone()),
            SelectItem::UnnamedExpr(expr) => Some(calls::own_name(expr).unwrap_or_else(|| expr.to_string())),
            _ => None,
        };
        let names: Vec<_> = select.projection.iter().map(name_of).collect();
        let has_wildcard = names.contains(&None);
        for (index, item) in select.projection.iter_mut().enumerate() {
            match (&mut *item, numbered_if_shared(&names, index)) {
                (SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), _), _) => {
                    let parts: Vec<_> =
                        table.0.iter().filter_map(|part| Some(part.as_ident()?.value.as_str())).collect();
                    if select.from.iter().any(using::merges_keys) {
                        return Err(Error::unsupported(format!("`{table}.*` over a join with USING or NATURAL"))
                            .advise("join with ON"));
                    }
                    let length = self.namespace_length(&parts)?;
                    table.0.drain(..length);
                }
                (SelectItem::UnnamedExpr(Expr::Identifier(_)), _) if has_wildcard => {}
                (SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }, Some(alias)) => {
                    *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias: Ident::with_quote('`', alias) };
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// DataFusion knows the names of windows only in the select list.
fn spell_out_windows(Select { qualify, named_window, .. }: &mut Select) {
    // A subquery's windows have names of their own.
    let is_subquery = |expr: &Expr| matches!(expr, Expr::Subquery(_) | Expr::InSubquery { .. } | Expr::Exists { .. });
    if visit_expressions(
        qualify,
        |expr| if is_subquery(expr) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) },
    )
    .is_break()
    {
        return;
    }
    _ = visit_expressions_mut(qualify, |expr| {
        if let Expr::Function(Function { over: Some(window), .. }) = expr
            && let WindowType::NamedWindow(name) = window
            && let Some(NamedWindowDefinition(_, NamedWindowExpr::WindowSpec(spec))) =
                named_window.iter().find(|known| known.0.value.eq_ignore_ascii_case(&name.value))
        {
            *window = WindowType::WindowSpec(spec.clone());
        }
        ControlFlow::<()>::Continue(())
    });
}

/// DataFusion drops or keeps all copies of a row, where these count them.
fn counts_duplicates(body: &SetExpr) -> bool {
    let SetExpr::SetOperation { left, op, set_quantifier, right } = body else { return false };
    (*op != SetOperator::Union && *set_quantifier == SetQuantifier::All)
        || counts_duplicates(left)
        || counts_duplicates(right)
}

impl VisitorMut for Rewriter<'_> {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        flow(refuse_any(&[
            ("WITH RECURSIVE", query.with.as_ref().is_some_and(|with| with.recursive)),
            ("EXCEPT ALL or INTERSECT ALL", counts_duplicates(&query.body)),
            ("FETCH", query.fetch.is_some()),
            ("FOR", !query.locks.is_empty() || query.for_clause.is_some()),
            ("SETTINGS", query.settings.is_some()),
            ("FORMAT", query.format_clause.is_some()),
            ("the pipe operator", !query.pipe_operators.is_empty()),
        ]))
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        flow(query.with.iter_mut().flat_map(|with| &mut with.cte_tables).try_for_each(factors::as_factor))
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        flow(self.name_columns(select))?;
        spell_out_windows(select);
        flow(apply_grouping_modifiers(&mut select.group_by))?;
        flow(select.from.iter_mut().try_for_each(using::bracket))?;
        flow(refuse_any(&[
            ("SELECT INTO", select.into.is_some()),
            ("LATERAL VIEW", !select.lateral_views.is_empty()),
            ("PREWHERE", select.prewhere.is_some()),
            ("CONNECT BY", !select.connect_by.is_empty()),
            ("DISTRIBUTE BY", !select.distribute_by.is_empty()),
            ("EXCLUDE", select.exclude.is_some()),
        ]))
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        if let TableFactor::Table { name, alias, args, version, .. } = factor
            && let Some(first) = name.0.first().and_then(|part| part.as_ident())
            && let Some(number) = self.analyzer.relations.get(&first.span.start)
            && let Some(last) = name.0.last().and_then(|part| part.as_ident())
        {
            alias.get_or_insert_with(|| TableAlias {
                explicit: true,
                name: last.clone(),
                columns: Vec::new(),
                at: None,
            });
            *name = ObjectName::from(vec![Ident::new(format!("{RELATION_PREFIX}{number}"))]);
            *args = None;
            *version = None;
        }
        ControlFlow::Continue(())
    }

    fn post_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        flow(if let TableFactor::NestedJoin { table_with_joins, .. } = factor {
            using::bracket(table_with_joins)
        } else {
            Ok(())
        })
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        if let Expr::CompoundIdentifier(parts) = expr {
            let names: Vec<_> = parts.iter().map(|part| part.value.as_str()).collect();
            let length = self.namespace_length(&names[..names.len().saturating_sub(1)]);
            flow(length.map(|length| _ = parts.drain(..length)))?;
        }
        flow(calls::rewrite(expr, &mut self.analyzer.spelling, self.analyzer.now))
    }
}
