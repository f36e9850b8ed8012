//! `AUTO CDC INTO`. Its parts are kept as text, since a component's config gives the same parts that way.

use serac_core::spec::Events;

use super::Parser;
use super::expression::expression;
use super::words::{identifier, list, loose_list, name, number, separated};
use crate::Result;
use crate::syntax::ast::{AutoCdc, Statement};
use crate::syntax::lexer::Kind;

pub(super) fn statement(parser: &mut Parser<'_>) -> Result<Statement> {
    let target = name(parser)?;
    parser.require("FROM")?;
    let (source, alias) = source(parser)?;
    parser.require("KEYS")?;
    let keys = list(parser, identifier)?;

    let mut events = Events { alias, ..Events::default() };
    events.ignore_null_updates = parser.words("IGNORE NULL UPDATES");
    if events.ignore_null_updates && parser.at("ON") {
        return Err(parser.refuse("IGNORE NULL UPDATES"));
    }
    events.delete_when = parser.after("APPLY AS DELETE WHEN", expression_text)?;
    events.truncate_when = parser.after("APPLY AS TRUNCATE WHEN", expression_text)?;
    parser.require("SEQUENCE BY")?;
    events.sequence_by = separated(parser, ",", expression_text)?;
    if parser.words("COLUMNS") {
        (events.columns, events.except_columns) = chosen_columns(parser)?;
    }
    events.scd_type = parser.after("STORED AS SCD TYPE", number)?;
    if parser.words("TRACK HISTORY ON") {
        (events.track_history_on, events.track_history_except) = chosen_columns(parser)?;
    }
    Ok(Statement::AutoCdc(Box::new(AutoCdc { target, source, keys, events })))
}

/// The text of the relation, and the name that it goes by.
fn source(parser: &mut Parser<'_>) -> Result<(String, Option<String>)> {
    // Every source of a task is a stream.
    if !parser.is_any_ahead(1, &["KEYS (", "."]) {
        parser.words("STREAM");
    }
    let start = parser.index;
    // The relation's own parser would take KEYS for an alias.
    while !parser.is_done() && (parser.index == start || !parser.at("KEYS (")) {
        parser.index += if parser.at("(") { parser.past_parentheses(0) } else { 1 };
    }
    parser.index = parser.index.min(parser.sql.tokens.len());
    let relation = parser.sql.part(&parser.sql.tokens[start..parser.index]);
    relation.read(super::relation::from_clause)?;
    let alias = relation.tokens.iter().rev().find_map(|token| match &token.kind {
        Kind::Word(word) | Kind::Quoted(word) => Some(word.clone()),
        _ => None,
    });
    Ok((relation.text().into(), alias))
}

fn expression_text(parser: &mut Parser<'_>) -> Result<String> {
    let start = parser.index;
    expression(parser)?;
    Ok(parser.sql.part(&parser.sql.tokens[start..parser.index]).text().into())
}

/// The columns that are named, or those that `*` leaves out.
fn chosen_columns(parser: &mut Parser<'_>) -> Result<(Option<Vec<String>>, Vec<String>)> {
    if !parser.words("*") {
        return Ok((Some(loose_list(parser, identifier)?), Vec::new()));
    }
    Ok((None, parser.after("EXCEPT", |parser| list(parser, identifier))?.unwrap_or_default()))
}
