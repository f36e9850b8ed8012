//! The statements that Serac runs.

use std::ops::ControlFlow;
use std::sync::Arc;

use arrow::datatypes::Field;
use sqlparser::ast::{Expr, Query, VisitMut, VisitorMut};

use crate::{Error, Result};

/// The parts of a dotted name.
pub type Name = Vec<String>;
pub type Properties = Vec<(String, String)>;

#[derive(Clone, Copy, Debug)]
pub struct Analyze(pub bool);

#[derive(Debug)]
pub enum Statement {
    Query(Box<Query>),
    Write(Box<Write>),
    /// With `ANALYZE`, it is run too.
    Explain(Box<Statement>, Analyze),
    CreateNamespace {
        name: Name,
        if_not_exists: bool,
        properties: Properties,
    },
    DropNamespace {
        name: Name,
        if_exists: bool,
        cascade: bool,
    },
    DropTable {
        name: Name,
        if_exists: bool,
        purge: bool,
    },
    AlterTable {
        name: Name,
        change: Alteration,
    },
    Show(Show),
    UseCatalog(String),
    Use(Name),
    Set {
        key: String,
        value: Option<String>,
    },
    Call {
        procedure: Name,
        arguments: Vec<(Option<String>, Expr)>,
    },
}

/// A statement that goes through the pipeline.
#[derive(Debug)]
pub struct Write {
    pub table: Name,
    pub alias: Option<String>,
    pub action: WriteAction,
}

#[derive(Debug)]
pub enum WriteAction {
    Create(CreateTable),
    Insert(Insert),
    Update { assignments: Vec<Assignment>, condition: Option<Expr> },
    Delete { condition: Option<Expr> },
    Merge(Merge),
    Load(Load),
}

#[derive(Debug, Default)]
pub struct CreateTable {
    pub if_not_exists: bool,
    pub or_replace: bool,
    pub columns: Vec<Column>,
    pub provider: Option<String>,
    pub partitioned_by: Vec<Term>,
    pub clustered_by: Vec<Term>,
    pub location: Option<String>,
    pub properties: Properties,
    pub query: Option<Box<Query>>,
}

#[derive(Debug)]
pub struct Column {
    /// The structs that it is in, for a nested column.
    pub parent: Name,
    pub field: Field,
    pub comment: Option<String>,
    pub position: Option<ColumnPosition>,
}

#[derive(Debug)]
pub enum ColumnPosition {
    First,
    After(String),
}

/// A column under a transform, as in `bucket(8, id)`.
#[derive(Clone, Debug)]
pub struct Term {
    pub column: Name,
    pub transform: Transform,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Transform {
    Identity,
    Void,
    Year,
    Month,
    Day,
    Hour,
    Bucket(u32),
    Truncate(u32),
}

#[derive(Debug)]
pub struct SortTerm {
    pub term: Term,
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(Debug)]
pub struct Insert {
    pub overwrite: bool,
    /// The columns of a `PARTITION` clause, with the values of those that are static.
    pub partition: Vec<(String, Option<Expr>)>,
    pub columns: Vec<String>,
    pub by_name: bool,
    pub query: Box<Query>,
}

#[derive(Debug)]
pub struct Assignment {
    pub column: Name,
    pub value: Expr,
}

#[derive(Debug)]
pub struct Merge {
    pub evolves_schema: bool,
    /// `SELECT * FROM` the source, under the statement's `WITH`.
    pub source: Box<Query>,
    pub on: Expr,
    pub clauses: Vec<Clause>,
}

#[derive(Debug)]
pub struct Clause {
    pub side: Side,
    pub condition: Option<Expr>,
    pub action: ClauseAction,
}

/// Which rows of a join a clause is about.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Side {
    Matched,
    SourceOnly,
    TargetOnly,
}

#[derive(Debug)]
pub enum ClauseAction {
    Delete,
    /// An update of a target row, or an insert where there is none.
    Assign(Vec<Assignment>),
    /// `UPDATE SET *` or `INSERT *`.
    AssignByName,
    /// `INSERT VALUES (...)`, with no column list.
    AssignInOrder(Vec<Expr>),
}

#[derive(Clone, Debug)]
pub struct Load {
    pub files: Arc<[std::path::PathBuf]>,
    pub options: Properties,
    pub creates_table: bool,
}

#[derive(Debug)]
pub enum Alteration {
    Rename(Name),
    SetProperties(Properties),
    UnsetProperties {
        keys: Vec<String>,
        if_exists: bool,
    },
    AddColumns(Vec<Column>),
    DropColumns {
        columns: Vec<Name>,
        if_exists: bool,
    },
    RenameColumn {
        column: Name,
        to: String,
    },
    AlterColumn {
        column: Name,
        change: ColumnChange,
    },
    SetIdentifierFields(Vec<Name>),
    DropIdentifierFields(Vec<Name>),
    /// Adds, drops or replaces a partition field. An added one may be given a name.
    PartitionField {
        drop: Option<Term>,
        add: Option<(Term, Option<String>)>,
    },
    WriteOrder(Vec<SortTerm>),
    SetReference(Reference),
    DropReference {
        name: String,
        is_branch: bool,
        if_exists: bool,
    },
}

#[derive(Debug)]
pub enum ColumnChange {
    Type(Field),
    Comment(String),
    Required(bool),
    Move(ColumnPosition),
}

/// A branch or a tag to create or replace.
#[derive(Debug, Default)]
pub struct Reference {
    pub name: String,
    pub is_branch: bool,
    pub may_create: bool,
    pub may_replace: bool,
    pub if_not_exists: bool,
    pub snapshot_id: Option<i64>,
    pub max_ref_age_ms: Option<i64>,
    pub min_snapshots: Option<i32>,
    pub max_snapshot_age_ms: Option<i64>,
}

#[derive(Debug)]
pub enum Show {
    Catalogs,
    CurrentNamespace,
    Namespaces { catalog: Option<Name>, pattern: Option<String> },
    Tables { namespace: Option<Name>, pattern: Option<String> },
    Properties { table: Name, key: Option<String> },
    Columns(Name),
    CreateTable(Name),
    Describe { table: Name, extended: bool },
}

impl Statement {
    /// Shows the visitor every query and expression in the statement.
    pub fn visit(&mut self, visitor: &mut impl VisitorMut<Break = Error>) -> Result<()> {
        match self.walk(visitor) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(error) => Err(error),
        }
    }

    fn walk<V: VisitorMut>(&mut self, visitor: &mut V) -> ControlFlow<V::Break> {
        let values = |assignments: &mut Vec<Assignment>, visitor: &mut V| {
            assignments.iter_mut().try_for_each(|assignment| assignment.value.visit(visitor))
        };
        let write = match self {
            Self::Query(query) => return query.visit(visitor),
            Self::Explain(inner, _) => return inner.walk(visitor),
            Self::Write(write) => write,
            _ => return ControlFlow::Continue(()),
        };
        match &mut write.action {
            WriteAction::Create(create) => create.query.visit(visitor),
            WriteAction::Insert(insert) => {
                insert.partition.iter_mut().try_for_each(|(_, value)| value.visit(visitor))?;
                insert.query.visit(visitor)
            }
            WriteAction::Update { assignments, condition } => {
                values(assignments, visitor)?;
                condition.visit(visitor)
            }
            WriteAction::Delete { condition } => condition.visit(visitor),
            WriteAction::Merge(merge) => {
                merge.source.visit(visitor)?;
                merge.on.visit(visitor)?;
                merge.clauses.iter_mut().try_for_each(|clause| {
                    clause.condition.visit(visitor)?;
                    match &mut clause.action {
                        ClauseAction::Assign(assignments) => values(assignments, visitor),
                        ClauseAction::AssignInOrder(values) => values.visit(visitor),
                        ClauseAction::Delete | ClauseAction::AssignByName => ControlFlow::Continue(()),
                    }
                })
            }
            WriteAction::Load(_) => ControlFlow::Continue(()),
        }
    }
}
