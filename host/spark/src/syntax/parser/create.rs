use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::words::{Words, identifier, list, name, number, properties, string};
use super::{NAMESPACE, namespace_properties};
use crate::syntax::ast::{Column, ColumnPosition, CreateTable, Statement, Term, Transform, Write, WriteAction};
use crate::syntax::types;
use crate::{Error, Result};

/// What follows `CREATE`.
pub(super) fn statement(parser: &mut Parser) -> Result<Statement> {
    if parser.any_of(NAMESPACE).is_some() {
        let if_not_exists = parser.words("IF NOT EXISTS");
        let name = name(parser)?;
        return Ok(Statement::CreateNamespace { name, if_not_exists, properties: namespace_properties(parser)? });
    }
    let or_replace = parser.words("OR REPLACE");
    if !parser.words("TABLE") {
        return Err(parser.refuse("CREATE"));
    }
    let mut create =
        CreateTable { or_replace, if_not_exists: !or_replace && parser.words("IF NOT EXISTS"), ..Default::default() };
    let table = name(parser)?;
    if parser.at_token(&Token::LParen) {
        create.columns = list(parser, |parser| column(parser, false))?;
    }
    while !parser.at_token(&Token::EOF) && create.query.is_none() {
        clause(parser, &mut create)?;
    }
    Ok(Statement::Write(Box::new(Write { table, alias: None, action: WriteAction::Create(create) })))
}

fn clause(parser: &mut Parser, create: &mut CreateTable) -> Result<()> {
    if parser.words("USING") {
        create.provider = Some(identifier(parser)?.to_lowercase());
    } else if parser.words("PARTITIONED BY") {
        let terms = list(parser, |parser| {
            // Hive's form declares the column here.
            if !matches!(parser.peek_nth_token_ref(1).token, Token::Word(_)) {
                return term(parser);
            }
            let column = column(parser, false)?;
            let term = Term { column: vec![column.field.name().clone()], transform: Transform::Identity };
            create.columns.push(column);
            Ok(term)
        })?;
        create.partitioned_by.extend(terms);
    } else if parser.words("CLUSTER BY") {
        create.clustered_by.extend(list(parser, term)?);
    } else if parser.words("LOCATION") {
        create.location = Some(string(parser)?);
    } else if parser.words("COMMENT") {
        create.properties.push(("comment".into(), string(parser)?));
    } else if parser.words("TBLPROPERTIES") {
        create.properties.extend(properties(parser)?);
    } else if parser.words("AS") || parser.at("SELECT") || parser.at("WITH") {
        create.query = Some(parser.parse_query()?);
    } else {
        return Err(parser.refuse("CREATE TABLE ..."));
    }
    Ok(())
}

/// A column definition. One that is `added` to a table may be nested, and may say where it goes.
pub(super) fn column(parser: &mut Parser, added: bool) -> Result<Column> {
    if ["PRIMARY KEY", "FOREIGN KEY", "CONSTRAINT"].iter().any(|constraint| parser.at(constraint)) {
        return Err(parser.refuse("the table constraint"));
    }
    let mut parent = if added { name(parser)? } else { vec![identifier(parser)?] };
    let field = types::field(&parent.pop().unwrap_or_default(), &parser.parse_data_type()?)?;
    let mut column = Column { parent, field, comment: None, position: None };
    loop {
        if parser.words("NOT NULL") {
            column.field.set_nullable(false);
        } else if parser.words("COMMENT") {
            column.comment = Some(string(parser)?);
        } else if added && let Some(position) = position(parser)? {
            column.position = Some(position);
        } else if matches!(parser.peek_token_ref().token, Token::Word(_)) {
            return Err(parser.refuse("the column option"));
        } else {
            return Ok(column);
        }
    }
}

pub(super) fn position(parser: &mut Parser) -> Result<Option<ColumnPosition>> {
    Ok(match parser.any_of(&["FIRST", "AFTER"]) {
        Some("FIRST") => Some(ColumnPosition::First),
        Some(_) => Some(ColumnPosition::After(identifier(parser)?)),
        None => None,
    })
}

pub(super) fn term(parser: &mut Parser) -> Result<Term> {
    if parser.peek_nth_token_ref(1).token != Token::LParen {
        return Ok(Term { column: name(parser)?, transform: Transform::Identity });
    }
    let unknown = parser.refuse("the transform");
    let function = identifier(parser)?.to_lowercase();
    let mut columns = Vec::new();
    let mut widths = Vec::new();
    list(parser, |parser| {
        match parser.peek_token_ref().token {
            Token::Number(..) => widths.push(number::<u32>(parser)?),
            _ => columns.push(name(parser)?),
        }
        Ok(())
    })?;
    let is_width = |width: u32| (1..=i32::MAX as u32).contains(&width);
    let transform = match (function.as_str(), &widths[..]) {
        ("identity", []) => Transform::Identity,
        ("void", []) => Transform::Void,
        ("year" | "years", []) => Transform::Year,
        ("month" | "months", []) => Transform::Month,
        ("day" | "days" | "date", []) => Transform::Day,
        ("hour" | "hours" | "date_hour", []) => Transform::Hour,
        ("bucket", &[count]) if is_width(count) => Transform::Bucket(count),
        ("truncate", &[width]) if is_width(width) => Transform::Truncate(width),
        ("bucket" | "truncate", _) => {
            return Err(Error::invalid(format!("write {function}(N, column), with N above 0")));
        }
        _ => return Err(unknown),
    };
    match <[_; 1]>::try_from(columns) {
        Ok([column]) => Ok(Term { column, transform }),
        Err(_) => Err(Error::invalid(format!("{function} takes one column"))),
    }
}
