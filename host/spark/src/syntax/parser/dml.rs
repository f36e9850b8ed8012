//! Queries, and the statements that change rows.

use super::Parser;
use super::expression::expression;
use super::query::{is_query_ahead, query, query_after, with};
use super::relation::factor;
use super::words::{identifier, list, name, properties, separated, string};
use crate::syntax::ast::{
    Assignment, Clause, ClauseAction, Insert, Load, Merge, Name, Side, Statement, With, Write, WriteAction,
};
use crate::{Error, Result};

pub(super) fn statement(parser: &mut Parser<'_>) -> Result<Option<Statement>> {
    let with = with(parser)?;
    let write = if parser.words("INSERT") {
        insert(parser)?
    } else if parser.words("MERGE") {
        merge(parser)?
    } else if parser.words("UPDATE") {
        let table = name(parser)?;
        let alias = alias(parser)?;
        parser.require("SET")?;
        let assignments = separated(parser, ",", assignment)?;
        write(table, alias, WriteAction::Update { assignments, condition: parser.after("WHERE", expression)? })
    } else if parser.words("DELETE FROM") {
        let table = name(parser)?;
        let alias = alias(parser)?;
        write(table, alias, WriteAction::Delete { condition: parser.after("WHERE", expression)? })
    } else if !with.tables.is_empty() || is_query_ahead(parser, 0) || parser.is_any_ahead(0, &["(", "SELECT"]) {
        return Ok(Some(Statement::Query(query_after(parser, with)?.into())));
    } else if parser.words("TRUNCATE TABLE") {
        write(name(parser)?, None, WriteAction::Delete { condition: None })
    } else if parser.words("COPY INTO") {
        copy_into(parser)?
    } else {
        return Ok(None);
    };
    Ok(Some(Statement::Write(Box::new(Write { with, ..write }))))
}

pub(super) fn write(table: Name, alias: Option<String>, action: WriteAction) -> Write {
    Write { table, alias, action, with: With::default() }
}

fn alias(parser: &mut Parser<'_>) -> Result<Option<String>> {
    let is_alias = parser.is_name_ahead(0) && !["SET", "WHERE", "USING"].iter().any(|word| parser.at(word));
    (parser.words("AS") || is_alias).then(|| identifier(parser)).transpose()
}

fn assignment(parser: &mut Parser<'_>) -> Result<Assignment> {
    let column = name(parser)?;
    parser.require("=")?;
    Ok(Assignment { column, value: expression(parser)? })
}

fn insert(parser: &mut Parser<'_>) -> Result<Write> {
    let overwrite = parser.words("OVERWRITE");
    if !overwrite {
        parser.require("INTO")?;
    }
    if overwrite
        && (parser.at("LOCAL DIRECTORY")
            || (parser.at("DIRECTORY") && !parser.is_any_ahead(1, &["SELECT", "VALUES", "(", "."])))
    {
        return Err(parser.refuse("INSERT OVERWRITE"));
    }
    parser.words("TABLE");
    let table = name(parser)?;
    let partition_column = |parser: &mut Parser<'_>| Ok((identifier(parser)?, parser.after("=", expression)?));
    let partition = if parser.words("PARTITION") { list(parser, partition_column)? } else { Vec::new() };
    let lists_columns = parser.at("(") && parser.is_any_ahead(2, &[",", ")"]);
    let columns = if lists_columns { list(parser, identifier)? } else { Vec::new() };
    let by_name = !lists_columns && parser.words("BY NAME");
    if parser.at("REPLACE") || parser.at("IF NOT EXISTS") || parser.at("WITH (") {
        return Err(parser.refuse("INSERT ..."));
    }
    let query = query(parser)?.into();
    Ok(write(table, None, WriteAction::Insert(Insert { overwrite, partition, columns, by_name, query })))
}

fn merge(parser: &mut Parser<'_>) -> Result<Write> {
    let evolves_schema = parser.words("WITH SCHEMA EVOLUTION");
    parser.require("INTO")?;
    let table = name(parser)?;
    let alias = alias(parser)?;
    parser.require("USING")?;
    let source = factor(parser)?;
    parser.require("ON")?;
    let on = expression(parser)?;
    let mut clauses: Vec<Clause> = Vec::new();
    while clauses.is_empty() || parser.at("WHEN") {
        let at = parser.here();
        let clause = clause(parser)?;
        if clauses.iter().any(|earlier| earlier.side == clause.side && earlier.condition.is_none()) {
            let message = "this clause can never apply: an earlier one of its kind has no condition";
            return Err(Error::invalid(message).at(at));
        }
        clauses.push(clause);
    }
    Ok(write(table, alias, WriteAction::Merge(Merge { evolves_schema, source, on, clauses })))
}

fn clause(parser: &mut Parser<'_>) -> Result<Clause> {
    parser.require("WHEN")?;
    let side = if parser.words("NOT MATCHED BY SOURCE") {
        Side::TargetOnly
    } else if parser.any_of(&["NOT MATCHED BY TARGET", "NOT MATCHED"]).is_some() {
        Side::SourceOnly
    } else {
        parser.require("MATCHED").map(|()| Side::Matched)?
    };
    let condition = parser.after("AND", expression)?;
    parser.require("THEN")?;
    let action = if side == Side::SourceOnly {
        parser.require("INSERT")?;
        insert_action(parser)?
    } else if parser.words("DELETE") {
        ClauseAction::Delete
    } else {
        parser.require("UPDATE SET")?;
        if side == Side::Matched && parser.words("*") {
            ClauseAction::AssignByName
        } else {
            ClauseAction::Assign(separated(parser, ",", assignment)?)
        }
    };
    if parser.at("EXCEPT") {
        return Err(parser.refuse("*"));
    }
    Ok(Clause { side, condition, action })
}

fn insert_action(parser: &mut Parser<'_>) -> Result<ClauseAction> {
    if parser.words("*") {
        return Ok(ClauseAction::AssignByName);
    }
    let columns = parser.at("(").then(|| list(parser, name)).transpose()?;
    parser.require("VALUES")?;
    let at = parser.here();
    let values = list(parser, expression)?;
    let Some(columns) = columns else { return Ok(ClauseAction::AssignInOrder(values)) };
    if columns.len() != values.len() {
        let message = format!("INSERT names {} columns and gives {} values", columns.len(), values.len());
        return Err(Error::invalid(message).at(at));
    }
    Ok(ClauseAction::Assign(
        columns.into_iter().zip(values).map(|(column, value)| Assignment { column, value }).collect(),
    ))
}

fn copy_into(parser: &mut Parser<'_>) -> Result<Write> {
    let table = name(parser)?;
    parser.require("FROM")?;
    if parser.at("(") {
        return Err(Error::unsupported("COPY INTO from a query")
            .advise("use a task that tracks the files")
            .at(parser.here()));
    }
    let location = string(parser)?;
    let within = |parser: &mut Parser<'_>| Ok(format!("{}/{}", location.trim_end_matches('/'), string(parser)?));
    let mut locations = vec![location.clone()];
    let mut copy_options = Vec::new();
    let mut options = Vec::new();
    while !parser.is_done() {
        if parser.words("FILEFORMAT") {
            parser.require("=")?;
            options.push(("format".into(), identifier(parser)?.to_lowercase()));
        } else if parser.words("FILES") {
            parser.require("=")?;
            locations = list(parser, within)?;
        } else if parser.words("PATTERN") {
            parser.require("=")?;
            locations = vec![within(parser)?];
        } else if parser.words("COPY_OPTIONS") {
            copy_options.extend(properties(parser)?);
        } else if parser.words("FORMAT_OPTIONS") {
            options.extend(properties(parser)?);
        } else {
            return Err(parser.refuse("COPY INTO ..."));
        }
    }
    let load = Load { locations, folder: Some(location), options, copy_options };
    Ok(write(table, None, WriteAction::Load(load)))
}
