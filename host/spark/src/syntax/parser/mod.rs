mod alter;
mod auto_cdc;
mod call;
mod create;
mod cursor;
mod dml;
mod expression;
mod grouping;
mod literal;
mod materialized;
mod query;
mod relation;
mod routines;
mod types;
mod words;

pub(super) use self::create::term;
pub use self::cursor::{Parsed, Parser};
pub(super) use self::expression::expression;
pub(super) use self::query::query;
pub(super) use self::types::{columns_as_struct, data_type};
pub(super) use self::words::name;
use self::words::{at_parameter, at_string, identifier, list, list_or_none, number, properties, property_key, string};
use super::ast::{Analyze, Name, Show, Statement};
use super::lexer::Kind;
use crate::Result;
use crate::types::quoted;

const VERBS: &[&str] = &[
    "CREATE", "REPLACE", "DROP", "ALTER", "SHOW", "DESCRIBE", "DESC", "USE", "SET", "RESET", "CALL", "OPTIMIZE",
    "VACUUM",
];
const TUNING: &[&str] = &["CACHE TABLE", "CACHE LAZY TABLE", "UNCACHE TABLE", "REFRESH TABLE", "ANALYZE TABLE"];

pub(super) fn statement(parser: &mut Parser<'_>) -> Result<Statement> {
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
    if parser.any_of(&["AUTO CDC INTO", "APPLY CHANGES INTO"]).is_some() {
        return auto_cdc::statement(parser);
    }
    if parser.words("REFRESH MATERIALIZED VIEW") {
        return materialized::refresh(parser);
    }
    if let Some(phrase) = parser.any_of(TUNING) {
        return tuning(parser, phrase);
    }
    let is_replace = parser.at("REPLACE TABLE");
    match parser.any_of(VERBS) {
        Some("CREATE") => create::statement(parser),
        Some("REPLACE") if is_replace => Err(parser.refuse("REPLACE").advise("use CREATE OR REPLACE TABLE")),
        Some("DROP") => drop(parser),
        Some("ALTER") if parser.words("TABLE") => alter::statement(parser),
        Some("SHOW") => show(parser).map(Statement::Show),
        Some("DESCRIBE" | "DESC") => describe(parser),
        Some("USE") if parser.words("CATALOG") => Ok(Statement::UseCatalog(identifier(parser)?)),
        Some("USE") => {
            if parser.is_name_ahead(1) {
                parser.any_of(NAMESPACE);
            }
            Ok(Statement::Use(name(parser)?))
        }
        Some("SET") => set(parser),
        Some("RESET") => Ok(Statement::Reset((!parser.is_done()).then(|| property_key(parser)).transpose()?)),
        Some("CALL") => call(parser),
        Some("OPTIMIZE") => optimize(parser),
        Some("VACUUM") => vacuum(parser),
        Some(verb) => Err(parser.refuse(verb)),
        None => Err(parser.refuse("a statement that begins with")),
    }
}

const NAMESPACE: &[&str] = &["NAMESPACE", "SCHEMA", "DATABASE"];

fn drop(parser: &mut Parser<'_>) -> Result<Statement> {
    if parser.words("TABLE") {
        let if_exists = parser.words("IF EXISTS");
        Ok(Statement::DropTable { if_exists, name: name(parser)?, purge: parser.words("PURGE") })
    } else if parser.words("MATERIALIZED VIEW") {
        materialized::drop(parser)
    } else if parser.words("VIEW") {
        Ok(Statement::DropView { if_exists: parser.words("IF EXISTS"), name: name(parser)? })
    } else if let Some(words) = parser.any_of(&["FUNCTION", "TEMPORARY FUNCTION", "TEMP FUNCTION"]) {
        let if_exists = parser.words("IF EXISTS");
        Ok(Statement::DropFunction { if_exists, name: name(parser)?, is_temporary: words != "FUNCTION" })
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

fn show(parser: &mut Parser<'_>) -> Result<Show> {
    fn scope(parser: &mut Parser<'_>) -> Result<(Option<Name>, Option<String>)> {
        let within = parser.any_of(&["IN", "FROM"]).map(|_| name(parser)).transpose()?;
        let has_pattern = parser.words("LIKE") || at_string(parser);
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
    } else if parser.words("VIEWS") {
        let (namespace, pattern) = scope(parser)?;
        Show::Views { namespace, pattern }
    } else if parser.words("FUNCTIONS") {
        Show::Functions { pattern: scope(parser)?.1 }
    } else if parser.words("TBLPROPERTIES") {
        let table = name(parser)?;
        let keys = if parser.at("(") { list(parser, property_key)? } else { Vec::new() };
        Show::Properties { table, key: keys.into_iter().next() }
    } else if parser.any_of(&["COLUMNS IN", "COLUMNS FROM"]).is_some() {
        Show::Columns(name(parser)?)
    } else if parser.words("CREATE TABLE") {
        Show::CreateTable(name(parser)?)
    } else {
        return Err(parser.refuse("SHOW"));
    })
}

fn describe(parser: &mut Parser<'_>) -> Result<Statement> {
    let names_a_kind = parser.is_name_ahead(1);
    if names_a_kind && parser.at("HISTORY") {
        return Err(parser.refuse("DESCRIBE").advise("query the table's `history` or `snapshots` metadata table"));
    }
    if (names_a_kind && parser.is_any_ahead(0, &["FUNCTION", "QUERY", "DETAIL", "NAMESPACE", "SCHEMA", "DATABASE"]))
        || parser.at("SELECT")
    {
        return Err(parser.refuse("DESCRIBE"));
    }
    parser.words("TABLE");
    let extended = parser.any_of(&["EXTENDED", "FORMATTED"]).is_some();
    Ok(Statement::Show(Show::Describe { table: name(parser)?, extended }))
}

fn set(parser: &mut Parser<'_>) -> Result<Statement> {
    if parser.at("TIME ZONE") && !parser.is_any_ahead(2, &["LOCAL", "INTERVAL"]) {
        return Ok(Statement::Set {
            key: "spark.sql.session.timeZone".into(),
            value: parser.after("TIME ZONE", string)?,
        });
    }
    if parser.words("TIME ZONE") || (parser.is_any_ahead(0, &["VAR", "VARIABLE"]) && !parser.is_ahead(1, "=")) {
        return Err(parser.refuse("SET ..."));
    }
    Ok(Statement::Set { key: property_key(parser)?, value: parser.after("=", setting)? })
}

/// Spark takes the rest of the statement as it stands, as in `128MB` or `Etc/UTC`.
fn setting(parser: &mut Parser<'_>) -> Result<String> {
    if at_parameter(parser) || matches!(parser.peek(0), Kind::Text(_)) {
        return string(parser);
    }
    let rest = parser.sql.part(&parser.sql.tokens[parser.index..]);
    parser.index = parser.sql.tokens.len();
    Ok(rest.text().trim_matches('`').into())
}

fn call(parser: &mut Parser<'_>) -> Result<Statement> {
    let procedure = name(parser)?;
    let argument = |parser: &mut Parser<'_>| {
        let name = parser.is_ahead(1, "=>").then(|| identifier(parser)).transpose()?;
        parser.words("=>");
        Ok((name, expression(parser)?))
    };
    Ok(Statement::Call { procedure, arguments: list_or_none(parser, argument)? })
}

/// Delta's spelling of `rewrite_data_files`.
fn optimize(parser: &mut Parser<'_>) -> Result<Statement> {
    let at = parser.here();
    let table = name(parser)?.iter().map(|part| quoted(part)).collect::<Vec<_>>().join(".");
    if !parser.is_done() {
        return Err(parser
            .refuse("OPTIMIZE ...")
            .advise("files are rewritten in the order that WRITE ORDERED BY sets"));
    }
    let arguments = vec![(None, expression::text(table, at))];
    Ok(Statement::Call { procedure: vec!["system".into(), "rewrite_data_files".into()], arguments })
}

fn vacuum(parser: &mut Parser<'_>) -> Result<Statement> {
    let table = name(parser)?;
    let retain_hours = parser.after("RETAIN", number)?;
    if retain_hours.is_some() {
        parser.require("HOURS")?;
    }
    Ok(Statement::Vacuum { table, retain_hours, is_dry: parser.words("DRY RUN") })
}

fn tuning(parser: &mut Parser<'_>, phrase: &'static str) -> Result<Statement> {
    parser.words("IF EXISTS");
    name(parser)?;
    if phrase == "ANALYZE TABLE" {
        parser.index = parser.sql.tokens.len();
    }
    if parser.is_done() { Ok(Statement::Tuning(phrase)) } else { Err(parser.refuse(&format!("{phrase} ..."))) }
}

fn namespace_properties(parser: &mut Parser<'_>) -> Result<Vec<(String, String)>> {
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
