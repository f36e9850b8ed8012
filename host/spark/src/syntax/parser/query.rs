//! Queries, down to their `FROM` clauses.

use std::sync::Arc;

use super::Parser;
use super::call::over;
use super::expression::{expression, sort_items};
use super::grouping::grouping;
use super::relation::{from_clause, inline_table, table};
use super::words::{identifier, list, number, one_or_list, parenthesized, separated};
use crate::Result;
use crate::syntax::ast::{
    Alias, Body, CommonTable, Expr, Form, Item, Query, Relation, Select, SetKind, SetOperator, SortItem, Source, With,
};

/// What may follow a whole `SELECT`.
const AFTER_SELECT: &[&str] =
    &["UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER BY", "SORT BY", "CLUSTER BY", "DISTRIBUTE BY", "LIMIT", "OFFSET"];
const CLAUSES: &[&str] = &["FROM", "SELECT", "WHERE", "GROUP BY", "HAVING", "WINDOW", "QUALIFY", "LATERAL VIEW"];

/// Whether a query begins so far ahead. `((SELECT 1) + 2)` begins as one, and is none.
pub(super) fn is_query_ahead(parser: &Parser<'_>, mut ahead: usize) -> bool {
    while parser.is_ahead(ahead, "(") {
        let after = parser.past_parentheses(ahead);
        if !parser.is_ahead(after, ")")
            && !parser.is_any_ahead(after, AFTER_SELECT)
            && *parser.peek(after) != crate::syntax::lexer::Kind::End
        {
            return false;
        }
        ahead += 1;
    }
    let is_column = parser.is_any_ahead(ahead + 1, &[",", ")", ".", "[", "=", "<", ">", "IS", "IN"]);
    parser.is_any_ahead(ahead, &["SELECT", "WITH", "FROM", "VALUES", "TABLE"]) && !is_column
}

pub(super) fn subquery(parser: &mut Parser<'_>) -> Result<Box<Query>> {
    parenthesized(parser, query).map(Box::new)
}

pub fn query(parser: &mut Parser<'_>) -> Result<Query> {
    parser.nested(|parser| {
        let outer = parser.common_tables.len();
        let with = with(parser)?;
        let query = query_after(parser, with);
        parser.common_tables.truncate(outer);
        query
    })
}

/// Its tables may be named from here on.
pub(super) fn with(parser: &mut Parser<'_>) -> Result<With> {
    if !parser.words("WITH") {
        return Ok(With::default());
    }
    let is_recursive = !parser.is_any_ahead(1, &["AS", "("]) && parser.words("RECURSIVE");
    let tables = separated(parser, ",", |parser| {
        let name = identifier(parser)?;
        let columns = if parser.at("(") && !is_query_ahead(parser, 1) { list(parser, identifier)? } else { Vec::new() };
        let max_levels = parser.after("MAX RECURSION LEVEL", number)?;
        parser.words("AS");
        parser.common_tables.extend(is_recursive.then(|| name.clone()));
        let query = *subquery(parser)?;
        parser.common_tables.push(name.clone());
        Ok(CommonTable { alias: Alias { name, columns }, max_levels, query })
    })?;
    Ok(With { is_recursive, tables })
}

pub(super) fn query_after(parser: &mut Parser<'_>, with: With) -> Result<Query> {
    let at = parser.here();
    let mut body =
        operations(parser, &["UNION", "EXCEPT", "MINUS"], |parser| operations(parser, &["INTERSECT"], operand))?;
    let mut order = parser.after("ORDER BY", sort_items)?.unwrap_or_default();
    // These ask for less than a whole order, so one serves them all.
    if let Some(keys) = parser.after("CLUSTER BY", |parser| separated(parser, ",", expression))? {
        order.extend(keys.into_iter().map(|value| SortItem { value, descending: false, nulls_first: true }));
    }
    parser.after("DISTRIBUTE BY", |parser| separated(parser, ",", expression))?;
    order.extend(parser.after("SORT BY", sort_items)?.unwrap_or_default());
    if let Body::Select(select) = &mut body {
        windows(parser, select)?;
    }
    let limit = if parser.words("LIMIT ALL") { None } else { parser.after("LIMIT", expression)? };
    let offset = parser.after("OFFSET", expression)?;
    if parser.is_any_ahead(0, &["FOR UPDATE", "FOR SHARE", "FETCH"]) {
        return Err(parser.refuse(""));
    }
    Ok(Query { at, with, body, order, limit, offset })
}

fn operations(parser: &mut Parser<'_>, words: &[&str], operand: fn(&mut Parser<'_>) -> Result<Body>) -> Result<Body> {
    let first = operand(parser)?;
    let mut rest = Vec::new();
    while let Some(word) = parser.any_of(words) {
        let kind = match word {
            "UNION" => SetKind::Union,
            "INTERSECT" => SetKind::Intersect,
            _ => SetKind::Except,
        };
        let is_all = parser.any_of(&["ALL", "DISTINCT"]) == Some("ALL");
        rest.push((SetOperator { kind, is_all }, operand(parser)?));
    }
    Ok(if rest.is_empty() { first } else { Body::Operations(first.into(), rest) })
}

fn operand(parser: &mut Parser<'_>) -> Result<Body> {
    let relation = if parser.at("(") {
        Relation { source: Source::Query(subquery(parser)?), steps: Vec::new() }
    } else if parser.words("TABLE") {
        Relation { source: table(parser)?, steps: Vec::new() }
    } else if parser.words("VALUES") {
        inline_table(parser)?
    } else {
        return select(parser).map(|select| Body::Select(select.into()));
    };
    Ok(Body::Relation(relation.into()))
}

fn select(parser: &mut Parser<'_>) -> Result<Select> {
    let mut select = Select { from: parser.after("FROM", from_clause)?, ..Select::default() };
    if select.from.is_some() && !parser.at("SELECT") {
        let all = Expr { form: Form::Star { of: Vec::new(), except: Vec::new() }, at: parser.here() };
        return Ok(Select { items: vec![Item { value: all, aliases: Vec::new() }], ..select });
    }
    parser.require("SELECT")?;
    if parser.at("TRANSFORM (") && parser.is_any_ahead(parser.past_parentheses(1), &["USING", "ROW FORMAT"]) {
        return Err(parser.refuse("SELECT"));
    }
    select.is_distinct =
        !parser.is_any_ahead(1, &[",", "FROM"]) && parser.any_of(&["DISTINCT", "ALL"]) == Some("DISTINCT");
    select.items = separated(parser, ",", item)?;
    if select.from.is_none() {
        select.from = parser.after("FROM", from_clause)?;
    }
    if parser.at("LATERAL VIEW") {
        return Err(parser.refuse("with no FROM before it,"));
    }
    select.filter = parser.after("WHERE", expression)?;
    select.grouping = parser.after("GROUP BY", grouping)?;
    select.having = parser.after("HAVING", expression)?;
    windows(parser, &mut select)?;
    select.qualify = parser.after("QUALIFY", expression)?;
    Ok(select)
}

fn windows(parser: &mut Parser<'_>, select: &mut Select) -> Result<()> {
    let named = |parser: &mut Parser<'_>| {
        let name = identifier(parser)?;
        parser.require("AS")?;
        Ok((name, Arc::new(over(parser)?)))
    };
    select.windows.extend(parser.after("WINDOW", |parser| separated(parser, ",", named))?.unwrap_or_default());
    Ok(())
}

/// Whether a name follows that is no keyword, and so is an alias with no `AS`.
pub(super) fn at_bare_alias(parser: &Parser<'_>, other_keywords: &[&str]) -> bool {
    let is_keyword = [AFTER_SELECT, CLAUSES, other_keywords].iter().any(|keywords| parser.is_any_ahead(0, keywords));
    parser.is_name_ahead(0) && (!is_keyword || parser.is_any_ahead(1, &[",", ")"]))
}

pub(super) fn item(parser: &mut Parser<'_>) -> Result<Item> {
    let value = expression(parser)?;
    let has_alias =
        parser.words("AS") || at_bare_alias(parser, &["FOR"]) || (parser.at("(") && parser.is_name_ahead(1));
    Ok(Item { value, aliases: if has_alias { one_or_list(parser, identifier)? } else { Vec::new() } })
}
