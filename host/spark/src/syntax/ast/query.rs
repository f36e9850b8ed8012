//! Queries.

use std::sync::Arc;

use super::{Expr, Name, Over, SortItem};
use crate::error::Location;

#[derive(Debug)]
pub struct Query {
    pub at: Location,
    pub with: With,
    pub body: Body,
    pub order: Vec<SortItem>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
}

#[derive(Debug, Default)]
pub struct With {
    pub is_recursive: bool,
    pub tables: Vec<CommonTable>,
}

#[derive(Debug)]
pub struct CommonTable {
    pub alias: Alias,
    /// For one that is recursive.
    pub max_levels: Option<usize>,
    pub query: Query,
}

#[derive(Debug)]
pub enum Body {
    Select(Box<Select>),
    /// `TABLE t`, `VALUES`, or a query in parentheses.
    Relation(Box<Relation>),
    /// They apply from left to right.
    Operations(Box<Body>, Vec<(SetOperator, Body)>),
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct SetOperator {
    pub kind: SetKind,
    pub is_all: bool,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum SetKind {
    Union,
    Intersect,
    Except,
}

#[derive(Debug, Default)]
pub struct Select {
    pub is_distinct: bool,
    pub items: Vec<Item>,
    pub from: Option<Relation>,
    pub filter: Option<Expr>,
    pub grouping: Option<Grouping>,
    pub having: Option<Expr>,
    pub windows: Vec<(String, Arc<Over>)>,
    pub qualify: Option<Expr>,
}

#[derive(Debug)]
pub struct Item {
    pub value: Expr,
    /// A generator may have several.
    pub aliases: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Grouping {
    pub keys: Vec<Expr>,
    /// Indexes into the keys.
    pub sets: Option<Vec<Vec<usize>>>,
}

#[derive(Debug)]
pub struct Alias {
    pub name: String,
    pub columns: Vec<String>,
}

/// What a `FROM` clause reads, and what is then done to it, from left to right.
#[derive(Debug)]
pub struct Relation {
    pub source: Source,
    pub steps: Vec<Step>,
}

#[derive(Debug)]
pub enum Source {
    Table(Arc<TableReference>),
    Query(Box<Query>),
    Values(Vec<Expr>),
}

#[derive(Debug)]
pub enum Step {
    Alias(Alias),
    Join(Box<Join>),
    LateralView {
        generator: Expr,
        is_outer: bool,
        alias: Alias,
    },
    Pivot {
        aggregates: Vec<Item>,
        columns: Vec<Expr>,
        values: Vec<Item>,
    },
    Unpivot(Unpivot),
    /// `TABLESAMPLE (n ROWS)`
    Limit(Expr),
}

/// A table or a table function.
#[derive(Debug)]
pub struct TableReference {
    pub at: Location,
    pub name: Name,
    pub arguments: Option<Vec<Expr>>,
    pub version: Option<Version<Expr>>,
    /// The common tables around it whose names differ from its own at most in case.
    pub namesakes: Vec<String>,
}

#[derive(Debug)]
pub enum Version<T> {
    /// A snapshot id, a sequence number, a branch or a tag.
    Named(T),
    Time(T),
}

#[derive(Debug)]
pub struct Join {
    pub kind: JoinKind,
    pub is_lateral: bool,
    pub right: Relation,
    pub criteria: Criteria,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Debug)]
pub enum Criteria {
    None,
    On(Expr),
    Using(Vec<String>),
    Natural,
}

#[derive(Debug)]
pub struct Unpivot {
    pub keeps_nulls: bool,
    pub value_names: Vec<String>,
    pub label_name: String,
    /// The columns that give one row, and maybe that row's label.
    pub groups: Vec<(Vec<Expr>, Option<String>)>,
}

impl Query {
    /// Its rows, if it is no more than `VALUES`.
    pub fn as_values(&self) -> Option<&[Expr]> {
        let is_plain =
            self.order.is_empty() && self.limit.is_none() && self.offset.is_none() && self.with.tables.is_empty();
        let Body::Relation(relation) = &self.body else { return None };
        match &relation.source {
            _ if !is_plain || !relation.steps.is_empty() => None,
            Source::Values(rows) => Some(rows),
            Source::Query(inner) => inner.as_values(),
            Source::Table(_) => None,
        }
    }
}
