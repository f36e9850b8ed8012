//! Expressions.

use super::{Name, Query};
use crate::error::Location;
use crate::types::Type;
use crate::value::Value;

#[derive(Debug)]
pub struct Expr {
    pub form: Form,
    pub at: Location,
}

#[derive(Debug)]
pub enum Form {
    Literal(Value<'static>, Type),
    /// As in `DATE '2026-01-31'`, whose value may depend on the session.
    Typed(Type, String),
    /// The value of a `:name`.
    Parameter(String),
    /// `DEFAULT`, in the place of a column's value.
    Default,
    Name(Name),
    Star {
        of: Name,
        except: Vec<Name>,
    },
    /// A built-in function that has syntax of its own.
    Operator(&'static str, Vec<Expr>),
    Call(Box<Call>),
    Cast {
        value: Box<Expr>,
        to: Type,
        is_try: bool,
    },
    /// Conditions and results in turn, and maybe one more result. With a `subject`, the conditions are its values.
    Case {
        subject: Option<Box<Expr>>,
        branches: Vec<Expr>,
    },
    /// `value[key]`, or `value.key`.
    Subscript(Box<Expr>, Box<Expr>),
    /// `value:path`
    Path(Box<Expr>, Vec<PathStep>),
    /// `value LIKE ANY (patterns)`, or `ALL`.
    Quantified {
        operator: &'static str,
        is_all: bool,
        value: Box<Expr>,
        patterns: Vec<Expr>,
    },
    Lambda(Vec<String>, Box<Expr>),
    /// `value AS name`, in a struct.
    Aliased(Box<Expr>, String),
    /// `name => value`, as an argument.
    Named(String, Box<Expr>),
    Subquery(Box<Query>),
    Exists(Box<Query>),
    InSubquery(Box<Expr>, Box<Query>),
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub enum PathStep {
    Key(String),
    /// A key in any letter case.
    Name(String),
    Index(usize),
    Each,
}

#[derive(Debug, Default)]
pub struct Call {
    /// In lower case.
    pub name: String,
    pub arguments: Vec<Expr>,
    pub is_distinct: bool,
    pub within_group: Vec<SortItem>,
    pub filter: Option<Expr>,
    pub ignores_nulls: Option<bool>,
    pub over: Option<Over>,
}

#[derive(Debug)]
pub struct SortItem {
    pub value: Expr,
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(Debug)]
pub enum Over {
    Named(String),
    Window(Box<Window>),
}

#[derive(Debug)]
pub struct Window {
    pub partition: Vec<Expr>,
    pub order: Vec<SortItem>,
    pub frame: Option<Frame>,
}

#[derive(Debug)]
pub struct Frame {
    pub counts_rows: bool,
    pub start: Bound,
    pub end: Bound,
}

/// With no distance, it is unbounded.
#[derive(Debug)]
pub enum Bound {
    Preceding(Option<Expr>),
    CurrentRow,
    Following(Option<Expr>),
}

impl Expr {
    /// The name of the column or the member, if the expression is no more than that.
    pub fn own_name(&self) -> Option<&str> {
        match &self.form {
            Form::Name(parts) => parts.last().map(String::as_str),
            Form::Aliased(_, name) => Some(name),
            Form::Subscript(_, key) if let Form::Literal(Value::Text(name), _) = &key.form => Some(name),
            _ => None,
        }
    }
}
