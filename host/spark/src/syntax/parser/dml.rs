//! Queries, and the statements that change rows.

use std::path::PathBuf;

use sqlparser::ast::helpers::attached_token::AttachedToken;
use sqlparser::ast::{Query, SetExpr, TableFactor, With};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::words::{Words, identifier, list, name, properties, separated, string};
use crate::syntax::ast::{Assignment, Clause, ClauseAction, Insert, Load, Merge, Side, Statement, Write, WriteAction};
use crate::syntax::dialect::SparkDialect;
use crate::{Error, Result};

pub(super) fn statement(parser: &mut Parser) -> Result<Option<Statement>> {
    let with = with_before_a_write(parser)?;
    let write = if parser.words("INSERT") {
        insert(parser, with)?
    } else if parser.words("MERGE") {
        merge(parser, with)?
    } else if parser.words("UPDATE") {
        let table = name(parser)?;
        let alias = alias(parser)?;
        parser.require("SET")?;
        let assignments = separated(parser, &Token::Comma, assignment)?;
        Write { table, alias, action: WriteAction::Update { assignments, condition: condition(parser, "WHERE")? } }
    } else if parser.words("DELETE FROM") {
        let table = name(parser)?;
        let alias = alias(parser)?;
        Write { table, alias, action: WriteAction::Delete { condition: condition(parser, "WHERE")? } }
    } else if parser.words("TRUNCATE TABLE") {
        Write { table: name(parser)?, alias: None, action: WriteAction::Delete { condition: None } }
    } else if parser.words("COPY INTO") {
        copy_into(parser)?
    } else if ["SELECT", "WITH", "VALUES"].iter().any(|word| parser.at(word)) || parser.at_token(&Token::LParen) {
        return Ok(Some(Statement::Query(parser.parse_query()?)));
    } else {
        return Ok(None);
    };
    Ok(Some(Statement::Write(Box::new(write))))
}

/// Takes a `WITH` clause only if `INSERT` or `MERGE` follows it.
fn with_before_a_write(parser: &mut Parser) -> Result<Option<With>> {
    let with = parser.maybe_parse(|parser| {
        parser.expect_keyword(sqlparser::keywords::Keyword::WITH)?;
        let cte_tables = parser.parse_comma_separated(Parser::parse_cte)?;
        if !["INSERT", "MERGE", "UPDATE", "DELETE"].iter().any(|verb| parser.at(verb)) {
            return parser.expected("INSERT or MERGE", parser.peek_token());
        }
        Ok(With { with_token: AttachedToken::empty(), recursive: false, cte_tables })
    })?;
    if with.is_some() && (parser.at("UPDATE") || parser.at("DELETE")) {
        return Err(parser.refuse("WITH before").advise("move it into the subquery"));
    }
    Ok(with)
}

/// `SELECT * FROM factor`.
pub fn select_all(factor: TableFactor) -> Result<Box<Query>> {
    let mut query = Parser::new(&SparkDialect).try_with_sql("SELECT * FROM source")?.parse_query()?;
    if let SetExpr::Select(select) = &mut *query.body {
        select.from[0].relation = factor;
    }
    Ok(query)
}

fn under(with: Option<With>, mut query: Box<Query>) -> Box<Query> {
    match (with, &mut query.with) {
        (Some(outer), Some(inner)) => _ = inner.cte_tables.splice(0..0, outer.cte_tables),
        (outer @ Some(_), inner) => *inner = outer,
        (None, _) => {}
    }
    query
}

fn alias(parser: &mut Parser) -> Result<Option<String>> {
    let is_alias = matches!(parser.peek_token_ref().token, Token::Word(_))
        && !["SET", "WHERE", "USING"].iter().any(|word| parser.at(word));
    (parser.words("AS") || is_alias).then(|| identifier(parser)).transpose()
}

fn condition(parser: &mut Parser, after: &str) -> Result<Option<sqlparser::ast::Expr>> {
    Ok(parser.words(after).then(|| parser.parse_expr()).transpose()?)
}

fn assignment(parser: &mut Parser) -> Result<Assignment> {
    let column = name(parser)?;
    parser.expect_token(&Token::Eq)?;
    Ok(Assignment { column, value: parser.parse_expr()? })
}

fn insert(parser: &mut Parser, with: Option<With>) -> Result<Write> {
    let overwrite = parser.words("OVERWRITE");
    if !overwrite {
        parser.require("INTO")?;
    }
    parser.words("TABLE");
    let table = name(parser)?;
    let partition_column = |parser: &mut Parser| {
        Ok((identifier(parser)?, parser.consume_token(&Token::Eq).then(|| parser.parse_expr()).transpose()?))
    };
    let partition = if parser.words("PARTITION") { list(parser, partition_column)? } else { Vec::new() };
    let lists_columns =
        parser.at_token(&Token::LParen) && matches!(parser.peek_nth_token_ref(2).token, Token::Comma | Token::RParen);
    let columns = if lists_columns { list(parser, identifier)? } else { Vec::new() };
    let by_name = !lists_columns && parser.words("BY NAME");
    if parser.at("REPLACE") {
        return Err(parser.refuse("INSERT ..."));
    }
    let query = under(with, parser.parse_query()?);
    Ok(Write {
        table,
        alias: None,
        action: WriteAction::Insert(Insert { overwrite, partition, columns, by_name, query }),
    })
}

fn merge(parser: &mut Parser, with: Option<With>) -> Result<Write> {
    let evolves_schema = parser.words("WITH SCHEMA EVOLUTION");
    parser.require("INTO")?;
    let table = name(parser)?;
    let alias = alias(parser)?;
    parser.require("USING")?;
    let factor = parser.parse_table_factor()?;
    let source = select_all(factor)?;
    parser.require("ON")?;
    let on = parser.parse_expr()?;
    let mut clauses: Vec<Clause> = Vec::new();
    while clauses.is_empty() || parser.at("WHEN") {
        let at = parser.peek_token_ref().span.start;
        let clause = clause(parser)?;
        if clauses.iter().any(|earlier| earlier.side == clause.side && earlier.condition.is_none()) {
            let message = "this clause can never apply: an earlier one of its kind has no condition";
            return Err(Error::new(serac_core::ErrorKind::InvalidInput, message).at(at));
        }
        clauses.push(clause);
    }
    Ok(Write {
        table,
        alias,
        action: WriteAction::Merge(Merge { evolves_schema, source: under(with, source), on, clauses }),
    })
}

fn clause(parser: &mut Parser) -> Result<Clause> {
    parser.require("WHEN")?;
    let side = if parser.words("NOT MATCHED BY SOURCE") {
        Side::TargetOnly
    } else if parser.any_of(&["NOT MATCHED BY TARGET", "NOT MATCHED"]).is_some() {
        Side::SourceOnly
    } else {
        parser.require("MATCHED").map(|()| Side::Matched)?
    };
    let condition = condition(parser, "AND")?;
    parser.require("THEN")?;
    let action = if side == Side::SourceOnly {
        parser.require("INSERT")?;
        insert_action(parser)?
    } else if parser.words("DELETE") {
        ClauseAction::Delete
    } else {
        parser.require("UPDATE SET")?;
        if side == Side::Matched && parser.consume_token(&Token::Mul) {
            ClauseAction::AssignByName
        } else {
            ClauseAction::Assign(separated(parser, &Token::Comma, assignment)?)
        }
    };
    Ok(Clause { side, condition, action })
}

fn insert_action(parser: &mut Parser) -> Result<ClauseAction> {
    if parser.consume_token(&Token::Mul) {
        return Ok(ClauseAction::AssignByName);
    }
    let columns = parser.at_token(&Token::LParen).then(|| list(parser, name)).transpose()?;
    parser.require("VALUES")?;
    let at = parser.peek_token_ref().span.start;
    let values = list(parser, |parser| Ok(parser.parse_expr()?))?;
    let Some(columns) = columns else { return Ok(ClauseAction::AssignInOrder(values)) };
    if columns.len() != values.len() {
        let message = format!("INSERT names {} columns and gives {} values", columns.len(), values.len());
        return Err(Error::new(serac_core::ErrorKind::InvalidInput, message).at(at));
    }
    Ok(ClauseAction::Assign(
        columns.into_iter().zip(values).map(|(column, value)| Assignment { column, value }).collect(),
    ))
}

fn copy_into(parser: &mut Parser) -> Result<Write> {
    let table = name(parser)?;
    parser.require("FROM")?;
    let path = string(parser)?;
    let path = PathBuf::from(path.strip_prefix("file://").unwrap_or(&path));
    let mut files = vec![path.clone()];
    let mut options = Vec::new();
    while !parser.at_token(&Token::EOF) {
        if parser.words("FILEFORMAT") {
            parser.expect_token(&Token::Eq)?;
            options.push(("format".into(), identifier(parser)?.to_lowercase()));
        } else if parser.words("FILES") {
            parser.expect_token(&Token::Eq)?;
            files = list(parser, |parser| Ok(path.join(string(parser)?)))?;
        } else if parser.words("FORMAT_OPTIONS") {
            options.extend(properties(parser)?);
        } else {
            return Err(parser.refuse("COPY INTO ..."));
        }
    }
    let load = Load { files: files.into(), options, creates_table: false };
    Ok(Write { table, alias: None, action: WriteAction::Load(load) })
}
