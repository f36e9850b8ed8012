use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::create::{column, position, term};
use super::words::{Words, identifier, list, loose_list, name, number, properties, property_key, string};
use crate::Result;
use crate::syntax::ast::{Alteration, ColumnChange, Reference, SortTerm, Statement, Term};
use crate::syntax::types;

/// What follows `ALTER TABLE`.
pub(super) fn statement(parser: &mut Parser) -> Result<Statement> {
    Ok(Statement::AlterTable { name: name(parser)?, change: alteration(parser)? })
}

fn alteration(parser: &mut Parser) -> Result<Alteration> {
    Ok(if parser.words("RENAME TO") {
        Alteration::Rename(name(parser)?)
    } else if parser.words("SET TBLPROPERTIES") {
        Alteration::SetProperties(properties(parser)?)
    } else if parser.words("UNSET TBLPROPERTIES") {
        Alteration::UnsetProperties { if_exists: parser.words("IF EXISTS"), keys: list(parser, property_key)? }
    } else if parser.any_of(&["ADD COLUMNS", "ADD COLUMN"]).is_some() {
        Alteration::AddColumns(loose_list(parser, |parser| column(parser, true))?)
    } else if parser.any_of(&["DROP COLUMNS", "DROP COLUMN"]).is_some() {
        Alteration::DropColumns { if_exists: parser.words("IF EXISTS"), columns: loose_list(parser, name)? }
    } else if parser.words("RENAME COLUMN") {
        let column = name(parser)?;
        parser.require("TO")?;
        Alteration::RenameColumn { column, to: identifier(parser)? }
    } else if parser.any_of(&["ALTER COLUMN", "CHANGE COLUMN", "ALTER"]).is_some() {
        Alteration::AlterColumn { column: name(parser)?, change: column_change(parser)? }
    } else if parser.words("SET IDENTIFIER FIELDS") {
        Alteration::SetIdentifierFields(loose_list(parser, name)?)
    } else if parser.words("DROP IDENTIFIER FIELDS") {
        Alteration::DropIdentifierFields(loose_list(parser, name)?)
    } else if parser.words("ADD PARTITION FIELD") {
        Alteration::PartitionField { drop: None, add: Some(named_term(parser)?) }
    } else if parser.words("DROP PARTITION FIELD") {
        Alteration::PartitionField { drop: Some(term(parser)?), add: None }
    } else if parser.words("REPLACE PARTITION FIELD") {
        let drop = Some(term(parser)?);
        parser.require("WITH")?;
        Alteration::PartitionField { drop, add: Some(named_term(parser)?) }
    } else if parser.any_of(&["WRITE UNORDERED", "CLUSTER BY NONE"]).is_some() {
        Alteration::WriteOrder(Vec::new())
    } else if parser.any_of(WRITE_ORDER).is_some() {
        Alteration::WriteOrder(loose_list(parser, sort_term)?)
    } else if let Some(phrase) = parser.any_of(&["DROP BRANCH", "DROP TAG"]) {
        let is_branch = phrase == "DROP BRANCH";
        let if_exists = parser.words("IF EXISTS");
        Alteration::DropReference { is_branch, if_exists, name: identifier(parser)? }
    } else if let Some(verb) = parser.any_of(&["CREATE OR REPLACE", "CREATE", "REPLACE"]) {
        Alteration::SetReference(reference(parser, verb)?)
    } else {
        let verb = parser.any_of(&["ADD", "DROP", "SET", "WRITE"]).map(|verb| format!(" {verb}"));
        return Err(parser.refuse(&format!("ALTER TABLE ...{}", verb.unwrap_or_default())));
    })
}

/// Serac always groups rows by partition and sorts within each, so these all mean the same.
const WRITE_ORDER: &[&str] = &[
    "WRITE ORDERED BY",
    "WRITE LOCALLY ORDERED BY",
    "WRITE DISTRIBUTED BY PARTITION LOCALLY ORDERED BY",
    "CLUSTER BY",
];

fn column_change(parser: &mut Parser) -> Result<ColumnChange> {
    Ok(if parser.words("TYPE") {
        ColumnChange::Type(types::field("", &parser.parse_data_type()?)?)
    } else if parser.words("COMMENT") {
        ColumnChange::Comment(string(parser)?)
    } else if let Some(phrase) = parser.any_of(&["SET NOT NULL", "DROP NOT NULL"]) {
        ColumnChange::Required(phrase == "SET NOT NULL")
    } else {
        ColumnChange::Move(position(parser)?.ok_or_else(|| parser.refuse("ALTER COLUMN ..."))?)
    })
}

fn named_term(parser: &mut Parser) -> Result<(Term, Option<String>)> {
    Ok((term(parser)?, parser.words("AS").then(|| identifier(parser)).transpose()?))
}

fn sort_term(parser: &mut Parser) -> Result<SortTerm> {
    let term = term(parser)?;
    let descending = parser.any_of(&["ASC", "DESC"]) == Some("DESC");
    let nulls_first =
        parser.any_of(&["NULLS FIRST", "NULLS LAST"]).map_or(!descending, |phrase| phrase == "NULLS FIRST");
    Ok(SortTerm { term, descending, nulls_first })
}

fn reference(parser: &mut Parser, verb: &str) -> Result<Reference> {
    let kind = parser.any_of(&["BRANCH", "TAG"]).ok_or_else(|| parser.refuse(&format!("ALTER TABLE ... {verb}")))?;
    let mut reference = Reference {
        is_branch: kind == "BRANCH",
        may_create: verb.starts_with("CREATE"),
        may_replace: verb.ends_with("REPLACE"),
        if_not_exists: parser.words("IF NOT EXISTS"),
        name: identifier(parser)?,
        ..Reference::default()
    };
    reference.snapshot_id = parser.words("AS OF VERSION").then(|| number(parser)).transpose()?;
    reference.max_ref_age_ms = parser.words("RETAIN").then(|| milliseconds(parser)).transpose()?;
    if reference.is_branch && parser.words("WITH SNAPSHOT RETENTION") {
        if matches!(&parser.peek_nth_token_ref(1).token, Token::Word(word) if word.value.eq_ignore_ascii_case("SNAPSHOTS"))
        {
            reference.min_snapshots = Some(number(parser)?);
            parser.advance_token();
        }
        reference.max_snapshot_age_ms = (!parser.at_token(&Token::EOF)).then(|| milliseconds(parser)).transpose()?;
    }
    Ok(reference)
}

fn milliseconds(parser: &mut Parser) -> Result<i64> {
    let count: u32 = number(parser)?;
    let minutes = match parser.any_of(&["DAYS", "HOURS", "MINUTES"]) {
        Some("DAYS") => 24 * 60,
        Some("HOURS") => 60,
        Some(_) => 1,
        None => parser.expected("DAYS, HOURS or MINUTES", parser.peek_token())?,
    };
    Ok(i64::from(count) * minutes * 60_000)
}
