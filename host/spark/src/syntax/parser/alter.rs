use super::Parser;
use super::create::{column, position, term};
use super::expression::{direction, expression};
use super::types::data_type;
use super::words::{identifier, list, loose_list, name, number, properties, property_key, string};
use crate::Result;
use crate::syntax::ast::{Alteration, ColumnChange, Reference, SortTerm, Statement, Term};

/// What follows `ALTER TABLE`.
pub(super) fn statement(parser: &mut Parser<'_>) -> Result<Statement> {
    Ok(Statement::AlterTable { name: name(parser)?, change: alteration(parser)? })
}

fn alteration(parser: &mut Parser<'_>) -> Result<Alteration> {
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
    } else if parser.words("CLUSTER BY") {
        let order = if parser.words("NONE") { Vec::new() } else { loose_list(parser, sort_term)? };
        Alteration::WriteOrder { order, distribution: None }
    } else if parser.words("WRITE") {
        write_order(parser)?
    } else if let Some(phrase) = parser.any_of(&["DROP BRANCH", "DROP TAG"]) {
        let is_branch = phrase == "DROP BRANCH";
        let if_exists = parser.words("IF EXISTS");
        Alteration::DropReference { is_branch, if_exists, name: identifier(parser)? }
    } else if let Some(verb) = parser.any_of(&["CREATE OR REPLACE", "CREATE", "REPLACE"]) {
        Alteration::SetReference(reference(parser, verb)?)
    } else {
        let verb = parser.any_of(&["ADD", "DROP", "SET"]).map(|verb| format!(" {verb}"));
        return Err(parser.refuse(&format!("ALTER TABLE ...{}", verb.unwrap_or_default())));
    })
}

/// What follows `WRITE`. Serac always groups rows by partition, so the distribution is for other engines.
fn write_order(parser: &mut Parser<'_>) -> Result<Alteration> {
    const BY_PARTITION: &str = "DISTRIBUTED BY PARTITION";
    let is_distributed = parser.words(BY_PARTITION);
    let (order, distribution) = match parser.any_of(&["UNORDERED", "LOCALLY ORDERED BY", "ORDERED BY"]) {
        Some("UNORDERED") => (Vec::new(), Some("none")),
        Some(phrase) => (loose_list(parser, sort_term)?, (phrase == "ORDERED BY").then_some("range")),
        // As in Spark, this alone also drops the order.
        None if is_distributed => (Vec::new(), None),
        None => return Err(parser.refuse("ALTER TABLE ... WRITE")),
    };
    let is_distributed = is_distributed || parser.words(BY_PARTITION);
    Ok(Alteration::WriteOrder { order, distribution: if is_distributed { Some("hash") } else { distribution } })
}

fn column_change(parser: &mut Parser<'_>) -> Result<ColumnChange> {
    Ok(if parser.words("TYPE") {
        ColumnChange::Type(data_type(parser, "")?)
    } else if parser.words("COMMENT") {
        ColumnChange::Comment(string(parser)?)
    } else if parser.at("SET DEFAULT") || parser.words("DROP DEFAULT") {
        ColumnChange::Default(parser.after("SET DEFAULT", expression)?)
    } else if let Some(phrase) = parser.any_of(&["SET NOT NULL", "DROP NOT NULL"]) {
        ColumnChange::Required(phrase == "SET NOT NULL")
    } else {
        ColumnChange::Move(position(parser)?.ok_or_else(|| parser.refuse("ALTER COLUMN ..."))?)
    })
}

fn named_term(parser: &mut Parser<'_>) -> Result<(Term, Option<String>)> {
    Ok((term(parser)?, parser.words("AS").then(|| identifier(parser)).transpose()?))
}

fn sort_term(parser: &mut Parser<'_>) -> Result<SortTerm> {
    let term = term(parser)?;
    let (descending, nulls_first) = direction(parser);
    Ok(SortTerm { term, descending, nulls_first })
}

fn reference(parser: &mut Parser<'_>, verb: &str) -> Result<Reference> {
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
        if parser.is_ahead(1, "SNAPSHOTS") {
            reference.min_snapshots = Some(number(parser)?);
            parser.advance();
        }
        reference.max_snapshot_age_ms = (!parser.is_done()).then(|| milliseconds(parser)).transpose()?;
    }
    Ok(reference)
}

fn milliseconds(parser: &mut Parser<'_>) -> Result<i64> {
    let count: u32 = number(parser)?;
    let minutes = match parser.any_of(&["DAYS", "HOURS", "MINUTES"]) {
        Some("DAYS") => 24 * 60,
        Some("HOURS") => 60,
        Some(_) => 1,
        None => return Err(parser.expected("DAYS, HOURS or MINUTES")),
    };
    Ok(i64::from(count) * minutes * 60_000)
}
