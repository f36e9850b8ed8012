//! The statements of materialized views, each from after `MATERIALIZED VIEW`.

use serac_core::spec::RefreshPolicy;

use super::query::query;
use super::words::name;
use super::{Parser, create, routines};
use crate::syntax::ast::{CreateMaterializedView, CreateTable, IfExists, Materialize, Statement};
use crate::{Error, Result};

const TABLE_CLAUSES: &[&str] = &["PARTITIONED BY", "CLUSTER BY", "LOCATION", "COMMENT", "TBLPROPERTIES"];

pub(super) fn create(parser: &mut Parser<'_>, mut if_exists: IfExists) -> Result<Statement> {
    let at = parser.here();
    if parser.words("IF NOT EXISTS") {
        if if_exists != IfExists::Fail {
            return Err(Error::invalid("IF NOT EXISTS cannot go with OR REPLACE or OR REFRESH").at(at));
        }
        if_exists = IfExists::Leave;
    }
    let name = name(parser)?;
    let start = parser.index;
    let columns = routines::view_columns(parser)?;
    let mut table = CreateTable::default();
    let mut policy = None;
    while !parser.at("AS") {
        let at = parser.here();
        if policy.is_none() && parser.words("REFRESH POLICY") {
            let known = RefreshPolicy::ALL.into_iter().find(|policy| parser.words(policy.words()));
            let unknown = || Error::invalid("a refresh policy is AUTO, INCREMENTAL STRICT or FULL").at(at);
            policy = Some(known.ok_or_else(unknown)?);
        } else if parser.at("REFRESH POLICY") {
            return Err(Error::invalid("the view has two refresh policies").at(at));
        } else if TABLE_CLAUSES.iter().any(|clause| parser.at(clause)) {
            create::clause(parser, &mut table)?;
        } else if parser.at("SCHEDULE") || parser.at("TRIGGER") {
            let advice = "give a workload a `schedule`, and a task that refreshes the view";
            return Err(parser.refuse("CREATE MATERIALIZED VIEW ...").advise(advice));
        } else {
            return Err(parser.refuse("CREATE MATERIALIZED VIEW ..."));
        }
        if !table.columns.is_empty() {
            return Err(Error::invalid("a view's columns have the types that its query gives them").at(at));
        }
    }
    let policy = policy.unwrap_or_default();
    let clauses = parser.since(start);
    parser.require("AS")?;
    let start = parser.index;
    query(parser)?;
    let create = CreateMaterializedView { if_exists, columns, table, policy, clauses, query: parser.since(start) };
    Ok(Statement::Materialize(Box::new(Materialize { name, is_full: false, create: Some(create) })))
}

pub(super) fn refresh(parser: &mut Parser<'_>) -> Result<Statement> {
    let name = name(parser)?;
    Ok(Statement::Materialize(Box::new(Materialize { name, is_full: parser.words("FULL"), create: None })))
}

pub(super) fn drop(parser: &mut Parser<'_>) -> Result<Statement> {
    let if_exists = parser.words("IF EXISTS");
    Ok(Statement::DropMaterializedView { if_exists, name: name(parser)?, purge: parser.words("PURGE") })
}
