//! A whole query: its body, its order and its limit.

use std::collections::HashMap;

use super::Analyzer;
use super::scope::Clause;
use super::select::ordinal;
use super::windows::sort_key;
use crate::Result;
use crate::expr::Column;
use crate::plan::SortKey;
use crate::relation::{Output, Relation};
use crate::syntax::ast::{self, Body, Form};

impl Analyzer {
    pub fn query(&mut self, query: &ast::Query) -> Result<Relation> {
        let outer = self.common_tables.len();
        let rows = self.scoped(|analyzer| analyzer.query_in_scope(query));
        self.common_tables.truncate(outer);
        rows?.within_limits()
    }

    fn query_in_scope(&mut self, query: &ast::Query) -> Result<Relation> {
        self.with(&query.with)?;
        let mut rows = match &query.body {
            Body::Select(select) => self.select(select, &query.order)?,
            other => {
                let rows = self.body(other)?;
                self.scope.enter(Clause::Other("in this ORDER BY"), vec![rows.outputs.clone()]);
                let keys = self.order(&query.order, &rows.outputs)?;
                let values: Vec<_> = keys.iter().map(|key| key.value.clone()).collect();
                Relation { plan: self.provide(&rows.plan, &values)?.sort(keys), ..rows }
            }
        };
        rows.outputs.retain(|output| !output.is_hidden);
        let skip = query.offset.as_ref().map(|rows| self.count(rows)).transpose()?;
        let fetch = query.limit.as_ref().map(|rows| self.count(rows)).transpose()?;
        if skip.is_some() || fetch.is_some() {
            rows.plan = rows.plan.limit(skip.unwrap_or(0), fetch);
        }
        Ok(with_a_column_for_each_name(rows))
    }

    pub(super) fn body(&mut self, body: &Body) -> Result<Relation> {
        self.scoped(|analyzer| match body {
            Body::Select(select) => analyzer.select(select, &[]),
            Body::Relation(relation) => analyzer.relation(relation),
            Body::Operations(first, rest) => analyzer.set_operations(first, rest),
        })
    }

    /// The keys of `ORDER BY`, which may also be positions among the outputs, or `ALL` of them.
    pub(super) fn order(&mut self, items: &[ast::SortItem], outputs: &[Output]) -> Result<Vec<SortKey>> {
        let outputs: Vec<_> = outputs.iter().filter(|output| !output.is_hidden).collect();
        if let [only] = items
            && self.is_all(&only.value)?
        {
            return outputs.iter().map(|output| sort_key(only, output.expr())).collect();
        }
        let key = |item: &ast::SortItem| {
            let value = match ordinal(&item.value, &outputs)? {
                Some(output) => output.expr(),
                None => self.expression(&item.value)?,
            };
            sort_key(item, value)
        };
        items.iter().map(key).collect()
    }

    /// Whether it is the word `ALL`, and no column has that name.
    pub(super) fn is_all(&self, value: &ast::Expr) -> Result<bool> {
        match &value.form {
            Form::Name(parts) if parts.len() == 1 && parts[0].eq_ignore_ascii_case("all") => {
                Ok(self.find(parts)?.is_none())
            }
            _ => Ok(false),
        }
    }
}

/// After `SELECT x AS a, x AS b`, a grouping set or a `PIVOT` may take `a` and leave `b`.
fn with_a_column_for_each_name(mut rows: Relation) -> Relation {
    let mut first_names = HashMap::new();
    let mut copies = Vec::new();
    for output in &mut rows.outputs {
        let first_name = first_names.entry(output.column.clone()).or_insert_with(|| output.lower_case.clone());
        if *first_name != output.lower_case {
            let copy = Column::new(&*output.name, output.column.data_type().clone());
            copies.push((copy.clone(), output.expr()));
            output.column = copy;
        }
    }
    Relation { plan: rows.plan.extend(copies), ..rows }
}
