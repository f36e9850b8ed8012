use super::dml::write;
use super::expression::expression;
use super::query::query;
use super::types::data_type;
use super::words::{identifier, list, name, number, properties, string};
use super::{NAMESPACE, Parser, materialized, namespace_properties, routines};
use crate::syntax::ast::{Column, ColumnPosition, CreateTable, IfExists, Statement, Term, Transform, WriteAction};
use crate::syntax::lexer::Kind;
use crate::{Error, Result};

/// What follows `CREATE`.
pub(super) fn statement(parser: &mut Parser<'_>) -> Result<Statement> {
    if parser.any_of(NAMESPACE).is_some() {
        let if_not_exists = parser.words("IF NOT EXISTS");
        let name = name(parser)?;
        return Ok(Statement::CreateNamespace { name, if_not_exists, properties: namespace_properties(parser)? });
    }
    if parser.words("OR REFRESH MATERIALIZED VIEW") {
        return materialized::create(parser, IfExists::Refresh);
    }
    let or_replace = parser.words("OR REPLACE");
    if parser.words("MATERIALIZED VIEW") {
        return materialized::create(parser, if or_replace { IfExists::Replace } else { IfExists::Fail });
    }
    let is_temporary = parser.any_of(&["TEMPORARY", "TEMP"]).is_some();
    if parser.words("VIEW") {
        return routines::view(parser, is_temporary, or_replace).map(Statement::CreateView);
    }
    if parser.words("FUNCTION") {
        return routines::function(parser, is_temporary, or_replace);
    }
    if is_temporary {
        return Err(parser.refuse("CREATE TEMPORARY"));
    }
    if !parser.words("TABLE") {
        return Err(parser.refuse("CREATE"));
    }
    let mut create =
        CreateTable { or_replace, if_not_exists: !or_replace && parser.words("IF NOT EXISTS"), ..Default::default() };
    let table = name(parser)?;
    if parser.at("(") {
        create.columns = list(parser, |parser| column(parser, false))?;
    }
    while !parser.is_done() && create.query.is_none() {
        clause(parser, &mut create)?;
    }
    Ok(Statement::Write(Box::new(write(table, None, WriteAction::Create(create)))))
}

pub(super) fn clause(parser: &mut Parser<'_>, create: &mut CreateTable) -> Result<()> {
    if parser.words("USING") {
        create.provider = Some(identifier(parser)?.to_lowercase());
    } else if parser.words("PARTITIONED BY") {
        let terms = list(parser, |parser| {
            // Hive's form declares the column here.
            if !parser.is_name_ahead(1) {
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
        create.query = Some(query(parser)?.into());
    } else {
        return Err(parser.refuse("CREATE TABLE ..."));
    }
    Ok(())
}

/// A column definition. One that is `added` to a table may be nested, and may say where it goes.
pub(super) fn column(parser: &mut Parser<'_>, added: bool) -> Result<Column> {
    if ["PRIMARY KEY", "FOREIGN KEY", "CONSTRAINT"].iter().any(|constraint| parser.at(constraint)) {
        return Err(parser.refuse("the table constraint"));
    }
    let mut parent = if added { name(parser)? } else { vec![identifier(parser)?] };
    let field = data_type(parser, &parent.pop().unwrap_or_default())?;
    let mut column = Column { parent, field, comment: None, default: None, position: None };
    loop {
        if parser.words("NOT NULL") {
            column.field.set_nullable(false);
        } else if parser.words("COMMENT") {
            column.comment = Some(string(parser)?);
        } else if parser.words("DEFAULT") {
            column.default = Some(expression(parser)?);
        } else if added && let Some(position) = position(parser)? {
            column.position = Some(position);
        } else if parser.is_name_ahead(0) {
            return Err(parser.refuse("the column option"));
        } else {
            return Ok(column);
        }
    }
}

pub(super) fn position(parser: &mut Parser<'_>) -> Result<Option<ColumnPosition>> {
    Ok(match parser.any_of(&["FIRST", "AFTER"]) {
        Some("FIRST") => Some(ColumnPosition::First),
        Some(_) => Some(ColumnPosition::After(identifier(parser)?)),
        None => None,
    })
}

pub fn term(parser: &mut Parser<'_>) -> Result<Term> {
    if !parser.is_ahead(1, "(") {
        return Ok(Term { column: name(parser)?, transform: Transform::Identity });
    }
    let unknown = parser.refuse("the transform");
    let function = identifier(parser)?.to_lowercase();
    let mut columns = Vec::new();
    let mut widths = Vec::new();
    list(parser, |parser| {
        match parser.peek(0) {
            Kind::Number(..) => widths.push(number::<u32>(parser)?),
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
