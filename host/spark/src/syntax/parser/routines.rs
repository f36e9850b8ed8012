//! `CREATE VIEW` and `CREATE FUNCTION`.

use super::Parser;
use super::expression::expression;
use super::query::{is_query_ahead, query};
use super::types::{data_type, member};
use super::words::{identifier, list, list_or_none, name, properties, string};
use crate::syntax::ast::{CreateComponentFunction, CreateFunction, CreateView, Expr, Form, Returns, Statement};
use crate::{Error, Result};

const CHARACTERISTICS: &[&str] =
    &["LANGUAGE SQL", "NOT DETERMINISTIC", "DETERMINISTIC", "CONTAINS SQL", "READS SQL DATA", "SQL SECURITY INVOKER"];

/// What follows `VIEW`.
pub(super) fn view(parser: &mut Parser<'_>, is_temporary: bool, or_replace: bool) -> Result<CreateView> {
    let if_not_exists = !or_replace && parser.words("IF NOT EXISTS");
    let at = parser.here();
    let name = name(parser)?;
    if is_temporary && name.len() > 1 {
        return Err(Error::invalid("a temporary view is in no namespace").at(at));
    }
    let columns = view_columns(parser)?;
    let mut own = Vec::new();
    while !parser.words("AS") {
        match parser.any_of(&["COMMENT", "TBLPROPERTIES"]) {
            Some("COMMENT") => own.push(("comment".into(), string(parser)?)),
            Some(_) => own.extend(properties(parser)?),
            None => return Err(parser.refuse("CREATE VIEW ...")),
        }
    }
    let start = parser.index;
    query(parser)?;
    let query = parser.since(start);
    Ok(CreateView { name, is_temporary, or_replace, if_not_exists, columns, properties: own, query })
}

/// With their comments.
pub(super) fn view_columns(parser: &mut Parser<'_>) -> Result<Vec<(String, Option<String>)>> {
    let column = |parser: &mut Parser<'_>| Ok((identifier(parser)?, parser.after("COMMENT", string)?));
    if parser.at("(") { list(parser, column) } else { Ok(Vec::new()) }
}

/// What follows `FUNCTION`.
pub(super) fn function(parser: &mut Parser<'_>, is_temporary: bool, or_replace: bool) -> Result<Statement> {
    let if_not_exists = !or_replace && parser.words("IF NOT EXISTS");
    let at = parser.here();
    let name = name(parser)?;
    if is_temporary && name.len() > 1 {
        return Err(Error::invalid("a temporary function is in no namespace").at(at));
    }
    let class_at = parser.here();
    let export = parser.after("AS", string)?;
    if let Some(component) = parser.after("USING COMPONENT", string)? {
        let limits = parser.after("LIMITS", properties)?.unwrap_or_default();
        let create =
            CreateComponentFunction { name, is_temporary, or_replace, if_not_exists, export, component, limits };
        return Ok(Statement::CreateComponentFunction(create));
    }
    if export.is_some() {
        return Err(Error::unsupported("a function that is a Java class").at(class_at));
    }
    if !is_temporary {
        return Err(Error::unsupported("storing a function that is written in SQL").advise("add TEMPORARY").at(at));
    }
    sql_function(parser, name.concat().to_lowercase(), or_replace, if_not_exists).map(Statement::CreateFunction)
}

fn sql_function(
    parser: &mut Parser<'_>,
    name: String,
    or_replace: bool,
    if_not_exists: bool,
) -> Result<CreateFunction> {
    let parameter = |parser: &mut Parser<'_>| {
        let parameter = (member(parser)?, parser.after("DEFAULT", expression)?);
        parser.after("COMMENT", string).map(|_| parameter)
    };
    let parameters = list_or_none(parser, parameter)?;
    let returns = match parser.words("RETURNS TABLE") {
        true => Returns::Table(if parser.at("(") { list(parser, member)? } else { Vec::new() }),
        false => Returns::Value(parser.after("RETURNS", |parser| data_type(parser, ""))?),
    };
    while !parser.words("RETURN") {
        if parser.any_of(CHARACTERISTICS).is_none() && parser.after("COMMENT", string)?.is_none() {
            return Err(parser.refuse("CREATE FUNCTION ..."));
        }
    }
    let body = match is_query_ahead(parser, 0) {
        true => Expr { at: parser.here(), form: Form::Subquery(query(parser)?.into()) },
        false => expression(parser)?,
    };
    Ok(CreateFunction { name, or_replace, if_not_exists, parameters, returns, body })
}
