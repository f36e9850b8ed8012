//! What a `FROM` clause holds.

use std::sync::Arc;

use super::Parser;
use super::call::argument;
use super::expression::{expression, text, value};
use super::query::{at_bare_alias, is_query_ahead, item, subquery};
use super::words::{identifier, list, list_or_none, name, one_or_list, parenthesized, separated, string};
use crate::Result;
use crate::syntax::ast::{
    Alias, Criteria, Expr, Form, Join, JoinKind, Relation, Source, Step, TableReference, Unpivot, Version,
};
use crate::syntax::lexer::Kind;
use crate::types::quoted;

const JOINS: &[(&str, JoinKind)] = &[
    ("JOIN", JoinKind::Inner),
    ("INNER JOIN", JoinKind::Inner),
    ("CROSS JOIN", JoinKind::Inner),
    ("LEFT JOIN", JoinKind::Left),
    ("LEFT OUTER JOIN", JoinKind::Left),
    ("RIGHT JOIN", JoinKind::Right),
    ("RIGHT OUTER JOIN", JoinKind::Right),
    ("FULL JOIN", JoinKind::Full),
    ("FULL OUTER JOIN", JoinKind::Full),
    ("SEMI JOIN", JoinKind::Semi),
    ("LEFT SEMI JOIN", JoinKind::Semi),
    ("ANTI JOIN", JoinKind::Anti),
    ("LEFT ANTI JOIN", JoinKind::Anti),
];
const AFTER_TABLE: &[&str] = &[
    "JOIN",
    "INNER",
    "CROSS",
    "LEFT",
    "RIGHT",
    "FULL",
    "SEMI",
    "ANTI",
    "NATURAL",
    "ON",
    "USING",
    "PIVOT (",
    "UNPIVOT (",
    "UNPIVOT INCLUDE",
    "UNPIVOT EXCLUDE",
    "TABLESAMPLE",
    "FOR",
    "FETCH",
    "LATERAL",
];

pub(super) fn from_clause(parser: &mut Parser<'_>) -> Result<Relation> {
    parser.words("LATERAL");
    let mut relation = factor(parser)?;
    while let Some(step) = step(parser)? {
        let may_have_alias = matches!(step, Step::Pivot { .. } | Step::Unpivot { .. });
        relation.steps.push(step);
        if may_have_alias {
            relation.steps.extend(alias(parser)?.map(Step::Alias));
        }
    }
    Ok(relation)
}

fn step(parser: &mut Parser<'_>) -> Result<Option<Step>> {
    if let Some(word) = parser.any_of(&["LATERAL VIEW", "PIVOT", "UNPIVOT"]) {
        let read = match word {
            "PIVOT" => pivot,
            "UNPIVOT" => unpivot,
            _ => lateral_view,
        };
        return read(parser).map(Some);
    }
    let is_natural = parser.words("NATURAL");
    if is_natural && parser.at("CROSS") {
        return Err(parser.expected("a join that has keys"));
    }
    let is_comma = !is_natural && parser.words(",");
    let kind = match JOINS.iter().find(|(phrase, _)| !is_comma && parser.words(phrase)) {
        Some((_, kind)) => *kind,
        None if is_comma => JoinKind::Inner,
        None if is_natural => return Err(parser.expected("JOIN")),
        None => return Ok(None),
    };
    let is_lateral = parser.words("LATERAL");
    let right = factor(parser)?;
    let criteria = match parser.any_of(if is_natural || is_comma { &[] } else { &["ON", "USING"] }) {
        Some("ON") => Criteria::On(expression(parser)?),
        Some(_) => Criteria::Using(list(parser, identifier)?),
        None if is_natural => Criteria::Natural,
        None => Criteria::None,
    };
    Ok(Some(Step::Join(Join { kind, is_lateral, right, criteria }.into())))
}

/// One table, query or list of rows, with its alias.
pub(super) fn factor(parser: &mut Parser<'_>) -> Result<Relation> {
    if parser.words("VALUES") {
        return inline_table(parser);
    }
    let mut relation = match parser.at("(") {
        true if is_query_ahead(parser, 1) => Relation { source: Source::Query(subquery(parser)?), steps: Vec::new() },
        true => parser.nested(|parser| parenthesized(parser, from_clause))?,
        false => Relation { source: table(parser)?, steps: Vec::new() },
    };
    if parser.at("TABLESAMPLE") {
        if !parser.is_ahead(3, "ROWS )") {
            return Err(parser.refuse("").advise("it works only with a number of ROWS. Filter by rand() or a hash"));
        }
        relation.steps.extend(parser.after("TABLESAMPLE (", expression)?.map(Step::Limit));
        parser.require("ROWS )")?;
    }
    if parser.at("WITH (") {
        return Err(parser.refuse("giving a table options by"));
    }
    relation.steps.extend(alias(parser)?.map(Step::Alias));
    Ok(relation)
}

/// What follows `VALUES`.
pub(super) fn inline_table(parser: &mut Parser<'_>) -> Result<Relation> {
    let source = Source::Values(separated(parser, ",", expression)?);
    Ok(Relation { source, steps: alias(parser)?.map(Step::Alias).into_iter().collect() })
}

fn alias(parser: &mut Parser<'_>) -> Result<Option<Alias>> {
    if parser.at("INSERT INTO") || parser.at("INSERT OVERWRITE") {
        return Err(parser.refuse("FROM before"));
    }
    if !parser.words("AS") && !at_bare_alias(parser, AFTER_TABLE) {
        return Ok(None);
    }
    let name = identifier(parser)?;
    Ok(Some(Alias { name, columns: if parser.at("(") { list(parser, identifier)? } else { Vec::new() } }))
}

pub(super) fn table(parser: &mut Parser<'_>) -> Result<Source> {
    let at = parser.here();
    if parser.at("STREAM") && parser.is_ahead(1, "(") {
        return Err(parser.refuse(""));
    }
    let mut name = name(parser)?;
    let mut arguments = parser.at("(").then(|| list_or_none(parser, table_argument)).transpose()?;
    if parser.words("CHANGES FROM") {
        let written = text(name.iter().map(|part| quoted(part)).collect::<Vec<_>>().join("."), at);
        arguments =
            Some([written, change_bound(parser)?].into_iter().chain(parser.after("TO", change_bound)?).collect());
        name = vec!["table_changes".into()];
    }
    let is_namesake = |known: &&String| matches!(&name[..], [only] if only.to_lowercase() == known.to_lowercase());
    let namesakes = parser.common_tables.iter().filter(is_namesake).cloned().collect();
    let reference = Arc::new(TableReference { at, name, arguments, version: version(parser)?, namesakes });
    parser.named.tables.push(reference.clone());
    Ok(Source::Table(reference))
}

fn table_argument(parser: &mut Parser<'_>) -> Result<Expr> {
    if parser.at("TABLE") { Err(parser.refuse("an argument that is a")) } else { argument(parser) }
}

fn change_bound(parser: &mut Parser<'_>) -> Result<Expr> {
    match (parser.any_of(&["VERSION", "TIMESTAMP"]), parser.peek(0)) {
        (Some("VERSION"), Kind::Number(..)) | (Some("TIMESTAMP"), Kind::Text(_)) => value(parser),
        _ => Err(parser.expected("VERSION and a number, or TIMESTAMP and a string")),
    }
}

fn version(parser: &mut Parser<'_>) -> Result<Option<Version<Expr>>> {
    if parser.is_ahead(2, "AS OF") {
        parser.words("FOR");
    }
    Ok(match parser.any_of(&["VERSION AS OF", "SYSTEM_VERSION AS OF", "TIMESTAMP AS OF", "SYSTEM_TIME AS OF"]) {
        Some(phrase) if phrase.contains("VERSION") => Some(Version::Named(value(parser)?)),
        Some(_) => Some(Version::Time(value(parser)?)),
        None => None,
    })
}

fn lateral_view(parser: &mut Parser<'_>) -> Result<Step> {
    let is_outer = parser.words("OUTER");
    let generator = expression(parser)?;
    // Spark takes `AS` for the name of a view that has none.
    let name = if parser.at("AS") && !parser.is_ahead(2, "AS") { String::new() } else { identifier(parser)? };
    let has_columns = parser.words("AS") || at_bare_alias(parser, AFTER_TABLE);
    let columns = if has_columns { separated(parser, ",", identifier)? } else { Vec::new() };
    Ok(Step::LateralView { generator, is_outer, alias: Alias { name, columns } })
}

fn column(parser: &mut Parser<'_>) -> Result<Expr> {
    Ok(Expr { at: parser.here(), form: Form::Name(name(parser)?) })
}

fn pivot(parser: &mut Parser<'_>) -> Result<Step> {
    parenthesized(parser, |parser| {
        let aggregates = separated(parser, ",", item)?;
        parser.require("FOR")?;
        let columns = one_or_list(parser, column)?;
        parser.require("IN")?;
        Ok(Step::Pivot { aggregates, columns, values: list(parser, item)? })
    })
}

fn unpivot(parser: &mut Parser<'_>) -> Result<Step> {
    let keeps_nulls = parser.any_of(&["INCLUDE NULLS", "EXCLUDE NULLS"]) == Some("INCLUDE NULLS");
    let group = |parser: &mut Parser<'_>| {
        let columns = one_or_list(parser, column)?;
        parser.words("AS");
        let label = if matches!(parser.peek(0), Kind::Text(_)) { string } else { identifier };
        Ok((columns, (!parser.is_any_ahead(0, &[",", ")"])).then(|| label(parser)).transpose()?))
    };
    parenthesized(parser, |parser| {
        let value_names = one_or_list(parser, identifier)?;
        parser.require("FOR")?;
        let label_name = identifier(parser)?;
        parser.require("IN")?;
        Ok(Step::Unpivot(Unpivot { keeps_nulls, value_names, label_name, groups: list(parser, group)? }))
    })
}
