mod alter;
mod create;
mod dml;
mod words;

use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use self::words::{Words, identifier, list, properties, property_key, string};
use super::ast::{Analyze, Name, Show, Statement};
use crate::Result;

pub use self::dml::select_all;
pub(super) use self::words::name;

pub(super) fn statement(parser: &mut Parser) -> Result<Statement> {
    if parser.words("EXPLAIN") {
        let analyze = Analyze(parser.words("ANALYZE"));
        parser.any_of(&["EXTENDED", "FORMATTED"]);
        if parser.at("ANALYZE") || parser.at("EXPLAIN") {
            return Err(parser.refuse("EXPLAIN"));
        }
        return Ok(Statement::Explain(Box::new(statement(parser)?), analyze));
    }
    if let Some(statement) = dml::statement(parser)? {
        return Ok(statement);
    }
    let is_replace = parser.at("REPLACE TABLE");
    match parser.any_of(&["CREATE", "REPLACE", "DROP", "ALTER", "SHOW", "DESCRIBE", "DESC", "USE", "SET", "CALL"]) {
        Some("CREATE") => create::statement(parser),
        Some("REPLACE") if is_replace => Err(parser.refuse("REPLACE").advise("use CREATE OR REPLACE TABLE")),
        Some("DROP") => drop(parser),
        Some("ALTER") if parser.words("TABLE") => alter::statement(parser),
        Some("SHOW") => show(parser).map(Statement::Show),
        Some("DESCRIBE" | "DESC") => describe(parser),
        Some("USE") if parser.words("CATALOG") => Ok(Statement::UseCatalog(identifier(parser)?)),
        Some("USE") => {
            if parser.peek_nth_token_ref(1).token != Token::EOF {
                parser.any_of(NAMESPACE);
            }
            Ok(Statement::Use(name(parser)?))
        }
        Some("SET") => set(parser),
        Some("CALL") => call(parser),
        Some(verb) => Err(parser.refuse(verb)),
        None => Err(parser.refuse("a statement that begins with")),
    }
}

const NAMESPACE: &[&str] = &["NAMESPACE", "SCHEMA", "DATABASE"];

fn drop(parser: &mut Parser) -> Result<Statement> {
    if parser.words("TABLE") {
        let if_exists = parser.words("IF EXISTS");
        Ok(Statement::DropTable { if_exists, name: name(parser)?, purge: parser.words("PURGE") })
    } else if parser.any_of(NAMESPACE).is_some() {
        let if_exists = parser.words("IF EXISTS");
        let name = name(parser)?;
        Ok(Statement::DropNamespace {
            name,
            if_exists,
            cascade: parser.any_of(&["CASCADE", "RESTRICT"]) == Some("CASCADE"),
        })
    } else {
        Err(parser.refuse("DROP"))
    }
}

fn show(parser: &mut Parser) -> Result<Show> {
    fn scope(parser: &mut Parser) -> Result<(Option<Name>, Option<String>)> {
        let within = parser.any_of(&["IN", "FROM"]).map(|_| name(parser)).transpose()?;
        let has_pattern = parser.words("LIKE") || matches!(parser.peek_token_ref().token, Token::SingleQuotedString(_));
        Ok((within, has_pattern.then(|| string(parser)).transpose()?))
    }
    Ok(if parser.words("CATALOGS") {
        Show::Catalogs
    } else if parser.words("CURRENT NAMESPACE") {
        Show::CurrentNamespace
    } else if parser.any_of(&["NAMESPACES", "SCHEMAS", "DATABASES"]).is_some() {
        let (catalog, pattern) = scope(parser)?;
        Show::Namespaces { catalog, pattern }
    } else if parser.words("TABLES") {
        let (namespace, pattern) = scope(parser)?;
        Show::Tables { namespace, pattern }
    } else if parser.words("TBLPROPERTIES") {
        let table = name(parser)?;
        let keys = if parser.at_token(&Token::LParen) { list(parser, property_key)? } else { Vec::new() };
        Show::Properties { table, key: keys.into_iter().next() }
    } else if parser.any_of(&["COLUMNS IN", "COLUMNS FROM"]).is_some() {
        Show::Columns(name(parser)?)
    } else if parser.words("CREATE TABLE") {
        Show::CreateTable(name(parser)?)
    } else {
        return Err(parser.refuse("SHOW"));
    })
}

fn describe(parser: &mut Parser) -> Result<Statement> {
    let names_a_kind = matches!(parser.peek_nth_token_ref(1).token, Token::Word(_));
    if names_a_kind && parser.at("HISTORY") {
        return Err(parser.refuse("DESCRIBE").advise("query the table's `history` or `snapshots` metadata table"));
    }
    parser.words("TABLE");
    let extended = parser.any_of(&["EXTENDED", "FORMATTED"]).is_some();
    Ok(Statement::Show(Show::Describe { table: name(parser)?, extended }))
}

fn set(parser: &mut Parser) -> Result<Statement> {
    if parser.words("TIME ZONE") {
        return Ok(Statement::Set { key: "spark.sql.session.timeZone".into(), value: Some(string(parser)?) });
    }
    let key = property_key(parser)?;
    let mut value = parser.consume_token(&Token::Eq).then(String::new);
    // Spark takes the rest of the statement as it stands, as in `128MB` or `Etc/UTC`.
    while let (Some(value), false) = (&mut value, parser.at_token(&Token::EOF)) {
        match parser.next_token().token {
            Token::SingleQuotedString(text) => value.push_str(&text),
            other => value.push_str(&other.to_string()),
        }
    }
    Ok(Statement::Set { key, value })
}

fn call(parser: &mut Parser) -> Result<Statement> {
    let procedure = name(parser)?;
    let argument = |parser: &mut Parser| {
        let is_named = parser.peek_nth_token_ref(1).token == Token::RArrow;
        let name = is_named.then(|| identifier(parser)).transpose()?;
        _ = parser.consume_token(&Token::RArrow);
        Ok((name, parser.parse_expr()?))
    };
    Ok(Statement::Call { procedure, arguments: list(parser, argument)? })
}

fn namespace_properties(parser: &mut Parser) -> Result<Vec<(String, String)>> {
    let mut all = Vec::new();
    loop {
        if parser.words("COMMENT") {
            all.push(("comment".into(), string(parser)?));
        } else if parser.any_of(&["WITH PROPERTIES", "WITH DBPROPERTIES"]).is_some() {
            all.extend(properties(parser)?);
        } else if parser.at("LOCATION") {
            return Err(parser.refuse("CREATE NAMESPACE ..."));
        } else {
            return Ok(all);
        }
    }
}
