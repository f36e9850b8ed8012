//! The statements that Serac runs.

use arrow::datatypes::Field;
use serac_core::spec::RefreshPolicy;

use super::{Expr, Name, Query, Relation, With};
use crate::syntax::Sql;

pub type Properties = Vec<(String, String)>;

#[derive(Clone, Copy, Debug)]
pub struct Analyze(pub bool);

#[derive(Debug)]
pub enum Statement {
    Query(Box<Query>),
    Write(Box<Write>),
    AutoCdc(Box<AutoCdc>),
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
    Materialize(Box<Materialize>),
    DropMaterializedView {
        name: Name,
        if_exists: bool,
        purge: bool,
    },
    CreateView(CreateView),
    DropView {
        name: Name,
        if_exists: bool,
    },
    CreateFunction(CreateFunction),
    CreateComponentFunction(CreateComponentFunction),
    DropFunction {
        name: Name,
        is_temporary: bool,
        if_exists: bool,
    },
    Show(Show),
    UseCatalog(String),
    Use(Name),
    Set {
        key: String,
        value: Option<String>,
    },
    /// With no key, it resets all.
    Reset(Option<String>),
    /// Delta's `VACUUM`.
    Vacuum {
        table: Name,
        retain_hours: Option<f64>,
        is_dry: bool,
    },
    /// A statement such as `CACHE TABLE`, which changes no result.
    Tuning(&'static str),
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
    pub with: With,
}

#[derive(Debug)]
pub struct CreateView {
    pub name: Name,
    pub is_temporary: bool,
    pub or_replace: bool,
    pub if_not_exists: bool,
    /// With their comments.
    pub columns: Vec<(String, Option<String>)>,
    pub properties: Properties,
    pub query: Sql,
}

/// A statement that makes a materialized view equal to its query.
#[derive(Debug)]
pub struct Materialize {
    pub name: Name,
    pub is_full: bool,
    /// A plain `REFRESH` has none.
    pub create: Option<CreateMaterializedView>,
}

#[derive(Debug)]
pub struct CreateMaterializedView {
    pub if_exists: IfExists,
    /// With their comments.
    pub columns: Vec<(String, Option<String>)>,
    /// It has neither columns nor a query.
    pub table: CreateTable,
    pub policy: RefreshPolicy,
    /// All that stands between the name and `AS`.
    pub clauses: Sql,
    pub query: Sql,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum IfExists {
    Fail,
    Leave,
    Replace,
    /// It is replaced only if its definition differs.
    Refresh,
}

impl Materialize {
    /// Whether running it again only brings the view up to date.
    pub fn is_refresh(&self) -> bool {
        self.create.as_ref().is_none_or(|create| create.if_exists == IfExists::Refresh)
    }
}

#[derive(Debug)]
pub struct CreateComponentFunction {
    pub name: Name,
    pub is_temporary: bool,
    pub or_replace: bool,
    pub if_not_exists: bool,
    /// What the component calls it.
    pub export: Option<String>,
    pub component: String,
    pub limits: Properties,
}

/// A temporary function that is written in SQL.
#[derive(Debug)]
pub struct CreateFunction {
    pub name: String,
    pub or_replace: bool,
    pub if_not_exists: bool,
    /// With their defaults.
    pub parameters: Vec<(Field, Option<Expr>)>,
    pub returns: Returns,
    /// A table function's is a subquery.
    pub body: Expr,
}

#[derive(Debug)]
pub enum Returns {
    Value(Option<Field>),
    /// With no columns, they are those of the body.
    Table(Vec<Field>),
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
pub struct AutoCdc {
    pub target: Name,
    /// The text of what follows `FROM`.
    pub source: String,
    pub keys: Vec<String>,
    pub events: serac_core::spec::Events,
}

#[derive(Debug)]
pub struct Column {
    /// The structs that it is in, for a nested column.
    pub parent: Name,
    pub field: Field,
    pub comment: Option<String>,
    pub default: Option<Expr>,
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
    pub source: Relation,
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
    /// Files, folders or globs, each as a path or a URL.
    pub locations: Vec<String>,
    /// The folder that they are all in, if one is named.
    pub folder: Option<String>,
    pub options: Properties,
    /// What `COPY_OPTIONS` has.
    pub copy_options: Properties,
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
    /// The order is empty for `UNORDERED`. The distribution is a value of `write.distribution-mode`.
    WriteOrder {
        order: Vec<SortTerm>,
        distribution: Option<&'static str>,
    },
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
    Default(Option<Expr>),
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
    Views { namespace: Option<Name>, pattern: Option<String> },
    Functions { pattern: Option<String> },
    Properties { table: Name, key: Option<String> },
    Columns(Name),
    CreateTable(Name),
    Describe { table: Name, extended: bool },
}
